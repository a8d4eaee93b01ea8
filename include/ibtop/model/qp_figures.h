/* The terms in which the tap and the tracepoints describe a queue pair's work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "ibtop/base/clock.h"

enum { GID_BYTES = 16, HISTOGRAM_BUCKETS = 33, COMPLETION_STATUSES = 32, LATEST_EVENTS = 32 };

/* The two values of enum ibv_wc_status that are not failures. */
enum { COMPLETION_SUCCESS = 0, COMPLETION_FLUSHED = 5 };
/* The two that end a long wait for the peer. */
enum { COMPLETION_NO_ANSWER = 12, COMPLETION_NOT_READY = 13 };

enum qp_source { SOURCE_PSN, SOURCE_COUNTER_SET, SOURCE_RDMAVT, SOURCE_TAP };

enum opcode {
    OPCODE_RDMA_WRITE,
    OPCODE_RDMA_READ,
    OPCODE_SEND,
    OPCODE_RECV,
    OPCODE_ATOMIC,
    OPCODE_OTHER, /* requests that carry no data, such as binding a memory window */
    OPCODE_COUNT,
};

/* All zeros while nothing has been timed. */
struct timing {
    uint64_t count;
    nanoseconds total, least, most;
    nanoseconds elapsed; /* from the first start to the last end */
    nanoseconds p50, p99;
};

struct opcode_figures {
    uint8_t opcode;        /* enum opcode */
    uint64_t requests;     /* posted */
    uint64_t signalled;    /* of those posted */
    uint64_t completed;    /* successfully, with the unsignalled that a later completion finished */
    uint64_t bytes;        /* of those completed */
    struct timing request; /* from a signalled request's post to its completion */
    struct timing transfer; /* from the first post of a run that a signalled request closes */
    uint64_t sizes[HISTOGRAM_BUCKETS];     /* by histogram_bucket of the bytes */
    uint64_t latencies[HISTOGRAM_BUCKETS]; /* by histogram_bucket of `request` in nanoseconds */
};

enum qp_event_kind {
    QP_EVENT_CREATED,
    QP_EVENT_STATE, /* `status` is the new enum qp_state */
    QP_EVENT_DESTROYED,
    QP_EVENT_POSTED,
    QP_EVENT_COMPLETED, /* `status` is an enum ibv_wc_status */
    QP_EVENT_REGISTERED,
    QP_EVENT_RELEASED,
    QP_EVENT_TIMEOUT,
    QP_EVENT_NOT_READY,
    QP_EVENT_KINDS,
};

struct qp_event {
    nanoseconds at; /* on the monotonic clock */
    uint64_t id;    /* the request's wr_id, or the memory region's key */
    uint64_t length;
    uint8_t kind;   /* enum qp_event_kind */
    uint8_t opcode; /* enum opcode, for a post or a completion */
    uint8_t status;
};

/* Bucket 0 holds 0, and bucket N from 2^(N-1) to 2^N - 1. The last also holds all that is more. */
static inline unsigned histogram_bucket(uint64_t value)
{
    unsigned bucket = value ? 64 - (unsigned)__builtin_clzll(value) : 0;
    return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}

/* The least value in a bucket. */
static inline uint64_t histogram_floor(unsigned bucket)
{
    return ((uint64_t)1 << bucket) >> 1;
}

const char *qp_source_name(enum qp_source source);
/* "rdma_write". */
const char *opcode_name(enum opcode opcode);
const char *qp_event_name(enum qp_event_kind kind);
/* A failed or flushed completion, the error state, a timeout, or a receiver that was not ready. */
bool qp_event_is_error(const struct qp_event *event);
/* "retries exhausted: the peer does not answer", for an enum ibv_wc_status. */
const char *completion_status_text(unsigned status);
