#include "ibtop/app/options.h"

extern const struct command monitor_command;
extern const struct command check_command;
extern const struct command report_command;
extern const struct command path_command;
extern const struct command run_command;
extern const struct command reset_command;
extern const struct command record_command;
extern const struct command serve_command;
extern const struct command bw_command;
extern const struct command selftest_command;

const struct command *const commands[] = {
    &monitor_command,  &check_command, &report_command,
    &path_command,     &run_command,   &reset_command,
    &record_command,   &serve_command, &bw_command,
    &selftest_command, NULL,
};
