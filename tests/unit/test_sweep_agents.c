/* Agents that are slow, odd or silent, and how hard they are pressed. */
#include <stdio.h>

#include "support/swept.h"

static void change_agent(struct swept *swept, uint32_t unsupported, uint32_t unanswered)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->leaf.guid);
    agent.unsupported = unsupported;
    agent.unanswered = unanswered;
    demo_set_agent(swept->demo, swept->leaf.guid, agent);
}

static void look_at_leaf(struct swept *swept)
{
    swept->interest.node = swept_port(swept, swept->leaf)->node;
}

SWEPT_TEST(a_steady_sweep_is_lean_and_writes_nothing)
{
    swept->settings.service_level = 5;
    swept_start(swept);
    const struct fabric_totals totals = swept->model->totals;
    assert_int_equal(demo_statistics(swept->demo).class_port_infos, totals.nodes);
    demo_reset_statistics(swept->demo);
    swept_advance(swept, 1);
    const struct demo_statistics sent = demo_statistics(swept->demo);
    assert_int_equal(sent.gets[ATTRIBUTE_EXTENDED], totals.ports);
    assert_int_equal(sent.gets[ATTRIBUTE_COUNTERS], totals.nodes - totals.switches);
    assert_int_equal(swept->model->mads,
                     sent.gets[ATTRIBUTE_EXTENDED] + sent.gets[ATTRIBUTE_COUNTERS]);
    assert_int_equal(sent.sets + sent.smps + sent.class_port_infos, 0);
    assert_int_equal(sent.peak_to_one_node, 4);
    assert_in_range(sent.peak_in_flight, 64, 128);
    assert_int_equal(sent.service_level, 5);
    assert_int_equal(totals.ports_read, totals.ports);
}

SWEPT_TEST(the_rate_limit_holds)
{
    swept->settings.max_rate = 100;
    swept_start(swept);
    swept_advance(swept, 1);
    assert_near(to_seconds(swept->model->sweep_time), swept->model->mads / 100.0, 0.03);
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
}

SWEPT_TEST(busy_answers_and_lost_packets_are_tried_again)
{
    swept_start(swept);
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 9);
    demo_busy(swept->demo, swept->adapter.guid, 5);
    demo_drop(swept->demo, swept->leaf.guid, 1);
    swept_advance(swept, 1);
    assert_delta(swept, swept->adapter, XMIT_DATA, 9);
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
}

SWEPT_TEST(a_redirection_is_followed_and_kept)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->adapter.guid);
    agent.redirect = (struct mad_address){.lid = 9000, .queue_pair = 77, .qkey = 0x1234};
    demo_set_agent(swept->demo, swept->adapter.guid, agent);
    swept_start(swept);
    demo_add(swept->demo, swept->adapter, RCV_DATA, 4);
    const uint64_t before = demo_requests_to(swept->demo, swept->adapter.guid);
    swept_advance(swept, 1);
    assert_delta(swept, swept->adapter, RCV_DATA, 4);
    assert_int_equal(demo_requests_to(swept->demo, swept->adapter.guid) - before, 2);
}

SWEPT_TEST(subnet_packets_carry_the_m_key)
{
    swept->settings.keys = keys_open(0xfeed, NULL, NULL, &(struct error){0});
    swept_start(swept);
    struct demo_agent agent = demo_agent(swept->demo, swept->adapter.guid);
    agent.m_key = 0xfeed;
    demo_set_agent(swept->demo, swept->adapter.guid, agent);
    agent.m_key = 0xbad;
    demo_set_agent(swept->demo, swept->other_adapter.guid, agent);
    demo_add(swept->demo, swept->adapter, SYMBOL_ERRORS, 1);
    demo_add(swept->demo, swept->other_adapter, SYMBOL_ERRORS, 1);
    swept_advance(swept, 1);
    assert_delta(swept, swept->adapter, SYMBOL_ERRORS, 1);
    assert_int_equal(swept_stats(swept, swept->other_adapter)->status, STATUS_STALE);
}

static void assert_learnt_once(struct swept *swept)
{
    swept_start(swept);
    look_at_leaf(swept);
    swept_advance(swept, 6);
    demo_reset_statistics(swept->demo);
    swept_advance(swept, 5);
    assert_int_equal(swept_measure(swept, swept->leaf, VL_WAIT).status, STATUS_UNSUPPORTED);
    assert_int_equal(demo_statistics(swept->demo).gets[ATTRIBUTE_VL_WAIT], 0);
    assert_int_equal(swept_stats(swept, swept->leaf)->status, STATUS_OK);
}

SWEPT_TEST(an_unsupported_attribute_is_learnt_once)
{
    change_agent(swept, BIT(ATTRIBUTE_VL_WAIT) | DEMO_SAMPLES_CONTROL, 0);
    assert_learnt_once(swept);
}

SWEPT_TEST(an_unanswered_attribute_is_learnt_once)
{
    change_agent(swept, 0, BIT(ATTRIBUTE_VL_WAIT) | DEMO_SAMPLES_CONTROL);
    assert_learnt_once(swept);
}

SWEPT_TEST(an_answer_outside_the_option_mask_does_not_count)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->leaf.guid);
    agent.unsupported = BIT(ATTRIBUTE_VL_WAIT);
    agent.echoes_counters = true;
    demo_set_agent(swept->demo, swept->leaf.guid, agent);
    assert_learnt_once(swept);
}

SWEPT_TEST(the_mlx5_agent_is_asked_for_nothing_optional)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->leaf.guid);
    agent.capabilities = DEMO_HAS_EXTENDED;
    agent.capabilities2 = 0;
    agent.unsupported = OPTIONAL_ATTRIBUTES | DEMO_SAMPLES_CONTROL;
    agent.echoes_counters = true;
    demo_set_agent(swept->demo, swept->leaf.guid, agent);
    assert_learnt_once(swept);
    assert_int_equal(swept_measure(swept, swept->leaf, XMIT_WAIT).status, STATUS_UNSUPPORTED);
}

SWEPT_TEST(lost_packets_are_not_taken_for_a_missing_attribute)
{
    change_agent(swept, 0, BIT(ATTRIBUTE_VL_WAIT));
    swept_start(swept);
    look_at_leaf(swept);
    swept_advance(swept, 2);
    change_agent(swept, 0, 0);
    swept_advance(swept, 4);
    assert_delta(swept, swept->leaf, VL_WAIT, 0);
    change_agent(swept, 0, BIT(ATTRIBUTE_VL_WAIT));
    swept_advance(swept, 20);
    assert_int_equal(swept_measure(swept, swept->leaf, VL_WAIT).status, STATUS_STALE);
    change_agent(swept, 0, 0);
    swept_advance(swept, 3);
    assert_delta(swept, swept->leaf, VL_WAIT, 0);
}

SWEPT_TEST(an_agent_that_lacks_what_it_advertises_falls_back_to_32_bits)
{
    change_agent(swept, BIT(ATTRIBUTE_EXTENDED), 0);
    swept_start(swept);
    swept_advance(swept, 2);
    assert_delta(swept, swept->leaf, XMIT_DATA, 0);
    assert_int_equal(swept_measure(swept, swept->leaf, XMIT_DATA).bits, 32);
}

static void assert_silence_is_cheap(struct swept *swept, struct demo_port port)
{
    swept_start(swept);
    swept_advance(swept, 1);
    const nanoseconds healthy = swept->model->sweep_time;
    demo_silence(swept->demo, port.guid, true);
    demo_add(swept->demo, port, XMIT_DATA, 50);
    swept_advance(swept, 1);
    assert_int_equal(swept_stats(swept, port)->status, STATUS_STALE);
    assert_false(swept_stats(swept, port)->errors.known);
    assert_null(swept_event(swept, EVENT_NODE_GONE, port.guid)); /* its probe waits a second */
    swept_advance(swept, 2);
    assert_string_equal(swept_event(swept, EVENT_NODE_GONE, port.guid), "stopped answering");

    const uint64_t before = demo_requests_to(swept->demo, port.guid);
    for (int i = 0; i < 10; i++) {
        swept_advance(swept, 1);
        assert_true(swept->model->sweep_time < healthy + 10 * MILLISECOND); /* virtual time */
        assert_int_equal(swept_stats(swept, swept->other_adapter)->status, STATUS_OK);
        assert_int_equal(swept_port(swept, swept->adapter)->state, LINK_ACTIVE);
    }
    assert_in_range(demo_requests_to(swept->demo, port.guid) - before, 4, 6);

    demo_silence(swept->demo, port.guid, false);
    for (int i = 0; i < 3 && !swept_event(swept, EVENT_NODE_BACK, port.guid); i++)
        swept_advance(swept, 1);
    assert_delta(swept, port, XMIT_DATA, 50);
    assert_true(swept_stats(swept, port)->seconds > 11);
}

SWEPT_TEST(a_silent_adapter_costs_the_others_nothing)
{
    assert_silence_is_cheap(swept, swept->adapter);
}

SWEPT_TEST(a_silent_switch_costs_the_others_nothing)
{
    assert_silence_is_cheap(swept, swept->leaf);
}

SWEPT_TEST(only_the_chosen_nodes_cables_are_asked)
{
    char guid[20];
    snprintf(guid, sizeof guid, "0x%016jx", (uintmax_t)swept->adapter.guid);
    swept->settings.nodes = (const char *[]){guid};
    swept->settings.node_count = 1;
    swept_start(swept);
    swept_advance(swept, 1);
    assert_int_equal(swept->model->mads, 2 + 1); /* the switch has all in one attribute */
    assert_int_equal(swept->model->totals.ports, 1);
    demo_pull(swept->demo, swept->adapter);
    swept_advance(swept, 2);
    assert_int_equal(swept_port(swept, swept->adapter)->state, LINK_DOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_steady_sweep_is_lean_and_writes_nothing),
        SWEPT_CASE(the_rate_limit_holds),
        SWEPT_CASE(busy_answers_and_lost_packets_are_tried_again),
        SWEPT_CASE(a_redirection_is_followed_and_kept),
        SWEPT_CASE(subnet_packets_carry_the_m_key),
        SWEPT_CASE(an_unsupported_attribute_is_learnt_once),
        SWEPT_CASE(an_unanswered_attribute_is_learnt_once),
        SWEPT_CASE(an_answer_outside_the_option_mask_does_not_count),
        SWEPT_CASE(the_mlx5_agent_is_asked_for_nothing_optional),
        SWEPT_CASE(lost_packets_are_not_taken_for_a_missing_attribute),
        SWEPT_CASE(an_agent_that_lacks_what_it_advertises_falls_back_to_32_bits),
        SWEPT_CASE(a_silent_adapter_costs_the_others_nothing),
        SWEPT_CASE(a_silent_switch_costs_the_others_nothing),
        SWEPT_CASE(only_the_chosen_nodes_cables_are_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
