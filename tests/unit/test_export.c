#include <string.h>

#include "ibtop/export/metrics.h"
#include "ibtop/export/numbers.h"
#include "ibtop/model/host_model.h"
#include "support/tiny_scene.h"
#include "support/unit.h"

static const char *real_text(double value)
{
    static char text[NUMBER_TEXT_SIZE];
    put_real(text, value);
    return text;
}

TEST(numbers_are_plain_decimals)
{
    char text[NUMBER_TEXT_SIZE];
    put_integer(text, UINT64_MAX);
    assert_string_equal(text, "18446744073709551615");
    assert_string_equal(real_text(0), "0");
    assert_string_equal(real_text(32), "32");
    assert_string_equal(real_text(-1.05), "-1.05");
    assert_string_equal(real_text(0.9999999), "1");
    assert_string_equal(real_text(1234567.1234564), "1234567.123456");
    assert_string_equal(real_text(2.304e-6), "0.000002304");
    assert_string_equal(real_text(1e15), "1000000000000000");
}

static void assert_name_exported(const char *name, enum export_format format, const char *expected)
{
    struct tiny_scene *tiny = tiny_scene_create(name);
    tiny_scene_sweep(tiny);
    assert_string_equal(tiny_scene_export(tiny, format, "nodes", "node,errors,ports",
                                          (struct query){.filter = "0x0000000000000b10"}),
                        expected);
    tiny_scene_free(tiny);
}

TEST(a_name_never_breaks_a_row_or_starts_a_formula)
{
    assert_name_exported("a,b", FORMAT_CSV, "\"a,b\",,1\n");
    assert_name_exported("say \"x\"", FORMAT_CSV, "\"say \"\"x\"\"\",,1\n");
    assert_name_exported("=1+1", FORMAT_CSV, "'=1+1,,1\n");
    assert_name_exported("+1", FORMAT_CSV, "'+1,,1\n");
    assert_name_exported("-1", FORMAT_CSV, "'-1,,1\n");
    assert_name_exported("@SUM(1,2)", FORMAT_CSV, "\"'@SUM(1,2)\",,1\n");
    assert_name_exported("\ta\r\nb\033[2J\xff", FORMAT_CSV, "?a??b?[2J?,,1\n");
}

TEST(json_has_numbers_nulls_and_escaped_text)
{
    assert_name_exported("=\"\\\n\xc3é", FORMAT_JSON,
                         "{\"time\":\"1970-01-01T00:00:01.000Z\",\"node\":\"=\\\"\\\\??é\","
                         "\"errors\":null,\"ports\":1}\n");
}

TEST(text_is_aligned_by_terminal_cells)
{
    assert_name_exported("計算機", FORMAT_TEXT,
                         "time                      node    errors  ports\n"
                         "1970-01-01T00:00:01.000Z  計算機       -      1\n");
}

/* Sweeps, and returns the metrics. */
static const char *next_page(struct tiny_scene *tiny, struct metrics *metrics)
{
    tiny_scene_sweep(tiny);
    metrics_observe(metrics, &tiny->scene);
    byte_list page = metrics_render(metrics, &tiny->scene, (struct collector_health){0});
    VECTOR_PUSH(&page, 0);
    free(tiny->text);
    return tiny->text = (char *)page.items;
}

#define OF_GPU2 "{guid=\"0x0000000000000b02\",port=\"1\""
#define SYMBOL_SERIES "\ninfiniband_hca_port_symbol_error_total" OF_GPU2 "} "

TEST(a_metric_keeps_rising_across_a_clear_and_is_absent_while_unknown)
{
    struct tiny_scene *tiny = tiny_scene_create(NULL);
    struct metrics *metrics = metrics_create(true);
    tiny->held[GPU2][SYMBOL_ERRORS] = 5000;
    assert_contains(next_page(tiny, metrics), SYMBOL_SERIES "5000\n");
    tiny->held[GPU2][SYMBOL_ERRORS] = 12;
    assert_contains(next_page(tiny, metrics), SYMBOL_SERIES "5012\n");
    assert_contains(tiny->text, "\nibtop_events_total{kind=\"counter-reset\"} 1\n");
    tiny->silent[GPU2] = true;
    assert_null(strstr(next_page(tiny, metrics), SYMBOL_SERIES));
    tiny->silent[GPU2] = false;
    tiny->held[GPU2][SYMBOL_ERRORS] = 20;
    assert_contains(next_page(tiny, metrics), SYMBOL_SERIES "5020\n");
    tiny->held[GPU2][SYMBOL_ERRORS] = 65535;
    assert_null(strstr(next_page(tiny, metrics), SYMBOL_SERIES));
    assert_contains(tiny->text,
                    "\nibtop_port_saturated" OF_GPU2 ",counter=\"SymbolErrorCounter\"} 1\n");
    assert_null(strstr(tiny->text, "malformed_packet"));
    metrics_free(metrics);
    tiny_scene_free(tiny);
}

TEST(metrics_are_in_base_units_with_escaped_labels)
{
    struct tiny_scene *tiny = tiny_scene_create("a\"b\\c\n");
    struct metrics *metrics = metrics_create(true);
    tiny->held[GPU2][XMIT_DATA] = 1000;
    tiny->held[GPU2][RCV_DATA] = (uint64_t)1 << 63;
    const char *page = next_page(tiny, metrics);
    assert_contains(page, "_hca_port_transmit_data_bytes_total" OF_GPU2 "} 4000\n");
    assert_contains(page, "_hca_port_receive_data_bytes_total" OF_GPU2 "} 36893488147419103232\n");
    assert_contains(page, "_hca_rate_bytes_per_second{guid=\"0x0000000000000b02\"} 25000000000\n");
    assert_contains(page, "\ninfiniband_switch_uplink_info{guid=\"0x0000000000000a10\",port=\"1\","
                          "switch=\"leaf10\",uplink=\"a\\\"b\\\\c?\","
                          "uplink_guid=\"0x0000000000000b10\",uplink_type=\"CA\","
                          "uplink_port=\"1\",uplink_lid=\"3\"} 1\n");
    tiny_scene_pull(tiny, LEAF10_2);
    assert_contains(next_page(tiny, metrics), "\nibtop_port_up" OF_GPU2 "} 0\n");
    metrics_free(metrics);
    tiny_scene_free(tiny);
}

/* Process N has one queue pair, which sends N packets a second. */
static void read_processes(struct model *model, uint32_t count, uint32_t second)
{
    struct host_sample *host = host_sample_create();
    host->at = second * SECOND;
    VECTOR_PUSH(&host->ports, (struct local_port){host->at, "mlx5_0", 1, .mbps = 1000});
    for (uint32_t pid = 1; pid <= count; pid++)
        host_sample_add_qp(host,
                           &(struct queue_pair){host->at, "mlx5_0", 1, pid, QP_RC, QP_RTS, pid,
                                                "train", .send_psn = known_count(pid * second),
                                                .receive_psn = known_count(0)});
    host_model_advance(&model->host, host, model->topology);
    host_sample_release(host);
}

TEST(only_the_hundred_busiest_processes_have_series)
{
    struct scene scene = {0};
    struct model *model = model_create(false);
    struct metrics *metrics = metrics_create(false);
    scene.model = model;
    for (uint32_t second = 1; second <= 3; second++) {
        read_processes(model, 130, second);
        metrics_observe(metrics, &scene);
    }
    byte_list page = metrics_render(metrics, &scene, (struct collector_health){0});
    VECTOR_PUSH(&page, 0);
    const char *text = (const char *)page.items;
    assert_contains(text, "_transmit_packets_total{pid=\"31\",command=\"train\"} 62\n");
    assert_null(strstr(text, "pid=\"30\""));
    assert_null(strstr(text, "ibtop_process_transmit_bytes_total"));
    assert_contains(text, "\nibtop_processes_omitted 30\n");
    free(page.items);
    metrics_free(metrics);
    model_release(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_plain_decimals),
        cmocka_unit_test(a_name_never_breaks_a_row_or_starts_a_formula),
        cmocka_unit_test(json_has_numbers_nulls_and_escaped_text),
        cmocka_unit_test(text_is_aligned_by_terminal_cells),
        cmocka_unit_test(a_metric_keeps_rising_across_a_clear_and_is_absent_while_unknown),
        cmocka_unit_test(metrics_are_in_base_units_with_escaped_labels),
        cmocka_unit_test(only_the_hundred_busiest_processes_have_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
