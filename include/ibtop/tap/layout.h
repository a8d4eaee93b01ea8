/*
 * The shared memory of one tapped process. The tap writes it; ibtop only reads it, and trusts none
 * of it. Any change here needs a new TAP_VERSION.
 *
 *   header | queues | ring of rare events | ring of work events | queue pairs, in chunks
 *
 * Records are never reused, so those of destroyed queue pairs last. The file is sparse. Its writer
 * holds a lock on it, which the kernel releases however the process ends.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A segment is named PREFIX RUN.PID.TIME. While `ibtop run` lives it locks PREFIX RUN.run. */
#define TAP_FILE_PREFIX "ibtop-tap."
#define TAP_RUN_SUFFIX ".run"
#define TAP_DEFAULT_FOLDER "/dev/shm"
#define TAP_FOLDER_VARIABLE "IBTOP_TAP_DIR"
#define TAP_RUN_VARIABLE "IBTOP_TAP_RUN"
#define TAP_TRACE_VARIABLE "IBTOP_TAP_EVENTS"

#define TAP_MAGIC UINT64_C(0x706174706f746269) /* "ibtoptap" */
#define TAP_NONE UINT32_MAX

enum {
    TAP_VERSION = 2,
    TAP_RUN_LENGTH = 16,
    TAP_MOST_PAIRS = 32768,
    TAP_MOST_QUEUES = 65536,
    TAP_RARE_EVENTS = 8192,
    TAP_LEAST_WORK_EVENTS = 4096,
    TAP_MOST_WORK_EVENTS = 1 << 24,
    TAP_PAIRS_IN_CHUNK = 8,
    TAP_ALIGNMENT = 65536, /* the largest page of any platform */
    TAP_SIZE_BUCKETS = 33,
    TAP_TIME_BUCKETS = 208,
    TAP_STATUSES = 32,
};

enum tap_opcode { TAP_WRITE, TAP_READ, TAP_SEND, TAP_RECV, TAP_ATOMIC, TAP_OTHER, TAP_OPCODES };
enum tap_side { TAP_SENDING, TAP_RECEIVING, TAP_SIDES };
enum tap_ring { TAP_RARE_RING, TAP_WORK_RING, TAP_RINGS };

/* Why the tap has stepped aside: from one queue pair, or from some of a process's. */
enum tap_trouble {
    TAP_FINE,
    TAP_NO_ROOM,
    TAP_HIDDEN_COMPLETIONS,
    TAP_HIDDEN_POSTS,
    TAP_STUCK_THREAD,
    TAP_OUT_OF_ORDER,
    TAP_TROUBLES,
};

struct tap_header {
    uint64_t magic; /* written last */
    uint32_t version;
    uint32_t pid;
    uint64_t pid_namespace; /* its inode */
    char command[32];
    uint32_t queues, pairs;         /* records that are complete */
    uint32_t work_events;           /* a power of two, or 0 when not tracing */
    uint32_t trouble;               /* enum tap_trouble */
    uint64_t events_put[TAP_RINGS]; /* ever; the newest overwrite the oldest */
};

/* A completion queue, or a shared receive queue. */
struct tap_queue {
    _Alignas(64) uint64_t polls;
    uint64_t empty_polls;
    uint64_t posted;
    uint8_t opaque; /* it has given completions that do not tell their queue pair or length */
};

/* Nanoseconds, on a clock of the process's own. */
struct tap_timing {
    uint64_t count, total, least, most, first_start, last_end;
    uint64_t buckets[TAP_TIME_BUCKETS];
};

/* One opcode of one queue pair. Posting and polling write to different cache lines. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads apart */
struct tap_work {
    _Alignas(64) uint64_t requests;
    uint64_t signalled, first_post;

    _Alignas(64) uint64_t completed;
    uint64_t bytes, last_completion;
    uint64_t answered; /* signalled requests that have ended, in any way */
    uint64_t flushed;
    uint64_t dropped; /* ended without a completion, as when the queue pair is reset */
    uint64_t sizes[TAP_SIZE_BUCKETS];
    uint32_t failures[TAP_STATUSES];
    struct tap_timing request, transfer;
};

struct tap_pair_summary {
    char device[64];
    uint32_t qpn, port;
    uint32_t completion_queues[TAP_SIDES], shared_queue; /* indices, or TAP_NONE */
    uint16_t mtu, peer_lid;
    uint8_t peer_gid[16];
    uint8_t type, state; /* as libibverbs numbers them */
    uint8_t destroyed, trouble, first_failure;
    uint8_t used[TAP_OPCODES]; /* a reader can skip the others */
    uint8_t gid_index;         /* its own, where `peer_gid` is known */
    uint32_t peer_qpn;         /* 0 until it is connected */
    uint64_t most_outstanding[TAP_SIDES];
    uint64_t unmatched[TAP_SIDES]; /* completions of requests that the tap did not see posted */
};

struct tap_pair {
    struct tap_pair_summary summary;
    struct tap_work work[TAP_OPCODES];
};

enum tap_event_kind {
    TAP_CREATED,
    TAP_STATE, /* `status` is the new state */
    TAP_DESTROYED,
    TAP_POSTED,
    TAP_COMPLETED,
    TAP_REGISTERED, /* `id` is the local key */
    TAP_RELEASED,
    TAP_TRANSFERRED, /* `id` is the number of requests */
    TAP_EVENT_KINDS,
};

struct tap_event {
    uint64_t stamp; /* its place in the stream plus one, written last */
    uint64_t at;    /* on the monotonic clock */
    uint64_t id, length;
    uint64_t duration; /* of a transfer, which ends at `at` */
    uint32_t pair;     /* an index, or TAP_NONE */
    uint8_t kind, opcode, status, signalled;
};

enum {
    TAP_CHUNK_SIZE = 3 * TAP_ALIGNMENT,
    TAP_QUEUES_OFFSET = 4096,
    TAP_EVENTS_OFFSET = TAP_QUEUES_OFFSET + TAP_MOST_QUEUES * sizeof(struct tap_queue),
};

_Static_assert(TAP_PAIRS_IN_CHUNK * sizeof(struct tap_pair) <= TAP_CHUNK_SIZE, "chunks overlap");

static inline size_t tap_queue_offset(uint32_t index)
{
    return TAP_QUEUES_OFFSET + index * sizeof(struct tap_queue);
}

static inline size_t tap_ring_offset(enum tap_ring ring)
{
    return TAP_EVENTS_OFFSET + ring * sizeof(struct tap_event[TAP_RARE_EVENTS]);
}

static inline size_t tap_pair_offset(uint32_t work_events, uint32_t index)
{
    const size_t rings_end =
        tap_ring_offset(TAP_WORK_RING) + work_events * sizeof(struct tap_event);
    return (rings_end + TAP_ALIGNMENT - 1) / TAP_ALIGNMENT * TAP_ALIGNMENT +
           (size_t)(index / TAP_PAIRS_IN_CHUNK) * TAP_CHUNK_SIZE +
           index % TAP_PAIRS_IN_CHUNK * sizeof(struct tap_pair);
}

/* Bucket 0 holds 0, and bucket N from 2^(N-1) to 2^N - 1. */
static inline unsigned tap_size_bucket(uint32_t bytes)
{
    return 63 ^ (unsigned)__builtin_clzll(2 * (uint64_t)bytes + 1);
}

/* Steps of 64 ns up to 1 us, then eight to each doubling. The last holds all from 16 s on. */
static inline unsigned tap_time_bucket(uint64_t time)
{
    const uint64_t steps = time >> 6;
    const unsigned doublings = 60 - (unsigned)__builtin_clzll(steps | 8);
    const unsigned bucket = 8 * doublings + (unsigned)(steps >> doublings);
    return bucket < TAP_TIME_BUCKETS ? bucket : TAP_TIME_BUCKETS - 1;
}

/* The least time in a bucket. */
static inline uint64_t tap_time_floor(unsigned bucket)
{
    return bucket < 8 ? (uint64_t)bucket << 6 : (uint64_t)(8 + bucket % 8) << (5 + bucket / 8);
}
