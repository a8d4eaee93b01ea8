/* Links that are down, and those that keep going down. */
#include <inttypes.h>

#include "drop_history.h"

/* A second drop within this time makes a third likely enough to wait for. */
#define DROPS_GO_ON (60 * SECOND)

/* The subnet manager must make a link active again, and the sweep must come back to its node. */
#define TIME_TO_RECOVER (30 * SECOND)

/* A switch restarts if three quarters of its cables flap, and it has at least this many. */
enum { FEWEST_CABLES_OF_A_RESTART = 4 };
/* Added to a node's index, to tell it from the ports among the subjects of flaps. */
enum { WHOLE_SWITCH = 1 << (SUBJECT_BITS - 1) };

/* Firmware and the driver each retrain the links of a host that boots, all rails together. */
static bool is_reboot(const struct detection *detection, uint32_t cable, struct flaps flaps)
{
    const struct host *host =
        cluster_host(detection->cluster, far_node(detection->topology, cable));
    if (!host || host->rails.count < 2 || (double)flaps.count >= 2 * detection->limits->flaps)
        return false;
    for (size_t i = 0; i < host->rails.count; i++) {
        const uint32_t rail = cable_of(detection->topology, host->rails.items[i]);
        if (flaps_of_cable(detection, rail).count + 1 < flaps.count)
            return false;
    }
    return true;
}

static struct finding *report_flaps(struct detection *detection, uint32_t subject,
                                    struct flaps flaps, const char *what)
{
    char span[SPAN_SIZE];
    const nanoseconds now = detection->model->at;
    struct finding *finding = report(detection, &flapping_finding, subject);
    if (!finding->open)
        finding->since = detection->model->wall - (now - flaps.first_at);
    finding->setbacks += flaps.last_at == now;
    finding->weight = (double)flaps.total;
    SAY(finding->brief, "went down %" PRIu64 "%s times in %s", flaps.total,
        flaps.at_least ? " or more" : "", span_text(span, flaps.last_at - flaps.began_at));
    SAY(finding->why, "%s %s, the last %s ago", what, finding->brief,
        span_text(span, now - flaps.last_at));
    return finding;
}

static void report_flapping(struct detection *detection, uint32_t cable, struct flaps flaps)
{
    struct finding *finding = report_flaps(detection, cable, flaps, "the link");
    place_at_port(detection, finding, flaps.port);
    SAY_MORE(finding->why, "; it is %s now",
             port_is_up(port_at(detection->topology, cable)) ? "up" : "down");
    SAY(finding->advice, "Each drop stalls traffic and reroutes the fabric. Disable the port with "
                         "ibportstate, then reseat or replace the cable.");
}

/* A witness may miss a drop, so a cable that is one short of flapping counts. */
static void judge_restarts(struct detection *detection, uint32_t node)
{
    struct flaps most = {0};
    uint32_t cables = 0, flapping = 0;
    FOR_EACH_PORT (port, detection->topology, node) {
        if (far_end(detection->topology, port) == NO_INDEX)
            continue;
        const struct flaps flaps = flaps_of_cable(detection, port);
        cables++;
        flapping += (double)flaps.count + 1 >= detection->limits->flaps;
        most = flaps.count > most.count ? flaps : most;
    }
    detection->nodes[node].restarts = cables >= FEWEST_CABLES_OF_A_RESTART &&
                                      flapping * 4 >= cables * 3 &&
                                      (double)most.count >= detection->limits->flaps;
    if (!detection->nodes[node].restarts)
        return;
    struct finding *finding =
        report_flaps(detection, WHOLE_SWITCH + node, most, "the switch's links");
    place_at_node(detection, finding, node);
    if (detection->model->at - most.last_at < TIME_TO_RECOVER)
        retract(detection, &unreachable_finding, node_at(detection->topology, node)->first_port);
    SAY_MORE(finding->why, "; %u of its %u links dropped", flapping, cables);
    SAY(finding->advice,
        "The switch keeps restarting. Check its power, its temperature and its log.");
}

static bool is_on_restarting_switch(const struct detection *detection, uint32_t cable)
{
    const uint32_t far = far_node(detection->topology, cable);
    return detection->nodes[port_at(detection->topology, cable)->node].restarts ||
           (far != NO_INDEX && detection->nodes[far].restarts);
}

/* Whether a counter at either end would show a drop between two sweeps. */
static bool shows_drops(const struct detection *detection, uint32_t cable)
{
    const uint32_t ends[] = {cable, far_end(detection->topology, cable)};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const enum status status =
            ends[i] == NO_INDEX ? STATUS_STALE
                                : model_measure(detection->model, ends[i], LINK_DOWNED).status;
        if (status == STATUS_OK || status == STATUS_UNSUPPORTED)
            return true;
    }
    return !model_reads(detection->model, cable);
}

/* Once a link flaps, one more drop after a pause keeps it listed. */
static bool judge_flapping(struct detection *detection, uint32_t cable, struct flaps flaps)
{
    if (is_on_restarting_switch(detection, cable))
        return false;
    const bool was_listed = open_findings_find(detection, &flapping_finding, cable);
    if ((was_listed && flaps.count) ||
        ((double)flaps.count >= detection->limits->flaps && !is_reboot(detection, cable, flaps))) {
        report_flapping(detection, cable, flaps);
        return true;
    }
    if (!was_listed || shows_drops(detection, cable))
        return false;
    uphold_because(detection, &flapping_finding, cable, "no counter of its drops can be read");
    return true;
}

static void judge_cable(struct detection *detection, uint32_t cable)
{
    const struct flaps flaps = flaps_of_cable(detection, cable);
    const nanoseconds pause = detection->model->at - flaps.last_at;
    const uint32_t peer = far_end(detection->topology, cable);
    detection->ports[cable].dropped_lately = flaps.count && pause < TIME_TO_RECOVER;
    if (peer != NO_INDEX)
        detection->ports[peer].dropped_lately = detection->ports[cable].dropped_lately;
    detection->ports[cable].flaps = judge_flapping(detection, cable, flaps);
    if (detection->ports[cable].flaps)
        return;
    detection->is_rerouting |= flaps.count && pause < rerouting_time(detection->topology) &&
                               is_trunk_port(detection->topology, cable);
    if (!port_is_up(port_at(detection->topology, cable))) {
        judge_down(detection, cable);
    } else if (flaps.count && !is_on_restarting_switch(detection, cable)) {
        const bool goes_on = flaps.count == 1
                                 ? pause < SHORT_PAUSE
                                 : pause < DROPS_GO_ON && !is_reboot(detection, cable, flaps);
        note_suspicion(detection, (struct suspicion){&flapping_finding, flaps.port, flaps.count,
                                                     "drop", goes_on});
    }
}

static void detect_link_drops(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    const drop_history_list *histories = detection->own->state;
    drop_history_update(detection);
    detection->is_rerouting = false;
    bool *dropped = allocate(topology->ports.count, sizeof *dropped);
    bool *judged = allocate(topology->nodes.count, sizeof *judged);
    for (size_t i = 0; i < histories->count; i++) {
        const uint32_t port = histories->items[i].port;
        const uint32_t nodes[] = {port_at(topology, port)->node, far_node(topology, port)};
        dropped[cable_of(topology, port)] = true;
        for (size_t end = 0; end < COUNT_OF(nodes); end++) {
            if (!is_switch(topology, nodes[end]) || judged[nodes[end]])
                continue;
            judged[nodes[end]] = true;
            judge_restarts(detection, nodes[end]);
        }
    }
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_at(topology, port)->cabled &&
            (dropped[port] || !port_is_up(port_at(topology, port))) &&
            cable_of(topology, port) == port)
            judge_cable(detection, port);
    free(dropped);
    free(judged);
}

const struct detector link_drop_detector = {
    .detect = detect_link_drops,
    .runs = ON_FABRIC | ON_GUESS,
    .reports = FINDING_TYPES(&flapping_finding, &link_down_finding),
    .state_size = sizeof(drop_history_list),
    .port_state_size = sizeof(struct link_memory),
    .archive = drop_history_archive,
    .free_state = drop_history_free,
};
