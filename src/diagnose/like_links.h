/* The rates of links that are alike: between the same models of device. */
#pragma once

#include "ibtop/model/topology.h"

/* All zeros is an empty one. */
struct like_links {
    VECTOR(struct rate_counts) counts;
    struct index_map by_key;
    struct link_rate *fastest; /* of each node's links */
};

/* How some like links compare with one. */
struct faster_links {
    struct link_rate best;  /* the commonest of the faster rates */
    unsigned faster, equal; /* the others at that rate, and at its own */
    bool on_its_switch;
};

/* Replaces what it held. */
void like_links_count(struct like_links *like, const struct topology *topology);
void like_links_free(struct like_links *like);
/* Whether a link, seen from this end, is slow for its kind. If so, `evidence` says why. */
bool like_links_outrun(const struct like_links *like, const struct topology *topology,
                       uint32_t port, struct faster_links *evidence);

bool rate_is_below(struct link_rate rate, struct link_rate other);
/* It is up, and not the link inside a switch to its aggregation node. */
bool is_real_cable(const struct topology *topology, uint32_t port);
