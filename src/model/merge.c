/* Extends a topology by a fresh discovery. */
#include <string.h>

#include "ibtop/model/topology.h"

/* A node that came back with more ports cannot grow in place, so it starts anew at the end. */
static uint32_t merge_node(struct topology *merged, const struct node *found)
{
    const uint32_t index = topology_find_node(merged, found->guid);
    if (index == NO_INDEX)
        return topology_add_node(merged, found);
    struct node *known = &merged->nodes.items[index];
    if (found->port_count > known->port_count ||
        (found->kind == NODE_SWITCH) != (known->kind == NODE_SWITCH)) {
        for (unsigned i = 0; i < known->port_count; i++)
            merged->ports.items[known->first_port + i].cabled = false;
        return topology_add_node(merged, found);
    }
    const struct node place = *known;
    *known = *found;
    known->first_port = place.first_port;
    known->port_count = place.port_count;
    if (node_is_nameless(found)) { /* the request for its description was lost */
        memcpy(known->name, place.name, sizeof known->name);
        memcpy(known->description, place.description, sizeof known->description);
        known->kind = place.kind;
    }
    return index;
}

static bool is_cabled_in(const struct topology *found, const struct topology *merged, uint32_t port)
{
    const uint32_t seen = same_port_in(found, merged, port);
    return seen != NO_INDEX && port_at(found, seen)->peer != NO_INDEX;
}

static void merge_port(struct topology *merged, const struct topology *found, uint32_t index)
{
    const struct port *seen = port_at(found, index);
    struct port *port = &merged->ports.items[same_port_in(merged, found, index)];
    const struct port before = *port;
    port->lid = seen->lid ? seen->lid : before.lid;
    if (!seen->cabled)
        return;
    *port = *seen;
    port->node = before.node;
    port->peer = seen->peer == NO_INDEX ? before.peer : same_port_in(merged, found, seen->peer);
    /* The former peer has turned up elsewhere, so what is here now is unknown. */
    if (seen->peer == NO_INDEX && port_is_up(seen) && is_cabled_in(found, merged, before.peer))
        port->peer = NO_INDEX;
}

/* A node that is away keeps its LID, to be looked for there, unless another has taken it. */
static void release_taken_lids(struct topology *merged, const struct topology *found)
{
    bool *taken = allocate(UINT16_MAX + 1, sizeof *taken);
    for (uint32_t port = 0; port < found->ports.count; port++)
        taken[port_at(found, port)->lid] = true;
    for (size_t i = 0; i < merged->ports.count; i++) {
        struct port *port = &merged->ports.items[i];
        port->state = LINK_DOWN;
        port->lid = taken[port->lid] ? 0 : port->lid;
    }
    free(taken);
}

/*
 * Discovery stops at a node that does not answer, though the link to it is up. That node, and
 * what lies behind it, is as it was for all that is known.
 */
static void keep_unseen_links(struct topology *merged, const struct topology *known,
                              const struct topology *found)
{
    index_list frontier = {0};
    for (uint32_t port = 0; port < merged->ports.count; port++)
        if (port_is_up(port_at(merged, port)))
            VECTOR_PUSH(&frontier, port);
    while (frontier.count) {
        const uint32_t near = frontier.items[--frontier.count];
        const uint32_t far = mutual_peer(merged, near);
        if (far == NO_INDEX || port_is_up(port_at(merged, far)))
            continue;
        merged->ports.items[far].state = port_at(merged, near)->state;
        const struct node *node = node_of_port(merged, far);
        if (node->kind != NODE_SWITCH || topology_find_node(found, node->guid) != NO_INDEX)
            continue;
        for (uint32_t port = node->first_port; port < node->first_port + node->port_count; port++) {
            const uint32_t peer = port_at(merged, port)->peer;
            if (peer == NO_INDEX || port_is_up(port_at(merged, port)) ||
                !port_is_up(port_at(known, port)) ||
                topology_find_node(found, node_of_port(merged, peer)->guid) != NO_INDEX)
                continue;
            merged->ports.items[port].state = port_at(known, port)->state;
            VECTOR_PUSH(&frontier, port);
        }
    }
    free(frontier.items);
}

struct topology *topology_merge(const struct topology *known, const struct topology *found)
{
    struct topology *merged = topology_copy(known);
    release_taken_lids(merged, found);
    for (uint32_t node = 0; node < found->nodes.count; node++)
        merge_node(merged, node_at(found, node));
    for (uint32_t port = 0; port < found->ports.count; port++)
        merge_port(merged, found, port);
    keep_unseen_links(merged, known, found);
    merged->origin = same_port_in(merged, found, found->origin);
    memcpy(merged->origin_name, found->origin_name, sizeof merged->origin_name);
    topology_finish(merged);
    return merged;
}

void topology_forget_down_links(struct topology *topology)
{
    for (size_t port = 0; port < topology->ports.count; port++)
        topology->ports.items[port].cabled = port_is_up(&topology->ports.items[port]);
}
