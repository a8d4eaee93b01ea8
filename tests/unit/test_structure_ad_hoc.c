/* Small fabrics that were cabled as need arose show no pattern, so they lack no cable. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(few_raise_a_warning)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
