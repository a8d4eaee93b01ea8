#include "pages.h"

#include "ibtop/base/text.h"
#include "ibtop/ui/ui.h"

enum { FEWEST_TABLE_LINES = 5, TABLE_STEP = 5 };

struct page page_at(struct place place)
{
    return (struct page){place.kind, place.subject, {.view = place.kind->view}, .lines = 1};
}

void page_free(struct page *page)
{
    free(page->listing.rows.items);
    free(page->lit);
    free(page->tiers.items);
    job_links_free(&page->links);
}

static bool page_exists(const struct page *page, const struct scene *scene)
{
    char name[PAGE_NAME_SIZE];
    return !page->kind->name || page->kind->name(scene, page->subject, name, sizeof name);
}

void page_refresh(struct page *page, const struct ui *ui)
{
    const struct page_kind *kind = page->kind;
    if (page->is_current || !kind->view)
        return;
    page->listing.rows.count = page->tiers.count = 0;
    if (!kind->list)
        kind->view->list(ui->scene, &page->listing.rows);
    else if (page_exists(page, ui->scene))
        kind->list(ui, page->subject, &page->listing.rows);
    if (kind->fold && !page->listing.is_unfolded && !*page->listing.filter)
        kind->fold(ui->scene, &page->listing.rows);
    if (kind->only_nonzero)
        table_refine(kind->view, ui->scene, &(struct query){.nonzero = true}, &page->listing.rows);
    listing_refine(&page->listing, ui->scene, !kind->keeps_order);
    if (kind->light) {
        free(page->lit);
        page->lit = allocate(ui->scene->model->topology->nodes.count + 1, sizeof *page->lit);
        kind->light(page, ui->scene);
    }
    page->is_current = true;
}

static void put_remark(const struct pen *pen, const char *text)
{
    struct pen inside = pen_within(pen, 3, 2, pen->width - 6, pen->height);
    put_paragraph(&inside, ROLE_FAINT, text);
}

static const char *why_empty(const struct page *page, const struct scene *scene)
{
    const struct model *model = scene->model;
    if (*page->listing.problem.text)
        return page->listing.problem.text;
    if (page->listing.unfiltered)
        return "No row passes the filter. Esc shows them all.";
    if (model->samples == 0)
        return "Waiting for the first sample…";
    if (!page->kind->view->is_local && *model->fabric_problem)
        return "The fabric cannot be read.";
    const char *why = page->kind->why_empty ? page->kind->why_empty(scene) : NULL;
    if (page->kind->view->problem && *page->kind->view->problem(model))
        return page->kind->view->problem(model);
    if (why && *why)
        return why;
    return page->kind->if_empty ? page->kind->if_empty : "There is nothing to list.";
}

static void draw_text(struct page *page, const struct ui *ui, const struct pen *pen)
{
    struct pen text = pen_column(pen, 1, pen->width - 2);
    page->lines = LARGER(pen->height, 1);
    page_move(page, 0);
    text.y = -page->scroll;
    page->kind->draw(&text, ui, page);
    page->length = text.y + page->scroll;
}

/* Returns the lines that it took. */
static int draw_above(const struct page *page, const struct ui *ui, const struct pen *pen)
{
    struct pen above = pen_within(pen, 1, 0, pen->width - 2, pen->height - FEWEST_TABLE_LINES);
    if (page->kind->draw)
        page->kind->draw(&above, ui, page);
    return SMALLER(above.y, above.height);
}

/* A short table leaves its room to the detail, in steps, so that a row more moves nothing. */
static int detail_height(const struct page *page, int room)
{
    const int least = room >= 2 * page->kind->detail_lines ? page->kind->detail_lines : 0;
    const int rows = (int)SMALLER(page->listing.unfiltered, (size_t)room);
    const int unused = room - (rows / TABLE_STEP + 1) * TABLE_STEP - 1;
    return LARGER(unused >= FEWEST_TABLE_LINES ? unused : 0, least);
}

static void draw_table(struct page *page, const struct ui *ui, const struct pen *pen)
{
    const struct page_kind *kind = page->kind;
    const struct row *row = listing_selected(&page->listing);
    const int top = draw_above(page, ui, pen), room = pen->height - top;
    const int below = row && kind->detail ? detail_height(page, room) : 0;
    const struct pen table = pen_within(pen, 0, top, pen->width, room - below);
    page->lines = LARGER(table.height - 1, 1);
    listing_draw(&page->listing, ui->scene, &table, kind->paint);
    if (!row)
        put_remark(&table, why_empty(page, ui->scene));
    if (below) {
        struct pen detail = pen_within(pen, 1, pen->height - below, pen->width - 2, below);
        kind->detail(&detail, ui->scene, *row);
    }
}

void page_draw(struct page *page, const struct ui *ui, const struct pen *pen)
{
    if (!page_exists(page, ui->scene))
        put_remark(pen, "It is not there at this moment. Esc goes back.");
    else if (page->kind->draw_rows && page->listing.rows.count)
        page->kind->draw_rows(page, ui, pen);
    else if (page->kind->view)
        draw_table(page, ui, pen);
    else
        draw_text(page, ui, pen);
}

void page_move(struct page *page, long lines)
{
    if (page->kind->move)
        page->kind->move(page, 0, lines);
    else if (page->kind->view)
        listing_move(&page->listing, lines);
    else
        page->scroll = (int)LARGER(SMALLER(page->scroll + lines, page->length - page->lines), 0);
}

bool page_row(const struct page *page, const struct scene *scene, struct row *row)
{
    const struct row *selected = listing_selected(&page->listing);
    *row = selected ? *selected : (struct row){page->subject, 0};
    return page->kind->view ? selected != NULL : page_exists(page, scene);
}

struct spot spot_of_port(const struct scene *scene, uint32_t port)
{
    return port == NO_INDEX ? NO_SPOT
                            : (struct spot){port_at(scene->model->topology, port)->node, port};
}

struct spot page_spot(const struct page *page, const struct scene *scene)
{
    const struct page_kind *kind = page->kind;
    struct row row;
    if (!page_row(page, scene, &row))
        return NO_SPOT;
    if (kind->locate)
        return kind->locate(scene, row);
    return kind->view && kind->view->port_of ? spot_of_port(scene, kind->view->port_of(scene, row))
                                             : NO_SPOT;
}

void put_fact(struct pen *pen, const char *label, const char *value)
{
    if (pen->x > 0 && text_width(label) + 1 + text_width(value) > pen_room(pen))
        end_line(pen);
    if (*label)
        put_format(pen, ROLE_FAINT, "%s ", label);
    put_text(pen, ROLE_TEXT, value);
    pen->x += 3;
}
