/* What hardware does and the demo agent does not, staged between the sweep and that agent. */
#include <infiniband/mad.h>
#include <string.h>

#include "support/swept.h"

/* It sees each request before the agent, and may change it. */
typedef void meddler(struct swept *swept, uint16_t lid, uint8_t *mad);

static struct {
    struct transport demo, meddled;
    struct swept *swept;
    meddler *meddle;
    unsigned seen;
    nanoseconds get_at, set_at;
} wire;

static bool send_meddled(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                         nanoseconds timeout)
{
    uint8_t copy[MAD_BYTES];
    memcpy(copy, mad, sizeof copy);
    wire.meddle(wire.swept, to->lid, copy);
    return wire.demo.send(context, to, copy, timeout);
}

static void start_meddled(struct swept *swept, meddler *meddle)
{
    struct error error;
    wire.demo = wire.meddled = *demo_transport(swept->demo);
    wire.swept = swept;
    wire.meddle = meddle;
    wire.seen = 0;
    swept->fabric = fabric_open(&wire.meddled, &swept->settings, NULL, &swept->progress, &error);
    swept_advance(swept, 1);
    wire.meddled.send = send_meddled;
}

static bool is_set(uint8_t *mad)
{
    return mad_get_field(mad, 0, IB_MAD_METHOD_F) == IB_MAD_METHOD_SET;
}

static bool is_about(uint8_t *mad, enum attribute attribute)
{
    return mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == IB_PERFORMANCE_CLASS &&
           mad_get_field(mad, 0, IB_MAD_ATTRID_F) == attributes[attribute].id;
}

static void clear_adapter(struct swept *swept, enum counter_group groups)
{
    swept_clear(swept, swept_order(swept, swept->adapter, groups), 1, CLEAR_DONE);
}

static void silence_leaf_midway(struct swept *swept, uint16_t lid, uint8_t *mad)
{
    if (lid == swept_port(swept, swept->leaf)->lid && is_about(mad, ATTRIBUTE_EXTENDED) &&
        ++wire.seen == 2)
        demo_silence(swept->demo, swept->leaf.guid, true);
}

SWEPT_TEST(a_switch_that_dies_while_it_is_read_is_not_waited_for_at_each_port)
{
    swept->settings.node_window = 1;
    start_meddled(swept, silence_leaf_midway);
    swept_advance(swept, 1);
    assert_int_equal(wire.seen, 1 + 5 * 2); /* five requests, each tried twice */
    demo_silence(swept->demo, swept->leaf.guid, false);
    swept_advance(swept, 3);
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
}

static void note_opcode(struct swept *swept, uint16_t lid, uint8_t *mad)
{
    (void)swept;
    (void)lid;
    if (mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) != IB_PERFORMANCE_CLASS)
        return;
    const bool by_opcode = is_about(mad, ATTRIBUTE_OP_RCV) || is_about(mad, ATTRIBUTE_VL_PACKETS) ||
                           is_about(mad, ATTRIBUTE_VL_DATA);
    assert_int_equal(mad[IB_PC_DATA_OFFS], by_opcode ? 0xff : 0);
    wire.seen += by_opcode;
}

SWEPT_TEST(lane_traffic_is_asked_for_all_opcodes)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->adapter.guid);
    agent.unsupported = agent.unanswered = 0;
    demo_set_agent(swept->demo, swept->adapter.guid, agent);
    start_meddled(swept, note_opcode);
    clear_adapter(swept, GROUP_TRAFFIC);
    assert_int_equal(wire.seen, 3 * 2); /* a Get and a Set of each */
}

static void clear_both_widths(struct swept *swept, uint16_t lid, uint8_t *mad)
{
    (void)lid;
    if (is_set(mad) && is_about(mad, ATTRIBUTE_COUNTERS) &&
        mad_get_field(mad, IB_PC_DATA_OFFS, IB_PC_COUNTER_SELECT_F) & 0x1000)
        demo_set(swept->demo, swept->adapter, XMIT_DATA, 0);
}

SWEPT_TEST(one_counter_behind_both_widths_is_read_before_it_is_cleared)
{
    swept->settings.node_window = 1;
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 500);
    start_meddled(swept, clear_both_widths);
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 70);
    clear_adapter(swept, GROUP_ALL);
    assert_delta(swept, swept->adapter, XMIT_DATA, 70);
    assert_int_equal(demo_held(swept->demo, swept->adapter, ATTRIBUTE_COUNTERS, XMIT_DATA), 0);
}

SWEPT_TEST(traffic_that_the_mlx5_agent_keeps_through_a_clear_is_not_counted_again)
{
    swept_set_masks(swept, swept->adapter.guid, DEMO_HAS_EXTENDED, 0);
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 5000);
    swept_start(swept);
    clear_adapter(swept, GROUP_TRAFFIC);
    demo_set(swept->demo, swept->adapter, XMIT_DATA, 5000);
    swept_advance(swept, 1);
    assert_int_equal(swept_measure(swept, swept->adapter, XMIT_DATA).status, STATUS_FIRST);
    assert_int_equal(swept_measure(swept, swept->adapter, XMIT_DATA).total.value, 5000);
}

static void time_get_and_set(struct swept *swept, uint16_t lid, uint8_t *mad)
{
    if (lid == swept_port(swept, swept->adapter)->lid && is_about(mad, ATTRIBUTE_COUNTERS))
        *(is_set(mad) ? &wire.set_at : &wire.get_at) = wire.demo.now(wire.demo.context);
}

SWEPT_TEST(a_set_does_not_queue_behind_other_nodes)
{
    swept->settings.max_rate = 100;
    swept->settings.clear_full = true;
    start_meddled(swept, time_get_and_set);
    demo_add(swept->demo, swept->adapter, SYMBOL_ERRORS, 60000);
    swept_advance(swept, 1);
    assert_in_range(wire.set_at - wire.get_at, 8 * MILLISECOND, 12 * MILLISECOND);
}

SWEPT_TEST(the_option_mask_holds_after_a_new_lid)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->adapter.guid);
    agent.unsupported = BIT(ATTRIBUTE_VL_WAIT);
    agent.unanswered = 0;
    agent.echoes_counters = true;
    demo_set_agent(swept->demo, swept->adapter.guid, agent);
    swept_start(swept);
    swept->interest.port = swept_index(swept, swept->adapter);
    swept_advance(swept, 3);
    demo_set_lid(swept->demo, swept->adapter.guid, 7000);
    swept_advance(swept, 6);
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_OK);
    assert_int_equal(swept_measure(swept, swept->adapter, VL_WAIT).status, STATUS_UNSUPPORTED);
}

SWEPT_TEST(a_switch_that_ignores_port_info_is_asked_ever_less)
{
    swept_start(swept);
    demo_pull(swept->demo, swept->leaf);
    swept_advance(swept, 3);
    struct demo_agent agent = demo_agent(swept->demo, swept->leaf.guid);
    agent.unanswered |= DEMO_SUBNET_ATTRIBUTES;
    demo_set_agent(swept->demo, swept->leaf.guid, agent);
    unsigned slow_sweeps = 0;
    for (int i = 0; i < 30; i++) {
        swept_advance(swept, 1);
        slow_sweeps += swept->model->sweep_time > 100 * MILLISECOND; /* virtual time */
    }
    assert_int_equal(slow_sweeps, 5); /* the 1st, 2nd, 4th, 8th and 16th */
}

/* As when this host is a limited member of the default partition, and so are they. */
SWEPT_TEST(many_silent_adapters_cost_their_switches_few_packets)
{
    demo_free(swept->demo);
    swept->demo = demo_create(&(struct demo_settings){"quiet", 200, 1, true}, &(struct error){0});
    swept_start(swept);
    const struct topology *topology = swept->model->topology;
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        if (node_at(topology, node)->kind == NODE_ADAPTER) {
            struct demo_agent agent = demo_agent(swept->demo, node_at(topology, node)->guid);
            agent.unanswered = DEMO_EVERY_ATTRIBUTE & ~DEMO_SUBNET_ATTRIBUTES;
            demo_set_agent(swept->demo, node_at(topology, node)->guid, agent);
        }
    swept_advance(swept, 5);
    demo_reset_statistics(swept->demo);
    swept_advance(swept, 1);
    assert_int_equal(demo_statistics(swept->demo).smps, 32 + 8); /* and port 0 of each leaf */
}

static void flap(struct swept *swept, int times)
{
    while (times--) {
        demo_pull(swept->demo, swept->leaf);
        demo_replug(swept->demo, swept->leaf);
        swept_advance(swept, 1);
    }
}

SWEPT_TEST(a_flapping_link_does_not_delay_the_search_for_moved_lids)
{
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 100);
    swept_start(swept);
    flap(swept, 130);
    const uint16_t lid = swept_port(swept, swept->other_adapter)->lid;
    demo_set_lid(swept->demo, swept->adapter.guid, lid);
    swept_advance(swept, 3);
    assert_int_equal(swept_port(swept, swept->adapter)->lid, lid);
}

static struct topology *discover_nothing(void *context, struct discovery_progress *progress,
                                         struct error *error)
{
    (void)context;
    (void)progress;
    error_set(error, false, "no node answers");
    return NULL;
}

SWEPT_TEST(a_lid_that_stays_wrong_has_every_node_asked_once)
{
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 100);
    start_meddled(swept, note_opcode);
    wire.meddled.discover = discover_nothing;
    demo_set_lid(swept->demo, swept->adapter.guid, swept_port(swept, swept->other_adapter)->lid);
    swept_advance(swept, 2);
    demo_reset_statistics(swept->demo);
    swept_advance(swept, 1);
    assert_int_equal(demo_statistics(swept->demo).smps, 2 * 2); /* NodeInfo and PortInfo */
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_STALE);
}

SWEPT_TEST(cached_nodes_that_are_switched_off_are_waited_for_together)
{
    struct topology *cached = demo_intended_topology(swept->demo);
    for (uint32_t port = 0; port < cached->ports.count; port++)
        if (node_of_port(cached, port)->kind == NODE_ADAPTER && port != cached->origin)
            demo_silence(swept->demo, node_of_port(cached, port)->guid, true);
    swept->fabric = fabric_open(demo_transport(swept->demo), &swept->settings, cached,
                                &swept->progress, &(struct error){0});
    topology_release(cached);
    swept_advance(swept, 1);
    assert_near(to_seconds(swept->model->sweep_time), 2 * 0.2, 0.05); /* virtual time */
}

static enum link_speed speed_after_retraining_at_fdr10(struct swept *swept)
{
    start_meddled(swept, note_opcode);
    wire.meddled.discover = discover_nothing;
    demo_retrain(swept->demo, swept->leaf, (struct link_rate){4, SPEED_FDR10});
    swept_advance(swept, 1);
    return swept_port(swept, swept->leaf)->rate.speed;
}

SWEPT_TEST(a_link_check_tells_fdr10_by_the_vendor_attribute)
{
    assert_int_equal(speed_after_retraining_at_fdr10(swept), SPEED_FDR10);
}

SWEPT_TEST(a_link_check_leaves_out_the_vendor_attribute_if_told_to)
{
    swept->settings.skip_vendor_info = true;
    assert_int_equal(speed_after_retraining_at_fdr10(swept), SPEED_QDR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_switch_that_dies_while_it_is_read_is_not_waited_for_at_each_port),
        SWEPT_CASE(lane_traffic_is_asked_for_all_opcodes),
        SWEPT_CASE(one_counter_behind_both_widths_is_read_before_it_is_cleared),
        SWEPT_CASE(traffic_that_the_mlx5_agent_keeps_through_a_clear_is_not_counted_again),
        SWEPT_CASE(a_set_does_not_queue_behind_other_nodes),
        SWEPT_CASE(the_option_mask_holds_after_a_new_lid),
        SWEPT_CASE(a_switch_that_ignores_port_info_is_asked_ever_less),
        SWEPT_CASE(many_silent_adapters_cost_their_switches_few_packets),
        SWEPT_CASE(a_flapping_link_does_not_delay_the_search_for_moved_lids),
        SWEPT_CASE(a_lid_that_stays_wrong_has_every_node_asked_once),
        SWEPT_CASE(cached_nodes_that_are_switched_off_are_waited_for_together),
        SWEPT_CASE(a_link_check_tells_fdr10_by_the_vendor_attribute),
        SWEPT_CASE(a_link_check_leaves_out_the_vendor_attribute_if_told_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
