/* A stable sort of rows, in linear time but for the distinct texts. One thread must ask. */
#pragma once

#include "ibtop/table/table.h"

/* By the query's column, or failing that by badness. */
void sort_rows(const struct view *view, const struct scene *scene, const struct query *query,
               row_list *rows);
