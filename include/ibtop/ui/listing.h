/* A view on screen: its query, its rows, and which of them is selected. */
#pragma once

#include "ibtop/ui/figures.h"

enum { TYPED_SIZE = 128, MOST_VIEW_COLUMNS = 64 };

/* Draws a cell in its own way, in all of the pen's width. False leaves it to the listing. */
typedef bool cell_painter(struct pen *pen, const struct scene *scene, const struct column *column,
                          struct row row);

struct listing {
    const struct view *view;
    const struct column *sort; /* NULL for the view's own order */
    bool reverse, nonzero;
    bool is_unfolded;        /* on a page that folds rows */
    char filter[TYPED_SIZE]; /* a text to find, or a condition */
    struct error problem;    /* with that condition; no text if there is none */

    row_list rows;
    size_t unfiltered; /* rows before the filters */
    size_t cursor, top;
    struct row chosen;
    bool follows; /* the cursor stays with `chosen`; until then, with the first row */

    size_t shift; /* columns scrolled out to the left */
    /* What the last drawing found. */
    bool is_cut;                       /* some columns did not fit */
    uint8_t widths[MOST_VIEW_COLUMNS]; /* 0 for a column that is not shown */
    uint8_t widest[MOST_VIEW_COLUMNS]; /* of its texts so far, so that widths do not jitter */
    bool is_used[MOST_VIEW_COLUMNS];   /* some cell has said something so far */
};

/* Sorts and filters the rows that the caller has put in `rows`, and finds the chosen one again. */
void listing_refine(struct listing *listing, const struct scene *scene, bool worst_first);
/* NULL when there are no rows. */
const struct row *listing_selected(const struct listing *listing);
/* Stops at the first and the last row. */
void listing_move(struct listing *listing, long rows);
/* Selects the nearest match, looking from `from` on in steps of 1 or -1, around the ends. */
bool listing_search(struct listing *listing, const struct scene *scene, const char *text,
                    size_t from, int step);
/* Sorts by the next column on screen to the right (1) or left (-1), or after the last by none. */
void listing_sort_beside(struct listing *listing, int step);

/* Fills the pen's part with the headings and the rows. `paint` may be NULL. */
void listing_draw(struct listing *listing, const struct scene *scene, const struct pen *pen,
                  cell_painter *paint);
/* Its title, or its name if it has none. */
const char *column_heading(const struct column *column);
