/* Leaves with fewer uplinks than the leaves that share their spines. */
#include "detection.h"
#include "ibtop/base/text.h"

static const struct finding_type uplinks_short_finding = {
    .name = "uplinks-short",
    .rank = 120,
    .severity = SEVERITY_WARNING,
};

struct leaf {
    uint32_t node;
    uint32_t family; /* a node that stands for all leaves joined by their spines */
    uint32_t uplinks;
};

static uint32_t family_of(uint32_t *elders, uint32_t node)
{
    while (elders[node] != node)
        node = elders[node] = elders[elders[node]];
    return node;
}

/* An uplink that went down in this run still counts, since link-down reports it. */
static uint32_t join_spines(const struct detection *detection, uint32_t leaf, uint32_t *elders)
{
    uint32_t uplinks = 0;
    FOR_EACH_PORT (port, detection->topology, leaf) {
        const uint32_t far = far_node(detection->topology, port);
        if (far == NO_INDEX || detection->nodes[far].level < 2)
            continue;
        uplinks++;
        const uint32_t family = family_of(elders, leaf);
        elders[family] = family_of(elders, far);
    }
    return uplinks;
}

static int compare_leaves(const void *left, const void *right)
{
    const struct leaf *a = left, *b = right;
    if (a->family != b->family)
        return a->family < b->family ? -1 : 1;
    if (a->uplinks != b->uplinks)
        return a->uplinks > b->uplinks ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

/* A switch for a few service hosts is built with a few uplinks. */
static bool is_small_by_design(const struct detection *detection, const struct leaf *leaf,
                               const struct leaf *norm)
{
    return leaf->uplinks * 2 <= norm->uplinks &&
           detection->nodes[leaf->node].hosts * 2 <= detection->nodes[norm->node].hosts;
}

static void report_short(struct detection *detection, const struct leaf *leaf, uint32_t norm,
                         size_t siblings)
{
    const uint32_t subject = node_at(detection->topology, leaf->node)->first_port;
    struct finding *finding = report(detection, &uplinks_short_finding, subject);
    place_at_node(detection, finding, leaf->node);
    finding->weight = 1 - (double)leaf->uplinks / norm;
    SAY(finding->brief, "%u uplink%s of %u", leaf->uplinks, plural(leaf->uplinks), norm);
    SAY(finding->why, "%u uplink%s for %u adapters, where %zu %s on the same spines %s %u",
        leaf->uplinks, plural(leaf->uplinks), detection->nodes[leaf->node].hosts, siblings,
        siblings == 1 ? "leaf" : "leaves", siblings == 1 ? "has" : "have", norm);
    SAY(finding->advice, "Compare its ports with a sibling's to find the cable that is out. "
                         "--expect names it.");
}

/* The norm is what a third of the family reach, so that one leaf with a spare does not set it. */
static void judge_family(struct detection *detection, const struct leaf *leaves, size_t count)
{
    const struct leaf *norm = &leaves[count / 3];
    size_t at_norm = 0;
    for (size_t i = 0; i < count; i++)
        at_norm += leaves[i].uplinks == norm->uplinks;
    for (size_t i = 0; i < count; i++)
        if (leaves[i].uplinks < norm->uplinks && !is_small_by_design(detection, &leaves[i], norm) &&
            detection->nodes[leaves[i].node].outage_head == NO_INDEX)
            report_short(detection, &leaves[i], norm->uplinks, at_norm);
}

static void detect_short_uplinks(struct detection *detection)
{
    const size_t node_count = detection->topology->nodes.count;
    uint32_t *elders = allocate(node_count, sizeof *elders);
    struct leaf *leaves = allocate(node_count, sizeof *leaves);
    size_t count = 0;
    for (uint32_t node = 0; node < node_count; node++)
        elders[node] = node;
    for (uint32_t node = 0; node < node_count; node++)
        if (detection->nodes[node].level == 1)
            leaves[count++] = (struct leaf){node, .uplinks = join_spines(detection, node, elders)};
    for (size_t i = 0; i < count; i++)
        leaves[i].family = family_of(elders, leaves[i].node);
    qsort(leaves, count, sizeof *leaves, compare_leaves);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && leaves[end].family == leaves[first].family)
            end++;
        judge_family(detection, leaves + first, end - first);
    }
    free(leaves);
    free(elders);
}

const struct detector uplink_detector = {
    .detect = detect_short_uplinks,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&uplinks_short_finding),
};
