/* `ibtop` without a command: the live view, or batch. */
#include "batch.h"
#include "ibtop/app/live.h"
#include "ibtop/app/settings.h"

static int run_monitor(const struct settings *settings, char **operands)
{
    (void)operands;
    return batch_is_wanted() || settings->job ? batch_run(settings) : live_run(settings);
}

const struct command monitor_command = {
    .name = "",
    .operands = "",
    .summary = "Show an InfiniBand fabric, live or in batch",
    .groups =
        (const struct option_group *const[]){&live_options, &batch_options, &job_options,
                                             &sampling_options, &fabric_options, &findings_options,
                                             &event_options, &replay_options, &keeping_options,
                                             &recording_options, &demo_options, NULL},
    .run = run_monitor,
    .reads_configuration = true,
};
