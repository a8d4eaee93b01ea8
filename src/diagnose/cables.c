/* Cables that damage packets. Only the counters that blame the port's own cable are evidence. */
#include <inttypes.h>

#include "ibtop/base/text.h"
#include "inquiry.h"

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
static double weigh_errors(const struct inquiry *inquiry, uint32_t port, uint64_t *rises)
{
    const struct port_stats *stats = &inquiry->model->stats[port];
    if (inquiry->memory.items[port].settling ||
        (!stats->errors.value && stats->status == STATUS_OK))
        return 0;
    double amount = 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        rises[i] = model_measure(inquiry->model, port, signs[i].counter).at_least.value;
        amount += (double)rises[i] * signs[i].weight;
    }
    return amount;
}

static void note_damage(struct inquiry *inquiry, uint32_t port)
{
    uint64_t rises[COUNT_OF(signs)] = {0};
    const double amount = weigh_errors(inquiry, port, rises);
    struct scar *scar = amount > 0 ? scar_of(inquiry, port) : scar_find(inquiry, port);
    if (!scar)
        return;
    struct episode *episode = &scar->damage;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        episode->counts[i] += rises[i];
    const struct count packets = model_measure(inquiry->model, port, RCV_PACKETS).delta;
    episode->packets += packets.value;
    episode->packets_missed |= !packets.known;
    episode_advance(inquiry, episode, amount, inquiry->limits->cable_errors);
}

static const struct episode *alarm_at(const struct inquiry *inquiry, uint32_t port)
{
    const struct scar *scar = scar_find(inquiry, port);
    return scar && scar->damage.alarming ? &scar->damage : NULL;
}

static enum counter chief_sign(const struct episode *episode)
{
    size_t chief = 0;
    for (size_t i = 1; i < COUNT_OF(signs); i++)
        if (episode->counts[i] > episode->counts[chief])
            chief = i;
    return signs[chief].counter;
}

static void say_evidence(const struct inquiry *inquiry, struct finding *finding,
                         const struct episode *episode)
{
    const uint64_t count = error_count(episode);
    *finding->why = '\0';
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (episode->counts[i])
            SAY_MORE(finding->why, "%s%" PRIu64 " %s", *finding->why ? ", " : "",
                     episode->counts[i], counters[signs[i].counter].brief);
    episode_append_pace(inquiry, episode, count, finding->why);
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

static enum severity severity_of(const struct inquiry *inquiry, const struct episode *episode)
{
    const double count = (double)error_count(episode);
    const bool heavy = count >= CRITICAL_MULTIPLE * inquiry->limits->cable_errors &&
                       count >= to_seconds(episode->last_at - episode->began_at);
    return heavy ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

/* The end with more errors speaks for the cable. */
static void judge(struct inquiry *inquiry, uint32_t port)
{
    const struct episode *near = alarm_at(inquiry, port);
    if (!near)
        return;
    const uint32_t peer = far_end(inquiry->topology, port);
    const uint32_t cable = cable_of(inquiry->topology, port);
    const struct episode *far = alarm_at(inquiry, peer);
    if (far && (error_count(far) > error_count(near) ||
                (error_count(far) == error_count(near) && cable != port)))
        return;
    struct finding *finding = report(inquiry, FINDING_BAD_CABLE, cable, severity_of(inquiry, near));
    place_at_port(inquiry, finding, port);
    finding->since = SMALLER(finding->since, near->began_wall);
    finding->weight = (double)error_count(near);
    say_evidence(inquiry, finding, near);
    if (far)
        SAY_MORE(finding->why, "; and %" PRIu64 " errors the other way", error_count(far));
    SAY(finding->brief, "%s at %s: bad cable", counters[chief_sign(near)].brief,
        node_of_port(inquiry->topology, port)->label);
    SAY(finding->advice, "Clean and reseat both ends. If the errors go on, replace the cable or "
                         "its transceivers.");
}

void detect_bad_cables(struct inquiry *inquiry)
{
    FOR_EACH_SUSPECT (port, inquiry)
        if (model_shows(inquiry->model, port))
            note_damage(inquiry, port);
    for (size_t i = 0; i < inquiry->scars.count; i++)
        judge(inquiry, inquiry->scars.items[i].port);
}
