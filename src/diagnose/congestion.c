/* Reports each root of back-pressure once, with what it costs the ports that wait on it. */
#include <math.h>

#include "ibtop/base/text.h"
#include "pressure.h"

static const struct finding_type slow_receiver_finding = {
    .name = "slow-receiver",
    .rank = 70,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
    .lingers = true,
    .blames_cable = true,
    .leads_to = LEADS_TO_TREE,
};

struct toll {
    uint32_t waiting;  /* ports, without the root */
    uint32_t unpriced; /* ports whose loss is not known */
    double lost_gbps;
    uint32_t lane_votes[VL_COUNT];
};

static void add_to_toll(struct toll *toll, const struct pressure *pressure, double lost_gbps)
{
    toll->waiting += !pressure->root;
    if (!pressure->waits)
        return;
    if (isnan(lost_gbps))
        toll->unpriced++;
    else
        toll->lost_gbps += lost_gbps;
    for (unsigned lane = 0; pressure->lanes >> lane; lane++)
        toll->lane_votes[lane] += pressure->lanes >> lane & 1;
}

static void say_lanes(struct finding *finding, const struct toll *toll)
{
    uint32_t most = 0;
    for (unsigned lane = 0; lane < VL_COUNT; lane++)
        most = LARGER(most, toll->lane_votes[lane]);
    const char *separator = ", on VL";
    for (unsigned lane = 0; most && lane < VL_COUNT; lane++) {
        if (toll->lane_votes[lane] * 2 > most) {
            SAY_MORE(finding->why, "%s%u", separator, lane);
            separator = " and VL";
        }
    }
}

static void say_toll(struct finding *finding, const struct toll *toll)
{
    if (toll->waiting) {
        const char *verb = toll->waiting == 1 ? "port waits" : "ports wait";
        SAY_MORE(finding->brief, ": %u %s on it", toll->waiting, verb);
        SAY_MORE(finding->why, "; %u %s on it", toll->waiting, verb);
    }
    say_lanes(finding, toll);
    if (toll->waiting && toll->lost_gbps > 0)
        SAY_MORE(finding->why, "; %s%.1f Gb/s lost, summed over the tree",
                 toll->unpriced ? "at least " : "", toll->lost_gbps);
    finding->weight = toll->waiting + toll->lost_gbps / 1e3;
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

static struct finding *report_full_link(struct detection *detection, uint32_t port)
{
    retract(detection, &slow_receiver_finding, port);
    struct finding *finding = report_port(detection, &congestion_root_finding, port);
    SAY(finding->brief, "congestion root");
    SAY(finding->why, "the link to %s is full", finding->peer.label);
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
    SAY(finding->why, "no port beyond is seen to be full or to wait, yet this one ");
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
    return kind == ROOT_FULL ? report_full_link(detection, port)
                             : report_unexplained(detection, port);
}

static void detect_congestion(struct detection *detection)
{
    struct pressure *pressures = trace_pressure(detection);
    branch_list tree = {0};
    for (uint32_t port = 0; port < detection->topology->ports.count; port++) {
        if (!pressures[port].root)
            continue;
        struct toll toll = {0};
        list_tree(detection->ports, port, &tree);
        for (size_t i = 0; i < tree.count; i++) {
            const uint32_t member = tree.items[i].port;
            add_to_toll(&toll, &pressures[member], detection->model->stats[member].lost_gbps);
        }
        if (toll.waiting || pressures[port].root != ROOT_FULL)
            say_toll(report_root(detection, port, pressures[port].root), &toll);
    }
    free(tree.items);
    free(pressures);
}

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

const struct detector congestion_detector = {
    .detect = detect_congestion,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&slow_receiver_finding, &congestion_root_finding),
};
