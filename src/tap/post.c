/* The classic posting calls. */
#include "segment.h"
#include "work_queue.h"

/* No provider takes more, so a longer list is never read. */
enum { MOST_PIECES = 1024 };

HOT uint8_t opcode_of(enum ibv_wr_opcode opcode)
{
    static const uint8_t opcodes[] = {
        [IBV_WR_RDMA_WRITE] = TAP_WRITE,
        [IBV_WR_RDMA_WRITE_WITH_IMM] = TAP_WRITE,
        [IBV_WR_SEND] = TAP_SEND,
        [IBV_WR_SEND_WITH_IMM] = TAP_SEND,
        [IBV_WR_RDMA_READ] = TAP_READ,
        [IBV_WR_ATOMIC_CMP_AND_SWP] = TAP_ATOMIC,
        [IBV_WR_ATOMIC_FETCH_AND_ADD] = TAP_ATOMIC,
        [IBV_WR_LOCAL_INV] = TAP_OTHER,
        [IBV_WR_BIND_MW] = TAP_OTHER,
        [IBV_WR_SEND_WITH_INV] = TAP_SEND,
        [IBV_WR_TSO] = TAP_SEND,
    };
    if (LIKELY((unsigned)opcode < sizeof opcodes))
        return opcodes[opcode];
    return opcode == WR_ATOMIC_WRITE ? TAP_ATOMIC : TAP_OTHER;
}

HOT uint32_t list_length(const struct ibv_sge *pieces, int count)
{
    return LIKELY(pieces && (unsigned)count <= MOST_PIECES)
               ? scattered_length(pieces, (size_t)count)
               : 0;
}

/* Requests that carry no data may leave their list of pieces unset. */
HOT void describe_send(const struct pair *pair, const struct ibv_send_wr *send,
                       struct work_request *request)
{
    const uint8_t opcode = opcode_of(send->opcode);
    *request = (struct work_request){
        .id = send->wr_id,
        .length = LIKELY(opcode != TAP_OTHER) ? list_length(send->sg_list, send->num_sge) : 0,
        .opcode = opcode,
        .signalled = send->send_flags & IBV_SEND_SIGNALED || pair->signals_all,
    };
}

/* A provider that fails without naming a request of the list has taken none. */
static uint32_t sends_before(const struct ibv_send_wr *send, struct ibv_send_wr *const *refused)
{
    for (uint32_t count = 0; send && refused; send = send->next, count++)
        if (send == *refused)
            return count;
    return 0;
}

static uint32_t receives_before(const struct ibv_recv_wr *receive,
                                struct ibv_recv_wr *const *refused)
{
    for (uint32_t count = 0; receive && refused; receive = receive->next, count++)
        if (receive == *refused)
            return count;
    return 0;
}

/* Needs the work queue's lock, and releases it. */
__attribute__((noinline)) static int post_list(struct ibv_qp *qp, struct ibv_send_wr *list,
                                               struct ibv_send_wr **refused, struct pair *pair)
{
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    const uint32_t first = wq_head(wq);
    uint32_t staged = 0;
    uint64_t now = 0;
    const struct ibv_send_wr *send = list;
    for (; send && wq_has_room(pair, wq, first + staged); send = send->next, staged++) {
        describe_send(pair, send, wq_at(wq, first + staged));
        wq_stamp_send(pair, first + staged, &now);
    }
    const uint64_t traced_at = wq_publish(pair, wq, first + staged);
    const int failure = pair->device->real.post_send(qp, list, refused);
    const uint32_t accepted = UNLIKELY(failure) ? sends_before(list, refused) : staged + !!send;
    wq_count(pair, TAP_SENDING, first, staged, accepted, traced_at);
    lock_release(&wq->lock);
    return failure;
}

__attribute__((noinline)) static int wait_and_post(struct ibv_qp *qp, struct ibv_send_wr *list,
                                                   struct ibv_send_wr **refused, struct pair *pair)
{
    lock_wait_and_take(&pair->work_queues[TAP_SENDING].lock);
    return post_list(qp, list, refused, pair);
}

HOT bool is_lone_and_unsignalled(const struct ibv_send_wr *send)
{
    return send && !(send->send_flags & IBV_SEND_SIGNALED) && !send->next && send->num_sge == 1 &&
           send->sg_list;
}

int tap_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **refused)
{
    struct pair *pair = pair_of(qp);
    if (UNLIKELY(!pair))
        return device_of(qp->context)->real.post_send(qp, list, refused);
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    if (!lock_try(&wq->lock))
        return wait_and_post(qp, list, refused, pair);
    if (UNLIKELY(!is_lone_and_unsignalled(list)))
        return post_list(qp, list, refused, pair);
    const uint32_t head = wq_head(wq);
    const uint8_t opcode = opcode_of(list->opcode);
    if (!shortcut_has_room(wq, head) || UNLIKELY(opcode != wq->shortcut_opcode))
        return post_list(qp, list, refused, pair);
    *wq_at(wq, head) =
        (struct work_request){.id = list->wr_id, .length = list->sg_list->length, .opcode = opcode};
    atomic_store_explicit(&wq->head, head + 1, memory_order_release);
    const int failure = pair->device->real.post_send(qp, list, refused);
    shortcut_count(wq, !failure);
    lock_release(&wq->lock);
    return failure;
}

int tap_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **refused)
{
    struct pair *pair = pair_of(qp);
    if (UNLIKELY(!pair))
        return device_of(qp->context)->real.post_recv(qp, list, refused);
    struct work_queue *wq = &pair->work_queues[TAP_RECEIVING];
    lock_take(&wq->lock);
    const uint32_t first = wq_head(wq);
    uint32_t staged = 0;
    uint64_t now = 0;
    const struct ibv_recv_wr *receive = list;
    for (; receive && wq_has_room(pair, wq, first + staged); receive = receive->next) {
        struct work_request *request = wq_at(wq, first + staged++);
        *request = (struct work_request){
            .id = receive->wr_id,
            .length = list_length(receive->sg_list, receive->num_sge),
            .opcode = TAP_RECV,
            .signalled = true,
        };
        wq_stamp(pair, request, false, &now);
    }
    const uint64_t traced_at = wq_publish(pair, wq, first + staged);
    const int failure = pair->device->real.post_recv(qp, list, refused);
    const uint32_t accepted = failure ? receives_before(list, refused) : staged + !!receive;
    wq_count(pair, TAP_RECEIVING, first, staged, accepted, traced_at);
    lock_release(&wq->lock);
    return failure;
}

static void trace_shared_receives(struct tap_header *header, const struct ibv_recv_wr *receive,
                                  uint32_t count)
{
    for (; receive && count--; receive = receive->next)
        segment_put_event(header, TAP_WORK_RING,
                          (struct tap_event){
                              .kind = TAP_POSTED,
                              .id = receive->wr_id,
                              .length = list_length(receive->sg_list, receive->num_sge),
                              .pair = TAP_NONE,
                              .opcode = TAP_RECV,
                              .signalled = true,
                          });
}

int tap_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *list, struct ibv_recv_wr **refused)
{
    struct queue *queue = queue_of(srq);
    if (UNLIKELY(!queue))
        return device_of(srq->context)->real.post_srq_recv(srq, list, refused);
    uint32_t count = 0;
    for (const struct ibv_recv_wr *receive = list; receive; receive = receive->next)
        count++;
    const int failure = queue->device->real.post_srq_recv(srq, list, refused);
    if (failure)
        count = receives_before(list, refused);
    lock_take(&queue->lock);
    queue->record->posted += count;
    lock_release(&queue->lock);
    if (UNLIKELY(queue->traced_in))
        trace_shared_receives(queue->traced_in, list, count);
    return failure;
}

void trace_posts(const struct pair *pair, const struct work_queue *wq, uint32_t first,
                 uint32_t count, uint64_t at)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct work_request *request = wq_at(wq, first + i);
        pair_put_event(pair, TAP_WORK_RING,
                       (struct tap_event){
                           .kind = TAP_POSTED,
                           .at = at,
                           .id = request->id,
                           .length = request->length,
                           .opcode = request->opcode,
                           .signalled = request->signalled,
                       });
    }
}
