#include "ibtop/source/queue_pairs.h"

#include <netinet/in.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "processes.h"
#include "rdma_netlink.h"

struct dump {
    struct host_sample *sample;
    const struct netlink_device *device;
    /* While a counter set is being read. */
    struct count set;
    struct run counters;
    uint32_t members;
};

static struct queue_pair *find_listed(const struct dump *dump, const struct netlink_fields *fields)
{
    struct count qpn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_LQPN);
    return qpn.known ? host_sample_find_qp(dump->sample, dump->device->name, (uint32_t)qpn.value)
                     : NULL;
}

/* The kernel gives a send number for every type, but that of the others stands still. */
static bool numbers_its_packets(enum qp_type type)
{
    return type == QP_RC || type == QP_UC || type == QP_UD || type == QP_XRC_SEND;
}

/* Each port has its own 0 and 1. */
static bool is_listed(const struct dump *dump, const struct queue_pair *pair)
{
    if (pair->type > QP_GSI)
        return host_sample_find_qp(dump->sample, pair->device, pair->qpn);
    for (size_t i = 0; i < dump->sample->queue_pairs.count; i++) {
        const struct queue_pair *other = &dump->sample->queue_pairs.items[i];
        if (other->qpn == pair->qpn && other->port == pair->port &&
            strcmp(other->device, pair->device) == 0)
            return true;
    }
    return false;
}

static void name_module(struct queue_pair *pair, const struct netlink_fields *fields)
{
    char module[COMMAND_SIZE - 2];
    netlink_text(module, sizeof module, fields, RDMA_NLDEV_ATTR_RES_KERN_NAME);
    if (module[0])
        text_format(pair->command, sizeof pair->command, "[%s]", module);
}

static void add_queue_pair(void *context, const struct netlink_fields *fields)
{
    const struct dump *dump = context;
    const struct count state = netlink_number(fields, RDMA_NLDEV_ATTR_RES_STATE);
    struct queue_pair pair = {
        .at = clock_monotonic(),
        .port = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_PORT_INDEX).value,
        .qpn = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_RES_LQPN).value,
        .type = (uint8_t)netlink_number(fields, RDMA_NLDEV_ATTR_RES_TYPE).value,
        .state = state.known ? (uint8_t)state.value : QP_STATE_UNKNOWN,
        .pid = (uint32_t)netlink_number(fields, RDMA_NLDEV_ATTR_RES_PID).value,
        .domain = netlink_number(fields, RDMA_NLDEV_ATTR_RES_PDN),
    };
    memcpy(pair.device, dump->device->name, sizeof pair.device);
    /* A dump repeats an entry when another is made meanwhile, and so does a second dump. */
    if (is_listed(dump, &pair))
        return;
    if (pair.state >= QP_RTR)
        pair.remote_qpn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_RQPN);
    if (dump->device->has_sequence_numbers && numbers_its_packets(pair.type)) {
        pair.send_psn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_SQ_PSN);
        pair.receive_psn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_RQ_PSN);
    }
    name_module(&pair, fields);
    host_sample_add_qp(dump->sample, &pair);
}

static void add_peer_address(struct queue_pair *pair, const struct netlink_fields *fields)
{
    const struct nlattr *attribute = fields->of[RDMA_NLDEV_ATTR_RES_DST_ADDR];
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    if (!attribute || mnl_attr_get_payload_len(attribute) < sizeof address)
        return;
    memcpy(&address, mnl_attr_get_payload(attribute), sizeof address);
    if (address.v6.sin6_family == AF_INET6) {
        memcpy(pair->peer_address, &address.v6.sin6_addr, GID_BYTES);
    } else if (address.v4.sin_family == AF_INET) {
        const uint32_t mapped[] = {0, 0, htonl(UINT16_MAX), address.v4.sin_addr.s_addr};
        memcpy(pair->peer_address, mapped, GID_BYTES);
    }
}

/* The kernel attributes a module's queue pair to rdma_cm, and its connection to the module. */
static void add_connection(void *context, const struct netlink_fields *fields)
{
    struct queue_pair *pair = find_listed(context, fields);
    if (!pair)
        return;
    add_peer_address(pair, fields);
    if (pair->command[0])
        name_module(pair, fields);
}

static void add_set_counter(void *context, const struct netlink_fields *fields)
{
    struct dump *dump = context;
    struct named_counter counter = {
        .value = netlink_number(fields, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE),
        .from_driver = true,
    };
    netlink_text(counter.name, sizeof counter.name, fields,
                 RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
    host_sample_add_counter(dump->sample, &dump->counters, &counter);
}

static void count_member(void *context, const struct netlink_fields *fields)
{
    (void)fields;
    ((struct dump *)context)->members++;
}

static void mark_member(void *context, const struct netlink_fields *fields)
{
    const struct dump *dump = context;
    struct queue_pair *pair = find_listed(dump, fields);
    if (pair) {
        pair->counter_set = dump->set;
        pair->set_members = dump->members;
        pair->counters = dump->counters;
    }
}

static void add_counter_set(void *context, const struct netlink_fields *fields)
{
    struct dump dump = *(const struct dump *)context;
    dump.set = netlink_number(fields, RDMA_NLDEV_ATTR_STAT_COUNTER_ID);
    netlink_each_entry(fields->of[RDMA_NLDEV_ATTR_STAT_HWCOUNTERS], add_set_counter, &dump);
    netlink_each_entry(fields->of[RDMA_NLDEV_ATTR_RES_QP], count_member, &dump);
    netlink_each_entry(fields->of[RDMA_NLDEV_ATTR_RES_QP], mark_member, &dump);
}

/*
 * One queue pair that cannot be queried ends a dump, and takes those in its part with it. The usual
 * one, for RSS on mlx5, has no port, so a dump of each port passes it by.
 */
static int list_queue_pairs(struct dump *dump)
{
    struct netlink_request request = {RDMA_NLDEV_CMD_RES_QP_GET,
                                      true,
                                      {{RDMA_NLDEV_ATTR_DEV_INDEX, dump->device->index}},
                                      RDMA_NLDEV_ATTR_RES_QP};
    int code = netlink_ask(&request, add_queue_pair, dump);
    for (uint32_t port = code ? dump->device->last_port : 0; port; port--) {
        request.arguments[1] = (struct netlink_argument){RDMA_NLDEV_ATTR_PORT_INDEX, port};
        code = netlink_ask(&request, add_queue_pair, dump);
        if (code)
            break;
    }
    return code;
}

static void read_device(const struct netlink_device *device, struct host_sample *sample)
{
    const struct netlink_argument which = {RDMA_NLDEV_ATTR_DEV_INDEX, device->index};
    const struct netlink_request connections = {
        RDMA_NLDEV_CMD_RES_CM_ID_GET, true, {which}, RDMA_NLDEV_ATTR_RES_CM_ID};
    const struct netlink_request sets = {
        RDMA_NLDEV_CMD_STAT_GET,
        true,
        {which, {RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_QP}},
        RDMA_NLDEV_ATTR_STAT_COUNTER};

    struct dump dump = {sample, device};
    int code = list_queue_pairs(&dump);
    if (code)
        text_format(sample->qp_problem, sizeof sample->qp_problem,
                    "some queue pairs of %s may be missing: the kernel's list ended early (%s)",
                    device->name, strerror(code));
    /* Older kernels have neither of these, and the queue pairs are whole without them. */
    netlink_ask(&connections, add_connection, &dump);
    netlink_ask(&sets, add_counter_set, &dump);
}

void queue_pairs_read(struct device_patterns excluded, struct host_sample *sample)
{
    netlink_device_list devices = {0};
    int code = netlink_list_devices(&devices);
    if (code)
        text_format(sample->qp_problem, sizeof sample->qp_problem,
                    "the kernel does not list queue pairs (RDMA netlink: %s): it needs Linux 4.16 "
                    "or later, with ib_core loaded",
                    strerror(code));
    for (size_t i = 0; i < devices.count; i++)
        if (!device_is_excluded(excluded, devices.items[i].name))
            read_device(&devices.items[i], sample);
    free(devices.items);
}

static void take_sequence_numbers(void *context, const struct netlink_fields *fields)
{
    struct queue_pair *pair = context;
    const struct count state = netlink_number(fields, RDMA_NLDEV_ATTR_RES_STATE);
    pair->at = clock_monotonic();
    pair->state = state.known ? (uint8_t)state.value : pair->state;
    pair->send_psn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_SQ_PSN);
    pair->receive_psn = netlink_number(fields, RDMA_NLDEV_ATTR_RES_RQ_PSN);
}

/* Before Linux 5.1 the kernel refuses, and the tap's figures stand alone. */
void queue_pairs_look_up(struct host_sample *sample)
{
    netlink_device_list devices = {0};
    if (sample->queue_pairs.count)
        netlink_list_devices(&devices);
    for (size_t i = 0; i < devices.count; i++) {
        const struct netlink_device *device = &devices.items[i];
        for (size_t k = 0; device->has_sequence_numbers && k < sample->queue_pairs.count; k++) {
            struct queue_pair *pair = &sample->queue_pairs.items[k];
            const struct netlink_request request = {RDMA_NLDEV_CMD_RES_QP_GET,
                                                    false,
                                                    {{RDMA_NLDEV_ATTR_DEV_INDEX, device->index},
                                                     {RDMA_NLDEV_ATTR_PORT_INDEX, pair->port},
                                                     {RDMA_NLDEV_ATTR_RES_LQPN, pair->qpn}}};
            if (!pair->ended && numbers_its_packets(pair->type) &&
                !strcmp(pair->device, device->name))
                netlink_ask(&request, take_sequence_numbers, pair);
        }
    }
    free(devices.items);
}

/* The kernel's "pid" is that of the thread which made the queue pair. */
void queue_pairs_name_owners(struct host_sample *sample)
{
    struct index_map named = {0};
    for (uint32_t i = 0; i < sample->queue_pairs.count; i++) {
        struct queue_pair *pair = &sample->queue_pairs.items[i];
        if (!pair->pid || pair->command[0])
            continue;
        uint32_t sibling = index_map_get(&named, pair->pid);
        if (sibling == NO_INDEX) {
            index_map_put(&named, pair->pid, i);
            pair->pid = process_of_thread(pair->pid);
            process_read_command(pair->pid, pair->command);
        } else {
            pair->pid = sample->queue_pairs.items[sibling].pid;
            memcpy(pair->command, sample->queue_pairs.items[sibling].command, COMMAND_SIZE);
        }
    }
    index_map_free(&named);
}
