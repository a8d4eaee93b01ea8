#include <math.h>

#include "ibtop/model/cable_figures.h"
#include "ibtop/model/waiting.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/table/zero.h"

/* Under --node, the plane that stands for a cable may not be among those shown. */
static bool is_first_plane(const struct model *model, uint32_t port)
{
    FOR_EACH_PLANE (each, model->topology, port)
        if (model->facts[each].watched)
            return each == port;
    return false;
}

static void list_links(const struct scene *scene, row_list *rows)
{
    const struct order *order = scene->model->order;
    const struct port_facts *facts = scene->model->facts;
    VECTOR_RESERVE(rows, order->ports.count);
    for (size_t i = 0; i < order->ports.count; i++) {
        const struct ordered_port end = order->ports.items[i];
        if (is_first_plane(scene->model, end.port) &&
            (end.leader == NO_INDEX || !facts[end.leader].watched))
            rows->items[rows->count++] = cable_row(scene, end.port);
    }
}

/* The same cable from its other end, if that is read; else the row itself. */
static struct row far_row(const struct scene *scene, struct row row)
{
    const uint32_t peer = shown_peer(scene, row.subject);
    return peer == NO_INDEX ? row : (struct row){peer, row.part};
}

static void fill_far(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    if (shown_peer(scene, row.subject) != NO_INDEX)
        fill_figure(scene, far_row(scene, row), figure, cell);
}

/* What one end sends the other receives, so either can tell. */
static void fill_traffic(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    fill_figure(scene, row, figure, cell);
    if (cell->kind == CELL_EMPTY)
        fill_far(scene, row, figure == FIGURE_TX_GBPS ? FIGURE_RX_GBPS : FIGURE_TX_GBPS, cell);
}

/* LinkDownedCounter's part in a figure of errors. */
static double drops_in(const struct scene *scene, uint32_t port, int figure)
{
    const struct measure drops = model_measure(scene->model, port, LINK_DOWNED);
    if (figure == FIGURE_ERRORS_SINCE_ZERO)
        return (double)counter_since_zero(scene, port, LINK_DOWNED).value;
    if (figure == FIGURE_ERROR_RATE)
        return drops.delta.value ? (double)drops.delta.value / drops.seconds : 0;
    return (double)(figure == FIGURE_ERRORS_HELD ? drops.value : drops.delta).value;
}

/* Both ends count each drop of the link, and the sum takes it once. */
void fill_cable_errors(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    uint32_t ends[2 * MOST_PLANES];
    const size_t count = row_ports(scene, row, ends);
    for (size_t i = 0; i < count; i++)
        ends[count + i] = shown_peer(scene, ends[i]);
    cell_figure_sum(cell, scene, ends, 2 * count, (enum port_figure)figure);
    if (cell->kind == CELL_EMPTY || (cell->kind == CELL_INTEGER ? !cell->integer : cell->real == 0))
        return;
    double twice = 0;
    for (const uint32_t *near = ends, *far = ends + count; near < ends + count; near++, far++)
        if (*far != NO_INDEX && !plane_repeats_errors(scene->model, *near) &&
            !plane_repeats_errors(scene->model, *far))
            twice += fmin(drops_in(scene, *near, figure), drops_in(scene, *far, figure));
    if (cell->kind == CELL_REAL)
        cell->real -= twice;
    else if (twice < (double)cell->integer)
        cell->integer -= (uint64_t)twice;
}

static uint32_t far_or_near(const struct scene *scene, uint32_t port)
{
    const uint32_t peer = shown_peer(scene, port);
    return peer == NO_INDEX ? port : peer;
}

/* The busier direction, as either end counts it. */
static void fill_use(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    uint32_t ports[MOST_PLANES];
    const size_t count = row_ports(scene, row, ports);
    double sent = 0, received = 0;
    for (size_t i = 0; i < count; i++) {
        const struct port_stats *near = &scene->model->stats[ports[i]];
        const struct port_stats *far = isnan(near->tx_share + near->rx_share)
                                           ? &scene->model->stats[far_or_near(scene, ports[i])]
                                           : near;
        sent += isnan(near->tx_share) ? far->rx_share : near->tx_share;
        received += isnan(near->rx_share) ? far->tx_share : near->rx_share;
    }
    cell_real(cell, fmax(sent, received) / (double)count);
    if (cell->kind == CELL_EMPTY)
        cell->status = scene->model->stats[ports[0]].status;
}

static enum status link_status(const struct scene *scene, struct row row)
{
    uint32_t ports[MOST_PLANES];
    enum status status = STATUS_UNSUPPORTED;
    for (size_t i = row_ports(scene, row, ports); i-- > 0;)
        status = worse_status(worse_status(status, scene->model->stats[ports[i]].status),
                              scene->model->stats[far_or_near(scene, ports[i])].status);
    return status;
}

static void fill_wait(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    uint32_t ports[MOST_PLANES];
    struct waiting waiting = {NAN, NAN};
    for (size_t i = row_ports(scene, row, ports); i-- > 0;)
        waiting = worse_waiting(worse_waiting(waiting, waiting_of(scene->model, ports[i])),
                                waiting_of(scene->model, far_or_near(scene, ports[i])));
    cell_real(cell, figure == FIGURE_WAIT_SHARE ? waiting_share(waiting) : waiting_rate(waiting));
    if (cell->kind == CELL_EMPTY)
        cell->status = link_status(scene, row);
    else
        cell->at_least = waiting.unread || (figure == FIGURE_WAIT_SHARE && waiting.blind_rate > 0);
}

static void fill_status(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    cell_text(cell, status_name(link_status(scene, row)));
}

static double link_badness(const struct scene *scene, struct row row)
{
    /* Far ends lie scattered in memory, and most would only repeat the near end's traffic. */
    const uint32_t peer = port_at(scene->model->topology, row.subject)->peer;
    if (row.part != WHOLE_CABLE && scene->model->stats[row.subject].status == STATUS_OK &&
        peer != NO_INDEX && port_has_only_traffic(scene, peer))
        return port_badness(scene, row.subject);
    return fmax(port_row_badness(scene, row), port_row_badness(scene, far_row(scene, row)));
}

static enum health link_health(const struct scene *scene, struct row row)
{
    const enum health near = port_row_health(scene, row);
    const enum health far = port_row_health(scene, far_row(scene, row));
    return LARGER(near, far);
}

static bool link_is_nonzero(const struct scene *scene, struct row row)
{
    return port_row_is_nonzero(scene, row) || port_row_is_nonzero(scene, far_row(scene, row));
}

static const struct column columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "FROM"),
    PEER_COLUMNS(fill_port, rank_port, "TO", true, 1),
    LINK_COLUMNS(3),
    {"tx_gbps", "TX Gb/s", "gigabits a second towards the peer", fill_traffic, FIGURE_TX_GBPS,
     UNIT_GBPS, true, 1, 7},
    {"rx_gbps", "RX Gb/s", "gigabits a second from the peer", fill_traffic, FIGURE_RX_GBPS,
     UNIT_GBPS, true, 1, 7},
    {"utilisation", "USE", "the busier direction, as a share of the link's rate: 1 is saturated",
     fill_use, 0, UNIT_SHARE, true, 3, 4},
    {"xmit_wait", "TICKS", "ticks that the port waited to send", fill_figure, FIGURE_WAIT,
     UNIT_COUNT, true, 0, 6},
    {"peer_xmit_wait", "PEER TICKS", "ticks that the peer waited to send", fill_far, FIGURE_WAIT,
     UNIT_COUNT, true, 0, 10},
    {"wait_share", "WAIT", "the share of time that the worse end waited, where the tick is known",
     fill_wait, FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4},
    {"wait_rate", "TICKS/s", "ticks of wait a second at the worse end", fill_wait, FIGURE_WAIT_RATE,
     UNIT_COUNT, false, 4, 7},
    {"error_rate", "ERR/s", "errors a second at both ends", fill_cable_errors, FIGURE_ERROR_RATE,
     UNIT_COUNT, false, 1, 5},
    {"errors", "ERRORS", "errors in the interval at both ends", fill_cable_errors, FIGURE_ERRORS,
     UNIT_COUNT, true, 0, 6},
    {"port_errors", "OWN ERRORS", "those that the port counted", fill_figure, FIGURE_ERRORS,
     UNIT_COUNT, true, 0, 10},
    {"peer_errors", "PEER ERRORS", "those that the peer counted", fill_far, FIGURE_ERRORS,
     UNIT_COUNT, true, 0, 11},
    {"errors_new", "NEW", "errors at both ends since ibtop started, or the display was zeroed",
     fill_cable_errors, FIGURE_ERRORS_SINCE_ZERO, UNIT_COUNT, false, 5, 6},
    {"errors_total", "HELD", "errors that the hardware holds at both ends", fill_cable_errors,
     FIGURE_ERRORS_HELD, UNIT_COUNT, true, 6, 6},
    STATUS_COLUMN(fill_status, 0, 7),
    {"why", "WHY", "the finding about this cable, or the congestion that it waits on", fill_why, 0,
     UNIT_TEXT, true, 2, 12, true, .may_contain = why_may_contain},
    PANEL_COLUMNS(fill_panel),
    LOCATION_COLUMNS(fill_location),
};

const struct view links_view = {
    .name = "links",
    .meaning = "a cable, with both its ends",
    COLUMNS(columns),
    .list = list_links,
    .badness = link_badness,
    .health = link_health,
    .is_nonzero = link_is_nonzero,
    .port_of = worst_plane,
};
