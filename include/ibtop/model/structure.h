/*
 * What the graph of cables says of each switch: its tier, its role, and the cables that others of
 * its role have and it lacks. Names play no part. A cable that went down in this run still counts.
 * An XDR switch is its first chip here, whose place the others share, and its cables count once.
 */
#pragma once

#include "ibtop/model/topology.h"

enum { MOST_NAMED_TRUNKS = 4 };

struct place {
    /* 1 for a leaf, with or without hosts, 2 for the switches above, and so on; all of a mesh is 1.
     * 0 for what is not a switch, and where no host shows which way is down. */
    uint32_t tier;
    uint32_t role;  /* the first switch of its tier that it can reach, or NO_INDEX; see `is_side` */
    uint32_t hosts; /* cables to adapters */
    bool is_side;   /* it hangs from leaves. It has tier 1, and shares no role with them */
    bool unexplored; /* a port may hide a link, so it is not judged */
};

/* A switch with fewer cables to the tier above, or within a mesh, than its like. */
struct shortfall {
    uint32_t node;
    uint32_t cables, norm;
    uint32_t at_norm; /* how many of its like have that many */
    bool is_lateral;  /* within a tier: the far end is as short, and has no shortfall for it */
    /* The first few that are thin or absent; none where the graph does not tell. */
    uint32_t trunk_count;
    struct short_trunk {
        uint32_t far;
        uint32_t cables, norm;
    } trunks[MOST_NAMED_TRUNKS];
};

struct structure {
    struct holders holders;
    uint64_t cabling;     /* a hash of all that it depends on */
    struct place *places; /* for each node */
    VECTOR(struct shortfall) shortfalls;
    bool has_unexplored; /* some switch */
};

/* Valid as long as the topology, which must not change again. Copies that are cabled alike share
 * it. */
const struct structure *topology_structure(const struct topology *topology);

/* For topology.c. NULL is allowed. */
const struct structure *structure_hold(const struct structure *structure);
void structure_release(const struct structure *structure);

static inline const struct place *place_of(const struct topology *topology, uint32_t node)
{
    return &topology_structure(topology)->places[node];
}
