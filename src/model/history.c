#include "ibtop/model/history.h"

#include <math.h>

#include "ibtop/base/memory.h"

/* A point is 0, unknown, or a logarithm in steps of 0.07%, from 2^-20 up. */
enum { UNKNOWN_POINT = UINT16_MAX, STEPS_PER_DOUBLING = 1024, LEAST_POWER = -20 };

/* Past 100,000 ports, the history is shorter rather than larger. */
enum { MOST_BYTES = 96 << 20 };

struct history_frame {
    struct holders holders;
    size_t count;
    uint16_t points[][SERIES_COUNT];
};

static uint16_t encode(double value)
{
    if (isnan(value))
        return UNKNOWN_POINT;
    if (value <= 0)
        return 0;
    const float steps = (log2f((float)value) - LEAST_POWER) * STEPS_PER_DOUBLING + 0.5F;
    return (uint16_t)SMALLER(LARGER(steps, 1), UNKNOWN_POINT - 1);
}

static double decode(uint16_t point)
{
    if (point == UNKNOWN_POINT)
        return NAN;
    return point ? exp2((double)point / STEPS_PER_DOUBLING + LEAST_POWER) : 0;
}

static void share_frames(struct history_frame **to, struct history_frame *const *from, size_t most)
{
    for (size_t i = 0; i < most && from[i]; i++)
        holders_add(&(to[i] = from[i])->holders);
}

void history_extend(struct history *history, const struct history *last, size_t subjects)
{
    const size_t bytes = sizeof(struct history_frame) + subjects * sizeof(uint16_t[SERIES_COUNT]);
    history->frames[0] = allocate(1, bytes);
    history->frames[0]->count = subjects;
    share_frames(history->frames + 1, last->frames,
                 SMALLER(LARGER(MOST_BYTES / bytes, 1), HISTORY_LENGTH) - 1);
}

static size_t length_of(const struct history *history)
{
    size_t length = 0;
    while (length < HISTORY_LENGTH && history->frames[length])
        length++;
    return length;
}

void history_borrow(struct history *history, const struct history *later, size_t age)
{
    if (age >= HISTORY_LENGTH || length_of(later) <= age + length_of(history))
        return;
    history_free(history);
    share_frames(history->frames, later->frames + age, HISTORY_LENGTH - age);
}

void history_store(struct history *history, size_t subject, const double values[SERIES_COUNT])
{
    for (size_t series = 0; series < SERIES_COUNT; series++)
        history->frames[0]->points[subject][series] = encode(values[series]);
}

double history_value(const struct history *history, size_t subject, enum series series, size_t age)
{
    const struct history_frame *frame = age < HISTORY_LENGTH ? history->frames[age] : NULL;
    return frame && subject < frame->count ? decode(frame->points[subject][series]) : NAN;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < HISTORY_LENGTH && history->frames[i]; i++)
        if (holders_remove(&history->frames[i]->holders))
            free(history->frames[i]);
    *history = (struct history){0};
}
