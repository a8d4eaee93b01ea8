#include "ibtop/ui/listing.h"

#include "ibtop/table/condition.h"

static void select_at(struct listing *listing, size_t position)
{
    listing->cursor = position;
    listing->chosen = listing->rows.items[position];
    listing->follows = true;
}

/* The row keeps its line on screen. While it is absent, the cursor stays where it was. */
static void find_chosen(struct listing *listing)
{
    const size_t line = listing->cursor - SMALLER(listing->top, listing->cursor);
    for (size_t i = 0; i < listing->rows.count; i++) {
        const struct row row = listing->rows.items[i];
        if (row.subject == listing->chosen.subject && row.part == listing->chosen.part) {
            listing->cursor = i;
            if (listing->top > 0 || i < listing->top)
                listing->top = i - SMALLER(line, i);
            return;
        }
    }
    if (listing->cursor >= listing->rows.count)
        listing->cursor = listing->rows.count ? listing->rows.count - 1 : 0;
}

void listing_refine(struct listing *listing, const struct scene *scene, bool worst_first)
{
    listing->problem = (struct error){0};
    const bool compares = is_condition(listing->filter);
    struct condition *where =
        compares ? condition_parse(listing->view, listing->filter, &listing->problem) : NULL;
    const struct query query = {
        .sort = listing->sort,
        .worst_first = worst_first,
        .reverse = listing->reverse,
        .nonzero = listing->nonzero,
        .filter = *listing->filter && !compares ? listing->filter : NULL,
        .where = where,
    };
    listing->unfiltered = listing->rows.count;
    if (compares && !where)
        listing->rows.count = 0;
    table_refine(listing->view, scene, &query, &listing->rows);
    condition_free(where);
    if (listing->follows)
        find_chosen(listing);
    else
        listing->cursor = 0;
}

const struct row *listing_selected(const struct listing *listing)
{
    return listing->cursor < listing->rows.count ? &listing->rows.items[listing->cursor] : NULL;
}

void listing_move(struct listing *listing, long rows)
{
    const long last = (long)listing->rows.count - 1, wanted = (long)listing->cursor + rows;
    if (last >= 0)
        select_at(listing, (size_t)LARGER(SMALLER(wanted, last), 0));
}

bool listing_search(struct listing *listing, const struct scene *scene, const char *text,
                    size_t from, int step)
{
    const size_t position = table_find(listing->view, scene, &listing->rows, text, from, step);
    if (position == listing->rows.count)
        return false;
    select_at(listing, position);
    return true;
}

void listing_sort_beside(struct listing *listing, int step)
{
    const struct view *view = listing->view;
    const long count = (long)SMALLER(view->column_count, MOST_VIEW_COLUMNS);
    long position = listing->sort ? listing->sort - view->columns : step > 0 ? -1 : count;
    do
        position += step;
    while (position >= 0 && position < count && !listing->widths[position]);
    listing->sort = position >= 0 && position < count ? &view->columns[position] : NULL;
}

const char *column_heading(const struct column *column)
{
    return column->title && *column->title ? column->title : column->name;
}
