/* Queue pairs added up for each process, or for each peer. */
#include "host_cells.h"

enum group_field { HOST, WHERE, PID, COMMAND, PEER, STATUS, MEMBERS, STALLED, FAILED };

/* NULL for one that has gone. */
static const struct qp_group *group_of(const struct scene *scene, struct row row)
{
    return host_group(scene->model->host, row.subject);
}

static void list_groups(const qp_group_list *groups, row_list *rows)
{
    for (size_t i = 0; i < groups->count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = groups->items[i].id});
}

static void list_processes(const struct scene *scene, row_list *rows)
{
    list_groups(&scene->model->host->groups[BY_PROCESS], rows);
}

static void list_peers(const struct scene *scene, row_list *rows)
{
    list_groups(&scene->model->host->groups[BY_PEER], rows);
}

static void fill_field(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct qp_group *group = group_of(scene, row);
    if (!group)
        return;
    const struct qp_stats *first = group->first;
    const uint32_t counts[] = {
        [MEMBERS] = group->members, [STALLED] = group->stalled, [FAILED] = group->failed};
    const struct host_sample *sample = scene->model->host->sample;
    if (field == HOST)
        cell_text(cell, host_sample_name(sample, first->pair->host));
    else if (field == WHERE)
        cell_where(cell, sample, first->pair->host, rank_of_pair(sample, first->pair));
    else if (field == PID)
        cell_count(cell, (struct count){first->pair->pid, first->pair->pid != 0});
    else if (field == COMMAND)
        cell_text(cell, first->pair->command);
    else if (field == PEER)
        cell_text(cell, first->peer_place[0] ? first->peer_place : "unknown");
    else if (field == STATUS)
        cell_text(cell, status_name(group->status));
    else
        cell_integer(cell, counts[field]);
}

static void fill_flow(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct qp_group *group = group_of(scene, row);
    if (group) {
        cell->status = group->status;
        cell_flow(cell, &group->tx, &group->rx, field);
    }
}

static enum health group_health(const struct scene *scene, struct row row)
{
    const struct qp_group *group = group_of(scene, row);
    return group && (group->stalled || group->failed) ? HEALTH_WARNING : HEALTH_FINE;
}

static double group_badness(const struct scene *scene, struct row row)
{
    const struct qp_group *group = group_of(scene, row);
    return group ? (double)group_health(scene, row) + flow_badness(&group->tx, &group->rx) : 0;
}

static bool group_is_nonzero(const struct scene *scene, struct row row)
{
    const struct qp_group *group = group_of(scene, row);
    return group && (group_health(scene, row) || flow_is_nonzero(&group->tx, &group->rx));
}

static uint32_t peer_port(const struct scene *scene, struct row row)
{
    const struct qp_group *group = group_of(scene, row);
    return group ? group->first->peer_port : NO_INDEX;
}

/* clang-format off */
#define GROUP_COLUMNS \
    {"qps", "QPS", "how many queue pairs", fill_field, MEMBERS, UNIT_COUNT, true, 1, 5}, \
    {"stalled", "STALLED", "how many are stalled", fill_field, STALLED, UNIT_COUNT, true, 2, 7}, \
    {"failed", "FAILED", "how many have failed", fill_field, FAILED, UNIT_COUNT, true, 2, 6}, \
    FLOW_COLUMNS(fill_flow, 1), \
    {"status", "STATUS", "the worst among its queue pairs", fill_field, STATUS, UNIT_TEXT, true, \
     4, 6}

#define GROUP_VIEW \
    .badness = group_badness, .health = group_health, .is_nonzero = group_is_nonzero, \
    .is_local = true, .shows_queue_pairs = true, .problem = queue_pair_problem
/* clang-format on */

static const struct column process_columns[] = {
    WHERE_COLUMN(fill_field, WHERE, 3),
    {"pid", "PID", "the process", fill_field, PID, UNIT_ID, true, 1, 7},
    {"command", "COMMAND", "its name, or a kernel [module]", fill_field, COMMAND, UNIT_TEXT, true,
     1, 12, true},
    GROUP_COLUMNS,
    {"host", "HOST", "the host that it runs on", fill_field, HOST, UNIT_TEXT, true, 0, 8},
};

static const struct column peer_columns[] = {
    {"peer", "PEER", "its fabric name, else its address, else unknown", fill_field, PEER, UNIT_TEXT,
     true, 1, 18, true},
    GROUP_COLUMNS,
};

const struct view qps_by_process_view = {
    .name = "qps-by-process",
    .meaning = "the local queue pairs of one process",
    COLUMNS(process_columns),
    .list = list_processes,
    GROUP_VIEW,
};

const struct view qps_by_peer_view = {
    .name = "qps-by-peer",
    .meaning = "the local queue pairs that lead to one peer",
    COLUMNS(peer_columns),
    .list = list_peers,
    .port_of = peer_port,
    GROUP_VIEW,
};
