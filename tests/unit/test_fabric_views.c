#include "ibtop/table/fabric_views.h"
#include "support/tiny_scene.h"
#include "support/unit.h"

static struct tiny_scene *tiny;

static int set_up(void **state)
{
    (void)state;
    tiny = tiny_scene_create(NULL);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    tiny_scene_free(tiny);
    return 0;
}

static const char *csv(const char *view, const char *columns, struct query query)
{
    return tiny_scene_export(tiny, FORMAT_CSV, view, columns, query);
}

static const struct column *column(const struct view *view, const char *name)
{
    return column_named(view, name, &(struct error){0});
}

#define ALL ((struct query){0})
#define NONZERO ((struct query){.nonzero = true})
#define FIRST ((struct query){.top = 1})

TEST(ports_come_in_natural_order_with_their_peers)
{
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("ports", "node,port,peer_node,peer_port,errors,status", ALL),
                        "gpu2,1,leaf10,2,,first\ngpu10,1,leaf10,1,,first\nleaf9,1,leaf10,3,,first\n"
                        "leaf10,1,gpu10,1,,first\nleaf10,2,gpu2,1,,first\n"
                        "leaf10,3,leaf9,1,,first\n");
    assert_string_equal(csv("ports", "label", (struct query){column(&ports_view, "peer_node")}),
                        "leaf10/2\nleaf10/1\nleaf10/3\ngpu2\ngpu10\nleaf9/1\n");
    assert_string_equal(
        csv("ports", "guid,peer_guid", (struct query){column(&ports_view, "guid"), .top = 1}),
        "0x0000000000000a09,0x0000000000000a10\n");
}

TEST(a_short_filter_does_not_match_guids_by_chance)
{
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("nodes", "node", (struct query){.filter = "b02"}), "");
    assert_string_equal(csv("nodes", "node", (struct query){.filter = "000B02"}), "gpu2\n");
}

TEST(words_become_bytes_and_gigabits)
{
    tiny_scene_sweep(tiny);
    tiny->held[GPU2][XMIT_DATA] = 1000000000;
    tiny_scene_sweep(tiny);
    assert_string_equal(
        csv("ports", "width,speed,interval_s,tx_bytes,rx_bytes,tx_gbps,tx_share,errors", FIRST),
        "4x,HDR,1,4000000000,0,32,0.16,0\n");
}

TEST(what_is_stale_full_or_reset_is_empty)
{
    tiny->held[GPU2][XMIT_WAIT] = UINT32_MAX;
    tiny->held[LEAF9_1][XMIT_DATA] = 5000;
    tiny_scene_sweep(tiny);
    tiny->silent[GPU10] = true;
    tiny->held[LEAF9_1][XMIT_DATA] = 12;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("ports", "tx_bytes,errors,xmit_wait,status", (struct query){.top = 3}),
                        "0,0,,full\n,,,stale\n,0,0,reset\n");
    assert_string_equal(csv("ports", "node", NONZERO), "gpu2\n");
}

TEST(a_port_that_went_down_keeps_its_row_and_its_peer)
{
    tiny_scene_sweep(tiny);
    tiny_scene_pull(tiny, LEAF10_2);
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("links", "label,peer_node,state,width,speed,rate",
                            (struct query){.worst_first = true, .top = 1}),
                        "leaf10/2,gpu2,down,,,down\n");
    assert_string_equal(csv("nodes", "ports,ports_down", (struct query){.filter = "leaf10"}),
                        "2,1\n");
    assert_contains(csv("events", "kind,node,port", ALL), "link-down,leaf10,2\n");
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("events", "kind", ALL), "");
}

TEST(a_cable_has_one_row_that_counts_both_ends)
{
    tiny_scene_sweep(tiny);
    tiny->held[GPU2][SYMBOL_ERRORS] = 7;
    tiny->held[GPU2][XMIT_WAIT] = 5;
    tiny->held[LEAF10_2][RCV_DATA] = 3125000000;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("links", "label,peer_label", ALL),
                        "leaf9/1,leaf10/3\nleaf10/1,gpu10\nleaf10/2,gpu2\n");
    assert_string_equal(csv("links",
                            "node,peer_node,rx_gbps,utilisation,errors,port_errors,peer_errors,"
                            "xmit_wait,peer_xmit_wait",
                            NONZERO),
                        "leaf10,gpu2,100,0.5,7,0,7,0,5\n");
}

TEST(a_silent_end_leaves_the_traffic_known_but_not_the_sum_of_errors)
{
    tiny_scene_sweep(tiny);
    tiny->silent[LEAF9_1] = tiny->silent[LEAF10_1] = true;
    tiny->held[LEAF10_3][RCV_DATA] = 1000000000;
    tiny->held[LEAF10_3][RCV_ERRORS] = 3;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("links", "tx_gbps,rx_gbps,errors,peer_errors,status", FIRST),
                        "32,0,,3,stale\n");
    assert_string_equal(csv("nodes", "node,errors,status", NONZERO), "leaf10,,stale\n");
}

TEST(an_idle_end_does_not_hide_wait_of_unknown_share_at_the_other)
{
    tiny_scene_sweep(tiny);
    tiny->held[GPU2][XMIT_WAIT] = 300000000;
    tiny->silent[LEAF9_1] = true;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("links", "peer_node,wait_share,wait_rate", ALL),
                        "leaf10,,\ngpu10,0,0\ngpu2,,300000000\n");
}

TEST(a_node_sums_its_ports)
{
    tiny_scene_sweep(tiny);
    tiny->held[LEAF10_1][XMIT_DATA] = 100;
    tiny->held[LEAF10_3][XMIT_DATA] = 11;
    tiny->held[LEAF10_3][XMIT_DISCARDS] = 2;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("nodes", "node,kind,lid,ports,tx_bytes,errors", NONZERO),
                        "leaf10,switch,1,3,444,2\n");
    assert_string_equal(csv("summary", "nodes,ports,ports_read,ports_with_errors", ALL),
                        "4,6,6,1\n");
}

TEST(errors_are_told_by_kind)
{
    tiny->optional = BIT(ATTRIBUTE_RCV_DETAILS);
    tiny->held[GPU2][SYMBOL_ERRORS] = 40;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("errors", "what", NONZERO), "old: symbol errors 40\n");
    tiny->held[GPU2][RCV_ERRORS] = tiny->held[GPU2][RCV_MALFORMED] = 3;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("errors", "errors,errors_total,symbol,symbol_total,kinds", NONZERO),
                        "3,43,0,40,PortRcvErrors=3 PortMalformedPktErrors=3\n");
    assert_string_equal(csv("errors", "what", NONZERO), "receive errors +3 (malformed packets)\n");
    assert_string_equal(csv("counters", "counter,value,delta", NONZERO),
                        "SymbolErrorCounter,40,0\nPortRcvErrors,3,3\nPortMalformedPktErrors,3,3\n");
    tiny->scene.zero = tiny->model;
    assert_string_equal(csv("errors", "errors_new,errors_total", NONZERO), "0,43\n");
}

TEST(a_lane_that_fills_has_only_a_lower_bound)
{
    tiny->optional = vl_view.attributes;
    tiny->held[GPU2][VL_WAIT + 1] = 535;
    tiny_scene_sweep(tiny);
    tiny->held[GPU2][VL_WAIT + 1] = 65535;
    tiny->held[GPU2][VL_WAIT + 9] = 4;
    tiny->held[GPU2][VL_DATA] = 10;
    tiny->held[GPU2][XMIT_WAIT] = 900000;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("vl", "vl,wait,wait_at_least,full_share,port_wait,bytes,status",
                            (struct query){.top = 4}),
                        "0,0,0,0,900000,40,ok\n1,,65000,1,900000,0,full\n9,4,4,0,900000,0,ok\n"
                        "0,0,0,0,0,0,ok\n");
}

TEST(without_lane_counters_the_port_total_remains)
{
    tiny_scene_sweep(tiny);
    tiny->held[GPU2][XMIT_WAIT] = 8;
    tiny_scene_sweep(tiny);
    assert_string_equal(csv("vl", "vl,wait,port_wait,status", NONZERO),
                        "0,,8,unsupported\n1,,8,unsupported\n");
}

#define ON_TINY(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_TINY(ports_come_in_natural_order_with_their_peers),
        ON_TINY(a_short_filter_does_not_match_guids_by_chance),
        ON_TINY(words_become_bytes_and_gigabits),
        ON_TINY(what_is_stale_full_or_reset_is_empty),
        ON_TINY(a_port_that_went_down_keeps_its_row_and_its_peer),
        ON_TINY(a_cable_has_one_row_that_counts_both_ends),
        ON_TINY(a_silent_end_leaves_the_traffic_known_but_not_the_sum_of_errors),
        ON_TINY(an_idle_end_does_not_hide_wait_of_unknown_share_at_the_other),
        ON_TINY(a_node_sums_its_ports),
        ON_TINY(errors_are_told_by_kind),
        ON_TINY(a_lane_that_fills_has_only_a_lower_bound),
        ON_TINY(without_lane_counters_the_port_total_remains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
