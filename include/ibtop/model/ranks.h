/* What each rank of a job is doing, and where a job that hangs stopped first. */
#pragma once

#include "ibtop/model/host_model.h"

enum { RANK_LABEL_SIZE = SHORT_HOST_NAME_SIZE + 32 };

/* How long a rank is stopped, or polls for a send in vain, before its job counts as hung. */
#define HANG_TIME (3 * SECOND)
/* The same for a job in which nothing is under way: one rank may only be writing a checkpoint. */
#define QUIET_HANG_TIME (60 * SECOND)

/* The likelier to hold up the others, the later. */
enum activity {
    ACTIVITY_EXITED,
    ACTIVITY_UNKNOWN,
    ACTIVITY_WORKING,
    ACTIVITY_WAITING, /* it polls in vain */
    ACTIVITY_IDLE,    /* it completes nothing, and does not poll */
    ACTIVITY_FAILED,
    ACTIVITY_SILENT,
    ACTIVITY_STOPPED,
};

/* One for each of the sample's ranks, in their order. Times are 0 if they are not known. */
struct rank_stats {
    uint32_t id; /* never used again, and never 0 */
    const struct rank *rank;
    struct qp_group sums;
    enum activity activity;
    nanoseconds seen_at; /* for the first time */
    nanoseconds worked_at, polled_at;
    bool is_tapped;
    uint32_t blocked; /* the queue pair that has waited longest, or NO_INDEX */
    uint32_t hang;    /* that of its job, or NO_INDEX */
};

enum hang_cause {
    HANG_STOPPED,     /* the rank's process is stopped */
    HANG_NOT_POLLING, /* it runs, but no longer communicates */
    HANG_NO_RECEIVES, /* it polls, but posts no receives */
    HANG_PEER_GONE,   /* it has ended, fallen silent, or closed its end */
    HANG_PORT_DOWN,
    HANG_PATH,   /* its retries are exhausted, though the peer is alive */
    HANG_UNTOLD, /* its peer is not known, or shows nothing wrong */
    HANG_IDLE,   /* it does not poll, but nothing shows that its peer's packets reach it */
};

struct hang {
    uint64_t job; /* hash_text of its name */
    enum hang_cause cause;
    uint32_t rank;       /* that stopped first */
    uint32_t queue_pair; /* the blocked one that shows it, or NO_INDEX */
    uint32_t waiting;    /* other ranks */
    nanoseconds since;   /* on the monotonic clock */
};

/* NULL once it is gone. */
const struct rank_stats *host_rank(const struct host_model *host, uint32_t id);
/* NULL unless the queue pair belongs to a job. */
const struct rank_stats *rank_stats_of(const struct host_model *host, const struct qp_stats *stats);
/* NULL if the other end is not known. */
const struct qp_stats *qp_peer_of(const struct host_model *host, const struct qp_stats *stats);
/* Its own port in the fabric, or NO_INDEX. */
uint32_t qp_fabric_port(const struct host_model *host, const struct qp_stats *stats);
/* "gpu-07 rank 12", or as much of that as is known. The rank may be NULL. Returns `label`. */
const char *rank_label(char label[RANK_LABEL_SIZE], const struct host_sample *sample, uint32_t host,
                       const struct rank *rank);
const char *activity_name(enum activity activity);
/* What the rank that stopped first does or suffers: "is stopped". */
const char *hang_text(const struct host_model *host, const struct hang *hang);
