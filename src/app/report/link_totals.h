/* What each port sent, waited and suffered over a span. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"

/* A figure when it was first known, and last; 0 until then. */
struct drift {
    double first, last;
};

struct link_total {
    char label[PORT_LABEL_SIZE], peer[PORT_LABEL_SIZE];
    bool leads_cable; /* of its two ends, it tells what they have in common */
    double seconds, gigabits, peak_gbps;
    double wait_seconds, ticks;
    double waited, peak_wait; /* seconds and a share, where the tick is known */
    uint64_t errors;          /* that a cable causes, in what the port received */
    struct drift gbps, raw_ber, light;
};

/* All zeros is an empty one. */
struct link_totals {
    VECTOR(struct link_total) ports;
    struct index_map by_place;
    index_list place_of_port;
    const struct topology *topology; /* that those are for; held */
};

/* Adds the model's interval, for the chosen ports; NULL chooses all. */
void link_totals_add(struct link_totals *totals, const struct model *model, const bool *chosen);
/* Prints the busiest and the most congested links, and the cables that declined. */
void link_totals_print(const struct link_totals *totals);
void link_totals_free(struct link_totals *totals);
