#include "ibtop/table/port_columns.h"

#include <string.h>

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/panel.h"
#include "ibtop/model/planes.h"

static uint32_t end_for(const struct topology *topology, uint32_t port, int field)
{
    return port != NO_INDEX && field & OF_PEER ? port_at(topology, port)->peer : port;
}

void cell_node(struct cell *cell, const struct scene *scene, uint32_t node_index, int field)
{
    if (node_index == NO_INDEX)
        return;
    const struct node *node = node_at(scene->model->topology, node_index);
    if (field == PORT_GUID)
        cell_guid(cell, node->guid);
    else if (field == PORT_NODE)
        cell_text(cell, node->name);
    else if (field == PORT_LABEL)
        cell_text(cell, node->label);
    else if (field == PORT_KIND)
        cell_text(cell, node_kind_name(node->kind));
}

static void cell_unless_zero(struct cell *cell, unsigned value)
{
    cell_count(cell, (struct count){value, value != 0});
}

/* A link that is down has no width and no speed. */
static void cell_link(struct cell *cell, const struct port *port, int field)
{
    char text[RATE_TEXT_SIZE];
    const struct link_rate rate = port_is_up(port) ? port->rate : (struct link_rate){0};
    if (field == PORT_STATE || (field == PORT_RATE && port->state != LINK_ACTIVE))
        cell_text(cell, link_state_name(port->state));
    else if (field == PORT_SPEED)
        cell_text(cell, link_speed_name(rate.speed));
    else if (field == PORT_RATE_GBPS)
        cell_real(cell, link_gbps(rate));
    else if (rate.lanes && field == PORT_WIDTH)
        cell_format(cell, "%ux", rate.lanes);
    else if (rate.lanes)
        cell_text(cell, link_rate_text(text, rate));
}

void cell_port(struct cell *cell, const struct scene *scene, uint32_t port_index, int field)
{
    const struct topology *topology = scene->model->topology;
    const uint32_t index = end_for(topology, port_index, field);
    const bool whole = field & OF_CABLE;
    field &= ~(OF_PEER | OF_CABLE);
    if (index == NO_INDEX)
        return;
    const struct port *port = port_at(topology, index);
    char label[PORT_LABEL_SIZE];
    if (field == PORT_NUMBER)
        cell_integer(cell, port->number);
    else if (field == PORT_LABEL)
        cell_text(cell, (whole ? cable_label : port_label)(label, topology, index));
    else if (whole && field == PORT_RATE_GBPS)
        cell_real(cell, cable_capacity_gbps(topology, index));
    else if (whole && field >= PORT_STATE && field < PORT_RATE_GBPS)
        cell_link(cell, (struct port[]){cable_end(topology, index)}, field);
    else if (field == PORT_LID)
        cell_unless_zero(cell, port->lid);
    else if (field == PORT_MTU)
        cell_unless_zero(cell, port->mtu);
    else if (field == PORT_VL_COUNT)
        cell_unless_zero(cell, port->vl_count);
    else if (field >= PORT_STATE)
        cell_link(cell, port, field);
    else
        cell_node(cell, scene, port->node, field);
}

void fill_port(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    cell_port(cell, scene, row.subject, row.part == WHOLE_CABLE ? field | OF_CABLE : field);
}

void fill_panel(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct topology *topology = scene->model->topology;
    char panel[PANEL_SIZE];
    cell_text(cell, port_panel(panel, topology, end_for(topology, row.subject, field)));
}

void fill_location(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct topology *topology = scene->model->topology;
    const uint32_t port = end_for(topology, row.subject, field);
    if (port != NO_INDEX && scene->diagnosis)
        cell_text(cell, plan_location(scene->diagnosis->plan, node_of_port(topology, port)->guid));
}

bool location_may_contain(const struct scene *scene, const char *text)
{
    (void)text;
    return scene->diagnosis && scene->diagnosis->plan &&
           scene->diagnosis->plan->located_by_guid.count;
}

bool panel_may_contain(const struct scene *scene, const char *text)
{
    (void)scene;
    return !text[strspn(text, "0123456789/Ll")];
}

void fill_plane(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    cell_unless_zero(cell, port_at(scene->model->topology, row.subject)->plane);
}

struct row cable_row(const struct scene *scene, uint32_t port)
{
    return (struct row){port, port_at(scene->model->topology, port)->plane ? WHOLE_CABLE : 0};
}

/* Links that are not active, then the slowest. */
static uint64_t rank_rate(const struct port *port)
{
    const double gbps = link_gbps(port->rate);
    if (port->state != LINK_ACTIVE)
        return port->state;
    return gbps > 0 ? (uint64_t)gbps << 8 | port->rate.lanes : NO_RANK;
}

uint64_t rank_port(const struct scene *scene, struct row row, int field)
{
    const struct topology *topology = scene->model->topology;
    const uint32_t index = end_for(topology, row.subject, field);
    if (index == NO_INDEX)
        return NO_RANK;
    const struct port *port = port_at(topology, index);
    const struct port end = row.part == WHOLE_CABLE ? cable_end(topology, index) : *port;
    switch (field & ~OF_PEER) {
    case PORT_GUID:
        return node_at(topology, port->node)->guid;
    case PORT_NODE:
        return scene->model->order->ranks[BY_NAME][port->node];
    case PORT_LABEL:
        return (uint64_t)scene->model->order->ranks[BY_LABEL][port->node] << 8 | port->number;
    case PORT_WIDTH:
        return port_is_up(&end) && end.rate.lanes ? end.rate.lanes : NO_RANK;
    default:
        return rank_rate(&end);
    }
}

uint32_t subject_as_port(const struct scene *scene, struct row row)
{
    (void)scene;
    return row.subject;
}

void list_ports(const struct scene *scene, row_list *rows)
{
    const struct order *order = scene->model->order;
    const struct port_facts *facts = scene->model->facts;
    VECTOR_RESERVE(rows, order->ports.count);
    for (size_t i = 0; i < order->ports.count; i++)
        if (facts[order->ports.items[i].port].watched)
            rows->items[rows->count++] = (struct row){.subject = order->ports.items[i].port};
}

uint32_t shown_peer(const struct scene *scene, uint32_t port)
{
    const uint32_t peer = mutual_peer(scene->model->topology, port);
    return peer != NO_INDEX && model_reads(scene->model, peer) ? peer : NO_INDEX;
}
