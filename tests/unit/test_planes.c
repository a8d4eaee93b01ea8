/* Cables of several planes that are not four links from a Q3400 to one node. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/planes.h"
#include "support/unit.h"

static uint32_t add(struct topology *topology, const char *description, uint8_t ports)
{
    const bool is_switch = strchr(description, ':');
    const uint64_t guid = topology->nodes.count + 1;
    struct node node = {guid,
                        is_switch ? 1 : guid,
                        NVIDIA_VENDOR,
                        is_switch ? 0xd2f4 : 0x1023,
                        is_switch ? NODE_SWITCH : NODE_ADAPTER,
                        ports};
    node_set_name(&node, description, strlen(description));
    return node_at(topology, topology_add_node(topology, &node))->first_port;
}

static void assert_cable(const struct topology *topology, uint32_t port, const char *label,
                         unsigned lanes, unsigned lost)
{
    char text[PORT_LABEL_SIZE];
    assert_string_equal(cable_label(text, topology, port), label);
    assert_int_equal(cable_end(topology, port).rate.lanes, lanes);
    assert_near(cable_capacity_gbps(topology, port), 200 * lanes, 0);
    assert_int_equal(cable_lost_planes(topology, port), lost);
}

TEST(a_split_port_is_two_cables_that_lack_nothing)
{
    struct topology *topology = topology_create();
    uint32_t chips[MOST_PLANES];
    char name[NAME_SIZE];
    for (unsigned i = 0; i < MOST_PLANES; i++)
        chips[i] = add(topology, text_format(name, sizeof name, "MF0;a:Q3400_RA/U%u", i + 1), 149);
    const uint32_t adapters[] = {add(topology, "b1 mlx5_0", 2), add(topology, "b2 mlx5_0", 2)};
    for (unsigned i = 0; i < MOST_PLANES; i++)
        topology_connect(topology, chips[i], adapters[i / 2] + i % 2,
                         (struct link_rate){1, SPEED_XDR});
    topology_finish(topology);
    assert_cable(topology, chips[1], "a/1", 2, 0);
    assert_cable(topology, adapters[1], "b2 mlx5_0", 2, 0);
    assert_int_equal(cable_lead(topology, chips[3]), chips[2]);
    topology_release(topology);
}

TEST(one_chip_may_hold_all_planes_of_a_cable)
{
    struct topology *topology = topology_create();
    const uint32_t chip = add(topology, "MF0;a:Q3200_RA/U1", 149);
    const uint32_t other = add(topology, "MF0;a:Q3200_RA/U2", 149);
    const uint32_t whole = add(topology, "b1 mlx5_0", 4), lame = add(topology, "b2 mlx5_0", 4);
    for (unsigned i = 0; i < 2 * MOST_PLANES - 1; i++)
        topology_connect(topology, chip + i, whole + i, (struct link_rate){1, SPEED_XDR});
    topology_finish(topology);
    assert_int_equal(box_of(topology, port_at(topology, other)->node), 1);
    assert_cable(topology, whole + 2, "b1 mlx5_0", 4, 0);
    assert_cable(topology, chip + 6, "a/5", 3, 1U << 4);
    assert_cable(topology, lame, "b2 mlx5_0", 3, 1U << 4);
    topology_release(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_split_port_is_two_cables_that_lack_nothing),
        cmocka_unit_test(one_chip_may_hold_all_planes_of_a_cable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
