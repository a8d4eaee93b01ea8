/* A row for each virtual lane of each port. */
#include "counter_rows.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

/* Lanes in operation, and any other that has counted something. */
static bool lane_is_used(const struct model *model, struct row row)
{
    const unsigned in_operation = port_at(model->topology, row.subject)->vl_count;
    return row.part < in_operation || !in_operation ||
           measure_of(model, row, VL_WAIT).total.value ||
           measure_of(model, row, VL_PACKETS).total.value ||
           measure_of(model, row, VL_DATA).total.value;
}

static void list_lanes(const struct scene *scene, row_list *rows)
{
    list_parts(scene, rows, VL_COUNT, lane_is_used);
}

static void fill_lane(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)scene, (void)unused;
    cell_integer(cell, row.part);
}

static void fill_lane_wait(const struct scene *scene, struct row row, int part, struct cell *cell)
{
    cell_measure(cell, scene, row, VL_WAIT, part);
}

static void fill_lane_traffic(const struct scene *scene, struct row row, int first,
                              struct cell *cell)
{
    cell_measure(cell, scene, row, (uint32_t)first, PART_DELTA_OR_BOUND);
    if (first == VL_DATA)
        cell->integer *= BYTES_PER_WORD;
}

/* Where the agent has no lane counters, the port's own wait is all there is to go by. */
static bool lane_is_nonzero(const struct scene *scene, struct row row)
{
    const struct measure wait = measure_of(scene->model, row, VL_WAIT);
    if (wait.status == STATUS_UNSUPPORTED)
        return scene->model->stats[row.subject].wait_rate > 0;
    return wait.at_least.value || wait.status == STATUS_FULL;
}

static double lane_badness(const struct scene *scene, struct row row)
{
    return lane_is_nonzero(scene, row) + graded(scene->model->stats[row.subject].wait_rate / 1e4);
}

static enum health lane_health(const struct scene *scene, struct row row)
{
    return lane_is_nonzero(scene, row) ? port_health(scene, row.subject) : HEALTH_FINE;
}

static const struct column lane_columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    PEER_COLUMNS(fill_port, rank_port, "PEER", false, 3),
    {"vl", "VL", "the virtual lane", fill_lane, 0, UNIT_ID, true, 1, 2},
    {"wait", "TICKS", "ticks that the lane waited in the interval", fill_lane_wait,
     PART_DELTA_OR_BOUND, UNIT_COUNT, true, 1, 7},
    {"wait_at_least", "AT LEAST", "the same, or its lower bound when the counter filled",
     fill_lane_wait, PART_AT_LEAST, UNIT_COUNT, true, 0, 8},
    {"full_share", "FILLED", "the share of intervals that ended with the counter full",
     fill_lane_wait, PART_FULL_SHARE, UNIT_SHARE, true, 2, 6},
    {"port_wait", "PORT TICKS", "ticks that the whole port waited", fill_figure, FIGURE_WAIT,
     UNIT_COUNT, true, 1, 10},
    {"packets", "PACKETS", "the rise of PortVLOpPackets", fill_lane_traffic, VL_PACKETS, UNIT_COUNT,
     true, 2, 7},
    {"bytes", "DATA", "the rise of PortVLOpData, in bytes", fill_lane_traffic, VL_DATA, UNIT_BYTES,
     true, 2, 9},
    STATUS_COLUMN(fill_lane_wait, PART_STATUS, 1),
};

const struct view vl_view = {
    .name = "vl",
    .meaning = "one virtual lane of a port",
    COLUMNS(lane_columns),
    .list = list_lanes,
    .badness = lane_badness,
    .health = lane_health,
    .is_nonzero = lane_is_nonzero,
    .port_of = subject_as_port,
    .attributes = BIT(ATTRIBUTE_VL_WAIT) | BIT(ATTRIBUTE_VL_PACKETS) | BIT(ATTRIBUTE_VL_DATA),
};
