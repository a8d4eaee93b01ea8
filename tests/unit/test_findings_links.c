/* Findings about links going down, their rates, and the shape of the fabric. */
#include "ibtop/base/text.h"
#include "ibtop/diagnose/incidents.h"
#include "support/staged_test.h"
#include "support/watched_demo.h"

static void bounce(const char *port)
{
    stage_pull(stage, port);
    stage_train(stage, port, HDR);
}

TEST(a_quiet_fabric_has_no_findings)
{
    assert_findings_after(10, "");
}

TEST(a_pulled_cable_is_listed_while_it_is_down)
{
    stage_sweep(stage, 2);
    stage_pull(stage, "gpu3 mlx5_1");
    assert_findings_after(1, "critical link-down leaf2/2");
    assert_string_equal(worst()->peer.label, "gpu3 mlx5_1");
    assert_contains(worst()->why, "3 of the host's 4 rails are up");
    stage_sweep(stage, 3);
    assert_int_equal(worst()->since, 3 * SECOND);
    stage_train(stage, "leaf2/2", HDR);
    assert_findings_after(1, "");
}

TEST(three_drops_in_ten_minutes_are_one_flap_until_it_ages_out)
{
    stage_sweep(stage, 1);
    for (int i = 0; i < 2; i++) {
        bounce("leaf1/21");
        assert_findings_after(280, "");
    }
    bounce("leaf1/21");
    assert_findings_after(1, "critical flapping spine1/1");
    assert_contains(worst()->why, "went down 3 times in 9 min");
    assert_int_equal(worst()->since, 2 * SECOND);
    assert_findings_after(1800, "critical flapping spine1/1");
    assert_findings_after(1, "");
}

TEST(drops_far_apart_are_no_flap)
{
    stage_sweep(stage, 1);
    for (int i = 0; i < 5; i++) {
        bounce("leaf1/21");
        assert_findings_after(301, "");
    }
}

static bool is_hidden_by(struct acknowledgement seen)
{
    const struct diagnosis *rest =
        diagnosis_without(stage->diagnosis, &(acknowledgement_list){&seen, 1});
    const bool hidden = rest->hidden == 1 && !rest->findings.count;
    diagnosis_release(rest);
    return hidden;
}

TEST(an_acknowledged_flap_returns_with_the_next_drop)
{
    stage_sweep(stage, 1);
    stage_port(stage, "gpu1 mlx5_1")->held[LINK_DOWNED] = 3;
    assert_findings_after(1, "critical flapping gpu1 mlx5_1");
    struct acknowledgement seen = acknowledgement_of(worst());
    assert_true(is_hidden_by(seen));
    stage_sweep(stage, 20);
    assert_true(is_hidden_by(seen));
    bounce("leaf1/2");
    assert_findings_after(1, "critical flapping gpu1 mlx5_1");
    assert_false(is_hidden_by(seen));
}

TEST(a_host_that_reboots_is_one_finding_and_no_flap)
{
    static const char *const rails[] = {"leaf2/1", "leaf2/2", "leaf2/3", "leaf2/4"};
    stage_sweep(stage, 1);
    for (int boot_stage = 0; boot_stage < 3; boot_stage++) {
        for (size_t i = 0; i < COUNT_OF(rails); i++) {
            stage_pull(stage, rails[i]);
            stage_port(stage, rails[i])->held[SYMBOL_ERRORS] += 500;
            stage_port(stage, rails[i])->held[XMIT_DISCARDS] += 500;
        }
        assert_findings_after(5, "warning link-down leaf2/1");
        assert_contains(worst()->why, "all 4 rails of gpu3 are down");
        for (size_t i = 0; i < COUNT_OF(rails); i++)
            stage_train(stage, rails[i], HDR);
        assert_findings_after(5, "");
    }
}

static void pull_all(const char *name, unsigned first, unsigned last)
{
    char port[32];
    for (unsigned number = first; number <= last; number++)
        stage_pull(stage, text_format(port, sizeof port, "%s/%u", name, number));
}

TEST(a_dead_switch_is_one_finding)
{
    stage_sweep(stage, 1);
    pull_all("leaf3", 1, 8);
    pull_all("leaf3", 21, 22);
    assert_findings_after(1, "critical unreachable leaf3");
    assert_contains(worst()->why,
                    "with its 2 links to the rest of the fabric; lost with it: 8 adapters");
    assert_ptr_equal(diagnosis_of_port(stage->diagnosis, stage_index(stage, "spine2/3")), worst());
    pull_all("spine1", 1, 2);
    assert_findings_after(1, "critical unreachable leaf3; critical unreachable spine1");
}

TEST(a_switch_that_keeps_restarting_is_one_flap)
{
    stage_sweep(stage, 1);
    for (int restart = 0; restart < 3; restart++) {
        char port[32];
        for (unsigned number = 1; number <= 22; number += number == 8 ? 13 : 1)
            bounce(text_format(port, sizeof port, "leaf3/%u", number));
        stage_sweep(stage, 60);
    }
    assert_findings_after(0, "critical flapping leaf3");
    assert_contains(worst()->why, "10 of its 10 links dropped");
}

TEST(a_switch_behind_one_pulled_cable_blames_the_cable)
{
    stage_free(stage);
    stage = stage_tree(1, 2, 2, 1);
    stage_sweep(stage, 1);
    pull_all("leaf2", 1, 2);
    stage_pull(stage, "leaf2/21");
    assert_findings_after(1, "critical link-down spine1/2");
    assert_contains(worst()->why, "the only way to that switch; lost with it: 2 adapters");
}

TEST(an_outage_of_the_local_port_leaves_no_trace)
{
    struct watched_demo *watch = watch_demo("healthy", 100, 1);
    for (int outage = 0; outage < 2; outage++) {
        watch_for(watch, 5);
        demo_set_local_port(watch->demo, false);
        watch_for(watch, 20);
        assert_int_equal(watch->diagnosis->findings.count, 1);
        assert_contains(watch->diagnosis->findings.items[0]->why, "the fabric cannot be read");
        demo_set_local_port(watch->demo, true);
        for (int i = 0; i < 10; i++) {
            watch_for(watch, 1);
            assert_int_equal(watch->diagnosis->alarms, 0);
        }
        assert_int_equal(watch->diagnosis->findings.count, 0);
    }
    watch_end(watch);
}

TEST(one_lost_answer_is_no_outage)
{
    stage_sweep(stage, 1);
    for (int i = 0; i < 6; i++) {
        stage_port(stage, "gpu2 mlx5_0")->silent = i % 2 == 0;
        assert_findings_after(1, "");
    }
    stage_port(stage, "gpu2 mlx5_0")->silent = true;
    assert_findings_after(2, "warning unreachable gpu2 mlx5_0");
}

TEST(silence_just_after_a_drop_is_no_outage)
{
    stage_sweep(stage, 1);
    bounce("leaf1/5");
    stage_port(stage, "gpu2 mlx5_0")->silent = true;
    assert_findings_after(30, "");
    assert_findings_after(2, "warning unreachable gpu2 mlx5_0");
}

TEST(a_local_port_that_is_down_blames_nobody_else)
{
    stage_train(stage, "leaf2/3", (struct link_rate){1, SPEED_HDR});
    stage_sweep(stage, 1);
    stage->problem = "mlx5_0/1 is down";
    assert_findings_after(10, "critical unreachable gpu1 mlx5_0; warning degraded leaf2/3");
    stage->problem = NULL;
    assert_findings_after(1, "warning degraded leaf2/3");
}

TEST(a_link_is_judged_by_its_siblings)
{
    stage_train(stage, "leaf1/3", (struct link_rate){1, SPEED_HDR});
    stage_train(stage, "leaf2/4", (struct link_rate){4, SPEED_EDR});
    assert_findings_after(1, "warning degraded leaf1/3; warning degraded leaf2/4");
    assert_string_equal(worst()->why,
                        "runs at 1x HDR, where 7 siblings are 4x HDR: 50 Gb/s in place of 200");
}

TEST(slower_adapters_and_split_ports_are_no_fault)
{
    const struct link_rate edr = {4, SPEED_EDR}, half = {2, SPEED_HDR};
    stage_train(stage, "leaf1/3", edr);
    stage->topology->nodes.items[wiring("gpu1 mlx5_2")->node].device_id = CONNECTX_5;
    stage_train(stage, "leaf2/3", edr);
    wiring("gpu3 mlx5_2")->enabled = edr;
    static const char *const split[] = {"leaf3/1", "leaf3/2"};
    for (size_t i = 0; i < COUNT_OF(split); i++) {
        stage_train(stage, split[i], half);
        wiring(split[i])->enabled = stage->topology->ports.items[wiring(split[i])->peer].enabled =
            half;
    }
    assert_findings_after(2, "");
}

TEST(a_switch_of_2x_links_has_no_degraded_one)
{
    for (size_t port = 0; port < stage->ports.count; port++)
        stage->topology->ports.items[port].rate.lanes = 2;
    assert_findings_after(2, "");
}

static const char *judge_lone_model(struct link_rate rate, struct link_rate enabled)
{
    stage_free(stage);
    stage = stage_tree(2, 3, 2, 4);
    stage->topology->nodes.items[wiring("gpu1 mlx5_2")->node].device_id = CONNECTX_5;
    stage_train(stage, "leaf1/3", rate);
    wiring("gpu1 mlx5_2")->enabled = enabled;
    stage_sweep(stage, 1);
    return stage->diagnosis->findings.count ? worst()->why : "";
}

TEST(a_link_without_siblings_is_degraded_only_at_a_fallback_rate)
{
    const struct link_rate sdr = {4, SPEED_SDR}, qdr = {4, SPEED_QDR}, edr = {4, SPEED_EDR};
    assert_string_equal(judge_lone_model(sdr, edr),
                        "runs at 4x SDR, where both ends allow 4x EDR: 8 Gb/s in place of 100");
    assert_string_equal(judge_lone_model((struct link_rate){1, SPEED_EDR}, edr),
                        "runs at 1x EDR, where both ends allow 4x EDR: 25 Gb/s in place of 100");
    assert_string_equal(judge_lone_model(qdr, edr), "");
    assert_string_equal(judge_lone_model(sdr, qdr), "");
}

TEST(a_link_is_judged_by_its_own_past)
{
    stage->topology->nodes.items[wiring("gpu1 mlx5_2")->node].device_id = CONNECTX_5;
    stage_sweep(stage, 1);
    stage_train(stage, "leaf1/3", (struct link_rate){4, SPEED_FDR});
    assert_findings_after(5, "warning degraded leaf1/3");
    assert_contains(worst()->why, "it was 4x HDR before");
    stage_train(stage, "leaf1/3", HDR);
    assert_findings_after(1, "");
}

TEST(the_expected_rate_outranks_the_siblings)
{
    stage_train(stage, "leaf1/3", (struct link_rate){4, SPEED_EDR});
    stage_train(stage, "leaf1/4", (struct link_rate){4, SPEED_NDR});
    stage->rules.expected = topology_copy(stage->topology);
    stage_train(stage, "leaf1/4", HDR);
    assert_findings_after(1, "warning degraded leaf1/4");
    assert_contains(worst()->why, "4x NDR is expected");
}

TEST(swapped_missing_and_surplus_cables_are_named)
{
    leave_out("leaf3/8");
    stage->rules.expected = topology_copy(stage->topology);
    topology_connect(stage->topology, stage_index(stage, "leaf3/8"),
                     stage_index(stage, "gpu6 mlx5_3"), HDR);
    topology_connect(stage->topology, stage_index(stage, "leaf1/2"),
                     stage_index(stage, "gpu3 mlx5_1"), HDR);
    topology_connect(stage->topology, stage_index(stage, "leaf2/2"),
                     stage_index(stage, "gpu1 mlx5_1"), HDR);
    leave_out("leaf2/5");
    assert_findings_after(1, "warning miscabled leaf1/2; warning miscabled leaf2/2; "
                             "warning miscabled leaf3/8; warning missing leaf2/5");
    assert_string_equal(
        worst()->why,
        "leaf1/2 is plugged into gpu3 mlx5_1, and should be plugged into gpu1 mlx5_1");
}

TEST(a_missing_switch_is_one_finding)
{
    stage->rules.expected = topology_copy(stage->topology);
    stage->topology->nodes.items[1].guid = 0xdead;
    for (unsigned leaf = 1; leaf <= 3; leaf++) {
        char port[32];
        leave_out(text_format(port, sizeof port, "spine2/%u", leaf));
    }
    assert_findings_after(1, "critical missing spine2");
}

/* Requests for them were routed over that cable. */
TEST(nodes_are_not_blamed_for_silence_while_a_trunk_is_routed_around)
{
    stage_port(stage, "gpu1 mlx5_0")->silent = true;
    assert_findings_after(5, "warning unreachable gpu1 mlx5_0");
    stage_pull(stage, "leaf2/22");
    stage_port(stage, "gpu3 mlx5_0")->silent = true;
    stage_silence_node(stage, wiring("leaf3/1")->node, true);
    assert_findings_after(9, "critical link-down spine2/2; warning unreachable gpu1 mlx5_0");
    assert_findings_after(5, "critical unreachable leaf3; critical link-down spine2/2; "
                             "warning unreachable gpu3 mlx5_0; warning unreachable gpu1 mlx5_0");
}

TEST(a_leaf_short_of_uplinks_is_named)
{
    leave_out("leaf2/22");
    assert_findings_after(1, "warning uplinks-short leaf2");
    assert_string_equal(worst()->why,
                        "1 uplink for 8 adapters, where 2 like it have 2: no cable to spine2");
}

static enum bearing bearing_over_three_sweeps(void)
{
    struct incidents causes = {.job = "A"};
    for (int sweep = 0; sweep < 3; sweep++) {
        incidents_add(&causes, stage->diagnosis, sweep > 0);
        stage_sweep(stage, 1);
    }
    incidents_finish(&causes);
    assert_int_equal(causes.all.count, 1);
    const enum bearing bearing = causes.all.items[0].bearing;
    incidents_free(&causes);
    return bearing;
}

TEST(missing_uplinks_slow_a_job_only_once_the_others_wait)
{
    stage->jobs = job_list_create();
    job_list_add(stage->jobs, "A", "ada", "gpu[1,3]");
    leave_out("leaf2/22");
    stage_sweep(stage, 2);
    assert_int_equal(bearing_over_three_sweeps(), BEARS_MAYBE);
    stage_traffic(stage, "leaf2/21", 100, 0.01);
    assert_int_equal(bearing_over_three_sweeps(), BEARS_ON_PATHS);
}

TEST(a_spare_uplink_and_a_small_leaf_are_no_fault)
{
    topology_connect(stage->topology, stage_index(stage, "leaf1/30"),
                     stage_index(stage, "spine1/30"), HDR);
    assert_findings_after(1, "");
    leave_out("leaf1/30");
    leave_out("leaf3/22");
    for (unsigned number = 2; number <= 8; number++) {
        char port[32];
        leave_out(text_format(port, sizeof port, "leaf3/%u", number));
    }
    node_set_name(&stage->topology->nodes.items[wiring("gpu5 mlx5_0")->node], "login", 5);
    topology_finish(stage->topology);
    assert_findings_after(1, "");
}

TEST(findings_can_be_silenced_by_kind_and_place)
{
    struct error error;
    assert_true(rules_add_silence(&stage->rules, "Degraded", "leaf1/3, \"GPU4\"", &error));
    assert_true(rules_add_silence(&stage->rules, "flapping", "*", &error));
    assert_true(rules_add_silence(&stage->rules, "all", "0x0000000000001014/[12]", &error));
    static const char *const ports[] = {"leaf1/3", "leaf1/4", "leaf2/6", "leaf3/2"};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        stage_train(stage, ports[i], (struct link_rate){1, SPEED_HDR});
    assert_findings_after(1, "warning degraded leaf1/4");
    assert_int_equal(stage->diagnosis->hidden, 3);
    assert_false(rules_add_silence(&stage->rules, "slow", "*", &error));
    assert_contains(error.text, "slow-receiver");
}

TEST(faults_on_nodes_that_are_not_watched_are_left_out)
{
    stage_train(stage, "leaf1/3", (struct link_rate){1, SPEED_HDR});
    stage_train(stage, "leaf2/3", (struct link_rate){1, SPEED_HDR});
    for (size_t port = 0; port < stage->ports.count; port++)
        stage->ports.items[port].unwatched =
            port_at(stage->topology, port)->node != wiring("leaf2/3")->node;
    assert_findings_after(3, "warning degraded leaf2/3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_quiet_fabric_has_no_findings),
        STAGED(a_pulled_cable_is_listed_while_it_is_down),
        STAGED(three_drops_in_ten_minutes_are_one_flap_until_it_ages_out),
        STAGED(drops_far_apart_are_no_flap),
        STAGED(an_acknowledged_flap_returns_with_the_next_drop),
        STAGED(a_host_that_reboots_is_one_finding_and_no_flap),
        STAGED(a_dead_switch_is_one_finding),
        STAGED(a_switch_that_keeps_restarting_is_one_flap),
        STAGED(a_switch_behind_one_pulled_cable_blames_the_cable),
        STAGED(an_outage_of_the_local_port_leaves_no_trace),
        STAGED(one_lost_answer_is_no_outage),
        STAGED(silence_just_after_a_drop_is_no_outage),
        STAGED(a_local_port_that_is_down_blames_nobody_else),
        STAGED(a_link_is_judged_by_its_siblings),
        STAGED(slower_adapters_and_split_ports_are_no_fault),
        STAGED(a_switch_of_2x_links_has_no_degraded_one),
        STAGED(a_link_without_siblings_is_degraded_only_at_a_fallback_rate),
        STAGED(a_link_is_judged_by_its_own_past),
        STAGED(the_expected_rate_outranks_the_siblings),
        STAGED(swapped_missing_and_surplus_cables_are_named),
        STAGED(a_missing_switch_is_one_finding),
        STAGED(nodes_are_not_blamed_for_silence_while_a_trunk_is_routed_around),
        STAGED(a_leaf_short_of_uplinks_is_named),
        STAGED(missing_uplinks_slow_a_job_only_once_the_others_wait),
        STAGED(a_spare_uplink_and_a_small_leaf_are_no_fault),
        STAGED(findings_can_be_silenced_by_kind_and_place),
        STAGED(faults_on_nodes_that_are_not_watched_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
