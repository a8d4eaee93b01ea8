#include "port_order.h"

#include "node_order.h"

/* The lowest names the cable: a switch comes before an adapter, and otherwise names decide. */
static uint64_t *node_precedences(const struct topology *topology, const struct node_order *order)
{
    uint64_t *precedences = allocate(topology->nodes.count, sizeof *precedences);
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        precedences[node] =
            (uint64_t)(node_at(topology, node)->kind != NODE_SWITCH) << 32 | order->ranks[node];
    return precedences;
}

static uint32_t leader_of(const struct topology *topology, const uint64_t *precedences,
                          uint32_t port)
{
    const uint32_t peer = mutual_peer(topology, port);
    if (peer == NO_INDEX || !port_at(topology, peer)->cabled)
        return NO_INDEX;
    const uint64_t near = precedences[port_at(topology, port)->node];
    const uint64_t far = precedences[port_at(topology, peer)->node];
    return far < near || (far == near && peer < port) ? peer : NO_INDEX;
}

static void work_out(ordered_ports *ports, const struct topology *topology)
{
    const struct node_order *order = node_order(topology, BY_NAME);
    uint64_t *precedences = node_precedences(topology, order);
    ports->count = 0;
    VECTOR_RESERVE(ports, topology->ports.count);
    for (size_t i = 0; i < topology->nodes.count; i++) {
        FOR_EACH_PORT (port, topology, order->nodes[i])
            if (port_at(topology, port)->cabled)
                ports->items[ports->count++] =
                    (struct ordered_port){port, leader_of(topology, precedences, port)};
    }
    free(precedences);
}

const ordered_ports *port_order(const struct topology *topology)
{
    static uint64_t serial;
    static ordered_ports ports;
    if (serial != topology_serial(topology)) {
        serial = topology_serial(topology);
        work_out(&ports, topology);
    }
    return &ports;
}
