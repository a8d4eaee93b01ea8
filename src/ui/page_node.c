/* One node: a map of its ports, then the ports as a table. */
#include <inttypes.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

static bool name_node(const struct scene *scene, uint32_t node, char *text, size_t size)
{
    const struct topology *topology = scene->model->topology;
    return node < topology->nodes.count &&
           text_format(text, size, "%s", node_at(topology, node)->label);
}

static void list_node_ports(const struct ui *ui, uint32_t index, row_list *rows)
{
    const struct model *model = ui->scene->model;
    FOR_EACH_PORT (port, model->topology, index)
        if (model_shows(model, port))
            VECTOR_PUSH(rows, (struct row){port, 0});
}

static void put_map_entry(struct pen *pen, const struct scene *scene, uint32_t port, int digits)
{
    const int number = port_at(scene->model->topology, port)->number;
    const bool shown = model_shows(scene->model, port);
    const enum health health = shown ? port_health(scene, port) : HEALTH_FINE;
    const enum role role = shown ? health_role(health) : ROLE_BORDER;
    put_format(pen, health == HEALTH_FINE ? ROLE_FAINT : role, "%*d", digits, number);
    put_character(pen, role, !shown ? L'·' : health == HEALTH_FINE ? L'■' : health_mark(health));
}

static void put_port_map(struct pen *pen, const struct scene *scene, const struct node *node,
                         const struct row *selected)
{
    const int digits = node->port_count > 99 ? 3 : 2, width = digits + 2;
    const int most = LARGER((pen->width + 1) / width, 1);
    const int lines = (node->port_count + most - 1) / most;
    const int each = lines ? (node->port_count + lines - 1) / lines : 1;
    for (int i = 0; i < node->port_count; i++) {
        const uint32_t port = node->first_port + (uint32_t)i;
        pen->x = i % each * width;
        pen->selected = selected && selected->subject == port;
        put_map_entry(pen, scene, port, digits);
        pen->selected = false;
        if (i % each == each - 1 || i + 1 == node->port_count)
            end_line(pen);
    }
}

static void draw_node(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct topology *topology = ui->scene->model->topology;
    const struct node *node = node_at(topology, page->subject);
    char text[32];
    put_fact(pen, node_kind_name(node->kind), node->name);
    put_fact(pen, "GUID", text_format(text, sizeof text, "0x%016" PRIx64, node->guid));
    if (node->port_count && port_at(topology, node->first_port)->lid)
        put_fact(pen, "LID",
                 text_format(text, sizeof text, "%u", port_at(topology, node->first_port)->lid));
    end_line(pen);
    const struct finding *finding = diagnosis_of_node(ui->scene->diagnosis, page->subject);
    if (finding && finding->end.port == NO_INDEX)
        put_finding(pen, ui->scene, finding);
    if (node->port_count < 2)
        return;
    pen->y += pen->height > 20;
    put_port_map(pen, ui->scene, node, listing_selected(&page->listing));
    pen->y += pen->height > 20;
}

const struct page_kind node_page = {
    "Node",
    &ports_view,
    .name = name_node,
    .list = list_node_ports,
    .keeps_order = true,
    .draw = draw_node,
    .detail = put_port_detail,
    .if_empty = "None of its ports is read.",
    .reads_node = true,
};

static struct spot locate_node(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct spot){row.subject, NO_INDEX};
}

const struct page_kind nodes_pane = {"Nodes", &nodes_view, .locate = locate_node};
