/* ibdiag.conf and ibtop.ini. They set only what the command line did not. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/diagnose/rules.h"

/* The defaults, and what [limits] and [silence] made of them. */
extern struct diagnosis_rules site_rules;

bool configuration_load(struct error *error);
/* A file of ibtop's under $VARIABLE, or else under this folder of the home. False without either.
 */
bool user_path(char *path, size_t size, const char *variable, const char *home_folder,
               const char *name);
