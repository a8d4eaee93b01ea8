#pragma once

#include "ibtop/table/table.h"

/* Keeps the rows that the query's `nonzero`, `filter` and `where` let through. */
void filter_rows(const struct view *view, const struct scene *scene, const struct query *query,
                 row_list *rows);
