/* Chooses the ports whose optional attributes a sweep reads. */
#pragma once

#include "baseline.h"
#include "ibtop/model/interest.h"

struct moving_port {
    uint32_t port;
    struct rises rises;
    bool was_detailed; /* lately */
};

typedef VECTOR(struct moving_port) moving_ports;

struct detail_asker {
    /* Asks for these attributes, and for the tick if that is needed. Returns how many requests. */
    unsigned (*ask)(void *context, uint32_t port, uint32_t attributes);
    void *context;
};

void details_ask_shown(const struct topology *topology, const struct interest *interest,
                       struct detail_asker asker);
/* Spends a budget, by the number of ports that are read, on those that move most. */
void details_ask_moving(const moving_ports *moving, size_t ports_read, struct detail_asker asker);
