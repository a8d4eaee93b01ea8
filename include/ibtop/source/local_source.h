/* Samples of this host's ports alone. Each device is a node of the topology, without cables. */
#pragma once

#include "ibtop/model/sample.h"
#include "ibtop/source/local_ports.h"

/* With `names_excluded`, an excluded device is a node without ports, so that no plan misses it. */
struct local_source *local_source_open(const struct local_scope *scope, bool names_excluded);
/* Reads at once. Never NULL: if there is no port, its host's `problem` says why. */
struct sample *local_source_next(struct local_source *source);
void local_source_close(struct local_source *source);
