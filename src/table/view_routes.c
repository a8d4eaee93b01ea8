#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/table/route_views.h"

enum route_field { DESTINATIONS, MODE, AGE };

static void list_switch_ports(const struct scene *scene, row_list *rows)
{
    size_t kept = rows->count, next = rows->count;
    for (list_ports(scene, rows); next < rows->count; next++)
        if (is_switch_port(scene->model->topology, rows->items[next].subject))
            rows->items[kept++] = rows->items[next];
    rows->count = kept;
}

static void fill_route(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct routes *routes = scene->model->routes;
    const struct port *port = port_at(scene->model->topology, row.subject);
    if (field == MODE)
        cell_text(cell, route_mode_name(routes_mode(routes, port->node)));
    else if (!routes_are_whole(routes, port->node))
        cell->status = STATUS_STALE;
    else if (field == DESTINATIONS)
        cell_integer(cell, routes_destinations(routes, port));
    else
        cell_real(cell, to_seconds(scene->model->at - routes->read_at));
}

static const char *routes_problem(const struct model *model)
{
    if (model->routes)
        return "";
    return model->is_replayed ? "the recording holds no routes at this time"
                              : "no switch's routes were read: see --route-period and --node";
}

static const struct column columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    {"destinations", "LIDS", "the LIDs that the switch's table sends out by this port", fill_route,
     DESTINATIONS, UNIT_COUNT, true, 1, 6},
    PEER_COLUMNS(fill_port, rank_port, "PEER", true, 1),
    {"route", "ROUTE", "static, adaptive or unknown, as the switch says", fill_route, MODE,
     UNIT_TEXT, true, 2, 8},
    {"age_s", "AGE", "seconds since the last whole pass over the tables began", fill_route, AGE,
     UNIT_SECONDS, false, 0, 6},
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill_figure, FIGURE_TX_GBPS, UNIT_GBPS, false,
     1, 7},
};

const struct view routes_view = {
    .name = "routes",
    .meaning = "a linked port of a switch",
    COLUMNS(columns),
    .list = list_switch_ports,
    .port_of = subject_as_port,
    .problem = routes_problem,
    .route_need = ROUTES_SHOWN,
};
