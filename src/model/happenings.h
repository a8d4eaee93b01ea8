/* Finds the events of an interval. */
#pragma once

#include "ibtop/model/model.h"

/* Call it once a sample has been entered. `before` is the topology of the sample before. */
void happenings_log(struct model *model, const struct topology *before);
