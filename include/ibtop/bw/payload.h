/*
 * The data of the test. Each message is cut from one random pattern at an offset of its own, and
 * lands in the next slot of a ring. So a slot's bytes prove which message came last, and the
 * writer never touches data while the clock runs.
 *
 * Relaxed ordering, and several queue pairs, let a write overtake an earlier one to the same slot.
 * Then only the last lap goes to the ring, which is so written once, and the rest to scratch slots
 * behind it.
 */
#pragma once

#include <stddef.h>

#include "ibtop/bw/bw.h"

/* The offsets are prime and outnumber the slots, so no slot gets the same twice running. */
enum { PAYLOAD_ALIGNMENT = 64, PAYLOAD_OFFSETS = 1031, PAYLOAD_MOST_SLOTS = 1024 };

struct payload {
    uint32_t size;
    uint32_t stride;
    uint32_t slots;
    uint32_t scratch_slots;
};

struct payload payload_of_size(uint32_t size);
size_t payload_pattern_size(const struct payload *payload);
size_t payload_ring_size(const struct payload *payload, bool with_scratch);

static inline size_t payload_pattern_offset(uint64_t message)
{
    return message % PAYLOAD_OFFSETS * PAYLOAD_ALIGNMENT;
}

static inline size_t payload_ring_offset(const struct payload *payload, uint64_t message)
{
    return (message & (payload->slots - 1)) * payload->stride;
}

/* Where a message lands in a ring with scratch slots, if there are `messages` in all. */
static inline size_t payload_offset_apart(const struct payload *payload, uint64_t message,
                                          uint64_t messages)
{
    if (messages - message <= payload->slots)
        return payload_ring_offset(payload, message);
    return (payload->slots + (message & (payload->scratch_slots - 1))) * payload->stride;
}

void payload_fill_pattern(const struct payload *payload, uint8_t *pattern, uint64_t seed);
/* Compares the ring with what `messages` writes should have left in it. */
struct bw_verdict payload_check(const struct payload *payload, const uint8_t *ring, uint64_t seed,
                                uint64_t messages);
/* A number that changes as writes arrive, which the receiver is not told of otherwise. */
uint64_t payload_digest(const struct payload *payload, const volatile uint8_t *ring, size_t size);
