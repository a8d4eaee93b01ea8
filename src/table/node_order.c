#include "node_order.h"

#include <string.h>

#include "ibtop/base/text.h"

enum { NAMINGS = 2 };

static struct {
    const struct topology *topology; /* held, so that no other can take its address */
    uint64_t serial;
    struct node_order orders[NAMINGS]; /* without nodes until they are asked for */
} known;

static const char *name_of(const struct node *node, enum node_naming naming)
{
    return naming == BY_NAME ? node->name : node->label;
}

static int compare_nodes(const void *left_index, const void *right_index, void *context)
{
    const enum node_naming naming = *(const enum node_naming *)context;
    const struct node *left = node_at(known.topology, *(const uint32_t *)left_index);
    const struct node *right = node_at(known.topology, *(const uint32_t *)right_index);
    const int order = text_compare_natural(name_of(left, naming), name_of(right, naming));
    return order ? order : (left->guid > right->guid) - (left->guid < right->guid);
}

static void work_out(struct node_order *order, enum node_naming naming)
{
    const size_t count = known.topology->nodes.count;
    order->nodes = allocate(2 * count, sizeof *order->nodes);
    order->ranks = order->nodes + count;
    for (uint32_t node = 0; node < count; node++)
        order->nodes[node] = node;
    qsort_r(order->nodes, count, sizeof *order->nodes, compare_nodes, &naming);
    for (uint32_t rank = 0; rank < count; rank++)
        order->ranks[order->nodes[rank]] = rank;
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

/* Most new topologies differ only in their links, which leaves the orders as they are. */
static void adopt(const struct topology *topology)
{
    if (known.topology && !has_same_names(known.topology, topology))
        for (size_t i = 0; i < NAMINGS; i++) {
            free(known.orders[i].nodes);
            known.orders[i] = (struct node_order){0};
        }
    topology_release(known.topology);
    known.topology = topology_hold(topology);
    known.serial++;
}

uint64_t topology_serial(const struct topology *topology)
{
    if (known.topology != topology)
        adopt(topology);
    return known.serial;
}

const struct node_order *node_order(const struct topology *topology, enum node_naming naming)
{
    if (known.topology != topology)
        adopt(topology);
    if (!known.orders[naming].nodes)
        work_out(&known.orders[naming], naming);
    return &known.orders[naming];
}
