/* Counters as functions of time: what the traffic causes, plus what was done to them. */
#include "state.h"

enum { PACKETS_PER_MULTICAST = 1 << 20, WORDS_PER_FLOW_PACKET = 16384 };

static uint64_t read_meter(struct demo_meter meter, nanoseconds elapsed)
{
    return (uint64_t)(meter.total + meter.per_second * to_seconds(elapsed));
}

static uint64_t read_lanes(const struct demo_meter meters[DEMO_LANES], nanoseconds elapsed)
{
    return read_meter(meters[LANE_COMPUTE], elapsed) + read_meter(meters[LANE_STORAGE], elapsed);
}

static uint64_t lane_traffic(const struct demo_counters *counts, enum counter counter,
                             nanoseconds elapsed)
{
    unsigned lane = (counter - VL_PACKETS) % VL_COUNT;
    if (lane >= DEMO_LANES)
        return 0;
    switch (counter - lane) {
    case VL_PACKETS:
        return read_meter(counts->sent[lane], elapsed) / DEMO_PACKET_WORDS;
    case VL_DATA:
        return read_meter(counts->sent[lane], elapsed);
    case VL_WAIT:
        return read_meter(counts->waited[lane], elapsed);
    default:
        return 0;
    }
}

static uint64_t traffic(const struct demo_counters *counts, enum counter counter,
                        nanoseconds elapsed)
{
    if (counter < ERROR_COUNTERS)
        return 0;
    if (counter >= VL_PACKETS)
        return lane_traffic(counts, counter, elapsed);
    if (counter == XMIT_WAIT)
        return read_lanes(counts->waited, elapsed);

    bool outgoing = counter == XMIT_DATA || counter == XMIT_PACKETS || counter == XMIT_UNICAST ||
                    counter == XMIT_MULTICAST || counter == XMIT_FLOW_PACKETS;
    uint64_t words =
        outgoing ? read_lanes(counts->sent, elapsed) : read_meter(counts->received, elapsed);
    uint64_t packets = words / DEMO_PACKET_WORDS;
    switch (counter) {
    case XMIT_DATA:
    case RCV_DATA:
    case OP_RCV_DATA:
        return words;
    case XMIT_PACKETS:
    case RCV_PACKETS:
    case OP_RCV_PACKETS:
        return packets;
    case XMIT_UNICAST:
    case RCV_UNICAST:
        return packets - packets / PACKETS_PER_MULTICAST;
    case XMIT_MULTICAST:
    case RCV_MULTICAST:
        return packets / PACKETS_PER_MULTICAST;
    case XMIT_FLOW_PACKETS:
    case RCV_FLOW_PACKETS:
        return words / WORDS_PER_FLOW_PACKET;
    default:
        return 0;
    }
}

static struct demo_adjustment *find_adjustment(const struct demo_counters *counts,
                                               enum counter counter)
{
    for (size_t i = 0; i < counts->adjustments.count; i++)
        if (counts->adjustments.items[i].counter == counter)
            return &counts->adjustments.items[i];
    return NULL;
}

static struct demo_adjustment *adjust(struct demo *demo, uint32_t port, enum counter counter)
{
    struct demo_counters *counts = &demo->counters.items[port];
    struct demo_adjustment *found = find_adjustment(counts, counter);
    if (found)
        return found;
    VECTOR_PUSH(&counts->adjustments, (struct demo_adjustment){.counter = counter});
    return &counts->adjustments.items[counts->adjustments.count - 1];
}

uint64_t demo_count(const struct demo *demo, uint32_t port, enum counter counter)
{
    const struct demo_counters *counts = &demo->counters.items[port];
    const struct demo_adjustment *extra = find_adjustment(counts, counter);
    return traffic(counts, counter, demo->time - demo->settled_at) +
           (extra ? extra->added + read_meter(extra->meter, demo->time - extra->since) : 0);
}

uint64_t demo_holding(const struct demo *demo, uint32_t port, enum counter counter, bool extended)
{
    const struct demo_adjustment *extra = find_adjustment(&demo->counters.items[port], counter);
    struct demo_mark mark = extra ? extra->marks[extended] : (struct demo_mark){0};
    uint64_t rise = demo_count(demo, port, counter) - mark.truth;
    return mark.held + SMALLER(rise, UINT64_MAX - mark.held);
}

void demo_hold(struct demo *demo, uint32_t port, enum counter counter, bool extended,
               uint64_t value)
{
    if (demo_holding(demo, port, counter, extended) == value)
        return;
    struct demo_mark mark = {demo_count(demo, port, counter), value};
    adjust(demo, port, counter)->marks[extended] = mark;
}

void demo_raise(struct demo *demo, uint32_t port, enum counter counter, uint64_t amount)
{
    adjust(demo, port, counter)->added += amount;
}

double *demo_pace(struct demo *demo, uint32_t port, enum counter counter)
{
    struct demo_adjustment *extra = adjust(demo, port, counter);
    extra->meter.total += extra->meter.per_second * to_seconds(demo->time - extra->since);
    extra->since = demo->time;
    return &extra->meter.per_second;
}

void demo_wipe(struct demo *demo, uint32_t port)
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        demo_hold(demo, port, counter, false, 0);
        if (counter < CORE_COUNTERS)
            demo_hold(demo, port, counter, true, 0);
    }
}
