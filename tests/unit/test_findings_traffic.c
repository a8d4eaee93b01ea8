/* Congestion, rail imbalance, and the hosts and jobs that suffer. */
#include <string.h>

#include "ibtop/base/text.h"
#include "support/staged_test.h"

static const char *tree_of(const struct finding *finding)
{
    char label[PORT_LABEL_SIZE];
    branch_list tree = {0};
    diagnosis_tree(stage->diagnosis, finding, &tree);
    *stage->text = '\0';
    for (size_t i = 0; i < tree.count; i++)
        text_append(stage->text, sizeof stage->text, "%s%u:%s", i ? " " : "", tree.items[i].depth,
                    port_label(label, stage->topology, tree.items[i].port));
    free(tree.items);
    return stage->text;
}

static const char *jobs_of(const struct finding *finding)
{
    index_list jobs = {0};
    diagnosis_jobs_touched(stage->diagnosis, finding, &jobs);
    *stage->text = '\0';
    for (size_t i = 0; i < jobs.count; i++)
        text_append(stage->text, sizeof stage->text, "%s",
                    stage->diagnosis->cluster.jobs.items[jobs.items[i]].job->id);
    diagnosis_jobs_maybe(stage->diagnosis, &finding, 1, &jobs);
    for (size_t i = 0; i < jobs.count; i++)
        text_append(stage->text, sizeof stage->text, "%s?",
                    stage->diagnosis->cluster.jobs.items[jobs.items[i]].job->id);
    free(jobs.items);
    return stage->text;
}

/* gpu1 sends to gpu3 over spine1, and gpu3 takes only 20 Gb/s. */
static void slow_down_gpu3(void)
{
    stage_traffic(stage, "leaf2/1", 20, 0.5);
    stage_traffic(stage, "spine1/2", 20, 0.4);
    stage_traffic(stage, "leaf1/21", 20, 0.3);
    stage_traffic(stage, "gpu1 mlx5_0", 20, 0.01);
}

/* Two leaves send to gpu5 over spine2, and fill its link. */
static void crowd_gpu5(void)
{
    stage_traffic(stage, "leaf3/1", 196, 0);
    stage_traffic(stage, "spine2/3", 196, 0.02);
    stage_traffic(stage, "leaf1/22", 98, 0.25);
    stage_traffic(stage, "leaf2/22", 98, 0.25);
}

static void hire_jobs(void)
{
    stage->jobs = job_list_create();
    job_list_add(stage->jobs, "A", "ada", "gpu[1,3]");
    job_list_add(stage->jobs, "B", "bob", "gpu[3-4],login1");
    job_list_add(stage->jobs, "C", "cy", "GPU[5-999999999]");
}

TEST(a_slow_receiver_is_reported_once_with_its_tree)
{
    hire_jobs();
    slow_down_gpu3();
    stage_port(stage, "spine1/2")->optional = BIT(ATTRIBUTE_VL_WAIT);
    stage_port(stage, "spine1/2")->pace[VL_WAIT + 3] = 100000;
    assert_findings_after(3, "");
    assert_findings_after(1, "warning slow-receiver leaf2/1");
    assert_int_equal(worst()->since, 2 * SECOND);
    /* (0.5 + 0.4 + 0.3) * 200 Gb/s, and what the adapter loses is not known. */
    assert_string_equal(
        worst()->why,
        "gpu3 mlx5_0 drains slowly: the port towards it waits 50% of the time (100.0 Gb/s lost), "
        "carrying 20.0 of 200 Gb/s; 3 ports wait on it for up to 40% of the time, on VL3");
    assert_string_equal(tree_of(worst()), "0:leaf2/1 1:spine1/2 2:leaf1/21 3:gpu1 mlx5_0");
    assert_ptr_equal(diagnosis_cause_of_wait(stage->diagnosis, stage_index(stage, "leaf1/21")),
                     worst());
    assert_string_equal(jobs_of(worst()), "AB");
}

TEST(the_last_findings_stay_whole_while_the_next_are_made)
{
    hire_jobs();
    slow_down_gpu3();
    stage_sweep(stage, 4);
    stage_traffic(stage, "leaf2/1", 20, 0.75);
    stage_pull(stage, "leaf3/8");
    job_list_release(stage->jobs);
    stage->jobs = NULL;
    struct diagnosis *held = without_const(diagnosis_hold(stage->diagnosis));
    stage_sweep(stage, 1);
    struct diagnosis *next = stage->diagnosis;
    stage->diagnosis = held;
    assert_string_equal(stage_findings(stage), "warning slow-receiver leaf2/1");
    assert_contains(worst()->why, "waits 50% of the time");
    assert_ptr_equal(diagnosis_of_port(held, stage_index(stage, "leaf2/1")), worst());
    assert_null(diagnosis_of_port(held, stage_index(stage, "leaf3/8")));
    assert_string_equal(tree_of(worst()), "0:leaf2/1 1:spine1/2 2:leaf1/21 3:gpu1 mlx5_0");
    assert_string_equal(jobs_of(worst()), "AB");
    diagnosis_release(held);
    stage->diagnosis = next;
    assert_string_equal(stage_findings(stage),
                        "critical link-down leaf3/8; warning slow-receiver leaf2/1");
    assert_contains(stage->diagnosis->findings.items[1]->why, "waits 75% of the time");
    assert_string_equal(jobs_of(worst()), "");
}

TEST(two_roots_stay_apart)
{
    slow_down_gpu3();
    crowd_gpu5();
    assert_findings_after(4, "warning slow-receiver leaf2/1; warning congestion-root spine2/3");
    assert_string_equal(tree_of(stage->diagnosis->findings.items[1]),
                        "0:spine2/3 1:leaf2/22 1:leaf1/22");
}

TEST(a_full_link_that_holds_up_nobody_is_no_fault)
{
    stage_traffic(stage, "leaf2/5", 197, 0);
    stage_traffic(stage, "spine2/2", 197, 0);
    assert_findings_after(5, "");
    slow_down_gpu3();
    assert_findings_after(5, "warning slow-receiver leaf2/1");
}

TEST(short_bursts_raise_nothing_and_short_lulls_end_nothing)
{
    for (int i = 0; i < 12; i++) {
        stage_traffic(stage, "leaf2/1", 20, i % 4 < 2 ? 0.5 : 0);
        assert_findings_after(1, "");
    }
    stage_traffic(stage, "leaf2/1", 20, 0.5);
    stage_sweep(stage, 3);
    for (int i = 0; i < 12; i++) {
        stage_traffic(stage, "leaf2/1", 20, i % 4 == 3 ? 0.5 : 0);
        assert_findings_after(1, "warning slow-receiver leaf2/1");
    }
    stage_traffic(stage, "leaf2/1", 20, 0);
    assert_findings_after(6, "");
}

TEST(without_a_tick_wait_is_judged_by_ticks_a_second)
{
    stage->topology->nodes.items[wiring("leaf2/1")->node].device_id = 0x1234;
    stage_port(stage, "leaf2/1")->pace[XMIT_WAIT] = 9999999;
    stage_port(stage, "leaf2/2")->pace[XMIT_WAIT] = 10000000;
    assert_findings_after(4, "warning slow-receiver leaf2/2");
    assert_contains(worst()->why, "waits 10000000 ticks a second");
    assert_null(strstr(worst()->why, "lost"));
}

TEST(heavy_wait_without_a_cause_is_a_note)
{
    stage_traffic(stage, "leaf1/21", 50, 0.5);
    stage_traffic(stage, "leaf2/22", 50, 0.1);
    assert_findings_after(4, "note congestion-root leaf1/21");
}

static void load_rails(const char *host, const double *gbps, unsigned count)
{
    char port[32];
    for (unsigned rail = 0; rail < count; rail++)
        stage_traffic(stage, text_format(port, sizeof port, "%s mlx5_%u", host, rail), gbps[rail],
                      0);
}

TEST(one_of_eight_rails_at_half_is_named)
{
    stage_free(stage);
    stage = stage_tree(1, 1, 2, 8);
    load_rails("gpu2", (const double[]){100, 102, 98, 100, 101, 50, 99, 100}, 8);
    assert_findings_after(4, "warning rail-imbalance gpu2 mlx5_5");
    assert_string_equal(
        worst()->why,
        "gpu2 mlx5_5 sends 50.0 Gb/s, 50% of the 100.0 Gb/s on each of the other 7 rails of gpu2");
}

TEST(uneven_jobs_idle_hosts_and_unused_rails_are_no_imbalance)
{
    load_rails("gpu1", (const double[]){100, 100, 0, 0}, 4);
    load_rails("gpu2", (const double[]){20, 60, 100, 150}, 4);
    load_rails("gpu3", (const double[]){0.2, 0.2, 0.2, 0.01}, 4);
    load_rails("gpu4", (const double[]){100, 0, 0, 0}, 4);
    assert_findings_after(5, "");
}

TEST(a_rail_that_is_held_up_is_not_blamed)
{
    load_rails("gpu1", (const double[]){100, 100, 100, 100}, 4);
    slow_down_gpu3();
    assert_findings_after(5, "warning slow-receiver leaf2/1");
}

TEST(a_rail_that_is_held_up_hides_no_light_one)
{
    stage_free(stage);
    stage = stage_tree(1, 1, 2, 8);
    load_rails("gpu2", (const double[]){100, 102, 98, 100, 101, 40, 60, 100}, 8);
    stage_traffic(stage, "leaf1/15", 60, 0.4);
    assert_findings_after(5, "warning slow-receiver leaf1/15; warning rail-imbalance gpu2 mlx5_5");
}

TEST(a_rail_whose_peer_is_down_hides_no_far_lighter_one)
{
    stage_free(stage);
    stage = stage_tree(1, 1, 2, 8);
    load_rails("gpu1", (const double[]){100, 102, 98, 100, 101, 50, 55, 100}, 8);
    load_rails("gpu2", (const double[]){100, 102, 98, 100, 101, 15, 70, 100}, 8);
    assert_findings_after(5, "warning rail-imbalance gpu2 mlx5_5");
}

TEST(a_full_data_counter_makes_no_busy_host_a_slow_receiver)
{
    stage_traffic(stage, "leaf2/1", 0, 0.4);
    stage_port(stage, "leaf2/1")->held[XMIT_DATA] = UINT64_MAX;
    stage_sweep(stage, 6);
    assert_null(strstr(stage_findings(stage), "slow-receiver"));
}

TEST(a_full_wait_counter_neither_blames_a_rail_nor_hides_its_job)
{
    stage->jobs = job_list_create();
    job_list_add(stage->jobs, "A", "ada", "gpu1");
    job_list_add(stage->jobs, "B", "bob", "gpu2");
    load_rails("gpu1", (const double[]){100, 100, 100, 100}, 4);
    slow_down_gpu3();
    stage_port(stage, "gpu1 mlx5_0")->held[XMIT_WAIT] = UINT32_MAX;
    assert_findings_after(20, "warning slow-receiver leaf2/1");
    assert_string_equal(jobs_of(worst()), "A");
}

static void rename_node(const char *port, const char *name)
{
    text_format(stage->topology->nodes.items[wiring(port)->node].name, NAME_SIZE, "%s", name);
}

TEST(nameless_adapters_are_not_merged_into_a_host)
{
    rename_node("gpu1 mlx5_0", "MT4129 ConnectX7   Mellanox Technologies");
    rename_node("gpu1 mlx5_1", "MT4129 ConnectX7   Mellanox Technologies");
    rename_node("gpu1 mlx5_2", "localhost HCA-1");
    rename_node("gpu1 mlx5_3", "localhost HCA-2");
    stage->topology->nodes.items[wiring("gpu2 mlx5_0")->node].kind = NODE_AGGREGATION;
    for (unsigned rail = 0; rail < 4; rail++) {
        char port[32], name[32];
        rename_node(text_format(port, sizeof port, "gpu3 mlx5_%u", rail),
                    text_format(name, sizeof name, "Gpu3.example.org HCA-%u", rail));
    }
    topology_finish(stage->topology);
    stage_sweep(stage, 1);
    const struct cluster *cluster = &stage->diagnosis->cluster;
    assert_int_equal(cluster->hosts.count, 4 + 5);
    assert_null(cluster_host_named(cluster, "localhost"));
    assert_int_equal(cluster_host_named(cluster, "gpu2.example.org")->rails.count, 3);
    assert_int_equal(cluster_host_named(cluster, "gpu3")->rails.count, 4);
}

TEST(jobs_sum_their_hosts_and_mark_shared_ones)
{
    hire_jobs();
    stage_traffic(stage, "gpu1 mlx5_2", 32, 0);
    stage_traffic(stage, "gpu3 mlx5_0", 64, 0);
    stage_port(stage, "leaf2/5")->pace[RCV_CONSTRAINT_ERRORS] = 3;
    stage_port(stage, "gpu6 mlx5_0")->silent = true;
    stage_sweep(stage, 2);
    const struct job_figures *jobs = stage->diagnosis->cluster.jobs.items;
    assert_int_equal(jobs[0].usage.tx_bytes.value, 12000000000);
    assert_int_equal(jobs[0].usage.errors.value, 0);
    assert_int_equal(jobs[1].usage.errors.value, 3);
    assert_int_equal(jobs[1].host_count, 3);
    assert_int_equal(jobs[1].hosts.count, 2);
    assert_int_equal(jobs[1].shared_hosts, 1);
    assert_int_equal(jobs[2].host_count, 999999995);
    assert_int_equal(jobs[2].hosts.count, 2);
    assert_true(jobs[0].usage.tx_bytes.known);
    assert_false(jobs[2].usage.tx_bytes.known);
}

TEST(without_routes_an_uplink_may_touch_the_jobs_beneath_it)
{
    hire_jobs();
    stage_sweep(stage, 1);
    stage_pull(stage, "leaf3/21");
    assert_findings_after(1, "critical link-down spine1/3");
    assert_string_equal(jobs_of(worst()), "C?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_slow_receiver_is_reported_once_with_its_tree),
        STAGED(the_last_findings_stay_whole_while_the_next_are_made),
        STAGED(two_roots_stay_apart),
        STAGED(a_full_link_that_holds_up_nobody_is_no_fault),
        STAGED(short_bursts_raise_nothing_and_short_lulls_end_nothing),
        STAGED(without_a_tick_wait_is_judged_by_ticks_a_second),
        STAGED(heavy_wait_without_a_cause_is_a_note),
        STAGED(one_of_eight_rails_at_half_is_named),
        STAGED(uneven_jobs_idle_hosts_and_unused_rails_are_no_imbalance),
        STAGED(a_rail_that_is_held_up_is_not_blamed),
        STAGED(a_rail_that_is_held_up_hides_no_light_one),
        STAGED(a_rail_whose_peer_is_down_hides_no_far_lighter_one),
        STAGED(a_full_data_counter_makes_no_busy_host_a_slow_receiver),
        STAGED(a_full_wait_counter_neither_blames_a_rail_nor_hides_its_job),
        STAGED(nameless_adapters_are_not_merged_into_a_host),
        STAGED(jobs_sum_their_hosts_and_mark_shared_ones),
        STAGED(without_routes_an_uplink_may_touch_the_jobs_beneath_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
