/* Matches completions to requests, and counts them. */
#include "work_queue.h"

/* Threads may bring completions in another order than they got them. */
HOT uint64_t add_time(struct tap_timing *timing, uint64_t start, uint64_t end)
{
    const uint64_t time = end > start ? end - start : 0;
    if (UNLIKELY(!timing->count)) {
        timing->first_start = start;
        timing->least = time;
    }
    timing->least = time < timing->least ? time : timing->least;
    timing->most = time > timing->most ? time : timing->most;
    timing->last_end = start + time;
    timing->total += time;
    timing->buckets[tap_time_bucket(time)]++;
    timing->count++;
    return time;
}

HOT void count_success(struct tap_work *work, uint32_t length, uint64_t count, uint64_t at)
{
    work->completed += count;
    work->bytes += count * length;
    work->sizes[tap_size_bucket(length)] += count;
    work->last_completion = at;
}

HOT void advance(struct work_queue *wq, uint32_t tail)
{
    atomic_store_explicit(&wq->tail, tail, memory_order_release);
}

/* How many from `place` on count alike: at least one, and none past `end` or the ring's edge. */
HOT uint32_t run_length(const struct work_queue *wq, uint32_t place, uint32_t end)
{
    const struct work_request *first = wq_at(wq, place), *next = first + 1;
    const uint32_t to_edge = wq->mask + 1 - (place & wq->mask);
    const struct work_request *limit = first + (end - place < to_edge ? end - place : to_edge);
    while (next != limit && next->shape == first->shape)
        next++;
    return (uint32_t)(next - first);
}

/* Counts a run of send requests as successes, and as part of the transfer. */
HOT void succeed_alike(struct pair *pair, struct work_queue *wq, uint32_t place, uint32_t count,
                       uint64_t at)
{
    const struct work_request *first = wq_at(wq, place);
    if (!wq->transfer_requests)
        wq->transfer_start = first->posted_at;
    wq->transfer_requests += count;
    wq->transfer_bytes += (uint64_t)count * first->length;
    count_success(&pair->record->work[first->opcode], first->length, count, at);
}

HOT void succeed(struct pair *pair, struct work_queue *wq, uint32_t place, uint32_t end,
                 uint64_t at)
{
    while (place != end) {
        const uint32_t count = run_length(wq, place, end);
        succeed_alike(pair, wq, place, count, at);
        place += count;
    }
}

static void trace_completion(const struct pair *pair, const struct completion *completion,
                             uint8_t opcode, uint32_t length, uint64_t at)
{
    const bool rare = completion->status && completion->status != IBV_WC_WR_FLUSH_ERR;
    if (rare || pair->traced)
        pair_put_event(pair, rare ? TAP_RARE_RING : TAP_WORK_RING,
                       (struct tap_event){
                           .kind = TAP_COMPLETED,
                           .at = at,
                           .id = completion->id,
                           .length = length,
                           .opcode = opcode,
                           .status = (uint8_t)completion->status,
                       });
}

static void trace_transfer(const struct pair *pair, const struct completion *completion,
                           const struct work_request *last, uint64_t duration)
{
    const struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    const uint64_t at = monotonic_time();
    trace_completion(pair, completion, last->opcode, last->length, at);
    if (wq->transfer_start)
        pair_put_event(pair, TAP_WORK_RING,
                       (struct tap_event){
                           .kind = TAP_TRANSFERRED,
                           .at = at,
                           .duration = duration,
                           .id = wq->transfer_requests,
                           .length = wq->transfer_bytes,
                           .opcode = last->opcode,
                       });
}

/* The calls that post the rarer kinds, such as ibv_bind_mw and mlx5's own, may bypass the tap. */
HOT bool may_answer(const struct completion *completion, const struct work_request *request)
{
    if (LIKELY(completion->opcode <= IBV_WC_FETCH_ADD || completion->opcode == IBV_WC_TSO))
        return true;
    return request->id == completion->id &&
           request->opcode == (completion->opcode == WC_ATOMIC_WRITE ? TAP_ATOMIC : TAP_OTHER);
}

/* EFA's and DC's requests may overtake each other, and would be matched with wrong completions. */
HOT void check_order(struct pair *pair, const struct work_request *due,
                     const struct completion *completion)
{
    if (UNLIKELY(due->id != completion->id) && due->signalled &&
        pair->record->summary.type == IBV_QPT_DRIVER)
        pair->record->summary.trouble = TAP_OUT_OF_ORDER;
}

/* A success answers the oldest signalled request. Ids are of no help: they need not be unique. */
HOT void finish_send(struct pair *pair, const struct completion *completion)
{
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    if (UNLIKELY(wq->owed)) {
        wq->owed--;
        return;
    }
    const uint32_t head = wq_head(wq), tail = wq_tail(wq);
    /* The segments of a transfer are mostly alike, and those are then read only once. */
    const uint32_t alike =
        tail == head || wq_at(wq, tail)->signalled ? 0 : run_length(wq, tail, head);
    uint32_t place = tail + alike;
    while (place != head && !wq_at(wq, place)->signalled)
        place++;
    const struct work_request *last = wq_at(wq, place);
    if (UNLIKELY(place == head || !may_answer(completion, last))) {
        pair->record->summary.unmatched[TAP_SENDING]++;
        return;
    }
    check_order(pair, last, completion);
    struct tap_work *work = &pair->record->work[last->opcode];
    if (alike)
        succeed_alike(pair, wq, tail, alike, completion->at);
    succeed(pair, wq, tail + alike, place, completion->at);
    succeed_alike(pair, wq, place, 1, completion->at);
    wq->failing = false; /* a datagram queue pair can recover without a reset */
    work->answered++;
    add_time(&work->request, last->posted_at, completion->at);
    const uint64_t duration =
        wq->transfer_start ? add_time(&work->transfer, wq->transfer_start, completion->at) : 0;
    if (UNLIKELY(pair->traced))
        trace_transfer(pair, completion, last, duration);
    wq->transfer_bytes = wq->transfer_requests = 0;
    advance(wq, place + 1);
}

/* Receives end in order. One from a shared queue becomes this queue pair's only now. */
HOT bool take_receive(struct pair *pair)
{
    struct work_queue *wq = &pair->work_queues[TAP_RECEIVING];
    struct tap_work *work = &pair->record->work[TAP_RECV];
    if (pair->shares_receives) {
        pair->record->summary.used[TAP_RECV] = true;
        work->requests++;
        work->signalled++;
    } else if (LIKELY(wq_tail(wq) != wq_head(wq))) {
        advance(wq, wq_tail(wq) + 1);
    } else {
        pair->record->summary.unmatched[TAP_RECEIVING]++;
        return false;
    }
    work->answered++;
    return true;
}

static void count_failure(struct pair *pair, uint8_t opcode, const struct completion *completion)
{
    struct tap_work *work = &pair->record->work[opcode];
    const unsigned status =
        completion->status < (unsigned)TAP_STATUSES ? completion->status : IBV_WC_GENERAL_ERR;
    if (status == IBV_WC_WR_FLUSH_ERR) {
        work->flushed++;
    } else {
        work->failures[status]++;
        if (!pair->record->summary.first_failure)
            pair->record->summary.first_failure = (uint8_t)status;
    }
    trace_completion(pair, completion, opcode, 0, 0);
}

static void drop_until(struct pair *pair, struct work_queue *wq, uint32_t end)
{
    for (uint32_t place = wq_tail(wq); place != end; place++) {
        const struct work_request *request = wq_at(wq, place);
        pair->record->work[request->opcode].dropped++;
        pair->record->work[request->opcode].answered += request->signalled;
    }
    wq->transfer_bytes = wq->transfer_requests = 0;
    advance(wq, end);
}

/* What was posted before the first request that fails has succeeded. Nothing after it has. */
static void fail_send(struct pair *pair, uint32_t place, const struct completion *completion)
{
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    check_order(pair, wq_at(wq, wq_tail(wq)), completion);
    if (!wq->failing) {
        for (uint32_t before = wq_tail(wq); before != place; before++) {
            const struct work_request *request = wq_at(wq, before);
            pair->record->work[request->opcode].answered += request->signalled;
            wq->owed += request->signalled;
        }
        succeed(pair, wq, wq_tail(wq), place, completion->at);
        advance(wq, place);
    }
    drop_until(pair, wq, place);
    wq->failing = true;
    const struct work_request *request = wq_at(wq, place);
    pair->record->work[request->opcode].answered += request->signalled;
    count_failure(pair, request->opcode, completion);
    advance(wq, place + 1);
}

/* The oldest with this id, so that no byte is counted that may not have arrived. */
static bool find_request(const struct work_queue *wq, uint64_t id, uint32_t *place)
{
    const uint32_t head = wq_head(wq);
    for (*place = wq_tail(wq); *place != head; ++*place)
        if (wq_at(wq, *place)->id == id)
            return true;
    return false;
}

static bool may_befall_receives(enum ibv_wc_status status)
{
    return status != IBV_WC_RETRY_EXC_ERR && status != IBV_WC_RNR_RETRY_EXC_ERR &&
           status != IBV_WC_REM_ACCESS_ERR && status != IBV_WC_REM_OP_ERR &&
           status != IBV_WC_REM_INV_REQ_ERR && status != IBV_WC_BAD_RESP_ERR;
}

/* A failed completion has no opcode, so where both sides share a queue its id must tell. */
static void finish_failure(struct pair *pair, const struct queue *queue,
                           const struct completion *completion)
{
    const struct work_queue *sends = &pair->work_queues[TAP_SENDING];
    const struct work_queue *receives = &pair->work_queues[TAP_RECEIVING];
    uint32_t place = 0;
    const bool may_be_send =
        sends->completions == queue && find_request(sends, completion->id, &place);
    const bool is_next_receive = receives->completions == queue &&
                                 wq_tail(receives) != wq_head(receives) &&
                                 wq_at(receives, wq_tail(receives))->id == completion->id;
    if (may_be_send &&
        (!is_next_receive || place == wq_tail(sends) || !may_befall_receives(completion->status))) {
        fail_send(pair, place, completion);
    } else if (receives->completions == queue &&
               (sends->completions != queue || is_next_receive || pair->shares_receives)) {
        if (take_receive(pair))
            count_failure(pair, TAP_RECV, completion);
    } else {
        const enum tap_side side = sends->completions == queue ? TAP_SENDING : TAP_RECEIVING;
        pair->record->summary.unmatched[side]++;
        pair->record->summary.used[TAP_OTHER] = true;
        count_failure(pair, TAP_OTHER, completion);
    }
}

void finish_completion(struct pair *pair, const struct queue *queue,
                       const struct completion *completion)
{
    if (UNLIKELY(completion->status != IBV_WC_SUCCESS)) {
        finish_failure(pair, queue, completion);
    } else if (completion->opcode != IBV_WC_RECV &&
               completion->opcode != IBV_WC_RECV_RDMA_WITH_IMM) {
        finish_send(pair, completion);
    } else if (take_receive(pair)) {
        const uint32_t length = completion->length > pair->receive_offset
                                    ? completion->length - pair->receive_offset
                                    : 0;
        count_success(&pair->record->work[TAP_RECV], length, 1, completion->at);
        if (UNLIKELY(pair->traced))
            trace_completion(pair, completion, TAP_RECV, length, 0);
    }
}

/*
 * Soft-RoCE frees the places of unsignalled requests without any completion. A request that the
 * provider has followed with more than a full queue of others must have finished.
 */
bool finish_oldest(struct pair *pair, struct work_queue *wq)
{
    if (!wq->completions)
        return false;
    lock_take(&wq->completions->lock);
    const uint32_t tail = wq_tail(wq);
    const bool finished =
        wq_head(wq) - tail > wq->mask / 2 + 1 && !wq_at(wq, tail)->signalled && !wq->failing;
    if (finished) {
        succeed_alike(pair, wq, tail, 1, fast_time());
        advance(wq, tail + 1);
    }
    lock_release(&wq->completions->lock);
    return finished;
}

void finish_by_dropping(struct pair *pair)
{
    for (struct work_queue *wq = pair->work_queues; wq < pair->work_queues + TAP_SIDES; wq++) {
        const uint32_t head = wq_head(wq);
        if (wq->completions && wq_tail(wq) != head) {
            lock_take(&wq->completions->lock);
            drop_until(pair, wq, head);
            lock_release(&wq->completions->lock);
        }
        wq_at(wq, head - 1)->signalled = true; /* so the next starts a transfer */
        wq->shortcut_depth = 0;
        wq->owed = 0;
        wq->failing = false;
    }
}
