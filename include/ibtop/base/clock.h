#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

typedef int64_t nanoseconds;

#define MICROSECOND ((nanoseconds)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

enum { UTC_TEXT_SIZE = 32, SPAN_SIZE = 24 };

nanoseconds clock_monotonic(void);
/* Since 1970. It can jump, so it labels samples and never measures. */
nanoseconds clock_wall(void);
void clock_sleep(nanoseconds span);
/* pthread_cond_timedwait on this condition takes its deadline from clock_monotonic. */
void clock_init_condition(pthread_cond_t *condition);

/* ISO 8601 with milliseconds: 2026-01-31T14:02:06.250Z. Returns `text`. */
const char *format_utc(char text[UTC_TEXT_SIZE], nanoseconds wall);

/* "45 s", "6 min", "3 h". Returns `text`. */
const char *span_text(char text[SPAN_SIZE], nanoseconds span);

static inline double to_seconds(nanoseconds span)
{
    return (double)span / 1e9;
}

static inline nanoseconds from_seconds(double seconds)
{
    return (nanoseconds)(seconds * 1e9 + 0.5);
}

static inline struct timespec to_timespec(nanoseconds span)
{
    return (struct timespec){.tv_sec = span / SECOND, .tv_nsec = span % SECOND};
}
