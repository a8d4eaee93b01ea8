/* The switches' tables: where the flows go, and a shortest way for every other destination. */
#include <string.h>

#include "ibtop/model/path.h"
#include "state.h"

static uint64_t pin_key(uint32_t node, uint32_t goal)
{
    return (uint64_t)node << 32 | goal;
}

void demo_pin(struct demo *demo, uint32_t port, uint32_t goal)
{
    index_map_put(&demo->pins, pin_key(demo_wire(demo, port)->node, goal), port);
}

uint32_t demo_pinned(const struct demo *demo, uint32_t node, uint32_t goal)
{
    return index_map_get(&demo->pins, pin_key(node, goal));
}

void demo_forget_routes(struct demo *demo)
{
    index_map_free(&demo->pins);
    for (uint32_t node = 0; node < demo->nodes.count; node++) {
        free(demo_node(demo, node)->distances);
        demo_node(demo, node)->distances = NULL;
    }
}

/* The switches come right after the adapters. */
static const uint8_t *distances_to_switch(struct demo *demo, uint32_t node)
{
    struct demo_node *own = demo_node(demo, node);
    if (!own->distances) {
        uint32_t end = node;
        while (end < demo->nodes.count && demo_node(demo, end)->tier != TIER_ADAPTER)
            end++;
        uint8_t *all = distances_to(demo->wiring, demo_first_port(demo, node));
        own->distances = duplicate(all + demo->adapters, end - demo->adapters, 1);
        free(all);
    }
    return own->distances;
}

unsigned demo_exit_towards(struct demo *demo, uint32_t node, uint32_t goal)
{
    const unsigned plane = demo_node(demo, node)->plane;
    const bool is_switch = demo_node(demo, goal)->tier != TIER_ADAPTER;
    const struct port *cable = demo_wire(demo, demo_first_port(demo, goal));
    if (goal < demo->adapters && port_is_up(cable + plane))
        cable += plane;
    if (!is_switch && !port_is_up(cable))
        return NO_ROUTE;
    const uint32_t last = is_switch ? goal : demo_wire(demo, cable->peer)->node;
    if (last == node)
        return is_switch ? 0 : demo_wire(demo, cable->peer)->number;
    if (demo_node(demo, last)->plane != plane)
        return DEMO_INNER_PORT + demo_node(demo, last)->plane;
    const uint32_t pinned = demo_pinned(demo, node, goal);
    if (pinned != NO_INDEX || demo_node(demo, last)->tier == TIER_ADAPTER)
        return pinned == NO_INDEX ? NO_ROUTE : demo_wire(demo, pinned)->number;
    const uint8_t *distances = distances_to_switch(demo, last);
    /* Each tier spreads by another digit, and looks upwards first. */
    const unsigned first =
        (demo_node(demo, node)->tier == TIER_LEAF ? goal + goal / DEMO_RAILS : goal / DEMO_UPLINKS);
    for (unsigned i = 0; i < DEMO_CABLE_PORTS; i++) {
        const unsigned index = (first + i) % DEMO_UPLINKS + (i < DEMO_UPLINKS ? DEMO_UPLINKS : 0);
        const uint32_t port = demo_first_port(demo, node) + index;
        const uint32_t next = port_is_up(demo_wire(demo, port)) ? demo_neighbour(demo, port) : 0;
        if (demo_node(demo, next)->tier != TIER_ADAPTER &&
            distances[next - demo->adapters] < distances[node - demo->adapters])
            return index + 1;
    }
    return NO_ROUTE;
}

void demo_forwarding_block(struct demo *demo, uint32_t node, unsigned number, uint8_t *exits)
{
    for (unsigned i = 0; i < LIDS_PER_BLOCK; i++) {
        const uint32_t goal = demo->node_by_lid[number * LIDS_PER_BLOCK + i];
        exits[i] = goal == NO_INDEX ? NO_ROUTE : (uint8_t)demo_exit_towards(demo, node, goal);
    }
}
