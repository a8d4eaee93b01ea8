/*
 * What the two sides tell each other. Greetings travel as the connection manager's private data.
 * After its last write each side sends its totals, and then its verdict on the other's data.
 */
#pragma once

#include <stddef.h>

#include "ibtop/bw/bw.h"

/* A connection request has room for 56 bytes. */
enum { GREETING_SIZE = 56, NOTE_SIZE = 40 };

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
};

struct totals {
    struct bw_writes writes;
    bool cut_short; /* the user stopped it, so the other side should stop too */
};

void greeting_encode(uint8_t bytes[GREETING_SIZE], const struct greeting *greeting);
/* Fails for another program's bytes, another version, or a plan that cannot be run. */
bool greeting_decode(const void *bytes, size_t size, struct greeting *greeting,
                     struct error *error);

void totals_encode(uint8_t bytes[NOTE_SIZE], const struct totals *totals);
struct totals totals_decode(const uint8_t bytes[NOTE_SIZE]);
void verdict_encode(uint8_t bytes[NOTE_SIZE], const struct bw_verdict *verdict);
struct bw_verdict verdict_decode(const uint8_t bytes[NOTE_SIZE]);
