#include "detours.h"

/* In hops. A route that failed has one bad hop at most, so each of its own weighs little. */
enum { LINK_PENALTY = 8, NODE_PENALTY = 16, TRANSIT_PENALTY = 1, HOP_PENALTY = 2 };

void detours_adopt(struct detours *detours, const struct topology *topology)
{
    detours_free(detours);
    *detours = (struct detours){topology, allocate(topology->ports.count, sizeof(uint8_t)),
                                allocate(topology->nodes.count, sizeof(uint8_t))};
}

void detours_free(struct detours *detours)
{
    free(detours->penalties);
    free(detours->entries);
}

bool detours_route_to(struct detours *detours, uint32_t port, struct directed_route *route)
{
    if (!detours->any)
        return topology_route_to(detours->topology, port, route);
    if (!detours->traced)
        topology_trace_detours(detours->topology, detours->penalties, detours->entries);
    detours->traced = true;
    return topology_detour_to(detours->topology, detours->entries, port, route) ||
           topology_route_to(detours->topology, port, route);
}

/* Only a link between switches has a way around it. */
static void raise_to(struct detours *detours, uint32_t port, unsigned penalty)
{
    penalty = SMALLER(penalty, UINT8_MAX);
    if (!is_trunk_port(detours->topology, port) || penalty <= detours->penalties[port])
        return;
    detours->penalties[port] = (uint8_t)penalty;
    detours->any = true;
    detours->traced = false;
}

void detours_shun_link(struct detours *detours, uint32_t port)
{
    raise_to(detours, port, LINK_PENALTY);
    if (mutual_peer(detours->topology, port) != NO_INDEX)
        raise_to(detours, mutual_peer(detours->topology, port), LINK_PENALTY);
}

void detours_shun_node(struct detours *detours, uint32_t node)
{
    FOR_EACH_PORT (port, detours->topology, node)
        raise_to(detours, port, NODE_PENALTY);
}

/* The many requests that were on one route together count once: it is no longer the one in use. */
static bool is_in_use(struct detours *detours, const uint32_t *exits, size_t count)
{
    struct directed_route route;
    const struct topology *topology = detours->topology;
    if (!count || !detours_route_to(detours, port_at(topology, exits[count - 1])->peer, &route) ||
        route.hops != count)
        return false;
    for (size_t hop = 0; hop < count; hop++)
        if (route.exits[hop] != port_at(topology, exits[hop])->number)
            return false;
    return true;
}

void detours_shun_route(struct detours *detours, const struct directed_route *route)
{
    const struct topology *topology = detours->topology;
    uint32_t exits[MOST_HOPS], entry = topology->origin;
    for (size_t hop = 0; hop < route->hops; hop++) {
        exits[hop] = entry == NO_INDEX ? entry
                                       : topology_port_of(topology, port_at(topology, entry)->node,
                                                          route->exits[hop]);
        entry = exits[hop] == NO_INDEX ? NO_INDEX : mutual_peer(topology, exits[hop]);
    }
    if (entry == NO_INDEX || !is_in_use(detours, exits, route->hops))
        return;
    for (size_t hop = 0; hop < route->hops; hop++)
        FOR_EACH_PORT (port, topology, port_at(topology, exits[hop])->node)
            raise_to(detours, port,
                     detours->penalties[port] +
                         (unsigned)(port == exits[hop] ? HOP_PENALTY : TRANSIT_PENALTY));
}
