/* `ibtop` without a command: the live view, or batch. */
#include "ibtop/app/batch.h"
#include "ibtop/app/demo_source.h"
#include "ibtop/app/event_options.h"
#include "ibtop/app/keeper.h"
#include "ibtop/app/replay.h"
#include "ibtop/app/settings.h"

static int run_monitor(char **operands)
{
    (void)operands;
    if (batch_is_wanted())
        return batch_run();
    complain("there is nothing to show yet");
    return EXIT_FAILURE;
}

const struct command monitor_command = {
    .name = "",
    .operands = "",
    .summary = "Show an InfiniBand fabric, live or in batch",
    .groups =
        (const struct option_group *const[]){&batch_options, &sampling_options, &fabric_options,
                                             &event_options, &replay_options, &keeping_options,
                                             &recording_options, &demo_options, NULL},
    .run = run_monitor,
    .reads_configuration = true,
};
