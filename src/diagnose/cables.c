/* Cables that damage packets. Only the counters that blame the port's own cable are evidence. */
#include <inttypes.h>

#include "detection.h"
#include "ibtop/base/text.h"

/* A retraining or a burst stands for many bit errors. */
static const struct sign {
    enum counter counter;
    double weight;
} signs[] = {{SYMBOL_ERRORS, 1}, {RCV_ERRORS, 1}, {LINK_RECOVERIES, 4}, {LINK_INTEGRITY_ERRORS, 4}};

_Static_assert(COUNT_OF(signs) <= COUNT_OF((struct episode){0}.counts), "an episode counts each");

/* From this many times the limit, at one a second or more, a cable is critical. */
enum { CRITICAL_MULTIPLE = 10 };

static uint64_t error_count(const struct episode *episode)
{
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        count += episode->counts[i];
    return count;
}

/* Training a link causes errors of its own. */
static double weigh_errors(const struct detection *detection, uint32_t port, uint64_t *rises)
{
    const struct port_stats *stats = &detection->model->stats[port];
    if (detection->memory.items[port].settling ||
        (!stats->errors.value && stats->status == STATUS_OK))
        return 0;
    double amount = 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        rises[i] = model_measure(detection->model, port, signs[i].counter).at_least.value;
        amount += (double)rises[i] * signs[i].weight;
    }
    return amount;
}

static void note_damage(struct detection *detection, uint32_t port)
{
    uint64_t rises[COUNT_OF(signs)] = {0};
    const double amount = weigh_errors(detection, port, rises);
    struct error_history *history =
        amount > 0 ? error_history_of(detection, port) : error_history_find(detection, port);
    if (!history)
        return;
    struct episode *episode = &history->damage;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        episode->counts[i] += rises[i];
    const struct count packets = model_measure(detection->model, port, RCV_PACKETS).delta;
    episode->packets += packets.value;
    episode->packets_missed |= !packets.known;
    episode_advance(detection, episode, amount, detection->limits->cable_errors);
}

static const struct episode *alarm_at(const struct detection *detection, uint32_t port)
{
    const struct error_history *history = error_history_find(detection, port);
    return history && history->damage.alarming ? &history->damage : NULL;
}

static enum counter chief_sign(const struct episode *episode)
{
    size_t chief = 0;
    for (size_t i = 1; i < COUNT_OF(signs); i++)
        if (episode->counts[i] > episode->counts[chief])
            chief = i;
    return signs[chief].counter;
}

static void say_evidence(const struct detection *detection, struct finding *finding,
                         const struct episode *episode)
{
    const uint64_t count = error_count(episode);
    *finding->why = '\0';
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (episode->counts[i])
            SAY_MORE(finding->why, "%s%" PRIu64 " %s", *finding->why ? ", " : "",
                     episode->counts[i], counters[signs[i].counter].brief);
    episode_append_pace(detection, episode, count, finding->why);
    SAY_MORE(finding->why, ", from %s towards %s",
             finding->peer.guid ? finding->peer.label : "the far end", finding->end.label);
    if (episode->packets_missed || !count)
        return;
    if (episode->packets / 2 >= count)
        SAY_MORE(finding->why, ": 1 for each %" PRIu64 " packets", episode->packets / count);
    else
        SAY_MORE(finding->why, ", against %" PRIu64 " packet%s", episode->packets,
                 plural(episode->packets));
}

static enum severity severity_of(const struct detection *detection, const struct episode *episode)
{
    const double count = (double)error_count(episode);
    const bool heavy = count >= CRITICAL_MULTIPLE * detection->limits->cable_errors &&
                       count >= to_seconds(episode->last_at - episode->began_at);
    return heavy ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

/* The end with more errors speaks for the cable. */
static void judge(struct detection *detection, uint32_t port)
{
    const struct episode *near = alarm_at(detection, port);
    if (!near)
        return;
    const uint32_t peer = far_end(detection->topology, port);
    const uint32_t cable = cable_of(detection->topology, port);
    const struct episode *far = alarm_at(detection, peer);
    if (far && (error_count(far) > error_count(near) ||
                (error_count(far) == error_count(near) && cable != port)))
        return;
    struct finding *finding =
        report_as(detection, &bad_cable_finding, cable, severity_of(detection, near));
    place_at_port(detection, finding, port);
    finding->since = SMALLER(finding->since, near->began_wall);
    finding->weight = (double)error_count(near);
    say_evidence(detection, finding, near);
    if (far)
        SAY_MORE(finding->why, "; and %" PRIu64 " errors the other way", error_count(far));
    SAY(finding->brief, "%s at %s: bad cable", counters[chief_sign(near)].brief,
        node_of_port(detection->topology, port)->label);
    SAY(finding->advice, "Clean and reseat both ends. If the errors go on, replace the cable or "
                         "its transceivers.");
}

static void detect_bad_cables(struct detection *detection)
{
    FOR_EACH_SUSPECT (port, detection)
        if (model_shows(detection->model, port))
            note_damage(detection, port);
    for (size_t i = 0; i < detection->histories.count; i++)
        judge(detection, detection->histories.items[i].port);
}

const struct detector bad_cable_detector = {
    .detect = detect_bad_cables,
    .runs = ON_FABRIC | ON_HOST,
    .reports = FINDING_TYPES(&bad_cable_finding),
};
