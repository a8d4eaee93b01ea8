/* The counters that the kernel offers by name: what they mean, and what they did. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/counters.h"
#include "ibtop/model/priorities.h"
#include "parts.h"

/* A counter's role is a symptom, or one of these. */
enum { TX_PACKETS = SYMPTOM_COUNT, RX_PACKETS, TX_BYTES, RX_BYTES, NO_ROLE };

struct known_counter {
    const char *name;
    const char *meaning; /* NULL for one that PortCounters also has, as `same_as` */
    uint8_t role;
    uint8_t bits; /* where it sticks; 0 for one that never does */
    bool also_retransmits;
    bool is_part; /* of its role: the parts add up */
    bool counts_bad_frames;
    enum counter same_as;
};

#define STANDARD(name, role, bits, counter)          \
    {                                                \
        name, NULL, role, bits, .same_as = (counter) \
    }
#define DRIVER(name, role, meaning) \
    {                               \
        name, meaning, role         \
    }
#define RETRY(name, role, meaning)                    \
    {                                                 \
        name, meaning, role, .also_retransmits = true \
    }
#define PART(name, role, meaning)            \
    {                                        \
        name, meaning, role, .is_part = true \
    }
#define BAD_FRAMES(name)                                                                           \
    {                                                                                              \
        name, "frames that arrived with a bad checksum", SYMPTOM_ERRORS, .counts_bad_frames = true \
    }

static const char resent[] = "times that packets were sent again";
static const char timed_out[] = "times that no acknowledgement came, so that packets were resent";
static const char gap_reported[] = "times that a peer reported a gap in what it received";
static const char gap_seen[] = "packets that arrived out of sequence: some before them were lost";
static const char peer_not_ready[] = "times that a peer had no receive posted";
static const char self_not_ready[] = "messages that arrived while no receive was posted";
static const char duplicates[] = "requests that arrived twice: an acknowledgement was lost or late";
static const char marked[] = "packets that a congested switch had marked";
static const char gave_up[] = "queue pairs that failed because their peer did not answer";
static const char notified[] = "congestion notifications received, which slowed this sender";
static const char notifying[] = "congestion notifications sent back to senders";

/* Where a port has two counters of the same traffic, the one that the sample lists first counts. */
static const struct known_counter known_counters[] = {
    STANDARD("port_xmit_data", TX_BYTES, 32, XMIT_DATA),
    STANDARD("port_rcv_data", RX_BYTES, 32, RCV_DATA),
    STANDARD("port_xmit_packets", TX_PACKETS, 32, XMIT_PACKETS),
    STANDARD("port_rcv_packets", RX_PACKETS, 32, RCV_PACKETS),
    STANDARD("unicast_xmit_packets", NO_ROLE, 0, XMIT_UNICAST),
    STANDARD("unicast_rcv_packets", NO_ROLE, 0, RCV_UNICAST),
    STANDARD("multicast_xmit_packets", NO_ROLE, 0, XMIT_MULTICAST),
    STANDARD("multicast_rcv_packets", NO_ROLE, 0, RCV_MULTICAST),
    STANDARD("port_xmit_wait", SYMPTOM_WAIT, 32, XMIT_WAIT),
    STANDARD("symbol_error", SYMPTOM_ERRORS, 16, SYMBOL_ERRORS),
    STANDARD("link_error_recovery", SYMPTOM_ERRORS, 8, LINK_RECOVERIES),
    STANDARD("link_downed", SYMPTOM_ERRORS, 8, LINK_DOWNED),
    STANDARD("port_rcv_errors", SYMPTOM_ERRORS, 16, RCV_ERRORS),
    STANDARD("port_rcv_remote_physical_errors", SYMPTOM_ERRORS, 16, RCV_REMOTE_ERRORS),
    STANDARD("port_rcv_switch_relay_errors", SYMPTOM_ERRORS, 16, RCV_RELAY_ERRORS),
    STANDARD("port_xmit_discards", SYMPTOM_ERRORS, 16, XMIT_DISCARDS),
    STANDARD("port_xmit_constraint_errors", SYMPTOM_ERRORS, 8, XMIT_CONSTRAINT_ERRORS),
    STANDARD("port_rcv_constraint_errors", SYMPTOM_ERRORS, 8, RCV_CONSTRAINT_ERRORS),
    STANDARD("local_link_integrity_errors", SYMPTOM_ERRORS, 4, LINK_INTEGRITY_ERRORS),
    STANDARD("excessive_buffer_overrun_errors", SYMPTOM_ERRORS, 4, BUFFER_OVERRUNS),
    STANDARD("VL15_dropped", SYMPTOM_ERRORS, 16, VL15_DROPPED),

    /* ethtool's, of mlx5 and bnxt_en */
    BAD_FRAMES("rx_crc_errors_phy"),
    BAD_FRAMES("rx_fcs_err_frames"),

    /* mlx5 */
    DRIVER("rdma_tx_bytes", TX_BYTES, "bytes sent"),
    DRIVER("rdma_rx_bytes", RX_BYTES, "bytes received"),
    DRIVER("rdma_tx_packets", TX_PACKETS, "packets sent"),
    DRIVER("rdma_rx_packets", RX_PACKETS, "packets received"),
    RETRY("local_ack_timeout_err", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("packet_seq_err", SYMPTOM_RETRANSMISSIONS, gap_reported),
    DRIVER("implied_nak_seq_err", SYMPTOM_RETRANSMISSIONS, "times that a read's response was lost"),
    DRIVER("roce_adp_retrans", SYMPTOM_RETRANSMISSIONS, resent),
    DRIVER("out_of_sequence", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("rnr_nak_retry_err", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("out_of_buffer", SYMPTOM_NOT_READY, self_not_ready),
    DRIVER("rp_cnp_handled", SYMPTOM_CONGESTION, notified),
    DRIVER("np_cnp_sent", SYMPTOM_CONGESTION, notifying),
    DRIVER("np_ecn_marked_roce_packets", NO_ROLE, marked),
    DRIVER("duplicate_request", NO_ROLE, duplicates),
    DRIVER("req_cqe_error", NO_ROLE, "send requests that completed with an error"),
    DRIVER("resp_cqe_error", NO_ROLE, "receive requests that completed with an error"),

    /* mlx4 */
    RETRY("sq_num_to", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("sq_num_oos", SYMPTOM_RETRANSMISSIONS, gap_reported),
    DRIVER("rq_num_oos", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("sq_num_rnr", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("rq_num_rnr", SYMPTOM_NOT_READY, self_not_ready),

    /* rxe */
    DRIVER("sent_pkts", TX_PACKETS, "packets sent"),
    DRIVER("rcvd_pkts", RX_PACKETS, "packets received"),
    DRIVER("sent_bytes", TX_BYTES, "bytes sent"),
    DRIVER("rcvd_bytes", RX_BYTES, "bytes received"),
    DRIVER("send_err", SYMPTOM_ERRORS, "packets that the network interface did not take"),
    DRIVER("completer_retry_err", SYMPTOM_RETRANSMISSIONS, resent),
    DRIVER("out_of_seq_request", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("rcvd_rnr_err", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("send_rnr_err", SYMPTOM_NOT_READY, self_not_ready),
    DRIVER("rcvd_seq_err", NO_ROLE, gap_reported),
    DRIVER("retry_exceeded_err", NO_ROLE, gave_up),

    /* bnxt_re and efa */
    DRIVER("tx_bytes", TX_BYTES, "bytes sent"),
    DRIVER("rx_bytes", RX_BYTES, "bytes received"),
    DRIVER("tx_pkts", TX_PACKETS, "packets sent"),
    DRIVER("rx_pkts", RX_PACKETS, "packets received"),
    RETRY("to_retransmits", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("seq_err_naks_rcvd", SYMPTOM_RETRANSMISSIONS, gap_reported),
    DRIVER("oos_drop_count", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("rnr_naks_rcvd", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("dup_req", NO_ROLE, duplicates),
    DRIVER("max_retry_exceeded", NO_ROLE, gave_up),
    DRIVER("rx_out_of_buffer", SYMPTOM_NOT_READY, self_not_ready),
    DRIVER("rx_cnp_pkts", SYMPTOM_CONGESTION, notified),
    DRIVER("tx_cnp_pkts", SYMPTOM_CONGESTION, notifying),
    DRIVER("rx_ecn_marked_pkts", NO_ROLE, marked),
    DRIVER("retrans_pkts", SYMPTOM_RETRANSMISSIONS, "packets that were sent again"),
    DRIVER("retrans_timeout_events", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("rx_drops", NO_ROLE, "packets that were received and then dropped"),

    /* ionic, whose firmware chooses the names */
    DRIVER("tx_rdma_ucast_bytes", TX_BYTES, "bytes sent"),
    DRIVER("rx_rdma_ucast_bytes", RX_BYTES, "bytes received"),
    DRIVER("tx_rdma_ucast_pkts", TX_PACKETS, "packets sent"),
    DRIVER("rx_rdma_ucast_pkts", RX_PACKETS, "packets received"),
    DRIVER("tx_rdma_retx_pkts", SYMPTOM_RETRANSMISSIONS, "packets that were sent again"),
    DRIVER("tx_rdma_ack_timeout", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("resp_rx_outouf_seq", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("req_rx_rnr_retry_err", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("resp_rx_outof_buf", SYMPTOM_NOT_READY, self_not_ready),
    DRIVER("rx_rdma_cnp_pkts", SYMPTOM_CONGESTION, notified),
    DRIVER("tx_rdma_cnp_pkts", SYMPTOM_CONGESTION, notifying),
    DRIVER("rx_rdma_ecn_pkts", NO_ROLE, marked),
    DRIVER("req_rx_pkt_seq_err", NO_ROLE, gap_reported),
    DRIVER("req_tx_retry_excd_err", NO_ROLE, gave_up),

    /* erdma: the maker's own driver, then the kernel's */
    DRIVER("hw_tx_bytes_cnt", TX_BYTES, "bytes sent"),
    DRIVER("hw_rx_bytes_cnt", RX_BYTES, "bytes received"),
    DRIVER("hw_tx_packets_cnt", TX_PACKETS, "packets sent"),
    DRIVER("hw_rx_packets_cnt", RX_PACKETS, "packets received"),
    DRIVER("tx_bytes_cnt", TX_BYTES, "bytes sent"),
    DRIVER("rx_bytes_cnt", RX_BYTES, "bytes received"),
    DRIVER("tx_packets_cnt", TX_PACKETS, "packets sent"),
    DRIVER("rx_packets_cnt", RX_PACKETS, "packets received"),

    /* hfi1 and irdma */
    DRIVER("RcResend", SYMPTOM_RETRANSMISSIONS, resent),
    DRIVER("RcTimeOut", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("RcSeqNak", SYMPTOM_OUT_OF_SEQUENCE, gap_seen),
    DRIVER("RnrNak", SYMPTOM_NOT_READY, peer_not_ready),
    DRIVER("tcpRetransSegs", SYMPTOM_RETRANSMISSIONS, resent),
    DRIVER("RetransSegs", SYMPTOM_RETRANSMISSIONS, resent),
    DRIVER("RTO", SYMPTOM_TIMEOUTS, timed_out),
    DRIVER("cnpHandled", SYMPTOM_CONGESTION, notified),
    DRIVER("cnpSent", SYMPTOM_CONGESTION, notifying),
    PART("ip4OutOctets", TX_BYTES, "bytes sent over IPv4"),
    PART("ip4InOctets", RX_BYTES, "bytes received over IPv4"),
    PART("ip4OutPkts", TX_PACKETS, "packets sent over IPv4"),
    PART("ip4InPkts", RX_PACKETS, "packets received over IPv4"),
    PART("ip6OutOctets", TX_BYTES, "bytes sent over IPv6"),
    PART("ip6InOctets", RX_BYTES, "bytes received over IPv6"),
    PART("ip6OutPkts", TX_PACKETS, "packets sent over IPv6"),
    PART("ip6InPkts", RX_PACKETS, "packets received over IPv6"),
};

/* The counter of a bond's member ends in "@" and the interface. */
static const struct known_counter *look_up(const char *name)
{
    static const struct known_counter other = {"", "", NO_ROLE};
    char bare[COUNTER_NAME_SIZE];
    if (strchr(name, '@'))
        name = text_format(bare, sizeof bare, "%.*s", (int)strcspn(name, "@"), name);
    for (size_t i = 0; i < COUNT_OF(known_counters); i++)
        if (strcmp(known_counters[i].name, name) == 0)
            return &known_counters[i];
    return &other;
}

enum symptom symptom_of(const char *counter_name)
{
    return (enum symptom)SMALLER(look_up(counter_name)->role, SYMPTOM_COUNT);
}

bool named_counter_is_traffic(const char *counter_name)
{
    const unsigned role = look_up(counter_name)->role;
    return role >= TX_PACKETS && role != NO_ROLE;
}

bool named_counter_is_bad_frames(const char *counter_name)
{
    return look_up(counter_name)->counts_bad_frames;
}

const char *named_counter_meaning(const char *counter_name)
{
    const struct known_counter *known = look_up(counter_name);
    if (!*known->name)
        return priority_counter_meaning(counter_name);
    return known->meaning ? known->meaning : counters[known->same_as].meaning;
}

const char *sysfs_name_of(enum counter counter)
{
    for (size_t i = 0; i < COUNT_OF(known_counters); i++)
        if (!known_counters[i].meaning && known_counters[i].same_as == counter)
            return known_counters[i].name;
    return NULL;
}

/* sysfs does not tell a counter's width, so one that rests on its narrow limit is taken as full. */
static uint64_t limit_of(const struct named_counter *counter)
{
    unsigned bits = counter->from_driver ? 0 : look_up(counter->name)->bits;
    return bits && counter->value.value == counter_limit(bits) ? counter->value.value : UINT64_MAX;
}

static struct counter_stats advance(const struct counter_stats *before,
                                    const struct named_counter *counter)
{
    struct counter_stats now = {.counter = counter};
    if (before) {
        now.since_start = before->since_start;
        now.refresh = before->refresh;
    }
    if (!counter->value.known) {
        now.status =
            before && before->status != STATUS_UNSUPPORTED ? STATUS_STALE : STATUS_UNSUPPORTED;
    } else if (!before || !before->counter->value.known) {
        now.status = counter->value.value == limit_of(counter) ? STATUS_FULL : STATUS_FIRST;
    } else {
        struct change change =
            counter_change(before->counter->value.value, counter->value.value, limit_of(counter));
        now.status = change.status;
        if (change.status == STATUS_OK)
            now.delta = known_count(change.rise);
    }
    count_accumulate(&now.since_start, now.delta);
    return now;
}

const struct counter_stats *counter_stats_find(const counter_stats_list *list, size_t likely,
                                               const struct named_counter *counter)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct counter_stats *stats = &list->items[(likely + i) % list->count];
        if (stats->counter->from_driver == counter->from_driver &&
            strcmp(stats->counter->name, counter->name) == 0)
            return stats;
    }
    return NULL;
}

counter_stats_list counter_stats_next(const counter_stats_list *last,
                                      const struct host_sample *sample, struct run run)
{
    counter_stats_list next = {0};
    for (uint32_t i = 0; i < run.count; i++) {
        const struct named_counter *counter = &sample->counters.items[run.first + i];
        VECTOR_PUSH(&next, advance(counter_stats_find(last, i, counter), counter));
    }
    return next;
}

/* bnxt_re's traffic comes from a block that the firmware writes each second. Other drivers use the
 * same names, but only that block has this counter. */
static bool has_timed_traffic(const counter_stats_list *list)
{
    static const struct named_counter sign = {"recoverable_errors", .from_driver = true};
    return counter_stats_find(list, 0, &sign);
}

void counter_stats_time(counter_stats_list *list, double interval)
{
    const bool traffic_is_timed = has_timed_traffic(list);
    for (size_t i = 0; i < list->count; i++) {
        struct counter_stats *stats = &list->items[i];
        const char *name = stats->counter->name;
        const bool is_timed =
            stats->counter->from_driver && (priority_counter_is_timed(name) ||
                                            (traffic_is_timed && named_counter_is_traffic(name)));
        stats->seconds =
            is_timed ? refresh_seconds(&stats->refresh, stats->delta, interval) : interval;
    }
}

struct counter_traffic counter_stats_traffic(const counter_stats_list *list)
{
    struct counter_traffic traffic = {.status = STATUS_UNSUPPORTED};
    struct count *const sums[NO_ROLE] = {
        [TX_PACKETS] = &traffic.tx_packets,
        [RX_PACKETS] = &traffic.rx_packets,
        [TX_BYTES] = &traffic.tx_bytes,
        [RX_BYTES] = &traffic.rx_bytes,
    };
    const struct known_counter *first[NO_ROLE] = {0};
    /* bnxt_re's counters/ are timed on some chips and not on others, so they give no rate. */
    const bool prefers_driver = has_timed_traffic(list);
    for (size_t i = 0; i < list->count; i++) {
        const struct counter_stats *stats = &list->items[i];
        const struct known_counter *known = look_up(stats->counter->name);
        const unsigned role = known->role;
        const bool counts_traffic = role != NO_ROLE && sums[role] &&
                                    (stats->counter->from_driver || !prefers_driver) &&
                                    (!first[role] || (first[role]->is_part && known->is_part));
        if (counts_traffic || role == SYMPTOM_ERRORS || role == SYMPTOM_WAIT)
            traffic.status = worse_status(traffic.status, stats->status);
        if (!counts_traffic || stats->status == STATUS_UNSUPPORTED)
            continue;
        const unsigned unit = !known->meaning && role >= TX_BYTES ? BYTES_PER_WORD : 1;
        const bool is_known = stats->delta.known && (!first[role] || sums[role]->known);
        *sums[role] = is_known ? known_count(sums[role]->value + stats->delta.value * unit)
                               : (struct count){0};
        first[role] = known;
        double *seconds =
            role == TX_PACKETS || role == TX_BYTES ? &traffic.tx_seconds : &traffic.rx_seconds;
        if (!isnan(*seconds))
            *seconds = stats->seconds;
    }
    return traffic;
}

static void add_to_symptom(struct symptom_stats *symptom, const struct counter_stats *stats)
{
    count_accumulate(&symptom->delta, stats->delta);
    count_accumulate(&symptom->since_start, stats->delta);
    count_accumulate(&symptom->held, stats->counter->value);
}

/* On Ethernet, port_rcv_errors may or may not count the frames that ethtool does. */
static bool is_superseded(const struct known_counter *known, const counter_stats_list *list)
{
    for (size_t i = 0; !known->meaning && known->same_as == RCV_ERRORS && i < list->count; i++)
        if (list->items[i].counter->from_driver &&
            named_counter_is_bad_frames(list->items[i].counter->name))
            return true;
    return false;
}

void counter_stats_symptoms(const counter_stats_list *list,
                            struct symptom_stats symptoms[SYMPTOM_COUNT])
{
    for (size_t i = 0; i < SYMPTOM_COUNT; i++)
        symptoms[i].delta = symptoms[i].held = (struct count){0};
    for (size_t i = 0; i < list->count; i++) {
        const struct known_counter *known = look_up(list->items[i].counter->name);
        if (known->role < SYMPTOM_COUNT && !is_superseded(known, list))
            add_to_symptom(&symptoms[known->role], &list->items[i]);
        if (known->also_retransmits)
            add_to_symptom(&symptoms[SYMPTOM_RETRANSMISSIONS], &list->items[i]);
    }
    /* Beside a full counter, a sum of 0 says nothing. */
    for (size_t i = 0; i < list->count; i++) {
        const struct known_counter *known =
            list->items[i].status == STATUS_FULL ? look_up(list->items[i].counter->name) : NULL;
        if (known && known->role < SYMPTOM_COUNT)
            symptoms[known->role].delta.known = symptoms[known->role].delta.value != 0;
    }
}
