/* Actions that choose the rows and their order. */
#include <ctype.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/ui/actions.h"
#include "ibtop/ui/keys.h"

/* The listing, about to have its query changed. */
static struct listing *change_query(struct ui *ui)
{
    struct page *page = ui_page_as_is(ui);
    page->is_current = false;
    return &page->listing;
}

bool has_table(struct ui *ui)
{
    return ui_page_as_is(ui)->kind->view != NULL;
}

bool has_groups(struct ui *ui)
{
    return ui_page_as_is(ui)->kind->regrouped != NULL;
}

bool has_nonzero_filter(struct ui *ui)
{
    const struct page_kind *kind = ui_page_as_is(ui)->kind;
    return kind->view ? kind->view->is_nonzero && !kind->only_nonzero : kind->filters_errors;
}

static void search_typed(struct ui *ui)
{
    if (ui_page_as_is(ui)->kind->fold)
        change_query(ui)->is_unfolded = *ui->typed;
    struct listing *listing = &ui_page(ui)->listing;
    memcpy(ui->sought, ui->typed, sizeof ui->sought);
    ui->search_failed =
        *ui->sought && !listing_search(listing, ui->scene, ui->sought, listing->cursor, 1);
}

void rows_search(struct ui *ui, int unused)
{
    static const struct prompt_kind prompt = {"Search", .change = search_typed};
    (void)unused;
    ui_ask(ui, &prompt, "");
}

void rows_search_again(struct ui *ui, int step)
{
    struct listing *listing = &ui_page(ui)->listing;
    const size_t from = listing->cursor + (step > 0 ? 1 : listing->rows.count - 1);
    if (!*ui->sought)
        ui_say(ui, ROLE_FAINT, "Press / to search first.");
    else if (!listing_search(listing, ui->scene, ui->sought, from, step))
        ui_say(ui, ROLE_WARNING, "No row contains '%s'.", ui->sought);
}

static void filter_by_typed(struct ui *ui)
{
    memcpy(change_query(ui)->filter, ui->typed, sizeof ui->typed);
}

void rows_filter(struct ui *ui, int unused)
{
    static const struct prompt_kind prompt = {"Filter", .change = filter_by_typed};
    (void)unused;
    ui_ask(ui, &prompt, ui_page_as_is(ui)->listing.filter);
}

void rows_toggle_nonzero(struct ui *ui, int unused)
{
    (void)unused;
    change_query(ui)->nonzero ^= true;
}

/* Whoever sorts wants to see what comes first. */
static struct listing *change_order(struct ui *ui)
{
    struct listing *listing = change_query(ui);
    listing->follows = false;
    return listing;
}

void rows_sort_beside(struct ui *ui, int step)
{
    listing_sort_beside(change_order(ui), step);
}

void rows_invert(struct ui *ui, int unused)
{
    (void)unused;
    change_order(ui)->reverse ^= true;
}

void rows_regroup(struct ui *ui, int unused)
{
    (void)unused;
    struct page *page = ui_page_as_is(ui);
    page_free(page);
    *page = page_at((struct place){page->kind->regrouped, 0});
}

/* Choice 0 is the view's own order, and choice N is column N - 1. */
static void draw_sort_choices(struct pen *pen, const struct ui *ui)
{
    const struct view *view =
        (ui->depth ? &ui->trail[ui->depth - 1] : &ui->panes[ui->pane])->kind->view;
    pen->y = pen->height ? SMALLER(pen->height - 1 - (int)ui->choice, 0) : 0;
    for (size_t choice = 0; choice <= view->column_count; choice++) {
        const struct column *column = choice ? &view->columns[choice - 1] : NULL;
        pen->selected = choice == ui->choice;
        put_text(pen, ROLE_KEY, pen->selected ? "› " : "  ");
        put_field(pen, ROLE_STRONG, column ? column_heading(column) : "(usual)", 16, ALIGN_LEFT);
        put_field(pen, ROLE_TEXT, column ? column->meaning : "the page's own order", pen_room(pen),
                  ALIGN_LEFT);
        end_line(pen);
    }
}

/* The next choice whose heading starts with this letter, or else the same one. */
static size_t choice_by_letter(const struct view *view, size_t choice, int letter)
{
    for (size_t step = 0; step < view->column_count; step++) {
        const size_t column = (choice + step) % view->column_count;
        if (tolower((unsigned char)*column_heading(&view->columns[column])) == tolower(letter))
            return column + 1;
    }
    return choice;
}

static void press_in_sort_choices(struct ui *ui, int key)
{
    const struct view *view = ui_page_as_is(ui)->kind->view;
    if (key == PRESS_DOWN || key == 'j')
        ui->choice = ui->choice == view->column_count ? 0 : ui->choice + 1;
    else if (key == PRESS_UP || key == 'k')
        ui->choice = ui->choice ? ui->choice - 1 : view->column_count;
    else if (key == PRESS_ENTER)
        change_order(ui)->sort = ui->choice ? &view->columns[ui->choice - 1] : NULL;
    else if (key < PRESS_BACKSPACE)
        ui->choice = choice_by_letter(view, ui->choice, key);
    if (key == PRESS_ENTER || key == PRESS_ESCAPE || key == 'q')
        ui->dialog = NULL;
}

const struct dialog_kind sort_dialog = {"Sort by: arrows or a first letter, then Enter",
                                        draw_sort_choices, press_in_sort_choices};

void rows_choose_sort(struct ui *ui, int unused)
{
    (void)unused;
    const struct listing *listing = &ui_page(ui)->listing;
    ui->choice = listing->sort ? (size_t)(listing->sort - listing->view->columns) + 1 : 0;
    ui_open_dialog(ui, &sort_dialog);
}
