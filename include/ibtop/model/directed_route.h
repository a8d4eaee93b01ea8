/* The way to a node by port numbers, which needs neither LIDs nor forwarding tables. */
#pragma once

#include "ibtop/model/topology.h"

enum { MOST_HOPS = 63 };

struct directed_route {
    uint8_t hops;
    uint8_t exits[MOST_HOPS]; /* the port by which a packet leaves each node, from the origin on */
};

bool directed_routes_equal(const struct directed_route *left, const struct directed_route *right);
/* Gives each node its `entry`, by a shortest way. Call it after the last change of links. */
void topology_trace_routes(struct topology *topology);
/* Whether links that are up lead from the origin to the node. Without an origin, they may. */
bool node_is_in_reach(const struct topology *topology, uint32_t node);
/* To the port's switch, or to that very port of another node. False if there is none. */
bool topology_route_to(const struct topology *topology, uint32_t port,
                       struct directed_route *route);

/* Finds each node's entry by the cheapest way: a hop costs 1, and its exit port's penalty. */
void topology_trace_detours(const struct topology *topology, const uint8_t *penalties,
                            uint8_t *entries);
/* As topology_route_to, by those entries. */
bool topology_detour_to(const struct topology *topology, const uint8_t *entries, uint32_t port,
                        struct directed_route *route);
