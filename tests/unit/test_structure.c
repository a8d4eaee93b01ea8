/* What looks like a missing trunk or rail, and is none, or may be none. */
#include "ibtop/base/text.h"
#include "ibtop/model/structure.h"
#include "support/staged_test.h"

static void restage(unsigned spines, unsigned leaves, unsigned hosts, unsigned rails)
{
    stage_free(stage);
    stage = stage_tree(spines, leaves, hosts, rails);
}

static void describe(const char *port, const char *description)
{
    struct node *node = &stage->topology->nodes.items[wiring(port)->node];
    text_format(node->name, sizeof node->name, "%s", description);
    topology_finish(stage->topology);
}

TEST(a_port_that_was_not_explored_is_no_missing_link)
{
    leave_out("leaf2/22");
    leave_out("leaf3/4");
    wiring("leaf2/22")->unexplored = wiring("leaf3/4")->unexplored = true;
    stage_sweep(stage, 2);
    for (size_t i = 0; i < stage->diagnosis->findings.count; i++)
        assert_string_equal(stage->diagnosis->findings.items[i]->type->name, "unreachable");
}

TEST(doubt_ends_no_finding)
{
    leave_out("leaf2/22");
    leave_out("leaf3/4");
    assert_findings_after(1, "warning rail-missing gpu5 mlx5_0; warning uplinks-short leaf2");
    wiring("leaf2/22")->unexplored = wiring("leaf3/4")->unexplored = true;
    stage_sweep(stage, 2);
    assert_contains(stage_findings(stage), "rail-missing gpu5 mlx5_0; warning uplinks-short leaf2");
}

TEST(a_rail_that_kept_its_factory_name_is_not_missing)
{
    describe("gpu5 mlx5_3", "MT4123 ConnectX6   Mellanox Technologies");
    assert_findings_after(1, "");
}

TEST(a_factory_name_elsewhere_on_the_leaf_excuses_no_rail)
{
    restage(2, 3, 3, 4);
    describe("gpu9 mlx5_0", "MT4123 ConnectX6   Mellanox Technologies");
    leave_out("leaf3/4");
    assert_findings_after(1, "warning rail-missing gpu7 mlx5_0");
}

TEST(hosts_with_half_the_rails_are_another_kind)
{
    static const char *const ports[] = {"leaf1/3", "leaf1/4", "leaf2/3", "leaf2/4"};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        leave_out(ports[i]);
    assert_findings_after(1, "");
}

TEST(a_plan_says_how_many_rails_a_host_has)
{
    leave_out("leaf3/4");
    stage->rules.expected = topology_copy(stage->topology);
    assert_findings_after(1, "");
}

TEST(leaves_with_an_uplink_for_each_host_are_not_short)
{
    restage(4, 6, 4, 1);
    static const char *const ports[] = {"leaf5/4", "leaf5/24", "leaf6/4", "leaf6/23"};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        leave_out(ports[i]);
    assert_findings_after(1, "");
    leave_out("leaf1/1");
    assert_findings_after(1, "warning uplinks-short leaf5; warning uplinks-short leaf6");
}

TEST(leaves_that_all_lack_the_same_spines_were_built_so)
{
    restage(8, 6, 4, 1);
    static const char *const ports[] = {"leaf5/27", "leaf5/28", "leaf6/27", "leaf6/28"};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        leave_out(ports[i]);
    assert_findings_after(1, "");
}

TEST(a_side_switch_without_hosts_hides_no_missing_uplink)
{
    restage(5, 4, 4, 1);
    static const char *const ports[] = {"leaf1/25", "leaf3/25", "leaf4/25", "leaf1/21"};
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        leave_out(ports[i]);
    assert_findings_after(1, "warning uplinks-short leaf1");
}

TEST(a_description_that_an_image_gave_many_hosts_names_none)
{
    for (unsigned host = 1; host <= 6; host++) {
        char port[32];
        describe(text_format(port, sizeof port, "gpu%u mlx5_0", host), "rocky mlx5_0");
    }
    assert_int_equal(topology_find_host(stage->topology, "rocky"), NO_INDEX);
    assert_int_not_equal(topology_find_host(stage->topology, "gpu6"), NO_INDEX);
}

TEST(the_structure_is_learnt_once_for_each_cabling)
{
    const struct structure *first = topology_structure(stage->topology);
    struct topology *same = topology_copy(stage->topology), *other = topology_copy(same);
    same->ports.items[0].state = LINK_DOWN;
    other->ports.items[0].cabled = false;
    assert_ptr_equal(topology_structure(same), first);
    assert_ptr_not_equal(topology_structure(other), first);
    topology_release(same);
    topology_release(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_port_that_was_not_explored_is_no_missing_link),
        STAGED(doubt_ends_no_finding),
        STAGED(a_rail_that_kept_its_factory_name_is_not_missing),
        STAGED(a_factory_name_elsewhere_on_the_leaf_excuses_no_rail),
        STAGED(hosts_with_half_the_rails_are_another_kind),
        STAGED(a_plan_says_how_many_rails_a_host_has),
        STAGED(leaves_with_an_uplink_for_each_host_are_not_short),
        STAGED(leaves_that_all_lack_the_same_spines_were_built_so),
        STAGED(a_side_switch_without_hosts_hides_no_missing_uplink),
        STAGED(a_description_that_an_image_gave_many_hosts_names_none),
        STAGED(the_structure_is_learnt_once_for_each_cabling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
