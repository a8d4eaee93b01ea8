/* Front-panel names. The expected ones follow mstlink's arithmetic, NVOS's labels and a site's
 * plan.
 */
#include <string.h>

#include "ibtop/model/panel.h"
#include "support/unit.h"

static const struct example {
    const char *description;
    uint16_t device_id;
    uint8_t ports, number, lanes;
    const char *panel, *typed;
} examples[] = {
    {"MF0;a:MQM8700/U1", 0xd2f0, 41, 17, 4, "17", "Port 17"},
    {"MF0;a:MQM8700/U1", 0xd2f0, 41, 41, 4, ""},
    {"Quantum Mellanox Technologies", 0xd2f0, 81, 33, 4, "17", "17/1"},
    {"Quantum Mellanox Technologies", 0xd2f0, 81, 33, 2, "17/1", "17"},
    {"Quantum Mellanox Technologies", 0xd2f0, 81, 34, 2, "17/2"},
    {"MF0;a:MQM9700/U1", 0xd2f2, 65, 17, 4, "9/1", "sw9p1"},
    {"MF0;a:MQM9700/U1", 0xd2f2, 65, 64, 4, "32/2"},
    {"MF0;a:MQM9700/U1", 0xd2f2, 65, 65, 4, ""},
    {"MF0;a:MQM9700/U1", 0xd2f2, 129, 35, 4, "9/2"},
    {"MF0;a:MQM9700/U1", 0xd2f2, 129, 36, 2, "9/2/2", "sw9p2s2"},
    {"MF0;a:Q3400_RA/U3", 0xd2f4, 149, 144, 1, "72/2", "SW72P2"},
    {"MF0;a:Q3400_RA/U3", 0xd2f4, 149, 145, 1, ""},
    {"MF0;a:Q3200_RA/U1", 0xd2f4, 149, 5, 1, ""},
    {"MF0;a:MCS8500/L16/U2", 0xd2f0, 41, 20, 4, "L16/2/20", "Blade 16_Port 2/20"},
    {"MF0;a:MCS8500/L01/U1", 0xd2f0, 81, 40, 2, "L01/1/20/2"},
    {"MF0;a:MCS85/60000/60000/L16/U2", 0xd2f0, 41, 20, 4, "L16/2/20"},
    {"MF0;a:MCS8500/L16/U2", 0xd2f0, 41, 21, 4, ""},
    {"MF0;a:MCS8500/S01/U1", 0xd2f0, 41, 1, 4, ""},
    {"MF0;a:SX6036/U1", 0xc738, 36, 1, 4, ""},
};

static struct topology *switch_of(const struct example *example)
{
    struct topology *topology = topology_create();
    struct node node = {.guid = 1,
                        .vendor_id = NVIDIA_VENDOR,
                        .device_id = example->device_id,
                        .kind = NODE_SWITCH,
                        .port_count = example->ports};
    node_set_name(&node, example->description, strlen(example->description));
    topology_add_node(topology, &node);
    topology->ports.items[example->number - 1].rate.lanes = example->lanes;
    topology_finish(topology);
    return topology;
}

TEST(a_port_has_its_panel_name_and_is_found_by_it)
{
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++) {
        struct topology *topology = switch_of(each);
        const uint32_t port = each->number - 1U;
        char panel[PANEL_SIZE];
        assert_string_equal(port_panel(panel, topology, port), each->panel);
        assert_int_equal(node_port_at_panel(topology, 0, panel), *panel ? port : NO_INDEX);
        if (each->typed)
            assert_int_equal(node_port_at_panel(topology, 0, each->typed), port);
        topology_release(topology);
    }
}

TEST(what_names_no_port_finds_none)
{
    static const char *const texts[] = {"",      "9",     "33/1", "9/3",       "0/1",
                                        "9/1/1", "9/1/0", "x9/1", "1/1/1/1/1", "4294967305/1",
                                        "-9/1"};
    struct topology *topology = switch_of(&examples[5]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(node_port_at_panel(topology, 0, texts[i]), NO_INDEX);
    topology_release(topology);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_port_has_its_panel_name_and_is_found_by_it),
        cmocka_unit_test(what_names_no_port_finds_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
