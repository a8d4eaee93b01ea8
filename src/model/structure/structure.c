#include "ibtop/model/structure.h"

#include "graph.h"
#include "ibtop/base/random.h"
#include "ibtop/model/planes.h"

static uint64_t hash_cabling(const struct topology *topology)
{
    uint64_t hash = topology->nodes.count;
    for (uint32_t index = 0; index < topology->ports.count; index++) {
        const struct port *port = port_at(topology, index);
        const struct node *node = node_at(topology, port->node);
        hash = scramble(hash + ((uint64_t)port->peer << 8 | (uint64_t)node->kind << 2 |
                                (uint64_t)port->cabled << 1 | port_may_hide_link(port)));
        hash += node->system_guid + port->plane;
    }
    return hash;
}

/* Returns the switches of each role, by its first. */
static index_list *assign_roles(struct graph *graph)
{
    index_list *roles = allocate(graph->topology->nodes.count, sizeof *roles);
    struct index_map firsts = {0};
    FOR_EACH_NODE (node, &graph->switches) {
        struct place *place = &graph->places[node];
        const uint64_t key =
            (uint64_t)graph->vertices[node].subnet << 32 | place->tier << 1 | place->is_side;
        if (!place->tier)
            continue;
        if (index_map_get(&firsts, key) == NO_INDEX)
            index_map_put(&firsts, key, node);
        place->role = index_map_get(&firsts, key);
        VECTOR_PUSH(&roles[place->role], node);
    }
    index_map_free(&firsts);
    return roles;
}

static struct structure *learn(const struct topology *topology, uint64_t cabling)
{
    struct structure *structure = allocate(1, sizeof *structure);
    structure->cabling = cabling;
    structure->places = allocate(topology->nodes.count, sizeof *structure->places);
    for (size_t node = 0; node < topology->nodes.count; node++)
        structure->places[node].role = NO_INDEX;
    struct graph graph = graph_of(topology, structure);
    assign_tiers(&graph);
    index_list *roles = assign_roles(&graph);
    uint32_t *outward = allocate(topology->nodes.count, sizeof *outward);
    FOR_EACH_NODE (node, &graph.switches)
        outward[node] = outward_cables(&graph, node);
    FOR_EACH_NODE (first, &graph.switches) {
        if (roles[first].count > 1 && !graph.places[first].is_side) {
            find_short_uplinks(&graph, &roles[first], outward);
            find_mesh_gaps(&graph, &roles[first], outward);
        }
        free(roles[first].items);
    }
    for (uint32_t node = 0; node < topology->chips.count; node++)
        structure->places[node] = structure->places[box_of(topology, node)];
    free(outward);
    free(roles);
    graph_free(&graph);
    return structure;
}

const struct structure *topology_structure(const struct topology *topology)
{
    struct topology *owner = without_const(topology);
    const struct structure *known = atomic_load(&owner->structure);
    if (known)
        return known;
    const uint64_t cabling = hash_cabling(topology);
    const struct structure *earlier = topology->earlier_structure;
    const struct structure *own =
        earlier && earlier->cabling == cabling ? structure_hold(earlier) : learn(topology, cabling);
    if (atomic_compare_exchange_strong(&owner->structure, &known, own))
        return own;
    structure_release(own); /* another thread was first */
    return known;
}

const struct structure *structure_hold(const struct structure *structure)
{
    if (structure)
        holders_add(&structure->holders);
    return structure;
}

void structure_release(const struct structure *structure)
{
    struct structure *owned = without_const(structure);
    if (!owned || !holders_remove(&owned->holders))
        return;
    free(owned->places);
    free(owned->shortfalls.items);
    free(owned);
}
