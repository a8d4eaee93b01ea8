/* Agents under strain are asked less often, and only those. */
#include <string.h>

#include "support/swept.h"
#include "support/watched_demo.h"

static void delay(struct swept *swept, uint64_t guid, nanoseconds latency)
{
    struct demo_agent agent = demo_agent(swept->demo, guid);
    agent.latency = latency;
    demo_set_agent(swept->demo, guid, agent);
}

static enum pacing pacing_of(const struct swept *swept, struct demo_port port)
{
    return swept->model->facts[swept_index(swept, port)].pacing;
}

static unsigned readings_in(struct swept *swept, struct demo_port port, unsigned sweeps)
{
    unsigned readings = 0;
    for (; sweeps; sweeps--) {
        swept_advance(swept, 1);
        const struct port_stats *stats = swept_stats(swept, port);
        assert_true(stats->status == STATUS_OK || stats->status == STATUS_PACED);
        assert_null(swept_event(swept, EVENT_NODE_GONE, port.guid));
        readings += stats->status == STATUS_OK;
    }
    return readings;
}

SWEPT_TEST(a_slow_agent_is_paced_until_it_recovers)
{
    demo_set_rate(swept->demo, swept->leaf, XMIT_DATA, 1e9);
    swept_start(swept);
    delay(swept, swept->leaf.guid, 20 * MILLISECOND);
    assert_int_equal(readings_in(swept, swept->leaf, 4), 4);
    assert_int_equal(pacing_of(swept, swept->leaf), PACED_FOR_DELAY);
    const uint64_t before = demo_requests_to(swept->demo, swept->leaf.guid);
    assert_int_equal(readings_in(swept, swept->leaf, 3), 0);
    assert_int_equal(demo_requests_to(swept->demo, swept->leaf.guid), before);
    assert_int_equal(readings_in(swept, swept->leaf, 1), 1);
    assert_near(swept_stats(swept, swept->leaf)->tx_gbps, 32, 0.01);
    assert_near(swept_stats(swept, swept->leaf)->seconds, 4, 0.01);
    assert_int_equal(pacing_of(swept, swept->adapter), NOT_PACED);

    delay(swept, swept->leaf.guid, 0);
    assert_int_equal(readings_in(swept, swept->leaf, 8), 2);
    assert_int_equal(pacing_of(swept, swept->leaf), NOT_PACED);
    assert_int_equal(readings_in(swept, swept->leaf, 4), 4);
}

SWEPT_TEST(drops_pace_it_only_if_they_go_on)
{
    swept_start(swept);
    demo_add(swept->demo, swept->leaf, VL15_DROPPED, 50);
    assert_int_equal(readings_in(swept, swept->leaf, 4), 4);
    demo_set_rate(swept->demo, swept->leaf, VL15_DROPPED, 10);
    assert_int_equal(readings_in(swept, swept->leaf, 10), 4);
    assert_int_equal(pacing_of(swept, swept->leaf), PACED_FOR_DROPS);
}

SWEPT_TEST(a_delay_of_all_answers_paces_none)
{
    swept_start(swept);
    for (uint32_t node = 0; node < swept->model->topology->nodes.count; node++)
        delay(swept, node_at(swept->model->topology, node)->guid, (15 + node % 30) * MILLISECOND);
    for (unsigned sweep = 0; sweep < 10; sweep++) {
        swept_advance(swept, 1);
        for (uint32_t port = 0; port < swept->model->topology->ports.count; port++)
            assert_int_equal(swept->model->facts[port].pacing, NOT_PACED);
    }
}

SWEPT_TEST(a_paced_agent_is_cleared_at_once_and_its_silence_shows)
{
    swept_start(swept);
    delay(swept, swept->adapter.guid, 20 * MILLISECOND);
    assert_int_equal(readings_in(swept, swept->adapter, 5), 4);
    swept_clear(swept, swept_order(swept, swept->adapter, GROUP_ERRORS), 1, CLEAR_DONE);
    swept_advance(swept, 2);
    assert_int_equal(pacing_of(swept, swept->adapter), PACED_FOR_DELAY);
    demo_silence(swept->demo, swept->adapter.guid, true);
    swept_advance(swept, 4);
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_STALE);
}

SWEPT_TEST(the_total_keeps_a_paced_adapters_traffic)
{
    demo_set_rate(swept->demo, swept->adapter, XMIT_DATA, 1e9);
    demo_set_rate(swept->demo, swept->leaf, RCV_DATA, 1e9);
    swept_start(swept);
    delay(swept, swept->adapter.guid, 20 * MILLISECOND);
    assert_int_equal(readings_in(swept, swept->adapter, 6), 4);
    assert_near(swept->model->totals.traffic_gbps, 32, 0.01);
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
}

TEST(congestion_at_a_paced_switch_is_confirmed_and_stays)
{
    struct watched_demo *watch = watch_demo("slow-receiver", 40, 1);
    const struct demo_fault *fault;
    demo_faults(watch->demo, &fault);
    demo_set_rate(watch->demo, fault->port, VL15_DROPPED, 10);
    watch_for(watch, 12);
    for (unsigned sweep = 0; sweep < 8; sweep++) {
        watch_for(watch, 1);
        unsigned found = 0;
        for (size_t i = 0; i < watch->diagnosis->findings.count; i++) {
            const struct finding *finding = watch->diagnosis->findings.items[i];
            assert_string_not_equal(finding->type->name, "unreachable");
            if (strcmp(finding->type->name, "slow-receiver") != 0)
                continue;
            assert_int_equal(watch->model->facts[finding->end.port].pacing, PACED_FOR_DROPS);
            found++;
        }
        assert_int_equal(found, 1);
    }
    watch_end(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_slow_agent_is_paced_until_it_recovers),
        SWEPT_CASE(drops_pace_it_only_if_they_go_on),
        SWEPT_CASE(a_delay_of_all_answers_paces_none),
        SWEPT_CASE(a_paced_agent_is_cleared_at_once_and_its_silence_shows),
        SWEPT_CASE(the_total_keeps_a_paced_adapters_traffic),
        cmocka_unit_test(congestion_at_a_paced_switch_is_confirmed_and_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
