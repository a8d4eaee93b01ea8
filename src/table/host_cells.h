/* What the views of this host have in common. */
#pragma once

#include "ibtop/model/priorities.h"
#include "ibtop/table/host_views.h"
#include "ibtop/table/port_figures.h"

enum flow_field {
    FLOW_PACKETS,
    FLOW_BYTES,
    FLOW_PACKET_RATE,
    FLOW_GBPS,
    FLOW_GBPS_MAX,
    FLOW_RECEIVED = 0x100, /* added to any of the above */
};

enum priority_field { PRIORITY_PAUSED, PRIORITY_PAUSING, PRIORITY_MARKS, PRIORITY_DISCARDS };

void cell_priority(struct cell *cell, struct priority_stats stats, enum priority_field field);
void cell_flow(struct cell *cell, const struct flow *tx, const struct flow *rx, int field);
/* From 0 to 1, by packets. */
double flow_badness(const struct flow *tx, const struct flow *rx);
bool flow_is_nonzero(const struct flow *tx, const struct flow *rx);
/* The host and the rank; nothing for a plain process of the only host. `rank` may be NULL. */
void cell_where(struct cell *cell, const struct host_sample *sample, uint32_t host,
                const struct rank *rank);
/* A view's `problem`. */
const char *host_problem(const struct model *model);
const char *queue_pair_problem(const struct model *model);

/* clang-format off */
#define WHERE_COLUMN(fill, field, priority) \
    {"where", "WHERE", "its host and rank, if there are several hosts or it has a rank", fill, \
     field, UNIT_TEXT, false, priority, 8, .is_name = true}

#define PRIORITY_COLUMNS(fill, priority) \
    {"paused_share", "PAUSED", "on RoCE, the share of the time for which the switch paused it", \
     fill, PRIORITY_PAUSED, UNIT_SHARE, true, priority, 6}, \
    {"pausing_share", "PAUSING", "the share for which it paused the switch", fill, \
     PRIORITY_PAUSING, UNIT_SHARE, true, priority, 7}, \
    {"ecn_marks", "MARKS", "packets that the adapter marked with ECN in the interval", fill, \
     PRIORITY_MARKS, UNIT_COUNT, true, (priority) + 2, 6}, \
    {"discards", "DISCARDS", "packets that it dropped for lack of buffers", fill, \
     PRIORITY_DISCARDS, UNIT_COUNT, true, (priority) + 2, 8}

#define FLOW_COLUMNS(fill, packet_priority) \
    {"tx_packets", "TX PACKETS", "packets sent in the interval", fill, FLOW_PACKETS, UNIT_COUNT, \
     true, 0, 10}, \
    {"rx_packets", "RX PACKETS", "packets received in the interval", fill, \
     FLOW_RECEIVED + FLOW_PACKETS, UNIT_COUNT, true, 0, 10}, \
    {"tx_bytes", "TX BYTES", "bytes sent in the interval", fill, FLOW_BYTES, UNIT_BYTES, true, 0, \
     9}, \
    {"rx_bytes", "RX BYTES", "bytes received in the interval", fill, FLOW_RECEIVED + FLOW_BYTES, \
     UNIT_BYTES, true, 0, 9}, \
    {"tx_pps", "TX PKT/s", "packets sent a second", fill, FLOW_PACKET_RATE, UNIT_COUNT, false, \
     packet_priority, 8}, \
    {"rx_pps", "RX PKT/s", "packets received a second", fill, FLOW_RECEIVED + FLOW_PACKET_RATE, \
     UNIT_COUNT, false, packet_priority, 8}, \
    {"tx_gbps", "TX Gb/s", "sent, in Gb/s, where bytes are counted", fill, FLOW_GBPS, UNIT_GBPS, \
     true, 1, 7}, \
    {"rx_gbps", "RX Gb/s", "received, in Gb/s, where bytes are counted", fill, \
     FLOW_RECEIVED + FLOW_GBPS, UNIT_GBPS, true, 1, 7}, \
    {"tx_gbps_max", "TX ≤Gb/s", "where they are not: the most Gb/s that the packets sent could " \
     "hold", fill, FLOW_GBPS_MAX, UNIT_GBPS, true, 0, 8}, \
    {"rx_gbps_max", "RX ≤Gb/s", "the same bound for the packets received", fill, \
     FLOW_RECEIVED + FLOW_GBPS_MAX, UNIT_GBPS, true, 0, 8}

/* `fill` gets an enum symptom. */
#define TRANSPORT_COLUMNS(fill, in_batch, priority) \
    {"retransmissions", "RESENT", "retransmissions in the interval", fill, \
     SYMPTOM_RETRANSMISSIONS, UNIT_COUNT, in_batch, priority, 6}, \
    {"timeouts", "TIMEOUT", "acknowledgement timeouts in the interval", fill, SYMPTOM_TIMEOUTS, \
     UNIT_COUNT, in_batch, (priority) + 3, 7}, \
    {"out_of_sequence", "OUT SEQ", "packets that arrived out of sequence in the interval", fill, \
     SYMPTOM_OUT_OF_SEQUENCE, UNIT_COUNT, in_batch, (priority) + 1, 7}
/* clang-format on */
