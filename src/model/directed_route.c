#include "ibtop/model/directed_route.h"

#include <string.h>

struct tracer {
    const struct topology *topology;
    const uint8_t *penalties; /* may be NULL */
    uint8_t *entries;
    uint32_t *costs;
    index_list switches; /* to go on from; one comes again when a cheaper way to it is found */
};

static void enter_beyond(struct tracer *tracer, uint32_t port)
{
    const struct topology *topology = tracer->topology;
    const uint32_t peer = mutual_peer(topology, port);
    if (peer == NO_INDEX || !port_is_up(port_at(topology, port)))
        return;
    const struct port *far = port_at(topology, peer);
    const uint32_t cost = tracer->costs[port_at(topology, port)->node] + 1 +
                          (tracer->penalties ? tracer->penalties[port] : 0U);
    if (tracer->entries[far->node] && tracer->costs[far->node] <= cost)
        return;
    tracer->entries[far->node] = far->number;
    tracer->costs[far->node] = cost;
    if (is_switch(topology, far->node))
        VECTOR_PUSH(&tracer->switches, far->node);
}

void topology_trace_detours(const struct topology *topology, const uint8_t *penalties,
                            uint8_t *entries)
{
    memset(entries, 0, topology->nodes.count);
    if (topology->origin == NO_INDEX)
        return;
    struct tracer tracer = {topology, penalties, entries,
                            allocate(topology->nodes.count, sizeof *tracer.costs)};
    const struct port *origin = port_at(topology, topology->origin);
    entries[origin->node] = origin->number;
    if (is_switch(topology, origin->node))
        VECTOR_PUSH(&tracer.switches, origin->node);
    else
        enter_beyond(&tracer, topology->origin);
    for (size_t next = 0; next < tracer.switches.count; next++) {
        const uint32_t node = tracer.switches.items[next];
        FOR_EACH_PORT (port, topology, node)
            enter_beyond(&tracer, port);
    }
    free(tracer.switches.items);
    free(tracer.costs);
}

void topology_trace_routes(struct topology *topology)
{
    uint8_t *entries = allocate(topology->nodes.count, sizeof *entries);
    topology_trace_detours(topology, NULL, entries);
    for (size_t node = 0; node < topology->nodes.count; node++)
        topology->nodes.items[node].entry = entries[node];
    free(entries);
}

bool directed_routes_equal(const struct directed_route *left, const struct directed_route *right)
{
    return left->hops == right->hops && memcmp(left->exits, right->exits, left->hops) == 0;
}

bool node_is_in_reach(const struct topology *topology, uint32_t node)
{
    return topology->origin == NO_INDEX || node_at(topology, node)->entry;
}

/* The port by which a packet for this port's agent enters its node; NO_INDEX if there is none. */
static uint32_t entry_for(const struct topology *topology, const uint8_t *entries, uint32_t port)
{
    const uint32_t index = port_at(topology, port)->node;
    const struct node *node = node_at(topology, index);
    return node->kind == NODE_SWITCH
               ? topology_port_of(topology, index, entries ? entries[index] : node->entry)
               : port;
}

bool topology_route_to(const struct topology *topology, uint32_t port, struct directed_route *route)
{
    return topology_detour_to(topology, NULL, port, route);
}

bool topology_detour_to(const struct topology *topology, const uint8_t *entries, uint32_t port,
                        struct directed_route *route)
{
    uint8_t exits[MOST_HOPS];
    size_t first = MOST_HOPS;
    uint32_t entry = entry_for(topology, entries, port);
    while (entry != NO_INDEX && entry != topology->origin) {
        const uint32_t exit = mutual_peer(topology, entry);
        if (!first || exit == NO_INDEX || !port_is_up(port_at(topology, exit)))
            return false;
        exits[--first] = port_at(topology, exit)->number;
        entry = entry_for(topology, entries, exit);
    }
    route->hops = (uint8_t)(MOST_HOPS - first);
    memcpy(route->exits, exits + first, route->hops);
    return entry != NO_INDEX;
}
