/* The views with several rows for a port: one for each counter, or for each lane. */
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum measure_part {
    PART_VALUE,
    PART_DELTA,
    PART_DELTA_OR_BOUND,
    PART_AT_LEAST,
    PART_TOTAL,
    PART_SINCE_ZERO,
    PART_FULL_SHARE,
    PART_BITS,
    PART_STATUS,
};

static void cell_measure(struct cell *cell, struct measure measure, int part)
{
    const struct count counts[] = {
        [PART_VALUE] = measure.value,
        [PART_DELTA] = measure.delta,
        [PART_DELTA_OR_BOUND] = measure.at_least,
        [PART_AT_LEAST] = measure.at_least,
        [PART_TOTAL] = measure.total,
        [PART_SINCE_ZERO] = measure.since_zero,
        [PART_BITS] = {measure.bits, measure.value.known},
    };
    cell->status = measure.status;
    if (part == PART_STATUS)
        cell_text(cell, status_name(measure.status));
    else if (part == PART_FULL_SHARE)
        cell_real(cell, measure.full_share);
    else
        cell_count(cell, counts[part]);
    cell->at_least = part == PART_DELTA_OR_BOUND && measure.at_least.known && !measure.delta.known;
}

/* Gives each port a row for every part that is wanted. */
static void list_parts(const struct scene *scene, row_list *rows, uint32_t part_count,
                       bool (*is_wanted)(const struct model *model, struct row row))
{
    row_list ports = {0};
    list_ports(scene, &ports);
    for (size_t i = 0; i < ports.count; i++)
        for (struct row row = ports.items[i]; row.part < part_count; row.part++)
            if (!is_wanted || is_wanted(scene->model, row))
                VECTOR_PUSH(rows, row);
    free(ports.items);
}

/* `first` is the counter of part 0. */
static struct measure measure_of(const struct model *model, struct row row, uint32_t first)
{
    return model_measure(model, row.subject, (enum counter)(first + row.part));
}

static void list_counters(const struct scene *scene, row_list *rows)
{
    list_parts(scene, rows, COUNTER_COUNT, NULL);
}

static void fill_counter(const struct scene *scene, struct row row, int part, struct cell *cell)
{
    cell_measure(cell, measure_of(scene->model, row, 0), part);
}

static void fill_words(const struct scene *scene, struct row row, int is_meaning, struct cell *cell)
{
    (void)scene;
    cell_text(cell, is_meaning ? counters[row.part].meaning : counters[row.part].name);
}

/* Errors that are held or new, and wait that rose or is stuck. */
static bool counter_is_nonzero(const struct scene *scene, struct row row)
{
    const struct measure measure = measure_of(scene->model, row, 0);
    if (counters[row.part].group == GROUP_ERRORS)
        return measure.value.value || measure.at_least.value;
    return counters[row.part].group == GROUP_WAIT &&
           (measure.at_least.value || measure.status == STATUS_FULL);
}

static enum health counter_health(const struct scene *scene, struct row row)
{
    const struct measure measure = measure_of(scene->model, row, 0);
    if (counters[row.part].group == GROUP_ERRORS && measure.at_least.value)
        return HEALTH_WARNING;
    return measure.status == STATUS_FULL ? HEALTH_NOTE : HEALTH_FINE;
}

static double counter_badness(const struct scene *scene, struct row row)
{
    return 2 * counter_health(scene, row) + counter_is_nonzero(scene, row);
}

static const struct column counter_columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    {"counter", "COUNTER", "its name, as perfquery prints it", fill_words, false, UNIT_TEXT, true,
     1, 28},
    {"value", "VALUE", "what the hardware holds; data is in 4-byte words", fill_counter, PART_VALUE,
     UNIT_COUNT, true, 1, 7},
    {"delta", "DELTA", "its rise in the interval", fill_counter, PART_DELTA, UNIT_COUNT, true, 1,
     7},
    {"new", "NEW", "its rise since ibtop started, or the display was zeroed", fill_counter,
     PART_SINCE_ZERO, UNIT_COUNT, false, 2, 7},
    {"total", "TOTAL", "its first value and every rise since, across clears", fill_counter,
     PART_TOTAL, UNIT_COUNT, false, 0, 7},
    {"bits", "BITS", "its width", fill_counter, PART_BITS, UNIT_ID, false, 3, 4},
    STATUS_COLUMN(fill_counter, PART_STATUS, 1),
    {"meaning", "MEANING", "what it counts, in plain words", fill_words, true, UNIT_TEXT, false, 0,
     30, true},
};

const struct view counters_view = {
    .name = "counters",
    .meaning = "one counter of a port, the optional attributes included",
    COLUMNS(counter_columns),
    .list = list_counters,
    .badness = counter_badness,
    .health = counter_health,
    .is_nonzero = counter_is_nonzero,
    .port_of = subject_as_port,
    .attributes = OPTIONAL_ATTRIBUTES,
};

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
    cell_measure(cell, measure_of(scene->model, row, VL_WAIT), part);
}

static void fill_lane_traffic(const struct scene *scene, struct row row, int first,
                              struct cell *cell)
{
    cell_measure(cell, measure_of(scene->model, row, (uint32_t)first), PART_DELTA_OR_BOUND);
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
