#pragma once

#include <stdint.h>

/* What is being looked at, and so what a sweep reads beyond the core counters. */
struct interest {
    uint32_t attributes; /* optional attributes to read on every port */
    uint32_t node;       /* read first and in full; or NO_INDEX */
    uint32_t port;       /* this port and its far end are read in full; or NO_INDEX */
};

#define NO_INTEREST ((struct interest){.node = UINT32_MAX, .port = UINT32_MAX})
