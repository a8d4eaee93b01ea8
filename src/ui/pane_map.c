/* The map: tiers as rows, and switches as cells. */
#include <limits.h>
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/model/planes.h"
#include "ibtop/table/route_views.h"
#include "ibtop/table/tiers.h"
#include "ibtop/ui/actions.h"
#include "ibtop/ui/names.h"
#include "pages.h"

/* A cell is the cursor's place and a mark, and where all fit a blank and a name. */
enum { BARE_CELL = 2, BEFORE_NAME = 3, SHORTEST_NAME = 8, LEAST_DETAIL = 3, LEAST_MAP = 3 };
enum { MOST_PORTS_WALKED = 5000000 };

/* The first is by findings, and the others follow enum switch_figure. */
static const struct colouring {
    const char *title, *legend;
    enum role role;
} colourings[] = {
    {"findings", "□ none  ◆ note  ▲ warning  ● critical"},
    {"load", "□ idle  ▁▃▅█ busiest port, to 100%", ROLE_TRANSMIT},
    {"wait", "□ none  ▁▃▅█ worst port, to 100%", ROLE_WAIT},
    {"errors", "□ none  ▂ 1  ▄ 100  ▆ 10k  █ 1M new", ROLE_CRITICAL},
};

struct point {
    int x, y;      /* in cells and lines */
    bool is_first; /* of its tier */
};

static uint32_t top_tier(const row_list *rows)
{
    uint32_t top = 0;
    for (size_t i = 0; i < rows->count; i++)
        top = LARGER(top, rows->items[i].part);
    return top;
}

/* Gives each row its place, with a line above each tier. Returns the number of lines. */
static int lay_out(const row_list *rows, int across, struct point *points)
{
    int lines = 0;
    for (uint32_t tier = top_tier(rows) + 1; tier-- > 0;) {
        int count = 0;
        for (size_t i = 0; i < rows->count; i++)
            if (rows->items[i].part == tier) {
                points[i] = (struct point){count % across, lines + 1 + count / across, !count};
                count++;
            }
        lines += count ? 2 + (count - 1) / across : 0;
    }
    return lines;
}

/* To the cell that is nearest to the goal, of those that lie in its direction. */
static void move_cursor(struct page *page, long right, long down)
{
    struct listing *listing = &page->listing;
    const long across = LARGER(page->across, 1), step = down * across + right;
    if (!listing->rows.count)
        return;
    struct point *points = allocate(listing->rows.count, sizeof *points);
    lay_out(&listing->rows, (int)across, points);
    const struct point from = points[listing->cursor];
    size_t best = listing->cursor;
    long least = LONG_MAX;
    for (size_t i = 0; i < listing->rows.count; i++) {
        const long x = points[i].x - from.x, y = points[i].y - from.y;
        const long way = down ? y : y * across + x;
        const long miss = down ? labs(y - down) * across + labs(x) : labs(way);
        if (way && (way > 0) == (step > 0) && miss < least) {
            least = miss;
            best = i;
        }
    }
    listing_move(listing, (long)best - (long)listing->cursor);
    free(points);
}

static void put_mark(struct pen *pen, const struct ui *ui, struct row row)
{
    if (!ui->colouring) {
        const enum health health = switches_view.health(ui->scene, row);
        put_character(pen, health == HEALTH_FINE ? ROLE_FINE : health_role(health),
                      health == HEALTH_FINE ? L'□' : health_mark(health));
        return;
    }
    const enum switch_figure figure = (enum switch_figure)(ui->colouring - 1);
    struct cell cell = {0};
    cell_switch_figure(&cell, ui->scene, row.subject, figure);
    if (cell.kind == CELL_EMPTY) {
        put_character(pen, ROLE_UNKNOWN, '?');
    } else if (cell.real > 0) {
        const double level = figure == SWITCH_ERRORS ? 1 + log10(cell.real) : 8 * cell.real;
        put_character(pen, colourings[ui->colouring].role, L"▁▂▃▄▅▆▇█"[(int)fmin(level, 7)]);
    } else {
        put_character(pen, ROLE_FAINT, L'□');
    }
}

static void put_tier_rule(struct pen *pen, struct page *page, const struct model *model,
                          uint32_t number)
{
    while (page->tiers.count <= number) {
        const struct tier next = tier_figures(model, (uint32_t)page->tiers.count);
        VECTOR_PUSH(&page->tiers, next);
    }
    const struct tier tier = page->tiers.items[number];
    char text[160];
    if (number)
        text_format(text, sizeof text, "Tier %u", number);
    else
        text_format(text, sizeof text, "Tier unknown");
    text_append(text, sizeof text, ": %s switch%s", figure_grouped(tier.switches).text,
                tier.switches == 1 ? "" : "es");
    if (tier.down_gbps > 0)
        text_append(text, sizeof text, ", %s down", figure_bit_rate(tier.down_gbps).text);
    if (tier.up_gbps > 0)
        text_append(text, sizeof text, ", %s up (%.2f:1)", figure_bit_rate(tier.up_gbps).text,
                    tier.oversubscription);
    if (!isnan(tier.mean_load))
        text_append(text, sizeof text, ", load %s", figure_of(tier.mean_load, UNIT_SHARE).text);
    put_rule(pen, text);
}

static void put_legend(struct pen *pen, const struct ui *ui, const struct page *page)
{
    put_text(pen, ROLE_FAINT, "By ");
    put_text(pen, ROLE_STRONG, colourings[ui->colouring].title);
    put_format(pen, ROLE_FAINT, "   %s  ? unknown%s", colourings[ui->colouring].legend,
               page->lights_leaves ? "  · not its leaf"
               : page->lit         ? "  · not crossed"
                                   : "");
    end_line(pen);
}

static void put_selected(struct pen *pen, const struct scene *scene, struct row row)
{
    static const char *const titles[] = {"load", "wait", "new errors"};
    char label[NAME_SIZE];
    put_format(pen, ROLE_TITLE, "%s   ", box_label(label, scene->model->topology, row.subject));
    for (enum switch_figure figure = 0; figure < COUNT_OF(titles); figure++) {
        struct cell cell = {0};
        cell_switch_figure(&cell, scene, row.subject, figure);
        put_fact(pen, titles[figure],
                 cell_shown(&cell, figure == SWITCH_ERRORS ? UNIT_COUNT : UNIT_SHARE));
    }
    end_line(pen);
    const struct finding *finding = finding_of_switch(scene, row.subject);
    if (!finding)
        return;
    const enum health health = switches_view.health(scene, row);
    put_character(pen, health_role(health), health_mark(health));
    put_format(pen, health_role(health), " %s ", finding->type->name);
    put_format(pen, ROLE_TEXT, "%s: %s", finding->end.label, finding->brief);
}

/* The widest cell with which the whole map fits. `names` stays empty if they have no room. */
static int fit_cells(const struct pen *pen, const struct topology *topology, const row_list *rows,
                     struct point *points, name_list *names)
{
    int longest = 0;
    if (rows->count * BEFORE_NAME > (size_t)pen->width * (size_t)pen->height)
        return BARE_CELL;
    for (size_t i = 0; i < rows->count; i++) {
        char label[NAME_SIZE];
        box_label(label, topology, rows->items[i].subject);
        longest = LARGER(longest, text_width(label));
        VECTOR_PUSH(names, name_shortened(label, NAME_SIZE, NULL));
    }
    for (int name = longest; name >= SMALLER(longest, SHORTEST_NAME); name--) {
        const int width = BEFORE_NAME + name + 1;
        if (width <= pen->width && lay_out(rows, pen->width / width, points) <= pen->height)
            return width;
    }
    names->count = 0;
    return BARE_CELL;
}

/* Returns the lines that it took. */
static int put_cells(struct page *page, const struct ui *ui, struct pen pen)
{
    const struct listing *listing = &page->listing;
    const row_list *rows = &listing->rows;
    struct point *points = allocate(rows->count, sizeof *points);
    name_list names = {0};
    const int width = fit_cells(&pen, ui->scene->model->topology, rows, points, &names);
    page->across = LARGER(pen.width / width, 1);
    page->lines = LARGER(pen.height, 1);
    page->length = lay_out(rows, page->across, points);
    const int line = points[listing->cursor].y;
    page->scroll = SMALLER(page->scroll, SMALLER(line - 1, page->length - page->lines));
    page->scroll = LARGER(page->scroll, LARGER(line + 1 - page->lines, 0));
    for (size_t i = 0; i < rows->count; i++) {
        const struct row row = rows->items[i];
        pen.y = points[i].y - page->scroll;
        if (points[i].is_first) {
            struct pen rule = pen_column(&pen, 0, pen.width);
            rule.y--;
            put_tier_rule(&rule, page, ui->scene->model, row.part);
        }
        if (pen.y < 0 || pen.y >= pen.height)
            continue;
        const bool is_dark =
            page->lit && !page->lit[row.subject] && (!page->lights_leaves || row.part <= 1);
        struct pen cell = pen_column(&pen, points[i].x * width, width);
        cell.selected = i == listing->cursor;
        put_character(&cell, ROLE_KEY, cell.selected ? L'›' : ' ');
        if (is_dark)
            put_character(&cell, ROLE_BORDER, L'·');
        else
            put_mark(&cell, ui, row);
        if (names.count)
            put_format(&cell,
                       is_dark     ? ROLE_BORDER
                       : page->lit ? ROLE_STRONG
                                   : ROLE_TEXT,
                       " %s",
                       name_shortened(names.items[i].text, width - BEFORE_NAME - 1, &names).text);
    }
    free(names.items);
    free(points);
    return SMALLER(page->length, pen.height);
}

static void draw_map(struct page *page, const struct ui *ui, const struct pen *whole)
{
    struct pen pen = pen_column(whole, 1, whole->width - 2);
    put_legend(&pen, ui, page);
    const int room = pen.height - pen.y;
    const int height = room >= LEAST_MAP + LEAST_DETAIL ? room - LEAST_DETAIL : room;
    pen.y += put_cells(page, ui, pen_within(&pen, 0, pen.y, pen.width, height));
    put_rule(&pen, page->scroll + page->lines < page->length ? "↓ more"
                   : page->scroll                            ? "↑ more"
                                                             : "");
    put_selected(&pen, ui->scene, *listing_selected(&page->listing));
}

/* Of an XDR box, the chip that has the finding. */
static struct spot locate_switch(const struct scene *scene, struct row row)
{
    const struct finding *finding = finding_of_switch(scene, row.subject);
    FOR_EACH_CHIP (chip, scene->model->topology, row.subject)
        if (diagnosis_of_node(scene->diagnosis, chip) == finding)
            return (struct spot){chip, NO_INDEX};
    return NO_SPOT;
}

static void light_port(struct page *page, const struct topology *topology, uint32_t port)
{
    page->lit[box_of(topology, port_at(topology, port)->node)] = true;
}

/* Returns how many there are. */
static size_t light_leaves(struct page *page, const struct scene *scene,
                           const struct job_figures *job)
{
    const struct topology *topology = scene->model->topology;
    for (size_t i = 0; i < job->hosts.count; i++) {
        const index_list *rails = &scene->diagnosis->cluster.hosts.items[job->hosts.items[i]].rails;
        for (size_t rail = 0; rail < rails->count; rail++)
            if (mutual_peer(topology, rails->items[rail]) != NO_INDEX)
                light_port(page, topology, mutual_peer(topology, rails->items[rail]));
    }
    size_t count = 0;
    for (size_t node = 0; node < topology->nodes.count; node++)
        count += page->lit[node];
    return count;
}

/* Following a job's routes passes every port once for each of its leaves: too slow for a key. */
static void light_job(struct page *page, const struct scene *scene)
{
    const struct topology *topology = scene->model->topology;
    const struct job_figures *job = cluster_job(&scene->diagnosis->cluster, page->subject);
    page->lights_leaves =
        job && light_leaves(page, scene, job) * topology->ports.count > MOST_PORTS_WALKED;
    if (!job || page->lights_leaves)
        return;
    job_links_update(&page->links, scene->diagnosis, job);
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (page->links.has_port[port])
            light_port(page, topology, port);
}

static void light_path(struct page *page, const struct scene *scene)
{
    const struct path_interest path = page->kind->path(page->subject);
    rail_list rails = {0};
    row_list hops = {0};
    path_between(scene->model->topology, path.from, path.to, path.whole_hosts, &rails);
    path_list(scene, &rails, &hops);
    for (size_t i = 0; i < hops.count; i++)
        light_port(page, scene->model->topology, hops.items[i].subject);
    free(hops.items);
    free(rails.items);
}

static bool name_job(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct job_figures *job = cluster_job(&scene->diagnosis->cluster, id);
    return job && text_format(text, size, "Map of job %s", job->job->id);
}

#define MAP                                                                                 \
    "Map", &switches_view, .keeps_order = true, .draw_rows = draw_map, .move = move_cursor, \
                           .locate = locate_switch, .if_empty = "This fabric has no switch."

const struct page_kind map_pane = {MAP};
static const struct page_kind job_map = {MAP, .light = light_job, .name = name_job};
static const struct page_kind port_path_map = {MAP, .light = light_path, .path = port_path};
static const struct page_kind host_path_map = {MAP, .light = light_path, .path = host_path};

static struct place lit_map_of(const struct page *page, const struct scene *scene)
{
    struct row row;
    if (page->kind->light)
        return NOWHERE;
    if (page->kind->path)
        return (struct place){page->kind->path == host_path ? &host_path_map : &port_path_map,
                              page->subject};
    if (page->kind == &job_page)
        return (struct place){&job_map, page->subject};
    if (page->kind == &jobs_pane && page_row(page, scene, &row))
        return (struct place){&job_map, row.subject};
    return NOWHERE;
}

bool has_map(struct ui *ui)
{
    return ui_page_as_is(ui)->kind->view == &switches_view;
}

void go_to_map(struct ui *ui, int unused)
{
    (void)unused;
    const struct place lit = lit_map_of(ui_page(ui), ui->scene);
    if (lit.kind) {
        ui_open(ui, lit);
        return;
    }
    for (size_t i = 0; i < ui->pane_count; i++)
        if (ui->panes[i].kind == &map_pane)
            ui_show_pane(ui, i);
}

void colour_map(struct ui *ui, int unused)
{
    (void)unused;
    ui->colouring = (ui->colouring + 1) % COUNT_OF(colourings);
}
