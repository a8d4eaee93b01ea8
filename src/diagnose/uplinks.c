/* Switches with fewer cables to other switches than their like. The topology knows which. */
#include "detection.h"
#include "ibtop/model/structure.h"

const struct finding_type uplinks_short_finding = {
    .name = "uplinks-short",
    .rank = 120,
    .severity = SEVERITY_WARNING,
    .only_narrows = true,
};

static void name_trunks(const struct topology *topology, const struct shortfall *shortfall,
                        struct finding *finding)
{
    for (size_t i = 0; i < SMALLER(shortfall->trunk_count, MOST_NAMED_TRUNKS); i++) {
        const struct short_trunk *trunk = &shortfall->trunks[i];
        SAY_MORE(finding->why, i ? ", " : ": ");
        if (trunk->cables)
            SAY_MORE(finding->why, "%u of %u cables to ", trunk->cables, trunk->norm);
        else
            SAY_MORE(finding->why, "no cable to ");
        char label[NAME_SIZE];
        SAY_MORE(finding->why, "%s", box_label(label, topology, trunk->far));
    }
    if (shortfall->trunk_count > MOST_NAMED_TRUNKS)
        SAY_MORE(finding->why, ", and %u more", shortfall->trunk_count - MOST_NAMED_TRUNKS);
}

/* Counts the node's empty ports that the site has written off, and notes a rule that does so. */
static uint32_t count_written_off(const struct detection *detection, uint32_t node, uint32_t *rule)
{
    uint32_t count = 0;
    FOR_EACH_PORT (port, detection->topology, node) {
        const uint32_t found = port_at(detection->topology, port)->cabled
                                   ? 0
                                   : rules_write_off(detection->rules, detection->model, port);
        count += found != 0;
        *rule = found ? found : *rule;
    }
    return count;
}

/* A rule that accounts for every cable that is lacking, at this end or the far ones; or 0. */
static uint32_t covering_rule(const struct detection *detection, const struct shortfall *shortfall)
{
    uint32_t rule = 0, far = 0;
    for (size_t i = 0; i < SMALLER(shortfall->trunk_count, MOST_NAMED_TRUNKS); i++) {
        const struct short_trunk *trunk = &shortfall->trunks[i];
        const uint32_t written_off = count_written_off(detection, trunk->far, &rule);
        far += SMALLER(written_off, trunk->norm - trunk->cables);
    }
    const uint32_t near = count_written_off(detection, shortfall->node, &rule);
    return LARGER(near, far) >= shortfall->norm - shortfall->cables ? rule : 0;
}

static void report_short(struct detection *detection, const struct shortfall *shortfall,
                         uint32_t subject)
{
    const struct topology *topology = detection->topology;
    const struct place *place = place_of(topology, shortfall->node);
    struct finding *finding = report(detection, &uplinks_short_finding, subject);
    place_at_node(detection, finding, shortfall->node);
    finding->planes = 0;
    finding->covered_by = covering_rule(detection, shortfall);
    if (shortfall->trunk_count == 1)
        describe_end(detection, &finding->peer, topology, shortfall->trunks->far, NO_INDEX);
    finding->weight = 1 - (double)shortfall->cables / shortfall->norm;
    const char *what = shortfall->is_lateral ? "link" : "uplink";
    SAY(finding->brief, "%u %s%s of %u", shortfall->cables, what, plural(shortfall->cables),
        shortfall->norm);
    SAY(finding->why, "%u %s%s", shortfall->cables, what, plural(shortfall->cables));
    if (shortfall->is_lateral)
        SAY_MORE(finding->why, " to other switches from %s", finding->end.label);
    else if (place->tier == 1)
        SAY_MORE(finding->why, " for %u adapter%s", place->hosts, plural(place->hosts));
    SAY_MORE(finding->why, ", where %u like it %s %u", shortfall->at_norm,
             shortfall->at_norm == 1 ? "has" : "have", shortfall->norm);
    name_trunks(topology, shortfall, finding);
    SAY(finding->advice, "%s",
        shortfall->trunk_count
            ? "Find the port that is down at each end with iblinkinfo, and reseat or replace the "
              "cable."
            : "Compare its ports with a sibling's to find the cable that is out. --expect names "
              "it.");
}

static bool is_unexplored(const struct topology *topology, uint32_t node)
{
    return node != NO_INDEX && place_of(topology, node)->unexplored;
}

/* A switch in a mesh may have several findings, which take its ports as their subjects in turn. */
static void detect_short_uplinks(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    const struct structure *structure = topology_structure(topology);
    struct index_map last_subjects = {0};
    for (size_t i = 0; i < structure->shortfalls.count; i++) {
        const struct shortfall *shortfall = &structure->shortfalls.items[i];
        const uint32_t last = index_map_get(&last_subjects, shortfall->node);
        const uint32_t subject =
            last == NO_INDEX ? node_at(topology, shortfall->node)->first_port : last + 1;
        index_map_put(&last_subjects, shortfall->node, subject);
        if (detection->nodes[shortfall->node].outage_head == NO_INDEX)
            report_short(detection, shortfall, subject);
    }
    index_map_free(&last_subjects);
    for (size_t i = 0; i < detection->findings.count; i++) {
        const struct finding *finding = &detection->findings.items[i];
        if (finding->type == &uplinks_short_finding &&
            (is_unexplored(topology, finding->end.node) ||
             is_unexplored(topology, finding->peer.node)))
            uphold(detection, finding->type, finding_subject(finding));
    }
}

const struct detector uplink_detector = {
    .detect = detect_short_uplinks,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&uplinks_short_finding),
};
