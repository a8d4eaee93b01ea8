/* Reads out the trees that pressure.c leaves in the ports' notes. */
#include "detection.h"

void list_tree(const struct port_notes *notes, uint32_t root, branch_list *tree)
{
    tree->count = 0;
    VECTOR_PUSH(tree, (struct branch){root, 0});
    if (notes[root].root != root)
        return;
    for (struct branch at = {root, 0};;) {
        if (notes[at.port].first_child != NO_INDEX) {
            at = (struct branch){notes[at.port].first_child, at.depth + 1};
        } else {
            while (at.depth && notes[at.port].next_sibling == NO_INDEX)
                at = (struct branch){notes[at.port].parent, at.depth - 1};
            if (!at.depth)
                return;
            at.port = notes[at.port].next_sibling;
        }
        VECTOR_PUSH(tree, at);
    }
}

void diagnosis_tree(const struct diagnosis *diagnosis, const struct finding *finding,
                    branch_list *tree)
{
    tree->count = 0;
    if (finding->type->leads_to == LEADS_TO_TREE && finding->end.port != NO_INDEX)
        list_tree(diagnosis->ports, finding->end.port, tree);
}

uint32_t diagnosis_tree_root(const struct diagnosis *diagnosis, uint32_t port)
{
    return diagnosis->ports[port].root;
}

/* Of several, the first counts. */
enum way { WAY_REACHES_ROOT, WAY_UNKNOWN, WAY_LEAVES_TREE };

static enum way follow_route(const struct diagnosis *diagnosis, uint32_t port, unsigned lid)
{
    const struct model *model = diagnosis->model;
    const uint32_t root = diagnosis->ports[port].root, node = port_at(model->topology, port)->node;
    struct route_step step = step_out(model->topology, port, lid);
    if (is_switch(model->topology, node))
        step = (struct route_step){HOP_FORWARDED, .next = node};
    for (unsigned hops = 0; hops < UINT8_MAX && step.fate == HOP_FORWARDED; hops++) {
        const uint32_t from = step.next;
        step = routes_step(model->routes, model->topology, from, lid);
        if (step.fate == HOP_UNREAD || routes_mode(model->routes, from) == ROUTE_ADAPTIVE)
            return WAY_UNKNOWN;
        if (step.port == root)
            return WAY_REACHES_ROOT;
        if (step.port == NO_INDEX || diagnosis->ports[step.port].root == NO_INDEX ||
            (from == node && step.port != port))
            break;
    }
    return WAY_LEAVES_TREE;
}

enum tree_role diagnosis_tree_role(const struct diagnosis *diagnosis, uint32_t port)
{
    const struct model *model = diagnosis->model;
    const struct port *root = port_at(model->topology, diagnosis->ports[port].root);
    if (!routes_are_whole(model->routes, root->node) ||
        routes_mode(model->routes, root->node) == ROUTE_ADAPTIVE)
        return TREE_UNKNOWN;
    enum way best = WAY_LEAVES_TREE;
    for (unsigned number = 0; number < ROUTE_BLOCKS && best != WAY_REACHES_ROOT; number++) {
        const struct lft_block *entries = routes_entries(model->routes, root->node, number);
        for (unsigned i = 0; entries && i < LIDS_PER_BLOCK; i++) {
            const enum way way = entries->exits[i] == root->number
                                     ? follow_route(diagnosis, port, number * LIDS_PER_BLOCK + i)
                                     : WAY_LEAVES_TREE;
            best = SMALLER(best, way);
        }
    }
    if (best != WAY_REACHES_ROOT)
        return best == WAY_UNKNOWN ? TREE_UNKNOWN : TREE_SUFFERS;
    return is_switch(model->topology, port_at(model->topology, port)->node) ? TREE_CARRIES
                                                                            : TREE_SENDS;
}
