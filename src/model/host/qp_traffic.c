/* A queue pair's traffic in one interval, from the best source that it has. */
#include "parts.h"

enum {
    USUAL_PSN_BITS = 24,
    LONGEST_REWIND = 1 << 16, /* packets that a sender may go back to send again */
    SMALLEST_MTU = 256,
    PACKETS_UNDER_WAY = 2,
};

struct advance {
    enum status status;
    struct count packets;
};

static uint64_t psn_range(const struct local_stats *port)
{
    unsigned bits = port ? port->port.psn_bits : 0;
    return (uint64_t)1 << (bits && bits <= 32 ? bits : USUAL_PSN_BITS);
}

/*
 * Whether the port was busy enough for one sequence number to have gone this far. A read moves it
 * by packets that go the other way. The eighth allows for the port being read at another moment.
 */
static bool port_allows(const struct local_stats *port, uint64_t packets)
{
    if (!port || !port->span.tx_packets.known || !port->span.rx_packets.known)
        return true;
    return LARGER(port->span.tx_packets.value, port->span.rx_packets.value) + psn_range(port) / 8 >=
           packets;
}

/* Moves the mark to the sequence number, unless that has only gone back for a retransmission. */
static struct advance advance_mark(struct count *mark, struct count psn,
                                   const struct local_stats *port)
{
    const uint64_t range = psn_range(port);
    const uint64_t ahead = (psn.value - mark->value) & (range - 1);
    const bool went_back = range - ahead <= LONGEST_REWIND;
    if (went_back && !port_allows(port, ahead))
        return (struct advance){STATUS_OK, known_count(0)};
    *mark = psn;
    if (went_back)
        return (struct advance){STATUS_WRAPPED};
    if (ahead > range / 2 && !port_allows(port, ahead))
        return (struct advance){STATUS_RESET};
    return (struct advance){STATUS_OK, known_count(ahead)};
}

/* A sequence number gets an arbitrary first value when its queue pair enters `first_state`. */
static struct advance advance_psn(const struct qp_step *step, struct count *mark, struct count psn,
                                  enum qp_state first_state)
{
    const struct queue_pair *pair = step->now->pair;
    const struct queue_pair *old = step->before ? step->before->pair : NULL;
    enum status status = STATUS_FIRST;
    if (!psn.known) {
        status = STATUS_UNSUPPORTED;
    } else if (old && mark->known) {
        if (old->state < first_state && pair->state < first_state)
            return (struct advance){STATUS_OK, known_count(0)};
        bool reconnected = (old->state == QP_ERROR && pair->state != QP_ERROR) ||
                           old->remote_qpn.value != pair->remote_qpn.value;
        if (old->state >= first_state && pair->state >= first_state && !reconnected)
            return advance_mark(mark, psn, step->port);
    }
    *mark = psn;
    return (struct advance){status};
}

static struct counter_traffic sequence_traffic(const struct qp_step *step)
{
    const struct queue_pair *pair = step->now->pair;
    struct count receive_mark = step->before ? step->before->pair->receive_psn : (struct count){0};
    struct advance tx = advance_psn(step, &step->now->send_mark, pair->send_psn, QP_RTS);
    struct advance rx = advance_psn(step, &receive_mark, pair->receive_psn, QP_RTR);
    return (struct counter_traffic){worse_status(tx.status, rx.status), tx.packets, rx.packets};
}

static void use_counter_set(const struct qp_step *step, struct counter_traffic *traffic)
{
    struct qp_stats *now = step->now;
    const struct queue_pair *old = step->before ? step->before->pair : NULL;
    if (old && (old->counter_set.value != now->pair->counter_set.value ||
                (old->set_members == 1) != (now->pair->set_members == 1)))
        now->counters.count = 0;
    now->counters = counter_stats_next(&now->counters, step->sample, now->pair->counters);

    /* What a shared set counted cannot be attributed to any one of its members. */
    const counter_stats_list *own =
        now->pair->set_members == 1 ? &now->counters : &(counter_stats_list){0};
    struct counter_traffic counted = counter_stats_traffic(own);
    if (counted.tx_bytes.known && counted.rx_bytes.known && !now->exact) {
        *traffic = counted;
        now->source = SOURCE_COUNTER_SET;
    }
}

/*
 * A peer's RDMA writes move the receive number, but no program or tracepoint ever sees them. An
 * empty message announces them. The eighth allows for the tap being read at another moment.
 */
static bool explains_arrivals(const struct qp_stats *stats, struct count packets,
                              const struct exact_totals *old, const struct exact_totals *now)
{
    if (stats->pair->type == QP_UD)
        return true;
    if (now->empty_receives > old->empty_receives)
        return false;
    if (!packets.known)
        return now->rx_bytes > old->rx_bytes;
    const uint64_t receives = now->receives - old->receives;
    const unsigned mtu = stats->exact->mtu ? stats->exact->mtu : SMALLEST_MTU;
    const uint64_t most = receives + (now->receive_bytes - old->receive_bytes) / mtu;
    return packets.value <= (receives ? most + most / 8 + PACKETS_UNDER_WAY : 0);
}

static bool has_fallen(const struct exact_totals *old, const struct exact_totals *now)
{
    return now->tx_bytes < old->tx_bytes || now->rx_bytes < old->rx_bytes ||
           now->completed < old->completed || now->failures < old->failures;
}

static void use_exact_figures(const struct qp_step *step, struct counter_traffic *traffic)
{
    struct qp_stats *now = step->now;
    const struct exact_figures *earlier = step->before ? step->before->exact : NULL;
    const struct exact_totals old = exact_totals_of(step->old_sample, earlier);
    const struct exact_totals totals = exact_totals_of(step->sample, now->exact);
    now->source = now->exact->source;
    if (earlier ? earlier->serial != now->exact->serial : !step->born_since) {
        traffic->status = STATUS_FIRST;
    } else if (has_fallen(&old, &totals)) {
        traffic->status = STATUS_RESET;
    } else if (earlier && now->source == SOURCE_RDMAVT &&
               earlier->lost_events != now->exact->lost_events) {
        traffic->status = STATUS_STALE; /* the kernel's figures are sums of its events */
    } else {
        if (traffic->status == STATUS_FIRST || traffic->status == STATUS_UNSUPPORTED)
            traffic->status = STATUS_OK;
        now->requests = known_count(totals.completed - old.completed);
        now->failures = known_count(totals.failures - old.failures);
        /* UCX and GPUs can post to a queue pair without passing through verbs. */
        if (totals.sends_posted || !traffic->tx_packets.value)
            traffic->tx_bytes = known_count(totals.tx_bytes - old.tx_bytes);
        traffic->rx_bytes =
            (struct count){totals.rx_bytes - old.rx_bytes,
                           explains_arrivals(now, traffic->rx_packets, &old, &totals)};
    }
}

static double seconds_of(const struct qp_step *step)
{
    if (step->before)
        return to_seconds(step->now->pair->at - step->before->pair->at);
    if (step->born_since && step->now->exact && step->sample->is_merged)
        return to_seconds(step->now->pair->at - step->now->pair->listed_before);
    if (step->born_since && step->now->exact)
        return to_seconds(step->sample->at - step->old_sample->at);
    return NAN;
}

void qp_measure(const struct qp_step *step)
{
    struct qp_stats *now = step->now;
    now->source = SOURCE_PSN;
    now->requests = now->failures = (struct count){0};
    now->seconds = seconds_of(step);

    struct counter_traffic traffic = sequence_traffic(step);
    use_counter_set(step, &traffic);
    if (now->exact)
        use_exact_figures(step, &traffic);

    const uint64_t seen = traffic.rx_bytes.value;
    if (!traffic.rx_bytes.known)
        traffic.rx_bytes.value = 0;
    unsigned mtu = largest_payload(step->port ? &step->port->port : NULL);
    now->status = traffic.status;
    now->tx = flow_over(now->seconds, traffic.tx_packets, traffic.tx_bytes, mtu);
    now->rx = flow_over(now->seconds, traffic.rx_packets, traffic.rx_bytes, mtu);
    if (seen && !traffic.rx_bytes.known) {
        now->rx.least_gbps = flow_over(now->seconds, now->rx.packets, known_count(seen), 0).gbps;
        now->rx.gbps_max += now->rx.least_gbps;
    }
}

void qp_mark_stale(const struct qp_step *step)
{
    struct qp_stats *now = step->now;
    now->status = STATUS_STALE;
    now->seconds = NAN;
    now->requests = now->failures = (struct count){0};
    now->tx = now->rx = flow_over(NAN, (struct count){0}, (struct count){0}, 0);
    now->counters = counter_stats_next(&now->counters, step->sample, now->pair->counters);
    counter_stats_mark_stale(&now->counters);
}

struct count qp_symptom(const struct qp_stats *stats, enum symptom symptom)
{
    struct symptom_stats symptoms[SYMPTOM_COUNT] = {0};
    if (stats->pair->set_members == 1)
        counter_stats_symptoms(&stats->counters, symptoms);
    return symptoms[symptom].delta;
}

static bool doubt(struct flow *flow, const struct local_stats *port)
{
    /* A busy number is most unlikely to come to rest just where it was. */
    if (!flow->packets.value || !port_allows(port, flow->packets.value + psn_range(port)))
        return false;
    flow->packets = (struct count){0};
    flow->packet_rate = flow->gbps_max = NAN;
    return true;
}

/* Without a packet count, only the link's rate limits what the port has carried. */
static double most_unaccounted(const struct local_stats *port, double seconds, uint64_t accounted)
{
    const double smallest_packet_bits = 30 * 8;
    if (port && port->span.tx_packets.known && port->span.rx_packets.known)
        return (double)(port->span.tx_packets.value + port->span.rx_packets.value) -
               (double)accounted;
    return port && port->port.mbps ? port->port.mbps * 1e6 * seconds / smallest_packet_bits
                                   : INFINITY;
}

void qp_doubt_wraps(struct qp_stats *stats, const struct local_stats *port, uint64_t accounted)
{
    if (stats->source == SOURCE_COUNTER_SET ||
        most_unaccounted(port, stats->seconds, accounted) < (double)psn_range(port) * 7 / 8)
        return;
    bool tx_in_doubt = doubt(&stats->tx, port);
    if (doubt(&stats->rx, port) || tx_in_doubt)
        stats->status = worse_status(stats->status, STATUS_WRAPPED);
}
