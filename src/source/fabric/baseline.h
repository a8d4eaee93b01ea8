/* Just enough of a port's past to tell what a reading of its core counters calls for. */
#pragma once

#include "ibtop/model/sample.h"

struct baseline {
    uint16_t seen; /* the counters of which `last` holds a value */
    bool was_receiving;
    bool link_downed_is_full;
    nanoseconds data_at;
    uint64_t last[RCV_DATA + 1]; /* errors, wait and data */
};

struct rises {
    float wait, errors, discards;
};

enum reading_sign {
    SHOWS_LINK_CHANGE = 1, /* or may */
    SHOWS_LINK_DROP = 2,
    SHOWS_NEW_ERRORS = 4,
    SHOWS_OTHER_PORT = 8, /* a counter fell, or rose faster than the link allows */
    SHOWS_DROPPED_MADS = 16,
};

/* Adds to the rises, and returns a set of enum reading_sign. `values` is indexed by field. */
unsigned baseline_advance(struct baseline *baseline, const struct port *port,
                          const struct reading *reading, const uint64_t values[MOST_FIELDS],
                          struct rises *rises);
/* For a reading that is READING_CLEARED. */
void baseline_clear(struct baseline *baseline, const struct reading *reading);
