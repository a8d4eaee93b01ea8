#include "ibtop/app/options.h"

extern const struct command monitor_command;

const struct command *const commands[] = {
    &monitor_command,
    NULL,
};
