/* Sets a port's traffic against its queue pairs', over the time between two listings of them. */
#include "parts.h"

static bool is_about(double time, double seconds)
{
    return fabs(time - seconds) <= seconds / 8;
}

bool port_spans(const struct host_sample *sample, const struct local_stats *port, double seconds)
{
    return !sample->is_merged || is_about(port->span.seconds, seconds);
}

void port_extend_span(struct local_stats *port, const struct counter_traffic *traffic,
                      bool starts_anew)
{
    const bool is_exact =
        (!port->tx.packets.known || is_about(traffic->tx_seconds, port->seconds)) &&
        (!port->rx.packets.known || is_about(traffic->rx_seconds, port->seconds));
    const struct port_span interval = {port->seconds,  port->tx.packets, port->rx.packets,
                                       port->tx.bytes, port->rx.bytes,   !is_exact};
    struct port_span *span = &port->span;
    *span = starts_anew ? interval
                        : (struct port_span){span->seconds + interval.seconds,
                                             strict_sum(span->tx_packets, interval.tx_packets),
                                             strict_sum(span->rx_packets, interval.rx_packets),
                                             strict_sum(span->tx_bytes, interval.tx_bytes),
                                             strict_sum(span->rx_bytes, interval.rx_bytes),
                                             span->is_inexact || !is_exact};
}

/* The port and its queue pairs are read at different moments, so a part may exceed the whole. */
static struct count rest_of(struct count whole, uint64_t part)
{
    return (struct count){whole.value - SMALLER(whole.value, part), whole.known};
}

/* Attributes what a queue pair is known to have moved: packets, and bytes if they are known. */
static void attribute(struct flow *rest, const struct flow *flow)
{
    rest->packets = rest_of(rest->packets, flow->packets.value);
    rest->bytes = rest_of(rest->bytes, flow->bytes.value);
    if (!flow->bytes.known && flow->least_packet_rate > 0)
        rest->bytes = (struct count){0};
    if (!flow->packets.known && (flow->least_packet_rate > 0 || flow->bytes.value))
        rest->packets = (struct count){0};
}

static struct flow span_flow(const struct local_stats *port, struct count packets,
                             struct count bytes)
{
    return flow_over(port->span.seconds, packets, bytes, largest_payload(&port->port));
}

static void finish_rest(struct flow *rest, struct count all_bytes, const struct local_stats *port)
{
    const double all_gbps = span_flow(port, (struct count){0}, all_bytes).gbps;
    *rest = span_flow(port, rest->packets, rest->bytes);
    if (rest->gbps_max > all_gbps)
        rest->gbps_max = all_gbps;
}

void ports_share_out(struct host_model *host)
{
    uint64_t *accounted = allocate(host->ports.count, sizeof *accounted);
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *port = &host->ports.items[i];
        port->queue_pairs = 0;
        port->unattributed_tx = span_flow(port, port->span.tx_packets, port->span.tx_bytes);
        port->unattributed_rx = span_flow(port, port->span.rx_packets, port->span.rx_bytes);
        if (port->span.is_inexact)
            port->unattributed_tx = port->unattributed_rx = UNKNOWN_FLOW;
        port->unattributed_seconds = port->span.seconds;
    }
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        const struct qp_stats *stats = &host->queue_pairs.items[i];
        if (stats->local_port != NO_INDEX)
            accounted[stats->local_port] += stats->tx.packets.value + stats->rx.packets.value;
    }
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        if (stats->local_port == NO_INDEX) {
            qp_doubt_wraps(stats, NULL, 0);
        } else {
            struct local_stats *port = &host->ports.items[stats->local_port];
            const bool spans = port_spans(host->sample, port, stats->seconds);
            qp_doubt_wraps(stats, spans ? port : &(struct local_stats){port->port},
                           accounted[stats->local_port]);
            if (!spans && !stats->pair->ended)
                port->unattributed_tx = port->unattributed_rx = UNKNOWN_FLOW;
            port->queue_pairs += !stats->pair->ended;
            attribute(&port->unattributed_tx, &stats->tx);
            attribute(&port->unattributed_rx, &stats->rx);
        }
        count_accumulate(&stats->tx_packets_since_start, stats->tx.packets);
        count_accumulate(&stats->rx_packets_since_start, stats->rx.packets);
    }
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *port = &host->ports.items[i];
        finish_rest(&port->unattributed_tx, port->span.tx_bytes, port);
        finish_rest(&port->unattributed_rx, port->span.rx_bytes, port);
    }
    free(accounted);
}
