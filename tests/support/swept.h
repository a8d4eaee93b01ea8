/* A quiet demo fabric on a virtual clock, with the real sweep and the model on top. */
#pragma once

#include "ibtop/model/model.h"
#include "ibtop/source/fabric.h"
#include "support/demo_controls.h"
#include "support/unit.h"

struct swept {
    struct demo *demo;
    struct fabric_settings settings; /* change them before swept_start */
    struct interest interest;
    struct discovery_progress progress;
    struct fabric *fabric;
    struct model *model;
    nanoseconds due;
    /* Two adapters other than the origin, and the switch ports that they are cabled to. */
    struct demo_port adapter, leaf, other_adapter, other_leaf;
};

/* A test's setup and teardown. */
int swept_create(void **state);
int swept_destroy(void **state);

#define SWEPT_TEST(name)                          \
    static void name##_body(struct swept *swept); \
    static void name(void **state)                \
    {                                             \
        name##_body(*state);                      \
    }                                             \
    static void name##_body(struct swept *swept)
#define SWEPT_CASE(name) cmocka_unit_test_setup_teardown(name, swept_create, swept_destroy)

/* Discovers, and takes the baseline. */
void swept_start(struct swept *swept);
/* Sweeps, each a second after the one before. */
void swept_advance(struct swept *swept, unsigned sweeps);
/* For one port. It is good until the next call. */
struct clear_order swept_order(const struct swept *swept, struct demo_port port,
                               enum counter_group groups);
/* Frees the results after checking that there are so many, all with this outcome. */
void swept_clear(struct swept *swept, struct clear_order order, size_t ports,
                 enum clear_outcome outcome);

uint32_t swept_index(const struct swept *swept, struct demo_port port);
const struct port *swept_port(const struct swept *swept, struct demo_port port);
const struct port_stats *swept_stats(const struct swept *swept, struct demo_port port);
struct measure swept_measure(const struct swept *swept, struct demo_port port,
                             enum counter counter);
/* The text of the last interval's event of this kind at this node, or NULL. */
const char *swept_event(const struct swept *swept, enum event_kind kind, uint64_t guid);
void swept_set_masks(struct swept *swept, uint64_t guid, uint16_t first, uint32_t second);
void swept_give_every_counter(struct swept *swept, uint64_t guid);
void assert_delta(const struct swept *swept, struct demo_port port, enum counter counter,
                  uint64_t delta);
