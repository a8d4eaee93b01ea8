/* Tables as text for other programs. Write errors are left in the stream. */
#pragma once

#include <stdio.h>

#include "ibtop/table/table.h"

enum export_format { FORMAT_CSV, FORMAT_JSON, FORMAT_TEXT };

struct exporter {
    FILE *out;
    enum export_format format;
    column_list columns; /* after `time`; the caller frees the items */
    bool has_begun;
};

/* "csv", "json" or "text", in either letter case. */
bool export_format_named(const char *name, enum export_format *format);

/* Appends the columns that batch prints by default. */
void columns_add_defaults(column_list *columns, const struct view *view);
/* Appends "node,port" as -o takes it. After a leading "+" an empty list first gets the defaults. */
bool columns_add_named(column_list *columns, const struct view *view, const char *names,
                       struct error *error);

/* Writes one interval. The first call also writes the header. */
void export_rows(struct exporter *exporter, const struct scene *scene, const row_list *rows);

/* Lists views and their columns with their meanings: all of them, if `only` is NULL. */
void export_catalogue(FILE *out, const struct view *only);
