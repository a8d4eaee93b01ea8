/* Lays the screen out: the header, the page, the status line, the key bar, and a dialog on top. */
#include "screen.h"

#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

enum { FOOTER_LINES = 2, DIALOG_WIDTH = 80, FRAME_WIDTH = 4, FRAME_HEIGHT = 2 };

struct ui *ui_create(const struct scene *scene)
{
    struct ui *ui = allocate(1, sizeof *ui);
    ui->actions = action_groups;
    for (; panes[ui->pane_count]; ui->pane_count++)
        ui->panes[ui->pane_count] = page_at((struct place){panes[ui->pane_count], 0});
    ui_set_scene(ui, scene);
    return ui;
}

void ui_free(struct ui *ui)
{
    ui_show_pane(ui, 0);
    for (size_t i = 0; i < ui->pane_count; i++)
        page_free(&ui->panes[i]);
    free(ui->order.ports.items);
    free(ui->outcomes.items);
    free(ui);
}

static void put_prompt(struct pen *pen, const struct ui *ui)
{
    put_format(pen, ROLE_KEY, "%s: ", ui->prompt->label);
    const char *text = ui->typed;
    while (*text && text_width(text) >= pen_room(pen))
        text_next(&text);
    put_text(pen, ui->search_failed ? ROLE_CRITICAL : ROLE_STRONG, text);
    put_character(pen, ROLE_TAB, ' ');
    if (ui->search_failed)
        put_text(pen, ROLE_FAINT, "  no match");
}

static void put_query(struct pen *pen, const struct page *page)
{
    const struct listing *listing = &page->listing;
    if (*listing->filter)
        put_format(pen, ROLE_WARNING, "filter: %s  ", listing->filter);
    if (listing->nonzero)
        put_text(pen, ROLE_WARNING, listing->view ? "only non-zero rows  " : "only errors  ");
    if (listing->is_unfolded)
        put_text(pen, ROLE_FAINT, "unfolded  ");
    if (listing->sort)
        put_format(pen, ROLE_FAINT, "sorted by %s  ", column_heading(listing->sort));
    if (listing->reverse)
        put_text(pen, ROLE_FAINT, "inverted  ");
}

/* The selected row's reason, where the table has no room for it. */
static void put_hidden_why(struct pen *pen, const struct page *page, const struct scene *scene)
{
    const struct listing *listing = &page->listing;
    const struct row *row = listing_selected(listing);
    struct error error;
    const struct column *why =
        row && listing->view != &findings_view ? column_named(listing->view, "why", &error) : NULL;
    struct cell cell;
    if (!why)
        return;
    table_cell(why, scene, *row, &cell);
    const char *text = cell_shown(&cell, UNIT_TEXT);
    if (cell.kind == CELL_TEXT && text_width(text) > listing->widths[why - listing->view->columns])
        put_format(pen, ROLE_STRONG, "%s  ", text);
}

static const char *position_text(char *text, size_t size, const struct page *page)
{
    const struct listing *listing = &page->listing;
    if (!listing->view)
        return text_format(text, size, "%s%s", page->scroll ? "↑" : "",
                           page->scroll + page->lines < page->length ? "↓ more" : "");
    if (!listing->rows.count)
        return "";
    return text_format(text, size, "%s%s%s of %s", listing->shift ? "← " : "",
                       listing->is_cut ? "→ more   " : "", figure_grouped(listing->cursor + 1).text,
                       figure_grouped(listing->rows.count).text);
}

static void draw_status(struct pen *pen, const struct ui *ui, const struct page *page)
{
    char text[96];
    const char *position = position_text(text, sizeof text, page);
    if (ui->prompt)
        put_prompt(pen, ui);
    else if (*ui->message)
        put_text(pen, ui->message_role, ui->message);
    else
        put_query(pen, page);
    if (!ui->prompt && !*ui->message)
        put_hidden_why(pen, page, ui->scene);
    if (pen_room(pen) > text_width(position))
        put_field(pen, ROLE_FAINT, position, pen_room(pen), ALIGN_RIGHT);
}

static void draw_dialog(const struct pen *screen, struct ui *ui)
{
    const int width = SMALLER(screen->width, DIALOG_WIDTH);
    struct pen ruler = {.grid = screen->grid, .width = width - FRAME_WIDTH};
    ui->dialog->draw(&ruler, ui);
    const int height = SMALLER(ruler.y + FRAME_HEIGHT, screen->height);
    const struct pen box = pen_within(screen, (screen->width - width) / 2,
                                      (screen->height - height + 1) / 2, width, height);
    struct pen inside = put_frame(&box, ui->dialog->title);
    ui->dialog->draw(&inside, ui);
    ui->dialog_was_read = ruler.y <= inside.height;
}

void ui_draw(struct ui *ui, struct grid *grid)
{
    const struct pen screen = pen_on(grid);
    struct page *page = ui_page(ui);
    struct pen header = pen_within(&screen, 0, 0, grid->width, grid->height);
    draw_header(&header, ui);
    const int bottom = LARGER(grid->height - FOOTER_LINES, header.y);
    const struct pen body = pen_within(&screen, 0, header.y, grid->width, bottom - header.y);
    page_draw(page, ui, &body);

    struct pen footer = pen_within(&screen, 1, bottom, grid->width - 2, FOOTER_LINES);
    draw_status(&footer, ui, page);
    end_line(&footer);
    if (ui->prompt) {
        put_key(&footer, "Enter", "Done");
        put_key(&footer, "Esc", "Cancel");
    } else if (ui->dialog) {
        put_key(&footer, "Esc", "Cancel");
        draw_dialog(&screen, ui);
    } else {
        draw_key_bar(&footer, ui);
    }
}
