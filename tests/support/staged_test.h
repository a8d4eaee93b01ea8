/* For cmocka tests that each get a staged tree: 2 spines, and 3 leaves of 2 hosts with 4 rails. */
#pragma once

#include "support/staged_fabric.h"
#include "support/unit.h"

static struct staged_fabric *stage;

static inline int raise_stage(void **state __attribute__((unused)))
{
    stage = stage_tree(2, 3, 2, 4);
    return 0;
}

static inline int strike_stage(void **state __attribute__((unused)))
{
    stage_free(stage);
    return 0;
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, raise_stage, strike_stage)

#define assert_findings_after(sweeps, expected) \
    (stage_sweep(stage, sweeps), assert_string_equal(stage_findings(stage), expected))

static inline const struct finding *worst(void)
{
    assert_true(stage->diagnosis->findings.count);
    return stage->diagnosis->findings.items[0];
}

static inline struct port *wiring(const char *port)
{
    return &stage->topology->ports.items[stage_index(stage, port)];
}

/* As if the cable had never been there. */
static inline void leave_out(const char *port)
{
    struct port *ends[] = {wiring(port), &stage->topology->ports.items[wiring(port)->peer]};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        *ends[i] =
            (struct port){ends[i]->node, NO_INDEX, .number = ends[i]->number, .state = LINK_DOWN};
}
