/* Which attributes a performance agent has, and which it leaves unanswered. */
#pragma once

#include "ibtop/source/mad_attributes.h"

/* PortSamplesControl has its place after the attributes that hold counters. */
enum { SAMPLES_CONTROL = ATTRIBUTE_COUNT };
#define CORE_SET (BIT(CORE_ATTRIBUTES) - 1)

/* Sets of attributes are bit masks. */
struct support {
    uint32_t fields[ATTRIBUTE_COUNT]; /* that it has; none of an attribute that it lacks */
    uint32_t heard, ever_heard;       /* in this sweep, and at all */
    uint32_t muted;                   /* unanswered: now only probed, in the background */
    uint32_t probing;
    uint8_t ignored[SAMPLES_CONTROL + 1]; /* probes in a row, while it answered the rest */
    uint8_t losses;                       /* in a row */
};

struct support support_from(const struct capabilities *capabilities);
void support_begin_sweep(struct support *support);
/* `attribute` may be SAMPLES_CONTROL. */
void support_note(struct support *support, unsigned attribute, const struct mad_answer *answer,
                  bool in_background);
void support_take_options(struct support *support, const struct samples_control *control);
/* A probe of it is not under way, and might still be answered. */
bool support_may_probe(const struct support *support, unsigned attribute);
/* The attributes from which a sweep takes nothing. */
uint32_t support_lacking(const struct support *support);

/* The fields that a sweep takes from the attribute: of two widths of a counter, the wider. */
static inline uint32_t support_fields(const struct support *support, enum attribute attribute)
{
    const uint32_t wider =
        attribute == ATTRIBUTE_COUNTERS ? support->fields[ATTRIBUTE_EXTENDED] : 0;
    return support->fields[attribute] & ~wider;
}
