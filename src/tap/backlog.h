/*
 * The steps of a post, all under the backlog's lock. Requests are published before the provider
 * gets them, because another thread may poll their completions before the provider returns. They
 * are counted afterwards, because it may refuse some.
 */
#pragma once

#include "clock.h"
#include "objects.h"

#define HOT static inline __attribute__((always_inline))

void trace_posts(const struct pair *pair, const struct backlog *backlog, uint32_t first,
                 uint32_t count, uint64_t at);

HOT struct request *backlog_at(const struct backlog *backlog, uint32_t place)
{
    return &backlog->requests[place & backlog->mask];
}

HOT uint32_t backlog_head(const struct backlog *backlog)
{
    return atomic_load_explicit(&backlog->head, memory_order_acquire);
}

HOT uint32_t backlog_tail(const struct backlog *backlog)
{
    return atomic_load_explicit(&backlog->tail, memory_order_acquire);
}

HOT bool backlog_has_room(struct pair *pair, struct backlog *backlog, uint32_t place)
{
    return LIKELY(place - backlog_tail(backlog) < backlog->mask) || finish_oldest(pair, backlog);
}

/* `now` is 0 until a request of this post has needed the clock. */
HOT void backlog_stamp(struct pair *pair, struct request *request, bool timed, uint64_t *now)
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

HOT void backlog_stamp_send(struct pair *pair, uint32_t place, uint64_t *now)
{
    const struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    struct request *request = backlog_at(backlog, place);
    backlog_stamp(pair, request, request->signalled || backlog_at(backlog, place - 1)->signalled,
                  now);
}

/* Returns the time for backlog_count. */
HOT uint64_t backlog_publish(const struct pair *pair, struct backlog *backlog, uint32_t head)
{
    atomic_store_explicit(&backlog->head, head, memory_order_release);
    return UNLIKELY(pair->traced) ? monotonic_time() : 0;
}

HOT void backlog_offer_shortcut(struct pair *pair, struct backlog *backlog,
                                const struct request *last)
{
    backlog->shortcut_depth = 0;
    if (last->signalled || last->opcode == TAP_OTHER)
        return;
    backlog->shortcut_opcode = last->opcode;
    const uint32_t most = (uint32_t)pair->record->summary.most_outstanding[TAP_SENDING];
    const uint32_t half = backlog->mask / 2 + 1; /* beyond it, wr_start must make room */
    backlog->shortcut_depth = most < half ? most : half;
    backlog->shortcut_requests = &pair->record->work[last->opcode].requests;
}

/* Of the `staged` requests from `first` on, the provider took `accepted`. */
HOT void backlog_count(struct pair *pair, enum tap_side side, uint32_t first, uint32_t staged,
                       uint32_t accepted, uint64_t traced_at)
{
    struct backlog *backlog = &pair->backlogs[side];
    struct tap_pair *record = pair->record;
    if (UNLIKELY(accepted > staged)) {
        record->summary.trouble = TAP_HIDDEN_COMPLETIONS;
        accepted = staged;
    }
    if (UNLIKELY(accepted < staged))
        atomic_store_explicit(&backlog->head, first + accepted, memory_order_release);
    for (uint32_t i = 0; i < accepted; i++) {
        const struct request *request = backlog_at(backlog, first + i);
        record->work[request->opcode].requests++;
        if (request->signalled)
            record->work[request->opcode].signalled++;
    }
    const uint32_t outstanding = first + accepted - backlog_tail(backlog);
    if (UNLIKELY(outstanding > record->summary.most_outstanding[side]))
        record->summary.most_outstanding[side] = outstanding;
    if (UNLIKELY(traced_at))
        trace_posts(pair, backlog, first, accepted, traced_at);
    else if (side == TAP_SENDING)
        backlog_offer_shortcut(pair, backlog, backlog_at(backlog, first + accepted - 1));
}

HOT bool shortcut_has_room(const struct backlog *backlog, uint32_t head)
{
    return LIKELY(head - backlog_tail(backlog) < backlog->shortcut_depth);
}

/* In place of backlog_count. */
HOT void shortcut_count(struct backlog *backlog, bool accepted)
{
    if (LIKELY(accepted))
        ++*backlog->shortcut_requests;
    else
        atomic_store_explicit(&backlog->head, backlog_head(backlog) - 1, memory_order_release);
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
