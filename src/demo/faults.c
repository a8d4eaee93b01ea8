/*
 * Plants faults, each at a place of its own. A planter changes a cable, a host or what is sent;
 * the wait and the traffic follow from that. Its strength runs from 0, mild, to 1.
 */
#include <math.h>

#include "ibtop/base/random.h"
#include "state.h"

enum { PLACING_TRIES = 200, CROWD = 12 };

/* Late enough for the baseline to have seen the fabric whole. */
static const nanoseconds onset = 500 * MILLISECOND;

static uint32_t pick(struct demo *demo, uint32_t limit)
{
    return random_below(&demo->random, limit);
}

static double between(double least, double most, double strength)
{
    return least * pow(most / least, strength);
}

static void note(struct demo *demo, const char *kind, uint32_t port)
{
    VECTOR_PUSH(&demo->faults, (struct demo_fault){kind, demo_port_at(demo->wiring, port)});
}

void demo_note_node(struct demo *demo, const char *kind, uint32_t node)
{
    VECTOR_PUSH(&demo->faults, (struct demo_fault){kind, {node_at(demo->wiring, node)->guid, 0}});
}

static uint32_t peer_of(struct demo *demo, uint32_t port)
{
    return demo_wire(demo, port)->peer;
}

static uint32_t leaf_of(struct demo *demo, uint32_t adapter)
{
    return demo_neighbour(demo, demo_first_port(demo, adapter));
}

static uint32_t busy_adapters(const struct demo *demo)
{
    const struct demo_workload *last = &demo->jobs.items[demo->jobs.count - 1];
    return (last->first_host + last->host_count) * demo->rails;
}

/* An adapter whose host and leaf have no fault yet, as far as the fabric's size allows. */
static uint32_t claim_adapter_among(struct demo *demo, uint32_t first, uint32_t end)
{
    uint32_t adapter = first;
    for (int try = 0; try < PLACING_TRIES; try++) {
        adapter = first + pick(demo, end - first);
        if (!demo_node(demo, adapter)->spoken_for &&
            (try > PLACING_TRIES / 2 || !demo_node(demo, leaf_of(demo, adapter))->spoken_for))
            break;
    }
    demo_node(demo, adapter)->spoken_for = demo_node(demo, leaf_of(demo, adapter))->spoken_for =
        true;
    for (uint32_t rail = 0; adapter < demo->hosts * demo->rails && rail < demo->rails; rail++)
        demo_node(demo, adapter - adapter % demo->rails + rail)->spoken_for = true;
    return adapter;
}

/* In a job, and not on the host that ibtop runs on. */
static uint32_t claim_adapter(struct demo *demo)
{
    return claim_adapter_among(demo, demo->rails, busy_adapters(demo));
}

static uint32_t claim_host_cable(struct demo *demo)
{
    return peer_of(demo, demo_first_port(demo, claim_adapter(demo)));
}

static uint32_t count_uplinks(struct demo *demo, uint32_t leaf)
{
    uint32_t count = 0;
    while (count < DEMO_UPLINKS &&
           demo_wire(demo, demo_first_port(demo, leaf) + DEMO_UPLINKS + count)->cabled)
        count++;
    return count;
}

static uint32_t any_uplink(struct demo *demo, uint32_t leaf)
{
    return demo_first_port(demo, leaf) + DEMO_UPLINKS + pick(demo, count_uplinks(demo, leaf));
}

/* A leaf's port, towards a host or towards a spine. */
static uint32_t claim_cable(struct demo *demo)
{
    uint32_t port = claim_host_cable(demo);
    return pick(demo, 2) ? port : any_uplink(demo, demo_wire(demo, port)->node);
}

static uint32_t claim_cable_end(struct demo *demo)
{
    uint32_t port = claim_cable(demo);
    return pick(demo, 3) ? port : peer_of(demo, port);
}

static void damage(struct demo *demo, uint32_t port, double strength)
{
    double symbols = between(2, 300, strength);
    *demo_pace(demo, port, SYMBOL_ERRORS) = symbols;
    *demo_pace(demo, port, RCV_ERRORS) = symbols / 4;
    *demo_pace(demo, port, RCV_PHYSICAL_ERRORS) = symbols / 4;
    *demo_pace(demo, port, LINK_RECOVERIES) = symbols / 4000;
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, 1, 3e-7, 4, .damages = true});
    note(demo, "bad-cable", port);
}

void plant_bad_cable(struct demo *demo, double strength)
{
    damage(demo, claim_cable_end(demo), strength);
}

/* Each flow doubles, and is spread over the planes. Then one plane is damaged, and one lost. */
void plant_on_planes(struct demo *demo, double strength)
{
    for (size_t i = 0, count = demo->flows.count; i < count; i++) {
        demo->flows.items[i].peak_gbps *= 2.0F / DEMO_PLANES;
        struct demo_flow flow = demo->flows.items[i];
        for (flow.plane = 1; flow.plane < DEMO_PLANES; flow.plane++)
            VECTOR_PUSH(&demo->flows, flow);
    }
    const uint32_t damaged = demo_first_port(demo, claim_adapter(demo)) + 1;
    const uint32_t lost = demo_first_port(demo, claim_adapter(demo)) + 2;
    damage(demo, peer_of(demo, damaged), strength);
    demo_unplug(demo, lost);
    note(demo, "degraded", peer_of(demo, lost - 2));
}

/* The hop at which the flow enters this port, or the path's length. */
static uint32_t hop_into(struct demo *demo, const struct demo_flow *flow, uint32_t port)
{
    uint32_t hop = 0;
    while (hop < flow->path.length && flow->path.hops[hop] != peer_of(demo, port))
        hop++;
    return hop;
}

/* A switch has begun to forward a packet when it finds the damage, so it marks it as bad. */
static void forward_damage(struct demo *demo, uint32_t port, double packets_per_second)
{
    double carried = demo->loads.items[peer_of(demo, port)].carried;
    for (size_t i = 0; i < demo->flows.count; i++) {
        const struct demo_flow *flow = &demo->flows.items[i];
        for (uint32_t hop = hop_into(demo, flow, port) + 1; hop < flow->path.length; hop++)
            *demo_pace(demo, peer_of(demo, flow->path.hops[hop]), RCV_REMOTE_ERRORS) +=
                packets_per_second * flow->gbps / carried;
    }
}

void demo_spread_damage(struct demo *demo)
{
    for (uint32_t port = 0; port < demo->counters.count; port++) {
        double damaged =
            demo->counters.items[port].adjustments.count ? *demo_pace(demo, port, RCV_ERRORS) : 0;
        if (damaged > 0)
            forward_damage(demo, port, damaged);
    }
}

void plant_flapping(struct demo *demo, double strength)
{
    uint32_t port = claim_cable(demo);
    nanoseconds period = from_seconds(between(4, 1.5, strength));
    nanoseconds outage = from_seconds(between(0.2, 0.9, random_unit(&demo->random)));
    demo_cue(demo, (struct demo_cue){onset, period, demo_unplug, port});
    demo_cue(demo, (struct demo_cue){onset + outage, period, demo_plug, port});
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, .down_reason = 5});
    note(demo, "flapping", port);
}

void plant_degraded(struct demo *demo, double strength)
{
    static const struct link_rate rates[] = {
        {2, SPEED_NDR}, {4, SPEED_HDR}, {4, SPEED_EDR}, {1, SPEED_NDR}};
    uint32_t port = claim_cable(demo);
    demo_train(demo, port, rates[(size_t)(strength * 3.99)]);
    note(demo, "degraded", port);
}

void plant_link_down(struct demo *demo, double strength)
{
    uint32_t port = claim_cable(demo);
    nanoseconds delay = from_seconds(1 - strength);
    demo_cue(demo, (struct demo_cue){.at = onset + delay, .action = demo_unplug, .subject = port});
    note(demo, "link-down", port);
}

/* As if the cable had never been there: no counter tells of it. */
static void leave_out(struct demo *demo, uint32_t port)
{
    demo_wire(demo, port)->state = demo_wire(demo, peer_of(demo, port))->state = LINK_DOWN;
}

void plant_miscabled(struct demo *demo, double strength)
{
    (void)strength;
    uint32_t one = claim_host_cable(demo), other = claim_host_cable(demo);
    if (one == other) /* the smallest fabric has no second one to spare */
        other = peer_of(demo, DEMO_ORIGIN);
    uint32_t ones_adapter = peer_of(demo, one), others_adapter = peer_of(demo, other);
    leave_out(demo, one);
    leave_out(demo, other);
    demo_join(demo, one, others_adapter);
    demo_join(demo, other, ones_adapter);
    note(demo, "miscabled", one);
    note(demo, "miscabled", other);
}

void plant_missing(struct demo *demo, double strength)
{
    (void)strength;
    uint32_t port = claim_host_cable(demo);
    leave_out(demo, port);
    note(demo, "missing", port);
}

void plant_rail_missing(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t adapter = claim_adapter(demo), first = adapter - adapter % demo->rails;
    leave_out(demo, demo_first_port(demo, adapter));
    demo_note_node(demo, "rail-missing", first + (adapter == first));
}

void plant_uplinks_short(struct demo *demo, double strength)
{
    uint32_t leaf = leaf_of(demo, claim_adapter(demo));
    for (int lost = (int)(strength * count_uplinks(demo, leaf) / 8); lost >= 0; lost--)
        leave_out(demo, any_uplink(demo, leaf));
    demo_note_node(demo, "uplinks-short", leaf);
}

/* A busy adapter on another leaf, if there is one. */
static uint32_t distant_sender(struct demo *demo, uint32_t leaf)
{
    uint32_t sender = 0;
    for (int try = 0; try < PLACING_TRIES; try++) {
        sender = pick(demo, busy_adapters(demo));
        if (leaf_of(demo, sender) != leaf && !demo_node(demo, sender)->spoken_for)
            break;
    }
    return sender;
}

/* Many hosts write a checkpoint to one storage server. */
static uint32_t crowd_a_store(struct demo *demo, double excess)
{
    uint32_t store = claim_adapter_among(demo, demo->hosts * demo->rails, demo->adapters);
    const struct port *port = demo_wire(demo, demo_first_port(demo, store));
    double gbps = excess * link_gbps(port->rate) / CROWD;
    for (int i = 0; i < CROWD; i++)
        demo_add_flow(demo, distant_sender(demo, leaf_of(demo, store)), store, gbps)->lane =
            LANE_STORAGE;
    return port->peer;
}

/* The routes to many hosts of one leaf all come down the same cable. */
static uint32_t crowd_a_cable(struct demo *demo, double excess)
{
    uint32_t leaf = leaf_of(demo, claim_adapter(demo)), uplink = any_uplink(demo, leaf);
    double gbps = excess * link_gbps(demo_wire(demo, uplink)->rate) / (2 * CROWD);
    for (uint32_t i = 0, added = 0; added < 2 * CROWD; i = (i + 1) % demo->adapters) {
        if (leaf_of(demo, i) != leaf)
            continue;
        uint32_t sender = distant_sender(demo, leaf);
        if (sender != i)
            demo_add_flow(demo, sender, i, gbps)->via = uplink;
        added++;
    }
    return peer_of(demo, uplink);
}

void plant_congestion_root(struct demo *demo, double strength)
{
    double excess = between(1.4, 2.5, strength);
    bool has_stores = demo->adapters > demo->hosts * demo->rails;
    note(demo, "congestion-root",
         has_stores && pick(demo, 2) ? crowd_a_store(demo, excess) : crowd_a_cable(demo, excess));
}

void plant_slow_receiver(struct demo *demo, double strength)
{
    uint32_t adapter = claim_adapter(demo);
    demo_node(demo, adapter)->drain_gbps = (float)between(70, 15, strength);
    note(demo, "slow-receiver", peer_of(demo, demo_first_port(demo, adapter)));
}

void plant_discards(struct demo *demo, double strength)
{
    static const enum counter causes[] = {HEAD_OF_QUEUE_DISCARDS, LIFETIME_DISCARDS, MTU_DISCARDS};
    uint32_t port = claim_cable(demo);
    double packets = between(2, 200, strength);
    *demo_pace(demo, port, XMIT_DISCARDS) = packets;
    *demo_pace(demo, port, causes[pick(demo, COUNT_OF(causes))]) = packets;
    note(demo, "discards", port);
}

void plant_rail_imbalance(struct demo *demo, double strength)
{
    uint32_t adapter = claim_adapter(demo);
    for (size_t i = 0; i < demo->flows.count; i++) {
        struct demo_flow *flow = &demo->flows.items[i];
        if (flow->from == adapter || flow->to == adapter)
            flow->peak_gbps *= (float)between(0.5, 0.1, strength);
    }
    note(demo, "rail-imbalance", demo_first_port(demo, adapter));
}

void plant_unreachable(struct demo *demo, double strength)
{
    uint32_t adapter = claim_adapter(demo);
    nanoseconds delay = from_seconds(1 - strength);
    demo_cue(demo, (struct demo_cue){.at = onset + delay, .action = demo_mute, .subject = adapter});
    note(demo, "unreachable", demo_first_port(demo, adapter));
}

static void delay_answers(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->agent.latency = 25 * MILLISECOND;
}

static void end_delay(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->agent.latency = 0;
}

/* A leaf answers slowly for the first half of every minute. That is no fault of the fabric's. */
void plant_slow_agent(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t leaf = demo_neighbour(demo, demo_first_port(demo, claim_adapter(demo)));
    delay_answers(demo, leaf);
    demo_cue(demo, (struct demo_cue){30 * SECOND, 60 * SECOND, end_delay, leaf});
    demo_cue(demo, (struct demo_cue){60 * SECOND, 60 * SECOND, delay_answers, leaf});
}

/* Every node has its own M_Key, and one adapter's is not on file. */
void plant_keys(struct demo *demo, double strength)
{
    (void)strength;
    for (uint32_t node = 0; node < demo->nodes.count; node++)
        demo_node(demo, node)->agent.m_key = random_next(&demo->random) | 1;
    demo->forgotten = claim_adapter(demo);
    note(demo, "unreachable", peer_of(demo, demo_first_port(demo, demo->forgotten)));
}

void plant_counter_full(struct demo *demo, double strength)
{
    uint32_t port = demo_first_port(demo, claim_adapter(demo));
    demo_raise(demo, port, strength < 0.5 ? RCV_ERRORS : SYMBOL_ERRORS, UINT16_MAX);
    note(demo, "counter-full", port);
}

void plant_old_errors(struct demo *demo, double strength)
{
    uint32_t port = claim_cable_end(demo);
    demo_raise(demo, port, SYMBOL_ERRORS, (uint64_t)between(20, 5000, strength));
    demo_raise(demo, port, LINK_RECOVERIES, 1 + pick(demo, 4));
    note(demo, "old-errors", port);
}

void plant_threshold(struct demo *demo, double strength)
{
    uint32_t port = claim_cable(demo);
    demo_raise(demo, port, RCV_RELAY_ERRORS, (uint64_t)between(2, 50, strength) * DEMO_RELAY_LIMIT);
    note(demo, "threshold", port);
}

void plant_marginal_link(struct demo *demo, double strength)
{
    const uint32_t port = claim_cable_end(demo);
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, 2, between(5e-5, 2e-4, strength), 6});
    note(demo, "marginal-link", port);
}

static void start_symbol_errors(struct demo *demo, uint32_t port)
{
    *demo_pace(demo, port, SYMBOL_ERRORS) = 2;
}

/* One lane grows worse, until FEC can no longer hide it. */
void plant_declining(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t port = claim_cable_end(demo);
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, 3, 1e-8, 3, 16, .damages = true});
    demo_cue(demo, (struct demo_cue){DEMO_DECLINE_SECONDS * SECOND, 0, start_symbol_errors, port});
    note(demo, "marginal-link", port);
}

void plant_module_alarm(struct demo *demo, double strength)
{
    const uint32_t port = demo_first_port(demo, claim_adapter(demo));
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, .celsius = between(81, 90, strength)});
    note(demo, "module-alarm", port);
}

static void replace_module(struct demo *demo, uint32_t port)
{
    VECTOR_PUSH(&demo->optics, (struct demo_optics){port, .replacements = 1});
    demo_plug(demo, port);
}

void plant_module_change(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t port = demo_first_port(demo, claim_adapter(demo));
    demo_cue(demo, (struct demo_cue){8 * SECOND, 0, demo_unplug, port});
    demo_cue(demo, (struct demo_cue){10 * SECOND, 0, replace_module, port});
}

void plant_overheating(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t leaf = leaf_of(demo, claim_adapter(demo));
    demo_node(demo, leaf)->overheats = true;
    demo_note_node(demo, "overheating", leaf);
}

void plant_firmware(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t adapter = claim_adapter(demo);
    demo_node(demo, adapter)->has_old_firmware = true;
    demo_note_node(demo, "firmware", adapter);
}
