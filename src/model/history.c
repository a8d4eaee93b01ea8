#include "ibtop/model/history.h"

#include <math.h>

#include "ibtop/base/memory.h"

/* A point is 0, unknown, or a logarithm in steps of 0.07%, from 2^-20 up. */
enum { UNKNOWN_POINT = UINT16_MAX, STEPS_PER_DOUBLING = 1024, LEAST_POWER = -20 };

/* Past 100,000 ports, the history is shorter rather than larger. */
enum { MOST_BYTES = 96 << 20 };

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

void history_begin(struct history *history, size_t subjects)
{
    struct history_frame *frame = &history->frames[history->intervals++ % HISTORY_LENGTH];
    frame->points = reallocate(frame->points, frame->count, subjects, sizeof *frame->points);
    frame->count = subjects;

    const size_t affordable = MOST_BYTES / (LARGER(subjects, 1) * sizeof *frame->points);
    if (affordable < HISTORY_LENGTH && affordable < history->intervals) {
        struct history_frame *oldest =
            &history->frames[(history->intervals - 1 - LARGER(affordable, 1)) % HISTORY_LENGTH];
        free(oldest->points);
        *oldest = (struct history_frame){0};
    }
}

void history_store(struct history *history, size_t subject, const double values[SERIES_COUNT])
{
    const struct history_frame *frame = &history->frames[(history->intervals - 1) % HISTORY_LENGTH];
    for (size_t series = 0; series < SERIES_COUNT; series++)
        frame->points[subject][series] = encode(values[series]);
}

double history_value(const struct history *history, size_t subject, enum series series, size_t age)
{
    if (history->pending) {
        const size_t subjects = history->frames[(history->intervals - 1) % HISTORY_LENGTH].count;
        age += subject >= subjects - history->pending;
    }
    if (age >= SMALLER(history->intervals, HISTORY_LENGTH))
        return NAN;
    const struct history_frame *frame =
        &history->frames[(history->intervals - 1 - age) % HISTORY_LENGTH];
    return subject < frame->count ? decode(frame->points[subject][series]) : NAN;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        free(history->frames[i].points);
}
