/* A row for each counter of each port. */
#include "counter_rows.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

static void list_counters(const struct scene *scene, row_list *rows)
{
    list_parts(scene, rows, COUNTER_COUNT, NULL);
}

static void fill_counter(const struct scene *scene, struct row row, int part, struct cell *cell)
{
    cell_measure(cell, scene, row, 0, part);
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
