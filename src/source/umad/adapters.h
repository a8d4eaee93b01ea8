/* Chooses the local port from which to reach the subnet. */
#pragma once

#include <infiniband/umad.h>

#include "ibtop/source/umad.h"

struct adapter_port {
    char device[UMAD_CA_NAME_LEN];
    int number;
    unsigned state, physical_state;
    uint64_t guid;
    bool infiniband;
    bool manages_subnet;
};

/* XDR adapters keep these on two devices. Elsewhere they are the same port. */
struct adapter_choice {
    struct adapter_port general, subnet;
};

bool adapters_choose(const struct umad_settings *settings, struct adapter_choice *choice,
                     struct error *error);
/* Whether a port in this state can send, at least by directed route. */
bool adapter_has_link(const struct adapter_port *port, struct error *error);
