/* What wait is on InfiniBand, pause is on RoCE. */
#pragma once

#include "ibtop/table/table.h"
#include "ibtop/ui/grid.h"

/* The priorities of a local port that are paused, mark or discard; with NO_INDEX, of all ports. */
void put_priorities(struct pen *pen, const struct scene *scene, uint32_t port);
