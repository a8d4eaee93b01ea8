/* The fabric against its intended cabling. */
#include <inttypes.h>
#include <string.h>

#include "detection.h"
#include "ibtop/base/text.h"

static const struct finding_type miscabled_finding = {
    .name = "miscabled",
    .rank = 50,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
    .blames_host = true,
    .spares_traffic = true,
};

/* A cable's subject is one of its ports on the fabric. Those of the rest come after all ports. */
enum {
    FOREIGN_SUBJECT = 1 << (SUBJECT_BITS - 1),
    ROW_SUBJECTS,
    SWITCH_SUBJECTS = ROW_SUBJECTS + PLAN_PROBLEMS_KEPT,
};

enum { MOST_LINKS_NAMED = 4 };

static uint32_t same_node(const struct topology *to, const struct topology *from, uint32_t node)
{
    return topology_find_node(to, node_at(from, node)->guid);
}

struct link_rate expected_rate(const struct detection *detection, uint32_t port)
{
    const struct topology *expected = detection->plan;
    const uint32_t meant = expected ? same_port_in(expected, detection->topology, port) : NO_INDEX;
    if (meant == NO_INDEX || !port_at(expected, meant)->cabled ||
        port_at(expected, meant)->peer !=
            same_port_in(expected, detection->topology, port_at(detection->topology, port)->peer))
        return (struct link_rate){0};
    return port_at(expected, meant)->rate;
}

static bool is_plugged(const struct detection *detection, uint32_t port)
{
    return port != NO_INDEX && port_is_up(port_at(detection->topology, port));
}

static bool is_absent(const struct detection *detection, uint32_t meant_node)
{
    return same_node(detection->topology, detection->plan, meant_node) == NO_INDEX;
}

static void describe_meant(const struct detection *detection, struct finding_end *end,
                           uint32_t meant)
{
    const struct topology *expected = detection->plan;
    describe_end(detection, end, expected, port_at(expected, meant)->node, meant);
}

/* A spare with the old one's name, in the old one's place. */
static bool is_replacement(const struct detection *detection, uint32_t found, uint32_t meant)
{
    const struct topology *expected = detection->plan;
    return is_absent(detection, port_at(expected, meant)->node) &&
           guid_is_real(node_of_port(expected, meant)->guid) &&
           same_node(expected, detection->topology, port_at(detection->topology, found)->node) ==
               NO_INDEX &&
           port_at(detection->topology, found)->number == port_at(expected, meant)->number &&
           strcmp(node_of_port(detection->topology, found)->name,
                  node_of_port(expected, meant)->name) == 0;
}

/* The port that the plan joins to this one. Both are the fabric's, or NO_INDEX. */
static uint32_t planned_peer(const struct detection *detection, uint32_t port)
{
    const uint32_t meant = same_port_in(detection->plan, detection->topology, port);
    return meant == NO_INDEX ? NO_INDEX
                             : same_port_in(detection->topology, detection->plan,
                                            port_at(detection->plan, meant)->peer);
}

#define SWAP_ADVICE "Swap the two cables"

/* Both cables of a swap get the same words. It is mended where the two plugs are on one node. */
static bool advise_swap(const struct detection *detection, struct finding *finding, uint32_t port)
{
    const struct topology *fabric = detection->topology;
    const uint32_t found = port_at(fabric, port)->peer, other = planned_peer(detection, found);
    const uint32_t proper = planned_peer(detection, port);
    if (proper == NO_INDEX || !is_plugged(detection, other) || far_end(fabric, other) != proper)
        return false;
    uint32_t pairs[2][2] = {{SMALLER(port, other), LARGER(port, other)},
                            {SMALLER(found, proper), LARGER(found, proper)}};
    unsigned merits[2];
    for (size_t i = 0; i < 2; i++) {
        const uint32_t node = port_at(fabric, pairs[i][0])->node;
        merits[i] = 2U * (node == port_at(fabric, pairs[i][1])->node) + is_switch(fabric, node);
    }
    const uint32_t *pair =
        pairs[merits[0] != merits[1] ? merits[1] > merits[0] : pairs[1][0] < pairs[0][0]];
    char labels[2][PORT_LABEL_SIZE];
    SAY(finding->advice, SWAP_ADVICE " at %s and %s.", cable_label(labels[0], fabric, pair[0]),
        cable_label(labels[1], fabric, pair[1]));
    SAY(finding->brief, "swapped at %s and %s", labels[0], labels[1]);
    return true;
}

bool is_half_of_swap(const struct finding *finding)
{
    return strncmp(finding->advice, SWAP_ADVICE, strlen(SWAP_ADVICE)) == 0;
}

/* `port` should lead to the expected port `meant`, and leads elsewhere. */
static void report_miscabled(struct detection *detection, uint32_t subject, uint32_t port,
                             uint32_t meant)
{
    const uint32_t found = port_at(detection->topology, port)->peer;
    struct finding_end proper;
    describe_meant(detection, &proper, meant);
    const bool replaced = is_replacement(detection, found, meant);
    struct finding *finding = report_as(detection, &miscabled_finding, subject,
                                        replaced ? SEVERITY_NOTE : SEVERITY_WARNING);
    place_at_port(detection, finding, port);
    if (replaced) {
        SAY(finding->brief, "the far end was replaced");
        SAY(finding->why, "%s has the GUID 0x%016" PRIx64 ", where 0x%016" PRIx64 " is expected",
            finding->peer.label, finding->peer.guid, proper.guid);
        SAY(finding->advice, "If it was replaced on purpose, update the --expect file.");
        return;
    }
    SAY(finding->brief, "should lead to %s", proper.label);
    SAY(finding->why, "%s is plugged into %s, and should be plugged into %s%s", finding->end.label,
        finding->peer.label, proper.label,
        proper.node == NO_INDEX ? ", which is not on the fabric" : "");
    if (!advise_swap(detection, finding, port))
        SAY(finding->advice, "Move the cable, or update the --expect file if the change is meant.");
}

static void report_missing(struct detection *detection, uint32_t subject, uint32_t meant)
{
    struct finding *finding = report(detection, &missing_finding, subject);
    describe_meant(detection, &finding->end, meant);
    describe_meant(detection, &finding->peer, port_at(detection->plan, meant)->peer);
    finding->covered_by =
        rules_excuse_absence(detection->rules, detection->model, &finding->end, &finding->peer);
    SAY(finding->brief, "no link to %s", finding->peer.label);
    SAY(finding->why, "%s has no link, and should be plugged into %s%s", finding->end.label,
        finding->peer.label, finding->peer.node == NO_INDEX ? ", which is not on the fabric" : "");
    SAY(finding->advice, "Check that the far end has power, and that the cable is seated.");
}

/* How many of the node's expected cables lead to nodes that are on the fabric. */
static uint32_t count_borders(const struct detection *detection, uint32_t meant_node)
{
    const struct topology *expected = detection->plan;
    uint32_t count = 0;
    FOR_EACH_PORT (port, expected, meant_node) {
        const uint32_t far = far_node(expected, port);
        count += far != NO_INDEX && !is_absent(detection, far);
    }
    return count;
}

/* An absent switch is one finding, unless a single cable would explain it. */
static bool speaks_for_itself(const struct detection *detection, uint32_t meant_node)
{
    return is_switch(detection->plan, meant_node) && is_absent(detection, meant_node) &&
           count_borders(detection, meant_node) != 1;
}

static bool went_down_in_this_run(const struct detection *detection, uint32_t near, uint32_t far)
{
    return near != NO_INDEX && far != NO_INDEX && far_end(detection->topology, near) == far;
}

static bool hides_link(const struct detection *detection, uint32_t port)
{
    return port != NO_INDEX && port_may_hide_link(port_at(detection->topology, port));
}

/* A cable or a switch that lacks only some planes is degraded, and not missing. */
static bool has_other_plane(const struct detection *detection, uint32_t meant)
{
    FOR_EACH_PLANE (each, detection->plan, meant)
        if (is_plugged(detection, same_port_in(detection->topology, detection->plan, each)))
            return true;
    return false;
}

static bool has_other_chip(const struct detection *detection, uint32_t meant_node)
{
    FOR_EACH_CHIP (chip, detection->plan, meant_node)
        if (!is_absent(detection, chip))
            return true;
    return false;
}

static void judge_cable(struct detection *detection, uint32_t meant)
{
    const struct topology *expected = detection->plan;
    const uint32_t meant_far = port_at(expected, meant)->peer;
    const uint32_t near = same_port_in(detection->topology, expected, meant);
    const uint32_t far = same_port_in(detection->topology, expected, meant_far);
    if (went_down_in_this_run(detection, near, far) || (near == NO_INDEX && far == NO_INDEX))
        return;
    const uint32_t absent_end = near == NO_INDEX ? meant : meant_far;
    const uint32_t subject = near == NO_INDEX ? far : near;
    if (hides_link(detection, near) || hides_link(detection, far)) {
        uphold(detection, &missing_finding, subject);
        uphold(detection, &miscabled_finding, subject);
    } else if (is_plugged(detection, near)) {
        report_miscabled(detection, subject, near, meant_far);
    } else if (is_plugged(detection, far)) {
        report_miscabled(detection, subject, far, meant);
    } else if (!speaks_for_itself(detection, port_at(expected, absent_end)->node) &&
               !has_other_plane(detection, meant)) {
        report_missing(detection, subject, near == NO_INDEX ? meant_far : meant);
    }
}

static void name_links(const struct detection *detection, struct finding *finding,
                       uint32_t meant_node)
{
    const char *separator = ":";
    FOR_EACH_PORT (port, detection->plan, meant_node) {
        const uint32_t far = far_end(detection->plan, port);
        if (far == NO_INDEX || node_of_port(detection->plan, far)->kind == NODE_AGGREGATION)
            continue;
        struct finding_end end;
        describe_meant(detection, &end, far);
        SAY_MORE(finding->why, "%s to %s", separator, end.label);
        separator = ",";
    }
}

static void report_absent_switch(struct detection *detection, uint32_t meant_node)
{
    const struct topology *expected = detection->plan;
    uint32_t cables = 0;
    FOR_EACH_PORT (port, expected, meant_node) {
        const uint32_t far = far_node(expected, port);
        cables += far != NO_INDEX && node_at(expected, far)->kind != NODE_AGGREGATION;
    }
    const uint32_t subject = SWITCH_SUBJECTS + meant_node;
    struct finding *finding = report_as(detection, &missing_finding, subject, SEVERITY_CRITICAL);
    describe_end(detection, &finding->end, expected, meant_node, NO_INDEX);
    finding->weight = cables;
    SAY(finding->brief, "switch %s is missing", finding->end.label);
    SAY(finding->why, "the switch is not on the fabric, nor are its %u links", cables);
    if (cables <= MOST_LINKS_NAMED && !guid_is_real(finding->end.guid))
        name_links(detection, finding, meant_node);
    SAY(finding->advice, "Check the switch's power. If it was replaced, update the --expect file.");
}

static bool is_planned(const struct detection *detection, uint32_t port)
{
    const uint32_t meant = same_port_in(detection->plan, detection->topology, port);
    return meant != NO_INDEX && port_at(detection->plan, meant)->cabled;
}

/* A plan by names speaks only of its own cables, and not of a node's other ports. */
static bool is_planned_whole(const struct detection *detection, uint32_t port)
{
    const uint32_t meant = same_port_in(detection->plan, detection->topology, port);
    return meant != NO_INDEX &&
           port_at(detection->plan, meant)->node < detection->bound->whole_nodes;
}

/* A cable with a planned port at either end has been judged with that port. */
static void judge_surplus(struct detection *detection, uint32_t cable)
{
    const uint32_t peer = far_end(detection->topology, cable);
    if (peer == NO_INDEX || is_planned(detection, cable) || is_planned(detection, peer) ||
        node_of_port(detection->topology, peer)->kind == NODE_AGGREGATION ||
        !(is_planned_whole(detection, cable) || is_planned_whole(detection, peer)))
        return;
    struct finding *finding = report_port(detection, &miscabled_finding, cable);
    SAY(finding->brief, "no cable is expected here");
    SAY(finding->why, "%s is plugged into %s, and neither should have a cable", finding->end.label,
        finding->peer.label);
    SAY(finding->advice, "Remove the cable, or update the --expect file if it is meant.");
}

/* For each planned node: whether it is absent, but may lie beyond a port that discovery could not
 * see through. Free it. */
static bool *find_hidden_nodes(const struct detection *detection)
{
    const struct topology *expected = detection->plan;
    bool *hidden = allocate(expected->nodes.count, sizeof *hidden);
    index_list exits = {0};
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (hides_link(detection, port))
            VECTOR_PUSH(&exits, same_port_in(expected, detection->topology, port));
    for (size_t next = 0; next < exits.count; next++) {
        const uint32_t node =
            exits.items[next] == NO_INDEX ? NO_INDEX : far_node(expected, exits.items[next]);
        if (!is_switch(expected, node) || hidden[node] || !is_absent(detection, node))
            continue;
        hidden[node] = true;
        FOR_EACH_PORT (port, expected, node)
            VECTOR_PUSH(&exits, port);
    }
    free(exits.items);
    return hidden;
}

/* What is about the plan itself stands at the node that ibtop sends from. */
static struct finding *report_on_plan(struct detection *detection, uint32_t subject)
{
    const uint32_t origin = detection->topology->origin;
    struct finding *finding = report_as(detection, &missing_finding, subject, SEVERITY_NOTE);
    place_at_node(detection, finding,
                  origin == NO_INDEX ? 0 : port_at(detection->topology, origin)->node);
    return finding;
}

static void report_rows(struct detection *detection)
{
    const struct plan_problems *problems = &detection->bound->problems;
    for (uint32_t i = 0; i < SMALLER(problems->count, PLAN_PROBLEMS_KEPT); i++) {
        struct finding *finding = report_on_plan(detection, ROW_SUBJECTS + i);
        SAY(finding->brief, "a row of the plan is not compared");
        SAY(finding->why, "%s", problems->texts[i]);
        if (i + 1 == PLAN_PROBLEMS_KEPT && problems->count > PLAN_PROBLEMS_KEPT)
            SAY_MORE(finding->why, "; %zu more rows follow", problems->count - PLAN_PROBLEMS_KEPT);
        SAY(finding->advice, "Mend the row in the --expect file, or the node's name.");
    }
}

/* Such a plan is far likelier that of another fabric than of one that has vanished. */
static bool report_if_foreign(struct detection *detection)
{
    for (uint32_t node = 0; node < detection->plan->nodes.count; node++)
        if (!is_absent(detection, node))
            return false;
    if (detection->topology->origin == NO_INDEX || !detection->plan->nodes.count)
        return true;
    struct finding *finding = report_on_plan(detection, FOREIGN_SUBJECT);
    SAY(finding->brief, "the plan is not of this fabric");
    SAY(finding->why,
        "none of the plan's nodes is on the fabric that this node is on, so nothing is compared");
    SAY(finding->advice, "Check the --expect file, and whether -C and -P choose the right fabric.");
    return true;
}

/* Only a discovery shows which cables there are. */
static void detect_miscabling(struct detection *detection)
{
    const struct topology *expected = detection->plan;
    if (!expected || !detection->topology->nodes.count ||
        detection->topology->basis != BASIS_DISCOVERY)
        return;
    report_rows(detection);
    if (report_if_foreign(detection))
        return;
    for (uint32_t port = 0; port < expected->ports.count; port++) {
        if (far_end(expected, port) != NO_INDEX && cable_of(expected, port) == port)
            judge_cable(detection, port);
    }
    bool *hidden = find_hidden_nodes(detection);
    for (uint32_t node = 0; node < expected->nodes.count; node++) {
        if (hidden[node])
            uphold(detection, &missing_finding, SWITCH_SUBJECTS + node);
        else if (speaks_for_itself(detection, node) && !has_other_chip(detection, node))
            report_absent_switch(detection, node);
    }
    free(hidden);
    for (uint32_t port = 0; port < detection->topology->ports.count; port++) {
        if (is_plugged(detection, port) && cable_of(detection->topology, port) == port)
            judge_surplus(detection, port);
    }
}

const struct detector cabling_detector = {
    .detect = detect_miscabling,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&miscabled_finding, &missing_finding),
};
