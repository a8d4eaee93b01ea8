/* Counters that are refreshed once a second, on a timer whose phase is unknown. */
#include "parts.h"

/* From this many refreshes on, one more or fewer matters little. */
enum { MANY_REFRESHES = 10 };

/* How far a refresh or a reading may be from its time, in seconds. */
static const double jitter = 0.1;

/* Standing still proves nothing until a refresh is overdue. */
static double without_rise(struct refresh *refresh, double interval)
{
    refresh->still += interval;
    refresh->slip = SLIP_FEWER;
    if (refresh->still < (refresh->rate > 0 ? 1 + jitter : 1 - jitter))
        return NAN;
    *refresh = (struct refresh){.still = refresh->still};
    return interval;
}

/* Such a time holds either of two numbers of refreshes. One under a second that has any has one. */
static bool is_fractional(double seconds)
{
    return seconds > 1 && seconds < MANY_REFRESHES && fabs(seconds - round(seconds)) > jitter;
}

static enum slip slip_of(double rise, double refreshes, double rate)
{
    const double excess = rate > 0 ? rise / rate - refreshes : 0;
    if (refreshes >= MANY_REFRESHES || fabs(fabs(excess) - 1) > 0.25)
        return SLIP_NONE;
    return excess > 0 ? SLIP_MORE : refreshes > 1 ? SLIP_FEWER : SLIP_NONE;
}

double refresh_seconds(struct refresh *refresh, struct count rise, double interval)
{
    if (!rise.known || !(interval > 0))
        return NAN;
    if (!rise.value)
        return without_rise(refresh, interval);
    double whole_rise = (double)rise.value, seconds = interval;
    if (is_fractional(interval)) {
        whole_rise += refresh->carried_rise;
        seconds += refresh->carried_seconds;
    }
    if (is_fractional(seconds)) {
        *refresh = (struct refresh){refresh->rate, 0, whole_rise, seconds};
        return NAN;
    }
    const double refreshes = fmax(round(seconds), 1);
    const enum slip slip =
        seconds < 1 - jitter ? SLIP_NONE : slip_of(whole_rise, refreshes, refresh->rate);
    /* A refresh can cross a reading and cross back, but not twice in the same direction. */
    if (slip != SLIP_NONE && slip != refresh->slip) {
        *refresh = (struct refresh){refresh->rate, .slip = (uint8_t)slip};
        return NAN;
    }
    *refresh = (struct refresh){whole_rise / refreshes};
    return (double)rise.value / refresh->rate;
}
