/* All plans as one topology, with the GUIDs of the fabric that they are compared with. */
#pragma once

#include "ibtop/model/named_plan.h"

struct bound_plan {
    struct holders holders;
    const struct topology *topology; /* held */
    uint32_t whole_nodes;            /* the first so many should have no cables but these */
    struct plan_problems problems;

    const struct named_plan *named;
    /* These give twice the row, plus the end. */
    struct index_map end_by_port; /* for a port of a node that only a name stands for */
    struct index_map located_by_guid;
};

/* Either plan may be NULL. `named` must outlive the result. */
const struct bound_plan *bound_plan_create(const struct topology *listed,
                                           const struct named_plan *named,
                                           const struct topology *fabric);
/* These two allow NULL. */
const struct bound_plan *bound_plan_hold(const struct bound_plan *plan);
void bound_plan_release(const struct bound_plan *plan);

/* The node's rack and height, or "". The plan may be NULL. */
const char *plan_location(const struct bound_plan *plan, uint64_t guid);
/* What the plan says of its port, if that is on an absent node that has only a name; else NULL. */
const struct plan_end *plan_absent_end(const struct bound_plan *plan, uint32_t port);

/* An absent node that has only a name gets a stand-in for its GUID, which is never shown. */
#define STAND_IN_GUIDS 0xffffffff00000000

static inline bool guid_is_real(uint64_t guid)
{
    return guid && guid < STAND_IN_GUIDS;
}
