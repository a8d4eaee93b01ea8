/* One connection of the test, with its queues and buffers. */
#pragma once

#include <rdma/rdma_cma.h>

#include "ibtop/bw/payload.h"
#include "ibtop/bw/protocol.h"

/* In the order in which each side sends them. */
enum note { NOTE_TOTALS, NOTE_VERDICT, NOTE_COUNT };

/* Work request ids. Those of writes count from 0. */
#define ID_NOTE_SENT (UINT64_MAX - 1)
#define ID_NOTE_RECEIVED UINT64_MAX

struct notes {
    uint8_t sent[NOTE_COUNT][NOTE_SIZE];
    uint8_t received[NOTE_COUNT][NOTE_SIZE];
};

struct bw_link {
    struct bw_side side;
    struct bw_path path;
    bool is_server;
    struct greeting ours, theirs;
    struct payload payload;

    struct rdma_event_channel *channel; /* a server's belongs to its listener */
    struct rdma_cm_id *id;
    struct ibv_pd *domain;
    struct ibv_cq *completions;
    struct ibv_mr *notes;
    struct ibv_mr *pattern; /* NULL if this side does not write */
    struct ibv_mr *ring;    /* NULL if the peer does not; all that the peer can reach */
};

/* A connection manager's event, kept past its acknowledgement. */
struct link_event {
    enum rdma_cm_event_type type;
    int status;
    struct rdma_cm_id *id;
    uint8_t data[GREETING_SIZE];
    size_t data_size;
};

enum { WOKEN_BY_EVENT = 1, WOKEN_BY_STOP = 2 };

/* Returns the WOKEN_BY bits, or 0 when the time is up. A negative time has no end. */
int link_wait(const struct rdma_event_channel *channel, int stop, nanoseconds longest);
bool link_take_event(struct rdma_event_channel *channel, struct link_event *event,
                     struct error *error);
/* Says no to a connection request that no link has taken over. */
void link_refuse_as_busy(const struct link_event *request);

/* Exchanges the greetings. */
bool link_establish(struct bw_link *link, struct error *error);

/* Makes the queues and buffers for the plan in `ours`, and completes that greeting. */
bool link_create_queues(struct bw_link *link, struct error *error);
void link_destroy_queues(struct bw_link *link);
bool link_send_note(struct bw_link *link, enum note note, struct error *error);
