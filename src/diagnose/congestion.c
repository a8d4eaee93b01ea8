/* Reports each root of back-pressure once, with what it costs the ports that wait on it. */
#include <math.h>

#include "ibtop/base/archive.h"
#include "pressure.h"

static const struct finding_type slow_receiver_finding = {
    .name = "slow-receiver",
    .rank = 70,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
    .lingers = true,
    .blames_cable = true,
    .groups_by_switch = true,
    .leads_to = LEADS_TO_TREE,
    .blames_host = true,
};

static const struct finding_type congestion_root_finding = {
    .name = "congestion-root",
    .follows_cable = true,
    .rank = 80,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
    .lingers = true,
    .blames_cable = true,
    .groups_by_switch = true,
    .leads_to = LEADS_TO_TREE,
};

struct tree_wait {
    uint32_t waiting;   /* ports, without the root */
    double worst_share; /* of the time that one of them waits; 0 when unknown */
    double lost_gbps;   /* summed over the tree, for ranking alone: a flow counts at each port where
                           it waits */
    uint32_t lane_votes[VL_COUNT];
};

static void add_wait(struct tree_wait *wait, const struct pressure *pressure,
                     const struct port_stats *stats)
{
    if (!pressure->waits || pressure->unseen)
        return;
    wait->waiting += !pressure->root;
    wait->lost_gbps += fmax(stats->lost_gbps, 0);
    if (!pressure->root)
        wait->worst_share = fmax(wait->worst_share, stats->wait_share);
    for (unsigned lane = 0; pressure->lanes >> lane; lane++)
        wait->lane_votes[lane] += pressure->lanes >> lane & 1;
}

static void say_lanes(struct finding *finding, const struct tree_wait *wait)
{
    uint32_t most = 0;
    for (unsigned lane = 0; lane < VL_COUNT; lane++)
        most = LARGER(most, wait->lane_votes[lane]);
    const char *separator = ", on VL";
    for (unsigned lane = 0; most && lane < VL_COUNT; lane++) {
        if (wait->lane_votes[lane] * 2 > most) {
            SAY_MORE(finding->why, "%s%u", separator, lane);
            separator = " and VL";
        }
    }
}

static void say_tree_wait(struct finding *finding, const struct tree_wait *wait)
{
    if (wait->waiting) {
        const char *verb = wait->waiting == 1 ? "port waits" : "ports wait";
        SAY_MORE(finding->brief, ": %u %s on it", wait->waiting, verb);
        SAY_MORE(finding->why, "; %u %s on it", wait->waiting, verb);
    }
    if (wait->worst_share > 0)
        SAY_MORE(finding->why, " for up to %.0f%% of the time", 100 * wait->worst_share);
    say_lanes(finding, wait);
    finding->weight = wait->waiting + wait->lost_gbps / 1e3;
}

static void say_wait(const struct detection *detection, struct finding *finding, uint32_t port)
{
    const struct port_stats *stats = &detection->model->stats[port];
    if (!isnan(stats->wait_share))
        SAY_MORE(finding->why, "waits %.0f%% of the time (%.1f Gb/s lost)", 100 * stats->wait_share,
                 stats->lost_gbps);
    else if (!isnan(stats->wait_rate))
        SAY_MORE(finding->why, "waits %.0f ticks a second", stats->wait_rate);
    else
        SAY_MORE(finding->why, "waited until its counter filled");
}

static void say_use(const struct detection *detection, struct finding *finding, uint32_t port)
{
    const double gbps = detection->model->stats[port].tx_gbps;
    const double capacity = link_gbps(port_at(detection->topology, port)->rate);
    if (!isnan(gbps + capacity))
        SAY_MORE(finding->why, ", carrying %.1f of %.0f Gb/s", gbps, capacity);
}

static struct finding *report_slow_receiver(struct detection *detection, uint32_t port)
{
    retract(detection, &congestion_root_finding, port);
    struct finding *finding = report_port(detection, &slow_receiver_finding, port);
    SAY(finding->brief, "slow receiver");
    SAY(finding->why, "%s drains slowly: the port towards it ", finding->peer.label);
    say_wait(detection, finding, port);
    say_use(detection, finding, port);
    SAY(finding->advice, "The host is the bottleneck, not the link. Check its adapter's PCIe width "
                         "and speed, its memory bandwidth, and the receiving process.");
    return finding;
}

static struct finding *report_saturated(struct detection *detection, uint32_t port)
{
    retract(detection, &slow_receiver_finding, port);
    struct finding *finding = report_port(detection, &congestion_root_finding, port);
    SAY(finding->brief, "congestion root");
    SAY(finding->why, "the link to %s is saturated", finding->peer.label);
    say_use(detection, finding, port);
    if (open_findings_find(detection, &degraded_finding, cable_of(detection->topology, port))) {
        SAY(finding->advice, "The link is degraded: restore its rate first.");
        return finding;
    }
    SAY(finding->advice, "%s",
        is_switch(detection->topology, finding->peer.node)
            ? "More is routed over this link than it carries. Check for missing or degraded links "
              "beside it, adaptive routing, and the job's placement."
            : "Several senders converge on this host. Spread the load over more hosts or rails, or "
              "give it a lane of its own.");
    return finding;
}

static struct finding *report_unexplained(struct detection *detection, uint32_t port)
{
    struct finding *finding =
        report_port_as(detection, &congestion_root_finding, port, SEVERITY_NOTE);
    SAY(finding->brief, "wait with no cause in sight");
    SAY(finding->why, "no port beyond is seen to be saturated or to wait, yet this one ");
    say_wait(detection, finding, port);
    say_use(detection, finding, port);
    SAY(finding->advice, "The cause may come in bursts: watch the next switch with --node and a "
                         "short --delay. Clear its wait counters if they are full.");
    return finding;
}

static struct finding *report_root(struct detection *detection, uint32_t port, enum root_kind kind)
{
    if (kind == ROOT_SLOW_RECEIVER)
        return report_slow_receiver(detection, port);
    return kind == ROOT_SATURATED ? report_saturated(detection, port)
                                  : report_unexplained(detection, port);
}

static bool traffic_is_unread(const struct model *model, uint32_t port)
{
    const enum status status = model_measure(model, port, XMIT_DATA).status;
    return status_is_unread(status) || status == STATUS_RESET || status == STATUS_FIRST ||
           status == STATUS_FULL;
}

static void judge_root(struct detection *detection, const struct pressure *pressures, uint32_t port,
                       branch_list *tree)
{
    struct tree_wait wait = {0};
    list_tree(detection->ports, port, tree);
    for (size_t i = 0; i < tree->count; i++)
        add_wait(&wait, &pressures[tree->items[i].port],
                 &detection->model->stats[tree->items[i].port]);
    const bool is_proven =
        pressures[port].root == ROOT_SATURATED ? wait.waiting : !pressures[port].unseen;
    if (is_proven && !traffic_is_unread(detection->model, port))
        say_tree_wait(report_root(detection, port, pressures[port].root), &wait);
}

static bool has_unseen_sender(const struct detection *detection, const struct pressure *pressures,
                              uint32_t exit)
{
    FOR_EACH_PORT (port, detection->topology, port_at(detection->topology, exit)->node) {
        const uint32_t sender = far_end(detection->topology, port);
        if (port != exit && sender != NO_INDEX && pressures[sender].unseen)
            return true;
    }
    return false;
}

/* A root without evidence in this interval stays, unless a measurement speaks against it. */
static void uphold_if_unseen(struct detection *detection, const struct pressure *pressures,
                             const struct finding *finding)
{
    const uint32_t port = finding_subject(finding);
    const struct limits *limits = detection->limits;
    if (!port_is_up(port_at(detection->topology, port)))
        return;
    const bool is_busy =
        detection->model->stats[port].tx_share >= SMALLER(limits->slow_share, limits->full_share);
    const bool was_saturated =
        finding->type == &congestion_root_finding && finding->severity > SEVERITY_NOTE;
    const bool is_full = model_measure(detection->model, port, XMIT_WAIT).status == STATUS_FULL;
    if (traffic_is_unread(detection->model, port) ||
        (!was_saturated && !is_busy && pressures[port].unseen))
        uphold_because(detection, finding->type, port,
                       is_full ? "its wait counter is full" : "its counters could not be read");
    else if (was_saturated && is_busy && has_unseen_sender(detection, pressures, port))
        uphold_because(detection, finding->type, port, "the wait behind it cannot be measured");
}

static bool is_about_a_root(const struct detection *detection, const struct finding *finding)
{
    return (finding->type == &slow_receiver_finding || finding->type == &congestion_root_finding) &&
           finding_subject(finding) < detection->topology->ports.count;
}

static void detect_congestion(struct detection *detection)
{
    struct pressure *pressures = allocate(detection->topology->ports.count, sizeof *pressures);
    for (size_t i = 0; i < detection->findings.count; i++)
        if (is_about_a_root(detection, &detection->findings.items[i]))
            pressures[finding_subject(&detection->findings.items[i])].listed = true;
    trace_pressure(detection, pressures);
    branch_list tree = {0};
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (pressures[port].root)
            judge_root(detection, pressures, port, &tree);
    for (size_t i = 0; i < detection->findings.count; i++) {
        const struct finding *finding = &detection->findings.items[i];
        if (is_about_a_root(detection, finding) && finding->absences &&
            finding->absences != RETRACTED)
            uphold_if_unseen(detection, pressures, finding);
    }
    free(tree.items);
    free(pressures);
}

static void archive_waits(struct detection *detection, struct archive *archive)
{
    struct wait_memory *ports = detection->own->ports;
    archive_fixed_table(archive, "wait_memory", detection->topology->ports.count);
    ARCHIVE_NUMBER(archive, "rate", ports, rate);
    ARCHIVE_NUMBER(archive, "blind", ports, blind);
}

const struct detector congestion_detector = {
    .detect = detect_congestion,
    .runs = ON_FABRIC | ON_GUESS,
    .reports = FINDING_TYPES(&slow_receiver_finding, &congestion_root_finding),
    .port_state_size = sizeof(struct wait_memory),
    .archive = archive_waits,
};
