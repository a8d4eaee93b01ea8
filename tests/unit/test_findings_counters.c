/* Findings that rest on error counters, and the memory that a recording keeps of them. */
#include "ibtop/base/archive.h"
#include "support/staged_test.h"

TEST(a_bad_cable_is_one_finding_with_its_direction)
{
    stage_traffic(stage, "leaf2/1", 32, 0);
    stage_sweep(stage, 1);
    stage_port(stage, "gpu3 mlx5_0")->pace[SYMBOL_ERRORS] = 40;
    stage_port(stage, "gpu3 mlx5_0")->pace[RCV_ERRORS] = 10;
    stage_port(stage, "leaf2/1")->pace[SYMBOL_ERRORS] = 5;
    stage_port(stage, "spine1/2")->pace[RCV_REMOTE_ERRORS] = 1000;
    assert_findings_after(1, "warning bad-cable gpu3 mlx5_0");
    assert_findings_after(3, "critical bad-cable gpu3 mlx5_0");
    /* 32 Gb/s is 10^9 words, and so 10^6 packets, a second. */
    assert_string_equal(
        worst()->why, "160 symbol errors, 40 receive errors in 4 s (50 a second), from leaf2/1 "
                      "towards gpu3 mlx5_0: 1 for each 20000 packets; and 20 errors the other way");
    assert_ptr_equal(diagnosis_of_port(stage->diagnosis, stage_index(stage, "leaf2/1")), worst());
    assert_null(diagnosis_of_port(stage->diagnosis, stage_index(stage, "spine1/2")));
}

TEST(the_rate_of_errors_goes_by_the_ports_own_answers)
{
    struct staged_port *port = stage_port(stage, "gpu3 mlx5_0");
    port->lead = SECOND / 2;
    stage_sweep(stage, 1);
    port->pace[SYMBOL_ERRORS] = port->pace[XMIT_DISCARDS] = 100;
    stage_sweep(stage, 2);
    port->lead = 0;
    port->pace[SYMBOL_ERRORS] = port->pace[XMIT_DISCARDS] = 150;
    assert_findings_after(1, "critical bad-cable gpu3 mlx5_0; warning discards gpu3 mlx5_0");
    assert_contains(worst()->why, "(100 a second)");
    assert_contains(stage->diagnosis->findings.items[1]->why, "(100 a second)");
}

TEST(a_stray_error_now_and_then_is_no_fault)
{
    stage_sweep(stage, 1);
    for (int i = 0; i < 30; i++) {
        stage_port(stage, "leaf1/1")->held[SYMBOL_ERRORS]++;
        assert_findings_after(70, "");
    }
}

TEST(a_slow_drip_is_found_and_does_not_flicker)
{
    stage_sweep(stage, 1);
    for (int i = 0; i < 30; i++) {
        stage_port(stage, "leaf1/1")->held[SYMBOL_ERRORS]++;
        for (int second = 0; second < 20; second++) {
            stage_sweep(stage, 1);
            if (i >= 15)
                assert_findings_after(0, "warning bad-cable leaf1/1");
        }
    }
    assert_findings_after(120, "warning bad-cable leaf1/1");
    assert_contains(worst()->why, "the last 2 min ago");
    assert_findings_after(480, "");
}

TEST(a_counter_that_fills_still_counts_as_evidence)
{
    stage_sweep(stage, 1);
    stage_port(stage, "gpu1 mlx5_1")->held[SYMBOL_ERRORS] = 100000;
    assert_findings_after(3, "critical bad-cable gpu1 mlx5_1; warning counter-full gpu1 mlx5_1");
}

TEST(discards_come_with_their_cause)
{
    struct staged_port *port = stage_port(stage, "leaf1/5");
    port->held[INACTIVE_DISCARDS] = 900;
    stage_sweep(stage, 1);
    port->pace[XMIT_DISCARDS] = port->pace[HEAD_OF_QUEUE_DISCARDS] = 20;
    assert_findings_after(1, "warning discards leaf1/5");
    assert_contains(worst()->why, "no cause");
    port->optional = BIT(ATTRIBUTE_DISCARD_DETAILS);
    stage_sweep(stage, 2);
    assert_string_equal(worst()->why,
                        "60 packets discarded in 3 s (20 a second): they timed out at the "
                        "head of the queue (PortSwHOQLifetimeLimitDiscards)");
}

TEST(old_errors_are_a_note_until_they_are_cleared)
{
    stage_port(stage, "leaf1/1")->held[SYMBOL_ERRORS] = 77;
    stage_port(stage, "leaf1/2")->held[LINK_DOWNED] = 1;
    stage_port(stage, "leaf1/3")->held[RCV_RELAY_ERRORS] = 5000;
    assert_findings_after(1, "note old-errors leaf1/1");
    stage_port(stage, "leaf1/1")->held[SYMBOL_ERRORS]++;
    assert_findings_after(3, "note old-errors leaf1/1");
    assert_string_equal(worst()->why, "held before ibtop started: SymbolErrorCounter 77");
    stage_port(stage, "leaf1/1")->held[SYMBOL_ERRORS] = 0;
    assert_findings_after(1, "");
}

TEST(a_full_counter_stays_listed_through_a_lost_answer)
{
    stage_port(stage, "gpu1 mlx5_1")->held[LINK_RECOVERIES] = 255;
    stage_port(stage, "gpu1 mlx5_2")->held[VL15_DROPPED] = 65535;
    stage_port(stage, "gpu1 mlx5_3")->held[XMIT_WAIT] = UINT32_MAX;
    assert_findings_after(1, "warning counter-full gpu1 mlx5_1; note counter-full gpu1 mlx5_2");
    stage_port(stage, "gpu1 mlx5_1")->silent = true;
    assert_findings_after(1, "warning counter-full gpu1 mlx5_1; note counter-full gpu1 mlx5_2");
}

TEST(a_threshold_is_passed_only_by_a_greater_total)
{
    stage->rules.thresholds[RCV_RELAY_ERRORS] = known_count(100);
    stage->rules.thresholds[XMIT_WAIT] = known_count(1000);
    stage_port(stage, "leaf1/1")->held[RCV_RELAY_ERRORS] = 100;
    stage_port(stage, "leaf1/2")->held[RCV_RELAY_ERRORS] = 101;
    stage_port(stage, "leaf1/3")->held[XMIT_WAIT] = 1500;
    assert_findings_after(1, "warning threshold leaf1/3; warning threshold leaf1/2");
    assert_string_equal(worst()->why, "PortXmitWait is 1500, over the threshold of 1000");
}

TEST(limits_are_set_by_name)
{
    struct error error;
    assert_true(rules_set_limit(&stage->rules, "Cable-Errors", "1000", &error));
    assert_int_not_equal(rules_fingerprint(&stage->rules), rules_fingerprint(&default_rules));
    stage_sweep(stage, 1);
    stage_port(stage, "leaf1/1")->pace[SYMBOL_ERRORS] = 300;
    assert_findings_after(3, "");
    assert_findings_after(1, "warning bad-cable leaf1/1");
    assert_false(rules_set_limit(&stage->rules, "wait-share", "5", &error));
    assert_contains(error.text, "from 0.0001 to 1");
    assert_false(rules_set_limit(&stage->rules, "patience", "5", &error));
    assert_contains(error.text, "cable-errors");
}

static void assert_same(const struct diagnosis *left, const struct diagnosis *right)
{
    assert_int_equal(left->findings.count, right->findings.count);
    for (size_t i = 0; i < left->findings.count; i++) {
        assert_int_equal(left->findings.items[i]->id, right->findings.items[i]->id);
        assert_int_equal(left->findings.items[i]->since, right->findings.items[i]->since);
        assert_string_equal(left->findings.items[i]->why, right->findings.items[i]->why);
    }
}

TEST(a_restored_diagnosis_goes_on_as_the_original)
{
    stage_port(stage, "leaf3/1")->held[RCV_ERRORS] = 9;
    stage_sweep(stage, 1);
    stage_port(stage, "leaf1/1")->pace[SYMBOL_ERRORS] = 2;
    stage_port(stage, "leaf1/21")->pace[LINK_DOWNED] = 1;
    stage_train(stage, "leaf2/22", (struct link_rate){4, SPEED_EDR});
    stage_traffic(stage, "leaf2/2", 20, 0.5);
    stage_sweep(stage, 2);

    struct archive archive = {0};
    diagnosis_archive(stage->diagnosis, stage->model, &archive);
    struct diagnosis *restored = diagnosis_create(&stage->rules);
    diagnosis_advance(&restored, stage->model);
    archive.loading = true;
    diagnosis_archive(restored, stage->model, &archive);
    assert_false(archive.unsound);
    for (int i = 0; i < 8; i++) {
        assert_same(stage->diagnosis, restored);
        stage_sweep(stage, 1);
        diagnosis_advance(&restored, stage->model);
    }
    assert_int_equal(restored->findings.count, 5);
    diagnosis_release(restored);
    archive_free(&archive);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_bad_cable_is_one_finding_with_its_direction),
        STAGED(the_rate_of_errors_goes_by_the_ports_own_answers),
        STAGED(a_stray_error_now_and_then_is_no_fault),
        STAGED(a_slow_drip_is_found_and_does_not_flicker),
        STAGED(a_counter_that_fills_still_counts_as_evidence),
        STAGED(discards_come_with_their_cause),
        STAGED(old_errors_are_a_note_until_they_are_cleared),
        STAGED(a_full_counter_stays_listed_through_a_lost_answer),
        STAGED(a_threshold_is_passed_only_by_a_greater_total),
        STAGED(limits_are_set_by_name),
        STAGED(a_restored_diagnosis_goes_on_as_the_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
