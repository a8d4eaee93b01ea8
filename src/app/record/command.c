/* `ibtop record FILE`: samples to a file, with no screen. */
#include "ibtop/app/file_pattern.h"
#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"

static bool only_local, lanes, every_counter;

static const struct option_group content_options = {
    "What is recorded",
    (const struct option_spec[]){
        {"lanes", 0, OPTION_FLAG, &lanes, .help = "the wait of each lane, on every port"},
        {"every-counter", 0, OPTION_FLAG, &every_counter,
         .help = "all optional counters, on every port: five times the requests"},
        {"local", 0, OPTION_FLAG, &only_local,
         .help = "only this host's ports and queue pairs; needs no privilege"},
        {0},
    },
};

/* The session does the writing. An operator should still hear of a fabric that cannot be read. */
static enum next_step watch_for_problems(void *context, const struct scene *scene,
                                         struct error *error)
{
    bool *had_problem = context;
    const char *problem = scene->model->fabric_problem;
    if (*problem && !*had_problem && !only_local)
        complain("%s", problem);
    *had_problem = *problem;
    (void)error;
    return GO_ON;
}

static bool record(const struct settings *settings, char **operands, struct error *error)
{
    if (!operands[0] || operands[1])
        return FAIL_USAGE(error, "'ibtop record' takes one file to write to");
    char path[PATH_MAX];
    const struct launch launch = launch_of_environment();
    struct session_plan plan = {.interest = NO_INTEREST,
                                .settings = settings,
                                .recording_path = file_pattern_expand(path, operands[0], &launch),
                                .reads_fabric = !only_local,
                                .needs_fabric = !only_local,
                                .reads_host = true,
                                .samples = samples_for(settings->iterations)};
    plan.interest.attributes = every_counter ? OPTIONAL_ATTRIBUTES
                               : lanes       ? BIT(ATTRIBUTE_VL_WAIT)
                                             : 0;
    struct session *session = session_open(&plan, error);
    if (!session)
        return false;
    const bool ran = session_run(session, watch_for_problems, &(bool){false}, error);
    return session_close(session, ran ? error : NULL) && ran;
}

static int run_record(const struct settings *settings, char **operands)
{
    struct error error;
    output_survive_failures();
    return record(settings, operands, &error) ? EXIT_SUCCESS : report_failure(&error);
}

const struct command record_command = {
    .name = "record",
    .operands = "FILE",
    .summary = "Write samples to a file, for --replay; %h in its name is the host",
    .groups =
        (const struct option_group *const[]){&recording_options, &content_options,
                                             &sampling_options, &fabric_options, &findings_options,
                                             &event_options, &demo_options, NULL},
    .run = run_record,
    .reads_configuration = true,
};
