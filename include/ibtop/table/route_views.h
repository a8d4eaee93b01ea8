/* The subnet managers, and what their forwarding tables show. */
#pragma once

#include "ibtop/model/path.h"
#include "ibtop/table/table.h"

/* The subject is a row of manager_at. */
extern const struct view managers_view;
/* The subject is a port. */
extern const struct view routes_view;
/* Its rows come from path_list. */
extern const struct view path_view;

/* Appends each rail's hops, there and back. Of candidates for one hop, the worst comes first. */
void path_list(const struct scene *scene, const rail_list *rails, row_list *rows);
struct hop hop_of_row(struct row row);
