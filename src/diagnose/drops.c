/* When links went down, and which keep doing so. */
#include <inttypes.h>
#include <string.h>

#include "detection.h"
#include "ibtop/base/text.h"

static const struct finding_type flapping_finding = {
    .name = "flapping",
    .rank = 20,
    .severity = SEVERITY_CRITICAL,
    .blames_cable = true,
    .covers_cables = true,
};

/* The interval of a change and the next, since the two ends are not read at one moment. */
enum { SETTLING_INTERVALS = 2 };

/* The subnet manager must make a link active again, and the sweep must come back to its node. */
#define TIME_TO_RECOVER (30 * SECOND)

/* A switch restarts if three quarters of its cables flap, and it has at least this many. */
enum { FEWEST_CABLES_OF_A_RESTART = 4 };
/* Added to a node's index, to tell it from the ports among the subjects of flaps. */
enum { WHOLE_SWITCH = 1 << (SUBJECT_BITS - 1) };

static void add_drops(struct drops *drops, uint64_t count, nanoseconds at)
{
    const size_t added = SMALLER(count, MOST_FLAPS);
    memmove(drops->at + added, drops->at, (MOST_FLAPS - added) * sizeof *drops->at);
    for (size_t i = 0; i < added; i++)
        drops->at[i] = (uint64_t)at;
    drops->count += count;
}

static void unsettle(struct detection *detection, uint32_t port)
{
    const uint32_t peer = far_end(detection->topology, port);
    detection->memory.items[port].settling = SETTLING_INTERVALS;
    if (peer != NO_INDEX)
        detection->memory.items[peer].settling = SETTLING_INTERVALS;
}

static void note_drops(struct detection *detection, uint32_t port)
{
    const struct model *model = detection->model;
    struct port_memory *memory = &detection->memory.items[port];
    const bool up = port_is_up(port_at(detection->topology, port));
    const bool had_errors =
        model->stats[port].errors.value || model->stats[port].status != STATUS_OK;
    const uint64_t counted =
        had_errors ? model_measure(model, port, LINK_DOWNED).at_least.value : 0;
    if (counted)
        add_drops(&error_history_of(detection, port)->counted, counted, model->at);
    if (memory->was_up && !up &&
        detection->nodes[port_at(detection->topology, port)->node].outage_head == NO_INDEX)
        add_drops(&error_history_of(detection, port)->seen, 1, model->at);
    if (counted || !up || (!memory->was_up && model->samples > 1))
        unsettle(detection, port);
    memory->was_up = up;
}

/* What one witness says of a cable. */
struct flaps {
    uint32_t port;
    uint64_t count;
    nanoseconds first_at, last_at;
};

/* The drops within the window that ends at the latest, unless that has aged out. */
static struct flaps recent_drops(const struct detection *detection, uint32_t port,
                                 const struct drops *drops)
{
    struct flaps flaps = {port, 0, .last_at = (nanoseconds)drops->at[0]};
    if (to_seconds(detection->model->at - flaps.last_at) > detection->limits->flap_hold)
        return flaps;
    while (flaps.count < SMALLER(drops->count, MOST_FLAPS) &&
           (double)(drops->at[0] - drops->at[flaps.count]) <= detection->limits->window * 1e9)
        flaps.first_at = (nanoseconds)drops->at[flaps.count++];
    return flaps;
}

/* Both ends count a drop, and it may be seen too, so the witnesses are compared and not added. */
static struct flaps flaps_of_cable(const struct detection *detection, uint32_t cable)
{
    struct flaps most = {.port = cable};
    const uint32_t ends[] = {cable, far_end(detection->topology, cable)};
    for (size_t i = 0; i < 2 * COUNT_OF(ends); i++) {
        const struct error_history *history = error_history_find(detection, ends[i % 2]);
        if (!history)
            continue;
        const struct flaps flaps =
            recent_drops(detection, history->port, i < 2 ? &history->counted : &history->seen);
        if (flaps.count > most.count)
            most = flaps;
    }
    return most;
}

bool dropped_lately(const struct detection *detection, uint32_t port)
{
    const struct flaps flaps = flaps_of_cable(detection, cable_of(detection->topology, port));
    return flaps.count && detection->model->at - flaps.last_at < TIME_TO_RECOVER;
}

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
    /* A drop is dated by the end of the interval in which it was counted. */
    const nanoseconds began = flaps.first_at - detection->model->interval;
    if (!finding->open)
        finding->since = detection->model->wall - (now - flaps.first_at);
    finding->setbacks += flaps.last_at == now;
    finding->weight = (double)flaps.count;
    SAY(finding->brief, "went down %" PRIu64 "%s times in %s", flaps.count,
        flaps.count == MOST_FLAPS ? " or more" : "", span_text(span, flaps.last_at - began));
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

/* Once a link flaps, one more drop after a pause keeps it listed. */
static bool judge_flapping(struct detection *detection, uint32_t cable)
{
    if (is_on_restarting_switch(detection, cable))
        return false;
    const struct flaps flaps = flaps_of_cable(detection, cable);
    if ((double)flaps.count >= detection->limits->flaps && !is_reboot(detection, cable, flaps)) {
        report_flapping(detection, cable, flaps);
        return true;
    }
    struct finding *earlier = open_findings_find(detection, &flapping_finding, cable);
    if (!earlier || !flaps.count)
        return false;
    char span[SPAN_SIZE];
    uphold(detection, &flapping_finding, cable);
    earlier->setbacks += flaps.last_at == detection->model->at;
    SAY(earlier->why, "the link %s, and again %s ago", earlier->brief,
        span_text(span, detection->model->at - flaps.last_at));
    return true;
}

static void judge_suspect_switches(struct detection *detection)
{
    uint32_t judged = NO_INDEX;
    FOR_EACH_SUSPECT (port, detection) {
        const uint32_t node = port_at(detection->topology, port)->node;
        if (node != judged && is_switch(detection->topology, node))
            judge_restarts(detection, node);
        judged = node;
    }
}

static void detect_link_drops(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    FOR_EACH_SUSPECT (port, detection)
        if (detection->memory.items[port].settling)
            detection->memory.items[port].settling--;
    FOR_EACH_SUSPECT (port, detection)
        if (port_at(topology, port)->cabled)
            note_drops(detection, port);
    if (detection->histories.count)
        judge_suspect_switches(detection);
    FOR_EACH_SUSPECT (port, detection) {
        if (!port_at(topology, port)->cabled || cable_of(topology, port) != port)
            continue;
        if (!judge_flapping(detection, port) && !port_is_up(port_at(topology, port)))
            judge_down(detection, port);
    }
}

const struct detector link_drop_detector = {
    .detect = detect_link_drops,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&flapping_finding, &link_down_finding),
};
