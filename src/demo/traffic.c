/*
 * A fluid model of a lossless network. Flows that want more than a link or a receiver can take
 * share it, and every port before that point waits for credits on their lane. Other flows on that
 * lane are slowed behind them, and so the wait spreads.
 */
#include <math.h>

#include "state.h"

enum { SHARING_ROUNDS = 5, SWITCH_TICK_BYTES = 8 };

static const float usable_share = 0.985F; /* flow control and framing take the rest */
static const float blocking = 0.5F; /* of a port's wait, what a bystander in its queue feels */
static const double words_per_gigabit = 1e9 / 8 / BYTES_PER_WORD;

static bool is_throttled(const struct demo_flow *flow)
{
    return flow->gbps < 0.999F * flow->wanted_gbps;
}

static void carry(struct demo *demo, const struct demo_flow *flow, float gbps)
{
    for (uint32_t i = 0; i < flow->path.length; i++)
        demo->loads.items[flow->path.hops[i]].carried += gbps;
}

static void measure_capacities(struct demo *demo)
{
    demo->loads.count = 0;
    VECTOR_RESERVE(&demo->loads, demo->counters.count);
    for (uint32_t port = 0; port < demo->counters.count; port++) {
        const struct port *wire = demo_wire(demo, port);
        float gbps = port_is_up(wire) ? (float)link_gbps(wire->rate) * usable_share : 0;
        demo->loads.items[port] = (struct demo_load){.line = gbps, .capacity = gbps};
    }
    for (uint32_t node = 0; node < demo->adapters; node++) {
        const struct port *wire = demo_wire(demo, demo_first_port(demo, node));
        float drain = demo_node(demo, node)->drain_gbps;
        if (drain > 0 && port_is_up(wire))
            demo->loads.items[wire->peer].capacity =
                fminf(drain, demo->loads.items[wire->peer].line);
    }
}

/* The hop with the least room, and by what factor its traffic could grow. */
static uint32_t tightest_hop(const struct demo *demo, const struct demo_flow *flow, float *room)
{
    uint32_t tightest = 0;
    *room = INFINITY;
    for (uint32_t i = 0; i < flow->path.length; i++) {
        const struct demo_load *load = &demo->loads.items[flow->path.hops[i]];
        if (load->capacity <= *room * load->carried) {
            *room = load->capacity / load->carried;
            tightest = i;
        }
    }
    return tightest;
}

/* Scales each flow by its tightest hop. No round leaves a hop over its capacity. */
static void share_capacity(struct demo *demo)
{
    VECTOR(struct share {
        struct demo_flow *flow;
        float gbps;
    })
    shares = {0};
    float room;
    for (size_t i = 0; i < demo->flows.count; i++) {
        tightest_hop(demo, &demo->flows.items[i], &room);
        if (room < 1)
            VECTOR_PUSH(&shares, (struct share){.flow = &demo->flows.items[i]});
    }
    for (int round = 0; round < SHARING_ROUNDS; round++) {
        for (size_t i = 0; i < shares.count; i++) {
            const struct demo_flow *flow = shares.items[i].flow;
            tightest_hop(demo, flow, &room);
            shares.items[i].gbps = fminf(flow->gbps * room, flow->wanted_gbps);
        }
        for (size_t i = 0; i < shares.count; i++) {
            struct demo_flow *flow = shares.items[i].flow;
            carry(demo, flow, shares.items[i].gbps - flow->gbps);
            flow->gbps = shares.items[i].gbps;
        }
    }
    free(shares.items);
}

/* A full link sends all the time, so it does not wait; the port before a slow receiver does. */
static void press_back(struct demo *demo, const struct demo_flow *flow)
{
    float room;
    uint32_t root = tightest_hop(demo, flow, &room);
    const struct demo_load *at_root = &demo->loads.items[flow->path.hops[root]];
    uint32_t waiting = at_root->capacity < at_root->line ? root + 1 : root;
    for (uint32_t i = 0; i < waiting; i++) {
        struct demo_load *load = &demo->loads.items[flow->path.hops[i]];
        load->held_back[flow->lane] += flow->wanted_gbps - flow->gbps;
        load->pressure[flow->lane] =
            fmaxf(load->pressure[flow->lane], 1 - flow->gbps / flow->wanted_gbps);
    }
}

/* The Gb/s that a lane loses. With a queue behind it, a port waits whenever it does not send. */
static float lost_gbps(const struct demo_load *load, unsigned lane)
{
    float idle = fmaxf(load->line - load->carried, 0);
    return fminf(idle, fmaxf(load->held_back[lane], idle * load->pressure[lane]));
}

static void block_bystander(struct demo *demo, struct demo_flow *flow)
{
    uint32_t worst = 0;
    float share = 0;
    for (uint32_t i = 0; i < flow->path.length; i++) {
        const struct demo_load *load = &demo->loads.items[flow->path.hops[i]];
        float felt = load->pressure[flow->lane] > 0 ? lost_gbps(load, flow->lane) / load->line : 0;
        if (felt > share) {
            share = felt;
            worst = i;
        }
    }
    if (share == 0)
        return;
    float loss = flow->gbps * share * blocking;
    flow->gbps -= loss;
    carry(demo, flow, -loss);
    for (uint32_t i = 0; i < worst; i++)
        demo->loads.items[flow->path.hops[i]].held_back[flow->lane] += loss;
}

static void settle(struct demo_meter *meter, double seconds)
{
    meter->total += meter->per_second * seconds;
    meter->per_second = 0;
}

static double ticks_per_gigabit(struct demo *demo, const struct port *port)
{
    const struct demo_node *node = demo_node(demo, port->node);
    unsigned bytes =
        node->tier == TIER_ADAPTER ? (node->agent.tick + 1U) * port->rate.lanes : SWITCH_TICK_BYTES;
    return 1e9 / 8 / bytes;
}

/* Bursts meet now and then on any link that is more than half full. */
static float burst_gbps(const struct demo_load *load)
{
    float excess = 2 * load->carried / load->line - 1;
    return excess > 0 ? 0.008F * excess * excess * load->line : 0;
}

static void set_wait(struct demo *demo, uint32_t port)
{
    const struct demo_load *load = &demo->loads.items[port];
    struct demo_counters *counts = &demo->counters.items[port];
    if (load->line == 0)
        return;
    float lost[DEMO_LANES] = {lost_gbps(load, LANE_COMPUTE), lost_gbps(load, LANE_STORAGE)};
    float sum = lost[LANE_COMPUTE] + lost[LANE_STORAGE],
          idle = fmaxf(load->line - load->carried, 0);
    for (unsigned lane = 0; sum > idle && lane < DEMO_LANES; lane++)
        lost[lane] *= idle / sum;
    bool stores = counts->sent[LANE_STORAGE].per_second > counts->sent[LANE_COMPUTE].per_second;
    lost[stores ? LANE_STORAGE : LANE_COMPUTE] += burst_gbps(load);
    for (unsigned lane = 0; lane < DEMO_LANES; lane++)
        if (lost[lane] > 0)
            counts->waited[lane].per_second =
                lost[lane] * ticks_per_gigabit(demo, demo_wire(demo, port));
}

static void set_meters(struct demo *demo)
{
    struct demo_counters *counts = demo->counters.items;
    double seconds = to_seconds(demo->time - demo->settled_at);
    demo->settled_at = demo->time;
    for (uint32_t port = 0; port < demo->counters.count; port++) {
        settle(&counts[port].received, seconds);
        for (unsigned lane = 0; lane < DEMO_LANES; lane++) {
            settle(&counts[port].sent[lane], seconds);
            settle(&counts[port].waited[lane], seconds);
        }
    }
    for (size_t i = 0; i < demo->flows.count; i++) {
        const struct demo_flow *flow = &demo->flows.items[i];
        for (uint32_t hop = 0; hop < flow->path.length; hop++)
            counts[flow->path.hops[hop]].sent[flow->lane].per_second +=
                flow->gbps * words_per_gigabit;
    }
    for (uint32_t port = 0; port < demo->counters.count; port++) {
        if (!port_is_up(demo_wire(demo, port)))
            continue;
        const struct demo_meter *sent = counts[port].sent;
        counts[demo_wire(demo, port)->peer].received.per_second =
            sent[LANE_COMPUTE].per_second + sent[LANE_STORAGE].per_second;
        set_wait(demo, port);
    }
}

void demo_move_traffic(struct demo *demo)
{
    struct demo_flow *flows = demo->flows.items;
    if (!demo->flows.count)
        return;
    measure_capacities(demo);
    demo_set_demand(demo);
    for (size_t i = 0; i < demo->flows.count; i++)
        carry(demo, &flows[i], flows[i].gbps);
    share_capacity(demo);
    for (size_t i = 0; i < demo->flows.count; i++)
        if (is_throttled(&flows[i]))
            press_back(demo, &flows[i]);
    for (size_t i = 0; i < demo->flows.count; i++)
        if (!is_throttled(&flows[i]))
            block_bystander(demo, &flows[i]);
    set_meters(demo);
}
