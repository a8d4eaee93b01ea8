/* A large fabric does not fit the processor's cache, so a pass over rows mostly waits for memory.
 */
#pragma once

#include "ibtop/table/table.h"

enum { ROWS_AHEAD = 8 };

/* For a pass that is at this position, and goes in steps of 1 or -1. */
static inline void look_ahead(const struct view *view, const struct scene *scene,
                              const row_list *rows, size_t position, int step)
{
    const size_t ahead = step > 0 ? position + ROWS_AHEAD : position - ROWS_AHEAD;
    if (view->prefetch && ahead < rows->count)
        view->prefetch(scene, rows->items[ahead]);
}
