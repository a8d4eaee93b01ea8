/*
 * The ports and queue pairs of one host, or of many. Raw, plain data, and immutable once
 * the source hands it over. Each kind of thing has one array, and things refer to runs in them.
 */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/base/index_map.h"
#include "ibtop/base/memory.h"
#include "ibtop/model/adapter_health.h"
#include "ibtop/model/jobs.h"
#include "ibtop/model/link.h"
#include "ibtop/model/measure.h"
#include "ibtop/model/qp_figures.h"

enum {
    DEVICE_NAME_SIZE = 64,
    COUNTER_NAME_SIZE = 48,
    INTERFACE_NAME_SIZE = 16,
    COMMAND_SIZE = 32,
    SHORT_HOST_NAME_SIZE = 65,
    HOST_PROBLEM_SIZE = 256,
    HFI1_PSN_BITS = 31,
};

/* `count` items of one of the sample's arrays, from `first` on. All zeros is none. */
struct run {
    uint32_t first, count;
};

enum link_layer { LAYER_UNKNOWN, LAYER_INFINIBAND, LAYER_ETHERNET };

struct named_counter {
    char name[COUNTER_NAME_SIZE]; /* as in sysfs: "port_xmit_data", "out_of_sequence" */
    struct count value;           /* in its own unit, so port_xmit_data is in 4-byte words */
    bool from_driver;             /* hw_counters/ or a counter set; else counters/ */
};

/* From one sample to the next the list only grows, so an index is an identity. */
struct sampled_host {
    char name[SHORT_HOST_NAME_SIZE];
};

struct local_port {
    nanoseconds at; /* when its counters were read, on the monotonic clock */
    char device[DEVICE_NAME_SIZE];
    uint32_t number;
    uint8_t layer;         /* enum link_layer */
    uint8_t state;         /* enum link_state; 0 when unknown */
    struct link_rate rate; /* InfiniBand only */
    uint32_t mbps;         /* the data rate in one direction; 0 when unknown */
    uint16_t mtu;          /* bytes; 0 when unknown */
    uint16_t lid;          /* 0 for none */
    uint64_t node_guid;
    uint8_t psn_bits;    /* the width of its queue pairs' sequence numbers; 0 means 24 */
    struct run counters; /* in `counters` */
    uint32_t host;       /* in `hosts` */

    /* For judging a host by itself. Recordings do not hold these. */
    uint64_t model;                        /* a key: the same for adapters of one model */
    uint64_t system_guid;                  /* shared by the ports of one card; 0 when unknown */
    uint8_t physical_state;                /* PortInfo's, while the link is down; else 0 */
    uint8_t members, members_down;         /* of a bond */
    char down_member[INTERFACE_NAME_SIZE]; /* the first that is down */
    struct adapter_health health;
};

/* The kernel's values, which are also those of libibverbs up to QP_UD. */
enum qp_type {
    QP_SMI,
    QP_GSI,
    QP_RC,
    QP_UC,
    QP_UD,
    QP_RAW_PACKET = 8,
    QP_XRC_SEND,
    QP_XRC_RECEIVE,
    QP_DRIVER = 255,
};

enum qp_state { QP_RESET, QP_INIT, QP_RTR, QP_RTS, QP_SQD, QP_SQE, QP_ERROR, QP_STATE_UNKNOWN };

/* From RANK_EXITED on, its readings are its last ones. */
enum rank_state { RANK_ALIVE, RANK_STOPPED, RANK_EXITED, RANK_FAILED, RANK_SILENT };

/* One rank of a job; without a number, all of a job's processes on one host. */
struct rank {
    nanoseconds at; /* when it was read, on the monotonic clock */
    uint32_t host;  /* in `hosts` */
    char job[JOB_WORD_SIZE];
    struct count number, job_size;
    uint8_t state; /* enum rank_state */
};

struct queue_pair {
    nanoseconds at; /* when it was read, on the monotonic clock */
    char device[DEVICE_NAME_SIZE];
    uint32_t port; /* 0 until it has one */
    uint32_t qpn;
    uint8_t type;               /* enum qp_type */
    uint8_t state;              /* enum qp_state */
    uint32_t pid;               /* 0 for the kernel's own, or when unknown */
    char command[COMMAND_SIZE]; /* "[ib_core]" for the kernel's own; printable */
    struct count domain;        /* its protection domain's number, which betrays a reused qpn */
    struct count send_psn, receive_psn, remote_qpn;
    uint32_t host;                   /* in `hosts` */
    uint32_t rank;                   /* in `ranks`, from 1; 0 for none */
    uint8_t peer_address[GID_BYTES]; /* from the connection manager, as IPv6; else all zeros */
    bool ended;                      /* already destroyed: only its last exact figures are left */

    struct count counter_set;  /* the set that it is bound to */
    uint32_t set_members;      /* queue pairs in that set, itself included */
    struct run counters;       /* in `counters`: those of the set */
    struct run exact;          /* in `exact`: one, or none */
    nanoseconds listed_before; /* in a merged sample: its own recorder's listing before, or 0 */
};

/* What a queue pair's exact figures add up to. */
struct exact_totals {
    uint64_t tx_bytes, rx_bytes, receives, empty_receives, receive_bytes, completed, failures;
    uint64_t sends_posted, sends_ended; /* of any opcode but recv */
};

/* What the tap or the tracepoints have seen of a queue pair. Counts only rise. */
struct exact_figures {
    uint8_t source; /* enum qp_source: SOURCE_TAP or SOURCE_RDMAVT */
    /* Stays the same for as long as the counts go on from one sample to the next. */
    uint64_t serial;
    uint64_t outstanding; /* send requests posted and not yet known to be finished */
    uint64_t awaited;     /* the signalled ones among them: only these promise a completion */
    uint64_t most_outstanding;
    struct count polls, empty_polls;        /* of its completion queues */
    uint32_t failures[COMPLETION_STATUSES]; /* by enum ibv_wc_status, without flushes */
    uint64_t flushes;
    uint8_t first_failure; /* the status of the first failure, or 0 */
    uint64_t lost_events;
    uint16_t mtu;                 /* of its path, in bytes; 0 when unknown */
    uint16_t peer_lid;            /* 0 when unknown */
    uint8_t peer_gid[GID_BYTES];  /* all zeros when unknown */
    struct run opcodes;           /* in `opcodes`: only those that it has used */
    struct run events;            /* in `events`: the latest, oldest first */
    struct exact_totals left_out; /* the opcodes that a merged sample has no room for */
    uint8_t own_gid[GID_BYTES];   /* all zeros when unknown */

    /* Readings of the tap, on the monotonic clock; 0 for none. They need no earlier sample. */
    nanoseconds worked_at, polled_at; /* the last that showed more completions, or more polls */
    nanoseconds blocked_since; /* it has polled in vain for a send since, or until that failed */
};

/* What the sample that holds it is of: the topology of the last two is this host's devices. */
enum host_scope { HOST_IN_FABRIC, HOST_ALONE, HOST_IN_PART };

struct host_sample {
    struct holders holders;
    enum host_scope scope;
    nanoseconds at;           /* when the queue pairs were listed */
    bool repeats_queue_pairs; /* they were not listed again, and are the last sample's */
    /* From many recordings: times are on the wall clock, and each thing may be an old reading. */
    bool is_merged;
    VECTOR(struct rank) ranks;
    VECTOR(struct sampled_host) hosts; /* empty in a recording of ibtop 0.1.0 */
    VECTOR(struct local_port) ports;
    VECTOR(struct queue_pair) queue_pairs;
    VECTOR(struct named_counter) counters;
    VECTOR(struct exact_figures) exact;
    VECTOR(struct opcode_figures) opcodes;
    VECTOR(struct qp_event) events;
    char problem[HOST_PROBLEM_SIZE];        /* why there is nothing at all to show, or "" */
    char qp_problem[HOST_PROBLEM_SIZE];     /* why queue pairs may be missing, or "" */
    char tap_problem[HOST_PROBLEM_SIZE];    /* why some may lack the tap's figures, or "" */
    char folder_problem[HOST_PROBLEM_SIZE]; /* the recordings that are missing or late, or "" */

    struct index_map by_qpn; /* derived: host_sample_add_qp keeps it */
};

struct host_sample *host_sample_create(void);
const struct host_sample *host_sample_hold(const struct host_sample *sample);
/* NULL is allowed. */
void host_sample_release(const struct host_sample *sample);

/* Takes the name up to its first dot. */
void host_sample_add_host(struct host_sample *sample, const char *name);
/* "" if it is not known. */
const char *host_sample_name(const struct host_sample *sample, uint32_t host);

/* The pointers that these return are valid until the next of their kind is added. */
struct queue_pair *host_sample_add_qp(struct host_sample *sample, const struct queue_pair *pair);
/* Looks on the first host. NULL if it is not there. */
struct queue_pair *host_sample_find_qp(struct host_sample *sample, const char *device,
                                       uint32_t qpn);
/* Gives the queue pair exact figures, all zeros, in place of any that it had. */
struct exact_figures *host_sample_add_exact(struct host_sample *sample, struct queue_pair *pair);

/* These extend a run, which must be empty or the last of its array. */
void host_sample_add_counter(struct host_sample *sample, struct run *run,
                             const struct named_counter *counter);
void host_sample_add_opcode(struct host_sample *sample, struct run *run,
                            const struct opcode_figures *figures);
void host_sample_add_event(struct host_sample *sample, struct run *run,
                           const struct qp_event *event);

/* Copies all but the ports into a sample that has only its own ports. */
void host_sample_repeat_queue_pairs(struct host_sample *sample, const struct host_sample *listing);

/* Whether every run lies within its array. Check it of a sample that came from a file. */
bool host_sample_is_sound(const struct host_sample *sample);

/* NULL if the queue pair has none. */
const struct exact_figures *exact_figures_of(const struct host_sample *sample,
                                             const struct queue_pair *pair);
/* NULL is allowed. */
struct exact_totals exact_totals_of(const struct host_sample *sample,
                                    const struct exact_figures *exact);
/* NULL if the queue pair belongs to no job. */
const struct rank *rank_of_pair(const struct host_sample *sample, const struct queue_pair *pair);
uint64_t rank_key(const struct rank *rank);

/* One of its times on the wall clock, given how far that is ahead of the monotonic one. */
static inline nanoseconds host_sample_wall(const struct host_sample *sample, nanoseconds lead,
                                           nanoseconds at)
{
    return sample->is_merged ? at : at + lead;
}

/* NULL if the run has none of this name. */
const struct named_counter *counter_in(const struct host_sample *sample, struct run run,
                                       const char *name);
/* A key for a queue pair's place, or for a port's. */
uint64_t device_key(const char *device, uint32_t number);
uint64_t place_key(uint32_t host, const char *device, uint32_t number);

const char *link_layer_name(enum link_layer layer);
const char *qp_type_name(enum qp_type type);
const char *qp_state_name(enum qp_state state);
