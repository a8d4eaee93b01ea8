/*
 * Rounds the interval of a reading in which nothing happened, because the exact time of each answer
 * would be most of a recording. Live samples pass through it too, so replay and live agree.
 *
 * Each attribute of each port gets a clock of its own, which differs from the true one by all that
 * was rounded away so far. The interval of a reading in which something happened stays exact.
 */
#pragma once

#include "ibtop/model/sample.h"

struct quiet_clock {
    nanoseconds true_at; /* 0 when the next reading cannot be quiet */
    nanoseconds offset;
    uint64_t traffic; /* the sum of the traffic counters */
    uint64_t rest;    /* a hash of all else */
};

/* All zeros is a fresh one. */
struct quiet_clocks {
    struct attribute_clocks {
        VECTOR(struct quiet_clock) clocks; /* only for the ports that it has been read on */
        uint32_t *slots;                   /* of each port, from 1; or 0 */
    } attributes[ATTRIBUTE_COUNT];
    size_t ports;
};

void quiet_clocks_round(struct quiet_clocks *clocks, struct sample *sample);
void quiet_clocks_free(struct quiet_clocks *clocks);
