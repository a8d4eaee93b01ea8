/* What one end of a cable did, over all its planes. */
#pragma once

#include "ibtop/model/model.h"
#include "ibtop/model/planes.h"

/* The sum over the planes that are up; NAN if one is unknown. */
double cable_gbps(const struct model *model, uint32_t port, bool sent);
/*
 * An adapter may give the whole cable's errors for each plane. Where all its planes agree, this is
 * true for all but the first that is up, and sums leave those out.
 */
bool plane_repeats_errors(const struct model *model, uint32_t port);
