#include "ibtop/bw/payload.h"

#include <endian.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/random.h"

/* Small enough for the adapter's address cache, and for the usual limit on locked memory. */
enum { RING_BYTES = 2 << 20, SCRATCH_SHARE = 16, WORD = sizeof(uint64_t) };

struct payload payload_of_size(uint32_t size)
{
    const uint32_t stride = (size + PAYLOAD_ALIGNMENT - 1) / PAYLOAD_ALIGNMENT * PAYLOAD_ALIGNMENT;
    uint32_t slots = PAYLOAD_MOST_SLOTS;
    while (slots > 1 && (size_t)slots * stride > RING_BYTES)
        slots /= 2;
    return (struct payload){size, stride, slots, LARGER(slots / SCRATCH_SHARE, 1)};
}

size_t payload_pattern_size(const struct payload *payload)
{
    return payload_pattern_offset(PAYLOAD_OFFSETS - 1) + payload->stride;
}

size_t payload_ring_size(const struct payload *payload, bool with_scratch)
{
    return (size_t)(payload->slots + (with_scratch ? payload->scratch_slots : 0)) * payload->stride;
}

static uint64_t pattern_word(uint64_t seed, size_t offset)
{
    return htole64(scramble(seed + offset));
}

void payload_fill_pattern(const struct payload *payload, uint8_t *pattern, uint64_t seed)
{
    for (size_t offset = 0; offset < payload_pattern_size(payload); offset += WORD)
        memcpy(pattern + offset, &(uint64_t){pattern_word(seed, offset)}, WORD);
}

static uint64_t count_wrong(const uint8_t *slot, size_t size, uint64_t seed, size_t start)
{
    uint64_t wrong = 0;
    for (size_t offset = 0; offset < size; offset += WORD) {
        uint8_t expected[WORD];
        memcpy(expected, &(uint64_t){pattern_word(seed, start + offset)}, WORD);
        if (memcmp(slot + offset, expected, WORD) == 0)
            continue;
        for (size_t i = 0; i < WORD && offset + i < size; i++)
            wrong += slot[offset + i] != expected[i];
    }
    return wrong;
}

struct bw_verdict payload_check(const struct payload *payload, const uint8_t *ring, uint64_t seed,
                                uint64_t messages)
{
    struct bw_verdict verdict = {0};
    for (uint64_t i = messages - SMALLER(messages, payload->slots); i < messages; i++) {
        verdict.checked_bytes += payload->size;
        verdict.wrong_bytes += count_wrong(ring + payload_ring_offset(payload, i), payload->size,
                                           seed, payload_pattern_offset(i));
    }
    return verdict;
}

uint64_t payload_digest(const struct payload *payload, const volatile uint8_t *ring, size_t size)
{
    uint64_t digest = 0;
    for (size_t offset = 0; offset < size; offset += payload->stride)
        digest = scramble(digest + ring[offset]);
    return digest;
}
