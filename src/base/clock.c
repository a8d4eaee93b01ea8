#include "ibtop/base/clock.h"

#include <inttypes.h>
#include <time.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

static nanoseconds read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

nanoseconds clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

nanoseconds clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(nanoseconds span)
{
    const struct timespec length = to_timespec(span);
    if (span > 0)
        nanosleep(&length, NULL);
}

void clock_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

const char *format_utc(char text[UTC_TEXT_SIZE], nanoseconds wall)
{
    const time_t seconds = wall / SECOND;
    struct tm parts;
    strftime(text, UTC_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return text_append(text, UTC_TEXT_SIZE, ".%03dZ", (int)(wall % SECOND / MILLISECOND));
}

const char *span_text(char text[SPAN_SIZE], nanoseconds span)
{
    const int64_t seconds = LARGER((span + SECOND / 2) / SECOND, 1);
    if (seconds < 120)
        return text_format(text, SPAN_SIZE, "%" PRId64 " s", seconds);
    if (seconds < 7200)
        return text_format(text, SPAN_SIZE, "%" PRId64 " min", (seconds + 30) / 60);
    return text_format(text, SPAN_SIZE, "%" PRId64 " h", (seconds + 1800) / 3600);
}
