/* `ibtop check`: watches for a few intervals, and judges as a monitoring plugin does. */
#include "ibtop/app/configuration.h"
#include "ibtop/app/demo_source.h"
#include "ibtop/app/output.h"
#include "ibtop/app/replay.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/app/site.h"
#include "ibtop/base/text.h"
#include "verdict.h"

/* Beyond those that confirm congestion, so that a lull or a lost answer does not hide it. */
enum { SPARE_INTERVALS = 2 };

/* What was measured of a port in some interval. */
enum { SAW_ERRORS = 1, SAW_WAIT = 2 };

extern const struct command check_command;

static bool local;

struct watch {
    VECTOR(uint8_t) seen; /* for each port */
    uint64_t intervals;
};

/* Congestion starts at switches, so an adapter's wait counter, often full, is not needed. */
static unsigned measured(const struct model *model, uint32_t port)
{
    const enum status wait = model_measure(model, port, XMIT_WAIT).status;
    const bool on_switch = node_of_port(model->topology, port)->kind == NODE_SWITCH;
    return (model->stats[port].errors.known || model->stats[port].errors_hidden ? SAW_ERRORS : 0) |
           (!on_switch || wait == STATUS_OK || wait == STATUS_UNSUPPORTED ? SAW_WAIT : 0);
}

static enum next_step note_interval(void *context, const struct scene *scene, struct error *error)
{
    (void)error;
    struct watch *watch = context;
    const struct model *model = scene->model;
    watch->intervals = model->samples - 1;
    while (watch->seen.count < model->topology->ports.count)
        VECTOR_PUSH(&watch->seen, 0);
    for (uint32_t port = 0; port < watch->seen.count; port++)
        if (model_shows(model, port))
            watch->seen.items[port] |= (uint8_t)measured(model, port);
    return GO_ON;
}

static bool matters(const struct model *model, uint32_t port)
{
    return model_shows(model, port) && port_is_up(port_at(model->topology, port));
}

/* An aggregation node hangs on no cable, so its silence leaves none in doubt. */
static void doubt_ports(struct coverage *coverage, const struct watch *watch,
                        const struct model *model, unsigned needed, const char *what)
{
    uint32_t count = 0, example = NO_INDEX;
    for (uint32_t port = (uint32_t)watch->seen.count; port-- > 0;) {
        if (matters(model, port) && !(watch->seen.items[port] & needed) &&
            node_of_port(model->topology, port)->kind != NODE_AGGREGATION) {
            count++;
            example = port;
        }
    }
    char label[PORT_LABEL_SIZE];
    if (count && !*coverage->doubt)
        text_format(coverage->doubt, sizeof coverage->doubt, "%u port%s, %s%s, %s", count,
                    plural(count), count == 1 ? "" : "such as ",
                    port_label(label, model->topology, example), what);
}

static const char *general_doubt(const struct watch *watch, const struct scene *scene)
{
    if (signals_stop_request())
        return "stopped before the end";
    if (*scene->model->fabric_problem)
        return scene->model->fabric_problem;
    if (!watch->intervals || !scene->model->totals.ports)
        return "no linked port was watched for an interval";
    if (scene->diagnosis->suspected && (double)watch->intervals < site_rules.limits.confirm)
        return "too few intervals to confirm a suspicion";
    return "";
}

static enum verdict conclude(const struct watch *watch, const struct scene *scene)
{
    struct coverage coverage = {0};
    for (uint32_t port = 0; port < watch->seen.count; port++) {
        coverage.ports += matters(scene->model, port);
        coverage.ports_read += matters(scene->model, port) && watch->seen.items[port] & SAW_ERRORS;
    }
    text_format(coverage.doubt, sizeof coverage.doubt, "%s", general_doubt(watch, scene));
    doubt_ports(&coverage, watch, scene->model, SAW_ERRORS, "could not be read");
    doubt_ports(&coverage, watch, scene->model, SAW_WAIT,
                "could hide congestion behind a full wait counter: clear it with 'ibtop reset "
                "--counters wait'");
    return verdict_print(scene->diagnosis, &coverage);
}

static enum verdict check_fabric(void)
{
    struct error error;
    const uint64_t intervals = option_was_given(&settings.iterations)
                                   ? settings.iterations
                                   : (uint64_t)site_rules.limits.confirm + SPARE_INTERVALS;
    if (!intervals) {
        error_set(&error, true, "a check must end: give --iterations a count of 1 or more");
        return verdict_unknown(&error);
    }
    const struct session_plan plan = {.interest = NO_INTEREST,
                                      .reads_fabric = true,
                                      .needs_fabric = true,

                                      .samples = samples_for(intervals)};
    struct watch watch = {0};
    struct session *session = session_open(&plan, &error);
    const enum verdict verdict = session && session_run(session, note_interval, &watch, &error)
                                     ? conclude(&watch, session_scene(session))
                                     : verdict_unknown(&error);
    session_close(session, NULL);
    free(watch.seen.items);
    return verdict;
}

/* It would be worse to judge this host while seeming to judge something else. */
static const char *first_option_for_a_fabric(void)
{
    static const char *const names[] = {"node", "demo", "replay", "load-cache", "clear-full"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct option_spec *option = option_named(&check_command, names[i]);
        if (option && option_was_given(option->target))
            return names[i];
    }
    return NULL;
}

/* An adapter named in a configuration file is the one to send from, and hides no other rail. */
static enum verdict check_host(void)
{
    struct error error;
    const char *misfit = first_option_for_a_fabric();
    if (!misfit)
        return check_local_ports(&(struct local_scope){
            option_was_given(&settings.device) ? settings.device : NULL,
            option_was_given(&settings.device_port) ? (uint32_t)settings.device_port : 0,
            excluded_devices(&settings), .only_for_faults = true});
    error_set(&error, true, "--local checks this host's own ports, so it cannot take --%s", misfit);
    return verdict_unknown(&error);
}

static int run_check(char **operands)
{
    (void)operands;
    struct error error;
    output_survive_failures();
    const enum verdict verdict = local ? check_host() : check_fabric();
    if (output_flush(&error))
        return (int)verdict;
    complain("%s", error.text);
    return VERDICT_UNKNOWN;
}

static const struct option_group check_options = {
    "Checking",
    (const struct option_spec[]){
        {"local", 0, OPTION_FLAG, &local,
         .help = "only this host's ports: no privilege, under a second"},
        {0},
    },
};

const struct command check_command = {
    .name = "check",
    .operands = "",
    .summary = "Judge the fabric: exit 0 clean, 1 warning, 2 critical, 3 could not tell",
    .groups = (const struct option_group *const[]){&check_options, &sampling_options,
                                                   &fabric_options, &findings_options,
                                                   &replay_options, &demo_options, NULL},
    .run = run_check,
    .usage_status = VERDICT_UNKNOWN,
    .reads_configuration = true,
};
