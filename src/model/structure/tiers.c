/* Tiers count up from the leaves. Hosts show which those are, but some hosts are off, and some are
 * plugged into spines. */
#include "graph.h"

struct subnet {
    uint32_t switches, twins; /* a twin has no neighbour that some other switch lacks */
    uint32_t trunks, most_trunks;
    uint32_t trunks_between_hosts;
};

/* What lies two hops from a switch, and so on its own level of a tree. */
struct level {
    uint64_t switches, hosts, trunks; /* those that have hosts, and their sums */
    uint64_t weight, twin_weight;     /* of all, and of those that are cabled nearly as it is */
    bool has_twin;
};

/* Many switches with a few hosts each outweigh one with many. */
static uint32_t weight_of(const struct graph *graph, uint32_t node)
{
    const uint32_t hosts = graph->places[node].hosts;
    return 2U * (hosts > 0) + (hosts > 2) + (hosts > 6) + (hosts > 14);
}

static struct level find_level(struct graph *graph, uint32_t node)
{
    struct level level = {0};
    const uint32_t trunks = graph->vertices[node].trunks;
    count_common_neighbours(graph, node);
    FOR_EACH_TRUNK (trunk, graph, node)
        graph->counted.counts[trunk->far] = 0;
    FOR_EACH_NODE (other, &graph->counted.nodes) {
        const uint32_t common = graph->counted.counts[other], hosts = graph->places[other].hosts;
        level.has_twin |= common == trunks;
        if (!common || !hosts)
            continue;
        level.switches++;
        level.weight += weight_of(graph, other);
        level.hosts += hosts;
        level.trunks += graph->vertices[other].trunks;
        if (3 * common >= 2 * LARGER(trunks, graph->vertices[other].trunks))
            level.twin_weight += weight_of(graph, other);
    }
    return level;
}

/* A spine or a side switch faces more hosts than its level has. A core has few for its trunks. */
static bool is_leaf(const struct graph *graph, uint32_t node, const struct level *levels)
{
    const uint64_t hosts = graph->places[node].hosts;
    const struct level *level = &levels[node];
    uint64_t faced = 0, faced_twins = 0;
    FOR_EACH_TRUNK (trunk, graph, node) {
        faced += weight_of(graph, trunk->far);
        faced_twins = LARGER(faced_twins, levels[trunk->far].twin_weight);
    }
    return hosts && weight_of(graph, node) + level->weight >= LARGER(faced, faced_twins) &&
           (level->switches < 2 ||
            2 * hosts * level->trunks > level->hosts * graph->vertices[node].trunks);
}

/* In a tree most switches have a twin, and few trunks have hosts at both ends. */
static bool is_mesh(const struct subnet *subnet)
{
    const bool is_even = 20ULL * subnet->trunks >= 17ULL * subnet->switches * subnet->most_trunks;
    return 2 * subnet->twins < subnet->switches && subnet->trunks_between_hosts &&
           (is_even || 3 * subnet->trunks_between_hosts >= subnet->trunks);
}

static void find_leaves(struct graph *graph)
{
    struct subnet *subnets = allocate(graph->topology->nodes.count, sizeof *subnets);
    struct level *levels = allocate(graph->topology->nodes.count, sizeof *levels);
    FOR_EACH_NODE (node, &graph->switches)
        levels[node] = find_level(graph, node);
    FOR_EACH_NODE (node, &graph->switches) {
        struct subnet *subnet = &subnets[graph->vertices[node].subnet];
        graph->places[node].tier = is_leaf(graph, node, levels);
        subnet->switches++;
        subnet->twins += levels[node].has_twin;
        subnet->trunks += graph->vertices[node].trunks;
        subnet->most_trunks = LARGER(subnet->most_trunks, graph->vertices[node].trunks);
        FOR_EACH_TRUNK (trunk, graph, node)
            subnet->trunks_between_hosts +=
                graph->places[node].hosts && graph->places[trunk->far].hosts;
    }
    FOR_EACH_NODE (node, &graph->switches) {
        const uint32_t subnet = graph->vertices[node].subnet;
        graph->is_mesh[subnet] = is_mesh(&subnets[subnet]);
        graph->places[node].tier |= graph->is_mesh[subnet];
    }
    free(levels);
    free(subnets);
}

static void count_up_from_leaves(struct graph *graph)
{
    index_list queue = {0};
    FOR_EACH_NODE (node, &graph->switches) {
        if (graph->places[node].tier == 1)
            VECTOR_PUSH(&queue, node);
        else
            graph->places[node].tier = 0;
    }
    FOR_EACH_NODE (node, &queue) {
        FOR_EACH_TRUNK (trunk, graph, node) {
            if (graph->places[trunk->far].tier)
                continue;
            graph->places[trunk->far].tier = graph->places[node].tier + 1;
            VECTOR_PUSH(&queue, trunk->far);
        }
    }
    free(queue.items);
}

static bool are_in_one_chassis(const struct graph *graph, uint32_t node, uint32_t far)
{
    const uint64_t system = node_at(graph->topology, node)->system_guid;
    return system && system == node_at(graph->topology, far)->system_guid;
}

/* In a chassis, `far` is a line card unless it has leaves there, which are then the line cards. */
static bool is_spine_of(const struct graph *graph, uint32_t node, uint32_t far)
{
    FOR_EACH_TRUNK (trunk, graph, far)
        if (graph->places[trunk->far].tier == 1 && are_in_one_chassis(graph, far, trunk->far))
            return false;
    return are_in_one_chassis(graph, node, far);
}

/* The most that a switch on the lower side of a pod has to its upper side. */
struct pod {
    uint32_t cables, trunks;
};

/* Whether the switch, which seems to lie above a pod, is cabled to it as its lower side is. */
static bool mirrors_pod(const struct graph *graph, uint32_t node, const uint32_t *pod_of,
                        const struct pod *pods)
{
    const uint32_t tier = graph->places[node].tier;
    uint32_t pod = NO_INDEX, trunks = 0;
    FOR_EACH_TRUNK (trunk, graph, node) {
        if (graph->places[trunk->far].tier != tier - 1)
            continue;
        if ((trunks++ && pod_of[trunk->far] != pod) ||
            (tier == 3 && is_spine_of(graph, node, trunk->far)))
            return false;
        pod = pod_of[trunk->far];
    }
    if (!trunks)
        return false;
    const uint32_t cables = cables_to_tier(graph, node, tier - 1);
    const uint32_t all = graph->vertices[node].trunks;
    const bool leads_elsewhere = all > trunks && (2 * trunks <= all || all > pods[pod].trunks + 1);
    return tier > 3 || (cables <= pods[pod].cables + 1 && 2 * cables >= pods[pod].cables &&
                        trunks >= SMALLER(2, pods[pod].trunks) && !leads_elsewhere);
}

/* A leaf whose hosts are off seems to be in tier 3, and a whole such pod in tiers 4 and 5. */
static void find_idle_leaves(struct graph *graph, uint32_t tier)
{
    uint32_t *pod_of = group_tiers(graph, tier, tier + 1);
    struct pod *pods = allocate(graph->topology->nodes.count, sizeof *pods);
    index_list leaves = {0};
    FOR_EACH_NODE (node, &graph->switches) {
        if (graph->places[node].tier != tier)
            continue;
        struct pod *pod = &pods[pod_of[node]];
        pod->cables = LARGER(pod->cables, cables_to_tier(graph, node, tier + 1));
        pod->trunks = LARGER(pod->trunks, graph->vertices[node].trunks);
    }
    FOR_EACH_NODE (node, &graph->switches) {
        if (graph->places[node].tier != tier + 2 || !mirrors_pod(graph, node, pod_of, pods))
            continue;
        if (tier == 1)
            VECTOR_PUSH(&leaves, node);
        FOR_EACH_TRUNK (trunk, graph, node)
            if (graph->places[trunk->far].tier == 5)
                VECTOR_PUSH(&leaves, trunk->far);
    }
    FOR_EACH_NODE (leaf, &leaves)
        graph->places[leaf].tier = 1;
    count_up_from_leaves(graph);
    free(leaves.items);
    free(pods);
    free(pod_of);
}

/* A line card with nothing plugged in still seems to lie above the spines of its chassis. */
static void find_empty_line_cards(struct graph *graph)
{
    FOR_EACH_NODE (node, &graph->switches) {
        uint32_t to_spines = 0;
        FOR_EACH_TRUNK (trunk, graph, node)
            to_spines +=
                graph->places[trunk->far].tier == 3 && are_in_one_chassis(graph, node, trunk->far);
        if (graph->places[node].tier == 4 && to_spines == graph->vertices[node].trunks)
            graph->places[node].tier = 2;
    }
}

/* It has hosts, leads nowhere, and is cabled to far fewer leaves than their spines are. */
static bool is_side_switch(const struct graph *graph, uint32_t node)
{
    const struct place *places = graph->places;
    const uint32_t cables = graph->vertices[node].cables;
    if (places[node].tier != 2 || !places[node].hosts || cables_to_tier(graph, node, 3))
        return false;
    FOR_EACH_TRUNK (down, graph, node) {
        FOR_EACH_TRUNK (up, graph, down->far) {
            const uint32_t spines =
                places[up->far].tier == 2 ? cables_to_tier(graph, up->far, 1) : 0;
            if (places[up->far].hosts ? 2 * cables <= spines && spines > 2
                                      : 4 * cables < 3 * spines)
                return true;
        }
    }
    return false;
}

void assign_tiers(struct graph *graph)
{
    find_leaves(graph);
    count_up_from_leaves(graph);
    find_idle_leaves(graph, 1);
    find_idle_leaves(graph, 2);
    find_empty_line_cards(graph);
    FOR_EACH_NODE (node, &graph->switches) {
        graph->places[node].is_side = is_side_switch(graph, node);
        if (graph->places[node].is_side)
            graph->places[node].tier = 1;
    }
}
