#include "ibtop/table/table.h"

#include <string.h>

#include "filter.h"
#include "ibtop/base/text.h"
#include "sort.h"

const struct view *view_named(const char *name, struct error *error)
{
    char choices[sizeof error->text] = "";
    for (const struct view *const *view = views; *view; view++) {
        if (strcasecmp((*view)->name, name) == 0)
            return *view;
        text_append(choices, sizeof choices, "%s%s", *choices ? ", " : "", (*view)->name);
    }
    error_set(error, true, "unknown view '%.40s': the views are %s", name, choices);
    return NULL;
}

static void reverse_rows(row_list *rows)
{
    for (size_t i = 0; i < rows->count / 2; i++) {
        const struct row row = rows->items[i];
        rows->items[i] = rows->items[rows->count - 1 - i];
        rows->items[rows->count - 1 - i] = row;
    }
}

void table_refine(const struct view *view, const struct scene *scene, const struct query *query,
                  row_list *rows)
{
    filter_rows(view, scene, query, rows);
    if (query->sort || (query->worst_first && view->badness))
        sort_rows(view, scene, query, rows);
    else if (query->reverse)
        reverse_rows(rows);
    if (query->top)
        rows->count = SMALLER(rows->count, query->top);
}

void table_select(const struct view *view, const struct scene *scene, const struct query *query,
                  row_list *rows)
{
    rows->count = 0;
    view->list(scene, rows);
    table_refine(view, scene, query, rows);
}
