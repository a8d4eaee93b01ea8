#include <math.h>

#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

struct node_ports {
    uint32_t items[UINT8_MAX];
    size_t count, up; /* those that are up come first */
};

/* The ports that views show. */
static void find_ports(const struct scene *scene, struct row row, struct node_ports *ports)
{
    const struct topology *topology = scene->model->topology;
    ports->count = ports->up = 0;
    FOR_EACH_PORT (port, topology, row.subject) {
        if (!model_shows(scene->model, port))
            continue;
        ports->items[ports->count++] = port;
        if (port_is_up(port_at(topology, port))) {
            ports->items[ports->count - 1] = ports->items[ports->up];
            ports->items[ports->up++] = port;
        }
    }
}

static uint32_t first_port(const struct scene *scene, struct row row)
{
    struct node_ports ports;
    find_ports(scene, row, &ports);
    return ports.count ? ports.items[0] : NO_INDEX;
}

static void list_nodes(const struct scene *scene, row_list *rows)
{
    const struct topology *topology = scene->model->topology;
    for (size_t i = 0; i < topology->nodes.count; i++) {
        const struct row row = {.subject = scene->model->order->nodes[BY_NAME][i]};
        if (first_port(scene, row) != NO_INDEX)
            VECTOR_PUSH(rows, row);
    }
}

static void fill_node(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    if (field == PORT_LID)
        cell_port(cell, scene, first_port(scene, row), field);
    else
        cell_node(cell, scene, row.subject, field);
}

static uint64_t rank_node(const struct scene *scene, struct row row, int field)
{
    const struct topology *topology = scene->model->topology;
    if (field == PORT_GUID)
        return node_at(topology, row.subject)->guid;
    return scene->model->order->ranks[field == PORT_NODE ? BY_NAME : BY_LABEL][row.subject];
}

enum node_fact { PORTS_UP, PORTS_DOWN, PORTS_IN_ALL, SYSTEM_GUID, VENDOR, DEVICE, WORST_STATUS };

static enum status worst_status(const struct model *model, const struct node_ports *ports)
{
    enum status status = ports->up ? STATUS_UNSUPPORTED : STATUS_STALE;
    for (size_t i = 0; i < ports->up; i++)
        status = worse_status(status, model->stats[ports->items[i]].status);
    return status;
}

static void fill_fact(const struct scene *scene, struct row row, int fact, struct cell *cell)
{
    const struct node *node = node_at(scene->model->topology, row.subject);
    struct node_ports ports;
    find_ports(scene, row, &ports);
    if (fact == PORTS_UP || fact == PORTS_DOWN)
        cell_integer(cell, fact == PORTS_UP ? ports.up : ports.count - ports.up);
    else if (fact == PORTS_IN_ALL)
        cell_integer(cell, node->port_count);
    else if (fact == SYSTEM_GUID && node->system_guid)
        cell_guid(cell, node->system_guid);
    else if (fact == VENDOR || fact == DEVICE)
        cell_format(cell, "0x%x", fact == VENDOR ? node->vendor_id : node->device_id);
    else if (fact == WORST_STATUS)
        cell_text(cell, status_name(worst_status(scene->model, &ports)));
}

static void fill_sum(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    struct node_ports ports;
    find_ports(scene, row, &ports);
    cell_figure_sum(cell, scene, ports.items, ports.up, (enum port_figure)figure);
}

static void fill_wait(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    struct node_ports ports;
    double worst = NAN;
    bool lacks_some = false;
    find_ports(scene, row, &ports);
    for (size_t i = 0; i < ports.up; i++) {
        const double share = scene->model->stats[ports.items[i]].wait_share;
        worst = fmax(worst, share);
        lacks_some |= isnan(share);
    }
    cell_real(cell, lacks_some && worst == 0 ? NAN : worst);
    cell->at_least = lacks_some && worst > 0;
}

static double node_badness(const struct scene *scene, struct row row)
{
    struct node_ports ports;
    double worst = 0;
    find_ports(scene, row, &ports);
    for (size_t i = 0; i < ports.count; i++)
        worst = fmax(worst, port_badness(scene, ports.items[i]));
    return worst;
}

static enum health node_health(const struct scene *scene, struct row row)
{
    struct node_ports ports;
    enum health worst = HEALTH_FINE;
    find_ports(scene, row, &ports);
    for (size_t i = 0; i < ports.count; i++) {
        const enum health health = port_health(scene, ports.items[i]);
        worst = LARGER(worst, health);
    }
    return worst;
}

static bool node_is_nonzero(const struct scene *scene, struct row row)
{
    struct node_ports ports;
    find_ports(scene, row, &ports);
    for (size_t i = 0; i < ports.count; i++)
        if (port_is_nonzero(scene, ports.items[i]))
            return true;
    return false;
}

static const struct column columns[] = {
    NODE_COLUMNS(fill_node, rank_node),
    {"label", "NODE", "its name in short, unique in the fabric", fill_node, PORT_LABEL, UNIT_TEXT,
     false, 1, 16, true, .rank = rank_node, .is_name = true},
    {"kind", "KIND", "adapter, switch, router or aggregation", fill_node, PORT_KIND, UNIT_TEXT,
     true, 2, 11},
    {"lid", "LID", "its LID; that of the first linked port for an adapter", fill_node, PORT_LID,
     UNIT_ID, true, 4, 5},
    {"ports", "UP", "ports with a link; the figures are sums over these", fill_fact, PORTS_UP,
     UNIT_COUNT, true, 1, 3},
    {"ports_down", "DOWN", "ports that lost their link", fill_fact, PORTS_DOWN, UNIT_COUNT, true, 2,
     4},
    {"port_count", "PORTS", "all its ports", fill_fact, PORTS_IN_ALL, UNIT_COUNT, false, 6, 5},
    {"tx_bytes", "TX BYTES", "bytes sent in the interval", fill_sum, FIGURE_TX_BYTES, UNIT_BYTES,
     true, 0, 9},
    {"rx_bytes", "RX BYTES", "bytes received in the interval", fill_sum, FIGURE_RX_BYTES,
     UNIT_BYTES, true, 0, 9},
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill_sum, FIGURE_TX_GBPS, UNIT_GBPS, true, 1,
     8},
    {"rx_gbps", "RX Gb/s", "gigabits a second received", fill_sum, FIGURE_RX_GBPS, UNIT_GBPS, true,
     1, 8},
    {"errors", "ERRORS", "errors in the interval", fill_sum, FIGURE_ERRORS, UNIT_COUNT, true, 1, 6},
    {"errors_new", "NEW", "errors since ibtop started, or the display was zeroed", fill_sum,
     FIGURE_ERRORS_SINCE_ZERO, UNIT_COUNT, false, 3, 6},
    {"errors_total", "HELD", "errors that the hardware holds", fill_sum, FIGURE_ERRORS_HELD,
     UNIT_COUNT, true, 3, 6},
    {"xmit_wait", "TICKS", "ticks of wait in the interval", fill_sum, FIGURE_WAIT, UNIT_COUNT, true,
     0, 6},
    {"wait_share", "WAIT", "the share of time that its worst port waited, where the tick is known",
     fill_wait, 0, UNIT_SHARE, false, 2, 4},
    {"wait_rate", "TICKS/s", "ticks of wait a second", fill_sum, FIGURE_WAIT_RATE, UNIT_COUNT,
     false, 2, 7},
    {"system_guid", "SYSTEM", "the GUID of its chassis or host", fill_fact, SYSTEM_GUID, UNIT_TEXT,
     false, 0, 18, .is_guid = true},
    {"vendor_id", "VENDOR", "its maker's number", fill_fact, VENDOR, UNIT_TEXT, false, 0, 8},
    {"device_id", "DEVICE", "its model's number", fill_fact, DEVICE, UNIT_TEXT, false, 0, 6},
    STATUS_COLUMN(fill_fact, WORST_STATUS, 5),
};

const struct view nodes_view = {
    .name = "nodes",
    .meaning = "a switch or an adapter",
    COLUMNS(columns),
    .list = list_nodes,
    .badness = node_badness,
    .health = node_health,
    .is_nonzero = node_is_nonzero,
    .port_of = first_port,
};
