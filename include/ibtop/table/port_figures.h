/* What a port did, as cells, and how bad that is. */
#pragma once

#include "ibtop/model/planes.h"
#include "ibtop/table/table.h"

/* From these on, a port is marked as waiting. The rate stands in where the tick is unknown. */
#define MARKED_WAIT_SHARE 0.1
#define MARKED_WAIT_RATE 1e7

enum port_figure {
    FIGURE_SECONDS,
    FIGURE_TX_BYTES,
    FIGURE_RX_BYTES,
    FIGURE_TX_GBPS,
    FIGURE_RX_GBPS,
    FIGURE_TX_SHARE,
    FIGURE_RX_SHARE,
    FIGURE_ERRORS,
    FIGURE_ERRORS_HELD,
    FIGURE_ERRORS_SINCE_ZERO,
    FIGURE_ERROR_RATE,
    FIGURE_WAIT,
    FIGURE_WAIT_RATE,
    FIGURE_WAIT_SHARE,
    FIGURE_LOST_GBPS,
    FIGURE_STATUS,
};

void cell_figure(struct cell *cell, const struct scene *scene, uint32_t port,
                 enum port_figure figure);
/* The sum over these ports. NO_INDEX, or an unknown figure, makes it a lower bound. */
void cell_figure_sum(struct cell *cell, const struct scene *scene, const uint32_t *ports,
                     size_t count, enum port_figure figure);

/* Over the planes at this end of a cable: the sum, but the worst wait and status. */
void cell_cable_figure(struct cell *cell, const struct scene *scene, uint32_t port,
                       enum port_figure figure);
/* Lists the ports that a row's figures are of: one, or the planes that are up. Returns how many. */
size_t row_ports(const struct scene *scene, struct row row, uint32_t ports[MOST_PLANES]);

/* Of those, the one whose link has most to tell. */
uint32_t worst_plane(const struct scene *scene, struct row row);

/* For rows whose subject is a port. The argument of the last two is an enum counter. */
void fill_figure(const struct scene *scene, struct row row, int figure, struct cell *cell);
void fill_delta(const struct scene *scene, struct row row, int counter, struct cell *cell);
void fill_value(const struct scene *scene, struct row row, int counter, struct cell *cell);

/* For ranking: a port's errors without the packets that were damaged upstream. 0 when unknown. */
struct own_errors {
    uint64_t in_interval, since_zero, held;
};

struct own_errors own_errors_of(const struct scene *scene, uint32_t port);
enum health port_health(const struct scene *scene, uint32_t port);
/* Nothing is amiss with it. This is quick, since it needs none of the port's figures. */
bool port_has_only_traffic(const struct scene *scene, uint32_t port);
/* By health, then by errors, wait and traffic. */
double port_badness(const struct scene *scene, uint32_t port);
/* Whether it waited in the interval, or its wait counter is full. */
bool port_is_waiting(const struct model *model, uint32_t port);
/* Whether it holds errors, or had errors or wait in the interval. */
bool port_is_nonzero(const struct scene *scene, uint32_t port);

/* The same three, for rows whose subject is a port. */
enum health port_row_health(const struct scene *scene, struct row row);
double port_row_badness(const struct scene *scene, struct row row);
bool port_row_is_nonzero(const struct scene *scene, struct row row);

/* Whether the name of any status contains the text. */
bool status_may_contain(const struct scene *scene, const char *text);

/* Squeezes an amount into 0 to 1, keeping the order. NAN gives 0. */
static inline double graded(double amount)
{
    return amount > 0 ? amount / (amount + 1000) : 0;
}

/* clang-format off */
#define STATUS_COLUMN(fill, argument, priority) \
    {"status", "STATUS", "stale, paced, reset, full, first, ok or unsupported", fill, argument, \
     UNIT_TEXT, true, priority, 6, .may_contain = status_may_contain}
/* clang-format on */
