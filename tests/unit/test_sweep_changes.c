/* A fabric that changes while it is watched. */
#include "support/swept.h"

static const char *await_event(struct swept *swept, enum event_kind kind, uint64_t guid,
                               unsigned within)
{
    do
        swept_advance(swept, 1);
    while (!swept_event(swept, kind, guid) && --within);
    assert_non_null(swept_event(swept, kind, guid));
    return swept_event(swept, kind, guid);
}

SWEPT_TEST(a_pulled_cable_keeps_its_row_and_its_history)
{
    swept_start(swept);
    demo_add(swept->demo, swept->adapter, SYMBOL_ERRORS, 4);
    swept_advance(swept, 1);
    demo_pull(swept->demo, swept->leaf);
    assert_contains(await_event(swept, EVENT_LINK_DOWN, swept->leaf.guid, 2), "gpu-");
    swept_advance(swept, 400); /* past a background discovery */
    assert_true(model_shows(swept->model, swept_index(swept, swept->adapter)));
    assert_int_equal(swept_port(swept, swept->adapter)->state, LINK_DOWN);
    assert_int_equal(swept_port(swept, swept->leaf)->state, LINK_DOWN);
    assert_int_equal(swept_port(swept, swept->leaf)->peer, swept_index(swept, swept->adapter));
    assert_true(demo_statistics(swept->demo).discoveries > 1);

    demo_replug(swept->demo, swept->leaf);
    assert_contains(await_event(swept, EVENT_LINK_UP, swept->leaf.guid, 2), "4x NDR");
    swept_advance(swept, 1);
    assert_delta(swept, swept->adapter, LINK_DOWNED, 1);
    assert_int_equal(swept_measure(swept, swept->adapter, SYMBOL_ERRORS).since_start.value, 4);
}

SWEPT_TEST(a_cable_between_switches_is_followed_by_its_counter)
{
    swept_start(swept);
    const struct topology *topology = swept->model->topology;
    uint32_t uplink = swept_index(swept, swept->leaf);
    while (!port_at(topology, uplink)->cabled ||
           node_of_port(topology, port_at(topology, uplink)->peer)->kind != NODE_SWITCH)
        uplink++;
    const struct demo_port near = demo_port_at(topology, uplink);
    const struct demo_port far = demo_port_at(topology, port_at(topology, uplink)->peer);
    demo_pull(swept->demo, near);
    swept_advance(swept, 1);
    assert_int_equal(swept_port(swept, far)->state, LINK_DOWN);
    demo_replug(swept->demo, near);
    swept_advance(swept, 1);
    assert_int_equal(swept_port(swept, far)->state, LINK_ACTIVE);
}

SWEPT_TEST(a_flap_within_one_interval_is_seen)
{
    swept_start(swept);
    demo_pull(swept->demo, swept->leaf);
    demo_replug(swept->demo, swept->leaf);
    await_event(swept, EVENT_LINK_DOWN, swept->leaf.guid, 1);
    assert_non_null(swept_event(swept, EVENT_LINK_UP, swept->leaf.guid));
    assert_null(swept_event(swept, EVENT_LINK_DOWN, swept->adapter.guid));
}

SWEPT_TEST(a_flapping_link_does_not_keep_discovery_running)
{
    swept_start(swept);
    for (int i = 0; i < 100; i++) {
        demo_pull(swept->demo, swept->leaf);
        swept_advance(swept, 1);
        demo_replug(swept->demo, swept->leaf);
        swept_advance(swept, 1);
    }
    assert_in_range(demo_statistics(swept->demo).discoveries, 2, 16);
}

SWEPT_TEST(a_dead_switch_takes_its_links_and_brings_them_back)
{
    swept_start(swept);
    const uint32_t ports = swept->model->totals.ports;
    demo_set_present(swept->demo, swept->leaf.guid, false);
    await_event(swept, EVENT_NODE_GONE, swept->leaf.guid, 1);
    swept_advance(swept, 2);
    assert_int_equal(swept_port(swept, swept->adapter)->state, LINK_DOWN);
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
    demo_set_present(swept->demo, swept->leaf.guid, true);
    swept_advance(swept, 4);
    assert_int_equal(swept->model->totals.ports_read, ports);
}

SWEPT_TEST(a_reboot_is_a_reset_and_no_rate)
{
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 1000000);
    swept_start(swept);
    demo_reboot(swept->demo, swept->adapter.guid, 5 * SECOND);
    await_event(swept, EVENT_NODE_GONE, swept->adapter.guid, 1);
    await_event(swept, EVENT_NODE_BACK, swept->adapter.guid, 7);
    assert_int_equal(swept_measure(swept, swept->adapter, XMIT_DATA).status, STATUS_RESET);
}

SWEPT_TEST(a_new_node_is_found_when_asked_for)
{
    swept_start(swept);
    const uint64_t guid = demo_add_adapter(swept->demo, "newcomer mlx5_0");
    swept_advance(swept, 5);
    assert_int_equal(topology_find_node(swept->model->topology, guid), NO_INDEX);
    fabric_recheck(swept->fabric);
    assert_string_equal(await_event(swept, EVENT_NODE_BACK, guid, 2), "joined the fabric");
    swept_advance(swept, 1);
    assert_delta(swept, (struct demo_port){guid, 1}, XMIT_DATA, 0);
}

SWEPT_TEST(swapped_cables_are_found_in_the_background)
{
    swept_start(swept);
    demo_connect(swept->demo, swept->adapter, swept->other_leaf);
    demo_connect(swept->demo, swept->other_adapter, swept->leaf);
    swept_advance(swept, 3);
    assert_int_equal(swept_port(swept, swept->leaf)->peer,
                     swept_index(swept, swept->other_adapter));
    assert_int_equal(swept_port(swept, swept->adapter)->peer,
                     swept_index(swept, swept->other_leaf));
}

/* The adapter's reading at the other's LID looks plausible: only the other's falls. */
SWEPT_TEST(swapped_lids_never_give_one_node_the_counts_of_another)
{
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 100);
    demo_add(swept->demo, swept->other_adapter, XMIT_DATA, 5000);
    swept_start(swept);
    const uint16_t lid = swept_port(swept, swept->other_adapter)->lid;
    demo_set_lid(swept->demo, swept->adapter.guid, lid);
    swept_advance(swept, 1);
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_STALE);
    assert_int_equal(swept_stats(swept, swept->other_adapter)->status, STATUS_STALE);
    assert_int_equal(swept_stats(swept, swept->leaf)->status, STATUS_OK);
    demo_add(swept->demo, swept->adapter, XMIT_DATA, 7);
    await_event(swept, EVENT_NODE_BACK, swept->adapter.guid, 2);
    assert_int_equal(swept_port(swept, swept->adapter)->lid, lid);
    assert_delta(swept, swept->adapter, XMIT_DATA, 7);
    assert_delta(swept, swept->other_adapter, XMIT_DATA, 0);
}

SWEPT_TEST(a_new_lid_is_found_when_the_old_one_falls_silent)
{
    swept_start(swept);
    demo_set_lid(swept->demo, swept->adapter.guid, 7000);
    swept_advance(swept, 3);
    assert_int_equal(swept_port(swept, swept->adapter)->lid, 7000);
    assert_int_equal(swept_stats(swept, swept->adapter)->status, STATUS_OK);
}

SWEPT_TEST(a_lid_that_is_assigned_late_is_still_found)
{
    swept_start(swept);
    demo_silence(swept->demo, swept->adapter.guid, true);
    swept_advance(swept, 4);
    demo_set_lid(swept->demo, swept->adapter.guid, 7000);
    demo_silence(swept->demo, swept->adapter.guid, false);
    await_event(swept, EVENT_NODE_BACK, swept->adapter.guid, 20);
    assert_int_equal(swept_port(swept, swept->adapter)->lid, 7000);
}

SWEPT_TEST(a_stale_cache_gives_no_wrong_reading)
{
    struct error error;
    struct topology *cached = demo_intended_topology(swept->demo);
    const uint32_t other =
        topology_port_of(cached, topology_find_node(cached, swept->other_adapter.guid), 1);
    demo_add(swept->demo, swept->other_adapter, SYMBOL_ERRORS, 77);
    demo_set_lid(swept->demo, swept->adapter.guid, port_at(cached, other)->lid);
    swept->fabric = fabric_open(demo_transport(swept->demo), &swept->settings, cached,
                                &swept->progress, &error);
    topology_release(cached);
    swept_advance(swept, 1);
    assert_false(swept_stats(swept, swept->adapter)->errors_held.known);
    swept_advance(swept, 3);
    assert_int_equal(swept_stats(swept, swept->adapter)->errors_held.value, 0);
    assert_int_equal(swept_stats(swept, swept->other_adapter)->errors_held.value, 77);
}

SWEPT_TEST(a_local_port_that_goes_down_is_named_and_waited_for)
{
    swept_start(swept);
    demo_set_local_port(swept->demo, false);
    swept_advance(swept, 3);
    assert_contains(swept->model->fabric_problem, "down");
    assert_int_equal(swept->model->totals.ports_read, 0);
    assert_int_equal(swept->model->events.folded.count, 0);
    demo_set_local_port(swept->demo, true);
    swept_advance(swept, 1);
    assert_string_equal(swept->model->fabric_problem, "");
    assert_int_equal(swept->model->totals.ports_read, swept->model->totals.ports);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(a_pulled_cable_keeps_its_row_and_its_history),
        SWEPT_CASE(a_cable_between_switches_is_followed_by_its_counter),
        SWEPT_CASE(a_flap_within_one_interval_is_seen),
        SWEPT_CASE(a_flapping_link_does_not_keep_discovery_running),
        SWEPT_CASE(a_dead_switch_takes_its_links_and_brings_them_back),
        SWEPT_CASE(a_reboot_is_a_reset_and_no_rate),
        SWEPT_CASE(a_new_node_is_found_when_asked_for),
        SWEPT_CASE(swapped_cables_are_found_in_the_background),
        SWEPT_CASE(swapped_lids_never_give_one_node_the_counts_of_another),
        SWEPT_CASE(a_new_lid_is_found_when_the_old_one_falls_silent),
        SWEPT_CASE(a_lid_that_is_assigned_late_is_still_found),
        SWEPT_CASE(a_stale_cache_gives_no_wrong_reading),
        SWEPT_CASE(a_local_port_that_goes_down_is_named_and_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
