/* `ibtop check`: watches for a few intervals, and judges as a monitoring plugin does. */
#include <strings.h>

#include "answer.h"
#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"

extern const struct command check_command;

static bool local, drain_list;
static const char *format_name = "text";
static uint64_t rails;

/* A cache may lack cables, so it serves only where discovery would cost far more than the check. */
static enum verdict check_fabric(const struct settings *settings, enum answer_form form)
{
    struct error error;
    if (rails) {
        error_set(&error, true,
                  "--rails is for --local; on a fabric, hosts are compared with their namesakes");
        return answer_unknown(form, &error);
    }
    const bool has_length = option_was_given(&settings->iterations);
    if (has_length && !settings->iterations) {
        error_set(&error, true, "a check must end: give --iterations a count of 1 or more");
        return answer_unknown(form, &error);
    }
    struct session_plan plan = {.interest = NO_INTEREST,
                                .settings = settings,
                                .reads_fabric = true,
                                .needs_fabric = true,
                                .needs_recorder = true,
                                .route_need = ROUTES_JUDGED,
                                .ignores_cache = !settings->nodes.count,
                                .samples = has_length ? samples_for(settings->iterations) : 0};
    plan.interest.quality = QUALITY_AWAITED;
    return watch_fabric(&plan, form);
}

/* It would be worse to judge this host while seeming to judge something else. */
static const char *first_option_for_a_fabric(void)
{
    static const char *const names[] = {"node",       "demo", "replay",    "load-cache",
                                        "clear-full", "job",  "drain-list"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct option_spec *option = option_named(&check_command, names[i]);
        if (option && option_was_given(option->target))
            return names[i];
    }
    return NULL;
}

/* An adapter named in a configuration file is the one to send from, and hides no other rail. */
static enum verdict check_host(const struct settings *settings, enum answer_form form)
{
    struct error error;
    const char *misfit = first_option_for_a_fabric();
    if (!misfit)
        return check_local_ports(
            settings,
            &(struct local_scope){
                option_was_given(&settings->device) ? settings->device : NULL,
                option_was_given(&settings->device_port) ? (uint32_t)settings->device_port : 0,
                excluded_devices(settings), .only_for_faults = true, .rails = (uint32_t)rails},
            form);
    error_set(&error, true, "--local checks this host's own ports, so it cannot take --%s", misfit);
    return answer_unknown(form, &error);
}

static bool choose_form(enum answer_form *form, struct error *error)
{
    const bool is_json = strcasecmp(format_name, "json") == 0;
    *form = drain_list ? ANSWER_DRAIN_LIST : is_json ? ANSWER_JSON : ANSWER_TEXT;
    if (!is_json && strcasecmp(format_name, "text") != 0)
        return FAIL_USAGE(error, "unknown format '%s': the formats are text and json", format_name);
    return !drain_list || !is_json || FAIL_USAGE(error, "--drain-list has a format of its own");
}

static int run_check(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    enum answer_form form;
    if (!choose_form(&form, &error))
        return (int)answer_unknown(form, &error);
    output_survive_failures();
    const enum verdict verdict = local ? check_host(settings, form) : check_fabric(settings, form);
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
        {"rails", 0, OPTION_NUMBER, &rails, "N", "with --local, fewer active ports are critical", 1,
         1024},
        {"format", 0, OPTION_TEXT, &format_name, "FORMAT",
         .help = "text (the default), or json: the verdict, then each finding"},
        {"drain-list", 0, OPTION_FLAG, &drain_list,
         .help = "only the hosts that are at fault, each with a reason"},
        {0},
    },
};

const struct command check_command = {
    .name = "check",
    .operands = "",
    .summary = "Judge the fabric: exit 0 clean, 1 warning, 2 critical, 3 could not tell",
    .groups = (const struct option_group *const[]){&check_options, &job_options, &sampling_options,
                                                   &fabric_options, &findings_options,
                                                   &replay_options, &demo_options, NULL},
    .run = run_check,
    .usage_status = VERDICT_UNKNOWN,
    .reads_configuration = true,
};
