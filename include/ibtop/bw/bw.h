/* The RDMA write bandwidth test. */
#pragma once

#include <stdint.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"

enum { BW_LARGEST_SIZE = 1 << 30, BW_LARGEST_BURST = 8192, BW_MOST_QPS = 64 };

/* The client chooses it, and the server follows. */
struct bw_plan {
    uint32_t size;
    uint16_t burst;        /* writes in flight at most, on each queue pair */
    uint16_t signal_every; /* no more than `burst` */
    uint64_t count;        /* 0 to go by `duration` */
    nanoseconds duration;  /* with a count, the server answers with its limit here; else 0 */
    bool both_ways;
    uint8_t qps;
    bool has_sl;
    uint8_t sl;
};

/* What each side decides for itself. */
struct bw_side {
    const char *address;        /* the local one; NULL for any */
    const char *device;         /* "mlx5_0" or "mlx5_0/1", to meet over TCP; or NULL */
    int gid_index;              /* of that; negative to choose one */
    int tos;                    /* a client's; negative for the default */
    uint16_t port;              /* the server's */
    uint32_t size_limit;        /* the largest message that a server accepts */
    nanoseconds duration_limit; /* the longest test that a server runs */
    nanoseconds timeout;        /* how long the peer may be silent */
    int stop;                   /* a descriptor that turns readable when the user wants to stop */
};

/* What the writer counted. */
struct bw_writes {
    uint64_t messages;
    uint64_t completions;
    uint64_t polls;
    nanoseconds elapsed; /* from the first post to the last completion */
};

/* What the receiver found in its buffer. */
struct bw_verdict {
    uint64_t checked_bytes;
    uint64_t wrong_bytes;
};

struct bw_direction {
    struct bw_writes writes; /* all zeros if nothing went this way */
    struct bw_verdict verdict;
};

struct bw_result {
    struct bw_plan plan;
    struct bw_direction sent, received;
    bool ran_out_of_time; /* the server's limit came before the count */
};

/* Where a test runs. */
struct bw_path {
    char device[64];
    uint8_t port;
    char peer[64]; /* its address */
    uint16_t mtu;  /* bytes; 0 when unknown. This and the next two are known after the test */
    uint8_t sl, tos;
    int numa_node; /* that the process is bound to, or negative */
};

struct bw_listener;
struct bw_link;

struct bw_listener *bw_listen(const struct bw_side *side, struct error *error);
void bw_listener_close(struct bw_listener *listener);
/* Waits, for however long. False if the user stopped it. */
bool bw_await_client(const struct bw_listener *listener);

/* These two make a link ready. Nothing is written until bw_run. */
struct bw_link *bw_admit(const struct bw_listener *listener, struct error *error);
struct bw_link *bw_reach(const struct bw_side *side, const char *host, const struct bw_plan *plan,
                         struct error *error);

const struct bw_path *bw_link_path(const struct bw_link *link);
/* Wrong data is no failure here: the verdicts tell of it. */
bool bw_run(struct bw_link *link, struct bw_result *result, struct error *error);
void bw_link_close(struct bw_link *link);
