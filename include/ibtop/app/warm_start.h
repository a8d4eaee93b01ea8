/* The last discovery's topology, kept so that the live view and --node need not wait for one. */
#pragma once

#include "ibtop/app/settings.h"
#include "ibtop/model/topology.h"

/* Only a guess, so failing is no error: it gives NULL, and saving does nothing. */
struct topology *warm_start_load(const struct settings *settings);
void warm_start_save(const struct settings *settings, const struct topology *topology);
