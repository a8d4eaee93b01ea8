#include "ibtop/model/planes.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/table/route_views.h"

enum path_field { RAIL, DIRECTION, HOP, MODE };

/* A row's part. */
union leg {
    struct {
        uint8_t rail, number, fate;
        uint8_t mode : 2, is_back : 1, unused : 5;
    };
    uint32_t part;
};

static union leg leg_of(struct row row)
{
    return (union leg){.part = row.part};
}

struct hop hop_of_row(struct row row)
{
    const union leg leg = leg_of(row);
    return (struct hop){row.subject, leg.number, leg.mode, leg.fate};
}

static uint32_t exit_of(const struct scene *scene, struct row row)
{
    (void)scene;
    return hop_has_exit(leg_of(row).fate) ? row.subject : NO_INDEX;
}

static enum health hop_health(const struct scene *scene, struct row row)
{
    const enum hop_fate fate = leg_of(row).fate;
    if (fate > HOP_ARRIVES)
        return fate >= HOP_NO_ROUTE ? HEALTH_CRITICAL : HEALTH_UNKNOWN;
    const uint32_t peer = shown_peer(scene, row.subject);
    const enum health near = port_health(scene, row.subject);
    const enum health far = peer == NO_INDEX ? HEALTH_FINE : port_health(scene, peer);
    return LARGER(near, far);
}

struct ranked_row {
    struct row row;
    enum health health;
    double badness;
};

static int worst_first_within_hop(const void *left, const void *right)
{
    const struct ranked_row *a = left, *b = right;
    if (leg_of(a->row).number != leg_of(b->row).number)
        return leg_of(a->row).number - leg_of(b->row).number;
    if (a->health != b->health)
        return a->health > b->health ? -1 : 1;
    if (a->badness != b->badness)
        return a->badness > b->badness ? -1 : 1;
    return ORDER(a->row.subject, b->row.subject);
}

static void list_way(const struct scene *scene, union leg leg, struct path_end from,
                     struct path_end to, row_list *rows)
{
    hop_list hops = {0};
    path_walk(scene->model->routes, scene->model->topology, from, to, &hops);
    struct ranked_row *ranked = allocate(hops.count, sizeof *ranked);
    for (size_t i = 0; i < hops.count; i++) {
        const struct hop hop = hops.items[i];
        const uint32_t peer = shown_peer(scene, hop.port);
        leg.number = hop.number;
        leg.fate = hop.fate;
        leg.mode = hop.mode & 3U;
        const struct row row = {hop.port, leg.part};
        const double near = port_badness(scene, hop.port);
        const double far = peer == NO_INDEX ? 0 : port_badness(scene, peer);
        ranked[i] = (struct ranked_row){row, hop_health(scene, row), LARGER(near, far)};
    }
    qsort(ranked, hops.count, sizeof *ranked, worst_first_within_hop);
    for (size_t i = 0; i < hops.count; i++)
        VECTOR_PUSH(rows, ranked[i].row);
    free(ranked);
    free(hops.items);
}

/* The planes of a cable are one rail. */
static bool share_cables(const struct topology *topology, struct rail left, struct rail right)
{
    return cable_lead(topology, left.from.port) == cable_lead(topology, right.from.port) &&
           cable_lead(topology, left.to.port) == cable_lead(topology, right.to.port);
}

void path_list(const struct scene *scene, const rail_list *rails, row_list *rows)
{
    uint8_t number = 0;
    for (size_t i = 0; i < rails->count; i++) {
        const struct rail rail = rails->items[i];
        if (i && !share_cables(scene->model->topology, rails->items[i - 1], rail))
            number++;
        list_way(scene, (union leg){{.rail = number}}, rail.from, rail.to, rows);
        list_way(scene, (union leg){{.rail = number, .is_back = 1}}, rail.to, rail.from, rows);
    }
}

static void fill_leg(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    (void)scene;
    const union leg leg = leg_of(row);
    if (field == DIRECTION)
        cell_text(cell, leg.is_back ? "back" : "out");
    else if (field == MODE)
        cell_text(cell, route_mode_name(leg.mode));
    else
        cell_integer(cell, field == HOP ? leg.number : leg.rail + 1U);
}

static void fill_exit(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    if (exit_of(scene, row) != NO_INDEX)
        cell_port(cell, scene, row.subject, field);
    else if (field == PORT_GUID || field == PORT_NODE || field == PORT_LABEL)
        cell_node(cell, scene, port_at(scene->model->topology, row.subject)->node, field);
}

static void fill_near(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    if (exit_of(scene, row) != NO_INDEX && model_reads(scene->model, row.subject))
        cell_figure(cell, scene, row.subject, (enum port_figure)figure);
}

static void fill_far(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    if (exit_of(scene, row) != NO_INDEX && shown_peer(scene, row.subject) != NO_INDEX)
        cell_figure(cell, scene, shown_peer(scene, row.subject), (enum port_figure)figure);
}

static void fill_errors(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    if (exit_of(scene, row) != NO_INDEX && model_reads(scene->model, row.subject))
        fill_cable_errors(scene, row, figure, cell);
}

static void fill_fate(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    static const char *const reasons[HOP_LOOP + 1] = {
        [HOP_UNREAD] = "its routes are not known",
        [HOP_UNEXPLORED] = "the far end is not known",
        [HOP_NO_ROUTE] = "black hole: the switch has no route",
        [HOP_DEAD_PORT] = "dead port: the link is not active",
        [HOP_WRONG_END] = "the route leads to the wrong node",
        [HOP_LOOP] = "routing loop",
    };
    if (reasons[leg_of(row).fate])
        cell_text(cell, reasons[leg_of(row).fate]);
    else
        fill_why(scene, row, unused, cell);
}

static const struct column columns[] = {
    {"rail", "RAIL", "which pair of the two ends' ports, from 1", fill_leg, RAIL, UNIT_ID, true, 3,
     4},
    {"direction", "WAY", "out, or back", fill_leg, DIRECTION, UNIT_TEXT, true, 1, 4},
    {"hop", "HOP", "from 1; the candidates of adaptive routing share one", fill_leg, HOP, UNIT_ID,
     true, 1, 3},
    PORT_COLUMNS(fill_exit, NULL, "FROM"),
    PEER_COLUMNS(fill_exit, NULL, "TO", true, 1),
    {"route", "ROUTE", "static, adaptive or unknown, as the switch says", fill_leg, MODE, UNIT_TEXT,
     true, 4, 8},
    {"state", "STATE", "active, armed, init or down", fill_exit, PORT_STATE, UNIT_TEXT, true, 0, 6},
    {"width", "WIDTH", "lanes in use: 4x", fill_exit, PORT_WIDTH, UNIT_TEXT, true, 0, 5},
    {"speed", "SPEED", "the speed of a lane: HDR", fill_exit, PORT_SPEED, UNIT_TEXT, true, 0, 5},
    {"rate", "RATE", "width and speed, or the state if not active", fill_exit, PORT_RATE, UNIT_TEXT,
     false, 4, 8},
    {"tx_gbps", "TX Gb/s", "gigabits a second that leave by the port, for any destination",
     fill_near, FIGURE_TX_GBPS, UNIT_GBPS, true, 5, 7},
    {"utilisation", "USE", "the same, as a share of the link's rate", fill_near, FIGURE_TX_SHARE,
     UNIT_SHARE, true, 1, 4},
    {"xmit_wait", "TICKS", "ticks that the port waited to send", fill_near, FIGURE_WAIT, UNIT_COUNT,
     true, 0, 6},
    {"wait_share", "WAIT", "the share of time spent waiting, where the tick is known", fill_near,
     FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4},
    {"errors", "ERRORS", "errors in the interval at both ends", fill_errors, FIGURE_ERRORS,
     UNIT_COUNT, true, 1, 6},
    {"port_errors", "OWN ERRORS", "those that the port counted", fill_near, FIGURE_ERRORS,
     UNIT_COUNT, true, 0, 10},
    {"peer_errors", "PEER ERRORS", "those that the peer counted", fill_far, FIGURE_ERRORS,
     UNIT_COUNT, true, 0, 11},
    {"errors_total", "HELD", "errors that the hardware holds at both ends", fill_errors,
     FIGURE_ERRORS_HELD, UNIT_COUNT, true, 6, 6},
    {"why", "WHY", "where the route breaks, or the finding about this cable", fill_fate, 0,
     UNIT_TEXT, true, 2, 12, true},
};

const struct view path_view = {
    .name = "path",
    .meaning = "a port that packets leave by",
    COLUMNS(columns),
    .health = hop_health,
    .port_of = exit_of,
};
