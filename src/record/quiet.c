#include "ibtop/record/quiet.h"

#include "ibtop/base/breather.h"
#include "ibtop/base/random.h"

/*
 * Rounding changes an interval by at most 1 part in 80. A port that carries only ibtop's own
 * requests counts as quiet: below 2,500 words a second, its rate moves by at most 1 kb/s.
 */
enum { LEAST_STEPS = 40 };
#define TIME_FOR_A_QUIET_WORD (SECOND / 2500)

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

static struct quiet_clock *clock_for(struct quiet_clocks *clocks, const struct reading *reading)
{
    struct attribute_clocks *attribute = &clocks->attributes[reading->attribute];
    if (!attribute->slots)
        attribute->slots = allocate(clocks->ports, sizeof *attribute->slots);
    uint32_t *slot = &attribute->slots[reading->port];
    if (!*slot) {
        VECTOR_PUSH(&attribute->clocks, (struct quiet_clock){0});
        *slot = (uint32_t)attribute->clocks.count;
    }
    return &attribute->clocks.items[*slot - 1];
}

void quiet_clocks_round(struct quiet_clocks *clocks, struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    for (size_t i = 0; i < ATTRIBUTE_COUNT && ports > clocks->ports; i++) {
        uint32_t **slots = &clocks->attributes[i].slots;
        if (*slots)
            *slots = reallocate(*slots, clocks->ports, ports, sizeof **slots);
    }
    clocks->ports = LARGER(clocks->ports, ports);

    for (size_t i = 0; i < sample->readings.count; i++) {
        breathe_at(i);
        struct reading *reading = &sample->readings.items[i];
        round_reading(clock_for(clocks, reading), sample, reading);
    }
}

void quiet_clocks_free(struct quiet_clocks *clocks)
{
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++) {
        free(clocks->attributes[i].clocks.items);
        free(clocks->attributes[i].slots);
    }
}
