/* Cables that damage packets. Only the counters that blame the port's own cable are evidence. */
#include <inttypes.h>
#include <math.h>

#include "error_history.h"
#include "optics.h"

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

/* Training a link causes errors of its own. `counts` gets each sign's rise added. */
static struct rise weigh_errors(const struct detection *detection, uint32_t port, uint64_t *counts)
{
    struct rise rise = {0};
    const bool settling = detection->ports[port].settling;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const struct measure measure = model_measure(detection->model, port, signs[i].counter);
        const uint64_t count = rise_add(&rise, &measure, settling ? 0 : signs[i].weight, counts[i]);
        counts[i] += settling ? 0 : count;
    }
    return rise;
}

/* Returns why errors may have come unseen, or NULL. */
static const char *note_damage(const struct detection *detection, struct episode *episode)
{
    const struct rise rise = weigh_errors(detection, episode->port, episode->counts);
    const struct measure packets = model_measure(detection->model, episode->port, RCV_PACKETS);
    /* After a silence, the errors may be of a longer time than the packets. */
    const bool spans_differ =
        !(episode->level > 0) && fabs(rise.seconds - packets.seconds) > packets.seconds / 2;
    episode->packets += packets.delta.value;
    episode->packets_missed |=
        spans_differ || (!packets.delta.known && !status_is_unread(packets.status));
    episode_advance(detection, episode, rise, detection->limits->cable_errors);
    return rise.amount > 0 ? NULL : rise.hidden;
}

static const struct episode *alarm_at(const struct detection *detection, uint32_t port)
{
    const struct episode *episode = error_history_find(detection->own->state, port);
    return episode && episode->alarming ? episode : NULL;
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
    if (episode->packets_missed || !count || episode->known_until != detection->model->at)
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
                       count >= to_seconds(episode->length);
    return heavy ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

/* The end with more errors speaks for the cable. */
static void judge(struct detection *detection, const struct episode *near, const char *hidden)
{
    const uint32_t port = near->port;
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
    char label[NAME_SIZE];
    SAY(finding->brief, "%s at %s: bad cable", counters[chief_sign(near)].brief,
        box_label(label, detection->topology, finding->end.node));
    SAY(finding->advice, "Clean and reseat both ends. If the errors go on, replace the cable or "
                         "its transceivers.");
    if (hidden)
        uphold_because(detection, &bad_cable_finding, cable, hidden);
}

static void forget_replaced_cables(const struct detection *detection)
{
    const index_list ends = ends_of_new_cables(detection);
    for (size_t i = 0; i < ends.count; i++) {
        struct episode *episode = error_history_find(detection->own->state, ends.items[i]);
        if (episode)
            *episode = (struct episode){episode->port};
    }
    free(ends.items);
}

static void detect_bad_cables(struct detection *detection)
{
    struct error_history *history = detection->own->state;
    forget_replaced_cables(detection);
    FOR_EACH_SUSPECT (port, detection)
        if (model_reads(detection->model, port) &&
            weigh_errors(detection, port, (uint64_t[COUNT_OF(signs)]){0}).amount > 0)
            error_history_add(history, port);
    const char **hidden = allocate(history->episodes.count, sizeof *hidden);
    for (size_t i = 0; i < history->episodes.count; i++)
        if (model_reads(detection->model, history->episodes.items[i].port))
            hidden[i] = note_damage(detection, &history->episodes.items[i]);
    for (size_t i = 0; i < history->episodes.count; i++) {
        const struct episode *episode = &history->episodes.items[i];
        if (episode->alarming)
            judge(detection, episode, hidden[i]);
        else if (!alarm_at(detection, far_end(detection->topology, episode->port)))
            episode_note_suspicion(detection, episode, &bad_cable_finding, error_count(episode),
                                   "error");
    }
    free(hidden);
}

static void archive_damage(struct detection *detection, struct archive *archive)
{
    error_history_archive(detection, "damage", archive);
}

const struct detector bad_cable_detector = {
    .detect = detect_bad_cables,
    .runs = ON_FABRIC | ON_GUESS | ON_HOST,
    .reports = FINDING_TYPES(&bad_cable_finding),
    .state_size = sizeof(struct error_history),
    .archive = archive_damage,
    .free_state = error_history_free,
};
