/* The ranks of jobs, with the laggard first. */
#include "host_cells.h"
#include "ibtop/model/ranks.h"

enum rank_field { HOST, JOB, RANK, STATE, IDLE, WAITS_FOR, WHY, STATUS, MEMBERS, STALLED, FAILED };

static bool stopped_first(const struct host_model *host, const struct rank_stats *rank)
{
    return rank->hang != NO_INDEX && &host->ranks[host->hangs[rank->hang].rank] == rank;
}

static double rate_of(const struct rank_stats *rank)
{
    const struct flow *tx = &rank->sums.tx;
    return tx->least_gbps > 0 ? tx->least_gbps : tx->gbps_max > 0 ? tx->gbps_max : 0;
}

static int compare_ranks(const void *left, const void *right, void *context)
{
    const struct host_model *host = context;
    const struct rank_stats *a = host_rank(host, ((const struct row *)left)->subject),
                            *b = host_rank(host, ((const struct row *)right)->subject);
    const int orders[] = {
        ORDER(stopped_first(host, b), stopped_first(host, a)),
        ORDER(b->activity, a->activity),
        ORDER(rate_of(a), rate_of(b)),
        ORDER(a->rank->number.value, b->rank->number.value),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return ORDER(a->id, b->id);
}

static void list_ranks(const struct scene *scene, row_list *rows)
{
    const struct host_model *host = scene->model->host;
    for (size_t i = 0; i < host->sample->ranks.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = host->ranks[i].id});
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof *rows->items, compare_ranks, without_const(host));
}

static void fill_field(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct host_model *host = scene->model->host;
    const struct rank_stats *stats = host_rank(host, row.subject);
    if (!stats)
        return;
    const struct rank *rank = stats->rank;
    const uint32_t counts[] = {[MEMBERS] = stats->sums.members,
                               [STALLED] = stats->sums.stalled,
                               [FAILED] = stats->sums.failed};
    if (field == HOST || field == JOB)
        cell_text(cell, field == JOB ? rank->job : host_sample_name(host->sample, rank->host));
    else if (field == RANK)
        cell_count(cell, rank->number);
    else if (field == STATE)
        cell_text(cell, activity_name(stats->activity));
    else if (field == IDLE && stats->worked_at)
        cell_integer(cell, (uint64_t)(LARGER(rank->at - stats->worked_at, 0) / SECOND));
    else if (field == WAITS_FOR && stats->blocked != NO_INDEX)
        cell_text(cell, host->queue_pairs.items[stats->blocked].peer_place);
    else if (field == WHY && stopped_first(host, stats))
        cell_format(cell, "stopped first: %s", hang_text(host, &host->hangs[stats->hang]));
    else if (field == STATUS && stats->sums.members)
        cell_text(cell, status_name(stats->sums.status));
    else if (field >= MEMBERS)
        cell_integer(cell, counts[field]);
}

static void fill_flow(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct rank_stats *stats = host_rank(scene->model->host, row.subject);
    if (stats) {
        cell->status = stats->sums.status;
        cell_flow(cell, &stats->sums.tx, &stats->sums.rx, field);
    }
}

static enum health rank_health(const struct scene *scene, struct row row)
{
    const struct rank_stats *stats = host_rank(scene->model->host, row.subject);
    if (stats && stopped_first(scene->model->host, stats))
        return HEALTH_WARNING;
    return stats && (stats->blocked != NO_INDEX || stats->activity > ACTIVITY_IDLE) ? HEALTH_NOTE
                                                                                    : HEALTH_FINE;
}

static bool rank_is_nonzero(const struct scene *scene, struct row row)
{
    const struct rank_stats *stats = host_rank(scene->model->host, row.subject);
    return stats && (rank_health(scene, row) || flow_is_nonzero(&stats->sums.tx, &stats->sums.rx));
}

static const char *rank_problem(const struct model *model)
{
    return model->host->sample->ranks.count ? "" : queue_pair_problem(model);
}

static const struct column columns[] = {
    {"host", "HOST", "the host that it runs on", fill_field, HOST, UNIT_TEXT, true, 1, 8,
     .is_name = true},
    {"job", "JOB", "its job or pod", fill_field, JOB, UNIT_TEXT, true, 2, 5},
    {"rank", "RANK", "its number in the job", fill_field, RANK, UNIT_ID, true, 1, 4},
    {"state", "STATE", "working, waiting, idle, stopped, silent, failed or exited", fill_field,
     STATE, UNIT_TEXT, true, 1, 7},
    {"idle_s", "IDLE s", "whole seconds since it last completed work", fill_field, IDLE, UNIT_COUNT,
     true, 3, 6},
    {"qps", "QPS", "how many queue pairs", fill_field, MEMBERS, UNIT_COUNT, true, 4, 4},
    {"stalled", "STALLED", "how many are stalled", fill_field, STALLED, UNIT_COUNT, true, 5, 7},
    {"failed", "FAILED", "how many have failed", fill_field, FAILED, UNIT_COUNT, true, 5, 6},
    FLOW_COLUMNS(fill_flow, 6),
    {"status", "STATUS", "the worst among its queue pairs", fill_field, STATUS, UNIT_TEXT, true, 0,
     6},
    {"waits_for", "WAITS FOR", "the peer that its sends have waited for longest", fill_field,
     WAITS_FOR, UNIT_TEXT, true, 3, 15, .is_name = true},
    {"why", "WHY", "why it is the one that stopped first", fill_field, WHY, UNIT_TEXT, true, 1, 20,
     true},
};

const struct view ranks_view = {
    .name = "ranks",
    .meaning = "a rank of a job, with the laggard first",
    COLUMNS(columns),
    .list = list_ranks,
    .health = rank_health,
    .is_nonzero = rank_is_nonzero,
    .is_local = true,
    .shows_queue_pairs = true,
    .problem = rank_problem,
};
