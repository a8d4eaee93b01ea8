/*
 * What the readings so far lead one to expect of the next. The writer stores only the surprise, and
 * the reader keeps the same forecast, so every step here is part of the format.
 */
#pragma once

#include "ibtop/model/sample.h"
#include "ibtop/model/schema.h"

enum { TIME_UNITS = 4 };

/* The last reading of one attribute of one port. */
struct last_reading {
    uint64_t at, span;
    uint32_t fields, changed;
    uint64_t frame;
};

/* One counter of one port. */
struct last_count {
    uint64_t value;
    uint64_t rise; /* its last change */
};

/*
 * The arrays have room for each port, and appear when they are first needed. Most attributes are
 * read on few ports, so a port gets the next free slot, and the rest of the room is never touched.
 */
struct forecast {
    struct schema schema;
    const struct topology *topology; /* of the frame at hand */
    uint64_t frame;
    size_t ports;
    uint32_t *slots[SCHEMA_ATTRIBUTES]; /* of each port, from 1; or 0 */
    uint32_t slots_taken[SCHEMA_ATTRIBUTES];
    struct last_reading *readings[SCHEMA_ATTRIBUTES];
    struct last_count *counts[SCHEMA_FIELDS];
    uint64_t spans[TIME_UNITS]; /* the last in each unit */
};

/* A reading while its fields are coded, lowest first. */
struct step {
    struct forecast *forecast;
    const struct schema_attribute *attribute;
    struct last_reading *last;
    const struct last_reading *far_end; /* if it came earlier in this frame; else NULL */
    uint32_t port;
    uint32_t slot, far_slot;
    uint64_t span;
    uint32_t changed;
};

extern const uint64_t time_units[TIME_UNITS];

/* Forgets all but the schema. */
void forecast_reset(struct forecast *forecast);
void forecast_begin_frame(struct forecast *forecast, const struct topology *topology);

/* The caller sets `span` and `changed`. */
struct step step_begin(struct forecast *forecast, uint32_t port, uint32_t attribute);
/* `rises` holds those of the lower fields that changed. */
uint64_t step_expected_rise(const struct step *step, uint32_t field, const uint64_t *rises);
void step_end(const struct step *step, uint32_t fields, const uint64_t *rises);

static inline struct last_count last_count_of(const struct step *step, uint32_t slot,
                                              uint32_t field)
{
    const struct last_count *counts = step->forecast->counts[step->attribute->first_field + field];
    return counts ? counts[slot] : (struct last_count){0};
}
