/* Fabrics that were cabled as need arose. They lack a cable only where a pattern shows it. */
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/structure.h"
#include "support/staged_fabric.h"
#include "support/unit.h"

enum { SEEDS = 1000 };

static uint32_t add_node(struct topology *topology, enum node_kind kind)
{
    const struct node node = {.guid = 0x1000 + topology->nodes.count,
                              .kind = kind,
                              .port_count = kind == NODE_SWITCH ? 36 : 1};
    return topology_add_node(topology, &node);
}

static uint32_t free_port(const struct topology *topology, uint32_t node)
{
    uint32_t port = node_at(topology, node)->first_port;
    while (port_at(topology, port)->cabled)
        port++;
    return port;
}

static void plug(struct topology *topology, uint32_t node, uint32_t far)
{
    topology_connect(topology, free_port(topology, node), free_port(topology, far), HDR);
}

/* Each switch hangs on an earlier one, a few more cables follow, and most switches get hosts. */
static struct topology *grow(uint64_t random)
{
    struct topology *topology = topology_create();
    const uint32_t switches = 5 + (uint32_t)random_below(&random, 10);
    for (uint32_t node = 0; node < switches; node++)
        if (add_node(topology, NODE_SWITCH))
            plug(topology, node, (uint32_t)random_below(&random, node));
    for (uint64_t more = random_below(&random, switches); more; more--) {
        const uint32_t node = 1 + (uint32_t)random_below(&random, switches - 1);
        plug(topology, node, (uint32_t)random_below(&random, node));
    }
    for (uint32_t node = 0; node < switches; node++)
        for (uint64_t hosts = random_below(&random, 3) ? 1 + random_below(&random, 12) : 0; hosts;
             hosts--)
            plug(topology, node, add_node(topology, NODE_ADAPTER));
    topology_finish(topology);
    return topology;
}

/* By chance, a few are a regular fabric less one cable. */
static void few_raise_a_warning(void **state)
{
    (void)state;
    unsigned alarmed = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct topology *topology = grow(seed);
        alarmed += topology_structure(topology)->shortfalls.count > 0;
        topology_release(topology);
    }
    assert_in_range(alarmed, 0, SEEDS / 100);
}

static void add_hosts(struct topology *topology, uint32_t node, unsigned hosts)
{
    while (hosts--)
        plug(topology, node, add_node(topology, NODE_ADAPTER));
}

enum { LEAVES = 40, CARDS = 48, UPLINKS = 18 };

/* The leaves come first. Each has its uplinks, less `lacks`, on a few line cards of any number. */
static struct topology *scatter(uint64_t random, const unsigned lacks[LEAVES])
{
    enum { SPINES = 6, ROOM = 17 };
    struct topology *topology = topology_create();
    unsigned taken[CARDS] = {0};
    for (uint32_t node = 0; node < LEAVES + CARDS + SPINES; node++)
        add_node(topology, NODE_SWITCH);
    for (uint32_t node = LEAVES; node < LEAVES + CARDS + SPINES; node++)
        topology->nodes.items[node].system_guid = 1;
    for (uint32_t i = 0; i < CARDS * SPINES; i++)
        plug(topology, LEAVES + i / SPINES, LEAVES + CARDS + i % SPINES);
    for (uint32_t leaf = 0; leaf < LEAVES; leaf++) {
        uint32_t card = leaf;
        for (unsigned cable = lacks[leaf]; cable < UPLINKS; cable++) {
            while (taken[card] == ROOM || !random_below(&random, 2))
                card = (card + 1 + (uint32_t)random_below(&random, 3)) % CARDS;
            taken[card]++;
            plug(topology, leaf, LEAVES + card);
        }
        add_hosts(topology, leaf, 18);
    }
    topology_finish(topology);
    return topology;
}

TEST(scattered_leaves_are_judged_by_the_number_of_their_uplinks)
{
    /* 21 are whole. */
    static const unsigned lacks[LEAVES] = {1, 0, 1, 0, 2, 0, 1, 0, 1, 0, 4, 0, 1, 0, 1, 0, 2, 0, 1,
                                           0, 1, 0, 3, 0, 1, 0, 1, 0, 2, 0, 1, 0, 1, 0, 2, 0, 1};
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct topology *topology = scatter(seed, lacks);
        const struct structure *structure = topology_structure(topology);
        unsigned found[LEAVES] = {0};
        for (size_t i = 0; i < structure->shortfalls.count; i++) {
            const struct shortfall *shortfall = &structure->shortfalls.items[i];
            assert_in_range(shortfall->node, 0, LEAVES - 1);
            assert_int_equal(shortfall->norm, UPLINKS);
            found[shortfall->node] = shortfall->norm - shortfall->cables;
        }
        assert_memory_equal(found, lacks, sizeof found);
        topology_release(topology);
    }
}

TEST(scattered_leaves_of_two_sizes_were_built_so)
{
    unsigned lacks[LEAVES];
    for (unsigned leaf = 0; leaf < LEAVES; leaf++)
        lacks[leaf] = leaf % 5 < 2 ? 2 : 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct topology *topology = scatter(seed, lacks);
        assert_int_equal(topology_structure(topology)->shortfalls.count, 0);
        topology_release(topology);
    }
}

/* Four leaves with nine cables to each of two spines, and a chain of older switches beside them. */
TEST(wide_trunks_show_a_pattern_amid_switches_that_were_added_on)
{
    enum { SPINE = 4, OLDER = 6, SWITCHES = 9 };
    struct topology *topology = topology_create();
    for (uint32_t node = 0; node < SWITCHES; node++)
        add_node(topology, NODE_SWITCH);
    for (uint32_t leaf = 0; leaf < SPINE; leaf++) {
        for (unsigned cable = leaf < 2; cable < 18; cable++)
            plug(topology, leaf, SPINE + cable / 9);
        add_hosts(topology, leaf, 15);
    }
    plug(topology, OLDER, 2);
    plug(topology, OLDER, 3);
    plug(topology, OLDER + 1, OLDER);
    plug(topology, OLDER + 2, 1);
    for (uint32_t node = OLDER; node < SWITCHES; node++)
        add_hosts(topology, node, 20);
    topology_finish(topology);
    const struct structure *structure = topology_structure(topology);
    assert_int_equal(structure->shortfalls.count, 2);
    for (uint32_t leaf = 0; leaf < 2; leaf++) {
        assert_int_equal(structure->shortfalls.items[leaf].node, leaf);
        assert_int_equal(structure->shortfalls.items[leaf].trunks->far, SPINE);
    }
    topology_release(topology);
}

/* Two leaves and two spines. Returns "cables of norm" for the first leaf, or "". */
static const char *judge_two_leaves(char text[32], const unsigned trunks[4], unsigned hosts)
{
    struct topology *topology = topology_create();
    for (uint32_t node = 0; node < 4; node++)
        add_node(topology, NODE_SWITCH);
    for (uint32_t trunk = 0; trunk < 4; trunk++)
        for (unsigned cable = 0; cable < trunks[trunk]; cable++)
            plug(topology, trunk / 2, 2 + trunk % 2);
    add_hosts(topology, 0, hosts);
    add_hosts(topology, 1, 4);
    topology_finish(topology);
    const struct structure *structure = topology_structure(topology);
    const struct shortfall *first = structure->shortfalls.items;
    *text = '\0';
    if (structure->shortfalls.count && first->node == 0)
        text_format(text, 32, "%u of %u", first->cables, first->norm);
    topology_release(topology);
    return text;
}

TEST(wide_trunks_may_each_lose_a_cable)
{
    char text[32];
    assert_string_equal(judge_two_leaves(text, (unsigned[]){7, 7, 8, 8}, 4), "14 of 16");
    assert_string_equal(judge_two_leaves(text, (unsigned[]){15, 13, 16, 16}, 4), "28 of 32");
    /* Built smaller, without room for more, and beside a spare. */
    assert_string_equal(judge_two_leaves(text, (unsigned[]){6, 6, 8, 8}, 4), "");
    assert_string_equal(judge_two_leaves(text, (unsigned[]){8, 8, 9, 9}, 20), "");
    assert_string_equal(judge_two_leaves(text, (unsigned[]){8, 8, 9, 8}, 4), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_raise_a_warning),
        cmocka_unit_test(scattered_leaves_are_judged_by_the_number_of_their_uplinks),
        cmocka_unit_test(scattered_leaves_of_two_sizes_were_built_so),
        cmocka_unit_test(wide_trunks_show_a_pattern_amid_switches_that_were_added_on),
        cmocka_unit_test(wide_trunks_may_each_lose_a_cable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
