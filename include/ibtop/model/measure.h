/* The one place that subtracts readings, and the status that goes with each result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of two statuses up to STATUS_STALE, the greater is the worse. */
enum status {
    STATUS_OK,
    STATUS_FIRST,
    STATUS_WRAPPED,
    STATUS_FULL,
    STATUS_RESET,
    STATUS_PACED, /* its node is asked less often, and was not this time */
    STATUS_STALE,
    STATUS_UNSUPPORTED,
};

/* A count that may be unknown. An unknown real number is NAN. */
struct count {
    uint64_t value;
    bool known;
};

/* One counter over its last interval. */
struct measure {
    enum status status;
    struct count value;       /* what the hardware holds */
    struct count delta;       /* known only when the status is ok */
    struct count at_least;    /* the delta, or its lower bound when the counter filled meanwhile */
    struct count total;       /* the first value plus all that was seen since: it never falls */
    struct count since_start; /* what was seen to rise */
    double seconds;           /* between the two answers, or NAN */
    double full_share; /* of the intervals read, those that ended full; NAN for core counters */
    uint8_t bits;
};

struct change {
    enum status status; /* ok, full or reset */
    uint64_t rise;      /* exact when ok, else a lower bound */
};

/* For counters that stick at `limit`, and fall only when they are cleared. */
static inline struct change counter_change(uint64_t before, uint64_t now, uint64_t limit)
{
    if (now < before)
        return (struct change){STATUS_RESET, now};
    return (struct change){now == limit ? STATUS_FULL : STATUS_OK, now - before};
}

/* Ignores STATUS_UNSUPPORTED unless both are. */
static inline enum status worse_status(enum status left, enum status right)
{
    if (left == STATUS_UNSUPPORTED || right == STATUS_UNSUPPORTED)
        return left < right ? left : right;
    return left > right ? left : right;
}

static inline bool status_is_unread(enum status status)
{
    return status == STATUS_PACED || status == STATUS_STALE;
}

const char *status_name(enum status status);

static inline struct count known_count(uint64_t value)
{
    return (struct count){.value = value, .known = true};
}

/* Adds the term if it is known, and so makes the sum known. The sum sticks at its limit. */
static inline void count_accumulate(struct count *sum, struct count term)
{
    if (term.known)
        *sum = known_count(term.value > UINT64_MAX - sum->value ? UINT64_MAX
                                                                : sum->value + term.value);
}
