#include "ibtop/bw/protocol.h"

#include <string.h>

static const char magic[] = "ibtopbw";
enum { MAGIC_SIZE = sizeof magic - 1, VERSION = 1 };

/* Numbers travel with their highest byte first. */
static void put(uint8_t **at, size_t size, uint64_t value)
{
    while (size-- > 0)
        *(*at)++ = (uint8_t)(value >> 8 * size);
}

static uint64_t take(const uint8_t **at, size_t size)
{
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | *(*at)++;
    return value;
}

void greeting_encode(uint8_t bytes[GREETING_SIZE], const struct greeting *greeting)
{
    memset(bytes, 0, GREETING_SIZE);
    uint8_t *at = mempcpy(bytes, magic, MAGIC_SIZE);
    put(&at, 1, VERSION);
    put(&at, 1, greeting->refusal);
    put(&at, 1, greeting->plan.both_ways);
    put(&at, 4, greeting->plan.size);
    put(&at, 2, greeting->plan.burst);
    put(&at, 2, greeting->plan.signal_every);
    put(&at, 8, greeting->plan.count);
    put(&at, 8, (uint64_t)greeting->plan.duration);
    put(&at, 8, greeting->seed);
    put(&at, 8, greeting->address);
    put(&at, 4, greeting->key);
}

static bool plan_is_sound(const struct bw_plan *plan)
{
    return plan->size > 0 && plan->size <= BW_LARGEST_SIZE && plan->burst <= BW_LARGEST_BURST &&
           plan->signal_every > 0 && plan->signal_every <= plan->burst &&
           (plan->count > 0 || plan->duration > 0);
}

bool greeting_decode(const void *bytes, size_t size, struct greeting *greeting, struct error *error)
{
    if (size < GREETING_SIZE || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return FAIL(error, "it speaks another protocol than 'ibtop bw'");
    const uint8_t *at = (const uint8_t *)bytes + MAGIC_SIZE;
    const int version = (int)take(&at, 1);
    if (version != VERSION)
        return FAIL(error, "it speaks version %d of the protocol, and this ibtop version %d",
                    version, VERSION);
    greeting->refusal = (enum refusal)take(&at, 1);
    greeting->plan.both_ways = take(&at, 1);
    greeting->plan.size = (uint32_t)take(&at, 4);
    greeting->plan.burst = (uint16_t)take(&at, 2);
    greeting->plan.signal_every = (uint16_t)take(&at, 2);
    greeting->plan.count = take(&at, 8);
    greeting->plan.duration = (nanoseconds)take(&at, 8);
    greeting->seed = take(&at, 8);
    greeting->address = take(&at, 8);
    greeting->key = (uint32_t)take(&at, 4);
    return greeting->refusal != REFUSAL_NONE || plan_is_sound(&greeting->plan) ||
           FAIL(error, "it asks for a test that cannot be run");
}

void totals_encode(uint8_t bytes[NOTE_SIZE], const struct totals *totals)
{
    put(&bytes, 8, totals->writes.messages);
    put(&bytes, 8, totals->writes.completions);
    put(&bytes, 8, totals->writes.polls);
    put(&bytes, 8, (uint64_t)totals->writes.elapsed);
    put(&bytes, 1, totals->cut_short);
}

struct totals totals_decode(const uint8_t bytes[NOTE_SIZE])
{
    struct totals totals;
    totals.writes.messages = take(&bytes, 8);
    totals.writes.completions = take(&bytes, 8);
    totals.writes.polls = take(&bytes, 8);
    totals.writes.elapsed = (nanoseconds)take(&bytes, 8);
    totals.cut_short = take(&bytes, 1);
    return totals;
}

void verdict_encode(uint8_t bytes[NOTE_SIZE], const struct bw_verdict *verdict)
{
    put(&bytes, 8, verdict->checked_bytes);
    put(&bytes, 8, verdict->wrong_bytes);
}

struct bw_verdict verdict_decode(const uint8_t bytes[NOTE_SIZE])
{
    struct bw_verdict verdict;
    verdict.checked_bytes = take(&bytes, 8);
    verdict.wrong_bytes = take(&bytes, 8);
    return verdict;
}
