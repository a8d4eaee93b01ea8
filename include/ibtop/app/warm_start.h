/* The last run's topology, kept so that the live view need not wait for discovery. */
#pragma once

#include "ibtop/model/topology.h"

/* Only a guess, so failing is no error: it gives NULL, and saving does nothing. */
struct topology *warm_start_load(void);
void warm_start_save(const struct topology *topology);
