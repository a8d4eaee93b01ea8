/* The links that an XDR cable is made of. */
#include "plane_table.h"

#include "ibtop/base/text.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum { RATE_WIDTH = 8, FIGURE_WIDTH = 10 };

static const struct plane_column {
    const char *title;
    enum port_figure figure;
    enum unit unit;
    bool of_peer;
} columns[] = {
    {"TX Gb/s", FIGURE_TX_GBPS, UNIT_GBPS},
    {"RX Gb/s", FIGURE_RX_GBPS, UNIT_GBPS},
    {"WAIT", FIGURE_WAIT_SHARE, UNIT_SHARE},
    {"ERR/s", FIGURE_ERROR_RATE, UNIT_COUNT},
    {"FAR WAIT", FIGURE_WAIT_SHARE, UNIT_SHARE, true},
    {"FAR ERR/s", FIGURE_ERROR_RATE, UNIT_COUNT, true},
};

static void put_plane(struct pen *pen, const struct scene *scene, uint32_t port, bool is_current)
{
    const enum health health = port_health(scene, port);
    struct cell rate = {0};
    put_format(pen, is_current ? ROLE_STRONG : ROLE_TEXT, "%u ",
               port_at(scene->model->topology, port)->plane);
    put_character(pen, health_role(health), health_mark(health));
    pen->x = MARGIN_WIDTH;
    cell_port(&rate, scene, port, PORT_RATE);
    put_field(pen, ROLE_TEXT, cell_shown(&rate, UNIT_TEXT), RATE_WIDTH, ALIGN_LEFT);
    for (const struct plane_column *column = columns; column < columns + COUNT_OF(columns);
         column++) {
        const uint32_t end = column->of_peer ? shown_peer(scene, port) : port;
        struct cell cell = {0};
        if (end != NO_INDEX && port_is_up(port_at(scene->model->topology, end)))
            cell_figure(&cell, scene, end, column->figure);
        put_cell(pen, ROLE_TEXT, &cell, column->unit, FIGURE_WIDTH);
    }
    end_line(pen);
}

void put_planes(struct pen *pen, const struct scene *scene, uint32_t port)
{
    if (!port_at(scene->model->topology, port)->plane)
        return;
    put_field(pen, ROLE_FAINT, "Plane", MARGIN_WIDTH, ALIGN_LEFT);
    put_field(pen, ROLE_FAINT, "RATE", RATE_WIDTH, ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        put_field(pen, ROLE_FAINT, columns[i].title, FIGURE_WIDTH, ALIGN_RIGHT);
    end_line(pen);
    FOR_EACH_PLANE (each, scene->model->topology, port)
        put_plane(pen, scene, each, each == port);
}
