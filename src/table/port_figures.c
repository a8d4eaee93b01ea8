#include "ibtop/table/port_figures.h"

#include <math.h>
#include <string.h>

#include "ibtop/model/cable_figures.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/zero.h"

static void cell_delta(struct cell *cell, const struct scene *scene, uint32_t port,
                       enum counter counter, uint64_t scale)
{
    const struct measure measure = model_measure(scene->model, port, counter);
    cell->status = measure.status;
    if (measure.delta.known && measure.delta.value <= UINT64_MAX / scale)
        cell_integer(cell, measure.delta.value * scale);
}

static double real_figure(const struct port_stats *stats, enum port_figure figure)
{
    switch (figure) {
    case FIGURE_SECONDS:
        return stats->seconds;
    case FIGURE_TX_GBPS:
        return stats->tx_gbps;
    case FIGURE_RX_GBPS:
        return stats->rx_gbps;
    case FIGURE_TX_SHARE:
        return stats->tx_share;
    case FIGURE_RX_SHARE:
        return stats->rx_share;
    case FIGURE_ERROR_RATE:
        return stats->error_rate;
    case FIGURE_WAIT_RATE:
        return stats->wait_rate;
    case FIGURE_WAIT_SHARE:
        return stats->wait_share;
    default:
        return stats->lost_gbps;
    }
}

void cell_figure(struct cell *cell, const struct scene *scene, uint32_t port,
                 enum port_figure figure)
{
    const struct port_stats *stats = &scene->model->stats[port];
    if (figure == FIGURE_TX_BYTES || figure == FIGURE_RX_BYTES) {
        cell_delta(cell, scene, port, figure == FIGURE_TX_BYTES ? XMIT_DATA : RCV_DATA,
                   BYTES_PER_WORD);
        return;
    }
    if (figure == FIGURE_WAIT)
        cell_delta(cell, scene, port, XMIT_WAIT, 1);
    else if (figure == FIGURE_ERRORS)
        cell_count(cell, stats->errors);
    else if (figure == FIGURE_ERRORS_HELD)
        cell_count(cell, stats->errors_held);
    else if (figure == FIGURE_ERRORS_SINCE_ZERO)
        cell_count(cell, errors_since_zero(scene, port));
    else if (figure == FIGURE_STATUS)
        cell_text(cell, status_name(stats->status));
    else
        cell_real(cell, real_figure(stats, figure));
    if (cell->kind == CELL_EMPTY && figure != FIGURE_WAIT)
        cell->status = stats->status;
}

void cell_figure_sum(struct cell *cell, const struct scene *scene, const uint32_t *ports,
                     size_t count, enum port_figure figure)
{
    const bool of_errors = figure >= FIGURE_ERRORS && figure <= FIGURE_ERROR_RATE;
    bool is_partial = false;
    for (size_t i = 0; i < count; i++) {
        if (of_errors && ports[i] != NO_INDEX && plane_repeats_errors(scene->model, ports[i]))
            continue;
        struct cell part;
        part.kind = CELL_EMPTY;
        part.status = STATUS_OK;
        if (ports[i] != NO_INDEX)
            cell_figure(&part, scene, ports[i], figure);
        if (part.kind == CELL_REAL) {
            cell_real(cell, cell->real + part.real);
        } else if (part.kind == CELL_INTEGER && part.integer <= UINT64_MAX - cell->integer) {
            cell_integer(cell, cell->integer + part.integer);
        } else {
            is_partial = true;
            cell->status = worse_status(cell->status, part.status);
        }
    }
    const bool is_zero = cell->kind == CELL_REAL ? cell->real == 0 : !cell->integer;
    if (is_zero && cell->status != STATUS_OK && cell->status != STATUS_UNSUPPORTED)
        cell->kind = CELL_EMPTY;
    cell->at_least = is_partial && cell->kind != CELL_EMPTY;
}

size_t row_ports(const struct scene *scene, struct row row, uint32_t ports[MOST_PLANES])
{
    size_t count = 0;
    ports[0] = row.subject;
    if (row.part == WHOLE_CABLE)
        FOR_EACH_PLANE (port, scene->model->topology, row.subject)
            if (port_is_up(port_at(scene->model->topology, port)) && count < MOST_PLANES)
                ports[count++] = port;
    return LARGER(count, 1);
}

static double link_badness(const struct scene *scene, uint32_t port)
{
    const uint32_t peer = shown_peer(scene, port);
    return fmax(port_badness(scene, port), peer == NO_INDEX ? 0 : port_badness(scene, peer));
}

uint32_t worst_plane(const struct scene *scene, struct row row)
{
    uint32_t ports[MOST_PLANES];
    /* Mere traffic grades below 1, and would make the choice change with each sweep. */
    for (size_t i = 1, count = row_ports(scene, row, ports); i < count; i++)
        if (floor(link_badness(scene, ports[i])) > floor(link_badness(scene, ports[0])))
            ports[0] = ports[i];
    return ports[0];
}

static bool is_worse(const struct port_stats *stats, const struct port_stats *other,
                     enum port_figure figure)
{
    if (figure == FIGURE_STATUS)
        return worse_status(stats->status, other->status) != other->status;
    /* Where the others do not wait, one that is unknown may. */
    return stats->wait_rate > other->wait_rate ||
           (isnan(stats->wait_rate) ? other->wait_rate == 0
                                    : isnan(other->wait_rate) && stats->wait_rate > 0);
}

void cell_cable_figure(struct cell *cell, const struct scene *scene, uint32_t port,
                       enum port_figure figure)
{
    const struct port_stats *stats = scene->model->stats;
    uint32_t ports[MOST_PLANES];
    const size_t count = row_ports(scene, cable_row(scene, port), ports);
    if (count > 1 && (figure == FIGURE_TX_SHARE || figure == FIGURE_RX_SHARE)) {
        cell_real(cell, cable_gbps(scene->model, port, figure == FIGURE_TX_SHARE) /
                            cable_capacity_gbps(scene->model->topology, port));
    } else if (count > 1 && figure != FIGURE_SECONDS &&
               (figure < FIGURE_WAIT || figure == FIGURE_LOST_GBPS)) {
        cell_figure_sum(cell, scene, ports, count, figure);
    } else {
        uint32_t worst = ports[0];
        for (size_t i = 1; i < count; i++)
            worst = is_worse(&stats[ports[i]], &stats[worst], figure) ? ports[i] : worst;
        cell_figure(cell, scene, worst, figure);
    }
}

void fill_figure(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    (row.part == WHOLE_CABLE ? cell_cable_figure : cell_figure)(cell, scene, row.subject,
                                                                (enum port_figure)figure);
}

void fill_delta(const struct scene *scene, struct row row, int counter, struct cell *cell)
{
    cell_delta(cell, scene, row.subject, (enum counter)counter, 1);
}

void fill_value(const struct scene *scene, struct row row, int counter, struct cell *cell)
{
    const struct measure measure = model_measure(scene->model, row.subject, (enum counter)counter);
    cell->status = measure.status;
    cell_count(cell, measure.value);
}

static bool is_positive(struct count count)
{
    return count.known && count.value;
}

static enum health figure_health(const struct scene *scene, uint32_t port)
{
    const struct port_stats *stats = &scene->model->stats[port];
    if (!port_is_up(port_at(scene->model->topology, port)))
        return HEALTH_CRITICAL;
    if (is_positive(stats->errors) || stats->wait_share >= MARKED_WAIT_SHARE ||
        (isnan(stats->wait_share) && stats->wait_rate >= MARKED_WAIT_RATE))
        return HEALTH_WARNING;
    if (stats->status == STATUS_STALE)
        return HEALTH_UNKNOWN;
    return is_positive(errors_since_zero(scene, port)) ? HEALTH_NOTE : HEALTH_FINE;
}

enum health finding_health(const struct finding *finding)
{
    static const enum health healths[] = {HEALTH_NOTE, HEALTH_WARNING, HEALTH_CRITICAL};
    return finding ? healths[finding->severity] : HEALTH_FINE;
}

static enum health health_by_finding(const struct scene *scene, uint32_t port)
{
    const struct finding *finding =
        scene->diagnosis ? diagnosis_of_port(scene->diagnosis, port) : NULL;
    return finding ? finding_health(finding) : HEALTH_FINE;
}

static enum health health_with(const struct scene *scene, uint32_t port, enum health finding)
{
    enum health figures = figure_health(scene, port);
    /* Whether errors or wait are worth a warning is for the findings to say. */
    if (figures == HEALTH_WARNING && scene->diagnosis &&
        !diagnosis_cause_of_wait(scene->diagnosis, port))
        figures = HEALTH_NOTE;
    return LARGER(figures, finding);
}

enum health port_health(const struct scene *scene, uint32_t port)
{
    return health_with(scene, port, health_by_finding(scene, port));
}

struct own_errors own_errors_of(const struct scene *scene, uint32_t port)
{
    const struct port_stats *stats = &scene->model->stats[port];
    struct own_errors own = {stats->errors.value, errors_since_zero(scene, port).value,
                             stats->errors_held.value};
    if (!own.since_zero && !own.held)
        return own;
    const struct measure remote = model_measure(scene->model, port, RCV_REMOTE_ERRORS);
    own.in_interval -= SMALLER(own.in_interval, remote.delta.value);
    own.since_zero -=
        SMALLER(own.since_zero, counter_since_zero(scene, port, RCV_REMOTE_ERRORS).value);
    own.held -= SMALLER(own.held, remote.value.value);
    return own;
}

static double traffic_grade(const struct port_stats *stats)
{
    return graded(fmax(stats->tx_gbps, stats->rx_gbps));
}

/* From 0 to 5. */
static double activity_grade(const struct scene *scene, uint32_t port)
{
    const struct port_stats *stats = &scene->model->stats[port];
    const struct own_errors errors = own_errors_of(scene, port);
    if (errors.in_interval)
        return 4 +
               graded(stats->error_rate * (double)errors.in_interval / (double)stats->errors.value);
    if (errors.since_zero)
        return 3 + graded((double)errors.since_zero);
    if (stats->wait_rate > 0)
        return 2 + graded(stats->wait_rate / 1e4);
    return traffic_grade(stats);
}

bool port_has_only_traffic(const struct scene *scene, uint32_t port)
{
    return scene->model->signs[port] & SIGN_QUIET && health_by_finding(scene, port) == HEALTH_FINE;
}

double port_badness(const struct scene *scene, uint32_t port)
{
    if (port_has_only_traffic(scene, port))
        return traffic_grade(&scene->model->stats[port]);
    const enum health finding = health_by_finding(scene, port);
    /* A cause ranks above its symptoms. */
    const bool is_cause = finding > HEALTH_NOTE;
    return 10 * health_with(scene, port, finding) + 5 * is_cause + activity_grade(scene, port);
}

bool port_is_waiting(const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    return stats->wait_rate > 0 || (stats->status == STATUS_FULL &&
                                    model_measure(model, port, XMIT_WAIT).status == STATUS_FULL);
}

bool port_is_nonzero(const struct scene *scene, uint32_t port)
{
    const struct port_stats *stats = &scene->model->stats[port];
    return is_positive(stats->errors) || is_positive(stats->errors_held) ||
           port_is_waiting(scene->model, port);
}

enum health port_row_health(const struct scene *scene, struct row row)
{
    uint32_t ports[MOST_PLANES];
    enum health worst = HEALTH_FINE;
    for (size_t i = row_ports(scene, row, ports); i-- > 0;) {
        const enum health health = port_health(scene, ports[i]);
        worst = LARGER(worst, health);
    }
    return worst;
}

double port_row_badness(const struct scene *scene, struct row row)
{
    uint32_t ports[MOST_PLANES];
    double worst = 0;
    for (size_t i = row_ports(scene, row, ports); i-- > 0;)
        worst = fmax(worst, port_badness(scene, ports[i]));
    return worst;
}

bool port_row_is_nonzero(const struct scene *scene, struct row row)
{
    uint32_t ports[MOST_PLANES];
    for (size_t i = row_ports(scene, row, ports); i-- > 0;)
        if (port_is_nonzero(scene, ports[i]))
            return true;
    return false;
}

bool status_may_contain(const struct scene *scene, const char *text)
{
    (void)scene;
    for (enum status status = STATUS_OK; status <= STATUS_UNSUPPORTED; status++)
        if (strcasestr(status_name(status), text))
            return true;
    return false;
}
