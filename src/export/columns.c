/* Choosing columns, and listing the choices. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/export/export.h"

static void add_once(column_list *columns, const struct column *column)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == column)
            return;
    VECTOR_PUSH(columns, column);
}

void columns_add_defaults(column_list *columns, const struct view *view)
{
    for (size_t i = 0; i < view->column_count; i++)
        if (view->columns[i].in_batch)
            add_once(columns, &view->columns[i]);
}

static bool add_one(column_list *columns, const struct view *view, const char *name,
                    struct error *error)
{
    if (strcasecmp(name, "time") == 0)
        return true;
    const struct column *column = column_named(view, name, error);
    if (column)
        add_once(columns, column);
    return column;
}

bool columns_add_named(column_list *columns, const struct view *view, const char *names,
                       struct error *error)
{
    static const char separators[] = ",+ \t";
    if (!names[strspn(names, separators)])
        return FAIL_USAGE(error, "--output needs names of columns, as in -o node,port or -o +mtu");
    if (*names == '+' && !columns->count)
        columns_add_defaults(columns, view);
    char *copy = duplicate_text(names), *rest = copy;
    bool ok = true;
    for (const char *name; ok && (name = strtok_r(rest, separators, &rest));)
        ok = add_one(columns, view, name, error);
    free(copy);
    return ok;
}

static void list_view(FILE *out, const struct view *view)
{
    fprintf(out, "%s: a row is %s\n", view->name, view->meaning);
    fprintf(out, "  * %-22s %s\n", "time", "the end of the interval, in UTC");
    for (const struct column *column = view->columns; column < view->columns + view->column_count;
         column++)
        fprintf(out, "  %c %-22s %s\n", column->in_batch ? '*' : ' ', column->name,
                column->meaning);
    fputc('\n', out);
}

void export_catalogue(FILE *out, const struct view *only)
{
    for (const struct view *const *view = views; *view; view++)
        if (!only || *view == only)
            list_view(out, *view);
    fputs("Columns with * are printed by default. -o +NAME adds another.\n", out);
}
