#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/bw/numa.h"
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
    uint8_t *ring = allocate(payload_ring_size(payload, false), 1);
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

TEST(writes_that_land_in_any_order_leave_the_right_data)
{
    static const uint32_t sizes[] = {1, 65536, 3 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const struct payload payload = payload_of_size(sizes[i]);
        const uint64_t messages = 3 * payload.slots + 1;
        uint8_t *pattern = allocate(payload_pattern_size(&payload), 1);
        uint8_t *ring = allocate(payload_ring_size(&payload, true), 1);
        payload_fill_pattern(&payload, pattern, SEED);
        for (uint64_t message = messages; message-- > 0;)
            memcpy(ring + payload_offset_apart(&payload, message, messages),
                   pattern + payload_pattern_offset(message), payload.size);
        assert_int_equal(payload_check(&payload, ring, SEED, messages).wrong_bytes, 0);
        free(pattern);
        free(ring);
    }
}

static struct numa_binding bind_to(const char *node, int cpu)
{
    char folder[] = "/tmp/ibtop-numa-XXXXXX", paths[3][PATH_MAX];
    assert_non_null(mkdtemp(folder));
    assert_int_equal(mkdir(text_format(paths[0], PATH_MAX, "%s/device", folder), 0700), 0);
    FILE *file = fopen(text_format(paths[1], PATH_MAX, "%s/numa_node", paths[0]), "w");
    fprintf(file, "%s\n", node);
    fclose(file);
    file = fopen(text_format(paths[2], PATH_MAX, "%s/local_cpulist", paths[0]), "w");
    fprintf(file, "1000-1010,%d\n", cpu);
    fclose(file);
    const struct numa_binding binding = numa_bind(folder);
    for (size_t i = COUNT_OF(paths); i-- > 0;)
        remove(paths[i]);
    remove(folder);
    return binding;
}

TEST(it_keeps_to_the_allowed_cpus_next_to_the_adapter)
{
    cpu_set_t before, now;
    const int cpu = sched_getcpu();
    sched_getaffinity(0, sizeof before, &before);
    assert_true(bind_to("-1", cpu).node < 0 && bind_to("1", 1020).node < 0);
    const struct numa_binding binding = bind_to("3", cpu);
    sched_getaffinity(0, sizeof now, &now);
    assert_true(binding.node == 3 && CPU_COUNT(&now) == 1 && CPU_ISSET((size_t)cpu, &now));
    numa_unbind(&binding);
    sched_getaffinity(0, sizeof now, &now);
    assert_true(CPU_EQUAL(&now, &before));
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
        cmocka_unit_test(writes_that_land_in_any_order_leave_the_right_data),
        cmocka_unit_test(it_keeps_to_the_allowed_cpus_next_to_the_adapter),
        cmocka_unit_test(a_greeting_survives_the_wire),
        cmocka_unit_test(a_plan_that_cannot_be_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
