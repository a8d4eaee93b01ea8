#include "ibtop/model/order.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/routes.h"

struct comparison {
    const struct topology *topology;
    enum node_naming naming;
};

static int compare_nodes(const void *left_index, const void *right_index, void *context)
{
    const struct comparison *by = context;
    const struct node *left = node_at(by->topology, *(const uint32_t *)left_index);
    const struct node *right = node_at(by->topology, *(const uint32_t *)right_index);
    const int order = by->naming == BY_NAME ? text_compare_natural(left->name, right->name)
                                            : text_compare_natural(left->label, right->label);
    return order ? order : ORDER(left->guid, right->guid);
}

static uint32_t *sorted_nodes(const struct topology *topology, enum node_naming naming)
{
    uint32_t *nodes = allocate(topology->nodes.count, sizeof *nodes);
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        nodes[node] = node;
    qsort_r(nodes, topology->nodes.count, sizeof *nodes, compare_nodes,
            &(struct comparison){topology, naming});
    return nodes;
}

static bool has_same_names(const struct topology *left, const struct topology *right)
{
    if (left->nodes.count != right->nodes.count)
        return false;
    for (uint32_t node = 0; node < left->nodes.count; node++) {
        const struct node *a = node_at(left, node), *b = node_at(right, node);
        if (a->guid != b->guid || strcmp(a->name, b->name) != 0 || strcmp(a->label, b->label) != 0)
            return false;
    }
    return true;
}

/* The lowest names the cable: a switch comes before an adapter, and otherwise names decide. */
static uint64_t precedence(const struct order *order, uint32_t port)
{
    const uint32_t node = port_at(order->topology, port)->node;
    return (uint64_t)!is_switch(order->topology, node) << 32 | order->ranks[BY_NAME][node];
}

static uint32_t leader_of(const struct order *order, uint32_t port)
{
    const uint32_t peer = mutual_peer(order->topology, port);
    if (peer == NO_INDEX || !port_at(order->topology, peer)->cabled)
        return NO_INDEX;
    const uint64_t near = precedence(order, port), far = precedence(order, peer);
    return far < near || (far == near && peer < port) ? peer : NO_INDEX;
}

static void index_lids(struct order *order)
{
    const struct topology *topology = order->topology;
    for (uint32_t index = 0; index < topology->ports.count; index++) {
        const struct port *port = port_at(topology, index);
        if (!port_is_up(port) || node_at(topology, port->node)->kind != NODE_ADAPTER)
            continue;
        for (unsigned lid = port->lid; lid < UNICAST_LIDS && port_holds_lid(port, lid); lid++) {
            while (order->by_lid.count <= lid)
                VECTOR_PUSH(&order->by_lid, NO_INDEX);
            order->by_lid.items[lid] = index;
        }
    }
}

const struct order *order_of(const struct topology *topology, const struct order *last)
{
    if (last && last->topology == topology) {
        holders_add(&last->holders);
        return last;
    }
    struct order *order = allocate(1, sizeof *order);
    order->topology = topology_hold(topology);
    const size_t count = topology->nodes.count;
    /* Most new topologies differ only in their links. */
    const bool keeps_names = last && has_same_names(last->topology, topology);
    for (enum node_naming naming = 0; naming < NODE_NAMINGS; naming++) {
        order->nodes[naming] = keeps_names ? duplicate(last->nodes[naming], count, sizeof(uint32_t))
                                           : sorted_nodes(topology, naming);
        order->ranks[naming] = allocate(count, sizeof(uint32_t));
        for (uint32_t rank = 0; rank < count; rank++)
            order->ranks[naming][order->nodes[naming][rank]] = rank;
    }
    for (size_t i = 0; i < count; i++) {
        FOR_EACH_PORT (port, topology, order->nodes[BY_NAME][i])
            if (port_at(topology, port)->cabled)
                VECTOR_PUSH(&order->ports, (struct ordered_port){port, leader_of(order, port)});
    }
    index_lids(order);
    return order;
}

void order_release(const struct order *order)
{
    if (!holders_remove(&order->holders))
        return;
    for (enum node_naming naming = 0; naming < NODE_NAMINGS; naming++) {
        free(order->nodes[naming]);
        free(order->ranks[naming]);
    }
    free(order->ports.items);
    free(order->by_lid.items);
    topology_release(order->topology);
    free(without_const(order));
}
