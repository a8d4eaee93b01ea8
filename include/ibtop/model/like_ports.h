/* A host's ports are judged against their like: the same model, link layer and function. */
#pragma once

#include "ibtop/model/host_sample.h"

/* The like of a port, itself included. */
struct like_ports {
    unsigned active, down;
    unsigned faster, as_fast;         /* of the active ones */
    const struct local_port *fastest; /* or NULL */
};

struct like_ports like_ports_of(const struct host_sample *host, const struct local_port *port);
/* Whether any of its counters of traffic is above 0. */
bool local_port_was_used(const struct host_sample *host, const struct local_port *port);
/* Down, and with every sign of never having had a cable. */
bool local_port_is_spare(const struct host_sample *host, const struct local_port *port);
/* NULL if the sample has none such. */
const struct local_port *local_port_named(const struct host_sample *host, const char *device,
                                          uint32_t number);
