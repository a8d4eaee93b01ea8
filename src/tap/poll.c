/* The polling calls. The provider polls before the tap takes its lock. */
#include "work_queue.h"

HOT void count_poll(struct queue *queue, bool empty)
{
    queue->record->polls++;
    queue->record->empty_polls += empty;
}

HOT void dispatch(const struct queue *queue, uint32_t qpn, const struct completion *completion)
{
    struct pair *pair = registry_find(member_key(queue->serial, qpn));
    if (LIKELY(pair))
        finish_completion(pair, queue, completion);
}

int tap_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *completions)
{
    struct queue *queue = queue_of(cq);
    if (UNLIKELY(!queue))
        return device_of(cq->context)->real.poll_cq(cq, most, completions);
    const int count = queue->device->real.poll_cq(cq, most, completions);
    const uint64_t now = count > 0 ? fast_time() : 0;
    lock_take(&queue->lock);
    count_poll(queue, count == 0);
    for (const struct ibv_wc *each = completions; each - completions < count; each++)
        dispatch(
            queue, each->qp_num,
            &(struct completion){each->wr_id, now, each->status, each->opcode, each->byte_len});
    lock_release(&queue->lock);
    return count;
}

/* Needs the queue's lock. */
HOT void take_current(struct queue *queue, struct ibv_cq_ex *cq)
{
    if (UNLIKELY(queue->opaque)) {
        queue->record->opaque = true;
        return;
    }
    struct completion completion = {.id = cq->wr_id, .at = fast_time(), .status = cq->status};
    if (LIKELY(cq->status == IBV_WC_SUCCESS)) {
        completion.opcode = cq->read_opcode(cq);
        if (completion.opcode & IBV_WC_RECV)
            completion.length = cq->read_byte_len(cq);
    }
    dispatch(queue, cq->read_qp_num(cq), &completion);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *wishes)
{
    struct queue *queue = queue_of(cq);
    const int failure = queue->start_poll(cq, wishes);
    lock_take(&queue->lock);
    count_poll(queue, failure == ENOENT);
    if (!failure)
        take_current(queue, cq);
    lock_release(&queue->lock);
    return failure;
}

static int next_poll(struct ibv_cq_ex *cq)
{
    struct queue *queue = queue_of(cq);
    const int failure = queue->next_poll(cq);
    if (failure)
        return failure;
    lock_take(&queue->lock);
    take_current(queue, cq);
    lock_release(&queue->lock);
    return 0;
}

void wrap_extended_polling(struct queue *queue, struct ibv_cq_ex *cq)
{
    if (!cq->start_poll || !cq->next_poll)
        return;
    queue->opaque = !cq->read_qp_num || !cq->read_byte_len || !cq->read_opcode;
    queue->start_poll = cq->start_poll;
    queue->next_poll = cq->next_poll;
    __atomic_store_n(&cq->next_poll, next_poll, __ATOMIC_RELEASE);
    __atomic_store_n(&cq->start_poll, start_poll, __ATOMIC_RELEASE);
}
