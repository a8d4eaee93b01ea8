/* `ibtop` without a command: the live view, or batch. */
#include "ibtop/app/settings.h"

static int run_monitor(char **operands)
{
    (void)operands;
    complain("there is nothing to show yet");
    return EXIT_FAILURE;
}

const struct command monitor_command = {
    .name = "",
    .operands = "",
    .summary = "Show an InfiniBand fabric, live or in batch",
    .groups = (const struct option_group *const[]){&sampling_options, &fabric_options, NULL},
    .run = run_monitor,
    .reads_configuration = true,
};
