/* What a ledger is made of. checkpoint.c saves all of it that outlasts an interval. */
#pragma once

#include "ledger.h"

struct tally {
    uint64_t value, rise, total, since_zero;
    uint32_t times_full;
    uint8_t status; /* enum status */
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
    uint32_t moved;       /* see ledger_moved */
    uint32_t compared;    /* fields that had an earlier value */
    uint32_t kept; /* fields that have a tally. Most errors never leave zero, and need none. */
    struct tally tallies[];
};

/* With no tallies. Free it. */
struct book *book_create(uint32_t fields);
/* Gives the field a tally of zeros if it has none, which moves the book. */
struct tally *book_keep(struct book **book, unsigned field);
