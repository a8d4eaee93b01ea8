/* `ibtop -b`: one view on standard output. */
#pragma once

#include "ibtop/app/options.h"

extern const struct option_group batch_options;

/* Whether the command line asks for batch, or has an option that only batch takes. */
bool batch_is_wanted(void);
/* Returns the exit status. */
int batch_run(const struct settings *settings);
