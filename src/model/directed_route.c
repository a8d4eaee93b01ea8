#include "ibtop/model/directed_route.h"

#include <string.h>

static void enter_beyond(struct topology *topology, uint32_t port, index_list *switches)
{
    const uint32_t peer = mutual_peer(topology, port);
    if (peer == NO_INDEX || !port_is_up(port_at(topology, port)))
        return;
    const struct port *far = port_at(topology, peer);
    struct node *node = &topology->nodes.items[far->node];
    if (node->entry)
        return;
    node->entry = far->number;
    if (node->kind == NODE_SWITCH)
        VECTOR_PUSH(switches, far->node);
}

void topology_trace_routes(struct topology *topology)
{
    for (size_t node = 0; node < topology->nodes.count; node++)
        topology->nodes.items[node].entry = 0;
    if (topology->origin == NO_INDEX)
        return;
    const struct port *origin = port_at(topology, topology->origin);
    index_list switches = {0};
    topology->nodes.items[origin->node].entry = origin->number;
    if (node_at(topology, origin->node)->kind == NODE_SWITCH)
        VECTOR_PUSH(&switches, origin->node);
    else
        enter_beyond(topology, topology->origin, &switches);
    for (size_t next = 0; next < switches.count; next++) {
        const uint32_t node = switches.items[next];
        FOR_EACH_PORT (port, topology, node)
            enter_beyond(topology, port, &switches);
    }
    free(switches.items);
}

bool node_is_in_reach(const struct topology *topology, uint32_t node)
{
    return topology->origin == NO_INDEX || node_at(topology, node)->entry;
}

/* The port by which a packet for this port's agent enters its node; NO_INDEX if there is none. */
static uint32_t entry_for(const struct topology *topology, uint32_t port)
{
    const struct node *node = node_of_port(topology, port);
    return node->kind == NODE_SWITCH
               ? topology_port_of(topology, port_at(topology, port)->node, node->entry)
               : port;
}

bool topology_route_to(const struct topology *topology, uint32_t port, struct directed_route *route)
{
    uint8_t exits[MOST_HOPS];
    size_t first = MOST_HOPS;
    uint32_t entry = entry_for(topology, port);
    while (entry != NO_INDEX && entry != topology->origin) {
        const uint32_t exit = mutual_peer(topology, entry);
        if (!first || exit == NO_INDEX || !port_is_up(port_at(topology, exit)))
            return false;
        exits[--first] = port_at(topology, exit)->number;
        entry = entry_for(topology, exit);
    }
    route->hops = (uint8_t)(MOST_HOPS - first);
    memcpy(route->exits, exits + first, route->hops);
    return entry != NO_INDEX;
}
