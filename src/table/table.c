#include "ibtop/table/table.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/sort.h"

/* Shorter runs of digits are in many GUIDs by chance. */
enum { SHORTEST_GUID_SEARCH = 6 };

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

const struct column *column_named(const struct view *view, const char *name, struct error *error)
{
    char choices[sizeof error->text] = "";
    for (size_t i = 0; i < view->column_count; i++) {
        const struct column *column = &view->columns[i];
        if (strcasecmp(column->name, name) == 0)
            return column;
        if (column->in_batch)
            text_append(choices, sizeof choices, "%s, ", column->name);
    }
    error_set(error, true,
              "unknown column '%.40s': the %s view has %sand more: 'ibtop --list-columns --view "
              "%s' lists them",
              name, view->name, choices, view->name);
    return NULL;
}

static bool column_matches(const struct column *column, const struct scene *scene, struct row row,
                           const char *text)
{
    if (column->unit != UNIT_TEXT)
        return false;
    if (column->is_guid && strlen(text) < SHORTEST_GUID_SEARCH && strncasecmp(text, "0x", 2) != 0)
        return false;
    struct cell cell;
    table_cell(column, scene, row, &cell);
    return cell.kind == CELL_TEXT && strcasestr(cell.text, text);
}

static bool is_always_searched(const struct column *column)
{
    return column->in_batch || column->priority;
}

bool row_matches(const struct view *view, const struct scene *scene, struct row row,
                 const char *text)
{
    for (size_t i = 0; i < view->column_count; i++)
        if (is_always_searched(&view->columns[i]) &&
            column_matches(&view->columns[i], scene, row, text))
            return true;
    return !*text;
}

static bool is_wanted(const struct view *view, const struct scene *scene, const struct query *query,
                      struct row row)
{
    if (query->nonzero && view->is_nonzero && !view->is_nonzero(scene, row))
        return false;
    if (!query->filter || !*query->filter || row_matches(view, scene, row, query->filter))
        return true;
    for (size_t i = 0; query->exported && i < query->exported->count; i++) {
        const struct column *column = query->exported->items[i];
        if (!is_always_searched(column) && column_matches(column, scene, row, query->filter))
            return true;
    }
    return false;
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
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++)
        if (is_wanted(view, scene, query, rows->items[i]))
            rows->items[kept++] = rows->items[i];
    rows->count = kept;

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
