#pragma once

#include "ibtop/table/table.h"

/* Keeps the rows that the query's `nonzero` and `filter` let through. */
void filter_rows(const struct view *view, const struct scene *scene, const struct query *query,
                 row_list *rows);
