/* Two readings of the system's clock would use up most of what a request may cost. */
#pragma once

#include <stdint.h>

struct tap_clock {
    uint64_t scale; /* nanoseconds in 2^32 ticks; 0 where the tick counter is of no use */
    uint64_t ticks, time;
};

extern struct tap_clock tap_clock __attribute__((visibility("hidden")));

/* Takes a millisecond. */
void clock_calibrate(void);
uint64_t monotonic_time(void);

/* Nanoseconds, never 0. It drifts from the monotonic clock, so it measures and never labels. */
static inline uint64_t fast_time(void)
{
#ifdef __x86_64__
    __extension__ typedef unsigned __int128 wide;
    if (tap_clock.scale)
        return tap_clock.time +
               (uint64_t)((wide)(__builtin_ia32_rdtsc() - tap_clock.ticks) * tap_clock.scale >> 32);
#endif
    return monotonic_time();
}
