/* Extends a topology by a fresh discovery. */
#include <string.h>

#include "ibtop/model/directed_route.h"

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

/* Discovery asks a switch about every port, and another node only about those that it enters by. */
static bool was_answered(const struct topology *found, uint32_t port)
{
    return port != NO_INDEX && (port_at(found, port)->cabled ||
                                (is_switch_port(found, port) && !port_at(found, port)->unexplored));
}

/* Of the ports from `known_ports` on, nothing is known but what this discovery says. */
static void merge_port(struct topology *merged, const struct topology *found, uint32_t index,
                       size_t known_ports)
{
    const struct port *seen = port_at(found, index);
    const uint32_t place = same_port_in(merged, found, index);
    struct port *port = &merged->ports.items[place];
    const struct port before = *port;
    if (seen->cabled) {
        *port = *seen;
        port->node = before.node;
        port->peer = seen->peer == NO_INDEX ? before.peer : same_port_in(merged, found, seen->peer);
        port->enabled = seen->enabled.lanes ? seen->enabled : before.enabled;
    } else if (was_answered(found, index)) {
        port->state = LINK_DOWN;
    }
    port->lid = seen->lid ? seen->lid : before.lid;
    port->lmc = seen->lid ? seen->lmc : before.lmc;
    port->guid = seen->guid ? seen->guid : before.guid;
    port->unexplored = seen->unexplored && (before.unexplored || place >= known_ports);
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
    for (size_t i = 0; i < merged->ports.count; i++)
        if (taken[merged->ports.items[i].lid])
            merged->ports.items[i].lid = 0;
    free(taken);
}

/* An answer about one end of a cable holds for both. */
static void follow_far_ends(struct topology *merged, const struct topology *found)
{
    for (uint32_t index = 0; index < merged->ports.count; index++) {
        struct port *port = &merged->ports.items[index];
        if (was_answered(found, same_port_in(found, merged, index)) ||
            !was_answered(found, same_port_in(found, merged, port->peer)))
            continue;
        const struct port *far = port_at(merged, port->peer);
        port->state = far->peer == index ? far->state : LINK_DOWN;
        port->rate = port_is_up(port) ? far->rate : port->rate;
    }
}

static void lower_links_out_of_reach(struct topology *merged, const struct topology *found)
{
    for (uint32_t node = 0; node < merged->nodes.count; node++) {
        const uint64_t guid = node_at(merged, node)->guid;
        const bool replaced = topology_find_node(merged, guid) != node;
        if (!replaced &&
            (node_is_in_reach(merged, node) || topology_find_node(found, guid) != NO_INDEX))
            continue;
        FOR_EACH_PORT (port, merged, node) {
            const uint32_t peer = mutual_peer(merged, port);
            merged->ports.items[port].state = LINK_DOWN;
            merged->ports.items[port].unexplored = false;
            if (peer != NO_INDEX && !was_answered(found, same_port_in(found, merged, peer)))
                merged->ports.items[peer].state = LINK_DOWN;
        }
    }
}

static void forget_cabling(struct topology *topology)
{
    for (size_t i = 0; i < topology->ports.count; i++) {
        struct port *port = &topology->ports.items[i];
        *port = (struct port){port->node, NO_INDEX, .number = port->number, .state = LINK_DOWN};
    }
}

struct topology *topology_merge(const struct topology *known, const struct topology *found)
{
    struct topology *merged = topology_copy(known);
    const bool guessed = known->basis == BASIS_GUESS;
    if (guessed)
        forget_cabling(merged);
    release_taken_lids(merged, found);
    for (uint32_t node = 0; node < found->nodes.count; node++)
        merge_node(merged, node_at(found, node));
    for (uint32_t port = 0; port < found->ports.count; port++)
        merge_port(merged, found, port, guessed ? 0 : known->ports.count);
    merged->origin = same_port_in(merged, found, found->origin);
    memcpy(merged->origin_name, found->origin_name, sizeof merged->origin_name);
    merged->basis = found->basis;
    follow_far_ends(merged, found);
    topology_trace_routes(merged);
    lower_links_out_of_reach(merged, found);
    topology_finish(merged);
    return merged;
}

void topology_forget_down_links(struct topology *topology)
{
    for (size_t port = 0; port < topology->ports.count; port++)
        topology->ports.items[port].cabled = port_is_up(&topology->ports.items[port]);
}
