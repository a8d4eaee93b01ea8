#pragma once

#include "ibtop/table/table.h"

/* The subject is a port. In `links` it is the end that is named first. */
extern const struct view ports_view, links_view, errors_view, quality_view;
/* A figure of errors, summed over both ends of the row's cable. */
void fill_cable_errors(const struct scene *scene, struct row row, int figure, struct cell *cell);
/* The subject is a port, and the part a lane or an enum counter. */
extern const struct view vl_view, counters_view;
/* The subject is a node. */
extern const struct view nodes_view;
extern const struct view summary_view;
/* Those of the last interval, the most serious first; or all, folded. */
extern const struct view events_view, event_log_view;
/* For a row of either. */
const struct event *event_of_row(const struct scene *scene, struct row row);
