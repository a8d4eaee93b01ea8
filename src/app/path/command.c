/* `ibtop path`: the way between two nodes or hosts, there and back, with each hop's figures. */
#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"
#include "ibtop/export/export.h"
#include "ibtop/table/route_views.h"

enum { PATH_IS_WHOLE = 0, PATH_IS_UNKNOWN = 1, PATH_IS_BROKEN = 2, WRONG_USAGE = 3 };

static struct {
    const char *format;
    word_list output;
} asked = {.format = "text"};

struct tracer {
    const char *from, *to;
    struct exporter exporter;
    rail_list rails;
    row_list rows;
    bool has_baseline;
    bool prints_each; /* interval, and not only the last */
};

static bool choose_output(struct exporter *exporter, struct error *error)
{
    if (!export_format_named(asked.format, &exporter->format))
        return FAIL_USAGE(error, "unknown format '%s': the formats are text, csv and json",
                          asked.format);
    if (!asked.output.count && exporter->format == FORMAT_TEXT)
        return columns_add_named(&exporter->columns, &path_view,
                                 "rail,direction,hop,label,peer_label,route,rate,tx_gbps,"
                                 "wait_share,port_errors,peer_errors,errors_total,why",
                                 error);
    if (!asked.output.count)
        columns_add_defaults(&exporter->columns, &path_view);
    for (size_t i = 0; i < asked.output.count; i++)
        if (!columns_add_named(&exporter->columns, &path_view, asked.output.items[i], error))
            return false;
    return true;
}

static bool print_path(struct tracer *tracer, const struct scene *scene, struct error *error)
{
    const struct model *model = scene->model;
    tracer->rails.count = tracer->rows.count = 0;
    if (*model->fabric_problem)
        return FAIL(error, "%s", model->fabric_problem);
    if (!path_resolve(model->topology, tracer->from, tracer->to, &tracer->rails, error))
        return false;
    path_list(scene, &tracer->rails, &tracer->rows);
    export_rows(&tracer->exporter, scene, &tracer->rows);
    return output_flush(error);
}

static enum next_step note_scene(void *context, const struct scene *scene, struct error *error)
{
    struct tracer *tracer = context;
    const bool prints = tracer->prints_each && tracer->has_baseline;
    tracer->has_baseline = true;
    return !prints || print_path(tracer, scene, error) ? GO_ON : GIVE_UP;
}

/* A recording may show a port as dead before it has the tables that lead around it. */
static bool may_be_rerouted(const struct model *model, struct hop hop)
{
    const struct port *port = port_at(model->topology, hop.port);
    if (!model->is_replayed || hop.fate != HOP_DEAD_PORT || !is_switch(model->topology, port->node))
        return false;
    for (size_t i = 0; i < model->routes->faults.count; i++)
        if (model->routes->faults.items[i].node == port->node)
            return false;
    return true;
}

static int judge_path(const struct tracer *tracer, const struct model *model)
{
    const char *broken = NULL, *unknown = NULL;
    for (size_t i = tracer->rows.count; i-- > 0;) {
        const struct hop hop = hop_of_row(tracer->rows.items[i]);
        const char *label = node_of_port(model->topology, hop.port)->label;
        if (hop.fate >= HOP_NO_ROUTE && !may_be_rerouted(model, hop))
            broken = label;
        else if (hop.fate > HOP_ARRIVES)
            unknown = label;
    }
    if (broken)
        complain("the route breaks at %s", broken);
    else if (unknown)
        complain("the route beyond %s is not %s", unknown,
                 model->is_replayed ? "in the recording at this time" : "known");
    return broken ? PATH_IS_BROKEN : unknown ? PATH_IS_UNKNOWN : PATH_IS_WHOLE;
}

/* Elsewhere wrong usage has the status that means a broken route here. */
static int give_up(const struct error *error)
{
    complain("%s", error->text);
    return error->usage ? WRONG_USAGE : PATH_IS_UNKNOWN;
}

static int trace(struct tracer *tracer, const struct settings *settings)
{
    struct error error;
    tracer->prints_each = option_was_given(&settings->iterations);
    struct session_plan plan = {
        .interest = NO_INTEREST,
        .settings = settings,
        .reads_fabric = true,
        .needs_fabric = true,
        .ignores_jobs = true,
        .samples = samples_for(tracer->prints_each ? settings->iterations : 1),
        .path_from = tracer->from,
        .path_to = tracer->to,
    };
    plan.interest.quality = QUALITY_AWAITED;
    struct session *session = session_open(&plan, &error);
    bool ran = session && session_run(session, note_scene, tracer, &error);
    if (ran && !tracer->rows.count)
        ran = signals_stop_request() ? FAIL(&error, "stopped by a signal before the end")
                                     : print_path(tracer, session_scene(session), &error);
    const int status = ran ? judge_path(tracer, session_scene(session)->model) : give_up(&error);
    session_close(session, NULL);
    return status;
}

static bool check_usage(const struct settings *settings, char **operands, struct error *error)
{
    if (!operands[0] || !operands[1] || operands[2])
        return FAIL_USAGE(error, "give the two ends: ibtop path FROM TO");
    if (settings->nodes.count)
        return FAIL_USAGE(error, "the two ends choose what is read, so path takes no --node");
    return settings->route_period || settings->replay.path ||
           FAIL_USAGE(error, "--route-period 0 forbids reading the routes");
}

static int run_path(const struct settings *settings, char **operands)
{
    struct error error;
    struct tracer tracer = {.exporter.out = stdout};
    int status;
    if (check_usage(settings, operands, &error) && choose_output(&tracer.exporter, &error)) {
        tracer.from = operands[0];
        tracer.to = operands[1];
        output_survive_failures();
        status = trace(&tracer, settings);
    } else {
        status = give_up(&error);
    }
    free(tracer.exporter.columns.items);
    free(tracer.rails.items);
    free(tracer.rows.items);
    return status;
}

static const struct option_group path_options = {
    "The path",
    (const struct option_spec[]){
        {"format", 0, OPTION_TEXT, &asked.format, "FORMAT", "text (the default), csv or json"},
        {"output", 'o', OPTION_LIST, &asked.output, "COLUMNS",
         "which columns: hop,label,errors; +rate adds one"},
        {0},
    },
};

const struct command path_command = {
    .name = "path",
    .operands = "FROM TO",
    .summary = "Show the route there and back: exit 2 if it is broken",
    .groups = (const struct option_group *const[]){&path_options, &sampling_options,
                                                   &fabric_options, &findings_options,
                                                   &replay_options, &demo_options, NULL},
    .run = run_path,
    .usage_status = WRONG_USAGE,
    .reads_configuration = true,
};
