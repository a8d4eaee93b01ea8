#include "clock.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct tap_clock tap_clock;

uint64_t monotonic_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

#ifdef __x86_64__
enum { CALIBRATION_NANOSECONDS = 1000000, ATTEMPTS = 16 };

/* The kernel has then checked that the counter is steady, and the same on every core. */
static bool kernel_trusts_ticks(void)
{
    char name[8] = "";
    const int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                          O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const bool trusted = read(file, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
    close(file);
    return trusted;
}

/* Both clocks at one moment: the attempt that was disturbed least. */
static struct tap_clock read_both(void)
{
    struct tap_clock best = {0};
    uint64_t least_gap = UINT64_MAX;
    for (int i = 0; i < ATTEMPTS; i++) {
        const uint64_t before = __builtin_ia32_rdtsc();
        const uint64_t time = monotonic_time();
        const uint64_t gap = __builtin_ia32_rdtsc() - before;
        if (gap < least_gap) {
            least_gap = gap;
            best = (struct tap_clock){.ticks = before + gap / 2, .time = time};
        }
    }
    return best;
}

void clock_calibrate(void)
{
    if (tap_clock.scale || !kernel_trusts_ticks())
        return;
    struct tap_clock start = read_both(), end;
    do
        end = read_both();
    while (end.time - start.time < CALIBRATION_NANOSECONDS);
    start.scale =
        (uint64_t)((double)(end.time - start.time) / (double)(end.ticks - start.ticks) * 0x1p32);
    tap_clock = start;
}
#else
void clock_calibrate(void)
{
}
#endif
