/* A topology's nodes and ports in natural order. It is immutable, and shared by reference. */
#pragma once

#include "ibtop/model/topology.h"

enum node_naming { BY_NAME, BY_LABEL, NODE_NAMINGS };

struct ordered_port {
    uint32_t port;
    uint32_t leader; /* the far end, if a cable is named from there; else NO_INDEX */
};

struct order {
    struct holders holders;
    const struct topology *topology; /* held */
    /* Equal names are ordered by GUID. */
    uint32_t *nodes[NODE_NAMINGS];
    uint32_t *ranks[NODE_NAMINGS];     /* each node's place in that order */
    VECTOR(struct ordered_port) ports; /* that are cabled: by node name, then by number */
};

/* Reuses what still holds of `last`, which may be NULL. */
const struct order *order_of(const struct topology *topology, const struct order *last);
void order_release(const struct order *order);
