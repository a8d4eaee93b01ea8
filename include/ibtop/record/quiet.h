/*
 * Rounds the interval of a reading in which nothing happened, because the exact time of each answer
 * would be most of a recording. Live samples pass through it too, so replay and live agree.
 *
 * Each attribute of each port gets a clock of its own, which differs from the true one by all that
 * was rounded away so far. The interval of a reading in which something happened stays exact.
 */
#pragma once

#include "ibtop/model/sample.h"

/* All zeros is a fresh one. */
struct quiet_clocks {
    struct quiet_clock *clocks[ATTRIBUTE_COUNT];
    size_t ports;
};

void quiet_clocks_round(struct quiet_clocks *clocks, struct sample *sample);
void quiet_clocks_free(struct quiet_clocks *clocks);
