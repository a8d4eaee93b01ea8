/* Walks the cables outwards from the origin. */
#include <string.h>

#include "state.h"

static bool answers_discovery(const struct demo_node *node)
{
    return !node->silent && !node->is_twin && !(node->agent.unanswered & DEMO_SUBNET_ATTRIBUTES);
}

/* A flag for each node. A silent switch forwards packets, but discovery cannot see past it. */
static bool *walk(struct demo *demo, bool discovering)
{
    bool *seen = allocate(demo->nodes.count, sizeof *seen);
    index_list queue = {0};
    VECTOR_PUSH(&queue, DEMO_ORIGIN);
    seen[DEMO_ORIGIN] = true;
    for (size_t next = 0; next < queue.count; next++) {
        const uint32_t node = queue.items[next];
        FOR_EACH_PORT (port, demo->wiring, node) {
            if (!port_is_up(demo_wire(demo, port)))
                continue;
            uint32_t far = demo_neighbour(demo, port);
            if (seen[far] || (discovering && !answers_discovery(demo_node(demo, far))))
                continue;
            seen[far] = true;
            VECTOR_PUSH(&queue, far);
        }
    }
    free(queue.items);
    return seen;
}

void demo_find_reachable(struct demo *demo)
{
    bool *seen = walk(demo, false);
    for (uint32_t node = 0; node < demo->nodes.count; node++)
        demo_node(demo, node)->reachable = seen[node];
    free(seen);
}

/* `places` gives each node's index in `found`. */
static void copy_port(struct topology *found, const uint32_t *places, const struct topology *wiring,
                      const struct port *port)
{
    struct port *copy =
        &found->ports.items[topology_port_of(found, places[port->node], port->number)];
    copy->lid = port->lid;
    copy->guid = port->guid;
    copy->enabled = port->enabled;
    if (!port_is_up(port))
        return;
    const struct port *peer = port_at(wiring, port->peer);
    *copy = *port;
    copy->node = places[port->node];
    copy->peer = places[peer->node] == NO_INDEX
                     ? NO_INDEX
                     : topology_port_of(found, places[peer->node], peer->number);
}

struct topology *demo_survey(struct demo *demo, struct discovery_progress *progress)
{
    const struct topology *wiring = demo->wiring;
    struct topology *found = topology_create();
    bool *seen = walk(demo, true);
    uint32_t *places = allocate(wiring->nodes.count, sizeof *places);
    for (uint32_t node = 0; node < wiring->nodes.count; node++)
        places[node] = seen[node] ? topology_add_node(found, node_at(wiring, node)) : NO_INDEX;
    for (uint32_t port = 0; port < wiring->ports.count; port++)
        if (seen[port_at(wiring, port)->node])
            copy_port(found, places, wiring, port_at(wiring, port));
    found->origin = DEMO_ORIGIN;
    memcpy(found->origin_name, wiring->origin_name, sizeof found->origin_name);
    if (progress)
        progress->packets += (unsigned)(2 * found->nodes.count + found->ports.count);
    free(places);
    free(seen);
    return found;
}
