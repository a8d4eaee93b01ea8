/* Ports that are up and drop packets, and why they do. */
#include <inttypes.h>

#include "error_history.h"

static const struct finding_type discards_finding = {
    .name = "discards",
    .follows_cable = true,
    .rank = 100,
    .severity = SEVERITY_WARNING,
    .blames_cable = true,
    .groups_by_switch = true,
};

static const struct cause {
    enum counter counter;
    const char *text, *advice;
} causes[] = {
    {HEAD_OF_QUEUE_DISCARDS, "they timed out at the head of the queue",
     "The far end gave no credit for too long. Look for a stalled host or congestion downstream."},
    {LIFETIME_DISCARDS, "they outlived the switch lifetime limit",
     "Packets stayed too long in the switch. Look for a stalled host or congestion downstream."},
    {MTU_DISCARDS, "they were larger than the neighbour's MTU",
     "Compare the MTU that the applications use with the link's."},
    {INACTIVE_DISCARDS, "the port was not active",
     "Routes lead to a port that is not active. Check the subnet manager's log."},
};

/* What an episode counts. The cause is its place in `causes` plus one, or 0 while unknown. */
enum { DISCARDED, CAUSE, CAUSE_WAS_MEASURED };

/* The details are first read once discards have begun, so at first only their totals tell. */
static void note_cause(const struct detection *detection, uint32_t port, struct episode *episode)
{
    uint64_t most = 0;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        const struct measure measure = model_measure(detection->model, port, causes[i].counter);
        const bool measured = measure.status == STATUS_OK;
        const uint64_t count = measured ? measure.delta.value : measure.value.value;
        if (count <= most || (!measured && episode->counts[CAUSE_WAS_MEASURED]))
            continue;
        most = count;
        episode->counts[CAUSE] = i + 1;
        episode->counts[CAUSE_WAS_MEASURED] = measured;
    }
}

static void report_discards(struct detection *detection, uint32_t port,
                            const struct episode *episode)
{
    const uint64_t count = episode->counts[DISCARDED];
    const uint64_t place = episode->counts[CAUSE] - 1;
    const struct cause *cause = place < COUNT_OF(causes) ? &causes[place] : NULL;
    struct finding *finding = report_port(detection, &discards_finding, port);
    finding->since = SMALLER(finding->since, episode->began_wall);
    finding->weight = (double)count;
    SAY(finding->brief, "discards at %s", node_of_port(detection->topology, port)->label);
    SAY(finding->why, "%" PRIu64 " packet%s discarded", count, plural(count));
    episode_append_pace(detection, episode, count, finding->why);
    if (cause) {
        SAY_MORE(finding->brief, ": %s", counters[cause->counter].brief);
        SAY_MORE(finding->why, ": %s (%s)", cause->text, counters[cause->counter].name);
    } else {
        SAY_MORE(finding->why, "; the port has given no cause");
    }
    SAY(finding->advice, "%s",
        cause ? cause->advice
              : "Senders must time out and resend. Look for a stalled host or congestion "
                "downstream.");
}

/* A port that is down discards all that is routed to it: the finding is that it is down. */
static void judge(struct detection *detection, struct episode *episode)
{
    const uint32_t port = episode->port;
    const struct measure measure = model_measure(detection->model, port, XMIT_DISCARDS);
    const bool counts = !detection->ports[port].settling;
    struct rise rise = {0};
    episode->counts[DISCARDED] += counts * rise_add(&rise, &measure, counts, true);
    episode_advance(detection, episode, rise, detection->limits->discards);
    if (episode->level > 0)
        note_cause(detection, port, episode);
    if (!episode->alarming) {
        episode_note_suspicion(detection, episode, &discards_finding, episode->counts[DISCARDED],
                               "discard");
        return;
    }
    report_discards(detection, port, episode);
    if (rise.hidden && !(rise.amount > 0))
        uphold_because(detection, &discards_finding, port, rise.hidden);
}

static void detect_discards(struct detection *detection)
{
    struct error_history *history = detection->own->state;
    FOR_EACH_SUSPECT (port, detection)
        if (model_reads(detection->model, port) &&
            model_measure(detection->model, port, XMIT_DISCARDS).at_least.value)
            error_history_add(history, port);
    for (size_t i = 0; i < history->episodes.count; i++)
        if (model_reads(detection->model, history->episodes.items[i].port))
            judge(detection, &history->episodes.items[i]);
}

static void archive_discards(struct detection *detection, struct archive *archive)
{
    error_history_archive(detection, "discards", archive);
}

const struct detector discard_detector = {
    .detect = detect_discards,
    .runs = ON_FABRIC | ON_GUESS | ON_HOST,
    .reports = FINDING_TYPES(&discards_finding),
    .state_size = sizeof(struct error_history),
    .archive = archive_discards,
    .free_state = error_history_free,
};
