#include "forecast.h"

#include <string.h>

/* A smaller rise is management traffic, which comes with each sweep however long that took. */
enum { LEAST_STREAM = 1 << 16 };

__extension__ typedef unsigned __int128 wide;

const uint64_t time_units[TIME_UNITS] = {1, MICROSECOND, MILLISECOND, 10 * MILLISECOND};

void forecast_reset(struct forecast *forecast)
{
    for (size_t i = 0; i < SCHEMA_ATTRIBUTES; i++) {
        free(forecast->slots[i]);
        free(forecast->readings[i]);
        forecast->slots[i] = NULL;
        forecast->readings[i] = NULL;
        forecast->slots_taken[i] = 0;
    }
    for (size_t i = 0; i < SCHEMA_FIELDS; i++) {
        free(forecast->counts[i]);
        forecast->counts[i] = NULL;
    }
    memset(forecast->spans, 0, sizeof forecast->spans);
    forecast->ports = 0;
}

void forecast_begin_frame(struct forecast *forecast, const struct topology *topology)
{
    const size_t had = forecast->ports, ports = topology->ports.count;
    forecast->topology = topology;
    forecast->frame++;
    if (ports <= had)
        return;
    for (size_t i = 0; i < SCHEMA_ATTRIBUTES; i++) {
        if (!forecast->readings[i])
            continue;
        forecast->slots[i] = reallocate(forecast->slots[i], had, ports, sizeof(uint32_t));
        forecast->readings[i] =
            reallocate(forecast->readings[i], had, ports, sizeof(struct last_reading));
    }
    for (size_t i = 0; i < SCHEMA_FIELDS; i++)
        if (forecast->counts[i])
            forecast->counts[i] =
                reallocate(forecast->counts[i], had, ports, sizeof(struct last_count));
    forecast->ports = ports;
}

static uint32_t slot_for(struct forecast *forecast, uint32_t port, uint32_t attribute)
{
    if (!forecast->readings[attribute]) {
        forecast->slots[attribute] = allocate(forecast->ports, sizeof(uint32_t));
        forecast->readings[attribute] = allocate(forecast->ports, sizeof(struct last_reading));
    }
    uint32_t *slot = &forecast->slots[attribute][port];
    if (!*slot)
        *slot = ++forecast->slots_taken[attribute];
    return *slot - 1;
}

struct step step_begin(struct forecast *forecast, uint32_t port, uint32_t attribute)
{
    const uint32_t slot = slot_for(forecast, port, attribute);
    const uint32_t peer = port_at(forecast->topology, port)->peer;
    const uint32_t far_slot = peer < port ? forecast->slots[attribute][peer] - 1 : NO_INDEX;
    struct last_reading *readings = forecast->readings[attribute];
    const bool far_came = far_slot != NO_INDEX && readings[far_slot].frame == forecast->frame;
    return (struct step){
        .forecast = forecast,
        .attribute = &forecast->schema.attributes[attribute],
        .last = &readings[slot],
        .far_end = far_came ? &readings[far_slot] : NULL,
        .port = port,
        .slot = slot,
        .far_slot = far_slot,
    };
}

static uint64_t scale(uint64_t rise, uint64_t now, uint64_t then)
{
    return now == then || !then ? rise : (uint64_t)((wide)rise * now / then);
}

uint64_t step_expected_rise(const struct step *step, uint32_t field, const uint64_t *rises)
{
    const struct schema_field *fields =
        &step->forecast->schema.fields[step->attribute->first_field];
    const uint32_t guide = fields[field].guide, mirror = fields[field].mirror;
    const bool mirrored =
        step->far_end && mirror != NO_INDEX && step->far_end->changed & BIT(mirror);
    const uint32_t slot = mirrored ? step->far_slot : step->slot, like = mirrored ? mirror : field;
    const uint64_t rise = last_count_of(step, slot, like).rise;

    if (guide != NO_INDEX && step->changed & BIT(guide) && fields[like].guide != NO_INDEX) {
        const uint64_t guide_then = last_count_of(step, slot, fields[like].guide).rise;
        /* With nothing to go by, packets are mostly unicast. */
        const bool alike = fields[guide].guide != NO_INDEX;
        return guide_then ? scale(rise, rises[guide], guide_then) : alike ? rises[guide] : 0;
    }
    const uint64_t span_then = (mirrored ? step->far_end : step->last)->span;
    return rise < LEAST_STREAM ? rise : scale(rise, step->span, span_then);
}

void step_end(const struct step *step, uint32_t fields, const uint64_t *rises)
{
    struct forecast *forecast = step->forecast;
    FOR_EACH_BIT (field, step->changed) {
        struct last_count **counts = &forecast->counts[step->attribute->first_field + field];
        if (!*counts)
            *counts = allocate(forecast->ports, sizeof **counts);
        (*counts)[step->slot].value += rises[field];
        (*counts)[step->slot].rise = rises[field];
    }
    *step->last = (struct last_reading){.at = step->last->at + step->span,
                                        .span = step->span,
                                        .fields = fields,
                                        .changed = step->changed,
                                        .frame = forecast->frame};
}
