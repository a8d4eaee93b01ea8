/*
 * Switches that are short of uplinks. A switch is compared with its siblings, which lead to the
 * same switches above. Where cabling is too scattered for that, it is compared with its whole role.
 */
#include "graph.h"
#include "ibtop/base/random.h"

struct comparison {
    struct graph *graph;
    const index_list *role;
    uint32_t tier;
    const uint32_t *outward;
    struct norm norm; /* of the role */
    uint32_t widest;  /* of its trunks to the tier above */
    index_list siblings;
    struct uplinks {
        uint32_t trunks, widest;
        uint64_t pattern; /* equal where they lead to the same switches */
    } * uplinks;          /* for each node */
};

static bool is_above(const struct comparison *comparison, uint32_t node)
{
    return comparison->graph->places[node].tier == comparison->tier + 1;
}

static void describe_uplinks(struct comparison *comparison, uint32_t node)
{
    struct uplinks *uplinks = &comparison->uplinks[node];
    FOR_EACH_TRUNK (trunk, comparison->graph, node) {
        if (!is_above(comparison, trunk->far))
            continue;
        uplinks->trunks++;
        uplinks->widest = LARGER(uplinks->widest, trunk->cables);
        comparison->widest = LARGER(comparison->widest, trunk->cables);
        uplinks->pattern += scramble((uint64_t)trunk->far << 8 | trunk->cables);
    }
}

/* Nobody lays 17 cables where others get 18, but 2 beside 3 may well be meant. */
static bool is_nearly_whole(uint32_t cables, uint32_t norm)
{
    return norm > MOST_AD_HOC_CABLES * (norm - cables);
}

/* Cables seldom fail evenly: a switch whose trunks are all thinner was built so, unless they are
 * nearly whole and it has room for more. */
static bool has_like_trunks(const struct comparison *comparison, uint32_t node, uint32_t other)
{
    const struct uplinks *own = &comparison->uplinks[node];
    const uint32_t widest = comparison->uplinks[other].widest;
    return own->trunks == 1 || own->widest == widest ||
           (own->widest < widest && is_nearly_whole(own->widest, widest) &&
            comparison->graph->vertices[node].has_free_port);
}

/* Those that have most of its cables, itself among them. */
static void list_siblings(struct comparison *comparison, uint32_t node)
{
    struct graph *graph = comparison->graph;
    node_counts_clear(&graph->counted);
    FOR_EACH_TRUNK (up, graph, node) {
        if (!is_above(comparison, up->far))
            continue;
        FOR_EACH_TRUNK (down, graph, up->far)
            if (graph->places[down->far].role == graph->places[node].role)
                node_counts_add(&graph->counted, down->far, SMALLER(up->cables, down->cables));
    }
    const uint32_t cables = graph->counted.counts[node];
    uint32_t most_unshared = 0;
    comparison->siblings.count = 0;
    FOR_EACH_NODE (other, &graph->counted.nodes) {
        const uint32_t unshared = cables - graph->counted.counts[other];
        if (2 * unshared >= cables || unshared > LARGER(cables / 4, 1) ||
            !has_like_trunks(comparison, node, other))
            continue;
        VECTOR_PUSH(&comparison->siblings, other);
        most_unshared = LARGER(most_unshared, unshared);
    }
    /* Where cabling is scattered, some one switch is much like it by chance. */
    if (comparison->siblings.count == 2 && most_unshared > 1) {
        comparison->siblings.count = 0;
        VECTOR_PUSH(&comparison->siblings, node);
    }
}

static uint32_t load_of(const struct comparison *comparison, uint32_t node)
{
    return comparison->tier == 1 ? comparison->graph->places[node].hosts
                                 : cables_to_tier(comparison->graph, node, comparison->tier - 1);
}

/* A switch with much less beneath it is built with far fewer uplinks. */
static bool is_small(const struct comparison *comparison, const struct shortfall *shortfall,
                     const index_list *like)
{
    const uint32_t lacking = shortfall->norm - shortfall->cables;
    uint64_t own = 0, all = 0;
    FOR_EACH_NODE (other, like) {
        const uint32_t load = other == shortfall->node ? 0 : load_of(comparison, other);
        own += load ? load_of(comparison, shortfall->node) : 0;
        all += load;
    }
    if (lacking == 1)
        return shortfall->norm == 2 && 2 * own <= all;
    return 3 * lacking >= shortfall->norm && 4 * own <= 3 * all;
}

/* Several have fewer uplinks, and each has exactly as much beneath it for every uplink. */
static bool is_in_proportion(const struct comparison *comparison, const struct shortfall *shortfall)
{
    const uint32_t load = load_of(comparison, shortfall->node);
    FOR_EACH_NODE (other, &comparison->siblings)
        if (load_of(comparison, other) * shortfall->cables != load * comparison->outward[other])
            return false;
    return load && comparison->siblings.count >= shortfall->at_norm + 2;
}

static bool has_copy(const struct comparison *comparison, uint32_t node)
{
    FOR_EACH_NODE (other, &comparison->siblings)
        if (other != node &&
            comparison->uplinks[other].pattern == comparison->uplinks[node].pattern)
            return true;
    return false;
}

/* How many cables most of the siblings have to this switch, if that is more than `cables`. For a
 * trunk that is nearly whole, half of them will do. */
static uint32_t usual_trunk(const struct comparison *comparison, uint32_t far, uint32_t cables)
{
    const size_t needed = comparison->siblings.count == 2 ? 1 : comparison->siblings.count / 2 + 1;
    uint32_t counts[UINT8_MAX + 1] = {0};
    FOR_EACH_NODE (sibling, &comparison->siblings)
        counts[cables_between(comparison->graph, sibling, far)]++;
    size_t reached = 0;
    for (uint32_t width = UINT8_MAX; width > cables; width--) {
        reached += counts[width];
        if (reached >= needed ||
            (2 * reached >= comparison->siblings.count && is_nearly_whole(cables, width)))
            return width;
    }
    return 0;
}

/* Of those to switches with a free port and fewer than `limit` cables down. Returns their lack. */
static uint32_t name_trunks(struct comparison *comparison, struct shortfall *shortfall,
                            uint32_t limit)
{
    struct graph *graph = comparison->graph;
    uint32_t lacking = 0;
    shortfall->trunk_count = 0;
    FOR_EACH_NODE (far, &graph->counted.nodes) {
        if (!graph->vertices[far].has_free_port ||
            cables_to_tier(graph, far, comparison->tier) >= limit)
            continue;
        const uint32_t cables = cables_between(graph, shortfall->node, far);
        const uint32_t norm = usual_trunk(comparison, far, cables);
        if (!norm)
            continue;
        lacking += norm - cables;
        if (shortfall->trunk_count++ < MOST_NAMED_TRUNKS)
            shortfall->trunks[shortfall->trunk_count - 1] = (struct short_trunk){far, cables, norm};
    }
    return lacking;
}

/* Returns whether a switch above is short of cables too. If just one is, that is the far end. */
static bool name_vacancy(const struct comparison *comparison, struct shortfall *shortfall)
{
    const struct graph *graph = comparison->graph;
    const struct vertex *own = &graph->vertices[shortfall->node];
    const uint32_t short_by = shortfall->norm - shortfall->cables;
    shortfall->trunk_count = 0;
    uint32_t most = 0, vacancies = 0;
    FOR_EACH_NODE (far, &graph->switches)
        if (is_above(comparison, far) && graph->vertices[far].subnet == own->subnet)
            most = LARGER(most, cables_to_tier(graph, far, comparison->tier));
    FOR_EACH_NODE (far, &graph->switches) {
        if (!is_above(comparison, far) || graph->vertices[far].subnet != own->subnet ||
            !graph->vertices[far].has_free_port)
            continue;
        const uint32_t vacant = most - cables_to_tier(graph, far, comparison->tier);
        const uint32_t cables = cables_between(graph, shortfall->node, far);
        const bool is_unused = vacant == most && vacant > short_by;
        if (!vacant || is_unused || cables >= comparison->widest)
            continue;
        shortfall->trunk_count = !vacancies++ && vacant == short_by;
        shortfall->trunks[0] = (struct short_trunk){far, cables, cables + short_by};
    }
    return vacancies;
}

/* Returns whether the siblings show a cable that it lacks. */
static bool ask_siblings(struct comparison *comparison, struct shortfall *shortfall)
{
    struct graph *graph = comparison->graph;
    node_counts_clear(&graph->counted);
    FOR_EACH_NODE (sibling, &comparison->siblings)
        FOR_EACH_TRUNK (trunk, graph, sibling)
            if (is_above(comparison, trunk->far))
                node_counts_add(&graph->counted, trunk->far, 1);
    const uint32_t short_by = shortfall->norm - shortfall->cables;
    uint32_t fewest = UINT32_MAX, most = 0;
    FOR_EACH_NODE (far, &graph->counted.nodes) {
        fewest = SMALLER(fewest, cables_to_tier(graph, far, comparison->tier));
        most = LARGER(most, cables_to_tier(graph, far, comparison->tier));
    }
    /* One sibling is not enough, unless the far end is short too or its trunks are wide and even.
     */
    const size_t above = graph->counted.nodes.count;
    const bool needs_more =
        comparison->siblings.count == 2 && above > 1 &&
        !(is_nearly_whole(shortfall->cables, shortfall->norm) && shortfall->norm % above == 0);
    const uint32_t lacking = name_trunks(comparison, shortfall, needs_more ? most : UINT32_MAX);
    if (lacking <= short_by) {
        shortfall->norm = shortfall->cables + lacking;
        return lacking;
    }
    /* Siblings take turns at having a thin trunk, so go by which far end is short. */
    if (name_trunks(comparison, shortfall, fewest + 1) != short_by)
        name_vacancy(comparison, shortfall);
    return true;
}

/* Three quarters must have the norm. Those that just miss a large one count too, if they are fewer.
 */
static bool role_agrees(const struct comparison *comparison, uint32_t node)
{
    const struct vertex *vertices = comparison->graph->vertices;
    const uint32_t norm = comparison->norm.value;
    size_t larger = 0, one_short = 0;
    FOR_EACH_NODE (other, comparison->role) {
        larger += vertices[other].cables > vertices[node].cables;
        one_short += comparison->outward[other] + 1 == norm && is_nearly_whole(norm - 1, norm);
    }
    const size_t whole = SMALLER(larger, comparison->norm.count), all = comparison->role->count;
    return whole > one_short && 4 * (whole + one_short) >= 3 * all;
}

/* Returns whether nearly all of its role agree, and a switch above has lost a cable too. */
static bool ask_role(const struct comparison *comparison, struct shortfall *shortfall)
{
    const uint32_t short_by = comparison->norm.value - shortfall->cables;
    if (!role_agrees(comparison, shortfall->node) ||
        (short_by > 1 && 4 * short_by > comparison->norm.value))
        return false;
    *shortfall = (struct shortfall){shortfall->node, shortfall->cables, comparison->norm.value,
                                    comparison->norm.count};
    return name_vacancy(comparison, shortfall);
}

/* A few switches with hosts, cabled as need arose, can look like a tree that lacks a cable. */
static bool is_plain_tree(const struct comparison *comparison)
{
    const struct graph *graph = comparison->graph;
    const uint32_t subnet = graph->vertices[comparison->role->items[0]].subnet;
    uint32_t on_leaves = 0, elsewhere = 0, other_switches = 0, lateral = 0;
    FOR_EACH_NODE (node, &graph->switches) {
        const struct place *place = &graph->places[node];
        if (graph->vertices[node].subnet != subnet)
            continue;
        const bool is_leaf = place->tier == 1 && !place->is_side;
        *(is_leaf ? &on_leaves : &elsewhere) += place->hosts;
        other_switches += !is_leaf && place->hosts;
        lateral += is_leaf ? cables_to_tier(graph, node, 1) : 0;
    }
    return !lateral && (other_switches < 2 || on_leaves >= 4 * elsewhere);
}

/* The spines of a director can pass for leaves whose hosts are off, so those alone set no norm. */
static bool has_witness(const struct comparison *comparison, uint32_t node, uint32_t norm)
{
    FOR_EACH_NODE (other, &comparison->siblings)
        if (other != node && comparison->outward[other] >= norm &&
            (load_of(comparison, other) || !load_of(comparison, node)))
            return true;
    return false;
}

static void judge(struct comparison *comparison, uint32_t node)
{
    const uint32_t cables = comparison->outward[node];
    list_siblings(comparison, node);
    const size_t count = comparison->siblings.count;
    const struct norm norm = norm_of(&comparison->siblings, comparison->outward);
    /* One sibling alone may have a spare. */
    if ((count > 1 && cables >= norm.value) || (count <= 2 && cables >= comparison->norm.value))
        return;
    struct shortfall shortfall = {node, cables, norm.value, norm.count};
    const index_list *like = &comparison->siblings;
    if (!has_witness(comparison, node, norm.value) || !ask_siblings(comparison, &shortfall)) {
        like = comparison->role;
        if (cables >= comparison->norm.value || !ask_role(comparison, &shortfall))
            return;
    }
    if (shortfall.at_norm < FEWEST_WHOLE && !is_nearly_whole(cables, shortfall.norm) &&
        (shortfall.trunk_count > shortfall.at_norm || !is_plain_tree(comparison)))
        return;
    /* Nor do two switches lose the same several cables. */
    if (!is_small(comparison, &shortfall, like) && !is_in_proportion(comparison, &shortfall) &&
        !(shortfall.trunk_count > 1 && has_copy(comparison, node)))
        VECTOR_PUSH(&comparison->graph->structure->shortfalls, shortfall);
}

void find_short_uplinks(struct graph *graph, const index_list *role, const uint32_t *outward)
{
    uint32_t most = 0;
    FOR_EACH_NODE (node, role)
        most = LARGER(most, outward[node]);
    struct comparison comparison = {graph, role, graph->places[role->items[0]].tier, outward,
                                    norm_of(role, outward)};
    comparison.uplinks = allocate(graph->topology->nodes.count, sizeof *comparison.uplinks);
    FOR_EACH_NODE (node, role)
        describe_uplinks(&comparison, node);
    FOR_EACH_NODE (node, role)
        if (outward[node] < most && comparison.uplinks[node].trunks &&
            !graph->places[node].unexplored)
            judge(&comparison, node);
    free(comparison.uplinks);
    free(comparison.siblings.items);
}
