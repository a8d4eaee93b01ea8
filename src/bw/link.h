/* One connection of the test, with its queues and buffers. */
#pragma once

#include <rdma/rdma_cma.h>

#include "ibtop/bw/numa.h"
#include "ibtop/bw/payload.h"
#include "ibtop/bw/protocol.h"

/* In the order in which each side sends them. */
enum note { NOTE_TOTALS, NOTE_VERDICT, NOTE_COUNT };

enum { SETUP_ROUNDS = 2, MOST_RETRIES = 7 };

/* Work request ids. Those of writes count from 0. */
#define ID_NOTE_SENT (UINT64_MAX - 1)
#define ID_NOTE_RECEIVED UINT64_MAX

struct notes {
    uint8_t sent[NOTE_COUNT][NOTE_SIZE];
    uint8_t received[NOTE_COUNT][NOTE_SIZE];
    uint8_t our_setup[SETUP_SIZE], their_setup[SETUP_SIZE];
};

/* The port that --device names. */
struct rail {
    struct ibv_context *context;
    uint8_t port;
    uint8_t gid_indices[RAIL_GIDS];
    struct rail_end end;
};

struct bw_link {
    struct bw_side side;
    struct bw_path path;
    bool is_server;
    struct greeting ours, theirs;
    struct payload payload;

    struct numa_binding binding;

    /* It meets through the connection manager, or else over TCP. A server borrows the channel,
     * the rail and the listening socket from its listener. */
    struct rdma_event_channel *channel;
    struct rdma_cm_id *id;
    struct rail rail;
    int socket, tcp_listener; /* -1 for none; other clients connect to the second */

    struct ibv_context *context;
    /* The first carries the notes. The plan's writes go over the last ones. */
    struct ibv_qp *pairs[BW_MOST_QPS + 1];
    unsigned pair_count;
    struct ibv_pd *domain;
    struct ibv_cq *completions;
    struct ibv_mr *notes;
    struct ibv_mr *pattern;      /* NULL if this side does not write */
    struct ibv_mr *ring;         /* NULL if the peer does not; all that the peer can reach */
    struct ibv_mr *ordered_ring; /* the same bytes, for a peer that knows no scratch; or NULL */
};

/* connection.c */

enum link_news { NEWS_NONE, NEWS_STOP, NEWS_CLOSED, NEWS_FAILED };

/* Waits that long at most, and meanwhile turns other clients away. `stop` may be -1. */
enum link_news link_wait(struct bw_link *link, int stop, nanoseconds longest, struct error *error);
/* Exchanges the greetings, and connects the queue pairs. */
bool link_establish(struct bw_link *link, struct error *error);

/* rail.c */

/* It has no context if this fails. */
struct rail rail_open(const struct bw_side *side, struct error *error);
/* Fills in the address and the MTU. */
bool rail_way_to(const struct rail *rail, const struct rail_end *far, struct ibv_qp_attr *way,
                 struct error *error);

/* pairs.c: it also completes the path. */
bool link_connect_pairs(struct bw_link *link, struct error *error);

/* queues.c */

/* Makes the queues and buffers for the plan in `ours`, and completes that greeting. */
bool link_create_queues(struct bw_link *link, struct error *error);
void link_destroy_queues(struct bw_link *link);
/* Takes a new queue pair to INIT. Returns 0 or an errno value. */
int pair_prepare(const struct bw_link *link, struct ibv_qp *pair, uint16_t pkey_index);
bool link_send_note(struct bw_link *link, enum note note, struct error *error);
