#include "tables.h"

enum { MOST_HOSTS = 1 << 16, MOST_LOCAL_PORTS = 1 << 16, MOST_QP_EVENTS = 1 << 22 };

/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes none */
#define ARCHIVE_RUN(archive, name, items, field)                 \
    (ARCHIVE_NUMBER(archive, name ".first", items, field.first), \
     ARCHIVE_NUMBER(archive, name ".count", items, field.count))

#define ARCHIVE_TIMING(archive, name, items, field)                \
    (ARCHIVE_NUMBER(archive, name ".count", items, field.count),   \
     ARCHIVE_TIME(archive, name ".total", items, field.total),     \
     ARCHIVE_TIME(archive, name ".least", items, field.least),     \
     ARCHIVE_TIME(archive, name ".most", items, field.most),       \
     ARCHIVE_TIME(archive, name ".elapsed", items, field.elapsed), \
     ARCHIVE_TIME(archive, name ".p50", items, field.p50),         \
     ARCHIVE_TIME(archive, name ".p99", items, field.p99))
/* NOLINTEND(bugprone-macro-parentheses) */

static void archive_ports(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "local", &host->ports, MOST_LOCAL_PORTS);
    struct local_port *ports = host->ports.items;
    ARCHIVE_TIME(archive, "at", ports, at);
    ARCHIVE_NUMBER(archive, "host", ports, host);
    ARCHIVE_TEXT(archive, "device", ports, device);
    ARCHIVE_NUMBER(archive, "port", ports, number);
    ARCHIVE_UP_TO(archive, "layer", ports, layer, LAYER_ETHERNET);
    ARCHIVE_NUMBER(archive, "state", ports, state);
    ARCHIVE_NUMBER(archive, "lanes", ports, rate.lanes);
    ARCHIVE_NUMBER(archive, "speed", ports, rate.speed);
    ARCHIVE_NUMBER(archive, "mbps", ports, mbps);
    ARCHIVE_NUMBER(archive, "mtu", ports, mtu);
    ARCHIVE_NUMBER(archive, "lid", ports, lid);
    ARCHIVE_NUMBER(archive, "node_guid", ports, node_guid);
    ARCHIVE_UP_TO(archive, "psn_bits", ports, psn_bits, 32);
    ARCHIVE_RUN(archive, "counters", ports, counters);
}

static void archive_queue_pairs(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "qp", &host->queue_pairs, MOST_RECORDED_ROWS);
    struct queue_pair *pairs = host->queue_pairs.items;
    ARCHIVE_TIME(archive, "at", pairs, at);
    ARCHIVE_NUMBER(archive, "host", pairs, host);
    ARCHIVE_NUMBER(archive, "rank", pairs, rank);
    ARCHIVE_TIME(archive, "listed_before", pairs, listed_before);
    ARCHIVE_TEXT(archive, "device", pairs, device);
    ARCHIVE_NUMBER(archive, "port", pairs, port);
    ARCHIVE_NUMBER(archive, "qpn", pairs, qpn);
    ARCHIVE_NUMBER(archive, "type", pairs, type);
    ARCHIVE_NUMBER(archive, "state", pairs, state);
    ARCHIVE_NUMBER(archive, "pid", pairs, pid);
    ARCHIVE_TEXT(archive, "command", pairs, command);
    ARCHIVE_COUNT(archive, "domain", pairs, domain);
    ARCHIVE_COUNT(archive, "send_psn", pairs, send_psn);
    ARCHIVE_COUNT(archive, "receive_psn", pairs, receive_psn);
    ARCHIVE_COUNT(archive, "remote_qpn", pairs, remote_qpn);
    ARCHIVE_ARRAY(archive, "peer_address", pairs, peer_address);
    ARCHIVE_FLAG(archive, "ended", pairs, ended);
    ARCHIVE_COUNT(archive, "counter_set", pairs, counter_set);
    ARCHIVE_NUMBER(archive, "set_members", pairs, set_members);
    ARCHIVE_RUN(archive, "counters", pairs, counters);
    ARCHIVE_RUN(archive, "exact", pairs, exact);
}

static void archive_ranks(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "rank", &host->ranks, MOST_RECORDED_ROWS);
    struct rank *ranks = host->ranks.items;
    ARCHIVE_TIME(archive, "at", ranks, at);
    ARCHIVE_NUMBER(archive, "host", ranks, host);
    ARCHIVE_TEXT(archive, "job", ranks, job);
    ARCHIVE_COUNT(archive, "number", ranks, number);
    ARCHIVE_COUNT(archive, "job_size", ranks, job_size);
    ARCHIVE_UP_TO(archive, "state", ranks, state, RANK_SILENT);
}

static void archive_counters(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "counter", &host->counters, MOST_RECORDED_ROWS);
    ARCHIVE_TEXT(archive, "name", host->counters.items, name);
    ARCHIVE_COUNT(archive, "value", host->counters.items, value);
    ARCHIVE_FLAG(archive, "from_driver", host->counters.items, from_driver);
}

static void archive_exact(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "exact", &host->exact, MOST_RECORDED_ROWS);
    struct exact_figures *exact = host->exact.items;
    ARCHIVE_UP_TO(archive, "source", exact, source, SOURCE_TAP);
    ARCHIVE_NUMBER(archive, "serial", exact, serial);
    ARCHIVE_NUMBER(archive, "outstanding", exact, outstanding);
    ARCHIVE_NUMBER(archive, "awaited", exact, awaited);
    ARCHIVE_NUMBER(archive, "most_outstanding", exact, most_outstanding);
    ARCHIVE_COUNT(archive, "polls", exact, polls);
    ARCHIVE_COUNT(archive, "empty_polls", exact, empty_polls);
    ARCHIVE_ARRAY(archive, "failures", exact, failures);
    ARCHIVE_NUMBER(archive, "flushes", exact, flushes);
    ARCHIVE_NUMBER(archive, "first_failure", exact, first_failure);
    ARCHIVE_NUMBER(archive, "lost_events", exact, lost_events);
    ARCHIVE_NUMBER(archive, "mtu", exact, mtu);
    ARCHIVE_NUMBER(archive, "peer_lid", exact, peer_lid);
    ARCHIVE_ARRAY(archive, "peer_gid", exact, peer_gid);
    ARCHIVE_ARRAY(archive, "own_gid", exact, own_gid);
    ARCHIVE_TIME(archive, "worked_at", exact, worked_at);
    ARCHIVE_TIME(archive, "polled_at", exact, polled_at);
    ARCHIVE_TIME(archive, "blocked_since", exact, blocked_since);
    ARCHIVE_NUMBER(archive, "left_out.tx_bytes", exact, left_out.tx_bytes);
    ARCHIVE_NUMBER(archive, "left_out.rx_bytes", exact, left_out.rx_bytes);
    ARCHIVE_NUMBER(archive, "left_out.receives", exact, left_out.receives);
    ARCHIVE_NUMBER(archive, "left_out.empty_receives", exact, left_out.empty_receives);
    ARCHIVE_NUMBER(archive, "left_out.receive_bytes", exact, left_out.receive_bytes);
    ARCHIVE_NUMBER(archive, "left_out.completed", exact, left_out.completed);
    ARCHIVE_NUMBER(archive, "left_out.sends_posted", exact, left_out.sends_posted);
    ARCHIVE_RUN(archive, "opcodes", exact, opcodes);
    ARCHIVE_RUN(archive, "events", exact, events);
}

static void archive_opcodes(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "opcode", &host->opcodes, MOST_RECORDED_ROWS);
    struct opcode_figures *opcodes = host->opcodes.items;
    ARCHIVE_UP_TO(archive, "opcode", opcodes, opcode, OPCODE_COUNT - 1);
    ARCHIVE_NUMBER(archive, "requests", opcodes, requests);
    ARCHIVE_NUMBER(archive, "signalled", opcodes, signalled);
    ARCHIVE_NUMBER(archive, "completed", opcodes, completed);
    ARCHIVE_NUMBER(archive, "bytes", opcodes, bytes);
    ARCHIVE_TIMING(archive, "request", opcodes, request);
    ARCHIVE_TIMING(archive, "transfer", opcodes, transfer);
    ARCHIVE_ARRAY(archive, "sizes", opcodes, sizes);
    ARCHIVE_ARRAY(archive, "latencies", opcodes, latencies);
}

static void archive_events(struct host_sample *host, struct archive *archive)
{
    ARCHIVE_VECTOR(archive, "qp_event", &host->events, MOST_QP_EVENTS);
    struct qp_event *events = host->events.items;
    ARCHIVE_TIME(archive, "at", events, at);
    ARCHIVE_NUMBER(archive, "id", events, id);
    ARCHIVE_NUMBER(archive, "length", events, length);
    ARCHIVE_UP_TO(archive, "kind", events, kind, QP_EVENT_KINDS - 1);
    ARCHIVE_UP_TO(archive, "opcode", events, opcode, OPCODE_COUNT - 1);
    ARCHIVE_NUMBER(archive, "status", events, status);
}

static bool archive_host(struct host_sample *host, bool present, struct archive *archive)
{
    present = archive_table(archive, "host", present, 1);
    ARCHIVE_TIME(archive, "at", host, at);
    ARCHIVE_FLAG(archive, "repeats_qps", host, repeats_queue_pairs);
    ARCHIVE_FLAG(archive, "merged", host, is_merged);
    ARCHIVE_TEXT(archive, "folder_problem", host, folder_problem);
    ARCHIVE_TEXT(archive, "problem", host, problem);
    ARCHIVE_TEXT(archive, "qp_problem", host, qp_problem);
    ARCHIVE_TEXT(archive, "tap_problem", host, tap_problem);
    ARCHIVE_VECTOR(archive, "hostname", &host->hosts, MOST_HOSTS);
    ARCHIVE_TEXT(archive, "name", host->hosts.items, name);
    archive_ports(host, archive);
    archive_queue_pairs(host, archive);
    archive_ranks(host, archive);
    archive_counters(host, archive);
    archive_exact(host, archive);
    archive_opcodes(host, archive);
    archive_events(host, archive);
    return present;
}

void host_save(const struct host_sample *host, struct archive *archive)
{
    struct host_sample none = {0};
    archive_host(host ? without_const(host) : &none, host != NULL, archive);
}

/* Adding them one by one builds the sample's index. */
static void index_queue_pairs(struct host_sample *host)
{
    struct queue_pair *pairs = host->queue_pairs.items;
    const size_t count = host->queue_pairs.count;
    host->queue_pairs.items = NULL;
    host->queue_pairs.count = host->queue_pairs.capacity = 0;
    for (size_t i = 0; i < count; i++)
        host_sample_add_qp(host, &pairs[i]);
    free(pairs);
}

struct host_sample *host_load(struct archive *archive)
{
    struct host_sample *host = host_sample_create();
    if (!archive_host(host, false, archive)) {
        host_sample_release(host);
        return NULL;
    }
    for (size_t i = 0; i < host->ports.count; i++)
        forget_newer_speed(&host->ports.items[i].rate);
    index_queue_pairs(host);
    archive_require(archive, host_sample_is_sound(host));
    return host;
}
