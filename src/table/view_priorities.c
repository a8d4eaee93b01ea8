/* A row for each priority of each RoCE port. */
#include <math.h>

#include "host_cells.h"

enum place_field { HOST, DEVICE, PORT, PRIORITY };

static const struct local_stats *port_of_row(const struct scene *scene, struct row row)
{
    return &scene->model->host->ports.items[row.subject];
}

static struct priority_stats stats_of(const struct scene *scene, struct row row)
{
    struct priority_stats stats[PRIORITIES];
    port_priorities(port_of_row(scene, row), stats);
    return stats[row.part];
}

static void list_priorities(const struct scene *scene, row_list *rows)
{
    for (uint32_t i = 0; i < scene->model->host->ports.count; i++) {
        struct priority_stats stats[PRIORITIES];
        const uint32_t known = port_priorities(&scene->model->host->ports.items[i], stats);
        FOR_EACH_BIT (priority, known)
            VECTOR_PUSH(rows, (struct row){i, priority});
    }
}

static void fill_place(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_port *port = &port_of_row(scene, row)->port;
    if (field == PORT)
        cell_integer(cell, port->number);
    else if (field == HOST)
        cell_text(cell, host_sample_name(scene->model->host->sample, port->host));
    else
        cell_text(cell, field == DEVICE ? port->device : priority_name(row.part));
}

static void fill_priority(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    cell_priority(cell, stats_of(scene, row), (enum priority_field)field);
}

static bool is_nonzero(const struct scene *scene, struct row row)
{
    const struct priority_stats stats = stats_of(scene, row);
    return stats.paused > 0 || stats.pausing > 0 || stats.marks.value || stats.discards.value;
}

static double badness(const struct scene *scene, struct row row)
{
    const struct priority_stats stats = stats_of(scene, row);
    return fmax(fmax(stats.paused, stats.pausing), 0);
}

static const struct column columns[] = {
    {"host", "HOST", "the host that it is on", fill_place, HOST, UNIT_TEXT, true, 0, 8},
    {"device", "DEVICE", "the adapter", fill_place, DEVICE, UNIT_TEXT, true, 1, 12},
    {"port", "PORT", "its port", fill_place, PORT, UNIT_ID, true, 1, 4},
    {"priority", "PRIORITY", "from 0 to 7, or all where pause stops the whole link", fill_place,
     PRIORITY, UNIT_TEXT, true, 1, 8},
    PRIORITY_COLUMNS(fill_priority, 1),
};

const struct view priorities_view = {
    .name = "priorities",
    .meaning = "one priority of a local RoCE port",
    COLUMNS(columns),
    .list = list_priorities,
    .badness = badness,
    .is_nonzero = is_nonzero,
    .is_local = true,
    .problem = host_problem,
};
