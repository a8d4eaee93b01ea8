/* The ranks of jobs, one rank's queue pairs, and the way from a queue pair to its peer. */
#include "pane_ranks.h"
#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
#include "ibtop/table/host_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

/* NULL unless its job hangs. */
static const struct finding *hang_of(const struct scene *scene, uint32_t id)
{
    const struct host_model *host = scene->model->host;
    const struct rank_stats *rank = host_rank(host, id);
    for (size_t i = 0; rank && rank->hang != NO_INDEX && i < scene->diagnosis->findings.count;
         i++) {
        const struct finding *finding = scene->diagnosis->findings.items[i];
        if (diagnosis_first_rank(scene->diagnosis, finding) ==
            host->ranks[host->hangs[rank->hang].rank].id)
            return finding;
    }
    return NULL;
}

static bool name_rank(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct host_model *host = scene->model->host;
    const struct rank_stats *stats = host_rank(host, id);
    char label[RANK_LABEL_SIZE];
    return stats && text_format(text, size, "%s",
                                rank_label(label, host->sample, stats->rank->host, stats->rank));
}

static void list_queue_pairs(const struct ui *ui, uint32_t id, row_list *rows)
{
    const struct host_model *host = ui->scene->model->host;
    const struct rank_stats *rank = host_rank(host, id);
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        if (rank_stats_of(host, &host->queue_pairs.items[i]) == rank)
            VECTOR_PUSH(rows, (struct row){host->queue_pairs.items[i].id, 0});
}

static void draw_rank(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct rank_stats *rank = host_rank(ui->scene->model->host, page->subject);
    put_finding(pen, ui->scene, hang_of(ui->scene, page->subject));
    if (*rank->rank->job)
        put_fact(pen, "job", rank->rank->job);
    if (rank->activity != ACTIVITY_UNKNOWN)
        put_fact(pen, "this rank is", activity_name(rank->activity));
    end_line(pen);
}

static struct place open_queue_pair(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){&queue_pair_page, row.subject};
}

const struct page_kind rank_page = {
    "Rank",
    &rank_qps_view,
    .name = name_rank,
    .list = list_queue_pairs,
    .draw = draw_rank,
    .open = open_queue_pair,
    .if_empty = "It has no queue pair.",
};

static struct place open_rank(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){&rank_page, row.subject};
}

static void draw_gaps(struct pen *pen, const struct ui *ui, const struct page *page)
{
    (void)page;
    const struct host_sample *sample = ui->scene->model->host->sample;
    if (*sample->folder_problem)
        put_paragraph(pen, ROLE_WARNING, sample->folder_problem);
}

static void put_hang(struct pen *pen, const struct scene *scene, struct row row)
{
    if (hang_of(scene, row.subject))
        put_rule(pen, "");
    put_finding(pen, scene, hang_of(scene, row.subject));
}

const struct page_kind ranks_pane = {
    "Ranks",
    &ranks_view,
    .keeps_order = true,
    .draw = draw_gaps,
    .detail = put_hang,
    .detail_lines = 6,
    .open = open_rank,
    .if_empty = "No queue pair here belongs to a job. --merge FOLDER shows other hosts' ranks.",
};

/* NULL if it is not known. */
static const struct qp_stats *peer_here(struct ui *ui)
{
    const struct host_model *host = ui->scene->model->host;
    const struct qp_stats *stats = host_queue_pair(host, queue_pair_here(ui));
    return stats ? qp_peer_of(host, stats) : NULL;
}

bool has_peer(struct ui *ui)
{
    return peer_here(ui);
}

void go_to_peer(struct ui *ui, int unused)
{
    (void)unused;
    ui_open(ui, (struct place){&queue_pair_page, peer_here(ui)->id});
}

/* An end's LID is its port's, or else the one that the other end sends to. */
static uint16_t lid_of(const struct host_model *host, const struct qp_stats *end,
                       const struct qp_stats *other)
{
    if (end && end->local_port != NO_INDEX)
        return qp_fabric_port(host, end) == NO_INDEX ? 0
                                                     : host->ports.items[end->local_port].port.lid;
    return other && other->exact ? other->exact->peer_lid : 0;
}

static struct place path_here(struct ui *ui)
{
    const struct host_model *host = ui->scene->model->host;
    const struct qp_stats *stats = host_queue_pair(host, queue_pair_here(ui));
    const struct qp_stats *peer = stats ? qp_peer_of(host, stats) : NULL;
    const uint16_t from = lid_of(host, stats, peer), to = lid_of(host, peer, stats);
    return from && to && ui->scene->model->topology->nodes.count ? place_of_path(from, to)
                                                                 : NOWHERE;
}

bool has_either_path(struct ui *ui)
{
    return path_here(ui).kind || has_path(ui);
}

void go_to_either_path(struct ui *ui, int unused)
{
    if (path_here(ui).kind)
        ui_open(ui, path_here(ui));
    else
        go_to_path(ui, unused);
}
