/* A topology's nodes and ports in natural order, and by LID. It is immutable, and shared by
 * reference. */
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
    index_list by_lid; /* adapters' linked ports, up to the highest LID; NO_INDEX between */
};

/* Reuses what still holds of `last`, which may be NULL. */
const struct order *order_of(const struct topology *topology, const struct order *last);
void order_release(const struct order *order);

/* The linked port of an adapter that holds this LID, or NO_INDEX. */
static inline uint32_t host_port_with_lid(const struct order *order, unsigned lid)
{
    return lid < order->by_lid.count ? order->by_lid.items[lid] : NO_INDEX;
}
