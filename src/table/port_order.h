/* Cabled ports in natural order. It is worked out once for a topology, so one thread must ask. */
#pragma once

#include "ibtop/model/topology.h"

struct ordered_port {
    uint32_t port;
    uint32_t leader; /* the far end, if a cable is named from there; else NO_INDEX */
};

typedef VECTOR(struct ordered_port) ordered_ports;

/* By node name, then by number. Valid until the next call with another topology. */
const ordered_ports *port_order(const struct topology *topology);
