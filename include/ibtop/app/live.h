/* The live view: one poll loop over keys, signals and the session. */
#pragma once

#include "ibtop/app/options.h"

extern const struct option_group live_options;

/* Returns the exit status. */
int live_run(const struct settings *settings);
