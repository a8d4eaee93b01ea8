/* Where back-pressure starts, and which ports pass it on. */
#pragma once

#include "detection.h"

enum root_kind { NOT_A_ROOT, ROOT_FULL, ROOT_SLOW_RECEIVER, ROOT_UNEXPLAINED };

struct pressure {
    bool waits;
    uint8_t root;    /* enum root_kind */
    uint16_t lanes;  /* those known to wait; 0 when unknown */
    uint32_t depth;  /* 1 for a root; 0 outside every tree */
    double fed_gbps; /* sent by the ports that wait on it */
};

/* Fills in the port notes' trees. Returns the pressure at each port; free it. */
struct pressure *trace_pressure(struct detection *detection);
