/* The VL wait pane: a heat row for each port that waits. */
#include <math.h>

#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/ui/ui.h"
#include "pages.h"
#include "priority_table.h"

enum { DATA_LANES = 15, LANE_WIDTH = 2 };

static void list_waiting(const struct scene *scene, row_list *rows)
{
    size_t kept = rows->count;
    list_ports(scene, rows);
    for (size_t i = kept; i < rows->count; i++)
        if (port_is_waiting(scene->model, rows->items[i].subject))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;
}

/* The lane that waited most, and how long; VL_COUNT if none is known to have. */
static unsigned worst_lane(const struct model *model, uint32_t port, uint64_t *most)
{
    unsigned worst = VL_COUNT;
    *most = 0;
    for (unsigned lane = 0; lane < VL_COUNT && model_has_read(model, port, ATTRIBUTE_VL_WAIT);
         lane++) {
        const uint64_t wait = model_measure(model, port, VL_WAIT + lane).at_least.value;
        if (wait > *most) {
            *most = wait;
            worst = lane;
        }
    }
    return worst;
}

static void fill_worst_lane(const struct scene *scene, struct row row, int unused,
                            struct cell *cell)
{
    (void)unused;
    uint64_t most;
    const unsigned lane = worst_lane(scene->model, row.subject, &most);
    if (lane < VL_COUNT)
        cell_format(cell, "VL%u", lane);
}

static void put_heat(struct pen *pen, const struct measure *wait, uint64_t most, bool in_use)
{
    if (wait->status == STATUS_FULL && wait->at_least.known)
        put_repeated(pen, ROLE_CRITICAL, L'▇', LANE_WIDTH);
    else if (wait->status == STATUS_FULL)
        put_field(pen, ROLE_UNKNOWN, "F", LANE_WIDTH, ALIGN_LEFT);
    else if (wait->delta.value && most)
        put_repeated(pen, ROLE_WAIT, L"░▒▓"[SMALLER(3 * wait->delta.value / most, 2)], LANE_WIDTH);
    else
        put_field(pen, ROLE_FAINT,
                  !in_use             ? ""
                  : wait->delta.known ? "·"
                                      : "?",
                  LANE_WIDTH, ALIGN_LEFT);
}

static bool paint_lanes(struct pen *pen, const struct scene *scene, const struct column *column,
                        struct row row)
{
    const struct model *model = scene->model;
    const uint32_t port = row.subject;
    if (column->fill != fill_worst_lane)
        return false;
    if (!model_has_read(model, port, ATTRIBUTE_VL_WAIT)) {
        const bool lacking = model_measure(model, port, VL_WAIT).status == STATUS_UNSUPPORTED;
        put_text(pen, ROLE_FAINT, lacking ? "total only: no lane counters" : "lanes not read yet");
        return true;
    }
    uint64_t most;
    worst_lane(model, port, &most);
    const uint32_t lanes = lanes_in_use(model, port);
    for (unsigned lane = 0; lane < DATA_LANES; lane++) {
        const struct measure wait = model_measure(model, port, VL_WAIT + lane);
        put_heat(pen, &wait, most, lanes & BIT(lane));
    }
    return true;
}

static double wait_badness(const struct scene *scene, struct row row)
{
    const struct port_stats *stats = &scene->model->stats[row.subject];
    return stats->wait_rate > 0 ? stats->wait_rate : 0;
}

static void put_lanes_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_rule(pen, "· none  ░▒▓ less to most  ▇ filled meanwhile  F was full already");
    put_lanes(pen, scene, row.subject, lanes_that_counted);
}

static void put_what_is_known(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct circumstances *now = &ui->circumstances;
    if (ui->clears_lanes)
        put_paragraph(pen, ROLE_WARNING,
                      "Lane wait is cleared on these ports after each live reading. W stops it.");
    else if (page->listing.rows.count)
        put_paragraph(
            pen, ROLE_FAINT,
            now->readonly || now->replaying
                ? "F: the lane has waited at some time. Whether it waits now is not known."
                : "F: the lane has waited at some time. W finds out whether it waits now.");
    put_priorities(pen, ui->scene, NO_INDEX);
}

static const struct column columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    PEER_COLUMNS(fill_port, rank_port, "TOWARDS", true, 2),
    WAIT_COLUMNS,
    {"lane", "0 1 2 3 4 5 6 7 8 9 A B C D E", "the lane that waited most", fill_worst_lane, 0,
     UNIT_TEXT, true, 1, DATA_LANES *LANE_WIDTH},
};

static const struct view lanes_view = {
    .name = "lanes",
    .meaning = "a port that waits",
    COLUMNS(columns),
    .list = list_waiting,
    .badness = wait_badness,
    .health = port_row_health,
    .port_of = subject_as_port,
};

const struct page_kind lanes_pane = {
    "VL wait",
    &lanes_view,
    .draw = put_what_is_known,
    .paint = paint_lanes,
    .detail = put_lanes_detail,
    .detail_lines = 6,
    .if_empty = "No port is known to have waited in the last interval.",
    .reads_port = true,
    .reads_lanes = true,
};
