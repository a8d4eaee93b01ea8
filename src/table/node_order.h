/* The natural order of nodes. It is worked out once for a topology, so one thread must ask. */
#pragma once

#include "ibtop/model/topology.h"

enum node_naming { BY_NAME, BY_LABEL };

/* Valid until the next call with another topology. Equal names are ordered by GUID. */
struct node_order {
    uint32_t *nodes; /* in order */
    uint32_t *ranks; /* each node's place in that order */
};

const struct node_order *node_order(const struct topology *topology, enum node_naming naming);
/* Above 0, and another number whenever the topology is not the one that was last asked about. */
uint64_t topology_serial(const struct topology *topology);
