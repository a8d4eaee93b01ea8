#include <string.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/random.h"
#include "ibtop/bw/payload.h"
#include "ibtop/bw/protocol.h"
#include "support/unit.h"

enum { SEED = 77 };

static const struct greeting sound = {
    .plan = {.size = 65536, .burst = 128, .signal_every = 16, .count = 1ULL << 40},
    .seed = 0x0102030405060708,
    .address = 0x7f00deadb000,
    .key = 0xabcd1234,
};

/* What the adapter does. */
static uint8_t *ring_after(const struct payload *payload, uint64_t messages)
{
    uint8_t *pattern = allocate(payload_pattern_size(payload), 1);
    uint8_t *ring = allocate(payload_ring_size(payload), 1);
    payload_fill_pattern(payload, pattern, SEED);
    for (uint64_t i = 0; i < messages; i++)
        memcpy(ring + payload_ring_offset(payload, i), pattern + payload_pattern_offset(i),
               payload->size);
    free(pattern);
    return ring;
}

TEST(right_data_passes_and_one_wrong_bit_does_not)
{
    uint64_t random = 1;
    for (int round = 0; round < 40; round++) {
        const struct payload payload = payload_of_size(1 + random_below(&random, 1U << round % 16));
        const uint64_t messages = 1 + random_below(&random, 3000);
        uint8_t *ring = ring_after(&payload, messages);
        const struct bw_verdict verdict = payload_check(&payload, ring, SEED, messages);
        assert_int_equal(verdict.wrong_bytes, 0);
        assert_int_equal(verdict.checked_bytes, SMALLER(messages, payload.slots) * payload.size);
        ring[payload_ring_offset(&payload, messages - 1) + random_below(&random, payload.size)] ^=
            4;
        assert_int_equal(payload_check(&payload, ring, SEED, messages).wrong_bytes, 1);
        free(ring);
    }
}

TEST(a_lost_write_leaves_data_that_is_wrong)
{
    static const uint32_t sizes[] = {256, 65536, 3 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct payload payload = payload_of_size(sizes[i]);
        const uint64_t messages = 2 * payload.slots + 1;
        uint8_t *ring = ring_after(&payload, messages - 1);
        assert_in_range(payload_check(&payload, ring, SEED, messages).wrong_bytes,
                        sizes[i] * 9 / 10, sizes[i]);
        free(ring);
    }
}

TEST(a_greeting_survives_the_wire)
{
    uint8_t bytes[GREETING_SIZE];
    struct greeting read;
    struct error error;
    greeting_encode(bytes, &sound);
    assert_memory_equal(bytes, "ibtopbw\1\0\0\0\1\0\0\0\x80\0\x10\0\0\1\0\0\0\0\0", 26);
    assert_true(greeting_decode(bytes, sizeof bytes, &read, &error));
    assert_int_equal(read.plan.count, sound.plan.count);
    assert_int_equal(read.seed, sound.seed);
    assert_int_equal(read.address, sound.address);
    assert_int_equal(read.key, sound.key);

    assert_false(greeting_decode(bytes, sizeof bytes - 1, &read, &error));
    assert_contains(error.text, "another protocol");
    bytes[7] = 9;
    assert_false(greeting_decode(bytes, sizeof bytes, &read, &error));
    assert_contains(error.text, "version 9");
}

TEST(a_plan_that_cannot_be_run_is_refused)
{
    static const struct bw_plan plans[] = {
        {.size = 0, .burst = 1, .signal_every = 1, .count = 1},
        {.size = BW_LARGEST_SIZE + 1, .burst = 1, .signal_every = 1, .count = 1},
        {.size = 1, .burst = BW_LARGEST_BURST + 1, .signal_every = 1, .count = 1},
        {.size = 1, .burst = 1, .signal_every = 0, .count = 1},
        {.size = 1, .burst = 1, .signal_every = 2, .count = 1},
        {.size = 1, .burst = 1, .signal_every = 1, .duration = -1},
    };
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        uint8_t bytes[GREETING_SIZE];
        struct error error;
        greeting_encode(bytes, &(struct greeting){.plan = plans[i]});
        assert_false(greeting_decode(bytes, sizeof bytes, &(struct greeting){0}, &error));
        assert_contains(error.text, "cannot be run");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_data_passes_and_one_wrong_bit_does_not),
        cmocka_unit_test(a_lost_write_leaves_data_that_is_wrong),
        cmocka_unit_test(a_greeting_survives_the_wire),
        cmocka_unit_test(a_plan_that_cannot_be_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
