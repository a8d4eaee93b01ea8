/* What is unknown is no evidence: late answers, lost packets, full counters and the last run. */
#include "support/unit.h"
#include "support/watched_demo.h"

#include <string.h>

/* An adapter other than the origin, the leaf's port that it is cabled to, and an uplink there. */
static struct demo_port adapter, leaf, uplink;

static struct watched_demo *quiet_fabric(void)
{
    struct watched_demo *watch = watch_demo("quiet", 32, 1);
    struct topology *topology = demo_intended_topology(watch->demo);
    uint32_t port = topology->origin + 1;
    while (node_of_port(topology, port)->kind != NODE_ADAPTER)
        port++;
    adapter = demo_port_at(topology, port);
    port = port_at(topology, port)->peer;
    leaf = demo_port_at(topology, port);
    while (!port_at(topology, port)->cabled ||
           node_of_port(topology, port_at(topology, port)->peer)->kind != NODE_SWITCH)
        port++;
    uplink = demo_port_at(topology, port);
    topology_release(topology);
    return watch;
}

static uint32_t index_of(const struct watched_demo *watch, struct demo_port port)
{
    const struct topology *topology = watch->model->topology;
    return topology_port_of(topology, topology_find_node(topology, port.guid), port.number);
}

static const struct finding *finding_named(const struct watched_demo *watch, const char *kind)
{
    for (size_t i = 0; i < watch->diagnosis->findings.count; i++)
        if (strcmp(watch->diagnosis->findings.items[i]->type->name, kind) == 0)
            return watch->diagnosis->findings.items[i];
    return NULL;
}

static void set_latency(struct watched_demo *watch, nanoseconds latency)
{
    struct demo_agent agent = demo_agent(watch->demo, leaf.guid);
    agent.latency = latency;
    demo_set_agent(watch->demo, leaf.guid, agent);
}

TEST(a_late_switch_is_read_beside_the_sweeps_and_gives_true_rates)
{
    struct watched_demo *watch = quiet_fabric();
    demo_set_rate(watch->demo, leaf, XMIT_DATA, 1e9);
    watch_for(watch, 2);
    set_latency(watch, 600 * MILLISECOND);
    unsigned held_up = 0, rates = 0;
    for (int i = 0; i < 100; i++) {
        watch_for(watch, 1);
        const struct port_stats *stats = &watch->model->stats[index_of(watch, leaf)];
        assert_int_equal(watch->diagnosis->findings.count + watch->model->events.folded.count, 0);
        held_up += watch->model->sweep_time > 100 * MILLISECOND; /* virtual time */
        if (stats->status == STATUS_OK && ++rates)
            assert_near(stats->tx_gbps, 32, 32 * 0.06);
    }
    assert_int_equal(held_up, 2);
    assert_true(rates >= 3);

    demo_set_rate(watch->demo, leaf, SYMBOL_ERRORS, 100);
    watch_for(watch, 40);
    assert_non_null(finding_named(watch, "bad-cable"));
    set_latency(watch, 0);
    for (int i = 0; i < 20; i++) {
        watch_for(watch, 1);
        assert_null(finding_named(watch, "unreachable"));
    }
    assert_int_equal(watch->model->totals.ports_read, watch->model->totals.ports);
    watch_end(watch);
}

TEST(a_late_switch_that_falls_silent_is_unreachable)
{
    struct watched_demo *watch = quiet_fabric();
    watch_for(watch, 2);
    set_latency(watch, 600 * MILLISECOND);
    watch_for(watch, 10);
    set_latency(watch, 2 * SECOND);
    watch_for(watch, 20);
    assert_non_null(finding_named(watch, "unreachable"));
    watch_end(watch);
}

TEST(an_overloaded_switch_is_read_once_it_has_worked_off_its_backlog)
{
    struct watched_demo *watch = quiet_fabric();
    watch_for(watch, 2);
    struct demo_agent agent = demo_agent(watch->demo, leaf.guid);
    agent.service_time = 600 * MILLISECOND; /* for one request at a time */
    demo_set_agent(watch->demo, leaf.guid, agent);
    watch_for(watch, 60);
    unsigned readings = 0;
    for (int i = 0; i < 120; i++) {
        watch_for(watch, 1);
        assert_null(finding_named(watch, "unreachable"));
        readings += watch->model->stats[index_of(watch, leaf)].status == STATUS_OK;
    }
    assert_true(readings > 0);
    watch_end(watch);
}

TEST(a_node_that_cannot_prove_its_lid_ends_unreachable_and_holds_up_no_sweep)
{
    struct watched_demo *watch = quiet_fabric();
    watch_for(watch, 2);
    struct demo_agent agent = demo_agent(watch->demo, adapter.guid);
    agent.m_key = 0xbad;
    demo_set_agent(watch->demo, adapter.guid, agent);
    demo_add(watch->demo, adapter, SYMBOL_ERRORS, 1);
    watch_for(watch, 20);
    for (int i = 0; i < 30; i++) {
        watch_for(watch, 1);
        assert_non_null(finding_named(watch, "unreachable"));
        assert_true(watch->model->sweep_time < 100 * MILLISECOND); /* virtual time */
    }
    watch_end(watch);
}

TEST(one_sweep_of_lost_packets_makes_no_event)
{
    struct watched_demo *watch = quiet_fabric();
    watch_for(watch, 2);
    demo_drop(watch->demo, adapter.guid, 2 * 2); /* both tries of both attributes */
    watch_for(watch, 1);
    assert_int_equal(watch->model->stats[index_of(watch, adapter)].status, STATUS_STALE);
    watch_for(watch, 5);
    assert_int_equal(watch->model->events.folded.count + watch->diagnosis->events.folded.count, 0);
    watch_end(watch);
}

TEST(findings_on_a_switch_outlast_its_silence)
{
    struct watched_demo *watch = quiet_fabric();
    watch_for(watch, 2);
    demo_pull(watch->demo, uplink);
    demo_set_rate(watch->demo, leaf, SYMBOL_ERRORS, 2);
    watch_for(watch, 10);
    const nanoseconds down_since = finding_named(watch, "link-down")->since;
    const nanoseconds bad_since = finding_named(watch, "bad-cable")->since;
    for (int i = 0; i < 800; i++) {
        demo_silence(watch->demo, leaf.guid, i < 780);
        watch_for(watch, 1);
        assert_non_null(finding_named(watch, "link-down"));
        assert_non_null(finding_named(watch, "bad-cable"));
    }
    assert_int_equal(finding_named(watch, "link-down")->since, down_since);
    assert_int_equal(finding_named(watch, "bad-cable")->since, bad_since);
    watch_end(watch);
}

/* There are far more such links than are asked in turn. */
TEST(a_busy_trunk_with_a_full_link_downed_counter_is_found_down_at_once)
{
    struct watched_demo *watch = quiet_fabric();
    struct topology *topology = demo_intended_topology(watch->demo);
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_at(topology, port)->cabled)
            demo_set(watch->demo, demo_port_at(topology, port), LINK_DOWNED, UINT64_MAX);
    topology_release(topology);
    demo_set_rate(watch->demo, uplink, RCV_DATA, 1000);
    watch_for(watch, 3);
    demo_set_rate(watch->demo, uplink, RCV_DATA, 0);
    demo_pull(watch->demo, uplink);
    watch_for(watch, 2);
    assert_non_null(finding_named(watch, "link-down"));
    watch_end(watch);
}

TEST(the_last_runs_cabling_is_no_baseline)
{
    struct watched_demo *watch = quiet_fabric();
    struct topology *cached = demo_intended_topology(watch->demo);
    /* Every link was faster then, and one host's was still there. */
    for (size_t port = 0; port < cached->ports.count; port++)
        cached->ports.items[port].rate.speed = SPEED_XDR;
    demo_pull(watch->demo, leaf);
    demo_clear(watch->demo, leaf);
    watch->settings.cache_is_a_guess = true;
    watch->fabric = fabric_open(demo_transport(watch->demo), &watch->settings, cached,
                                &watch->progress, &(struct error){0});
    topology_release(cached);
    for (int i = 0; i < 10; i++) {
        watch_for(watch, 1);
        assert_null(finding_named(watch, "link-down"));
        assert_null(finding_named(watch, "degraded"));
        assert_null(finding_named(watch, "unreachable"));
    }
    assert_int_equal(watch->model->topology->basis, BASIS_DISCOVERY);
    assert_int_equal(watch->model->events.folded.count, 0);
    watch_end(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_switch_is_read_beside_the_sweeps_and_gives_true_rates),
        cmocka_unit_test(a_late_switch_that_falls_silent_is_unreachable),
        cmocka_unit_test(an_overloaded_switch_is_read_once_it_has_worked_off_its_backlog),
        cmocka_unit_test(a_node_that_cannot_prove_its_lid_ends_unreachable_and_holds_up_no_sweep),
        cmocka_unit_test(one_sweep_of_lost_packets_makes_no_event),
        cmocka_unit_test(findings_on_a_switch_outlast_its_silence),
        cmocka_unit_test(a_busy_trunk_with_a_full_link_downed_counter_is_found_down_at_once),
        cmocka_unit_test(the_last_runs_cabling_is_no_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
