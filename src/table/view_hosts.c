/* Hosts and jobs. They share their figures, which are sums over rails. */
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum field {
    NAME,
    RAILS,
    RAILS_DOWN,
    RAIL_TX,
    RAIL_RX,
    JOBS,
    SHARED,
    USER,
    HOSTS,
    FOUND,
    LIST,
    WHY
};

static void cell_usage(struct cell *cell, const struct usage *usage, enum port_figure figure)
{
    if (figure == FIGURE_TX_BYTES || figure == FIGURE_RX_BYTES)
        cell_count(cell, figure == FIGURE_TX_BYTES ? usage->tx_bytes : usage->rx_bytes);
    else if (figure == FIGURE_TX_GBPS || figure == FIGURE_RX_GBPS)
        cell_real(cell, figure == FIGURE_TX_GBPS ? usage->tx_gbps : usage->rx_gbps);
    else if (figure == FIGURE_ERRORS || figure == FIGURE_WAIT)
        cell_count(cell, figure == FIGURE_ERRORS ? usage->errors : usage->wait);
    else if (figure == FIGURE_WAIT_SHARE)
        cell_real(cell, waiting_share(usage->waiting));
    else
        cell_text(cell, status_name(usage->status));
    if (cell->kind == CELL_EMPTY)
        cell->status = usage->status;
    else if (figure == FIGURE_WAIT_SHARE) /* an end whose share is unknown may be the worst */
        cell->at_least = usage->waiting.unread || usage->waiting.blind_rate > 0;
}

/* By the worst finding, then by errors, wait and traffic. */
static double badness_of(const struct usage *usage, const struct finding *finding)
{
    const double rank = 10 * (double)finding_health(finding);
    if (usage->errors.value)
        return rank + 4 + graded((double)usage->errors.value);
    if (usage->waiting.share >= 0.01 || usage->waiting.blind_rate >= MARKED_WAIT_RATE)
        return rank + 2 + fmax(usage->waiting.share, 0);
    return rank + graded(usage->tx_gbps + usage->rx_gbps);
}

static enum health health_of(const struct usage *usage, const struct finding *finding)
{
    return !finding && usage->status == STATUS_STALE ? HEALTH_UNKNOWN : finding_health(finding);
}

static const struct finding *worse(const struct finding *left, const struct finding *right)
{
    return !left || (right && right->severity > left->severity) ? right : left;
}

/* The worst listed finding about one of the host's rails, or NULL. */
static const struct finding *host_finding(const struct scene *scene, const struct host *host)
{
    const struct finding *worst = NULL;
    for (size_t i = 0; i < host->rails.count; i++)
        worst = worse(worst, diagnosis_of_port(scene->diagnosis, host->rails.items[i]));
    for (size_t i = 0; i < host->rails.count; i++)
        worst = worse(worst, diagnosis_cause_of_wait(scene->diagnosis, host->rails.items[i]));
    return worst;
}

static void cell_reason(struct cell *cell, const struct finding *finding)
{
    if (finding)
        cell_format(cell, "%s at %s", finding_kind_name(finding->kind), finding->end.label);
}

/* clang-format off */
#define USAGE_COLUMNS(fill) \
    {"tx_bytes", "TX BYTES", "bytes sent in the interval", fill, FIGURE_TX_BYTES, UNIT_BYTES, true, 0, 9}, \
    {"rx_bytes", "RX BYTES", "bytes received in the interval", fill, FIGURE_RX_BYTES, UNIT_BYTES, true, 0, 9}, \
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill, FIGURE_TX_GBPS, UNIT_GBPS, true, 1, 8}, \
    {"rx_gbps", "RX Gb/s", "gigabits a second received", fill, FIGURE_RX_GBPS, UNIT_GBPS, true, 1, 8}, \
    {"xmit_wait", "TICKS", "ticks of wait in the interval, at both ends of the rails", fill, \
     FIGURE_WAIT, UNIT_COUNT, true, 6, 6}, \
    {"wait_share", "WAIT", "the share of time that the worst of those ends waited, where its tick is known", fill, \
     FIGURE_WAIT_SHARE, UNIT_SHARE, true, 1, 4}, \
    {"errors", "ERRORS", "errors in the interval, at both ends of the rails", fill, FIGURE_ERRORS, \
     UNIT_COUNT, true, 1, 6}, \
    STATUS_COLUMN(fill, FIGURE_STATUS, 7)
/* clang-format on */

static const struct host *host_of(const struct scene *scene, struct row row)
{
    return cluster_host(&scene->diagnosis->cluster, row.subject);
}

static int compare_hosts(const void *left, const void *right, void *scene)
{
    const struct row *a = left, *b = right;
    const int order = text_compare_natural(host_of(scene, *a)->name, host_of(scene, *b)->name);
    return order ? order : (a->subject > b->subject) - (a->subject < b->subject);
}

static bool is_shown(const struct model *model, const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (model_shows(model, host->rails.items[i]))
            return true;
    return false;
}

static void list_hosts(const struct scene *scene, row_list *rows)
{
    const struct cluster *cluster = &scene->diagnosis->cluster;
    const size_t first = rows->count;
    for (size_t i = 0; i < cluster->hosts.count; i++)
        if (is_shown(scene->model, &cluster->hosts.items[i]))
            VECTOR_PUSH(rows, (struct row){.subject = cluster->hosts.items[i].id});
    struct scene context = *scene;
    if (rows->count > first)
        qsort_r(rows->items + first, rows->count - first, sizeof *rows->items, compare_hosts,
                &context);
}

static void cell_rails(struct cell *cell, const struct model *model, const struct host *host,
                       bool sent)
{
    char text[CELL_TEXT_SIZE] = "";
    for (size_t i = 0; i < host->rails.count; i++) {
        const uint32_t port = host->rails.items[i];
        const double gbps = sent ? model->stats[port].tx_gbps : model->stats[port].rx_gbps;
        const bool up = port_is_up(port_at(model->topology, port));
        if (up && !isnan(gbps))
            text_append(text, sizeof text, "%s%lld", i ? " " : "", llrint(gbps));
        else
            text_append(text, sizeof text, "%s%s", i ? " " : "", up ? "?" : "down");
    }
    cell_text(cell, text);
}

static bool rails_may_contain(const struct scene *scene, const char *text)
{
    (void)scene;
    return !text[strspn(text, "0123456789 ?downDOWN")];
}

static void fill_host(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct host *host = host_of(scene, row);
    if (field == NAME)
        cell_text(cell, host->name);
    else if (field == RAILS || field == RAILS_DOWN)
        cell_integer(cell,
                     field == RAILS ? host->usage.rails : host->rails.count - host->usage.rails);
    else if (field == RAIL_TX || field == RAIL_RX)
        cell_rails(cell, scene->model, host, field == RAIL_TX);
    else if (field == JOBS)
        cell_jobs(cell, &scene->diagnosis->cluster, &host->jobs);
    else if (field == SHARED)
        cell_text(cell, host->jobs.count > 1 ? "shared" : "");
    else
        cell_reason(cell, host_finding(scene, host));
}

static void fill_host_usage(const struct scene *scene, struct row row, int figure,
                            struct cell *cell)
{
    cell_usage(cell, &host_of(scene, row)->usage, (enum port_figure)figure);
}

static double host_badness(const struct scene *scene, struct row row)
{
    return badness_of(&host_of(scene, row)->usage, host_finding(scene, host_of(scene, row)));
}

static enum health host_health(const struct scene *scene, struct row row)
{
    return health_of(&host_of(scene, row)->usage, host_finding(scene, host_of(scene, row)));
}

static bool host_is_nonzero(const struct scene *scene, struct row row)
{
    return host_of(scene, row)->usage.errors.value || host_of(scene, row)->usage.wait.value;
}

static const struct column host_columns[] = {
    {"host", "HOST", "the first word of its adapters' names", fill_host, NAME, UNIT_TEXT, true, 1,
     12, true},
    {"rails", "RAILS", "its adapter ports that are up; the figures are sums over these", fill_host,
     RAILS, UNIT_COUNT, true, 2, 5},
    {"rails_down", "DOWN", "those that lost their link", fill_host, RAILS_DOWN, UNIT_COUNT, true, 5,
     4},
    USAGE_COLUMNS(fill_host_usage),
    {"rail_tx_gbps", "TX Gb/s BY RAIL", "what each rail sends, side by side; ? where unknown",
     fill_host, RAIL_TX, UNIT_TEXT, true, 2, 31, .may_contain = rails_may_contain},
    {"rail_rx_gbps", "RX Gb/s BY RAIL", "what each rail receives", fill_host, RAIL_RX, UNIT_TEXT,
     true, 8, 31, .may_contain = rails_may_contain},
    {"jobs", "JOBS", "the jobs that run on it", fill_host, JOBS, UNIT_TEXT, true, 3, 12},
    {"shared", "SHARED", "'shared' when more than one does", fill_host, SHARED, UNIT_TEXT, true, 4,
     6},
    {"why", "WHY", "the worst finding that touches its rails", fill_host, WHY, UNIT_TEXT, true, 3,
     20, true},
};

const struct view hosts_view = {
    .name = "hosts",
    .meaning = "a host, with its rails side by side",
    COLUMNS(host_columns),
    .list = list_hosts,
    .badness = host_badness,
    .health = host_health,
    .is_nonzero = host_is_nonzero,
    .shows_jobs = true,
};

static const struct job_figures *job_of(const struct scene *scene, struct row row)
{
    return cluster_job(&scene->diagnosis->cluster, row.subject);
}

static void list_jobs(const struct scene *scene, row_list *rows)
{
    for (size_t i = 0; i < scene->diagnosis->cluster.jobs.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = scene->diagnosis->cluster.jobs.items[i].id});
}

static const struct finding *job_finding(const struct scene *scene, const struct job_figures *job)
{
    const struct host *hosts = scene->diagnosis->cluster.hosts.items;
    const struct finding *worst = NULL;
    for (size_t i = 0; i < job->hosts.count; i++)
        worst = worse(worst, host_finding(scene, &hosts[job->hosts.items[i]]));
    return worst;
}

static void fill_job(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct job_figures *job = job_of(scene, row);
    if (field == NAME || field == USER)
        cell_text(cell, field == NAME ? job->job->id : job->job->user);
    else if (field == HOSTS || field == FOUND)
        cell_integer(cell, field == HOSTS ? job->host_count : job->hosts.count);
    else if (field == SHARED)
        cell_integer(cell, job->shared_hosts);
    else if (field == LIST)
        cell_text(cell, job->job->hosts);
    else
        cell_reason(cell, job_finding(scene, job));
}

static void fill_job_usage(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    cell_usage(cell, &job_of(scene, row)->usage, (enum port_figure)figure);
}

static double job_badness(const struct scene *scene, struct row row)
{
    return badness_of(&job_of(scene, row)->usage, job_finding(scene, job_of(scene, row)));
}

static enum health job_health(const struct scene *scene, struct row row)
{
    return health_of(&job_of(scene, row)->usage, job_finding(scene, job_of(scene, row)));
}

static bool job_is_nonzero(const struct scene *scene, struct row row)
{
    return job_of(scene, row)->usage.errors.value || job_of(scene, row)->usage.wait.value;
}

static const char *jobs_problem(const struct model *model)
{
    return model->jobs ? model->jobs->problem
                       : "no jobs are known: install squeue, or give --jobs FILE";
}

static const struct column job_columns[] = {
    {"job", "JOB", "the scheduler's name for it", fill_job, NAME, UNIT_TEXT, true, 1, 10},
    {"user", "USER", "who runs it", fill_job, USER, UNIT_TEXT, true, 1, 8},
    {"hosts", "HOSTS", "how many its host list names", fill_job, HOSTS, UNIT_COUNT, true, 1, 5},
    {"hosts_found", "FOUND", "those on the fabric; the figures are sums over these", fill_job,
     FOUND, UNIT_COUNT, true, 4, 5},
    {"hosts_shared", "SHARED", "those that run another job too, and count in full for each",
     fill_job, SHARED, UNIT_COUNT, true, 2, 6},
    USAGE_COLUMNS(fill_job_usage),
    {"why", "WHY", "the worst finding that touches its hosts' rails", fill_job, WHY, UNIT_TEXT,
     true, 2, 20, true},
    {"host_list", "HOST LIST", "as the scheduler writes it; a long one is cut", fill_job, LIST,
     UNIT_TEXT, false, 5, 16, true},
};

const struct view jobs_view = {
    .name = "jobs",
    .meaning = "a running job",
    COLUMNS(job_columns),
    .list = list_jobs,
    .badness = job_badness,
    .health = job_health,
    .is_nonzero = job_is_nonzero,
    .shows_jobs = true,
    .problem = jobs_problem,
};
