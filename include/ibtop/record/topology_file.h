/* A topology alone in a file, as a recording of one sample without readings. */
#pragma once

#include "ibtop/model/topology.h"

/* Replaces the file in one step. */
bool topology_save(const struct topology *topology, const char *path, struct error *error);
/* The finished topology of the first sample of any recording, or NULL. Release it. */
struct topology *topology_load(const char *path, struct error *error);
