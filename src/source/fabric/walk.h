/*
 * Discovery by directed routes through the scheduler, for what libibnetdisc cannot do: a key for
 * each port, and a part of the fabric. It sends nothing to a node whose key is not known.
 */
#pragma once

#include "reader.h"

struct walk_plan {
    /* Unless it is NULL, only those of its switches' ports are asked about that are `wanted`. */
    const struct topology *guide;
    const bool *wanted;
    bool patient; /* waits a second for each answer */
    /* Also asks the guide's other adapters who they are, and takes in those that have changed. */
    bool identifies_adapters;
};

struct walk *walk_begin(const struct sweep *sweep, const struct walk_plan *plan);
/* Asks for about that long, and returns whether it has come to the end. */
bool walk_continue(struct walk *walk, nanoseconds span);
/* Frees the walk, and gives what has answered; a port that was not asked about is `unexplored`. */
struct topology *walk_end(struct walk *walk, struct error *error);
/* All three. */
struct topology *walk_subnet(const struct sweep *sweep, const struct walk_plan *plan,
                             struct error *error);
