/* A cable in short: both ends side by side, and its history. */
#include <inttypes.h>
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/cable_figures.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/ui/charts.h"
#include "ibtop/ui/names.h"
#include "pages.h"
#include "plane_table.h"

enum { MOST_END_WIDTH = 56, RATE_WIDTH = 18, FINDING_LINES = 5, ENDS_LINES = 8 };

typedef void end_painter(struct pen *pen, const struct scene *scene, uint32_t port);

static void put_name(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const struct topology *topology = scene->model->topology;
    char label[PORT_LABEL_SIZE], panel[PANEL_SIZE], place[2 * PANEL_SIZE] = "";
    const enum health health = model_shows(scene->model, port)
                                   ? port_row_health(scene, cable_row(scene, port))
                                   : HEALTH_FINE;
    if (*port_panel(panel, topology, port))
        text_format(place, sizeof place, " panel %s ", panel);
    const int room = pen_room(pen) - 2 - text_width(place);
    put_format(pen, ROLE_TITLE, "%s ",
               name_shortened(cable_label(label, topology, port), room, NULL).text);
    put_text(pen, ROLE_TEXT, place);
    put_character(pen, health_role(health), health_mark(health));
}

static void put_identity(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const struct topology *topology = scene->model->topology;
    put_format(pen, ROLE_TEXT, "0x%016" PRIx64, node_of_port(topology, port)->guid);
    if (port_at(topology, port)->lid)
        put_format(pen, ROLE_TEXT, "  LID %u", port_at(topology, port)->lid);
}

static void put_link(struct pen *pen, const struct scene *scene, uint32_t index)
{
    char rate[RATE_TEXT_SIZE];
    const struct port end = cable_end(scene->model->topology, index), *port = &end;
    const double gbps = port_is_up(port) ? cable_capacity_gbps(scene->model->topology, index)
                                         : link_gbps(port->rate);
    if (port->state != LINK_ACTIVE)
        put_format(pen, ROLE_CRITICAL, "%s%s", link_state_name(port->state),
                   port_is_up(port) || !port->rate.lanes ? "  " : ", was ");
    if (port->rate.lanes)
        put_format(pen, ROLE_TEXT, "%s, %s", link_rate_text(rate, port->rate),
                   figure_bit_rate(gbps).text);
    if (port->mtu && port_is_up(port))
        put_format(pen, ROLE_TEXT, ", MTU %u", port->mtu);
}

/* Writes the figure and the words after it. Otherwise it writes why not, and returns false. */
static bool put_figure(struct pen *pen, const struct scene *scene, uint32_t port,
                       enum port_figure figure, enum unit unit, const char *words)
{
    struct cell cell = {0};
    cell_cable_figure(&cell, scene, port, figure);
    put_text(pen, cell_role(&cell, ROLE_STRONG), cell_shown(&cell, unit));
    if (cell.kind != CELL_EMPTY)
        put_text(pen, ROLE_FAINT, words);
    return cell.kind != CELL_EMPTY;
}

static void put_traffic(struct pen *pen, const struct scene *scene, uint32_t port, bool sent)
{
    put_bar(pen, sent ? ROLE_TRANSMIT : ROLE_RECEIVE,
            cable_gbps(scene->model, port, sent) /
                cable_capacity_gbps(scene->model->topology, port),
            pen->width - RATE_WIDTH);
    pen->x++;
    if (put_figure(pen, scene, port, sent ? FIGURE_TX_GBPS : FIGURE_RX_GBPS, UNIT_GBPS, " Gb/s "))
        put_figure(pen, scene, port, sent ? FIGURE_TX_SHARE : FIGURE_RX_SHARE, UNIT_SHARE, "");
}

static void put_sent(struct pen *pen, const struct scene *scene, uint32_t port)
{
    put_traffic(pen, scene, port, true);
}

static void put_received(struct pen *pen, const struct scene *scene, uint32_t port)
{
    put_traffic(pen, scene, port, false);
}

static void put_wait(struct pen *pen, const struct scene *scene, uint32_t port)
{
    struct cell share = {0};
    cell_cable_figure(&share, scene, port, FIGURE_WAIT_SHARE);
    if (share.kind == CELL_EMPTY) {
        put_figure(pen, scene, port, FIGURE_WAIT_RATE, UNIT_COUNT, " ticks/s");
        return;
    }
    put_figure(pen, scene, port, FIGURE_WAIT_SHARE, UNIT_SHARE, " of time, ");
    put_figure(pen, scene, port, FIGURE_LOST_GBPS, UNIT_GBPS, " Gb/s lost");
}

static void put_errors(struct pen *pen, const struct scene *scene, uint32_t port)
{
    put_figure(pen, scene, port, FIGURE_ERROR_RATE, UNIT_COUNT, "/s");
    struct cell held = {0};
    cell_cable_figure(&held, scene, port, FIGURE_ERRORS_HELD);
    if (held.kind == CELL_EMPTY)
        return;
    put_text(pen, ROLE_FAINT, ", ");
    put_figure(pen, scene, port, FIGURE_ERRORS_SINCE_ZERO, UNIT_COUNT, " new, ");
    put_figure(pen, scene, port, FIGURE_ERRORS_HELD, UNIT_COUNT, " held");
}

void put_ends(struct pen *pen, const struct scene *scene, uint32_t port)
{
    static const struct {
        const char *label;
        end_painter *put;
        bool is_measured;
    } lines[] = {
        {"Port", put_name},           {"Node", put_identity},           {"Link", put_link},
        {"Sends", put_sent, true},    {"Receives", put_received, true}, {"Waits", put_wait, true},
        {"Errors", put_errors, true},
    };
    const int width = SMALLER((pen->width - MARGIN_WIDTH) / 2, MOST_END_WIDTH);
    const uint32_t ends[] = {port, port_at(scene->model->topology, port)->peer};
    const bool read[] = {model_shows(scene->model, port), shown_peer(scene, port) != NO_INDEX};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        put_text(pen, ROLE_FAINT, lines[i].label);
        for (int end = 0; end < 2 && ends[end] != NO_INDEX; end++) {
            struct pen half = pen_column(pen, MARGIN_WIDTH + end * width, width - 1);
            if (read[end] || !lines[i].is_measured)
                lines[i].put(&half, scene, ends[end]);
            else
                put_text(&half, ROLE_FAINT, "not read");
        }
        end_line(pen);
    }
}

void put_port_history(struct pen *pen, const struct model *model, uint32_t port)
{
    char label[PORT_LABEL_SIZE], title[PAGE_NAME_SIZE];
    text_format(title, sizeof title, "History of %s", cable_label(label, model->topology, port));
    if (port_at(model->topology, port)->plane)
        text_append(title, sizeof title, ", plane %u", port_at(model->topology, port)->plane);
    put_rule(pen, title);
    put_history(pen, (struct trend){&model->history, port},
                link_gbps(port_at(model->topology, port)->rate), port_series_titles);
}

void put_port_preview(struct pen *pen, const struct scene *scene, const struct finding *finding,
                      uint32_t port)
{
    const int top = pen->y;
    if (finding) {
        put_rule(pen, "");
        put_finding(pen, scene, finding);
        pen->y = LARGER(pen->y, top + FINDING_LINES);
    }
    if (port == NO_INDEX || pen->height - pen->y < ENDS_LINES)
        return;
    put_rule(pen, "");
    put_ends(pen, scene, port);
    if (pen->height - pen->y > MOST_PLANES + 1)
        put_planes(pen, scene, port);
    if (pen->height - pen->y > history_lines(pen))
        put_port_history(pen, scene->model, port);
}

void put_port_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_port_preview(pen, scene, diagnosis_of_cable(scene->diagnosis, row.subject), row.subject);
}
