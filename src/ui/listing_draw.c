#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/ui/fit.h"
#include "ibtop/ui/listing.h"
#include "ibtop/ui/names.h"

/* Each column has a gap before it, and the first has the health mark before that. */
enum { MARK_WIDTH = 2, GAP = 1, WIDE_SCREEN = 110, MOST_WIDTH = UINT8_MAX };

/* Whole names, and reasons up to this width, matter as much as a column of this priority. */
enum { READABLE_WIDTH = 28, WHOLE_TEXT_PRIORITY = 4 };

/* One drawing. */
struct sheet {
    struct listing *listing;
    const struct scene *scene;
    cell_painter *paint;
    name_list names[MOST_VIEW_COLUMNS]; /* of the rows on screen */
};

static size_t columns_of(const struct listing *listing)
{
    return SMALLER(listing->view->column_count, MOST_VIEW_COLUMNS);
}

static void scroll_to_cursor(struct listing *listing, size_t lines)
{
    const size_t count = listing->rows.count;
    if (listing->cursor >= listing->top + lines)
        listing->top = listing->cursor + 1 - lines;
    listing->top = SMALLER(listing->top, SMALLER(listing->cursor, count - SMALLER(lines, count)));
}

/* The column that says the same better, for one that counts ticks of wait; else NULL. */
static const struct column *share_instead(const struct view *view, const struct column *column)
{
    struct error error;
    const bool ticks = !strcmp(column->name, "wait_rate") || !strcmp(column->name, "xmit_wait");
    return ticks ? column_named(view, "wait_share", &error) : NULL;
}

static bool is_needless(const struct sheet *sheet, const struct column *column, struct row row)
{
    const struct column *share = share_instead(sheet->listing->view, column);
    struct cell cell;
    if (share)
        table_cell(share, sheet->scene, row, &cell);
    return share && cell.kind != CELL_EMPTY && !cell.at_least;
}

static void measure_cell(struct sheet *sheet, size_t i, struct row row)
{
    struct listing *listing = sheet->listing;
    const struct column *column = &listing->view->columns[i];
    struct cell cell;
    table_cell(column, sheet->scene, row, &cell);
    if (share_instead(listing->view, column))
        listing->is_used[i] |= cell.kind != CELL_EMPTY && !is_needless(sheet, column, row);
    else
        listing->is_used[i] |=
            cell.kind != CELL_EMPTY || cell_role(&cell, ROLE_TEXT) == ROLE_UNKNOWN;
    const char *text = cell_shown(&cell, column->unit);
    listing->widest[i] = (uint8_t)LARGER(listing->widest[i], SMALLER(text_width(text), MOST_WIDTH));
    if (column->is_name)
        VECTOR_PUSH(&sheet->names[i], name_shortened(text, MOST_WIDTH, NULL));
}

static void measure_cells(struct sheet *sheet, size_t end)
{
    const struct listing *listing = sheet->listing;
    for (size_t i = 0; i < columns_of(listing); i++) {
        const struct column *column = &listing->view->columns[i];
        if (!column->priority && column != listing->sort)
            continue;
        for (size_t position = listing->top; position < end; position++)
            measure_cell(sheet, i, listing->rows.items[position]);
    }
}

/* An empty column takes no room. Rates come only with the second sample, and a painter needs no
 * cell. */
static bool is_offered(const struct sheet *sheet, size_t i)
{
    const struct listing *listing = sheet->listing;
    const struct column *column = &listing->view->columns[i];
    const bool may_fill = column->unit == UNIT_TEXT ? sheet->paint && column->priority == 1
                                                    : sheet->scene->model->samples < 2;
    if (share_instead(listing->view, column))
        return column->priority && listing->is_used[i];
    return column->priority && (listing->is_used[i] || may_fill || !listing->rows.count);
}

/* Only text that stretches is ever cut: half a number would be a wrong number. */
static int least_width(const struct listing *listing, size_t i)
{
    const struct column *column = &listing->view->columns[i];
    const int widest = listing->widest[i];
    const int width =
        column->stretches ? SMALLER(column->width, widest) : LARGER(column->width, widest);
    return LARGER(width, text_width(column_heading(column)));
}

static int rest_of_text(const struct listing *listing, size_t i)
{
    const struct column *column = &listing->view->columns[i];
    if (!column->stretches || column->priority >= WHOLE_TEXT_PRIORITY)
        return 0;
    const int wanted =
        column->is_name ? listing->widest[i] : SMALLER(listing->widest[i], READABLE_WIDTH);
    return LARGER(wanted - least_width(listing, i), 0);
}

/* Text needs a second blank to stand apart, and a wide screen gives every column one. */
static int gap_before(const struct listing *listing, size_t i, const struct pen *pen)
{
    if (pen->x == MARK_WIDTH)
        return GAP;
    return GAP + (listing->view->columns[i].unit == UNIT_TEXT || pen->width >= WIDE_SCREEN);
}

/*
 * Text that has no room keeps out the narrow columns that matter less, and would fit in its place.
 * `failed` is the priority of any that has failed already. Returns the room that is freed.
 */
static int yield_to_text(const struct listing *listing, const struct claim *asked,
                         struct claim *claims, int failed)
{
    int freed = 0;
    for (size_t i = 0; i < columns_of(listing); i++)
        if (asked[i].width && !claims[i].width && listing->view->columns[i].stretches)
            failed = SMALLER(failed, asked[i].priority);
    for (size_t i = 0; i < columns_of(listing); i++)
        if (claims[i].priority > failed) {
            freed += claims[i].width;
            claims[i].width = 0;
        }
    return freed;
}

/* Returns the room that is left over. */
static int claim_columns(const struct sheet *sheet, const struct pen *pen)
{
    struct listing *listing = sheet->listing;
    const size_t count = columns_of(listing);
    struct pen cursor = {.x = MARK_WIDTH, .width = pen->width};
    /* The first is for the rest of the texts. */
    struct claim all[1 + MOST_VIEW_COLUMNS] = {{0, WHOLE_TEXT_PRIORITY}}, *claims = all + 1;
    struct claim asked[MOST_VIEW_COLUMNS] = {0};
    size_t candidates = 0;
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &listing->view->columns[i];
        const bool sorted = column == listing->sort, offered = is_offered(sheet, i);
        const bool shifted = offered && candidates++ && candidates <= listing->shift + 1;
        if (!sorted && (!offered || shifted))
            continue;
        const int width = gap_before(listing, i, &cursor) + least_width(listing, i);
        cursor.x += width;
        claims[i] = asked[i] = (struct claim){width, sorted ? 1 : column->priority};
        all[0].width += rest_of_text(listing, i);
    }
    const int for_texts = all[0].width;
    int spare = fit_claims(all, 1 + count, pen->width - MARK_WIDTH - GAP);
    spare +=
        all[0].width + yield_to_text(listing, asked, claims,
                                     all[0].width < for_texts ? WHOLE_TEXT_PRIORITY : UINT8_MAX);
    bool lacks_some = spare < 0;
    for (size_t i = 0; i < count; i++) {
        listing->widths[i] = (uint8_t)(claims[i].width ? least_width(listing, i) : 0);
        lacks_some |= asked[i].width && !claims[i].width;
    }
    listing->is_cut = lacks_some && listing->shift + 2 < candidates;
    return spare;
}

/* Hands out spare cells one at a time, so that short texts are whole before a long one is. */
static void stretch_columns(struct listing *listing, int spare)
{
    for (int before = 0; spare > 0 && spare != before;) {
        before = spare;
        for (size_t i = 0; i < columns_of(listing) && spare > 0; i++)
            if (listing->widths[i] && listing->widths[i] < listing->widest[i]) {
                listing->widths[i]++;
                spare--;
            }
    }
}

/* Numbers that would be cut by the edge are left out. */
static int width_here(const struct listing *listing, size_t i, const struct pen *pen)
{
    const bool cut = gap_before(listing, i, pen) + listing->widths[i] > pen_room(pen);
    return cut && listing->view->columns[i].unit != UNIT_TEXT ? 0 : listing->widths[i];
}

static void draw_headings(const struct listing *listing, struct pen pen)
{
    put_repeated(&pen, ROLE_HEADING, ' ', pen.width);
    pen.x = MARK_WIDTH;
    for (size_t i = 0; i < columns_of(listing); i++) {
        const struct column *column = &listing->view->columns[i];
        if (!width_here(listing, i, &pen))
            continue;
        pen.x += gap_before(listing, i, &pen);
        put_field(&pen, column == listing->sort ? ROLE_SORTED : ROLE_HEADING,
                  column_heading(column), listing->widths[i],
                  column->unit == UNIT_TEXT ? ALIGN_LEFT : ALIGN_RIGHT);
    }
}

/* A figure has the colour of its graph. */
static enum role column_role(const struct column *column)
{
    static const struct {
        const char *prefix;
        enum role role;
    } roles[] = {{"tx_gbps", ROLE_TRANSMIT},
                 {"rx_gbps", ROLE_RECEIVE},
                 {"wait", ROLE_WAIT},
                 {"error", ROLE_CRITICAL}};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strncmp(column->name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return strcmp(column->name, "errors_total") == 0 ? ROLE_TEXT : roles[i].role;
    return ROLE_TEXT;
}

static void draw_row(const struct sheet *sheet, struct row row, struct pen pen)
{
    const struct listing *listing = sheet->listing;
    const struct scene *scene = sheet->scene;
    const struct view *view = listing->view;
    const enum health health = view->health ? view->health(scene, row) : HEALTH_FINE;
    put_repeated(&pen, ROLE_TEXT, ' ', pen.width);
    pen.x = 0;
    put_character(&pen, ROLE_KEY, pen.selected ? L'›' : ' ');
    put_character(&pen, health_role(health), health_mark(health));
    for (size_t i = 0; i < columns_of(listing); i++) {
        const struct column *column = &view->columns[i];
        if (!width_here(listing, i, &pen))
            continue;
        const bool first = pen.x == MARK_WIDTH;
        pen.x += gap_before(listing, i, &pen);
        struct pen field = pen_column(&pen, pen.x, listing->widths[i]);
        pen.x += listing->widths[i];
        if (sheet->paint && sheet->paint(&field, scene, column, row))
            continue;
        struct cell cell;
        table_cell(column, scene, row, &cell);
        if (column->is_name && cell.kind == CELL_TEXT)
            cell_text(&cell, name_shortened(cell.text, field.width, &sheet->names[i]).text);
        const bool coloured = health != HEALTH_FINE && first;
        put_cell(&field, coloured ? health_role(health) : column_role(column), &cell, column->unit,
                 field.width);
    }
}

void listing_draw(struct listing *listing, const struct scene *scene, const struct pen *pen,
                  cell_painter *paint)
{
    const size_t lines = (size_t)LARGER(pen->height - 1, 1);
    scroll_to_cursor(listing, lines);
    const size_t end = SMALLER(listing->top + lines, listing->rows.count);
    struct sheet sheet = {listing, scene, paint};
    measure_cells(&sheet, end);
    stretch_columns(listing, claim_columns(&sheet, pen));
    struct pen line = *pen;
    draw_headings(listing, line);
    for (size_t position = listing->top; position < end; position++) {
        end_line(&line);
        line.selected = position == listing->cursor;
        draw_row(&sheet, listing->rows.items[position], line);
    }
    for (size_t i = 0; i < columns_of(listing); i++)
        free(sheet.names[i].items);
}
