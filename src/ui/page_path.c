/* The route between two ends, there and back. The subject is their two LIDs. */
#include "ibtop/base/text.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/route_views.h"
#include "ibtop/ui/actions.h"
#include "pages.h"

static const struct page_kind port_path_page, host_path_page;

static struct place place_between(const struct page_kind *kind, uint16_t from, uint16_t to)
{
    return from && to && from != to ? (struct place){kind, (uint32_t)from << 16 | to} : NOWHERE;
}

struct place place_of_path(uint16_t from, uint16_t to)
{
    return place_between(&port_path_page, from, to);
}

struct path_interest port_path(uint32_t subject)
{
    return (struct path_interest){(uint16_t)(subject >> 16), (uint16_t)subject};
}

struct path_interest host_path(uint32_t subject)
{
    return (struct path_interest){(uint16_t)(subject >> 16), (uint16_t)subject, true};
}

/* NULL if nobody holds the LID. */
static const char *name_end(const struct scene *scene, uint16_t lid, bool whole_host)
{
    const uint32_t port = topology_find_lid(scene->model->topology, lid);
    if (port == NO_INDEX)
        return NULL;
    const struct host *host =
        cluster_host(&scene->diagnosis->cluster, port_at(scene->model->topology, port)->node);
    return whole_host && host ? host->name : node_of_port(scene->model->topology, port)->label;
}

static bool name_path(const struct scene *scene, struct path_interest path, char *text, size_t size)
{
    const char *from = name_end(scene, path.from, path.whole_hosts);
    const char *to = name_end(scene, path.to, path.whole_hosts);
    return from && to && text_format(text, size, "%s ↔ %s", from, to);
}

static bool name_ports(const struct scene *scene, uint32_t subject, char *text, size_t size)
{
    return name_path(scene, port_path(subject), text, size);
}

static bool name_hosts(const struct scene *scene, uint32_t subject, char *text, size_t size)
{
    return name_path(scene, host_path(subject), text, size);
}

static void list_path(const struct scene *scene, struct path_interest path, row_list *rows)
{
    rail_list rails = {0};
    path_between(scene->model->topology, path.from, path.to, path.whole_hosts, &rails);
    path_list(scene, &rails, rows);
    free(rails.items);
}

static void list_of_ports(const struct ui *ui, uint32_t subject, row_list *rows)
{
    list_path(ui->scene, port_path(subject), rows);
}

static void list_of_hosts(const struct ui *ui, uint32_t subject, row_list *rows)
{
    list_path(ui->scene, host_path(subject), rows);
}

/* The table is in the order of the hops, so its worst row may be out of sight. */
static void draw_verdict(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const row_list *rows = &page->listing.rows;
    enum health worst = HEALTH_FINE;
    struct cell why = {0}, label = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const enum health health = path_view.health(ui->scene, rows->items[i]);
        if (health <= worst)
            continue;
        worst = health;
        table_cell(column_named(&path_view, "why", NULL), ui->scene, rows->items[i], &why);
        table_cell(column_named(&path_view, "label", NULL), ui->scene, rows->items[i], &label);
    }
    if (worst == HEALTH_FINE) {
        put_text(pen, ROLE_FINE, "No fault on these hops");
    } else {
        put_character(pen, health_role(worst), health_mark(worst));
        put_format(pen, health_role(worst), " The worst hop is %s", label.text);
        if (why.kind == CELL_TEXT)
            put_format(pen, ROLE_TEXT, ": %s", why.text);
    }
    end_line(pen);
}

static void put_hop_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    if (hop_has_exit(hop_of_row(row).fate))
        put_port_detail(pen, scene, row);
    else
        put_finding(pen, scene,
                    diagnosis_of_node(scene->diagnosis, spot_of_port(scene, row.subject).node));
}

static struct spot locate_hop(const struct scene *scene, struct row row)
{
    return (struct spot){spot_of_port(scene, row.subject).node, path_view.port_of(scene, row)};
}

#define PATH_PAGE                                                                            \
    "Path", &path_view, .keeps_order = true, .draw = draw_verdict, .detail = put_hop_detail, \
                        .locate = locate_hop, .hurries_quality = true,                       \
                        .if_empty = "The two ends are the same."

static const struct page_kind port_path_page = {PATH_PAGE, .name = name_ports,
                                                .list = list_of_ports, .path = port_path};
static const struct page_kind host_path_page = {PATH_PAGE, .name = name_hosts,
                                                .list = list_of_hosts, .path = host_path};

/* On a host's cable, the host is the likelier end. */
static uint32_t starting_port(struct ui *ui)
{
    const struct topology *topology = ui->scene->model->topology;
    const struct page *page = ui_page(ui);
    struct spot spot = page_spot(page, ui->scene);
    struct row row;
    if (page->kind->view == &hosts_view && page_row(page, ui->scene, &row))
        spot.node = row.subject;
    if (spot.node == NO_INDEX)
        return NO_INDEX;
    const uint32_t peer = spot.port == NO_INDEX ? NO_INDEX : mutual_peer(topology, spot.port);
    if (peer != NO_INDEX && is_switch(topology, spot.node) &&
        node_of_port(topology, peer)->kind == NODE_ADAPTER)
        return peer;
    if (spot.port != NO_INDEX)
        return spot.port;
    FOR_EACH_PORT (port, topology, spot.node)
        if (port_at(topology, port)->cabled)
            return port;
    return NO_INDEX;
}

/* A host's name asks for all rails, and any other for one port's path. */
static void open_typed_path(struct ui *ui)
{
    const struct topology *topology = ui->scene->model->topology;
    const char *name = text_trim(ui->typed);
    char lid[16];
    struct error error;
    rail_list rails = {0};
    if (!*name)
        return;
    if (path_resolve(topology, text_format(lid, sizeof lid, "%zu", ui->choice), name, &rails,
                     &error))
        ui_open(ui, place_between(topology_find_host(topology, name) == NO_INDEX ? &port_path_page
                                                                                 : &host_path_page,
                                  rails.items[0].from.lid, rails.items[0].to.lid));
    else
        ui_say(ui, ROLE_WARNING, "%s", error.text);
    free(rails.items);
}

bool has_path(struct ui *ui)
{
    const struct topology *topology = ui->scene->model->topology;
    const uint32_t port = starting_port(ui);
    return port != NO_INDEX && port_at(topology, port)->lid;
}

void go_to_path(struct ui *ui, int unused)
{
    static const struct prompt_kind prompt = {"Path from here to (a host or node)",
                                              .accept = open_typed_path};
    const struct topology *topology = ui->scene->model->topology;
    (void)unused;
    ui->choice = port_at(topology, starting_port(ui))->lid;
    ui_ask(ui, &prompt, "");
}
