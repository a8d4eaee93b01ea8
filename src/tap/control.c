/* Wrappers for the calls that create, change and destroy. */
#include <errno.h>
#include <string.h>

#include "clock.h"
#include "objects.h"
#include "segment.h"

static struct ibv_cq *create_cq(struct ibv_context *context, int depth,
                                struct ibv_comp_channel *channel, int vector)
{
    const struct device *device = device_of(context);
    struct ibv_cq *cq = device->real.create_cq(context, depth, channel, vector);
    if (cq)
        queue_follow(device, cq, NULL);
    return cq;
}

/* Providers offer a completion's queue pair and length only to those who ask. */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context,
                                      struct ibv_cq_init_attr_ex *wishes)
{
    const struct device *device = device_of(context);
    const int program_errno = errno;
    const uint64_t needed = IBV_WC_EX_WITH_QP_NUM | IBV_WC_EX_WITH_BYTE_LEN;
    struct ibv_cq_ex *cq = NULL;
    /* The program's structure may be read-only, and shorter or longer than the tap's. */
    if (needed & ~wishes->wc_flags && wishes->comp_mask < 2 * IBV_CQ_INIT_ATTR_MASK_PD) {
        struct ibv_cq_init_attr_ex more = {0};
        memcpy(&more, wishes,
               wishes->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD
                   ? sizeof more
                   : offsetof(struct ibv_cq_init_attr_ex, parent_domain));
        more.wc_flags |= needed;
        cq = device->real.create_cq_ex(context, &more);
    }
    if (!cq) {
        errno = program_errno;
        cq = device->real.create_cq_ex(context, wishes);
    }
    if (cq)
        queue_follow(device, cq, cq);
    return cq;
}

static struct queue *begin_destroying(const void *cq_or_srq)
{
    struct queue *queue = queue_of(cq_or_srq);
    if (queue)
        queue->dying = true;
    return queue;
}

static int end_destroying(struct queue *queue, const void *cq_or_srq, int failure)
{
    if (queue && failure)
        queue->dying = false;
    else if (queue)
        queue_forget(queue, cq_or_srq);
    return failure;
}

static int destroy_cq(struct ibv_cq *cq)
{
    struct queue *queue = begin_destroying(cq);
    return end_destroying(queue, cq, device_of(cq->context)->real.destroy_cq(cq));
}

static struct ibv_srq *create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *wishes)
{
    const struct device *device = device_of(pd->context);
    struct ibv_srq *srq = device->real.create_srq(pd, wishes);
    if (srq)
        queue_follow(device, srq, NULL);
    return srq;
}

static struct ibv_srq *create_srq_ex(struct ibv_context *context,
                                     struct ibv_srq_init_attr_ex *wishes)
{
    const struct device *device = device_of(context);
    struct ibv_srq *srq = device->real.create_srq_ex(context, wishes);
    if (srq)
        queue_follow(device, srq, NULL);
    return srq;
}

static int destroy_srq(struct ibv_srq *srq)
{
    struct queue *queue = begin_destroying(srq);
    return end_destroying(queue, srq, device_of(srq->context)->real.destroy_srq(srq));
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wishes)
{
    const struct device *device = device_of(pd->context);
    struct ibv_qp *qp = device->real.create_qp(pd, wishes);
    if (!qp)
        return NULL;
    /* Before rdma-core 31, libibverbs sets these only after this call has returned. */
    qp->context = pd->context;
    qp->send_cq = wishes->send_cq;
    qp->recv_cq = wishes->recv_cq;
    qp->srq = wishes->srq;
    qp->qp_type = wishes->qp_type;
    pair_follow(device, qp, &wishes->cap, wishes->sq_sig_all);
    return qp;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *wishes)
{
    const struct device *device = device_of(context);
    struct ibv_qp *qp = device->real.create_qp_ex(context, wishes);
    /* One that only spreads packets over work queues has no queues of its own. */
    if (qp && !(wishes->comp_mask & IBV_QP_INIT_ATTR_RX_HASH))
        pair_follow(device, qp, &wishes->cap, wishes->sq_sig_all);
    return qp;
}

/* Calls such as mlx5dv_create_qp bypass the table, but no queue pair works before a modify. */
static struct pair *adopt(const struct device *device, struct ibv_qp *qp)
{
    const int program_errno = errno;
    struct ibv_qp_attr now;
    struct ibv_qp_init_attr made = {0};
    const bool known = device->query_qp(qp, &now, IBV_QP_CAP, &made) == 0;
    errno = program_errno;
    return known ? pair_follow(device, qp, &made.cap, made.sq_sig_all) : NULL;
}

static void note_path(struct tap_pair_summary *summary, const struct ibv_qp_attr *change, int mask)
{
    if (mask & IBV_QP_PORT)
        summary->port = change->port_num;
    if (mask & IBV_QP_PATH_MTU && change->path_mtu <= IBV_MTU_4096)
        summary->mtu = (uint16_t)(128U << change->path_mtu);
    if (mask & IBV_QP_AV)
        summary->peer_lid = change->ah_attr.dlid;
    if (mask & IBV_QP_DEST_QPN)
        summary->peer_qpn = change->dest_qp_num;
    if (mask & IBV_QP_AV && change->ah_attr.is_global) {
        summary->gid_index = change->ah_attr.grh.sgid_index;
        memcpy(summary->peer_gid, change->ah_attr.grh.dgid.raw, sizeof summary->peer_gid);
    }
}

static void note_state(struct pair *pair, enum ibv_qp_state state)
{
    struct tap_work *receives = &pair->record->work[TAP_RECV];
    pair->record->summary.state = (uint8_t)state;
    if (state == IBV_QPS_RESET)
        finish_by_dropping(pair);
    if (state == IBV_QPS_RTS)
        pair->record->summary.first_failure = 0; /* it is in use again */
    /* It posts no receives of its own, so their time starts when it can take messages. */
    if (state == IBV_QPS_RTR && pair->shares_receives && !receives->first_post)
        receives->first_post = fast_time();
    pair_put_event(pair, TAP_RARE_RING,
                   (struct tap_event){.kind = TAP_STATE, .status = (uint8_t)state});
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *change, int mask)
{
    const struct device *device = device_of(qp->context);
    const int failure = device->real.modify_qp(qp, change, mask);
    struct pair *pair = pair_of(qp);
    if (failure)
        return failure;
    /* Only from its start: one that found no room earlier would be counted in part. */
    if (!pair || pair->dying)
        pair = qp->state == IBV_QPS_RESET ? adopt(device, qp) : NULL;
    if (!pair)
        return 0;
    wrap_extended_posting(pair);
    /* A DC target gets its number only now. */
    if (qp->qp_num != pair->record->summary.qpn)
        pair_renumber(pair, qp->qp_num);
    note_path(&pair->record->summary, change, mask);
    if (mask & IBV_QP_STATE)
        note_state(pair, change->qp_state);
    return 0;
}

static int destroy_qp(struct ibv_qp *qp)
{
    struct pair *pair = pair_of(qp);
    if (pair)
        pair->dying = true;
    const int failure = device_of(qp->context)->real.destroy_qp(qp);
    if (pair && failure)
        pair->dying = false;
    else if (pair)
        pair_forget(pair, qp);
    return failure;
}

/*
 * Only for a trace, and without a lock: a cache of registrations releases memory from within
 * free(), which the tap itself may have called.
 */
static void note_region(uint8_t kind, uint32_t key, size_t length)
{
    struct tap_header *header = segment_for_tracing();
    if (header)
        segment_put_event(
            header, TAP_WORK_RING,
            (struct tap_event){.kind = kind, .id = key, .length = length, .pair = TAP_NONE});
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *start, size_t length, uint64_t address,
                             int access)
{
    struct ibv_mr *mr = device_of(pd->context)->real.reg_mr(pd, start, length, address, access);
    if (mr)
        note_region(TAP_REGISTERED, mr->lkey, length);
    return mr;
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t address, int file, int access)
{
    struct ibv_mr *mr =
        device_of(pd->context)->real.reg_dmabuf_mr(pd, offset, length, address, file, access);
    if (mr)
        note_region(TAP_REGISTERED, mr->lkey, length);
    return mr;
}

static int dereg_mr(struct ibv_mr *mr)
{
    const struct ibv_mr region = *mr;
    const int failure = device_of(mr->context)->real.dereg_mr(mr);
    if (!failure)
        note_region(TAP_RELEASED, region.lkey, region.length);
    return failure;
}

const struct provider_calls wrappers = {
    .post_send = tap_post_send,
    .post_recv = tap_post_recv,
    .post_srq_recv = tap_post_srq_recv,
    .poll_cq = tap_poll_cq,
    .create_cq = create_cq,
    .create_cq_ex = create_cq_ex,
    .destroy_cq = destroy_cq,
    .create_srq = create_srq,
    .create_srq_ex = create_srq_ex,
    .destroy_srq = destroy_srq,
    .create_qp = create_qp,
    .create_qp_ex = create_qp_ex,
    .modify_qp = modify_qp,
    .destroy_qp = destroy_qp,
    .reg_mr = reg_mr,
    .reg_dmabuf_mr = reg_dmabuf_mr,
    .dereg_mr = dereg_mr,
};
