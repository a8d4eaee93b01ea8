/*
 * What the two sides tell each other. Greetings travel as the connection manager's private data,
 * or over TCP. Setups follow where ibtop connects queue pairs itself.
 * After its last write each side sends its totals, and then its verdict on the other's data.
 */
#pragma once

#include <stddef.h>

#include "ibtop/bw/bw.h"

/* A connection request has room for 56 bytes. */
enum { GREETING_SIZE = 56, NOTE_SIZE = 40, SETUP_SIZE = 320, GID_SIZE = 16 };

enum refusal {
    REFUSAL_NONE,
    REFUSAL_PROTOCOL,
    REFUSAL_SIZE,
    REFUSAL_BUSY,
    REFUSAL_RESOURCES,
    REFUSAL_DURATION,
};

struct greeting {
    enum refusal refusal;
    struct bw_plan plan; /* in a refusal, `size` and `duration` are the server's limits */
    uint64_t seed;       /* of the data that the sender writes */
    uint64_t address;    /* the sender's test buffer */
    uint32_t key;
    /* ibtop 0.1.0 says neither. */
    bool knows_scratch;
    /*
     * Its buffer has scratch slots. A client cannot know whether they will be used, so its `key`
     * keeps writes in order, and the one with relaxed ordering is the lower half of its seed.
     */
    bool has_scratch;
};

enum rail_gid { BEST_GID, LINK_LOCAL_GID, RAIL_GIDS };

/* A port's address, for a meeting over TCP. */
struct rail_end {
    uint8_t gids[RAIL_GIDS][GID_SIZE]; /* zeros for none */
    uint16_t lid;
    uint8_t mtu; /* enum ibv_mtu */
    uint8_t tos;
    bool is_ethernet, needs_header;
};

struct setup {
    struct rail_end end;
    uint32_t qpns[BW_MOST_QPS + 1];
};

struct totals {
    struct bw_writes writes;
    bool cut_short; /* the user stopped it, so the other side should stop too */
};

void greeting_encode(uint8_t bytes[GREETING_SIZE], const struct greeting *greeting);
/* Fails for another program's bytes, another version, or a plan that cannot be run. */
bool greeting_decode(const void *bytes, size_t size, struct greeting *greeting,
                     struct error *error);

void setup_encode(uint8_t bytes[SETUP_SIZE], const struct setup *setup);
struct setup setup_decode(const uint8_t bytes[SETUP_SIZE]);
void totals_encode(uint8_t bytes[NOTE_SIZE], const struct totals *totals);
struct totals totals_decode(const uint8_t bytes[NOTE_SIZE]);
void verdict_encode(uint8_t bytes[NOTE_SIZE], const struct bw_verdict *verdict);
struct bw_verdict verdict_decode(const uint8_t bytes[NOTE_SIZE]);
