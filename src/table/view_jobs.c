/* A row for each running job. */
#include "ibtop/table/diagnosis_views.h"
#include "usage_cells.h"

enum field { NAME, USER, HOSTS, FOUND, SHARED, LIST, WHY };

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
        worst = worse_finding(worst, host_finding(scene, &hosts[job->hosts.items[i]]));
    const uint32_t index = (uint32_t)(job - scene->diagnosis->cluster.jobs.items);
    return worse_finding(worst, diagnosis_of_job(scene->diagnosis, index));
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
    else if (*scene->diagnosis->cluster.problem)
        cell_text(cell, scene->diagnosis->cluster.problem);
    else
        cell_reason(cell, job_finding(scene, job));
}

static void fill_job_usage(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    cell_usage(cell, &job_of(scene, row)->usage, (enum port_figure)figure);
}

static double job_badness(const struct scene *scene, struct row row)
{
    return usage_badness(&job_of(scene, row)->usage, job_finding(scene, job_of(scene, row)));
}

static enum health job_health(const struct scene *scene, struct row row)
{
    return usage_health(&job_of(scene, row)->usage, job_finding(scene, job_of(scene, row)));
}

static bool job_is_nonzero(const struct scene *scene, struct row row)
{
    return usage_is_nonzero(&job_of(scene, row)->usage);
}

static const char *jobs_problem(const struct model *model)
{
    return model->jobs          ? model->jobs->problem
           : model->is_replayed ? "the recording holds no jobs: the recorder knew of none"
                                : "no jobs are known: install squeue, or give --jobs FILE";
}

static const struct column job_columns[] = {
    {"job", "JOB", "the scheduler's name for it", fill_job, NAME, UNIT_TEXT, true, 1, 10},
    {"user", "USER", "who runs it", fill_job, USER, UNIT_TEXT, true, 1, 8},
    {"hosts", "HOSTS", "how many its host list names", fill_job, HOSTS, UNIT_COUNT, true, 1, 5},
    {"hosts_found", "FOUND", "those on the fabric; the figures are sums over these", fill_job,
     FOUND, UNIT_COUNT, true, 4, 5},
    {"hosts_shared", "SHARED", "those that run another job too, and count wholly for each",
     fill_job, SHARED, UNIT_COUNT, true, 5, 6},
    USAGE_COLUMNS(fill_job_usage),
    {"why", "WHY", "the worst finding that touches its hosts' rails, or a link that it may cross",
     fill_job, WHY, UNIT_TEXT, true, 2, 14, true},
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
