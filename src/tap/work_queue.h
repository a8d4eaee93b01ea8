/*
 * The steps of a post, all under the work queue's lock. Requests are published before the provider
 * gets them, because another thread may poll their completions before the provider returns. They
 * are counted afterwards, because it may refuse some.
 */
#pragma once

#include "clock.h"
#include "objects.h"

#define HOT static inline __attribute__((always_inline))

void trace_posts(const struct pair *pair, const struct work_queue *wq, uint32_t first,
                 uint32_t count, uint64_t at);

HOT struct work_request *wq_at(const struct work_queue *wq, uint32_t place)
{
    return &wq->requests[place & wq->mask];
}

HOT uint32_t wq_head(const struct work_queue *wq)
{
    return atomic_load_explicit(&wq->head, memory_order_acquire);
}

HOT uint32_t wq_tail(const struct work_queue *wq)
{
    return atomic_load_explicit(&wq->tail, memory_order_acquire);
}

HOT bool wq_has_room(struct pair *pair, struct work_queue *wq, uint32_t place)
{
    return LIKELY(place - wq_tail(wq) < wq->mask) || finish_oldest(pair, wq);
}

/* `now` is 0 until a request of this post has needed the clock. */
HOT void wq_stamp(struct pair *pair, struct work_request *request, bool timed, uint64_t *now)
{
    struct tap_work *work = &pair->record->work[request->opcode];
    request->posted_at = 0;
    if (LIKELY(!timed && work->first_post))
        return;
    if (!*now)
        *now = fast_time();
    request->posted_at = *now;
    if (UNLIKELY(!work->first_post)) {
        work->first_post = *now;
        pair->record->summary.used[request->opcode] = true;
    }
}

HOT void wq_stamp_send(struct pair *pair, uint32_t place, uint64_t *now)
{
    const struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    struct work_request *request = wq_at(wq, place);
    wq_stamp(pair, request, request->signalled || wq_at(wq, place - 1)->signalled, now);
}

/* Returns the time for wq_count. */
HOT uint64_t wq_publish(const struct pair *pair, struct work_queue *wq, uint32_t head)
{
    atomic_store_explicit(&wq->head, head, memory_order_release);
    return UNLIKELY(pair->traced) ? monotonic_time() : 0;
}

HOT void wq_offer_shortcut(struct pair *pair, struct work_queue *wq,
                           const struct work_request *last)
{
    wq->shortcut_depth = 0;
    if (last->signalled || last->opcode == TAP_OTHER)
        return;
    wq->shortcut_opcode = last->opcode;
    const uint32_t most = (uint32_t)pair->record->summary.most_outstanding[TAP_SENDING];
    const uint32_t half = wq->mask / 2 + 1; /* beyond it, wr_start must make room */
    wq->shortcut_depth = most < half ? most : half;
    wq->shortcut_requests = &pair->record->work[last->opcode].requests;
}

/* Of the `staged` requests from `first` on, the provider took `accepted`. */
HOT void wq_count(struct pair *pair, enum tap_side side, uint32_t first, uint32_t staged,
                  uint32_t accepted, uint64_t traced_at)
{
    struct work_queue *wq = &pair->work_queues[side];
    struct tap_pair *record = pair->record;
    if (UNLIKELY(accepted > staged)) {
        record->summary.trouble = TAP_HIDDEN_COMPLETIONS;
        accepted = staged;
    }
    if (UNLIKELY(accepted < staged))
        atomic_store_explicit(&wq->head, first + accepted, memory_order_release);
    for (uint32_t i = 0; i < accepted; i++) {
        const struct work_request *request = wq_at(wq, first + i);
        record->work[request->opcode].requests++;
        if (request->signalled)
            record->work[request->opcode].signalled++;
    }
    const uint32_t outstanding = first + accepted - wq_tail(wq);
    if (UNLIKELY(outstanding > record->summary.most_outstanding[side]))
        record->summary.most_outstanding[side] = outstanding;
    if (UNLIKELY(traced_at))
        trace_posts(pair, wq, first, accepted, traced_at);
    else if (side == TAP_SENDING)
        wq_offer_shortcut(pair, wq, wq_at(wq, first + accepted - 1));
}

HOT bool shortcut_has_room(const struct work_queue *wq, uint32_t head)
{
    return LIKELY(head - wq_tail(wq) < wq->shortcut_depth);
}

/* In place of wq_count. */
HOT void shortcut_count(struct work_queue *wq, bool accepted)
{
    if (LIKELY(accepted))
        ++*wq->shortcut_requests;
    else
        atomic_store_explicit(&wq->head, wq_head(wq) - 1, memory_order_release);
}

HOT uint32_t scattered_length(const struct ibv_sge *pieces, size_t count)
{
    if (LIKELY(count == 1))
        return pieces->length;
    uint32_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += pieces[i].length;
    return length;
}
