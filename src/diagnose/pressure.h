/* Where back-pressure starts, and which ports pass it on. */
#pragma once

#include "detection.h"

enum root_kind { NOT_A_ROOT, ROOT_SATURATED, ROOT_SLOW_RECEIVER, ROOT_UNEXPLAINED };

/* The detector's state for each port. */
struct wait_memory {
    float rate;    /* the last that was measured */
    uint8_t blind; /* intervals since then */
};

struct pressure {
    bool waits;
    bool unseen;     /* it waited when last measured, and its wait is now unknown */
    bool listed;     /* it has a finding as a root, open or not yet */
    uint8_t root;    /* enum root_kind */
    uint16_t lanes;  /* those known to wait; 0 when unknown */
    uint32_t depth;  /* 1 for a root; 0 outside every tree */
    double fed_gbps; /* sent by the ports that wait on it */
};

/* Fills in the port notes' trees. Of the pressure at each port, it takes `listed` and sets the
 * rest. */
void trace_pressure(struct detection *detection, struct pressure *pressures);
