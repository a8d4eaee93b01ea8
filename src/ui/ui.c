/* Where the user is: the pane, the trail of pages, and what lies over them. */
#include "ibtop/ui/ui.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/host_views.h"

#define MESSAGE_TIME (6 * SECOND)

/* On a host that has no fabric, the first screen is the first that has something to show. */
static void choose_first_pane(struct ui *ui)
{
    const struct model *model = ui->scene->model;
    if (ui->pane_was_chosen || !*model->fabric_problem || model->topology->ports.count)
        return;
    const bool has_ranks = model->host->sample->is_merged && model->host->sample->ranks.count;
    for (size_t i = ui->pane_count; i-- > 0;)
        if (has_ranks ? ui->panes[i].kind->view == &ranks_view : ui->panes[i].kind->view->is_local)
            ui->pane = i;
}

void ui_set_scene(struct ui *ui, const struct scene *scene)
{
    ui->scene = scene;
    for (size_t i = 0; i < ui->pane_count; i++)
        ui->panes[i].is_current = false;
    for (size_t i = 0; i < ui->depth; i++)
        ui->trail[i].is_current = false;
    if (clock_monotonic() - ui->message_at > MESSAGE_TIME)
        *ui->message = '\0';
    choose_first_pane(ui);
}

struct page *ui_page_as_is(struct ui *ui)
{
    return ui->depth ? &ui->trail[ui->depth - 1] : &ui->panes[ui->pane];
}

struct page *ui_page(struct ui *ui)
{
    struct page *page = ui_page_as_is(ui);
    page_refresh(page, ui);
    return page;
}

void ui_show_pane(struct ui *ui, size_t pane)
{
    while (ui->depth)
        ui_back(ui);
    ui->pane = pane;
    ui->clears_lanes = false;
    ui->pane_was_chosen = true;
}

void ui_open(struct ui *ui, struct place place)
{
    struct listing *listing = &ui_page(ui)->listing;
    if (place.kind->name)
        listing_move(listing, 0); /* so that Esc comes back to the same row */
    if (ui->depth == MOST_TRAIL) {
        page_free(&ui->trail[0]);
        memmove(ui->trail, ui->trail + 1, --ui->depth * sizeof *ui->trail);
    }
    ui->trail[ui->depth++] = page_at(place);
    ui->clears_lanes = false;
    ui->pane_was_chosen = true;
}

void ui_back(struct ui *ui)
{
    page_free(&ui->trail[--ui->depth]);
}

void ui_ask(struct ui *ui, const struct prompt_kind *prompt, const char *text)
{
    ui->prompt = prompt;
    ui->search_failed = false;
    text_format(ui->typed, sizeof ui->typed, "%s", text);
}

void ui_open_dialog(struct ui *ui, const struct dialog_kind *dialog)
{
    ui->dialog = dialog;
    ui->dialog_was_read = false;
}

struct interest ui_interest(struct ui *ui)
{
    const struct page *page = ui_page(ui);
    const struct spot spot = page_spot(page, ui->scene);
    struct interest interest = {
        .node = page->kind->reads_node ? spot.node : NO_INDEX,
        .port = page->kind->reads_port ? spot.port : NO_INDEX,
        .clears_lanes = ui->clears_lanes && !ui->circumstances.paused && !ui->circumstances.in_past,
        .quality = page->kind->hurries_quality ? QUALITY_ON_SCREEN : QUALITY_IN_TURN,
        .path = page->kind->path ? page->kind->path(page->subject) : (struct path_interest){0},
    };
    const struct listing *listing = &page->listing;
    const size_t end =
        SMALLER(listing->top + SMALLER((size_t)page->lines, MOST_LANE_PORTS), listing->rows.count);
    for (size_t i = listing->top; page->kind->reads_lanes && i < end; i++)
        interest.lane_ports[interest.lane_port_count++] = listing->rows.items[i].subject;
    return interest;
}

void ui_say(struct ui *ui, enum role role, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(ui->message, sizeof ui->message, format, values);
    va_end(values);
    ui->message_role = role;
    ui->message_at = clock_monotonic();
}
