#include "batch.h"

#include <errno.h>
#include <string.h>

#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/export/export.h"
#include "ibtop/export/metrics.h"
#include "ibtop/table/condition.h"
#include "ibtop/table/job_rows.h"

static struct {
    bool batch, list_columns, reverse, nonzero, name_peers;
    const char *view, *format, *sort, *filter, *where;
    word_list output;
    uint64_t top;
} asked = {.view = "ports", .format = "csv"};

const struct option_group batch_options = {
    "Batch",
    (const struct option_spec[]){
        {"batch", 'b', OPTION_FLAG, &asked.batch, .help = "print one view, without a screen"},
        {"list-columns", 0, OPTION_FLAG, &asked.list_columns,
         .help = "list the views and their columns, or those of --view"},
        {"view", 0, OPTION_TEXT, &asked.view, "NAME", "what a row is (ports)"},
        {"format", 0, OPTION_TEXT, &asked.format, "FORMAT",
         "csv (the default), json, text or prometheus"},
        {"output", 'o', OPTION_LIST, &asked.output, "COLUMNS",
         "which columns: node,port,errors; +mtu adds one"},
        {"sort", 's', OPTION_TEXT, &asked.sort, "COLUMN",
         "numbers largest first, text in natural order"},
        {"reverse", 0, OPTION_FLAG, &asked.reverse, .help = "the opposite order"},
        {"filter", 0, OPTION_TEXT, &asked.filter, "TEXT", "only rows that contain the text"},
        {"where", 0, OPTION_TEXT, &asked.where, "CONDITION",
         "only rows for which it holds: 'errors > 0 and speed != NDR'"},
        {"nonzero", 0, OPTION_FLAG, &asked.nonzero, .help = "only rows with errors or wait"},
        {"top", 0, OPTION_NUMBER, &asked.top, "COUNT", "only the first rows of each interval", 1,
         UINT32_MAX},
        {"name-peers", 0, OPTION_FLAG, &asked.name_peers,
         .help = "read the fabric too, so that queue pairs' peers have names"},
        {0},
    },
};

struct batch {
    const struct settings *settings;
    const struct view *view;
    struct query query;
    struct condition *where;
    struct exporter exporter;
    row_list rows;
    struct job_links job_links; /* it has a model once --job has been found */
    struct metrics *metrics;    /* in place of rows */
    int write_failure;
    bool has_baseline, has_interval;
    bool awaits_findings; /* its one interval is the first in which none awaits confirmation */
    bool prints_baseline; /* what it shows takes no interval to measure */
    bool told_of_gap, told_of_tap, told_of_spacing;
    bool was_readable; /* in any sample */
    char problem[sizeof((struct error){0}).text];
};

bool batch_is_wanted(void)
{
    return option_first_given(&batch_options);
}

static bool choose_format(struct batch *batch, struct error *error)
{
    return export_format_named(asked.format, &batch->exporter.format) ||
           FAIL_USAGE(error, "unknown format '%s': the formats are csv, json, text and prometheus",
                      asked.format);
}

static bool choose_columns(struct batch *batch, struct error *error)
{
    column_list *columns = &batch->exporter.columns;
    if (!asked.output.count)
        columns_add_defaults(columns, batch->view);
    for (size_t i = 0; i < asked.output.count; i++)
        if (!columns_add_named(columns, batch->view, asked.output.items[i], error))
            return false;
    return true;
}

static bool choose_rows(struct batch *batch, struct error *error)
{
    if (asked.where && !(batch->where = condition_parse(batch->view, asked.where, error)))
        return false;
    batch->query = (struct query){.reverse = asked.reverse,
                                  .nonzero = asked.nonzero,
                                  .filter = asked.filter,
                                  .where = batch->where,
                                  .top = asked.top,
                                  .exported = &batch->exporter.columns};
    /* The rows of an interval all have the same time. */
    if (!asked.sort || strcasecmp(asked.sort, "time") == 0)
        return true;
    batch->query.sort = column_named(batch->view, asked.sort, error);
    return batch->query.sort;
}

/* Metrics cover everything, or with a local view this host alone. */
static bool choose_metrics(struct batch *batch, struct error *error)
{
    const void *const allowed[] = {&asked.batch, &asked.view, &asked.format};
    for (const struct option_spec *option = batch_options.options; option->name; option++) {
        bool fits = !option_was_given(option->target);
        for (size_t i = 0; i < COUNT_OF(allowed); i++)
            fits |= option->target == allowed[i];
        if (!fits)
            return FAIL_USAGE(error, "--format prometheus has no rows, so it takes no --%s",
                              option->name);
    }
    batch->metrics = metrics_create(!batch->view->is_local);
    return true;
}

static bool choose_output(struct batch *batch, struct error *error)
{
    if (batch->settings->job && strcasecmp(asked.format, "prometheus") == 0)
        return FAIL_USAGE(error, "--format prometheus has no rows, so it takes no --job");
    if (batch->settings->job && !view_fits_a_job(batch->view))
        return FAIL_USAGE(error, "the %s view has no rows of the fabric for --job to choose from",
                          batch->view->name);
    if (strcasecmp(asked.format, "prometheus") == 0)
        return choose_metrics(batch, error);
    return choose_format(batch, error) && choose_columns(batch, error) && choose_rows(batch, error);
}

/* Why the view has nothing to go by in this sample, or "". */
static const char *problem_of(const struct batch *batch, const struct model *model)
{
    const struct view *view = batch->view;
    if (view->is_local)
        return view->problem ? view->problem(model) : "";
    /* Without a fabric, a recording of ranks still shows a hang. */
    if (view->route_need == ROUTES_JUDGED && model->is_replayed && model->host->sample->ranks.count)
        return "";
    if (!*model->fabric_problem && view->problem && *view->problem(model))
        return view->problem(model);
    if (*model->fabric_problem || model->totals.ports_read || batch->settings->nodes.count)
        return model->fabric_problem;
    return "no port answered: check the subnet manager, the partition key and --timeout";
}

/* Tells of a problem once, and only after a good sample: until then it may be the last word. */
static void note_problem(struct batch *batch, const char *problem)
{
    if (*problem && batch->was_readable && strcmp(problem, batch->problem) != 0)
        complain("%s", problem);
    batch->was_readable |= !*problem;
    snprintf(batch->problem, sizeof batch->problem, "%s", problem);
}

/* An incomplete list of queue pairs is printed, but not in silence. */
static void note_gap(struct batch *batch, const struct host_sample *host)
{
    if (host->qp_problem[0] && host->queue_pairs.count && !batch->told_of_gap) {
        complain("%s", host->qp_problem);
        batch->told_of_gap = true;
    }
    if (host->tap_problem[0] && !batch->told_of_tap) {
        complain("%s", host->tap_problem);
        batch->told_of_tap = true;
    }
}

/* Nodes that discovery could not see have no rows, and a snapshot would seem whole without them. */
static void note_unseen_nodes(const struct model *model)
{
    uint32_t links = 0;
    for (uint32_t index = 0; index < model->topology->ports.count; index++) {
        const struct port *port = port_at(model->topology, index);
        links += model_shows(model, index) && port_is_up(port) && port->peer == NO_INDEX;
    }
    if (links)
        complain("discovery did not reach the far end of %u link%s: see --view findings", links,
                 plural(links));
}

static bool has_new_rows(struct batch *batch, const struct host_sample *host)
{
    if (!batch->view->shows_queue_pairs || !host->repeats_queue_pairs)
        return true;
    if (!batch->told_of_spacing && !host->is_merged)
        complain("listing %zu queue pairs loads the adapters, so only some intervals have rows",
                 host->queue_pairs.count);
    batch->told_of_spacing = true;
    return false;
}

static bool flush_output(const struct batch *batch, struct error *error)
{
    fflush(batch->exporter.out);
    return !batch->write_failure ||
           FAIL(error, "cannot write the output: %s", strerror(batch->write_failure));
}

/* A recording has no rows from before or after the job. */
static void select_rows(struct batch *batch, const struct scene *scene,
                        const struct job_figures *job)
{
    batch->rows.count = 0;
    if (job || !batch->settings->job)
        batch->view->list(scene, &batch->rows);
    if (job)
        keep_rows_of_job(batch->view, scene, job, &batch->job_links, &batch->rows);
    table_refine(batch->view, scene, &batch->query, &batch->rows);
}

static enum next_step print_interval(void *context, const struct scene *scene, struct error *error)
{
    struct batch *batch = context;
    note_problem(batch, problem_of(batch, scene->model));
    if (batch->metrics)
        metrics_observe(batch->metrics, scene);
    if (batch->view->is_local || batch->metrics)
        note_gap(batch, scene->model->host->sample);
    if (!batch->has_baseline) {
        batch->has_baseline = true;
        if (!batch->view->is_local)
            note_unseen_nodes(scene->model);
        if (!batch->was_readable && batch->view->is_local) {
            error_set(error, false, "%s", batch->problem);
            return GIVE_UP;
        }
        if (!batch->prints_baseline)
            return GO_ON;
    }
    const struct diagnosis *diagnosis = scene->diagnosis;
    if (batch->awaits_findings && diagnosis->suspected &&
        (double)scene->model->samples <= diagnosis->rules->limits.confirm + 1)
        return GO_ON;
    const char *name = batch->settings->job;
    const struct job_figures *job = name ? job_named(&diagnosis->cluster, name) : NULL;
    if (name && !job && !scene->model->is_replayed && !jobs_are_unknown(scene->model->jobs))
        return FINISH;
    batch->has_interval = true;
    if (batch->metrics || !has_new_rows(batch, scene->model->host->sample))
        return GO_ON;
    select_rows(batch, scene, job);
    export_rows(&batch->exporter, scene, &batch->rows);
    if (!flush_output(batch, error))
        return GIVE_UP;
    return batch->awaits_findings || batch->prints_baseline ? FINISH : GO_ON;
}

/* A series may appear only once, so metrics are printed when the run ends. */
static bool print_metrics(struct batch *batch, const struct session *session, struct error *error)
{
    if (!batch->metrics || !batch->has_baseline)
        return true;
    const struct session_activity activity = session_activity(session);
    const byte_list text =
        metrics_render(batch->metrics, session_scene(session),
                       (struct collector_health){activity.late, activity.events_dropped});
    fwrite(text.items, 1, text.count, batch->exporter.out);
    free(text.items);
    return flush_output(batch, error);
}

static bool reads_fabric(const struct view *view)
{
    return !view->is_local || asked.name_peers;
}

static struct session_plan plan_for(const struct batch *batch)
{
    const struct settings *settings = batch->settings;
    const struct view *view = batch->view;
    const uint64_t intervals = option_was_given(&settings->iterations) ? settings->iterations : 1;
    struct session_plan plan = {
        .interest = NO_INTEREST,
        .settings = settings,
        .reads_fabric = reads_fabric(view),
        .needs_fabric = reads_fabric(view),
        .reads_host = view->is_local || view->route_need == ROUTES_JUDGED || batch->metrics,
        .route_need = settings->job ? LARGER(view->route_need, ROUTES_JUDGED) : view->route_need,
        .prints_intervals = !batch->metrics,
        .ignores_jobs = !view->shows_jobs && !settings->job && !batch->metrics &&
                        !option_first_given(&event_options),
        .samples = batch->awaits_findings ? 0 : samples_for(intervals)};
    plan.interest.attributes = batch->metrics ? 0 : view->attributes;
    plan.interest.quality = view->shows_quality || view->route_need == ROUTES_JUDGED
                                ? QUALITY_AWAITED
                                : QUALITY_IN_TURN;
    return plan;
}

static bool judge_run(const struct batch *batch, const struct session_plan *plan, bool ran,
                      struct error *error)
{
    /* A reader that has seen enough, as head has, is no failure; nor is being told to stop. */
    if (batch->write_failure == EPIPE || batch->write_failure == EINTR)
        return true;
    if (ran && (plan->samples || batch->awaits_findings) && signals_stop_request() &&
        !batch->has_interval)
        return FAIL(error, "stopped by a signal before the first interval had ended");
    return ran &&
           (batch->was_readable || !batch->has_baseline || FAIL(error, "%s", batch->problem));
}

static bool shows_traffic(const struct batch *batch)
{
    bool shows = batch->query.sort && batch->query.sort->unit == UNIT_GBPS;
    shows |= batch->where && condition_uses(batch->where, UNIT_GBPS);
    for (size_t i = 0; i < batch->exporter.columns.count; i++)
        shows |= batch->exporter.columns.items[i]->unit == UNIT_GBPS;
    return shows;
}

static bool print_intervals(struct batch *batch, struct error *error)
{
    batch->awaits_findings = batch->view->route_need == ROUTES_JUDGED && !batch->metrics &&
                             !option_was_given(&batch->settings->iterations) &&
                             !batch->settings->replay.path;
    batch->prints_baseline =
        batch->view->route_need == ROUTES_SHOWN && !batch->metrics && !shows_traffic(batch) &&
        !option_was_given(&batch->settings->iterations) && !batch->settings->replay.path;
    const struct session_plan plan = plan_for(batch);
    struct session *session = session_open(&plan, error);
    if (!session)
        return false;
    batch->exporter.out = output_open(&batch->write_failure);
    const bool ran =
        session_run(session, print_interval, batch, error) &&
        print_metrics(batch, session, error) &&
        (!batch->settings->job || batch->job_links.model || signals_stop_request() ||
         job_is_unknown(session_scene(session)->diagnosis, batch->settings->job, error));
    fclose(batch->exporter.out);
    const bool succeeded = judge_run(batch, &plan, ran, error);
    return session_close(session, succeeded ? error : NULL) && succeeded;
}

static bool run_batch(struct batch *batch, struct error *error)
{
    if (!asked.batch && !asked.list_columns)
        return FAIL_USAGE(error, "--%s is for batch: add -b",
                          batch_is_wanted() ? option_first_given(&batch_options)->name : "job");
    batch->view = view_named(asked.view, error);
    if (!batch->view)
        return false;
    if (asked.list_columns) {
        output_survive_failures();
        export_catalogue(stdout, option_was_given(&asked.view) ? batch->view : NULL);
        return true;
    }
    if (!reads_fabric(batch->view) && (option_was_given(&batch->settings->device) ||
                                       option_was_given(&batch->settings->device_port)))
        complain("-C and -P choose the way into the fabric, and do not narrow this view: "
                 "use --filter DEVICE");
    return choose_output(batch, error) && print_intervals(batch, error);
}

int batch_run(const struct settings *settings)
{
    struct error error;
    struct batch batch = {settings};
    const bool ok = run_batch(&batch, &error);
    free(batch.exporter.columns.items);
    free(batch.rows.items);
    job_links_free(&batch.job_links);
    condition_free(batch.where);
    metrics_free(batch.metrics);
    return ok ? EXIT_SUCCESS : report_failure(&error);
}
