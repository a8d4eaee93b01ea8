/* Turns a port's running counts into the errors of a recent span. */
#pragma once

#include "ibtop/source/mad_phy.h"

/* A span starts at `older`. All zeros is a port that has not been read. */
struct error_bases {
    struct phy_counts older, newer; /* with no `known` counts where there is none */
    bool distrusts_past;            /* what the hardware holds is of another link or cable */
};

/* Forgets the counts so far. The next reading then only starts a span. */
void error_bases_restart(struct error_bases *bases);
/*
 * Fills in the quality's span and errors. A span covers about one period, however often the port is
 * read; before the first has passed, it is all that the hardware holds.
 */
void count_bit_errors(struct error_bases *bases, const struct phy_counts *counts,
                      struct link_rate rate, nanoseconds period, struct port_quality *quality);
