#include "host_cells.h"
#include "ibtop/table/zero.h"

enum local_field {
    HOST,
    WHERE,
    DEVICE,
    LAYER,
    STATE,
    RATE,
    STATUS,
    GUID,
    RATE_GBPS,
    SECONDS,
    TX_SHARE,
    RX_SHARE,
    PORT,
    LID,
    MTU,
    QUEUE_PAIRS,
    ERRORS_HELD,
    ERRORS_NEW,
    RETRANSMISSIONS_NEW,
};

static const struct local_stats *stats_of(const struct scene *scene, struct row row)
{
    return &scene->model->host->ports.items[row.subject];
}

static void list_local_ports(const struct scene *scene, row_list *rows)
{
    for (uint32_t i = 0; i < scene->model->host->ports.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = i});
}

static void cell_link_rate(struct cell *cell, const struct local_port *port)
{
    char text[RATE_TEXT_SIZE];
    if (port->rate.lanes && port->rate.speed)
        cell_text(cell, link_rate_text(text, port->rate));
    else if (port->mbps % 1000)
        cell_format(cell, "%u Mb/s", port->mbps);
    else if (port->mbps)
        cell_format(cell, "%u Gb/s", port->mbps / 1000);
}

static void fill_text(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_stats *stats = stats_of(scene, row);
    const struct local_port *port = &stats->port;
    if (field == HOST)
        cell_text(cell, host_sample_name(scene->model->host->sample, port->host));
    else if (field == WHERE && scene->model->host->sample->is_merged)
        cell_where(cell, scene->model->host->sample, port->host, NULL);
    else if (field == DEVICE || field == LAYER)
        cell_text(cell, field == DEVICE ? port->device : link_layer_name(port->layer));
    else if (field == STATE && port->state)
        cell_text(cell, link_state_name(port->state));
    else if (field == RATE)
        cell_link_rate(cell, port);
    else if (field == STATUS)
        cell_text(cell, status_name(stats->status));
    else if (field == GUID && port->node_guid)
        cell_guid(cell, port->node_guid);
}

static void fill_real(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_stats *stats = stats_of(scene, row);
    const double values[] = {
        [RATE_GBPS] = stats->port.mbps / 1e3,
        [SECONDS] = stats->seconds,
        [TX_SHARE] = stats->tx_share,
        [RX_SHARE] = stats->rx_share,
    };
    if (field != RATE_GBPS || stats->port.mbps)
        cell_real(cell, values[field]);
}

static struct count symptom_since_zero(const struct scene *scene, struct row row,
                                       enum symptom symptom)
{
    return since_zero(stats_of(scene, row)->symptoms[symptom].since_start,
                      local_at_zero(scene, row.subject)->symptoms[symptom].since_start);
}

static void fill_count(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_stats *stats = stats_of(scene, row);
    const struct count counts[] = {
        [PORT] = known_count(stats->port.number),
        [LID] = {stats->port.lid, stats->port.lid != 0},
        [MTU] = {stats->port.mtu, stats->port.mtu != 0},
        [QUEUE_PAIRS] = {stats->queue_pairs, !scene->model->host->sample->qp_problem[0]},
        [ERRORS_HELD] = stats->symptoms[SYMPTOM_ERRORS].held,
        [ERRORS_NEW] = symptom_since_zero(scene, row, SYMPTOM_ERRORS),
        [RETRANSMISSIONS_NEW] = symptom_since_zero(scene, row, SYMPTOM_RETRANSMISSIONS),
    };
    cell_count(cell, counts[field]);
}

static void fill_flow(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct local_stats *stats = stats_of(scene, row);
    cell->status = stats->status;
    cell_flow(cell, &stats->tx, &stats->rx, field);
}

static void fill_symptom(const struct scene *scene, struct row row, int symptom, struct cell *cell)
{
    cell_count(cell, stats_of(scene, row)->symptoms[symptom].delta);
}

static void fill_priorities(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    cell_priority(cell, all_priorities(stats_of(scene, row)), (enum priority_field)field);
}

static bool local_is_nonzero(const struct scene *scene, struct row row)
{
    const struct symptom_stats *symptoms = stats_of(scene, row)->symptoms;
    for (size_t i = 0; i < SYMPTOM_COUNT; i++)
        if (symptoms[i].delta.value)
            return true;
    const struct priority_stats all = all_priorities(stats_of(scene, row));
    return symptoms[SYMPTOM_ERRORS].held.value || all.paused > 0 || all.pausing > 0 ||
           all.discards.value;
}

/* A port that is down is often one that was never meant to have a cable. */
static enum health local_health(const struct scene *scene, struct row row)
{
    const struct local_stats *stats = stats_of(scene, row);
    if (stats->symptoms[SYMPTOM_ERRORS].delta.value ||
        stats->symptoms[SYMPTOM_RETRANSMISSIONS].delta.value)
        return HEALTH_WARNING;
    if (!stats->present)
        return HEALTH_UNKNOWN;
    return stats->port.state == LINK_ACTIVE && stats->status != STATUS_FULL ? HEALTH_FINE
                                                                            : HEALTH_NOTE;
}

static double local_badness(const struct scene *scene, struct row row)
{
    return local_health(scene, row) == HEALTH_WARNING;
}

static uint32_t fabric_port(const struct scene *scene, struct row row)
{
    return stats_of(scene, row)->fabric_port;
}

static const struct column columns[] = {
    WHERE_COLUMN(fill_text, WHERE, 1),
    {"device", "DEVICE", "the adapter", fill_text, DEVICE, UNIT_TEXT, true, 1, 8, true},
    {"port", "PORT", "its port", fill_count, PORT, UNIT_ID, true, 1, 4},
    {"guid", "GUID", "the adapter's node GUID", fill_text, GUID, UNIT_TEXT, true, 0, 18,
     .is_guid = true},
    {"lid", "LID", "the port's LID", fill_count, LID, UNIT_ID, true, 0, 5},
    {"link_layer", "LAYER", "InfiniBand or Ethernet", fill_text, LAYER, UNIT_TEXT, true, 4, 10},
    {"state", "STATE", "active, armed, init or down", fill_text, STATE, UNIT_TEXT, true, 1, 6},
    {"rate", "RATE", "width and speed, or Ethernet's rate", fill_text, RATE, UNIT_TEXT, true, 1, 9},
    {"rate_gbps", "MAX Gb/s", "the data rate in one direction, in Gb/s", fill_real, RATE_GBPS,
     UNIT_GBPS, true, 0, 8},
    {"mtu", "MTU", "in bytes", fill_count, MTU, UNIT_ID, true, 6, 4},
    {"qps", "QPS", "queue pairs on the port", fill_count, QUEUE_PAIRS, UNIT_COUNT, true, 6, 5},
    {"interval_s", "SECONDS", "between its two readings", fill_real, SECONDS, UNIT_SECONDS, true, 0,
     7},
    FLOW_COLUMNS(fill_flow, 3),
    {"tx_share", "TX USE", "sent, as a share of the rate", fill_real, TX_SHARE, UNIT_SHARE, false,
     6, 6},
    {"rx_share", "RX USE", "received, as a share of the rate", fill_real, RX_SHARE, UNIT_SHARE,
     false, 6, 6},
    {"errors", "ERRORS", "link errors in the interval", fill_symptom, SYMPTOM_ERRORS, UNIT_COUNT,
     true, 1, 6},
    {"errors_total", "HELD", "link errors that the counters hold", fill_count, ERRORS_HELD,
     UNIT_COUNT, true, 4, 6},
    {"errors_new", "NEW", "link errors since ibtop started, or the display was zeroed", fill_count,
     ERRORS_NEW, UNIT_COUNT, false, 0, 6},
    {"xmit_wait", "TICKS", "ticks that the port waited in the interval", fill_symptom, SYMPTOM_WAIT,
     UNIT_COUNT, true, 5, 6},
    TRANSPORT_COLUMNS(fill_symptom, true, 1),
    {"retransmissions_new", "ALL RESENT",
     "retransmissions since ibtop started, or the display was zeroed", fill_count,
     RETRANSMISSIONS_NEW, UNIT_COUNT, false, 5, 10},
    {"not_ready", "RNR", "messages that found no receive posted, here or at a peer", fill_symptom,
     SYMPTOM_NOT_READY, UNIT_COUNT, true, 5, 5},
    {"congestion", "CNP", "congestion notifications sent and received in the interval",
     fill_symptom, SYMPTOM_CONGESTION, UNIT_COUNT, true, 2, 5},
    STATUS_COLUMN(fill_text, STATUS, 5),
    {"host", "HOST", "the host that it is on", fill_text, HOST, UNIT_TEXT, true, 0, 8},
    PRIORITY_COLUMNS(fill_priorities, 4),
};

const struct view local_view = {
    .name = "local",
    .meaning = "a port of this host, InfiniBand or RoCE",
    COLUMNS(columns),
    .list = list_local_ports,
    .badness = local_badness,
    .health = local_health,
    .is_nonzero = local_is_nonzero,
    .port_of = fabric_port,
    .is_local = true,
    .problem = host_problem,
};
