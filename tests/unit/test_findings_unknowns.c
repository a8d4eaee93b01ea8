/* An answer that is lost, or a counter that is full, opens and closes no finding. */
#include <string.h>

#include "ibtop/table/fabric_views.h"
#include "support/staged_test.h"

static const struct finding *listed(size_t place)
{
    assert_true(place < stage->diagnosis->findings.count);
    return stage->diagnosis->findings.items[place];
}

TEST(errors_that_gather_in_a_silence_are_counted_over_it)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_traffic(stage, "leaf1/2", 32, 0);
    stage_sweep(stage, 2);
    port->ignored = BIT(ATTRIBUTE_COUNTERS);
    port->held[SYMBOL_ERRORS] = 120;
    assert_findings_after(2, "");
    assert_findings_after(32, "warning unreachable gpu1 mlx5_1");
    port->ignored = 0;
    stage_sweep(stage, 1);
    assert_string_equal(worst()->why,
                        "120 symbol errors in 35 s (3 a second), from leaf1/2 towards gpu1 mlx5_1");
    assert_findings_after(6, "critical bad-cable gpu1 mlx5_1");
}

TEST(a_few_errors_or_drops_in_a_long_silence_are_no_fault)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_sweep(stage, 2);
    port->silent = true;
    stage_sweep(stage, 3000);
    port->held[XMIT_DISCARDS] = port->held[SYMBOL_ERRORS] = 20;
    stage_port(stage, "gpu1 mlx5_2")->silent = true;
    stage_sweep(stage, 3000);
    stage_port(stage, "gpu1 mlx5_2")->held[LINK_DOWNED] = 3;
    port->silent = stage_port(stage, "gpu1 mlx5_2")->silent = false;
    assert_findings_after(7, "");
}

TEST(a_bad_cable_stays_while_its_counter_is_full)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_sweep(stage, 1);
    port->held[SYMBOL_ERRORS] = port->held[XMIT_DISCARDS] = 70000;
    assert_findings_after(700, "critical bad-cable gpu1 mlx5_1; warning discards gpu1 mlx5_1; "
                               "warning counter-full gpu1 mlx5_1");
    assert_contains(worst()->why, "as last seen, since the counter is full");
    port->held[SYMBOL_ERRORS] = port->held[XMIT_DISCARDS] = 0;
    assert_findings_after(610, "");
}

TEST(a_bad_cable_stays_while_its_port_is_silent)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_sweep(stage, 1);
    port->held[SYMBOL_ERRORS] = 20;
    stage_sweep(stage, 1);
    port->silent = true;
    assert_findings_after(700, "warning unreachable gpu1 mlx5_1; warning bad-cable gpu1 mlx5_1");
    port->silent = false;
    assert_findings_after(7, "");
}

TEST(errors_of_training_that_are_read_late_are_no_fault)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_sweep(stage, 2);
    port->silent = true;
    port->held[SYMBOL_ERRORS] = 50;
    stage_port(stage, "leaf1/2")->held[LINK_DOWNED] = 1;
    stage_sweep(stage, 10);
    port->silent = false;
    assert_findings_after(2, "");
}

TEST(a_flap_gives_its_whole_count)
{
    stage_sweep(stage, 1);
    for (int second = 0; second < 7200; second++) {
        const uint64_t drops = (uint64_t)(second + 1) * 2416 / 7200;
        stage_port(stage, "leaf1/2")->held[LINK_DOWNED] =
            stage_port(stage, "gpu1 mlx5_1")->held[LINK_DOWNED] = drops;
        stage_sweep(stage, 1);
    }
    assert_string_equal(worst()->brief, "went down 2416 times in 120 min");
}

TEST(a_drop_that_one_end_reports_late_keeps_its_time)
{
    struct staged_port *near = stage_port(stage, "leaf1/2"),
                       *far = stage_port(stage, "gpu1 mlx5_1");
    stage_sweep(stage, 1);
    near->held[LINK_DOWNED] = far->held[LINK_DOWNED] = 2;
    stage_sweep(stage, 9);
    far->silent = true;
    near->held[LINK_DOWNED] = far->held[LINK_DOWNED] = 3;
    stage_sweep(stage, 20);
    far->silent = false;
    stage_sweep(stage, 1);
    assert_contains(worst()->why, "went down 3 times in 10 s, the last 20 s ago");
    far->held[LINK_DOWNED] = 4;
    stage_sweep(stage, 1);
    assert_contains(worst()->why, "went down 4 times in 31 s");
}

TEST(the_links_of_a_switch_that_restarts_are_judged_once_it_answers)
{
    const uint32_t leaf = port_at(stage->topology, stage_index(stage, "leaf3/1"))->node;
    stage_sweep(stage, 1);
    char label[PORT_LABEL_SIZE];
    FOR_EACH_PORT (port, stage->topology, leaf)
        if (port_at(stage->topology, port)->cabled)
            stage_pull(stage, port_label(label, stage->topology, port));
    stage_silence_node(stage, leaf, true);
    stage_sweep(stage, 10);
    assert_null(strstr(stage_findings(stage), "link-down"));
    stage_train(stage, "leaf3/21", HDR);
    stage_train(stage, "leaf3/22", HDR);
    stage_sweep(stage, 2);
    assert_null(strstr(stage_findings(stage), "link-down"));
    stage_silence_node(stage, leaf, false);
    stage_sweep(stage, 1);
    assert_contains(stage_findings(stage), "warning link-down leaf3/1");
}

TEST(a_flap_stays_while_no_counter_can_show_its_drops)
{
    struct staged_port *port = stage_port(stage, "gpu1 mlx5_1");
    stage_port(stage, "leaf1/2")->ignored = BIT(ATTRIBUTE_EXTENDED);
    stage->rules.limits.flap_hold = 20;
    stage_sweep(stage, 1);
    port->pace[LINK_DOWNED] = 100;
    stage_sweep(stage, 40);
    assert_string_equal(worst()->brief, "went down 255 or more times in 3 s");
}

/* gpu1 mlx5_0 sends to gpu3 mlx5_0, by spine1. */
static void hold_up(double gbps, double wait_at_the_host)
{
    stage_traffic(stage, "leaf2/1", gbps, wait_at_the_host);
    stage_traffic(stage, "spine1/2", gbps, 0.4);
    stage_traffic(stage, "leaf1/21", gbps, 0.3);
}

TEST(a_root_stays_while_its_wait_counter_is_full_and_no_other_takes_its_place)
{
    hold_up(20, 0.5);
    assert_findings_after(5, "warning slow-receiver leaf2/1");
    stage_port(stage, "leaf2/1")->pace[XMIT_WAIT] = 0;
    stage_port(stage, "leaf2/1")->held[XMIT_WAIT] = UINT64_MAX;
    assert_findings_after(60, "warning slow-receiver leaf2/1");
    assert_contains(worst()->why, "as last seen, since its wait counter is full");
    stage_port(stage, "leaf2/1")->held[XMIT_WAIT] = 0;
    stage_traffic(stage, "spine1/2", 20, 0);
    stage_traffic(stage, "leaf1/21", 20, 0);
    assert_findings_after(8, "");
}

TEST(a_counter_that_filled_in_one_burst_opens_nothing)
{
    stage_sweep(stage, 2);
    stage_port(stage, "leaf2/1")->held[XMIT_WAIT] = UINT64_MAX;
    for (int i = 0; i < 12; i++)
        assert_findings_after(1, "");
}

TEST(a_saturated_link_stays_while_the_wait_behind_it_is_unknown)
{
    stage_traffic(stage, "leaf1/1", 197, 0);
    stage_traffic(stage, "gpu2 mlx5_0", 100, 0.1);
    /* The adapter's 32 bits fill in 14 s. */
    assert_findings_after(5, "warning congestion-root leaf1/1");
    assert_findings_after(60, "warning congestion-root leaf1/1");
    stage_traffic(stage, "leaf1/1", 20, 0);
    assert_findings_after(7, "");
}

TEST(many_findings_on_one_switch_are_a_group_and_a_few_elsewhere_are_not)
{
    static const char *const ports[] = {"leaf1/1",  "leaf1/2", "gpu1 mlx5_2",
                                        "spine1/1", "leaf2/1", "leaf3/1"};
    stage_sweep(stage, 1);
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        stage_port(stage, ports[i])->held[SYMBOL_ERRORS] = 30 - i;
    stage_sweep(stage, 1);
    assert_int_equal(stage->diagnosis->groups.count, 1);
    const struct finding_group group = stage->diagnosis->groups.items[0];
    assert_contains(group.text, "4 links of leaf1");
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        assert_int_equal(diagnosis_group_of(stage->diagnosis, listed(i)) != NULL, i < 4);
    stage_port(stage, "leaf1/5")->held[SYMBOL_ERRORS] = 50;
    stage_sweep(stage, 1);
    assert_int_equal(diagnosis_group(stage->diagnosis, group.id)->count, 5);
}

TEST(a_switch_and_the_adapters_behind_it_are_not_all_called_switches)
{
    static const char *const ports[] = {"leaf1/1", "leaf1/2", "gpu1 mlx5_1", "gpu1 mlx5_2",
                                        "gpu1 mlx5_3"};
    stage_sweep(stage, 1);
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        stage_port(stage, ports[i])->ignored = BIT(i < 2 ? ATTRIBUTE_EXTENDED : ATTRIBUTE_COUNTERS);
    stage_sweep(stage, 8);
    assert_int_equal(stage->diagnosis->groups.count, 1);
    assert_contains(stage->diagnosis->groups.items[0].text, "4 places of leaf1");
}

TEST(a_cable_that_carries_damaged_packets_ranks_below_one_that_dropped)
{
    const struct row victim = {stage_index(stage, "spine1/2")},
                     dropped = {stage_index(stage, "leaf1/3")};
    stage_sweep(stage, 1);
    stage_port(stage, "leaf1/3")->held[LINK_DOWNED] = 2;
    stage_port(stage, "spine1/2")->pace[RCV_REMOTE_ERRORS] = 5000;
    stage_sweep(stage, 3);
    const struct scene scene = {stage->model, stage->diagnosis};
    assert_true(errors_view.badness(&scene, dropped) > errors_view.badness(&scene, victim));
    assert_true(links_view.badness(&scene, dropped) > links_view.badness(&scene, victim));
}

TEST(kinds_have_distinct_ranks_and_are_found_by_name)
{
    unsigned count = 0, rank = 0;
    for (const struct finding_type *type = NULL; (type = finding_type_after(type)); count++) {
        assert_true(type->rank > rank);
        assert_ptr_equal(finding_type_named(type->name), type);
        rank = type->rank;
    }
    assert_true(count >= 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(errors_that_gather_in_a_silence_are_counted_over_it),
        STAGED(a_few_errors_or_drops_in_a_long_silence_are_no_fault),
        STAGED(a_bad_cable_stays_while_its_counter_is_full),
        STAGED(a_bad_cable_stays_while_its_port_is_silent),
        STAGED(errors_of_training_that_are_read_late_are_no_fault),
        STAGED(a_flap_gives_its_whole_count),
        STAGED(a_drop_that_one_end_reports_late_keeps_its_time),
        STAGED(the_links_of_a_switch_that_restarts_are_judged_once_it_answers),
        STAGED(a_flap_stays_while_no_counter_can_show_its_drops),
        STAGED(a_root_stays_while_its_wait_counter_is_full_and_no_other_takes_its_place),
        STAGED(a_counter_that_filled_in_one_burst_opens_nothing),
        STAGED(a_saturated_link_stays_while_the_wait_behind_it_is_unknown),
        STAGED(many_findings_on_one_switch_are_a_group_and_a_few_elsewhere_are_not),
        STAGED(a_switch_and_the_adapters_behind_it_are_not_all_called_switches),
        STAGED(a_cable_that_carries_damaged_packets_ranks_below_one_that_dropped),
        STAGED(kinds_have_distinct_ranks_and_are_found_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
