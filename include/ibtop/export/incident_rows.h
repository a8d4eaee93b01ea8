/* Incidents for other programs. */
#pragma once

#include "ibtop/diagnose/incidents.h"
#include "ibtop/export/export.h"

/* Writes a row for each to standard output. The scene gives their `time`. */
void export_incidents(enum export_format format, const struct scene *scene,
                      const struct incidents *incidents);
/* "4711 4712", and at most this many. Returns `text`. */
const char *job_names_text(char text[CELL_TEXT_SIZE], const struct job_names *names, size_t most);
