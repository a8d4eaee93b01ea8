/* Rates and shares, worked out from the counters. */
#pragma once

#include "ibtop/model/model.h"

struct running_totals {
    struct fabric_totals totals;
    uint32_t last_node, last_paced;
    index_list paced; /* adapters' ports that this sweep left out */
};

/* Sets the port's figures and signs. */
void stats_update(struct model *model, uint32_t port);
/* Ports must be added in their order. */
void stats_add(struct running_totals *running, const struct model *model, uint32_t port);
/* After the last port. A paced adapter's traffic is what its far end received. */
struct fabric_totals stats_finish(struct running_totals *running, const struct model *model);
