/* The hosts' ports and queue pairs, as the samples so far describe them. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/model/history.h"
#include "ibtop/model/host_sample.h"
#include "ibtop/model/topology.h"

enum { PEER_SIZE = PORT_LABEL_SIZE, REASON_SIZE = 128 };

/* How long signalled work may go without any completion before its queue pair is stalled. */
#define STALL_TIME (2 * SECOND)

/* One direction of one interval. Unknown real numbers are NAN. */
struct flow {
    struct count packets, bytes;
    double packet_rate; /* a second */
    double gbps;
    double gbps_max; /* the bound that packets and the MTU set, where bytes are unknown */
    double least_packet_rate, least_gbps; /* what is certain, even where the rate is unknown */
};

/* Whether an interval seemed to hold a refresh fewer, or one more, than its length suggests. */
enum slip { SLIP_NONE, SLIP_FEWER, SLIP_MORE };

/* What is remembered of a counter that is refreshed on a timer. */
struct refresh {
    double rate;                          /* a second: the last that was believed */
    double still;                         /* seconds since it last rose */
    double carried_rise, carried_seconds; /* of intervals that do not yet make whole seconds */
    uint8_t slip;                         /* enum slip, of the last interval */
};

/* A named counter of a port or of a counter set, over the last interval. */
struct counter_stats {
    const struct named_counter *counter;
    enum status status;
    struct count delta; /* known only when the status is ok */
    struct count since_start;
    double seconds; /* of a port's: the time in which the delta arose, or NAN */
    struct refresh refresh;
};

typedef VECTOR(struct counter_stats) counter_stats_list;

/* What drivers count under many names. */
enum symptom {
    SYMPTOM_ERRORS, /* of the link, as in PortCounters */
    SYMPTOM_WAIT,
    SYMPTOM_RETRANSMISSIONS,
    SYMPTOM_TIMEOUTS,
    SYMPTOM_OUT_OF_SEQUENCE,
    SYMPTOM_NOT_READY,
    SYMPTOM_CONGESTION,
    SYMPTOM_COUNT,
};

struct symptom_stats {
    struct count delta, held, since_start;
};

/* What a port has carried since its queue pairs were last listed before this sample. */
struct port_span {
    double seconds;
    struct count tx_packets, rx_packets, tx_bytes, rx_bytes;
    bool is_inexact; /* the counters' refreshes make these the counts of a longer or shorter time */
};

struct local_stats {
    struct local_port port; /* as last read; its run of counters means nothing here */
    bool present;           /* in the last sample */
    enum status status;
    double seconds;
    struct flow tx, rx;
    double tx_share, rx_share; /* of the link's rate; 1 is full */
    struct symptom_stats symptoms[SYMPTOM_COUNT];
    counter_stats_list counters;
    uint32_t fabric_port; /* or NO_INDEX */
    uint32_t queue_pairs;
    /* What the port carried beyond its known queue pairs. Bytes include headers. */
    struct flow unattributed_tx, unattributed_rx;
    double unattributed_seconds;
    struct port_span span;
};

enum qp_condition { QP_FINE, QP_STALLED, QP_FAILED };

struct qp_stats {
    uint32_t id;                       /* never used again, and never 0 */
    const struct queue_pair *pair;     /* these two point into the model's sample */
    const struct exact_figures *exact; /* or NULL */
    uint32_t local_port;               /* or NO_INDEX */
    enum qp_source source;
    enum status status;
    double seconds;
    struct flow tx, rx;
    struct count tx_packets_since_start, rx_packets_since_start;
    struct count requests, failures; /* completed and failed in the interval */
    counter_stats_list counters;     /* of its counter set */

    struct count send_mark; /* the furthest send_psn so far: a retransmission takes it back */

    enum qp_condition condition;
    char reason[REASON_SIZE]; /* why it is stalled, failed or in the error state */
    nanoseconds progress_at;  /* when it last finished work, or had none to finish */

    char peer_place[PEER_SIZE];      /* a rank, else a fabric name, else an address, else "" */
    uint32_t peer;                   /* the other end, in `queue_pairs`; or NO_INDEX */
    uint32_t peer_rank;              /* its rank's id, which outlasts it; or 0 */
    uint32_t peer_port;              /* in the fabric, or NO_INDEX */
    uint32_t slot;                   /* its subject in the history */
    bool tx_was_bound, rx_was_bound; /* so its history holds bounds above 0 */
    uint64_t first_sample;
};

enum qp_grouping { BY_PROCESS, BY_PEER, QP_GROUPINGS };

/* Sums are unknown unless they are known of every member that may have carried traffic. */
struct qp_group {
    uint32_t id;                  /* never used again, and never 0 */
    uint64_t key;                 /* qp_group_key of its members */
    const struct qp_stats *first; /* a member, for the pid, the command or the peer */
    uint32_t members, stalled, failed;
    enum status status;
    struct flow tx, rx;
    struct count failures;
};

typedef VECTOR(struct qp_group) qp_group_list;

/* Each sample gives a new one. Ids and port indices last from one to the next. */
struct host_model {
    struct holders holders;
    const struct host_sample *sample; /* the last one: never NULL, and it holds the problems */
    uint64_t samples;
    VECTOR(struct local_stats) ports; /* only grows, so an index is an identity */
    VECTOR(struct qp_stats) queue_pairs;
    qp_group_list groups[QP_GROUPINGS];
    struct rank_stats *ranks; /* see ranks.h */
    struct hang *hangs;
    uint32_t hang_count;

    bool keeps_history;
    struct history port_history, qp_history;
    struct index_map qp_by_id, group_by_id, rank_by_id;
    struct index_map port_by_place; /* while the model is being made */
    index_list free_slots;
    uint32_t slots, last_id, last_rank_id;
};

const struct host_model *host_model_create(bool keeps_history);
/* Holds the sample. The topology names peers, and may be empty. */
const struct host_model *host_model_next(const struct host_model *last,
                                         const struct host_sample *sample,
                                         const struct topology *topology);
/* Releases the model, and puts the next in its place. */
void host_model_advance(const struct host_model **host, const struct host_sample *sample,
                        const struct topology *topology);
const struct host_model *host_model_hold(const struct host_model *host);
/* NULL is allowed. */
void host_model_release(const struct host_model *shared);

/* NULL once it is gone. */
const struct qp_stats *host_queue_pair(const struct host_model *host, uint32_t id);
const struct qp_group *host_group(const struct host_model *host, uint32_t id);
/* In the last interval. Known only of one that has a counter set to itself. */
struct count qp_symptom(const struct qp_stats *stats, enum symptom symptom);
uint64_t qp_group_key(const struct qp_stats *stats, enum qp_grouping grouping);

/*
 * As history_value. Where bytes are unknown, Gb/s are the bound. The error rate is that of failed
 * completions. A port's history is port_history, and its subject is its index.
 */
double qp_history_value(const struct host_model *host, const struct qp_stats *stats,
                        enum series series, size_t age);

/* The same counter in this list, or NULL. The search starts at `likely`. */
const struct counter_stats *counter_stats_find(const counter_stats_list *list, size_t likely,
                                               const struct named_counter *counter);

/* A second; NAN for an unknown count. */
double count_rate(struct count count, double seconds);

/* What a named counter is a sign of, or SYMPTOM_COUNT. */
enum symptom symptom_of(const char *counter_name);
/* Whether it counts all the bytes or packets of one direction, or a part of them. */
bool named_counter_is_traffic(const char *counter_name);
/* Whether it is ethtool's count of damaged frames, which stands for port_rcv_errors. */
bool named_counter_is_bad_frames(const char *counter_name);
/* In plain words, or "" for a counter that ibtop does not know. */
const char *named_counter_meaning(const char *counter_name);
/* Its file in a port's counters/ folder, or NULL if it has none. */
const char *sysfs_name_of(enum counter counter);
