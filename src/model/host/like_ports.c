#include "ibtop/model/like_ports.h"

#include <string.h>

#include "ibtop/model/host_model.h"

/* An Ethernet device's later ports may stand for virtual functions, as in switchdev mode. */
static bool are_alike(const struct local_port *a, const struct local_port *b)
{
    return a->model == b->model && a->layer == b->layer && (a->members > 1) == (b->members > 1) &&
           (a->layer != LAYER_ETHERNET || a->number == b->number);
}

struct like_ports like_ports_of(const struct host_sample *host, const struct local_port *port)
{
    struct like_ports like = {0};
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *other = &host->ports.items[i];
        if (!are_alike(port, other))
            continue;
        like.down += other->state == LINK_DOWN;
        if (other->state != LINK_ACTIVE)
            continue;
        like.active++;
        like.faster += other->mbps > port->mbps;
        like.as_fast += other->mbps == port->mbps;
        if (!like.fastest || other->mbps > like.fastest->mbps)
            like.fastest = other;
    }
    return like;
}

/* Unknown if no counter of traffic could be read. */
static struct count traffic_of(const struct host_sample *host, const struct local_port *port)
{
    struct count sum = {0};
    for (uint32_t i = 0; i < port->counters.count; i++) {
        const struct named_counter *counter = &host->counters.items[port->counters.first + i];
        if (named_counter_is_traffic(counter->name))
            count_accumulate(&sum, counter->value);
    }
    return sum;
}

bool local_port_was_used(const struct host_sample *host, const struct local_port *port)
{
    return traffic_of(host, port).value != 0;
}

static bool share_card(const struct local_port *a, const struct local_port *b)
{
    return strcmp(a->device, b->device) == 0 ||
           (a->system_guid && a->system_guid == b->system_guid);
}

/* Servers come with Ethernet ports to spare. Nobody buys an InfiniBand card not to use it. */
bool local_port_is_spare(const struct host_sample *host, const struct local_port *port)
{
    const struct like_ports like = like_ports_of(host, port);
    const struct count traffic = traffic_of(host, port);
    if (port->state != LINK_DOWN || traffic.value || like.down < like.active)
        return false;
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *other = &host->ports.items[i];
        if (other->state == LINK_ACTIVE &&
            (port->layer == LAYER_ETHERNET || (traffic.known && share_card(port, other))))
            return true;
    }
    return false;
}

const struct local_port *local_port_named(const struct host_sample *host, const char *device,
                                          uint32_t number)
{
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *port = &host->ports.items[i];
        if (port->number == number && strcmp(port->device, device) == 0)
            return port;
    }
    return NULL;
}
