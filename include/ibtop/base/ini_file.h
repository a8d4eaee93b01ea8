/* INI files, through inih. */
#pragma once

#include "ibtop/base/error.h"

/* The section is "" before the first heading. */
typedef bool setting_handler(void *context, const char *section, const char *name,
                             const char *value, struct error *error);

/* The file may have 1 MiB. When the handler fails, the error starts with "PATH:LINE: ". */
bool read_ini(const char *path, setting_handler *handle, void *context, struct error *error);
/* The same for text in memory, which it changes. */
bool split_ini(const char *path, char *text, setting_handler *handle, void *context,
               struct error *error);
