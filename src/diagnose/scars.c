/* The memory of ports that have had trouble. */
#include <math.h>

#include "ibtop/base/text.h"
#include "inquiry.h"

/* Errors have stopped when there were none for this long. */
#define QUIET (30 * SECOND)

struct scar *scar_find(const struct inquiry *inquiry, uint32_t port)
{
    const uint32_t index = index_map_get(&inquiry->scars_by_port, port);
    return index == NO_INDEX ? NULL : &inquiry->scars.items[index];
}

struct scar *scar_of(struct inquiry *inquiry, uint32_t port)
{
    struct scar *scar = scar_find(inquiry, port);
    if (scar)
        return scar;
    index_map_put(&inquiry->scars_by_port, port, (uint32_t)inquiry->scars.count);
    VECTOR_PUSH(&inquiry->scars, (struct scar){.port = port});
    return &inquiry->scars.items[inquiry->scars.count - 1];
}

void episode_advance(const struct inquiry *inquiry, struct episode *episode, double amount,
                     double limit)
{
    const struct model *model = inquiry->model;
    const bool begins = !(episode->level > 0);
    const double leak = limit * to_seconds(model->interval) / inquiry->limits->window;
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

void episode_append_pace(const struct inquiry *inquiry, const struct episode *episode,
                         uint64_t count, char why[WHY_SIZE])
{
    char span[SPAN_SIZE];
    const nanoseconds length = episode->last_at - episode->began_at;
    const nanoseconds quiet = inquiry->model->at - episode->last_at;
    text_append(why, WHY_SIZE, " in %s", span_text(span, length));
    if (quiet >= QUIET)
        text_append(why, WHY_SIZE, ", the last %s ago", span_text(span, quiet));
    else if (length >= 2 * SECOND && (double)count >= to_seconds(length))
        text_append(why, WHY_SIZE, " (%.0f a second)", (double)count / to_seconds(length));
}
