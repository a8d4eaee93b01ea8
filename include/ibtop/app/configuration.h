/* ibdiag.conf and ibtop.ini. They set only what the command line did not. */
#pragma once

#include "ibtop/app/settings.h"

/* [defaults] takes the options of these commands, which end with NULL. */
bool configuration_load(struct settings *settings, const struct command *const *known,
                        struct error *error);
/* ibtop's file under $VARIABLE, or else in this folder of the home. False without either. */
bool user_path(char *path, size_t size, const char *variable, const char *home_folder,
               const char *name);
