#include <errno.h>
#include <fcntl.h>
#include <infiniband/mad.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "discovery.h"
#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"

enum { DEFAULT_PARTITION = 0x7fff, FULL_MEMBER = 0x8000, CLASS_BYTE = 1 };

#define PKEY_TABLE_PERIOD (30 * SECOND)

struct channel {
    int descriptor;
    struct registration {
        bool tried;
        int agent; /* below 0 if the kernel refused */
    } classes[UINT8_MAX + 1];
};

struct umad {
    struct transport transport;
    struct umad_settings settings;
    struct adapter_choice choice;
    struct channel general, subnet;
    VECTOR(uint16_t) pkeys;
    int default_pkey_index;
    nanoseconds pkeys_read_at;
    bool is_active; /* else no subnet manager has given it its partitions */
    bool broken;    /* a descriptor stays dead once its driver has been unloaded */
};

union packet {
    ib_user_mad_t header;
    uint8_t bytes[sizeof(ib_user_mad_t) + MAD_BYTES];
};

/* Prefers full membership. Returns -1 if the port is not in the partition. */
static int pkey_index(const struct umad *umad, uint16_t pkey)
{
    int limited = -1;
    for (size_t i = 0; i < umad->pkeys.count; i++) {
        if (umad->pkeys.items[i] == (pkey | FULL_MEMBER))
            return (int)i;
        if (umad->pkeys.items[i] == (pkey & ~FULL_MEMBER) && limited < 0)
            limited = (int)i;
    }
    return limited;
}

static unsigned long port_number_in(const struct adapter_port *port, const char *name)
{
    char folder[sizeof SYS_INFINIBAND + 2 * sizeof port->device];
    text_format(folder, sizeof folder, SYS_INFINIBAND "/%s/ports/%d", port->device, port->number);
    return read_kernel_number(folder, name);
}

static bool is_full_member(const struct umad *umad)
{
    return umad->default_pkey_index >= 0 &&
           umad->pkeys.items[umad->default_pkey_index] & FULL_MEMBER;
}

/*
 * umad_get_port reads the whole partition table, at one firmware command for each entry. So only
 * the entry in use is watched, and a port that waits for full membership looks further now and
 * then.
 */
static bool is_unchanged(const struct umad *umad)
{
    char entry[32];
    const int index = LARGER(umad->default_pkey_index, 0);
    text_format(entry, sizeof entry, "pkeys/%d", index);
    return umad->pkeys.count &&
           (is_full_member(umad) || clock_monotonic() < umad->pkeys_read_at + PKEY_TABLE_PERIOD) &&
           port_number_in(&umad->choice.general, "state") == LINK_ACTIVE &&
           port_number_in(&umad->choice.general, entry) == umad->pkeys.items[index];
}

static bool read_port(struct umad *umad, struct error *error)
{
    struct adapter_port now = umad->choice.general;
    umad_port_t port;
    if (umad_get_port(now.device, now.number, &port) < 0) {
        umad->broken = true;
        return FAIL(error, "%s/%d has gone: check its driver", now.device, now.number);
    }
    now.state = port.state;
    umad->is_active = port.state >= LINK_ACTIVE;
    now.physical_state = port.phys_state;
    umad->pkeys.count = 0;
    for (unsigned i = 0; i < port.pkeys_size; i++)
        VECTOR_PUSH(&umad->pkeys, port.pkeys[i]);
    umad_release_port(&port);
    umad->default_pkey_index = pkey_index(umad, DEFAULT_PARTITION);
    umad->pkeys_read_at = clock_monotonic();
    return adapter_has_link(&now, error);
}

/* A virtual function refuses subnet management, and discovery then says so. */
static int agent_for(struct channel *channel, uint8_t mad_class)
{
    struct registration *registration = &channel->classes[mad_class];
    if (!registration->tried)
        *registration =
            (struct registration){true, umad_register(channel->descriptor, mad_class, 1, 0, NULL)};
    return registration->agent;
}

static bool send_packet(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                        nanoseconds timeout)
{
    struct umad *umad = context;
    struct channel *channel = to->queue_pair ? &umad->general : &umad->subnet;
    const int agent = channel->descriptor < 0 ? -1 : agent_for(channel, mad[CLASS_BYTE]);
    const int index = to->pkey ? pkey_index(umad, to->pkey) : umad->default_pkey_index;
    if (to->pkey && index < 0)
        return false; /* redirected into a partition that this port is not in */
    union packet packet = {.bytes = {0}};
    memcpy(umad_get_mad(&packet), mad, MAD_BYTES);
    umad_set_addr(&packet, to->lid, (int)to->queue_pair, to->service_level, (int)to->qkey);
    umad_set_pkey(&packet, to->queue_pair ? LARGER(index, 0) : 0);
    if (agent < 0)
        return false;
    const bool sent = umad_send(channel->descriptor, agent, &packet, MAD_BYTES,
                                (int)(timeout / MILLISECOND), 0) >= 0;
    umad->broken |= !sent;
    return sent;
}

/* The descriptor to read, or -1. It sets the wait to what is left for umad_recv. */
static int await_answer(const struct umad *umad, int *wait_ms)
{
    const int general = umad->general.descriptor;
    if (general == umad->subnet.descriptor && general >= 0)
        return *wait_ms || umad_poll(general, 0) == 0 ? general : -1;
    struct pollfd both[] = {{umad->subnet.descriptor, POLLIN}, {general, POLLIN}};
    const bool ready = poll(both, COUNT_OF(both), *wait_ms) > 0;
    *wait_ms = 0;
    return ready ? both[!both[0].revents].fd : -1;
}

static enum receipt receive_packet(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    int wait_ms = (int)((wait + MILLISECOND - 1) / MILLISECOND);
    const int descriptor = await_answer(context, &wait_ms);
    union packet packet = {.bytes = {0}};
    int length = MAD_BYTES;
    const int result =
        descriptor < 0 ? -ETIMEDOUT : umad_recv(descriptor, &packet, &length, wait_ms);
    if (result < 0 && result != -ETIMEDOUT)
        clock_sleep(wait); /* a device that has gone stays readable */
    if (result < 0)
        return RECEIPT_NONE;
    memcpy(mad, umad_get_mad(&packet), MAD_BYTES);
    return umad_status(&packet) ? RECEIPT_TIMED_OUT : RECEIPT_ANSWER;
}

static struct topology *discover(void *context, struct discovery_progress *progress,
                                 struct error *error)
{
    const struct umad *umad = context;
    return discovery_run(&umad->settings, &umad->choice, progress, error);
}

static nanoseconds monotonic_time(void *context)
{
    (void)context;
    return clock_monotonic();
}

static nanoseconds wall_time(void *context)
{
    (void)context;
    return clock_wall();
}

static void close_channels(struct umad *umad)
{
    if (umad->subnet.descriptor >= 0 && umad->subnet.descriptor != umad->general.descriptor)
        umad_close_port(umad->subnet.descriptor);
    if (umad->general.descriptor >= 0)
        umad_close_port(umad->general.descriptor);
    umad->general = umad->subnet = (struct channel){.descriptor = -1};
}

static void close_transport(void *context)
{
    struct umad *umad = context;
    close_channels(umad);
    free(umad->pkeys.items);
    free(umad);
}

static bool open_port(const struct adapter_port *port, int *descriptor, struct error *error)
{
    const int version = open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);
    if (version < 0)
        return FAIL(error, "the ib_umad module is not loaded: run 'modprobe ib_umad' as root");
    close(version);
    errno = 0;
    *descriptor = umad_open_port(port->device, port->number);
    if (*descriptor >= 0) {
        fcntl(*descriptor, F_SETFD, FD_CLOEXEC);
        return true;
    }
    if (errno == EACCES || errno == EPERM)
        return FAIL(error,
                    "no permission to open the umad device of %s/%d: run as root, or give your "
                    "group /dev/infiniband/umad*",
                    port->device, port->number);
    return FAIL(error, "cannot open the umad device of %s/%d (%s): check /dev/infiniband",
                port->device, port->number, strerror(errno ? errno : -*descriptor));
}

static bool open_channels(struct umad *umad, struct error *error)
{
    const struct adapter_choice *choice = &umad->choice;
    if (!open_port(&choice->general, &umad->general.descriptor, error))
        return false;
    if (strcmp(choice->general.device, choice->subnet.device) == 0)
        umad->subnet.descriptor = umad->general.descriptor;
    else if (!open_port(&choice->subnet, &umad->subnet.descriptor, error))
        return false;
    return agent_for(&umad->general, IB_PERFORMANCE_CLASS) >= 0 ||
           FAIL(error, "%s/%d refuses performance management: %s", choice->general.device,
                choice->general.number, strerror(errno));
}

static bool is_ready(void *context, struct error *error)
{
    struct umad *umad = context;
    if (!is_unchanged(umad) && !read_port(umad, error))
        return false;
    /* Another limited member would drop each request, and report a key violation. */
    if (umad->is_active && umad->pkeys.count && !is_full_member(umad))
        return FAIL(error,
                    "%s/%d is %s member of the default partition, so it may not read counters: use "
                    "the subnet manager's host, or make this port a full member in partitions.conf",
                    umad->choice.general.device, umad->choice.general.number,
                    umad->default_pkey_index < 0 ? "not a" : "only a limited");
    if (umad->broken) {
        close_channels(umad);
        umad->broken = !open_channels(umad, error);
    }
    return !umad->broken;
}

struct transport *umad_transport_open(const struct umad_settings *settings, struct error *error)
{
    struct umad *umad = allocate(1, sizeof *umad);
    umad->settings = *settings;
    umad->general = umad->subnet = (struct channel){.descriptor = -1};
    umad->transport =
        (struct transport){umad,           send_packet, receive_packet, is_ready,       discover,
                           monotonic_time, wall_time,   NULL,           close_transport};
    if (adapters_choose(settings, &umad->choice, error) && open_channels(umad, error)) {
        umad->transport.origin_guid = umad->choice.subnet.guid;
        text_format(umad->transport.origin_name, ORIGIN_NAME_SIZE, "%s/%d",
                    umad->choice.general.device, umad->choice.general.number);
        return &umad->transport;
    }
    close_transport(umad);
    return NULL;
}
