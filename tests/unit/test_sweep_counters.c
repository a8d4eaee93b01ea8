/* What the counters of a steady fabric turn into. */
#include <math.h>
#include <string.h>

#include "ibtop/table/zero.h"
#include "support/swept.h"

SWEPT_TEST(a_billion_words_a_second_is_32_gbps_at_any_width)
{
    demo_retrain(swept->demo, swept->other_leaf, (struct link_rate){1, SPEED_NDR});
    demo_set_rate(swept->demo, swept->leaf, XMIT_DATA, 1e9);
    demo_set_rate(swept->demo, swept->other_leaf, XMIT_DATA, 1e9);
    swept_start(swept);
    assert_int_equal(swept_stats(swept, swept->leaf)->status, STATUS_FIRST);
    assert_true(isnan(swept_stats(swept, swept->leaf)->tx_gbps));
    swept_advance(swept, 1);
    assert_near(swept_stats(swept, swept->leaf)->tx_gbps, 32, 1e-3);
    assert_near(swept_stats(swept, swept->other_leaf)->tx_gbps, 32, 1e-3);
    assert_near(swept_stats(swept, swept->leaf)->tx_share, 32.0 / 400, 1e-5);
    assert_near(swept_stats(swept, swept->other_leaf)->tx_share, 32.0 / 100, 1e-5);
}

SWEPT_TEST(every_speed_and_width_has_its_rate)
{
    static const double lane_gbps[] = {2, 4, 8, 10, 13.64, 25, 50, 100, 200};
    static const uint8_t widths[] = {1, 2, 4, 8, 12};
    swept_start(swept);
    for (unsigned speed = 0; speed < COUNT_OF(lane_gbps); speed++) {
        for (size_t i = 0; i < COUNT_OF(widths); i++) {
            demo_retrain(swept->demo, swept->leaf,
                         (struct link_rate){widths[i], SPEED_SDR + speed});
            swept_advance(swept, 1);
            assert_near(link_gbps(swept_port(swept, swept->adapter)->rate) / widths[i],
                        lane_gbps[speed], 0.005);
            assert_non_null(swept_event(swept, EVENT_RATE_CHANGE, swept->leaf.guid));
        }
    }
}

SWEPT_TEST(a_full_32_bit_data_counter_is_not_an_idle_link)
{
    swept_set_masks(swept, swept->adapter.guid, DEMO_HAS_WAIT, 0);
    swept_start(swept);
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 1000);
    swept_advance(swept, 1);
    assert_delta(swept, swept->adapter, XMIT_DATA, 1000);
    assert_int_equal(swept_measure(swept, swept->adapter, XMIT_UNICAST).status, STATUS_UNSUPPORTED);
    demo_set(swept->demo, swept->adapter, XMIT_DATA, UINT32_MAX);
    swept_advance(swept, 1);
    assert_contains(swept_event(swept, EVENT_COUNTER_FULL, swept->adapter.guid), "PortXmitData");
    swept_advance(swept, 1);
    assert_null(swept_event(swept, EVENT_COUNTER_FULL, swept->adapter.guid));
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_FULL);
    assert_true(isnan(swept_stats(swept, swept->adapter)->tx_gbps));
}

SWEPT_TEST(full_wait_is_not_the_absence_of_congestion)
{
    demo_set(swept->demo, swept->adapter, XMIT_WAIT, UINT32_MAX);
    swept_start(swept);
    swept_advance(swept, 1);
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_FULL);
    assert_true(isnan(swept_stats(swept, swept->adapter)->wait_rate));
    assert_false(swept_measure(swept, swept->adapter, XMIT_WAIT).at_least.known);
}

SWEPT_TEST(a_fall_is_a_reset_and_the_other_errors_still_count)
{
    demo_set(swept->demo, swept->adapter, SYMBOL_ERRORS, 5000);
    swept_start(swept);
    demo_set(swept->demo, swept->adapter, SYMBOL_ERRORS, 12);
    demo_add(swept->demo, swept->adapter, RCV_ERRORS, 3);
    swept_advance(swept, 1);
    const struct port_stats *stats = swept_stats(swept, swept->adapter);
    assert_int_equal(stats->status, STATUS_RESET);
    assert_int_equal(stats->errors.value, 3);
    assert_int_equal(stats->errors_held.value, 15);
    assert_false(swept_measure(swept, swept->adapter, SYMBOL_ERRORS).delta.known);
    assert_int_equal(swept_measure(swept, swept->adapter, SYMBOL_ERRORS).total.value, 5012);
    assert_contains(swept_event(swept, EVENT_COUNTER_RESET, swept->adapter.guid),
                    "SymbolErrorCounter");
    assert_string_equal(swept_event(swept, EVENT_ERRORS, swept->adapter.guid),
                        "PortRcvErrors +3 (total 3) in 1.000 s");
}

SWEPT_TEST(a_quantum_tick_is_8_bytes)
{
    demo_set_rate(swept->demo, swept->leaf, XMIT_WAIT, 1e9);
    swept_start(swept);
    assert_int_equal(demo_statistics(swept->demo).samples_controls, 0);
    swept_advance(swept, 5);
    assert_near(swept_stats(swept, swept->leaf)->lost_gbps, 64, 0.01);
    assert_near(swept_stats(swept, swept->leaf)->wait_share, 0.16, 1e-4);
    assert_int_equal(demo_statistics(swept->demo).samples_controls, 1);
}

SWEPT_TEST(any_other_tick_is_of_one_lane)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->adapter.guid);
    agent.tick = 31;
    agent.unsupported = agent.unanswered = 0;
    demo_set_agent(swept->demo, swept->adapter.guid, agent);
    agent.unanswered = DEMO_SAMPLES_CONTROL;
    demo_set_agent(swept->demo, swept->other_adapter.guid, agent);
    demo_set_rate(swept->demo, swept->adapter, XMIT_WAIT, 1e7);
    demo_set_rate(swept->demo, swept->other_adapter, XMIT_WAIT, 1e7);
    swept_start(swept);
    swept_advance(swept, 20);
    assert_near(swept_stats(swept, swept->adapter)->lost_gbps, 10.24, 0.01);
    assert_near(swept_stats(swept, swept->other_adapter)->wait_rate, 1e7, 100);
    assert_true(isnan(swept_stats(swept, swept->other_adapter)->wait_share));
    assert_in_range(demo_statistics(swept->demo).samples_controls, 2, 5);
}

/* The widths of the InfiniBand specification, in the order of enum counter. */
static unsigned specified_bits(enum counter counter, bool wide_errors)
{
    static const uint8_t narrow[] = {16, 8, 8, 16, 16, 16, 16, 8, 8, 4, 4, 16, 16, 32};
    if (counter < CORE_COUNTERS)
        return counter < COUNT_OF(narrow) && !wide_errors ? narrow[counter] : 64;
    if (counter >= VL_FLOW_ERRORS && counter < VL_WAIT)
        return 2;
    return (counter >= OP_RCV_PACKETS && counter < VL_PACKETS) ||
                   (counter >= VL_DATA && counter < VL_FLOW_ERRORS)
               ? 32
               : 16;
}

SWEPT_TEST(every_counter_is_read_alone_and_fills_at_its_own_width)
{
    const struct demo_port ports[] = {swept->adapter, swept->other_leaf};
    swept->interest.attributes = OPTIONAL_ATTRIBUTES;
    swept_give_every_counter(swept, ports[0].guid);
    swept_give_every_counter(swept, ports[1].guid);
    swept_start(swept);
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++) {
        for (size_t i = 0; i < COUNT_OF(ports); i++) {
            const uint64_t limit = UINT64_MAX >> (64 - specified_bits(counter, i == 1));
            demo_set(swept->demo, ports[i], counter, limit - 1);
            swept_advance(swept, 1);
            for (enum counter other = counter; other < COUNTER_COUNT; other++)
                assert_delta(swept, ports[i], other, other == counter ? limit - 1 : 0);
            demo_set(swept->demo, ports[i], counter, limit);
            swept_advance(swept, 1);
            assert_int_equal(swept_measure(swept, ports[i], counter).status, STATUS_FULL);
            if (counter == VL15_DROPPED || counter == QP1_DROPPED)
                swept_advance(swept, 8); /* until it is no longer paced */
        }
    }
}

SWEPT_TEST(rising_errors_and_wait_bring_their_details)
{
    swept_give_every_counter(swept, swept->leaf.guid);
    demo_set_rate(swept->demo, swept->leaf, RCV_ERRORS, 5);
    demo_set_rate(swept->demo, swept->leaf, RCV_MALFORMED, 5);
    demo_set_rate(swept->demo, swept->leaf, XMIT_WAIT, 100);
    demo_set_rate(swept->demo, swept->leaf, VL_WAIT + 3, 100);
    swept_start(swept);
    swept_advance(swept, 4);
    assert_in_range(swept_measure(swept, swept->leaf, RCV_MALFORMED).delta.value, 4, 6);
    assert_in_range(swept_measure(swept, swept->leaf, VL_WAIT + 3).delta.value, 99, 101);
    assert_int_equal(demo_statistics(swept->demo).gets[ATTRIBUTE_VL_WAIT], 4);
    assert_int_equal(demo_statistics(swept->demo).gets[ATTRIBUTE_DISCARD_DETAILS], 0);
}

SWEPT_TEST(zeroing_the_display_touches_nothing)
{
    swept_start(swept);
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 7);
    swept_advance(swept, 1);
    assert_int_equal(swept_stats(swept, swept->leaf)->errors_since_start.value, 7);
    const struct model *zero = model_hold(swept->model);
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 2);
    swept_advance(swept, 1);
    const struct scene scene = {swept->model, .zero = zero};
    assert_int_equal(errors_since_zero(&scene, swept_index(swept, swept->leaf)).value, 2);
    model_release(zero);
    assert_int_equal(swept_stats(swept, swept->leaf)->errors_held.value, 9);
    assert_int_equal(demo_statistics(swept->demo).sets, 0);
    assert_near(history_value(&swept->model->history, swept_index(swept, swept->leaf),
                              SERIES_ERROR_RATE, 1),
                7, 0.1);
    assert_true(isnan(history_value(&swept->model->history, 0, SERIES_ERROR_RATE, 2)));
}

SWEPT_TEST(names_are_whole_harmless_and_told_apart)
{
    static const char full[] = "0123456789012345678901234567890123456789012345678901234567890123";
    demo_set_description(swept->demo, swept->leaf.guid, full, 64);
    demo_set_description(swept->demo, swept->adapter.guid, "twin\x1b[2J\n  ", 11);
    demo_set_description(swept->demo, swept->other_adapter.guid, "twin\x1b[2J\n", 9);
    swept_start(swept);
    const struct topology *topology = swept->model->topology;
    const struct node *first = node_of_port(topology, swept_index(swept, swept->adapter));
    const struct node *second = node_of_port(topology, swept_index(swept, swept->other_adapter));
    assert_string_equal(node_of_port(topology, swept_index(swept, swept->leaf))->name, full);
    assert_string_equal(first->name, "twin?[2J?");
    assert_string_equal(second->name, first->name);
    assert_string_not_equal(second->label, first->label);
    struct error error;
    assert_int_equal(topology_resolve(topology, first->name, &error), NO_INDEX);
    assert_contains(error.text, "several nodes");
    assert_ptr_equal(node_at(topology, topology_resolve(topology, second->label, &error)), second);
}

SWEPT_TEST(a_model_that_is_held_does_not_change)
{
    demo_set_rate(swept->demo, swept->leaf, XMIT_DATA, 1e9);
    swept_start(swept);
    swept_advance(swept, 1);
    const struct model *held = model_hold(swept->model);
    demo_set_rate(swept->demo, swept->leaf, XMIT_DATA, 0);
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 7);
    swept_advance(swept, 2);
    const uint32_t port = swept_index(swept, swept->leaf);
    assert_int_equal(model_measure(held, port, XMIT_DATA).status, STATUS_OK);
    assert_int_equal(model_measure(held, port, SYMBOL_ERRORS).value.value, 0);
    assert_near(held->stats[port].tx_gbps, 32, 1e-2);
    assert_near(history_value(&held->history, port, SERIES_TX_GBPS, 0), 32, 1e-2);
    assert_int_equal(held->events.folded.count, 0);
    model_release(held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_billion_words_a_second_is_32_gbps_at_any_width),
        SWEPT_CASE(every_speed_and_width_has_its_rate),
        SWEPT_CASE(a_full_32_bit_data_counter_is_not_an_idle_link),
        SWEPT_CASE(full_wait_is_not_the_absence_of_congestion),
        SWEPT_CASE(a_fall_is_a_reset_and_the_other_errors_still_count),
        SWEPT_CASE(a_quantum_tick_is_8_bytes),
        SWEPT_CASE(any_other_tick_is_of_one_lane),
        SWEPT_CASE(every_counter_is_read_alone_and_fills_at_its_own_width),
        SWEPT_CASE(rising_errors_and_wait_bring_their_details),
        SWEPT_CASE(zeroing_the_display_touches_nothing),
        SWEPT_CASE(names_are_whole_harmless_and_told_apart),
        SWEPT_CASE(a_model_that_is_held_does_not_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
