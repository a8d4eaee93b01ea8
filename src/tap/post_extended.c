/* The ibv_wr_* calls. The work queue is locked from wr_start to its end, as the provider's queue
 * is.
 */
#include "work_queue.h"

enum { ATOMIC_BYTES = 8 };

/*
 * The queue pair on which this thread last began a batch, to save finding it in every call. It may
 * have been destroyed since, which is why pairs are reused and never freed.
 */
static struct pair no_pair;
static _Thread_local struct pair *current __attribute__((tls_model("initial-exec"))) = &no_pair;

HOT bool is_current(const struct ibv_qp_ex *qp)
{
    return LIKELY(atomic_load_explicit(&current->extended, memory_order_relaxed) == qp);
}

/* Only a queue pair that the tap follows has these wrappers. */
HOT struct pair *followed_pair(const struct ibv_qp_ex *qp)
{
    struct pair *pair = is_current(qp) ? current : pair_of(qp);
    if (!pair)
        __builtin_unreachable();
    return pair;
}

HOT void stage_at(struct work_queue *wq, uint32_t place, uint64_t id, uint8_t opcode,
                  bool signalled)
{
    const struct work_request kind = {
        .length = opcode == TAP_ATOMIC ? ATOMIC_BYTES : 0,
        .opcode = opcode,
        .signalled = signalled,
    };
    struct work_request *request = wq_at(wq, place);
    wq->staged++;
    wq->newest = request;
    request->id = id;
    request->posted_at = 0;
    request->shape = kind.shape;
}

/* Room was made beforehand, so that these wrappers call nothing but the provider. */
HOT const struct pair *stage(struct ibv_qp_ex *qp, uint8_t opcode)
{
    struct pair *pair = followed_pair(qp);
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    const uint32_t head = wq_head(wq);
    const bool signalled = qp->wr_flags & IBV_SEND_SIGNALED;
    if (LIKELY(opcode == wq->shortcut_opcode) && LIKELY(!signalled) && LIKELY(!wq->staged)) {
        stage_at(wq, head, qp->wr_id, opcode, false);
        return pair;
    }
    wq->shortcut_opcode = NO_SHORTCUT;
    const uint32_t place = head + wq->staged;
    if (LIKELY(place - wq_tail(wq) < wq->mask))
        stage_at(wq, place, qp->wr_id, opcode, signalled | pair->signals_all);
    else
        wq->overflowed = true;
    return pair;
}

HOT const struct pair *set_length(struct ibv_qp_ex *qp, size_t length)
{
    struct pair *pair = followed_pair(qp);
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    if (LIKELY(wq->staged))
        wq->newest->length = (uint32_t)length;
    return pair;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t key, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    stage(qp, TAP_ATOMIC)->real.wr_atomic_cmp_swp(qp, key, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add)
{
    stage(qp, TAP_ATOMIC)->real.wr_atomic_fetch_add(qp, key, address, add);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, const void *value)
{
    stage(qp, TAP_ATOMIC)->later.wr_atomic_write(qp, key, address, value);
}

static void wr_flush(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, size_t length,
                     uint8_t type, uint8_t level)
{
    stage(qp, TAP_OTHER)->later.wr_flush(qp, key, address, length, type, level);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *window, uint32_t key,
                       const struct ibv_mw_bind_info *binding)
{
    stage(qp, TAP_OTHER)->real.wr_bind_mw(qp, window, key, binding);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t key)
{
    stage(qp, TAP_OTHER)->real.wr_local_inv(qp, key);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    stage(qp, TAP_READ)->real.wr_rdma_read(qp, key, address);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    stage(qp, TAP_WRITE)->real.wr_rdma_write(qp, key, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, __be32 data)
{
    stage(qp, TAP_WRITE)->real.wr_rdma_write_imm(qp, key, address, data);
}

static void wr_send(struct ibv_qp_ex *qp)
{
    stage(qp, TAP_SEND)->real.wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 data)
{
    stage(qp, TAP_SEND)->real.wr_send_imm(qp, data);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t key)
{
    stage(qp, TAP_SEND)->real.wr_send_inv(qp, key);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t segment_size)
{
    stage(qp, TAP_SEND)->real.wr_send_tso(qp, header, size, segment_size);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
    set_length(qp, length)->real.wr_set_inline_data(qp, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *pieces)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += pieces[i].length;
    set_length(qp, length)->real.wr_set_inline_data_list(qp, count, pieces);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
    set_length(qp, length)->real.wr_set_sge(qp, key, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *pieces)
{
    set_length(qp, scattered_length(pieces, count))->real.wr_set_sge_list(qp, count, pieces);
}

HOT void end_batch(struct work_queue *wq)
{
    wq->staged = 0;
    wq->overflowed = false;
    lock_release(&wq->lock);
}

/* The provider takes all of a batch, or none. */
__attribute__((noinline)) static int post_batch(struct ibv_qp_ex *qp, struct pair *pair)
{
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    const uint32_t first = wq_head(wq), staged = wq->staged;
    uint64_t now = 0;
    for (uint32_t i = 0; i < staged; i++)
        wq_stamp_send(pair, first + i, &now);
    const uint64_t traced_at = wq_publish(pair, wq, first + staged);
    const int failure = pair->real.wr_complete(qp);
    wq_count(pair, TAP_SENDING, first, staged, failure ? 0 : staged + wq->overflowed, traced_at);
    end_batch(wq);
    return failure;
}

/* The shortcut is still open only if wr_start and the one request of the batch both left it so. */
static int wr_complete(struct ibv_qp_ex *qp)
{
    struct pair *pair = followed_pair(qp);
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    if (UNLIKELY(wq->shortcut_opcode == NO_SHORTCUT) || UNLIKELY(!wq->staged))
        return post_batch(qp, pair);
    wq->staged = 0;
    atomic_store_explicit(&wq->head, wq_head(wq) + 1, memory_order_release);
    const int failure = pair->real.wr_complete(qp);
    shortcut_count(wq, !failure);
    lock_release(&wq->lock);
    return failure;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    struct pair *pair = followed_pair(qp);
    pair->real.wr_abort(qp);
    end_batch(&pair->work_queues[TAP_SENDING]);
}

HOT bool is_over_half_full(const struct work_queue *wq)
{
    return wq_head(wq) - wq_tail(wq) > wq->mask / 2;
}

__attribute__((noinline)) static void start_slowly(struct ibv_qp_ex *qp, struct pair *pair,
                                                   bool is_locked)
{
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    /* A batch is still open if the provider replaced wr_complete in the middle of it. */
    if (!is_locked && !lock_wait_and_take(&wq->lock)) {
        pair->record->summary.trouble = TAP_HIDDEN_POSTS;
        wq->staged = 0;
    }
    wq->shortcut_opcode = NO_SHORTCUT;
    if (qp->wr_complete != wr_complete)
        wrap_extended_posting(pair);
    while (is_over_half_full(wq) && finish_oldest(pair, wq))
        continue;
    pair->real.wr_start(qp);
}

/* mlx5 sets wr_complete anew when the state changes, which DEVX can do behind the tap's back. */
static void wr_start(struct ibv_qp_ex *qp)
{
    if (!is_current(qp))
        current = followed_pair(qp);
    struct pair *pair = current;
    struct work_queue *wq = &pair->work_queues[TAP_SENDING];
    const bool is_locked = lock_try(&wq->lock);
    if (LIKELY(is_locked && qp->wr_complete == wr_complete && shortcut_has_room(wq, wq_head(wq))))
        pair->real.wr_start(qp);
    else
        start_slowly(qp, pair, is_locked);
}

/* What the provider does not offer stays NULL. */
#define WRAP(name)                                                                \
    do {                                                                          \
        __typeof__(qp->name) call = __atomic_load_n(&qp->name, __ATOMIC_RELAXED); \
        if (call && call != (name)) {                                             \
            pair->real.name = call;                                               \
            __atomic_store_n(&qp->name, name, __ATOMIC_RELEASE);                  \
        }                                                                         \
    } while (0)

void wrap_extended_posting(struct pair *pair)
{
    struct ibv_qp_ex *qp = pair->extended;
    if (!qp)
        return;
    WRAP(wr_atomic_cmp_swp);
    WRAP(wr_atomic_fetch_add);
    WRAP(wr_bind_mw);
    WRAP(wr_local_inv);
    WRAP(wr_rdma_read);
    WRAP(wr_rdma_write);
    WRAP(wr_rdma_write_imm);
    WRAP(wr_send);
    WRAP(wr_send_imm);
    WRAP(wr_send_inv);
    WRAP(wr_send_tso);
    WRAP(wr_set_inline_data);
    WRAP(wr_set_inline_data_list);
    WRAP(wr_set_sge);
    WRAP(wr_set_sge_list);
    WRAP(wr_complete);
    WRAP(wr_abort);
    WRAP(wr_start);
}

/* An older library has other data in their place, which is left alone. */
void wrap_later_calls(struct pair *pair)
{
    struct ibv_qp_ex *qp = pair->extended;
    if (!qp)
        return;
    struct later_calls *calls =
        (void *)((char *)qp + offsetof(struct ibv_qp_ex, wr_abort) + sizeof qp->wr_abort);
    if (is_providers_call(pair->device, &calls->wr_atomic_write)) {
        pair->later.wr_atomic_write = calls->wr_atomic_write;
        calls->wr_atomic_write = wr_atomic_write;
    }
    if (is_providers_call(pair->device, &calls->wr_flush)) {
        pair->later.wr_flush = calls->wr_flush;
        calls->wr_flush = wr_flush;
    }
}
