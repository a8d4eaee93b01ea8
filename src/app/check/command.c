/* `ibtop check`: watches for a few intervals, and judges as a monitoring plugin does. */
#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "verdict.h"

extern const struct command check_command;

static bool local;
static uint64_t rails;

/* A cache may lack cables, so it serves only where discovery would cost far more than the check. */
static enum verdict check_fabric(const struct settings *settings)
{
    struct error error;
    if (rails) {
        error_set(&error, true,
                  "--rails is for --local; on a fabric, hosts are compared with their namesakes");
        return verdict_unknown(&error);
    }
    const bool has_length = option_was_given(&settings->iterations);
    if (has_length && !settings->iterations) {
        error_set(&error, true, "a check must end: give --iterations a count of 1 or more");
        return verdict_unknown(&error);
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
    return watch_fabric(&plan, &settings->nodes);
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
static enum verdict check_host(const struct settings *settings)
{
    struct error error;
    const char *misfit = first_option_for_a_fabric();
    if (!misfit)
        return check_local_ports(
            settings,
            &(struct local_scope){
                option_was_given(&settings->device) ? settings->device : NULL,
                option_was_given(&settings->device_port) ? (uint32_t)settings->device_port : 0,
                excluded_devices(settings), .only_for_faults = true, .rails = (uint32_t)rails});
    error_set(&error, true, "--local checks this host's own ports, so it cannot take --%s", misfit);
    return verdict_unknown(&error);
}

static int run_check(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    output_survive_failures();
    const enum verdict verdict = local ? check_host(settings) : check_fabric(settings);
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
