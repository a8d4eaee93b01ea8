#include "ibtop/bw/protocol.h"

#include <string.h>

static const char magic[] = "ibtopbw";
/* Version 2 is spoken only for a plan that a server of version 1 would get wrong in silence. */
enum { MAGIC_SIZE = sizeof magic - 1, VERSION = 2 };
/* In one byte, with the service level. */
enum { SL_MASK = 0x0f, HAS_SL = 0x10, KNOWS_SCRATCH = 0x20, HAS_SCRATCH = 0x40 };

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
    put(&at, 1, greeting->plan.qps > 1 || greeting->plan.has_sl ? VERSION : 1);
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
    put(&at, 1,
        greeting->plan.sl | (greeting->plan.has_sl ? HAS_SL : 0U) |
            (greeting->knows_scratch ? KNOWS_SCRATCH : 0U) |
            (greeting->has_scratch ? HAS_SCRATCH : 0U));
    put(&at, 1, greeting->plan.qps);
}

static bool plan_is_sound(const struct bw_plan *plan)
{
    return plan->size > 0 && plan->size <= BW_LARGEST_SIZE && plan->burst <= BW_LARGEST_BURST &&
           plan->signal_every > 0 && plan->signal_every <= plan->burst &&
           plan->qps <= BW_MOST_QPS && (plan->count > 0 || plan->duration > 0);
}

bool greeting_decode(const void *bytes, size_t size, struct greeting *greeting, struct error *error)
{
    if (size < GREETING_SIZE || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        return FAIL(error, "it speaks another protocol than 'ibtop bw'");
    const uint8_t *at = (const uint8_t *)bytes + MAGIC_SIZE;
    const int version = (int)take(&at, 1);
    if (!version || version > VERSION)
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
    const uint64_t flags = take(&at, 1), qps = take(&at, 1);
    greeting->plan.sl = flags & SL_MASK;
    greeting->plan.has_sl = flags & HAS_SL;
    greeting->knows_scratch = flags & KNOWS_SCRATCH;
    greeting->has_scratch = flags & HAS_SCRATCH;
    greeting->plan.qps = qps ? (uint8_t)qps : 1;
    return greeting->refusal != REFUSAL_NONE || plan_is_sound(&greeting->plan) ||
           FAIL(error, "it asks for a test that cannot be run");
}

void setup_encode(uint8_t bytes[SETUP_SIZE], const struct setup *setup)
{
    bytes = mempcpy(bytes, setup->end.gids, sizeof setup->end.gids);
    put(&bytes, 2, setup->end.lid);
    put(&bytes, 1, setup->end.mtu);
    put(&bytes, 1, setup->end.tos);
    put(&bytes, 1, setup->end.is_ethernet);
    put(&bytes, 1, setup->end.needs_header);
    for (size_t i = 0; i <= BW_MOST_QPS; i++)
        put(&bytes, 4, setup->qpns[i]);
}

struct setup setup_decode(const uint8_t bytes[SETUP_SIZE])
{
    struct setup setup;
    memcpy(setup.end.gids, bytes, sizeof setup.end.gids);
    bytes += sizeof setup.end.gids;
    setup.end.lid = (uint16_t)take(&bytes, 2);
    setup.end.mtu = (uint8_t)take(&bytes, 1);
    setup.end.tos = (uint8_t)take(&bytes, 1);
    setup.end.is_ethernet = take(&bytes, 1);
    setup.end.needs_header = take(&bytes, 1);
    for (size_t i = 0; i <= BW_MOST_QPS; i++)
        setup.qpns[i] = (uint32_t)take(&bytes, 4);
    return setup;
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
