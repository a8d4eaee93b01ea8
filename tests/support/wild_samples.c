#include "support/wild_samples.h"

#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"

enum { MOST_WILD_PORTS = 64 };

static uint32_t below(struct wild_run *run, uint32_t limit)
{
    return random_below(&run->random, limit);
}

/* Of any length in bits. */
static uint64_t any(struct wild_run *run)
{
    return random_next(&run->random) >> below(run, 64);
}

static struct count any_count(struct wild_run *run)
{
    return below(run, 4) ? known_count(any(run)) : (struct count){0};
}

static struct link_rate any_rate(struct wild_run *run)
{
    return (struct link_rate){1 << below(run, 3), below(run, SPEED_COUNT)};
}

static void change_topology(struct wild_run *run)
{
    struct topology *topology = run->topology ? topology_copy(run->topology) : topology_create();
    while (topology->nodes.count < 3 ||
           (topology->ports.count < MOST_WILD_PORTS - 4 && !below(run, 2))) {
        struct node node = {random_next(&run->random), any(run), any(run), any(run), below(run, 4),
                            1 + below(run, 4)};
        text_format(node.name, sizeof node.name, "n\xc5\x93ud-%u mlx5_%u", below(run, 9),
                    below(run, 2));
        topology_add_node(topology, &node);
    }
    const uint32_t ports = topology->ports.count;
    for (int i = 0; i < 4; i++) {
        const uint32_t index = below(run, ports);
        topology_connect(topology, index, (index + 1 + below(run, ports - 1)) % ports,
                         any_rate(run));
        struct port *port = &topology->ports.items[index];
        port->lid = any(run);
        port->mtu = 256 << below(run, 5);
        port->state = LINK_DOWN + below(run, 4);
        port->vl_count = below(run, 9);
        port->enabled = any_rate(run);
    }
    topology->origin = below(run, ports);
    text_format(topology->origin_name, sizeof topology->origin_name, "mlx5_%u/1", below(run, 9));
    topology_finish(topology);
    topology_release(run->topology);
    run->topology = topology;
}

static void add_reading(struct wild_run *run, struct sample *sample, uint32_t port)
{
    static const nanoseconds steps[] = {1, MICROSECOND, MILLISECOND, 10 * MILLISECOND};
    const enum attribute attribute = below(run, below(run, 4) ? CORE_ATTRIBUTES : ATTRIBUTE_COUNT);
    const struct attribute_info *info = &attributes[attribute];
    uint64_t *values = run->values[port][attribute];
    for (int changes = below(run, 12); changes > 0; changes--) {
        const uint32_t field = below(run, info->field_count);
        values[field] = (below(run, 8) ? values[field] + any(run) : any(run)) &
                        counter_limit(info->fields[field].bits);
    }
    const uint32_t all = BIT(info->field_count) - 1;
    const struct reading reading = {.at = run->at - below(run, 90) * steps[below(run, 4)],
                                    .port = port,
                                    .fields = below(run, 8) ? all : all & any(run),
                                    .attribute = attribute,
                                    .kind = below(run, 8) ? READING_VALUES : 1 + below(run, 2)};
    sample_add_reading(sample, reading, values);
}

static void add_counters(struct wild_run *run, struct host_sample *host, struct run *place)
{
    static const char *const names[] = {"port_xmit_data", "symbol_error", "out_of_sequence"};
    for (size_t i = below(run, 2); i < COUNT_OF(names); i++) {
        struct named_counter counter = {0};
        text_format(counter.name, sizeof counter.name, "%s", names[i]);
        counter.value.value = run->at / SECOND * (i + 1);
        counter.value.known = below(run, 8);
        counter.from_driver = i == 2;
        host_sample_add_counter(host, place, &counter);
    }
}

static void add_exact(struct wild_run *run, struct host_sample *host, struct queue_pair *pair)
{
    struct exact_figures *exact = host_sample_add_exact(host, pair);
    exact->source = SOURCE_TAP;
    exact->serial = pair->qpn;
    exact->outstanding = exact->awaited = 1 + below(run, 9);
    exact->polls = any_count(run);
    exact->failures[12] = exact->flushes = exact->first_failure = pair->qpn % 2;
    exact->peer_gid[15] = exact->peer_lid = below(run, 200);
    struct opcode_figures figures = {below(run, OPCODE_COUNT), any(run), any(run), 7, any(run)};
    figures.request = (struct timing){any(run), 1, 2, 3, 4, 5, 6};
    figures.sizes[below(run, HISTOGRAM_BUCKETS)] = any(run);
    figures.latencies[below(run, HISTOGRAM_BUCKETS)] = any(run);
    host_sample_add_opcode(host, &exact->opcodes, &figures);
    host_sample_add_event(host, &exact->events,
                          &(struct qp_event){run->at, any(run), any(run), QP_EVENT_COMPLETED,
                                             OPCODE_SEND, below(run, 20)});
}

static struct host_sample *wild_host(struct wild_run *run)
{
    struct host_sample *host = host_sample_create();
    host->at = run->at;
    for (uint32_t number = 1 + !below(run, 4); number <= 2; number++) {
        struct local_port port = {run->at,     "mlx5_0",       number, LAYER_INFINIBAND,
                                  LINK_ACTIVE, {4, SPEED_NDR}, 400000, 4096,
                                  7,           0x1234};
        add_counters(run, host, &port.counters);
        VECTOR_PUSH(&host->ports, port);
    }
    for (uint32_t qpn = 10 + !below(run, 4); qpn < 14; qpn++) {
        const struct count psn = known_count(run->at / MILLISECOND * qpn & 0xffffff);
        struct queue_pair *pair = host_sample_add_qp(
            host, &(struct queue_pair){run->at, "mlx5_0", 2, qpn, QP_RC, QP_RTS, 4000 + qpn % 2,
                                       "trainer", known_count(3), psn, psn, known_count(qpn + 9)});
        if (qpn == 11)
            add_counters(run, host, &pair->counters);
        if (qpn >= 12)
            add_exact(run, host, pair);
    }
    return host;
}

static struct job_list *wild_jobs(struct wild_run *run)
{
    struct job_list *jobs = job_list_create();
    for (uint32_t i = below(run, 3); i > 0; i--)
        job_list_add(jobs, i == 1 ? "4711" : "4712_3", "ada", "n\xc5\x93ud-[0-4],login1");
    if (!jobs->jobs.count && below(run, 2))
        text_format(jobs->problem, sizeof jobs->problem, "squeue timed out");
    return jobs;
}

struct sample *wild_sample(struct wild_run *run)
{
    if (!run->values)
        run->values = allocate(MOST_WILD_PORTS, sizeof *run->values);
    if (!run->topology || !below(run, 6))
        change_topology(run);
    run->at += SECOND;
    struct sample *sample = sample_create(run->topology);
    sample->at = run->at;
    sample->wall = 1800000000 * SECOND + run->at + below(run, 1000000);
    sample->sweep_time = below(run, 1000000000);
    sample->mads = any(run);
    if (!below(run, 10))
        text_format(sample->fabric_problem, sizeof sample->fabric_problem, "the port is down");
    for (uint32_t port = 0; port < run->topology->ports.count; port++) {
        sample->facts[port] =
            (struct port_facts){below(run, 9) ? 0 : below(run, BIT(ATTRIBUTE_COUNT)), port % 32,
                                port % 3, below(run, 20)};
        for (int count = below(run, 4); count > 0; count--)
            add_reading(run, sample, port);
    }
    sample->jobs = below(run, 8) ? wild_jobs(run) : NULL;
    sample->host = below(run, 8) ? wild_host(run) : NULL;
    return sample;
}

void wild_run_free(struct wild_run *run)
{
    topology_release(run->topology);
    free(run->values);
}

#define COMPARE(member)                    \
    do {                                   \
        if (left->member != right->member) \
            return #member;                \
    } while (0)

static const char *host_difference(const struct host_sample *left, const struct host_sample *right)
{
    COMPARE(at);
    COMPARE(ports.count);
    COMPARE(queue_pairs.count);
    COMPARE(counters.count);
    COMPARE(opcodes.count);
    COMPARE(events.count);
    for (size_t i = 0; i < left->queue_pairs.count; i++) {
        COMPARE(queue_pairs.items[i].qpn);
        COMPARE(queue_pairs.items[i].send_psn.value);
        COMPARE(queue_pairs.items[i].exact.first);
    }
    for (size_t i = 0; i < left->counters.count; i++) {
        COMPARE(counters.items[i].value.value);
        COMPARE(counters.items[i].value.known);
    }
    for (size_t i = 0; i < left->opcodes.count; i++) {
        COMPARE(opcodes.items[i].bytes);
        for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
            COMPARE(opcodes.items[i].sizes[bucket]);
    }
    for (size_t i = 0; i < left->events.count; i++)
        COMPARE(events.items[i].id);
    return "";
}

static const char *fabric_difference(const struct sample *left, const struct sample *right)
{
    if (!topology_equal(left->topology, right->topology))
        return "topology";
    for (size_t i = 0; i < left->topology->ports.count; i++) {
        COMPARE(facts[i].unsupported);
        COMPARE(facts[i].tick);
        COMPARE(facts[i].has_tick);
        COMPARE(facts[i].watched);
    }
    COMPARE(readings.count);
    COMPARE(values.count);
    for (size_t i = 0; i < left->readings.count; i++) {
        COMPARE(readings.items[i].at);
        COMPARE(readings.items[i].port);
        COMPARE(readings.items[i].fields);
        COMPARE(readings.items[i].attribute);
        COMPARE(readings.items[i].kind);
    }
    for (size_t i = 0; i < left->values.count; i++)
        COMPARE(values.items[i]);
    return "";
}

const char *sample_difference(const struct sample *left, const struct sample *right)
{
    COMPARE(wall);
    COMPARE(at);
    COMPARE(sweep_time);
    COMPARE(mads);
    if (strcmp(left->fabric_problem, right->fabric_problem) != 0)
        return "fabric_problem";
    if (!job_list_equal(left->jobs, right->jobs))
        return "jobs";
    if (!left->host != !right->host)
        return "host";
    const char *difference = left->host ? host_difference(left->host, right->host) : "";
    return *difference ? difference : fabric_difference(left, right);
}
