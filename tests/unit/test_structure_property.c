/* Generated fabrics of every shape: whole ones are quiet, and one fault in them is named. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/structure.h"
#include "support/shapes.h"
#include "support/staged_test.h"

enum { SEEDS = 24 };

/* Returns what is wrong, or NULL. */
typedef const char *trial(struct shape *shape);

static void try_all(trial *attempt)
{
    const char *asked = getenv("STRUCTURE_SEEDS");
    const uint64_t seeds = asked ? strtoull(asked, NULL, 10) : SEEDS;
    unsigned failures = 0;
    for (const struct shape_kind *kind = shape_kinds; kind->name; kind++) {
        for (uint64_t seed = 1; seed <= seeds; seed++) {
            struct shape shape = shape_build(kind, seed);
            stage = stage_topology(shape.topology);
            const char *wrong = attempt(&shape);
            if (wrong)
                print_error("%s, seed %" PRIu64 ": %s. Found: %s\n", kind->name, seed, wrong,
                            stage_findings(stage));
            failures += wrong != NULL;
            stage_free(stage);
            shape_free(&shape);
        }
    }
    assert_int_equal(failures, 0);
}

static const char *stays_quiet(struct shape *shape)
{
    stage_sweep(stage, 1);
    if (stage->diagnosis->findings.count)
        return worst()->why;
    for (uint32_t node = 0; node < shape->tiers.count; node++)
        if (place_of(stage->model->topology, node)->tier != shape->tiers.items[node])
            return "a switch is in the wrong tier";
    return NULL;
}

static const char *expect_only(const char *kind, uint32_t one, uint32_t other)
{
    stage_sweep(stage, 1);
    if (stage->diagnosis->findings.count != 1 || strcmp(worst()->type->name, kind) != 0)
        return "it is not the one finding";
    const uint32_t end = worst()->end.node, peer = worst()->peer.node;
    return (end == one && peer == other) || (end == other && peer == one) ? NULL : worst()->why;
}

static const char *names_a_removed_trunk(struct shape *shape)
{
    if (!shape->trunks.count)
        return NULL;
    struct port *ports = stage->topology->ports.items;
    struct port *near =
        &ports[shape->trunks.items[random_below(&shape->random, shape->trunks.count)]];
    struct port *far = &ports[near->peer];
    *near = (struct port){near->node, NO_INDEX, .number = near->number, .state = LINK_DOWN};
    *far = (struct port){far->node, NO_INDEX, .number = far->number, .state = LINK_DOWN};
    return expect_only("uplinks-short", near->node, far->node);
}

static const char *names_a_slowed_link(struct shape *shape)
{
    static const struct link_rate rates[] = {
        {4, SPEED_SDR}, {4, SPEED_EDR}, {2, SPEED_HDR}, {1, SPEED_HDR}};
    const struct topology *topology = stage->topology;
    uint32_t port;
    do
        port = (uint32_t)random_below(&shape->random, topology->ports.count);
    while (!port_at(topology, port)->cabled);
    const uint32_t peer = port_at(topology, port)->peer;
    topology_connect(stage->topology, port, peer,
                     rates[random_below(&shape->random, COUNT_OF(rates))]);
    for (size_t i = 0; i < topology->ports.count; i++)
        stage->topology->ports.items[i].enabled = HDR;
    return expect_only("degraded", port_at(topology, port)->node, port_at(topology, peer)->node);
}

TEST(whole_fabrics_have_their_tiers_and_no_finding)
{
    try_all(stays_quiet);
}

TEST(one_removed_trunk_is_named_by_both_ends)
{
    try_all(names_a_removed_trunk);
}

TEST(one_slowed_link_is_named)
{
    try_all(names_a_slowed_link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_fabrics_have_their_tiers_and_no_finding),
        cmocka_unit_test(one_removed_trunk_is_named_by_both_ends),
        cmocka_unit_test(one_slowed_link_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
