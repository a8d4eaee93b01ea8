/* Actions that move: within a page, between panes, and through the fabric. */
#include <limits.h>

#include "ibtop/table/port_figures.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

static struct spot spot_here(struct ui *ui)
{
    return page_spot(ui_page(ui), ui->scene);
}

/* The port whose far end is meant, or NO_INDEX. */
static uint32_t far_end(struct ui *ui)
{
    const uint32_t port = spot_here(ui).port;
    return port == NO_INDEX ? NO_INDEX : port_at(ui->scene->model->topology, port)->peer;
}

static bool is_filtered(const struct listing *listing)
{
    return *listing->filter || listing->nonzero || listing->is_unfolded;
}

static struct place page_onward(const struct page *page, const struct scene *scene)
{
    struct row row;
    if (page->kind->open && page_row(page, scene, &row))
        return page->kind->open(scene, row);
    return place_of_spot(page_spot(page, scene));
}

bool has_onward(struct ui *ui)
{
    return page_onward(ui_page(ui), ui->scene).kind != NULL;
}

bool has_way_back(struct ui *ui)
{
    return ui->depth || is_filtered(&ui_page_as_is(ui)->listing);
}

bool has_far_end(struct ui *ui)
{
    return far_end(ui) != NO_INDEX;
}

bool has_node(struct ui *ui)
{
    return spot_here(ui).node != NO_INDEX && ui_page(ui)->kind != &node_page;
}

bool has_port(struct ui *ui)
{
    return spot_here(ui).port != NO_INDEX;
}

void go_by_line(struct ui *ui, int step)
{
    page_move(ui_page(ui), step);
}

void go_by_page(struct ui *ui, int step)
{
    struct page *page = ui_page(ui);
    page_move(page, (long)step * page->lines);
}

void go_to_end(struct ui *ui, int step)
{
    struct page *page = ui_page(ui);
    if (page->kind->view)
        listing_move(&page->listing, (long)step * (INT_MAX / 2));
    else
        page_move(page, (long)step * (INT_MAX / 2));
    page->listing.follows = step > 0;
}

void go_sideways(struct ui *ui, int step)
{
    struct page *page = ui_page(ui);
    struct listing *listing = &page->listing;
    if (page->kind->move)
        page->kind->move(page, step, 0);
    else if (step < 0 && listing->shift)
        listing->shift--;
    else if (step > 0 && listing->is_cut)
        listing->shift++;
}

/* Opens a node with the spot's port selected, or without one with its worst. */
static void open_node(struct ui *ui, struct spot spot)
{
    ui_open(ui, (struct place){&node_page, spot.node});
    struct listing *listing = &ui_page(ui)->listing;
    size_t best = 0;
    for (size_t i = 0; i < listing->rows.count; i++) {
        const uint32_t port = listing->rows.items[i].subject;
        const bool worse = port_health(ui->scene, port) >
                           port_health(ui->scene, listing->rows.items[best].subject);
        if (spot.port == NO_INDEX ? worse : port == spot.port)
            best = i;
    }
    listing_move(listing, (long)best);
}

void go_onward(struct ui *ui, int unused)
{
    (void)unused;
    const struct place place = page_onward(ui_page(ui), ui->scene);
    if (place.kind == &node_page)
        open_node(ui, (struct spot){place.subject, spot_here(ui).port});
    else
        ui_open(ui, place);
}

void go_back(struct ui *ui, int unused)
{
    (void)unused;
    struct page *page = ui_page_as_is(ui);
    if (!is_filtered(&page->listing)) {
        ui_back(ui);
        return;
    }
    *page->listing.filter = '\0';
    page->listing.nonzero = page->listing.is_unfolded = false;
    page->is_current = false;
}

void go_to_far_end(struct ui *ui, int unused)
{
    (void)unused;
    const uint32_t port = far_end(ui);
    if (ui_page(ui)->kind == &port_page)
        ui_open(ui, (struct place){&port_page, port});
    else
        open_node(ui, spot_of_port(ui->scene, port));
}

void go_to_node(struct ui *ui, int unused)
{
    (void)unused;
    open_node(ui, spot_here(ui));
}

static void toggle_page(struct ui *ui, const struct page_kind *kind)
{
    if (ui_page(ui)->kind == kind)
        ui_back(ui);
    else
        ui_open(ui, (struct place){kind, 0});
}

void go_to_hidden(struct ui *ui, int unused)
{
    (void)unused;
    toggle_page(ui, &hidden_page);
}

void go_to_help(struct ui *ui, int unused)
{
    (void)unused;
    toggle_page(ui, &help_page);
}
