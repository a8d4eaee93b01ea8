#include <inttypes.h>

#include "host_cells.h"
#include "ibtop/table/zero.h"

enum qp_field {
    DEVICE,
    COMMAND,
    STATUS,
    TYPE,
    STATE,
    SOURCE,
    CONDITION,
    REASON,
    LAST_TEXT = REASON,
    HOST,
    JOB,
    RANK,
    WHERE,
    PEER,
    SECONDS,
    PORT,
    QPN,
    PID,
    PEER_QPN,
    REQUESTS,
    FAILURES,
    OUTSTANDING,
    COUNTER_SET,
    TX_NEW,
    RX_NEW,
};

/* NULL for an unattributed row, and for a queue pair that has gone. */
static const struct qp_stats *stats_of(const struct scene *scene, struct row row)
{
    return row.part == UNATTRIBUTED ? NULL : host_queue_pair(scene->model->host, row.subject);
}

static const struct local_stats *rest_of(const struct scene *scene, struct row row)
{
    return row.part == UNATTRIBUTED ? &scene->model->host->ports.items[row.subject] : NULL;
}

static void list_queue_pairs(const struct scene *scene, row_list *rows)
{
    const struct host_model *host = scene->model->host;
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        VECTOR_PUSH(rows, (struct row){.subject = host->queue_pairs.items[i].id});
    for (uint32_t i = 0; i < host->ports.count; i++)
        if (host->ports.items[i].port.state > LINK_DOWN)
            VECTOR_PUSH(rows, (struct row){i, UNATTRIBUTED});
}

static void cell_rest(struct cell *cell, const struct host_sample *sample,
                      const struct local_stats *port, int field)
{
    if (field == DEVICE || field == COMMAND)
        cell_text(cell, field == DEVICE ? port->port.device : "unattributed");
    else if (field == HOST)
        cell_text(cell, host_sample_name(sample, port->port.host));
    else if (field == WHERE)
        cell_where(cell, sample, port->port.host, NULL);
    else if (field == PORT)
        cell_integer(cell, port->port.number);
    else if (field == SECONDS)
        cell_real(cell, port->unattributed_seconds);
    else if (field == STATUS)
        cell_text(cell, status_name(port->status));
}

static void cell_peer(struct cell *cell, const struct qp_stats *stats)
{
    const struct count qpn = stats->pair->remote_qpn;
    if (qpn.known)
        cell_format(cell, "%s%s%" PRIu64, stats->peer_place, stats->peer_place[0] ? " #" : "",
                    qpn.value);
    else
        cell_text(cell, stats->peer_place);
}

static void cell_owner(struct cell *cell, const struct host_sample *sample,
                       const struct queue_pair *pair, int field)
{
    const struct rank *rank = rank_of_pair(sample, pair);
    if (field == HOST)
        cell_text(cell, host_sample_name(sample, pair->host));
    else if (field == WHERE)
        cell_where(cell, sample, pair->host, rank);
    else if (rank && field == JOB)
        cell_text(cell, rank->job);
    else if (rank)
        cell_count(cell, rank->number);
}

static const char *condition_name(enum qp_condition condition)
{
    static const char *const names[] = {"", "stalled", "failed"};
    return names[condition];
}

static const char *text_of(const struct qp_stats *stats, int field)
{
    const struct queue_pair *pair = stats->pair;
    const char *const texts[] = {
        [DEVICE] = pair->device,
        [COMMAND] = pair->command,
        [STATUS] = status_name(stats->status),
        [TYPE] = qp_type_name(pair->type),
        [STATE] = pair->ended ? "ended" : qp_state_name(pair->state),
        [SOURCE] = qp_source_name(stats->source),
        [CONDITION] = condition_name(stats->condition),
        [REASON] = stats->reason,
    };
    return texts[field];
}

static struct count count_of(const struct scene *scene, const struct qp_stats *stats, int field)
{
    const struct qp_stats *at_zero = queue_pair_at_zero(scene, stats->id);
    const struct queue_pair *pair = stats->pair;
    const struct count counts[] = {
        [PORT] = {pair->port, pair->port != 0},
        [QPN] = known_count(pair->qpn),
        [PID] = {pair->pid, pair->pid != 0},
        [PEER_QPN] = pair->remote_qpn,
        [REQUESTS] = stats->requests,
        [FAILURES] = stats->failures,
        [OUTSTANDING] = {stats->exact ? stats->exact->outstanding : 0, stats->exact != NULL},
        [COUNTER_SET] = pair->counter_set,
        [TX_NEW] = since_zero(stats->tx_packets_since_start, at_zero->tx_packets_since_start),
        [RX_NEW] = since_zero(stats->rx_packets_since_start, at_zero->rx_packets_since_start),
    };
    return counts[field];
}

static void fill_field(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct qp_stats *stats = stats_of(scene, row);
    const struct host_sample *sample = scene->model->host->sample;
    if (row.part == UNATTRIBUTED)
        cell_rest(cell, sample, rest_of(scene, row), field);
    else if (!stats)
        return;
    else if (field <= LAST_TEXT)
        cell_text(cell, text_of(stats, field));
    else if (field <= WHERE)
        cell_owner(cell, sample, stats->pair, field);
    else if (field == PEER)
        cell_peer(cell, stats);
    else if (field == SECONDS)
        cell_real(cell, stats->seconds);
    else
        cell_count(cell, count_of(scene, stats, field));
}

static void fill_flow(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct qp_stats *stats = stats_of(scene, row);
    const struct local_stats *port = rest_of(scene, row);
    if (stats) {
        cell->status = stats->status;
        cell_flow(cell, &stats->tx, &stats->rx, field);
    } else if (port) {
        cell->status = port->status;
        cell_flow(cell, &port->unattributed_tx, &port->unattributed_rx, field);
    }
}

static void fill_symptom(const struct scene *scene, struct row row, int symptom, struct cell *cell)
{
    const struct qp_stats *stats = stats_of(scene, row);
    if (stats)
        cell_count(cell, qp_symptom(stats, (enum symptom)symptom));
}

/* An orderly disconnection also ends in the error state, so that alone is only a warning. */
static enum health qp_health(const struct scene *scene, struct row row)
{
    const struct qp_stats *stats = stats_of(scene, row);
    if (!stats)
        return HEALTH_FINE;
    if (stats->condition == QP_FAILED && stats->exact && stats->exact->first_failure)
        return HEALTH_CRITICAL;
    if (stats->condition != QP_FINE || stats->failures.value)
        return HEALTH_WARNING;
    return qp_symptom(stats, SYMPTOM_RETRANSMISSIONS).value ? HEALTH_NOTE : HEALTH_FINE;
}

static double qp_badness(const struct scene *scene, struct row row)
{
    const struct qp_stats *stats = stats_of(scene, row);
    const struct local_stats *port = rest_of(scene, row);
    if (port)
        return flow_badness(&port->unattributed_tx, &port->unattributed_rx);
    return stats ? (double)qp_health(scene, row) + flow_badness(&stats->tx, &stats->rx) : 0;
}

static bool qp_is_nonzero(const struct scene *scene, struct row row)
{
    const struct qp_stats *stats = stats_of(scene, row);
    return qp_badness(scene, row) > 0 || (stats && flow_is_nonzero(&stats->tx, &stats->rx));
}

static uint32_t qp_port(const struct scene *scene, struct row row)
{
    const struct qp_stats *stats = stats_of(scene, row);
    uint32_t port = stats ? stats->local_port : NO_INDEX;
    if (row.part == UNATTRIBUTED)
        port = row.subject;
    return port == NO_INDEX ? NO_INDEX : scene->model->host->ports.items[port].fabric_port;
}

static const struct column columns[] = {
    WHERE_COLUMN(fill_field, WHERE, 1),
    {"device", "DEVICE", "the adapter", fill_field, DEVICE, UNIT_TEXT, true, 2, 6},
    {"port", "PORT", "its port", fill_field, PORT, UNIT_ID, true, 0, 4},
    {"qpn", "QPN", "the queue pair's number", fill_field, QPN, UNIT_ID, true, 1, 4},
    {"pid", "PID", "the process that made it", fill_field, PID, UNIT_ID, true, 2, 5},
    {"command", "COMMAND", "that process's name, a kernel [module], or unattributed", fill_field,
     COMMAND, UNIT_TEXT, true, 1, 12},
    {"type", "TYPE", "RC, UC, UD, GSI, ...", fill_field, TYPE, UNIT_TEXT, true, 5, 4},
    {"state", "STATE", "RESET, INIT, RTR, RTS, SQD, SQE, ERR, or ended", fill_field, STATE,
     UNIT_TEXT, true, 2, 5},
    {"peer", "PEER", "the remote queue pair's number, after its place where that is known",
     fill_field, PEER, UNIT_TEXT, true, 4, 14, true, .is_name = true},
    {"peer_qpn", "PEER QPN", "that number alone", fill_field, PEER_QPN, UNIT_ID, false, 0, 8},
    {"source", "SOURCE", "psn, tap, counter-set or rdmavt", fill_field, SOURCE, UNIT_TEXT, true, 5,
     6},
    {"interval_s", "SECONDS", "between its two readings", fill_field, SECONDS, UNIT_SECONDS, true,
     0, 7},
    FLOW_COLUMNS(fill_flow, 1),
    {"status", "STATUS", "stale, reset, wrapped, first, ok or unsupported", fill_field, STATUS,
     UNIT_TEXT, true, 0, 6},
    {"tx_packets_new", "TX NEW", "packets sent since ibtop started, or the display was zeroed",
     fill_field, TX_NEW, UNIT_COUNT, false, 0, 7},
    {"rx_packets_new", "RX NEW", "the same for packets received", fill_field, RX_NEW, UNIT_COUNT,
     false, 0, 7},
    {"requests", "REQUESTS", "requests that completed in the interval", fill_field, REQUESTS,
     UNIT_COUNT, false, 0, 8},
    {"failures", "FAILED", "requests that failed in the interval, without flushes", fill_field,
     FAILURES, UNIT_COUNT, false, 0, 6},
    {"outstanding", "DEPTH", "send requests posted and not known to be finished", fill_field,
     OUTSTANDING, UNIT_COUNT, false, 6, 5},
    {"counter_set", "SET", "the adapter's counter set that it is bound to", fill_field, COUNTER_SET,
     UNIT_ID, false, 0, 4},
    TRANSPORT_COLUMNS(fill_symptom, false, 6),
    {"condition", "MARK", "stalled or failed", fill_field, CONDITION, UNIT_TEXT, true, 1, 7},
    {"why", "WHY", "why it is stalled, failed or in the error state", fill_field, REASON, UNIT_TEXT,
     true, 4, 20, true},
    {"host", "HOST", "the host that it is on", fill_field, HOST, UNIT_TEXT, true, 0, 8,
     .is_name = true},
    {"job", "JOB", "its job or pod", fill_field, JOB, UNIT_TEXT, true, 0, 5},
    {"rank", "RANK", "its process's number in that job", fill_field, RANK, UNIT_ID, true, 0, 4},
};

const struct view qps_view = {
    .name = "qps",
    .meaning = "a queue pair, or what a port carried beyond its queue pairs",
    COLUMNS(columns),
    .list = list_queue_pairs,
    .badness = qp_badness,
    .health = qp_health,
    .is_nonzero = qp_is_nonzero,
    .port_of = qp_port,
    .is_local = true,
    .shows_queue_pairs = true,
    .problem = queue_pair_problem,
};

static const struct column rank_columns[] = {
    {"device", "DEVICE", "the adapter", fill_field, DEVICE, UNIT_TEXT, true, 2, 6},
    {"qpn", "QPN", "the queue pair's number", fill_field, QPN, UNIT_ID, true, 1, 4},
    {"peer", "PEER", "the other end", fill_field, PEER, UNIT_TEXT, true, 1, 22, .is_name = true},
    {"state", "STATE", "RTS, ERR, ended, ...", fill_field, STATE, UNIT_TEXT, true, 3, 5},
    FLOW_COLUMNS(fill_flow, 5),
    {"outstanding", "DEPTH", "send requests under way", fill_field, OUTSTANDING, UNIT_COUNT, true,
     3, 5},
    {"condition", "MARK", "stalled or failed", fill_field, CONDITION, UNIT_TEXT, true, 1, 7},
    {"why", "WHY", "why it is stalled, failed or in the error state", fill_field, REASON, UNIT_TEXT,
     true, 4, 20, true},
};

const struct view rank_qps_view = {
    .name = "rank",
    .meaning = "a queue pair of this rank",
    COLUMNS(rank_columns),
    .badness = qp_badness,
    .health = qp_health,
    .is_nonzero = qp_is_nonzero,
    .port_of = qp_port,
    .is_local = true,
};
