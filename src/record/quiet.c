#include "ibtop/record/quiet.h"

#include "ibtop/base/breather.h"
#include "ibtop/base/random.h"

/*
 * Rounding changes an interval by at most 1 part in 80. A port that carries only ibtop's own
 * requests counts as quiet: below 2,500 words a second, its rate moves by at most 1 kb/s.
 */
enum { LEAST_STEPS = 40 };
#define TIME_FOR_A_QUIET_WORD (SECOND / 2500)

struct quiet_clock {
    nanoseconds true_at; /* 0 when the next reading cannot be quiet */
    nanoseconds offset;
    uint64_t traffic; /* the sum of the traffic counters */
    uint64_t rest;    /* a hash of all else */
};

static nanoseconds round_span(nanoseconds span)
{
    nanoseconds step = 1;
    while (step * 10 * LEAST_STEPS <= span && step < SECOND)
        step *= 10;
    return (span + step / 2) / step * step;
}

static struct quiet_clock summarise(const struct sample *sample, const struct reading *reading)
{
    struct quiet_clock now = {.true_at = reading->at, .rest = reading->fields};
    const uint64_t *value = reading_values(sample, reading);
    FOR_EACH_BIT (field, reading->fields) {
        const enum counter counter = attributes[reading->attribute].fields[field].counter;
        if (counters[counter].group == GROUP_TRAFFIC)
            now.traffic += *value;
        else if (*value)
            now.rest += scramble(*value + scramble(field));
        value++;
    }
    return now;
}

static void round_reading(struct quiet_clock *clock, const struct sample *sample,
                          struct reading *reading)
{
    struct quiet_clock now = {.offset = clock->offset};
    if (reading->kind != READING_CLEARED) {
        now = summarise(sample, reading);
        now.offset = clock->offset;
    }
    const nanoseconds span = reading->at - clock->true_at;
    if (reading->kind == READING_VALUES && clock->true_at && span > 0 && now.rest == clock->rest &&
        now.traffic - clock->traffic <= (uint64_t)(span / TIME_FOR_A_QUIET_WORD))
        now.offset += round_span(span) - span;
    *clock = now;
    reading->at += now.offset;
}

void quiet_clocks_round(struct quiet_clocks *clocks, struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    for (size_t i = 0; i < ATTRIBUTE_COUNT && ports > clocks->ports; i++)
        if (clocks->clocks[i])
            clocks->clocks[i] =
                reallocate(clocks->clocks[i], clocks->ports, ports, sizeof(struct quiet_clock));
    clocks->ports = LARGER(clocks->ports, ports);

    for (size_t i = 0; i < sample->readings.count; i++) {
        breathe_at(i);
        struct reading *reading = &sample->readings.items[i];
        struct quiet_clock **of_attribute = &clocks->clocks[reading->attribute];
        if (!*of_attribute)
            *of_attribute = allocate(clocks->ports, sizeof **of_attribute);
        round_reading(&(*of_attribute)[reading->port], sample, reading);
    }
}

void quiet_clocks_free(struct quiet_clocks *clocks)
{
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        free(clocks->clocks[i]);
}
