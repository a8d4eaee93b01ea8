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

enum tree_role diagnosis_tree_role(const struct diagnosis *diagnosis, uint32_t port)
{
    return (enum tree_role)diagnosis->ports[port].role;
}
