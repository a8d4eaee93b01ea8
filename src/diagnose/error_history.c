#include "error_history.h"

#include <math.h>

#include "ibtop/base/archive.h"

/* Errors are said to have stopped when there were none for this long. */
#define QUIET (30 * SECOND)

uint64_t rise_add(struct rise *rise, const struct measure *measure, double weight, bool matters)
{
    if (measure->at_least.known)
        rise->seconds = fmax(rise->seconds, measure->seconds);
    if (matters && measure->status != STATUS_OK)
        rise->hidden = measure->status == STATUS_FULL ? "the counter is full"
                                                      : "the counter could not be read";
    rise->amount += weight * (double)measure->at_least.value;
    return measure->at_least.value;
}

struct episode *error_history_find(const struct error_history *history, uint32_t port)
{
    const uint32_t index = index_map_get(&history->by_port, port);
    return index == NO_INDEX ? NULL : &history->episodes.items[index];
}

void error_history_add(struct error_history *history, uint32_t port)
{
    if (error_history_find(history, port))
        return;
    index_map_put(&history->by_port, port, (uint32_t)history->episodes.count);
    VECTOR_PUSH(&history->episodes, (struct episode){.port = port});
}

void error_history_archive(struct detection *detection, const char *name, struct archive *archive)
{
    struct error_history *history = detection->own->state;
    const size_t ports = detection->topology->ports.count;
    ARCHIVE_VECTOR(archive, name, &history->episodes, ports);
    struct episode *episodes = history->episodes.items;
    ARCHIVE_INDEX(archive, "port", episodes, port, ports);
    ARCHIVE_NUMBER(archive, "level", episodes, level);
    ARCHIVE_ARRAY(archive, "counts", episodes, counts);
    ARCHIVE_NUMBER(archive, "packets", episodes, packets);
    ARCHIVE_FLAG(archive, "packets_missed", episodes, packets_missed);
    ARCHIVE_FLAG(archive, "alarming", episodes, alarming);
    ARCHIVE_TIME(archive, "watched", episodes, watched);
    ARCHIVE_TIME(archive, "length", episodes, length);
    ARCHIVE_TIME(archive, "began_wall", episodes, began_wall);
    ARCHIVE_TIME(archive, "last_at", episodes, last_at);
    ARCHIVE_TIME(archive, "known_until", episodes, known_until);
    if (!archive->loading)
        return;
    index_map_free(&history->by_port);
    for (uint32_t i = 0; i < history->episodes.count; i++)
        if (archive_require(archive, episodes[i].port != NO_INDEX))
            index_map_put(&history->by_port, episodes[i].port, i);
}

void error_history_free(void *history)
{
    struct error_history *freed = history;
    free(freed->episodes.items);
    index_map_free(&freed->by_port);
}

void episode_advance(const struct detection *detection, struct episode *episode, struct rise rise,
                     double limit)
{
    const struct model *model = detection->model;
    const bool begins = !(episode->level > 0);
    const double leak = rise.hidden ? 0 : limit * rise.seconds / detection->limits->window;
    const double level = episode->level + rise.amount - leak;
    episode->level = fmin(level, limit);
    if (!(level > 0)) {
        *episode = (struct episode){.port = episode->port};
        return;
    }
    if (begins)
        episode->began_wall = model->wall;
    episode->watched = SMALLER(episode->watched + from_seconds(rise.seconds), LATEST_TIME);
    if (rise.amount > 0) {
        episode->length = episode->watched;
        episode->last_at = model->at;
    }
    if (rise.amount > 0 || !rise.hidden)
        episode->known_until = model->at;
    /* Half an error's grace, so that reaching the limit within moments is not lost to the leak. */
    episode->alarming |= level > limit - 0.5;
}

void episode_append_pace(const struct detection *detection, const struct episode *episode,
                         uint64_t count, char why[WHY_SIZE])
{
    char span[SPAN_SIZE];
    const nanoseconds length = episode->length;
    text_append(why, WHY_SIZE, " in %s", span_text(span, length));
    if (episode->known_until - episode->last_at >= QUIET)
        text_append(why, WHY_SIZE, ", the last %s ago",
                    span_text(span, detection->model->at - episode->last_at));
    else if (length >= 2 * SECOND && (double)count >= to_seconds(length))
        text_append(why, WHY_SIZE, " (%.0f a second)", (double)count / to_seconds(length));
}

void episode_note_suspicion(struct detection *detection, const struct episode *episode,
                            const struct finding_type *type, uint64_t count, const char *noun)
{
    if (!count)
        return;
    const double gap = to_seconds(episode->length) / (double)count;
    const double pause = to_seconds(episode->known_until - episode->last_at);
    const bool goes_on = pause < fmax(to_seconds(SHORT_PAUSE), 2 * gap);
    note_suspicion(detection, (struct suspicion){type, episode->port, count, noun, goes_on});
}
