/* Values as pictures. An unknown value is a dot, which no known value looks like. */
#pragma once

#include "ibtop/model/host_model.h"
#include "ibtop/ui/figures.h"

/* One series of one subject of a history. */
struct trend {
    const struct history *history;
    size_t subject;
    enum series series;
    enum role role;
    /* In place of the history and the subject. */
    const struct host_model *host;
    const struct qp_stats *queue_pair;
};

/* The newest interval is on the right, and the scale runs from 0 to the largest value. */
void put_sparkline(struct pen *pen, struct trend trend, int width);
/* The graphs of a subject's four series, two in a row; none for a NULL title. `full_gbps` may be
 * NAN. */
void put_history(struct pen *pen, struct trend trend, double full_gbps,
                 const char *const titles[SERIES_COUNT]);
extern const char *const port_series_titles[SERIES_COUNT];
/* How many the four graphs take. */
int history_lines(const struct pen *pen);
/* `share` runs from 0 to 1. */
void put_bar(struct pen *pen, enum role role, double share, int width);
