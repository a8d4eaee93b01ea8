/* What a ledger is made of. checkpoint.c saves all of it that outlasts an interval. */
#pragma once

#include "ledger.h"

struct tally {
    uint64_t value, rise, total, since_zero;
    uint32_t times_full;
    uint8_t status; /* enum status */
    bool compared;  /* there was an earlier value */
};

/* One attribute of one port. */
struct book {
    nanoseconds at, span;
    nanoseconds cleared_at, span_after_clear;
    uint64_t sample;
    uint32_t intervals;
    uint32_t fields;
    uint32_t cleared;     /* by ibtop, since the last answer */
    uint32_t forgotten;   /* fields whose last value cannot be compared with the next */
    uint32_t after_clear; /* fields whose last interval began with a clear */
    uint32_t moved;
    struct tally tallies[]; /* one for each bit of `fields` */
};

/* With all tallies at zero. Free it. */
struct book *book_create(uint32_t fields);
