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

static bool is_named(const struct structure *structure, uint32_t node)
{
    for (size_t i = 0; i < structure->shortfalls.count; i++) {
        const struct shortfall *shortfall = &structure->shortfalls.items[i];
        if (shortfall->node == node || (shortfall->trunk_count && shortfall->trunks->far == node))
            return true;
    }
    return false;
}

/* Those that no missing cable explains: unlike their role, or above the leaves and joining none. */
static uint32_t count_misfits(const struct graph *graph, const index_list *role,
                              const uint32_t *outward)
{
    const uint32_t norm = norm_of(role, outward).value;
    uint32_t misfits = 0;
    FOR_EACH_NODE (node, role) {
        const struct place *place = &graph->places[node];
        uint32_t beneath = 0;
        FOR_EACH_TRUNK (trunk, graph, node)
            beneath += graph->places[trunk->far].tier + 1 == place->tier;
        const bool is_odd = outward[node] != norm || (place->tier > 1 && beneath < 2);
        misfits += !place->is_side && is_odd && !is_named(graph->structure, node);
    }
    return misfits;
}

/* In a small fabric, the switches that show the pattern must outnumber those that follow none. */
static void drop_coincidences(const struct graph *graph, const index_list *roles,
                              const uint32_t *outward)
{
    if (graph->switches.count > MOST_AD_HOC_SWITCHES)
        return;
    uint32_t misfits = 0;
    FOR_EACH_NODE (first, &graph->switches)
        misfits += roles[first].count ? count_misfits(graph, &roles[first], outward) : 0;
    struct structure *structure = graph->structure;
    size_t kept = 0;
    for (size_t i = 0; i < structure->shortfalls.count; i++) {
        const struct shortfall shortfall = structure->shortfalls.items[i];
        if (shortfall.at_norm * shortfall.norm > MOST_AD_HOC_CABLES || shortfall.at_norm > misfits)
            structure->shortfalls.items[kept++] = shortfall;
    }
    structure->shortfalls.count = kept;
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
    }
    drop_coincidences(&graph, roles, outward);
    FOR_EACH_NODE (first, &graph.switches)
        free(roles[first].items);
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
