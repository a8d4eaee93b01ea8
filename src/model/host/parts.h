/* The parts that host_model_next is made of. */
#pragma once

#include <math.h>

#include "ibtop/base/archive.h"
#include "ibtop/model/host_model.h"

#define UNKNOWN_FLOW ((struct flow){{0}, {0}, NAN, NAN, NAN, NAN, NAN})
#define IDLE_FLOW ((struct flow){{0, true}, {0, true}, 0, 0, NAN, 0, 0})

/* flow.c */

/* Known only if both terms are. */
static inline struct count strict_sum(struct count left, struct count right)
{
    return left.known && right.known ? known_count(left.value + right.value) : (struct count){0};
}

/* `mtu` gives the bound where only the packets are known. */
struct flow flow_over(double seconds, struct count packets, struct count bytes, unsigned mtu);
/* Start from IDLE_FLOW. A sum is known only if both terms are. */
void flow_add(struct flow *sum, const struct flow *term);
/* The most that a packet of this port can carry. NULL is allowed. */
unsigned largest_payload(const struct local_port *port);

/* refresh.c */

/* The time in which a rise arose, or NAN if the number of refreshes in the interval is in doubt. */
double refresh_seconds(struct refresh *refresh, struct count rise, double interval);

/* named_counters.c */

struct counter_traffic {
    enum status status;
    struct count tx_packets, rx_packets, tx_bytes, rx_bytes;
    double tx_seconds, rx_seconds;
};

/* The last list's counters must point into a sample that is still held. */
counter_stats_list counter_stats_next(const counter_stats_list *last,
                                      const struct host_sample *sample, struct run run);
/* For readings that are those of the sample before. */
static inline void counter_stats_mark_stale(counter_stats_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        list->items[i].status = STATUS_STALE;
        list->items[i].delta = (struct count){0};
    }
}

/* Sets the seconds of a port's counters. */
void counter_stats_time(counter_stats_list *list, double interval);
/* The status is the worst among the counters of traffic, errors and wait. */
struct counter_traffic counter_stats_traffic(const counter_stats_list *list);
/* Keeps since_start running. */
void counter_stats_symptoms(const counter_stats_list *list,
                            struct symptom_stats symptoms[SYMPTOM_COUNT]);

/* qp_traffic.c */

/* One queue pair's interval. `before` is NULL for a new one. */
struct qp_step {
    const struct host_sample *old_sample, *sample;
    const struct qp_stats *before;
    struct qp_stats *now;
    const struct local_stats *port; /* or NULL */
    bool born_since;                /* it is certain not to have existed at the sample before */
};

/* Sets all that a queue pair's own readings tell. */
void qp_measure(const struct qp_step *step);
/* For one that has not been read again. */
void qp_mark_stale(const struct qp_step *step);
/* Withdraws the packet counts of a queue pair if the port has carried a whole wrap more. */
void qp_doubt_wraps(struct qp_stats *stats, const struct local_stats *port, uint64_t accounted);

/* qp_condition.c */

void qp_judge(const struct qp_step *step);

/* port_share.c */

/* In a merged sample a port may be read at another pace, and then says nothing of a queue pair. */
bool port_spans(const struct host_sample *sample, const struct local_stats *port, double seconds);
void port_extend_span(struct local_stats *port, const struct counter_traffic *traffic,
                      bool starts_anew);
/* Doubts the queue pairs that may have wrapped, and leaves the rest of each port unattributed. */
void ports_share_out(struct host_model *host);

/* qp_pairing.c, ranks.c, qp_peers.c and hangs.c, in the order in which they run */

void qp_pair_ends(struct host_model *host);
void ranks_measure(struct host_model *host, const struct host_model *last);
void qp_name_peers(struct host_model *host, const struct topology *topology);
void hangs_find(struct host_model *host);

/* qp_groups.c */

#define EMPTY_GROUP \
    ((struct qp_group){.status = STATUS_UNSUPPORTED, .tx = IDLE_FLOW, .rx = IDLE_FLOW})

void qp_group_add(struct qp_group *group, const struct qp_stats *stats);
/* A group keeps the id that it has in `last`, which may be the same model. */
void qp_regroup(struct host_model *host, const struct host_model *last);

/* checkpoint.c */

/* Saves it or loads it, as the archive says. */
void host_model_archive(struct host_model *host, struct archive *archive);
