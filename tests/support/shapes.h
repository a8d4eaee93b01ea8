/* Whole fabrics of the shapes that sites build, in random sizes and with some hosts powered off. */
#pragma once

#include "ibtop/model/topology.h"

struct shape {
    struct topology *topology; /* finished; the caller releases it */
    uint64_t random;
    unsigned naming, hosts;
    index_list unused; /* switches, in random order */
    index_list trunks; /* a port of each cable between switches that the shape calls for */
    index_list tiers;  /* as built, for each switch */
};

struct shape_kind {
    const char *name;
    void (*build)(struct shape *shape);
};

/* It ends with a NULL name. */
extern const struct shape_kind shape_kinds[];

struct shape shape_build(const struct shape_kind *kind, uint64_t seed);
void shape_free(struct shape *shape);
