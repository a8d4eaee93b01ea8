#include "drop_history.h"

#include "optics.h"

#include <string.h>

#include "ibtop/base/archive.h"

/* The interval of a change and the next, since the two ends are not read at one moment. */
enum { SETTLING_INTERVALS = 2 };

static struct link_memory *memory_of(const struct detection *detection, uint32_t port)
{
    return (struct link_memory *)detection->own->ports + port;
}

static struct drop_history *history_of(const struct detection *detection, uint32_t port)
{
    drop_history_list *histories = detection->own->state;
    if (!memory_of(detection, port)->history) {
        VECTOR_PUSH(histories, (struct drop_history){.port = port});
        memory_of(detection, port)->history = (uint32_t)histories->count;
    }
    return &histories->items[memory_of(detection, port)->history - 1];
}

static bool has_aged_out(const struct detection *detection, const struct drops *drops)
{
    return !drops->count || to_seconds(detection->model->at - (nanoseconds)drops->at[0]) >
                                detection->limits->flap_hold;
}

/* They came within `span`. Those of a long silence are spread over it, as it proves no haste. */
static void add_drops(const struct detection *detection, struct drops *drops, uint64_t count,
                      nanoseconds span)
{
    const struct model *model = detection->model;
    if (has_aged_out(detection, drops))
        *drops = (struct drops){.began_at = model->at - span};
    const size_t added = SMALLER(count, MOST_FLAPS);
    const uint64_t step = span / 2 > model->interval ? (uint64_t)span / count : 0;
    memmove(drops->at + added, drops->at, (MOST_FLAPS - added) * sizeof *drops->at);
    for (size_t i = 0; i < added; i++)
        drops->at[i] = (uint64_t)model->at - SMALLER(i * step, (uint64_t)model->at);
    drops->after = model->at - span;
    drops->count += count;
}

static void unsettle(struct detection *detection, uint32_t port)
{
    if (port == NO_INDEX)
        return;
    memory_of(detection, port)->settling = SETTLING_INTERVALS;
    detection->ports[port].settling = true;
}

static void note_drops(struct detection *detection, uint32_t port)
{
    const struct model *model = detection->model;
    struct link_memory *memory = memory_of(detection, port);
    const bool up = port_is_up(port_at(detection->topology, port));
    /* A switch that is only silent explains no link that is down. */
    const uint32_t head = detection->nodes[port_at(detection->topology, port)->node].outage_head;
    memory->in_outage = head != NO_INDEX && (detection->nodes[head].cut_off || memory->in_outage);
    if (up && memory->was_up && !(model->signs[port] & SIGN_MAY_ERR))
        return;
    const struct measure downed = model_measure(model, port, LINK_DOWNED);
    if (downed.at_least.value)
        add_drops(detection, &history_of(detection, port)->counted, downed.at_least.value,
                  from_seconds(downed.seconds));
    if (memory->was_up && !up && detection->topology->basis != BASIS_GUESS && head == NO_INDEX)
        add_drops(detection, &history_of(detection, port)->seen, 1, model->interval);
    if (downed.at_least.value || !up || (!memory->was_up && model->samples > 1)) {
        unsettle(detection, port);
        unsettle(detection, far_end(detection->topology, port));
    }
    memory->was_up = up;
}

static void forget_replaced_cables(const struct detection *detection)
{
    const drop_history_list *histories = detection->own->state;
    const index_list ends = ends_of_new_cables(detection);
    for (size_t i = 0; i < ends.count; i++) {
        const uint32_t place = memory_of(detection, ends.items[i])->history;
        if (place)
            histories->items[place - 1] = (struct drop_history){ends.items[i]};
    }
    free(ends.items);
}

void drop_history_update(struct detection *detection)
{
    const struct model *model = detection->model;
    for (uint32_t port = 0; port < detection->topology->ports.count; port++) {
        struct link_memory *memory = memory_of(detection, port);
        if (!memory->settling)
            continue;
        /* The errors of training are still to come from a port that has not answered. */
        if (!model_reads(model, port) ||
            !status_is_unread(model_measure(model, port, SYMBOL_ERRORS).status))
            memory->settling--;
        detection->ports[port].settling = memory->settling;
    }
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (port_at(detection->topology, port)->cabled)
            note_drops(detection, port);
    forget_replaced_cables(detection);
}

bool is_in_outage(const struct detection *detection, uint32_t port)
{
    return memory_of(detection, port)->in_outage;
}

/* After a silence an end reports drops that the other has already given, at their true time. */
static bool repeats(const struct drops *late, const struct drops *prompt)
{
    return prompt->count >= late->count && (nanoseconds)prompt->at[0] > late->after &&
           prompt->at[0] < late->at[0];
}

static void hear_witness(const struct detection *detection, struct flaps *flaps, uint32_t port,
                         const struct drops *drops, const struct drops **latest)
{
    if (has_aged_out(detection, drops))
        return;
    uint64_t count = 0;
    while (count < SMALLER(drops->count, MOST_FLAPS) &&
           (double)(drops->at[0] - drops->at[count]) <= detection->limits->window * 1e9)
        count++;
    if (count > flaps->count) {
        flaps->port = port;
        flaps->count = count;
        flaps->first_at = (nanoseconds)drops->at[count - 1];
    }
    if (drops->count > flaps->total) {
        flaps->total = drops->count;
        flaps->began_at = drops->began_at;
        flaps->at_least = model_measure(detection->model, port, LINK_DOWNED).status == STATUS_FULL;
    }
    if (!*latest || repeats(*latest, drops) ||
        (drops->at[0] > (*latest)->at[0] && !repeats(drops, *latest)))
        *latest = drops;
}

/* Both ends count a drop, and it may be seen too, so the witnesses are compared and not added. */
struct flaps flaps_of_cable(const struct detection *detection, uint32_t cable)
{
    const drop_history_list *histories = detection->own->state;
    const uint32_t ends[] = {cable, far_end(detection->topology, cable)};
    struct flaps flaps = {.port = cable};
    const struct drops *latest = NULL;
    for (size_t i = 0; i < 2 * COUNT_OF(ends); i++) {
        const uint32_t port = ends[i % 2];
        if (port == NO_INDEX || !memory_of(detection, port)->history)
            continue;
        const struct drop_history *history =
            &histories->items[memory_of(detection, port)->history - 1];
        hear_witness(detection, &flaps, port, i < 2 ? &history->counted : &history->seen, &latest);
    }
    flaps.last_at = latest ? (nanoseconds)latest->at[0] : 0;
    return flaps;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name members. */
#define ARCHIVE_DROPS(archive, histories, drops)                                            \
    (ARCHIVE_NUMBER(archive, #drops ".count", histories, drops.count),                      \
     ARCHIVE_TIME(archive, #drops ".began_at", histories, drops.began_at),                  \
     ARCHIVE_TIME(archive, #drops ".after", histories, drops.after),                        \
     ARCHIVE_MEMBER(archive, #drops ".at", MEMBER_NUMBER, histories, drops.at, LATEST_TIME, \
                    MOST_FLAPS))
/* NOLINTEND(bugprone-macro-parentheses) */

void drop_history_archive(struct detection *detection, struct archive *archive)
{
    drop_history_list *histories = detection->own->state;
    const size_t ports = detection->topology->ports.count;
    ARCHIVE_VECTOR(archive, "drops", histories, ports);
    ARCHIVE_INDEX(archive, "port", histories->items, port, ports);
    ARCHIVE_DROPS(archive, histories->items, counted);
    ARCHIVE_DROPS(archive, histories->items, seen);
    for (size_t i = 0; i < histories->count; i++)
        archive_require(archive, histories->items[i].port != NO_INDEX);
    struct link_memory *links = detection->own->ports;
    archive_fixed_table(archive, "link_memory", ports);
    ARCHIVE_UP_TO(archive, "history", links, history, histories->count);
    ARCHIVE_NUMBER(archive, "settling", links, settling);
    ARCHIVE_FLAG(archive, "was_up", links, was_up);
    ARCHIVE_FLAG(archive, "in_outage", links, in_outage);
    archive_fixed_table(archive, "trunks", 1);
    ARCHIVE_FLAG(archive, "is_rerouting", detection, is_rerouting);
}

void drop_history_free(void *histories)
{
    free(((drop_history_list *)histories)->items);
}
