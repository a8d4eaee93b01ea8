/* The memory of ports that have had trouble. */
#include <math.h>

#include "detection.h"
#include "ibtop/base/text.h"

/* Errors have stopped when there were none for this long. */
#define QUIET (30 * SECOND)

struct error_history *error_history_find(const struct detection *detection, uint32_t port)
{
    const uint32_t index = index_map_get(&detection->histories_by_port, port);
    return index == NO_INDEX ? NULL : &detection->histories.items[index];
}

struct error_history *error_history_of(struct detection *detection, uint32_t port)
{
    struct error_history *history = error_history_find(detection, port);
    if (history)
        return history;
    index_map_put(&detection->histories_by_port, port, (uint32_t)detection->histories.count);
    VECTOR_PUSH(&detection->histories, (struct error_history){.port = port});
    return &detection->histories.items[detection->histories.count - 1];
}

void episode_advance(const struct detection *detection, struct episode *episode, double amount,
                     double limit)
{
    const struct model *model = detection->model;
    const bool begins = !(episode->level > 0);
    const double leak = limit * to_seconds(model->interval) / detection->limits->window;
    const double level = episode->level + amount - leak;
    episode->level = fmin(level, limit);
    if (!(level > 0)) {
        *episode = (struct episode){0};
        return;
    }
    if (begins) {
        episode->began_at = model->at - model->interval;
        episode->began_wall = model->wall;
    }
    if (amount > 0)
        episode->last_at = model->at;
    /* Half an error's grace, so that reaching the limit within moments is not lost to the leak. */
    episode->alarming |= level > limit - 0.5;
}

void episode_append_pace(const struct detection *detection, const struct episode *episode,
                         uint64_t count, char why[WHY_SIZE])
{
    char span[SPAN_SIZE];
    const nanoseconds length = episode->last_at - episode->began_at;
    const nanoseconds quiet = detection->model->at - episode->last_at;
    text_append(why, WHY_SIZE, " in %s", span_text(span, length));
    if (quiet >= QUIET)
        text_append(why, WHY_SIZE, ", the last %s ago", span_text(span, quiet));
    else if (length >= 2 * SECOND && (double)count >= to_seconds(length))
        text_append(why, WHY_SIZE, " (%.0f a second)", (double)count / to_seconds(length));
}
