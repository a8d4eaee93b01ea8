/* Clears touch what was asked, and nothing else. */
#include "support/swept.h"

static enum counter_group group_by_hand(enum counter counter)
{
    if (counter == XMIT_WAIT || counter >= VL_WAIT)
        return GROUP_WAIT;
    const bool error = counter < XMIT_WAIT ||
                       (counter >= CORE_COUNTERS && counter < OP_RCV_PACKETS) ||
                       counter >= VL_FLOW_ERRORS;
    return error ? GROUP_ERRORS : GROUP_TRAFFIC;
}

static void assert_cleared(const struct swept *swept, struct demo_port port, bool wide_errors,
                           unsigned groups)
{
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        for (unsigned field = 0; field < attributes[attribute].field_count; field++) {
            const enum counter counter = attributes[attribute].fields[field].counter;
            if (attribute != ATTRIBUTE_EXTENDED || wide_errors || counter > XMIT_WAIT)
                assert_int_equal(demo_held(swept->demo, port, attribute, counter),
                                 group_by_hand(counter) & groups ? 0 : 2);
        }
    }
}

SWEPT_TEST(each_group_is_cleared_alone_on_one_port)
{
    const struct demo_port ports[] = {
        swept->adapter, swept->leaf, {swept->leaf.guid, swept->leaf.number + 1}};
    swept_give_every_counter(swept, swept->adapter.guid);
    swept_give_every_counter(swept, swept->leaf.guid);
    swept_start(swept);
    for (unsigned groups = 1; groups <= GROUP_ALL; groups++) {
        for (size_t target = 0; target < 2; target++) {
            for (size_t i = 0; i < COUNT_OF(ports); i++)
                for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
                    demo_set(swept->demo, ports[i], counter, 2);
            swept_clear(swept, swept_order(swept, ports[target], groups), 1, CLEAR_DONE);
            for (size_t i = 0; i < COUNT_OF(ports); i++)
                assert_cleared(swept, ports[i], i > 0, i == target ? groups : 0);
        }
    }
}

SWEPT_TEST(each_nearly_full_counter_is_cleared_alone)
{
    swept_give_every_counter(swept, swept->adapter.guid);
    swept_start(swept);
    struct clear_order order = swept_order(swept, swept->adapter, GROUP_ALL);
    order.only_full = true;
    swept->interest.port = order.ports.items[0];
    for (enum counter full = 0; full < COUNTER_COUNT; full++) {
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            demo_set(swept->demo, swept->adapter, counter, counter == full ? UINT64_MAX : 2);
        swept_clear(swept, order, 1, CLEAR_DONE);
        swept_advance(swept, 1);
        for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
            assert_int_equal(swept_measure(swept, swept->adapter, counter).value.value,
                             counter == full ? 0 : 2);
    }
}

SWEPT_TEST(its_own_clear_is_no_reset)
{
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 50);
    swept_start(swept);
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 5);
    swept_clear(swept, swept_order(swept, swept->leaf, GROUP_ALL), 1, CLEAR_DONE);
    assert_delta(swept, swept->leaf, SYMBOL_ERRORS, 5);
    demo_add(swept->demo, swept->leaf, SYMBOL_ERRORS, 60);
    swept_advance(swept, 1);
    assert_delta(swept, swept->leaf, SYMBOL_ERRORS, 60);
    assert_int_equal(swept_measure(swept, swept->leaf, SYMBOL_ERRORS).total.value, 115);
    assert_null(swept_event(swept, EVENT_COUNTER_RESET, swept->leaf.guid));
}

SWEPT_TEST(clear_full_keeps_totals_past_32_bits)
{
    swept->settings.clear_full = true;
    swept_set_masks(swept, swept->adapter.guid, DEMO_HAS_WAIT, 0);
    demo_add(swept->demo, swept->adapter, SYMBOL_ERRORS, 49151); /* just short of three quarters */
    swept_start(swept);
    for (int i = 0; i < 30; i++) {
        demo_add(swept->demo, swept->adapter, XMIT_DATA, 1000000000);
        swept_advance(swept, 1);
        assert_delta(swept, swept->adapter, XMIT_DATA, 1000000000);
    }
    assert_int_equal(swept_measure(swept, swept->adapter, XMIT_DATA).total.value, 30000000000);
    assert_int_equal(swept_measure(swept, swept->adapter, SYMBOL_ERRORS).value.value, 49151);
    assert_int_equal(demo_statistics(swept->demo).sets, 7); /* at every fourth billion */
}

SWEPT_TEST(a_lane_that_refills_gives_a_lower_bound)
{
    swept->settings.clear_full = true;
    swept_give_every_counter(swept, swept->leaf.guid);
    demo_set_rate(swept->demo, swept->leaf, XMIT_WAIT, 1e9);
    demo_set_rate(swept->demo, swept->leaf, VL_WAIT + 2, 1e9);
    swept_start(swept);
    swept_advance(swept, 4);
    const struct measure lane = swept_measure(swept, swept->leaf, VL_WAIT + 2);
    assert_int_equal(lane.status, STATUS_FULL);
    assert_false(lane.delta.known);
    assert_int_equal(lane.at_least.value, 65535);
    assert_near(lane.full_share, 1, 0);
    assert_delta(swept, swept->leaf, VL_WAIT + 1, 0);
}

SWEPT_TEST(nothing_is_cleared_at_a_lid_that_changed_hands)
{
    swept_start(swept);
    demo_set_lid(swept->demo, swept->adapter.guid, swept_port(swept, swept->other_adapter)->lid);
    swept_clear(swept, swept_order(swept, swept->adapter, GROUP_ALL), 1, CLEAR_WRONG_NODE);
    assert_int_equal(demo_statistics(swept->demo).sets, 0);
}

SWEPT_TEST(a_silent_node_fails_its_clear)
{
    swept_start(swept);
    demo_silence(swept->demo, swept->adapter.guid, true);
    swept_clear(swept, swept_order(swept, swept->adapter, GROUP_ERRORS), 1, CLEAR_NO_ANSWER);
}

SWEPT_TEST(readonly_forbids_every_set)
{
    struct error error;
    swept->settings.readonly = swept->settings.clear_full = true;
    demo_set(swept->demo, swept->adapter, SYMBOL_ERRORS, UINT64_MAX);
    swept_start(swept);
    const struct clear_order order = swept_order(swept, swept->adapter, GROUP_ALL);
    assert_null(fabric_clear(swept->fabric, &swept->interest, &order, &(clear_results){0}, &error));
    assert_contains(error.text, "--readonly");
    assert_int_equal(demo_statistics(swept->demo).sets, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(each_group_is_cleared_alone_on_one_port),
        SWEPT_CASE(each_nearly_full_counter_is_cleared_alone),
        SWEPT_CASE(its_own_clear_is_no_reset),
        SWEPT_CASE(clear_full_keeps_totals_past_32_bits),
        SWEPT_CASE(a_lane_that_refills_gives_a_lower_bound),
        SWEPT_CASE(nothing_is_cleared_at_a_lid_that_changed_hands),
        SWEPT_CASE(a_silent_node_fails_its_clear),
        SWEPT_CASE(readonly_forbids_every_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
