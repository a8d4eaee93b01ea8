/* Makes a recorded sample into the one that this run would have read. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/model/model.h"

/* Before the sample is handed over. `last` is the model that it continues, or NULL. */
bool replay_scope_apply(struct sample *sample, const word_list *nodes, const struct model *last,
                        struct error *error);
