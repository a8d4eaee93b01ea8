#include "ibtop/table/fabric_views.h"

enum total {
    NODES,
    SWITCHES,
    ADAPTERS,
    PORTS,
    PORTS_READ,
    PORTS_WAITING,
    PORTS_WITH_ERRORS,
    MADS,
    TRAFFIC,
    SWEEP_TIME,
    INTERVAL,
};

static void list_sweep(const struct scene *scene, row_list *rows)
{
    (void)scene;
    VECTOR_PUSH(rows, (struct row){0});
}

static void fill_total(const struct scene *scene, struct row row, int total, struct cell *cell)
{
    (void)row;
    const struct model *model = scene->model;
    const struct fabric_totals *totals = &model->totals;
    const uint32_t counts[] = {
        [NODES] = totals->nodes,
        [SWITCHES] = totals->switches,
        [ADAPTERS] = totals->adapters,
        [PORTS] = totals->ports,
        [PORTS_READ] = totals->ports_read,
        [PORTS_WAITING] = totals->ports_waiting,
        [PORTS_WITH_ERRORS] = totals->ports_with_errors,
        [MADS] = model->mads,
    };
    if (!totals->ports_read &&
        (total == PORTS_WAITING || total == PORTS_WITH_ERRORS || total == TRAFFIC))
        cell->status = STATUS_STALE;
    else if (total == TRAFFIC)
        cell_real(cell, totals->traffic_gbps);
    else if (total == SWEEP_TIME || total == INTERVAL)
        cell_real(cell, to_seconds(total == INTERVAL ? model->interval : model->sweep_time));
    else
        cell_integer(cell, counts[total]);
}

static const struct column columns[] = {
    {"nodes", "NODES", "nodes with a link", fill_total, NODES, UNIT_COUNT, true, 1, 6},
    {"switches", "SWITCHES", "the switches among them", fill_total, SWITCHES, UNIT_COUNT, true, 2,
     8},
    {"adapters", "ADAPTERS", "the adapters among them", fill_total, ADAPTERS, UNIT_COUNT, true, 2,
     8},
    {"ports", "PORTS", "linked ports", fill_total, PORTS, UNIT_COUNT, true, 1, 6},
    {"ports_read", "READ", "those that answered", fill_total, PORTS_READ, UNIT_COUNT, true, 1, 6},
    {"ports_waiting", "WAITING", "those that waited to send", fill_total, PORTS_WAITING, UNIT_COUNT,
     true, 2, 7},
    {"ports_with_errors", "ERRORS", "those whose errors rose", fill_total, PORTS_WITH_ERRORS,
     UNIT_COUNT, true, 2, 6},
    {"traffic_gbps", "Gb/s", "gigabits a second sent by the adapters that answered", fill_total,
     TRAFFIC, UNIT_GBPS, true, 2, 9},
    {"mads", "MADS", "management requests sent in the interval", fill_total, MADS, UNIT_COUNT, true,
     1, 6},
    {"sweep_s", "SWEEP", "how long the sweep took", fill_total, SWEEP_TIME, UNIT_SECONDS, true, 1,
     7},
    {"interval_s", "INTERVAL", "the time since the sweep before", fill_total, INTERVAL,
     UNIT_SECONDS, true, 3, 8},
};

const struct view summary_view = {
    .name = "summary",
    .meaning = "a sweep",
    COLUMNS(columns),
    .list = list_sweep,
};
