/*
 * Cables that are missing within a tier: in a mesh, a torus, a hypercube or a dragonfly, or between
 * the spines of Dragonfly+. Each leaves two switches short. Some are short by design, as on the
 * edge of a grid, so it takes a further sign to pair them.
 */
#include "graph.h"

/* With more short switches than this, there is no pattern to speak of. */
enum { MOST_SHORT = 256 };

struct mesh {
    struct graph *graph;
    const uint32_t *outward;
    struct norm norm;
    uint32_t fewest_trunks, thinnest, widest; /* among the switches that are at the norm */
    index_list short_ones;
};

static bool is_whole(const struct mesh *mesh, uint32_t node)
{
    return mesh->outward[node] >= mesh->norm.value;
}

/* The most neighbours that it shares with one of its neighbours. The graph's counts must be its
 * own. */
static uint32_t most_triangles(const struct graph *graph, uint32_t node)
{
    uint32_t most = 0;
    FOR_EACH_TRUNK (trunk, graph, node)
        most = LARGER(most, graph->counted.counts[trunk->far]);
    return most;
}

/* Both are cabled to a group that is all cabled together, and the first is in no larger one. */
static bool would_close_group(const struct graph *graph, uint32_t node, uint32_t far)
{
    uint32_t first = NO_INDEX;
    if (graph->counted.counts[far] <= most_triangles(graph, node))
        return false;
    FOR_EACH_TRUNK (trunk, graph, node) {
        if (!cables_between(graph, far, trunk->far))
            continue;
        if (first == NO_INDEX)
            first = trunk->far;
        else if (cables_between(graph, first, trunk->far))
            return true;
    }
    return false;
}

/* In a lattice, whole cables run beside the missing one in every other dimension. */
static bool would_close_squares(const struct mesh *mesh, uint32_t node, uint32_t far)
{
    const struct graph *graph = mesh->graph;
    uint32_t squares = 0;
    if (graph->counted.counts[far] || most_triangles(graph, node))
        return false;
    FOR_EACH_TRUNK (trunk, graph, far) {
        if (graph->counted.counts[trunk->far] > 1)
            return false;
        squares += graph->counted.counts[trunk->far] && is_whole(mesh, trunk->far);
    }
    return squares >= 2 && squares + 1 >= graph->vertices[far].trunks;
}

/* As the first sees it, whose counts the graph must hold. */
static bool looks_cut(const struct mesh *mesh, uint32_t node, uint32_t far)
{
    const uint32_t cables = cables_between(mesh->graph, node, far);
    if (cables)
        return cables < mesh->thinnest;
    return would_close_group(mesh->graph, node, far) || would_close_squares(mesh, node, far);
}

static void add_gap(const struct mesh *mesh, uint32_t node, uint32_t far)
{
    struct graph *graph = mesh->graph;
    if (graph->places[node].unexplored || graph->places[far].unexplored ||
        !graph->vertices[node].has_free_port || !graph->vertices[far].has_free_port)
        return;
    const uint32_t cables = cables_between(graph, node, far);
    const uint32_t lacking = mesh->norm.value - LARGER(mesh->outward[node], mesh->outward[far]);
    VECTOR_PUSH(&graph->structure->shortfalls,
                (struct shortfall){node,
                                   mesh->outward[node],
                                   mesh->norm.value,
                                   mesh->norm.count,
                                   true,
                                   1,
                                   {{far, cables, cables + lacking}}});
}

static void pair_by_surroundings(const struct mesh *mesh)
{
    const index_list *nodes = &mesh->short_ones;
    bool *looks = allocate(nodes->count * nodes->count, sizeof *looks);
    for (size_t i = 0; i < nodes->count; i++) {
        count_common_neighbours(mesh->graph, nodes->items[i]);
        for (size_t j = 0; j < nodes->count; j++) {
            looks[i * nodes->count + j] =
                i != j && looks_cut(mesh, nodes->items[i], nodes->items[j]);
            if (looks[i * nodes->count + j] && looks[j * nodes->count + i])
                add_gap(mesh, nodes->items[j], nodes->items[i]);
        }
    }
    free(looks);
}

static bool share_a_leaf(const struct graph *graph, uint32_t node, uint32_t far)
{
    FOR_EACH_TRUNK (trunk, graph, node)
        if (graph->places[trunk->far].tier < graph->places[node].tier &&
            cables_between(graph, far, trunk->far))
            return true;
    return false;
}

/* Two alone are a pair, unless they are the ends of a chain, or spines of one group. */
static bool are_lone_pair(const struct mesh *mesh, size_t members)
{
    const struct graph *graph = mesh->graph;
    if (mesh->short_ones.count != 2 || 4 * mesh->norm.count < 3 * (members - 2))
        return false;
    const uint32_t node = mesh->short_ones.items[0], far = mesh->short_ones.items[1];
    const uint32_t cables = cables_between(graph, node, far);
    return cables < mesh->widest && mesh->outward[node] == mesh->outward[far] &&
           !share_a_leaf(graph, node, far) && (mesh->fewest_trunks > 2 || cables);
}

/* One with half the cables or fewer hangs on the side of a mesh. */
static void sort_members(struct mesh *mesh, const index_list *role, bool is_flat)
{
    const struct graph *graph = mesh->graph;
    uint32_t fewest_cables = UINT32_MAX;
    FOR_EACH_NODE (node, role) {
        if (mesh->outward[node] != mesh->norm.value)
            continue;
        fewest_cables = SMALLER(fewest_cables, graph->vertices[node].cables);
        mesh->fewest_trunks = SMALLER(mesh->fewest_trunks, graph->vertices[node].trunks);
        FOR_EACH_TRUNK (trunk, graph, node) {
            mesh->thinnest = SMALLER(mesh->thinnest, trunk->cables);
            mesh->widest = LARGER(mesh->widest, trunk->cables);
        }
    }
    FOR_EACH_NODE (node, role)
        if (!is_whole(mesh, node) && graph->vertices[node].cables < fewest_cables &&
            (!is_flat || 2 * mesh->outward[node] > mesh->norm.value))
            VECTOR_PUSH(&mesh->short_ones, node);
}

void find_mesh_gaps(struct graph *graph, const index_list *role, const uint32_t *outward)
{
    const bool is_flat = graph->is_mesh[graph->vertices[role->items[0]].subnet];
    const uint32_t tier = graph->places[role->items[0]].tier;
    size_t meshed = 0;
    FOR_EACH_NODE (node, role)
        meshed += cables_to_tier(graph, node, tier) > 0;
    struct mesh mesh = {graph, outward, norm_of(role, outward), UINT32_MAX, UINT32_MAX};
    if ((tier == 1 && !is_flat) || 2 * meshed <= role->count || mesh.norm.count < FEWEST_WHOLE)
        return;
    sort_members(&mesh, role, is_flat);
    if (are_lone_pair(&mesh, role->count))
        add_gap(&mesh, mesh.short_ones.items[0], mesh.short_ones.items[1]);
    else if (is_flat && mesh.short_ones.count <= MOST_SHORT)
        pair_by_surroundings(&mesh);
    free(mesh.short_ones.items);
}
