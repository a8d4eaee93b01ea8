/* Rates and shares, worked out from the ledgers. */
#pragma once

#include "ibtop/model/model.h"

/* Fills the model's `stats` and `totals`. */
void stats_update(struct model *model);
