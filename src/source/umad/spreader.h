/*
 * libibnetdisc asks a switch about all its ports in a row, so its whole window waits on one slow
 * processor. This queue takes far more packets than it lets fly, and spreads them over the nodes.
 */
#pragma once

#include <infiniband/umad.h>

#include "ibtop/source/transport.h"

enum { SPREADER_CAPACITY = 1024, SPREADER_WINDOW = 8 };

struct held_packet {
    int descriptor, agent, timeout_ms, retries;
    uint64_t route; /* a hash of its directed route */
    uint32_t id;
    _Alignas(ib_user_mad_t) uint8_t bytes[sizeof(ib_user_mad_t) + MAD_BYTES];
};

/* All zeros but for the window is an empty one. */
struct spreader {
    unsigned window; /* up to SPREADER_WINDOW */
    VECTOR(struct held_packet *) waiting;
    struct held_packet *flying[SPREADER_WINDOW];
};

void spreader_hold(struct spreader *spreader, int descriptor, int agent, const void *umad,
                   int timeout_ms, int retries);
/* The oldest packet that may be sent now, or NULL. It then counts as in flight. */
struct held_packet *spreader_release(struct spreader *spreader);
/* Takes an answer, or a request that timed out. */
void spreader_land(struct spreader *spreader, void *umad);
void spreader_free(struct spreader *spreader);
