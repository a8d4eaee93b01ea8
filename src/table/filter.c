#include "filter.h"

#include <string.h>

#include "ibtop/base/random.h"

/* Shorter runs of digits are in many GUIDs by chance. */
enum { SHORTEST_GUID_SEARCH = 6 };
enum { REMEMBERED_MISSES = 16 };

/* One column, and the latest ranks whose text did not match: most columns repeat themselves. */
struct search {
    const struct column *column;
    uint64_t misses[REMEMBERED_MISSES];
};

typedef VECTOR(struct search) search_list;

static bool is_searched(const struct column *column, const column_list *exported, const char *text)
{
    if (column->unit != UNIT_TEXT ||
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

static bool cell_contains(const struct column *column, const struct scene *scene, struct row row,
                          const char *text)
{
    struct cell cell;
    table_cell(column, scene, row, &cell);
    return cell.kind == CELL_TEXT && strcasestr(cell.text, text);
}

bool row_matches(const struct view *view, const struct scene *scene, struct row row,
                 const char *text)
{
    for (size_t i = 0; i < view->column_count; i++)
        if (is_searched(&view->columns[i], NULL, text) &&
            cell_contains(&view->columns[i], scene, row, text))
            return true;
    return !*text;
}

static search_list plan_searches(const struct view *view, const struct query *query)
{
    search_list searches = {0};
    for (size_t i = 0; i < view->column_count; i++) {
        struct search search = {&view->columns[i]};
        memset(search.misses, 0xff, sizeof search.misses); /* NO_RANK */
        if (is_searched(search.column, query->exported, query->filter))
            VECTOR_PUSH(&searches, search);
    }
    return searches;
}

static bool any_finds(search_list *searches, const struct scene *scene, struct row row,
                      const char *text)
{
    for (size_t i = 0; i < searches->count; i++) {
        const struct column *column = searches->items[i].column;
        const uint64_t rank = column->rank ? column->rank(scene, row, column->argument) : NO_RANK;
        uint64_t *miss = &searches->items[i].misses[scramble(rank) % REMEMBERED_MISSES];
        if (rank != NO_RANK && rank == *miss)
            continue;
        if (cell_contains(column, scene, row, text))
            return true;
        *miss = rank;
    }
    return false;
}

void filter_rows(const struct view *view, const struct scene *scene, const struct query *query,
                 row_list *rows)
{
    const bool has_text = query->filter && *query->filter;
    search_list searches = has_text ? plan_searches(view, query) : (search_list){0};
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = rows->items[i];
        if ((!query->nonzero || !view->is_nonzero || view->is_nonzero(scene, row)) &&
            (!has_text || any_finds(&searches, scene, row, query->filter)))
            rows->items[kept++] = row;
    }
    rows->count = kept;
    free(searches.items);
}
