/* Rates and shares, worked out from the counters. */
#pragma once

#include "ibtop/model/model.h"

struct running_totals {
    struct fabric_totals totals;
    uint32_t last_node;
};

/* Sets the port's figures and signs. */
void stats_update(struct model *model, uint32_t port);
/* Ports must be added in their order. */
void stats_add(struct running_totals *running, const struct model *model, uint32_t port);
