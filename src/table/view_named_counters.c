/* Every counter that the kernel names: those of a local port, and those of a counter set. */
#include "host_cells.h"
#include "ibtop/table/zero.h"

enum counter_field { NAME, MEANING, STATUS, VALUE, DELTA, SINCE_ZERO };
enum place_field { DEVICE, PORT, QPN, SET, MEMBERS };

static const struct counter_stats *item_of(const counter_stats_list *list, struct row row)
{
    return row.part < list->count ? &list->items[row.part] : NULL;
}

/* These two give NULL for a counter that has gone. */
static const struct counter_stats *of_port(const struct scene *scene, struct row row)
{
    return item_of(&scene->model->host->ports.items[row.subject].counters, row);
}

static const struct counter_stats *of_set(const struct scene *scene, struct row row)
{
    const struct qp_stats *stats = host_queue_pair(scene->model->host, row.subject);
    return stats ? item_of(&stats->counters, row) : NULL;
}

static void list_items(uint32_t subject, const counter_stats_list *list, row_list *rows)
{
    for (uint32_t i = 0; i < list->count; i++)
        VECTOR_PUSH(rows, (struct row){subject, i});
}

static void list_port_counters(const struct scene *scene, row_list *rows)
{
    const struct host_model *host = scene->model->host;
    for (uint32_t i = 0; i < host->ports.count; i++)
        list_items(i, &host->ports.items[i].counters, rows);
}

static void list_set_counters(const struct scene *scene, row_list *rows)
{
    const struct host_model *host = scene->model->host;
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        list_items(host->queue_pairs.items[i].id, &host->queue_pairs.items[i].counters, rows);
}

static void cell_counter(struct cell *cell, const struct counter_stats *stats,
                         const counter_stats_list *at_zero, int field)
{
    if (!stats)
        return;
    const char *name = stats->counter->name;
    const struct count counts[] = {[VALUE] = stats->counter->value,
                                   [DELTA] = stats->delta,
                                   [SINCE_ZERO] = named_since_zero(stats, at_zero)};
    cell->status = stats->status;
    if (field == NAME || field == MEANING)
        cell_text(cell, field == NAME ? name : named_counter_meaning(name));
    else if (field == STATUS)
        cell_text(cell, status_name(stats->status));
    else
        cell_count(cell, counts[field]);
}

static void fill_of_port(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    cell_counter(cell, of_port(scene, row), &local_at_zero(scene, row.subject)->counters, field);
}

static void fill_of_set(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    cell_counter(cell, of_set(scene, row), &queue_pair_at_zero(scene, row.subject)->counters,
                 field);
}

static void fill_local_port(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_port *port = &scene->model->host->ports.items[row.subject].port;
    if (field == DEVICE)
        cell_text(cell, port->device);
    else
        cell_integer(cell, port->number);
}

static void fill_member(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct qp_stats *stats = host_queue_pair(scene->model->host, row.subject);
    if (!stats)
        return;
    const struct queue_pair *pair = stats->pair;
    const uint64_t numbers[] = {0, pair->port, pair->qpn, pair->counter_set.value,
                                pair->set_members};
    if (field == DEVICE)
        cell_text(cell, pair->device);
    else
        cell_integer(cell, numbers[field]);
}

static bool shows_symptom(const struct counter_stats *stats)
{
    return stats && stats->counter->value.value &&
           symptom_of(stats->counter->name) != SYMPTOM_COUNT;
}

static bool port_counter_is_nonzero(const struct scene *scene, struct row row)
{
    return shows_symptom(of_port(scene, row));
}

static bool set_counter_is_nonzero(const struct scene *scene, struct row row)
{
    return shows_symptom(of_set(scene, row));
}

/* clang-format off */
#define COUNTER_COLUMNS(fill_place, fill, ...) \
    {"device", "DEVICE", "the adapter", fill_place, DEVICE, UNIT_TEXT, true, 3, 8}, \
    {"port", "PORT", "its port", fill_place, PORT, UNIT_ID, true, 3, 4}, \
    __VA_ARGS__ \
    {"counter", "COUNTER", "its name, as the kernel has it", fill, NAME, UNIT_TEXT, true, 1, 31}, \
    {"value", "VALUE", "what it holds; port_xmit_data and port_rcv_data are in 4-byte words", \
     fill, VALUE, UNIT_COUNT, true, 1, 7}, \
    {"delta", "DELTA", "its rise in the interval", fill, DELTA, UNIT_COUNT, true, 1, 7}, \
    {"new", "NEW", "its rise since ibtop started, or the display was zeroed", fill, SINCE_ZERO, \
     UNIT_COUNT, false, 2, 7}, \
    STATUS_COLUMN(fill, STATUS, 2), \
    {"meaning", "MEANING", "what it counts, in plain words", fill, MEANING, UNIT_TEXT, false, 4, \
     30, true}

#define MEMBER_COLUMNS \
    {"qpn", "QPN", "the queue pair's number", fill_member, QPN, UNIT_ID, true, 1, 6}, \
    {"counter_set", "SET", "the set's number", fill_member, SET, UNIT_ID, true, 3, 4}, \
    {"members", "QPS", "how many queue pairs the set counts together", fill_member, MEMBERS, \
     UNIT_COUNT, true, 1, 4},
/* clang-format on */

static const struct column port_columns[] = {COUNTER_COLUMNS(fill_local_port, fill_of_port, )};
static const struct column set_columns[] = {
    COUNTER_COLUMNS(fill_member, fill_of_set, MEMBER_COLUMNS)};

const struct view local_counters_view = {
    .name = "local-counters",
    .meaning = "one counter of a local port, the driver's included",
    COLUMNS(port_columns),
    .list = list_port_counters,
    .is_nonzero = port_counter_is_nonzero,
    .is_local = true,
    .problem = host_problem,
};

const struct view qp_counters_view = {
    .name = "qp-counters",
    .meaning = "one counter of the set that a local queue pair is bound to",
    COLUMNS(set_columns),
    .list = list_set_counters,
    .is_nonzero = set_counter_is_nonzero,
    .is_local = true,
    .shows_queue_pairs = true,
    .problem = queue_pair_problem,
};
