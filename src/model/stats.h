/* Rates and shares, worked out from the ledgers. */
#pragma once

#include "ibtop/model/model.h"

struct port_stats stats_of(const struct model *model, uint32_t port);
/* Makes the totals from the figures of the ports. */
void stats_add_up(struct model *model);
