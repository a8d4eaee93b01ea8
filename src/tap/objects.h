/* What the tap keeps, in private memory, about each of the program's verbs objects. */
#pragma once

#include <infiniband/verbs.h>

#include "ibtop/tap/layout.h"
#include "lock.h"
#include "registry.h"
#include "segment.h"

/* The headers of rdma-core before 44 lack these, but the program's library may be newer. */
#define WR_ATOMIC_WRITE 15
#define WC_ATOMIC_WRITE 9

/* The entries of a provider's table that the tap wraps. */
struct provider_calls {
    int (*post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
    int (*post_recv)(struct ibv_qp *, struct ibv_recv_wr *, struct ibv_recv_wr **);
    int (*post_srq_recv)(struct ibv_srq *, struct ibv_recv_wr *, struct ibv_recv_wr **);
    int (*poll_cq)(struct ibv_cq *, int, struct ibv_wc *);
    struct ibv_cq *(*create_cq)(struct ibv_context *, int, struct ibv_comp_channel *, int);
    struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *, struct ibv_cq_init_attr_ex *);
    int (*destroy_cq)(struct ibv_cq *);
    struct ibv_srq *(*create_srq)(struct ibv_pd *, struct ibv_srq_init_attr *);
    struct ibv_srq *(*create_srq_ex)(struct ibv_context *, struct ibv_srq_init_attr_ex *);
    int (*destroy_srq)(struct ibv_srq *);
    struct ibv_qp *(*create_qp)(struct ibv_pd *, struct ibv_qp_init_attr *);
    struct ibv_qp *(*create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
    int (*modify_qp)(struct ibv_qp *, struct ibv_qp_attr *, int);
    int (*destroy_qp)(struct ibv_qp *);
    struct ibv_mr *(*reg_mr)(struct ibv_pd *, void *, size_t, uint64_t, int);
    struct ibv_mr *(*reg_dmabuf_mr)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int);
    int (*dereg_mr)(struct ibv_mr *);
};

struct device {
    struct provider_calls real;
    /* From the libibverbs that the provider uses, which the tap is not linked with. */
    struct ibv_qp_ex *(*to_extended)(struct ibv_qp *);
    int (*query_qp)(struct ibv_qp *, struct ibv_qp_attr *, int, struct ibv_qp_init_attr *);
};

/* A completion queue, or a shared receive queue. */
struct queue {
    _Alignas(64) struct lock lock; /* also guards the finishing of its queue pairs' requests */
    struct tap_queue *record;
    struct tap_header *traced_in; /* or NULL */
    const struct device *device;
    int (*start_poll)(struct ibv_cq_ex *, struct ibv_poll_cq_attr *);
    int (*next_poll)(struct ibv_cq_ex *);
    uint32_t index;  /* in its segment */
    uint32_t serial; /* in the process, and in those that it was forked from */
    bool opaque;     /* its completions do not tell their queue pair or length */
    atomic_bool dying;
};

struct work_request {
    uint64_t id;
    uint64_t posted_at; /* only if it is signalled or starts a transfer; else 0 */
    union {
        struct {
            uint32_t length;
            uint8_t opcode;
            bool signalled;
            uint16_t zero;
        };
        uint64_t shape; /* equal for requests that count alike */
    };
};

enum { NO_SHORTCUT = TAP_OPCODES };

/* The requests of a send or receive queue that have not finished, in the provider's order. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads apart */
struct work_queue {
    _Alignas(64) struct lock lock; /* of those who post */
    struct work_request *requests;
    uint32_t mask;
    _Atomic uint32_t head;
    struct work_request *newest; /* of the staged */
    uint32_t staged;             /* ibv_wr_* requests beyond the head */
    bool overflowed;             /* there were more of them than there was room for */
    /*
     * The shortcut for the commonest post: one more unsignalled request like the last, which needs
     * no time, no event and no new greatest depth. A depth of 0 closes it, and so does NO_SHORTCUT.
     */
    uint8_t shortcut_opcode;
    uint32_t shortcut_depth;
    uint64_t *shortcut_requests;
    struct queue *completions;

    _Alignas(64) _Atomic uint32_t tail;
    uint32_t owed; /* signalled requests that were finished before their completions came */
    bool failing;
    uint64_t transfer_start, transfer_bytes, transfer_requests;
};

/* What follows wr_abort in struct ibv_qp_ex, if the program's libibverbs is new enough. */
struct later_calls {
    void (*wr_atomic_write)(struct ibv_qp_ex *, uint32_t, uint64_t, const void *);
    void (*wr_flush)(struct ibv_qp_ex *, uint32_t, uint64_t, size_t, uint8_t, uint8_t);
};

struct pair {
    struct tap_pair *record;
    const struct device *device;
    struct tap_header *header;
    uint32_t index;
    bool signals_all, traced, shares_receives;
    uint8_t receive_offset; /* a datagram's payload follows the room for a routing header */
    atomic_bool dying;
    struct ibv_qp_ex *_Atomic extended; /* NULL if it has none, or is gone */
    struct pair *next_spare;
    struct work_queue work_queues[TAP_SIDES];
    struct ibv_qp_ex real; /* only its functions */
    struct later_calls later;
};

static inline const struct device *device_of(const struct ibv_context *context)
{
    return registry_find(object_key(KEY_CONTEXT, context));
}

/* These give NULL for an object that the tap does not follow. */
static inline struct pair *pair_of(const void *qp)
{
    return registry_find(object_key(KEY_PAIR, qp));
}

static inline struct queue *queue_of(const void *cq_or_srq)
{
    return registry_find(object_key(KEY_QUEUE, cq_or_srq));
}

static inline void pair_put_event(const struct pair *pair, enum tap_ring ring,
                                  struct tap_event event)
{
    event.pair = pair->index;
    segment_put_event(pair->header, ring, event);
}

/* provider.c */
/* Whether `field` holds a function of the device's provider. Never under the registry's lock. */
bool is_providers_call(const struct device *device, const void *field);

/* objects.c. All keep errno. */
void queue_follow(const struct device *device, const void *cq_or_srq, struct ibv_cq_ex *extended);
void queue_forget(struct queue *queue, const void *cq_or_srq);
struct pair *pair_follow(const struct device *device, struct ibv_qp *qp,
                         const struct ibv_qp_cap *depths, bool signals_all);
void pair_renumber(struct pair *pair, uint32_t qpn);
void pair_forget(struct pair *pair, const struct ibv_qp *qp);

/* control.c */
extern const struct provider_calls wrappers;

/* post.c */
int tap_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused);
int tap_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **refused);
int tap_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *list, struct ibv_recv_wr **refused);

/* post_extended.c. They may be called again, for what the provider has set anew. */
void wrap_extended_posting(struct pair *pair);
void wrap_later_calls(struct pair *pair);

/* poll.c */
int tap_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions);
void wrap_extended_polling(struct queue *queue, struct ibv_cq_ex *cq);

/* finish.c */
struct completion {
    uint64_t id, at;
    enum ibv_wc_status status;
    enum ibv_wc_opcode opcode; /* these two only on success */
    uint32_t length;
};

/* Needs the queue's lock. */
void finish_completion(struct pair *pair, const struct queue *queue,
                       const struct completion *completion);
/* Tries to make room in a full work queue. */
bool finish_oldest(struct pair *pair, struct work_queue *wq);
/* For a queue pair that was reset or destroyed, which ends its work without completions. */
void finish_by_dropping(struct pair *pair);
