#include "node_order.h"

#include "ibtop/base/text.h"

struct remembered_order {
    const struct topology *topology; /* held, so that no other can take its address */
    enum node_naming naming;
    struct node_order order;
};

static int compare_nodes(const void *left_index, const void *right_index, void *context)
{
    const struct remembered_order *known = context;
    const struct node *left = node_at(known->topology, *(const uint32_t *)left_index);
    const struct node *right = node_at(known->topology, *(const uint32_t *)right_index);
    const int order = known->naming == BY_NAME ? text_compare_natural(left->name, right->name)
                                               : text_compare_natural(left->label, right->label);
    return order ? order : (left->guid > right->guid) - (left->guid < right->guid);
}

static void work_out(struct remembered_order *known, const struct topology *topology)
{
    const size_t count = topology->nodes.count;
    struct node_order *order = &known->order;
    topology_release(known->topology);
    known->topology = topology_hold(topology);
    free(order->nodes);
    order->nodes = allocate(2 * count, sizeof *order->nodes);
    order->ranks = order->nodes + count;
    for (uint32_t node = 0; node < count; node++)
        order->nodes[node] = node;
    qsort_r(order->nodes, count, sizeof *order->nodes, compare_nodes, known);
    for (uint32_t rank = 0; rank < count; rank++)
        order->ranks[order->nodes[rank]] = rank;
}

const struct node_order *node_order(const struct topology *topology, enum node_naming naming)
{
    static struct remembered_order known[] = {{.naming = BY_NAME}, {.naming = BY_LABEL}};
    if (known[naming].topology != topology)
        work_out(&known[naming], topology);
    return &known[naming].order;
}
