#include "filter.h"

#include <string.h>

#include "ibtop/table/condition.h"
#include "ibtop/table/port_columns.h"
#include "port_search.h"

/* Shorter runs of digits are in many GUIDs by chance. */
enum { SHORTEST_GUID_SEARCH = 6 };

struct search {
    const struct scene *scene;
    const char *text;
    uint32_t near_fields, far_fields; /* of fill_port */
    uint16_t *found;                  /* by search_ports; NULL without such fields */
    column_list others;               /* whose cells are made for each row */
};

static bool is_searched(const struct column *column, const column_list *exported, const char *text)
{
    if (column->unit != UNIT_TEXT || (column->is_advice && !exported) ||
        (column->is_guid && strlen(text) < SHORTEST_GUID_SEARCH && strncasecmp(text, "0x", 2) != 0))
        return false;
    /* No GUID has other characters. */
    if (column->is_guid && text[strspn(text, "0123456789abcdefxABCDEFX")])
        return false;
    for (size_t i = 0; exported && i < exported->count; i++)
        if (exported->items[i] == column)
            return true;
    return column->in_batch || column->priority;
}

static struct search search_begin(const struct view *view, const struct scene *scene,
                                  const column_list *exported, const char *text)
{
    column_list others = {0};
    uint32_t near_fields = 0, far_fields = 0;
    for (size_t i = 0; *text && i < view->column_count; i++) {
        const struct column *column = &view->columns[i];
        if (!is_searched(column, exported, text) ||
            (column->may_contain && !column->may_contain(scene, text)))
            continue;
        /* The shortcut knows ports, and not cables of several. */
        if (column->fill != fill_port || scene->model->topology->planes.count)
            VECTOR_PUSH(&others, column);
        else if (column->argument & OF_PEER)
            far_fields |= BIT(column->argument - OF_PEER);
        else
            near_fields |= BIT(column->argument);
    }
    const uint32_t fields = near_fields | far_fields;
    return (struct search){
        scene, text, near_fields, far_fields, fields ? search_ports(scene, text, fields) : NULL,
        others};
}

static void search_end(struct search *search)
{
    free(search->found);
    free(search->others.items);
}

static bool finds_at_either_end(const struct search *search, uint32_t port)
{
    if (!search->found || port == NO_INDEX)
        return false;
    const uint32_t peer = port_at(search->scene->model->topology, port)->peer;
    return search->found[port] & search->near_fields ||
           (peer != NO_INDEX && search->found[peer] & search->far_fields);
}

static bool search_finds(const struct search *search, struct row row)
{
    const struct scene *scene = search->scene;
    if (!*search->text || finds_at_either_end(search, row.subject))
        return true;
    for (size_t i = 0; i < search->others.count; i++) {
        struct cell cell;
        table_cell(search->others.items[i], scene, row, &cell);
        if (cell_contains(&cell, search->text))
            return true;
    }
    return false;
}

size_t table_find(const struct view *view, const struct scene *scene, const row_list *rows,
                  const char *text, size_t from, int step)
{
    const size_t count = rows->count;
    struct search search = search_begin(view, scene, NULL, text);
    size_t found = count;
    for (size_t i = 0; i < count && found == count; i++) {
        const size_t position = (step > 0 ? from + i : from + count - i) % count;
        if (search_finds(&search, rows->items[position]))
            found = position;
    }
    search_end(&search);
    return found;
}

void filter_rows(const struct view *view, const struct scene *scene, const struct query *query,
                 row_list *rows)
{
    const bool only_nonzero = query->nonzero && view->is_nonzero;
    const char *text = query->filter ? query->filter : "";
    if (!only_nonzero && !*text && !query->where)
        return;
    struct search search = search_begin(view, scene, query->exported, text);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = rows->items[i];
        if ((!only_nonzero || view->is_nonzero(scene, row)) && search_finds(&search, row) &&
            (!query->where || condition_holds(query->where, scene, row)))
            rows->items[kept++] = row;
    }
    rows->count = kept;
    search_end(&search);
}
