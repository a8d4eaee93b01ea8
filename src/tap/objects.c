/* Starts and stops following queues and queue pairs. Only this file allocates for them. */
#include "objects.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_WORK_QUEUE = 64, MOST_WORK_QUEUE = 1 << 24, CACHE_LINE = 64 };

/* Never freed, because a thread may still remember one. The registry's lock guards them. */
static struct pair *spare_pairs;

static void *allocate_aligned(size_t size)
{
    void *memory = aligned_alloc(CACHE_LINE, size);
    return memory ? memset(memory, 0, size) : NULL;
}

/* One that is being destroyed may already have given its address to a new one. */
static struct queue *living_queue(const void *cq_or_srq)
{
    struct queue *queue = queue_of(cq_or_srq);
    return queue && !queue->dying ? queue : NULL;
}

static void add_queue(const struct device *device, const void *object, struct ibv_cq_ex *extended)
{
    static uint32_t serials;
    struct queue *queue = allocate_aligned(sizeof *queue);
    if (queue) {
        queue->device = device;
        queue->serial = serials++;
        queue->record = segment_add_queue(&queue->index);
        queue->traced_in = segment_for_tracing();
    }
    if (!queue || !queue->record || !registry_put(object_key(KEY_QUEUE, object), queue)) {
        segment_note(TAP_NO_ROOM);
        free(queue);
    } else if (extended) {
        wrap_extended_polling(queue, extended);
    }
}

void queue_follow(const struct device *device, const void *cq_or_srq, struct ibv_cq_ex *extended)
{
    registry_lock();
    if (!living_queue(cq_or_srq))
        add_queue(device, cq_or_srq, extended);
    registry_unlock();
}

void queue_forget(struct queue *queue, const void *cq_or_srq)
{
    registry_lock();
    registry_remove(object_key(KEY_QUEUE, cq_or_srq), queue);
    free(queue);
    registry_unlock();
}

/* Calls such as mlx5dv_create_cq bypass the table. All of them make extended queues. */
static void adopt_queue(const struct device *device, struct ibv_cq *cq)
{
    if (!cq || queue_of(cq))
        return;
    struct ibv_cq_ex *extended = (struct ibv_cq_ex *)cq;
    const bool is_extended = is_providers_call(device, &extended->start_poll) &&
                             is_providers_call(device, &extended->next_poll) &&
                             is_providers_call(device, &extended->end_poll);
    queue_follow(device, cq, is_extended ? extended : NULL);
}

/* Twice the depth: a provider may round it up, and frees a place before the tap hears of it. */
static bool prepare_work_queue(struct work_queue *wq, const struct ibv_cq *cq, uint32_t depth)
{
    uint32_t capacity = LEAST_WORK_QUEUE;
    while (capacity / 2 < depth && capacity < MOST_WORK_QUEUE)
        capacity *= 2;
    wq->mask = capacity - 1;
    wq->completions = cq ? living_queue(cq) : NULL;
    wq->requests = calloc(capacity, sizeof *wq->requests);
    if (wq->requests)
        wq->requests[wq->mask].signalled = true; /* so the first starts a transfer */
    return wq->requests && (!cq || wq->completions);
}

/* A forked child may build on a queue whose record is in its parent's segment. */
static uint32_t index_in(const struct tap_header *header, const struct queue *queue)
{
    if (!queue || (uintptr_t)queue->record != (uintptr_t)header + tap_queue_offset(queue->index))
        return TAP_NONE;
    return queue->index;
}

static bool add_record(struct pair *pair, const struct ibv_qp *qp)
{
    struct tap_pair_summary summary = {
        .qpn = qp->qp_num,
        .type = (uint8_t)qp->qp_type,
        .shared_queue = index_in(pair->header, qp->srq ? living_queue(qp->srq) : NULL),
    };
    snprintf(summary.device, sizeof summary.device, "%s", qp->context->device->name);
    for (int side = 0; side < TAP_SIDES; side++)
        summary.completion_queues[side] =
            index_in(pair->header, pair->work_queues[side].completions);
    pair->record = segment_add_pair(&summary, &pair->index);
    return pair->record;
}

static bool join_queues(struct pair *pair)
{
    bool joined = true;
    for (int side = 0; side < TAP_SIDES; side++) {
        const struct queue *queue = pair->work_queues[side].completions;
        if (queue)
            joined &= registry_put(member_key(queue->serial, pair->record->summary.qpn), pair);
    }
    if (!joined)
        pair->record->summary.trouble = TAP_NO_ROOM;
    return joined;
}

static void leave_queues(const struct pair *pair)
{
    for (int side = 0; side < TAP_SIDES; side++) {
        const struct queue *queue = pair->work_queues[side].completions;
        if (queue)
            registry_remove(member_key(queue->serial, pair->record->summary.qpn), pair);
    }
}

static struct pair *blank_pair(void)
{
    struct pair *pair = spare_pairs;
    if (!pair)
        return allocate_aligned(sizeof *pair);
    spare_pairs = pair->next_spare;
    return memset(pair, 0, sizeof *pair);
}

static void retire_pair(struct pair *pair)
{
    for (int side = 0; side < TAP_SIDES; side++)
        free(pair->work_queues[side].requests);
    pair->next_spare = spare_pairs;
    spare_pairs = pair;
}

static struct ibv_cq *receiving_queue(const struct ibv_qp *qp)
{
    return qp->qp_type == IBV_QPT_XRC_SEND ? NULL : qp->recv_cq;
}

static bool prepare_pair(struct pair *pair, struct ibv_qp *qp, const struct ibv_qp_cap *depths)
{
    pair->header = segment_open();
    pair->shares_receives = qp->srq;
    pair->receive_offset = qp->qp_type == IBV_QPT_UD ? sizeof(struct ibv_grh) : 0;
    if (!pair->header ||
        !prepare_work_queue(&pair->work_queues[TAP_SENDING], qp->send_cq, depths->max_send_wr) ||
        !prepare_work_queue(&pair->work_queues[TAP_RECEIVING], receiving_queue(qp),
                            qp->srq ? 0 : depths->max_recv_wr) ||
        !add_record(pair, qp))
        return false;
    pair->traced = pair->header->work_events;
    if (!registry_put(object_key(KEY_PAIR, qp), pair)) {
        pair->record->summary.trouble = TAP_NO_ROOM;
        return false;
    }
    join_queues(pair);
    pair->extended = pair->device->to_extended ? pair->device->to_extended(qp) : NULL;
    wrap_extended_posting(pair);
    pair_put_event(pair, TAP_RARE_RING, (struct tap_event){.kind = TAP_CREATED});
    return true;
}

static struct pair *add_pair(const struct device *device, struct ibv_qp *qp,
                             const struct ibv_qp_cap *depths, bool signals_all)
{
    struct pair *pair = blank_pair();
    if (pair) {
        pair->device = device;
        pair->signals_all = signals_all;
        if (prepare_pair(pair, qp, depths))
            return pair;
        retire_pair(pair);
    }
    segment_note(TAP_NO_ROOM);
    return NULL;
}

struct pair *pair_follow(const struct device *device, struct ibv_qp *qp,
                         const struct ibv_qp_cap *depths, bool signals_all)
{
    /* Nothing is posted to these, and they have no queues of their own. */
    if (qp->qp_type == IBV_QPT_XRC_RECV)
        return NULL;
    adopt_queue(device, qp->send_cq);
    adopt_queue(device, receiving_queue(qp));
    registry_lock();
    struct pair *pair = pair_of(qp);
    if (pair && pair->dying) {
        pair->extended = NULL; /* it has already given its address to this one */
        pair = NULL;
    }
    if (!pair)
        pair = add_pair(device, qp, depths, signals_all);
    registry_unlock();
    if (pair)
        wrap_later_calls(pair);
    return pair;
}

void pair_renumber(struct pair *pair, uint32_t qpn)
{
    registry_lock();
    leave_queues(pair);
    pair->record->summary.qpn = qpn;
    join_queues(pair);
    registry_unlock();
}

/* A thread that is polling may have found a queue pair just before it left the registry. */
static void await_pollers(struct queue *queue)
{
    if (!queue)
        return;
    lock_take(&queue->lock);
    lock_release(&queue->lock);
}

void pair_forget(struct pair *pair, const struct ibv_qp *qp)
{
    const int program_errno = errno;
    registry_lock();
    registry_remove(object_key(KEY_PAIR, qp), pair);
    pair->extended = NULL;
    leave_queues(pair);
    registry_unlock();
    for (int side = 0; side < TAP_SIDES; side++)
        await_pollers(pair->work_queues[side].completions);
    finish_by_dropping(pair);
    pair_put_event(pair, TAP_RARE_RING, (struct tap_event){.kind = TAP_DESTROYED});
    __atomic_store_n(&pair->record->summary.destroyed, true, __ATOMIC_RELEASE);
    registry_lock();
    retire_pair(pair);
    registry_unlock();
    errno = program_errno;
}
