/* Finds what happened in an interval. */
#pragma once

#include "ibtop/model/model.h"

/* Carries on the last model's event log, and sets `node_gone`. The ports' figures must be set. */
void detect_events(struct model *model, const struct model *last);
