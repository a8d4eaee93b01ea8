/* The ibv_wr_* calls. The backlog is locked from wr_start to its end, as the provider's queue is.
 */
#include "backlog.h"

enum { ATOMIC_BYTES = 8 };

/* The queue pair on which this thread last began a batch, to save finding it in every call. */
static _Thread_local struct {
    uintptr_t qp;
    uint64_t pair_changes;
    struct pair *pair;
} current __attribute__((tls_model("initial-exec")));

HOT bool is_current(const struct ibv_qp_ex *qp)
{
    return LIKELY(current.qp == (uintptr_t)qp) &&
           LIKELY(current.pair_changes ==
                  atomic_load_explicit(&pair_changes, memory_order_relaxed));
}

/* Only a queue pair that the tap follows has these wrappers. */
HOT struct pair *followed_pair(const struct ibv_qp_ex *qp)
{
    struct pair *pair = is_current(qp) ? current.pair : pair_of(qp);
    if (!pair)
        __builtin_unreachable();
    return pair;
}

/* Returns the provider's calls. Room was made beforehand, so that these wrappers call nothing. */
HOT const struct ibv_qp_ex *stage(struct ibv_qp_ex *qp, uint8_t opcode)
{
    struct pair *pair = followed_pair(qp);
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    const uint32_t place = backlog_head(backlog) + backlog->staged;
    if (UNLIKELY(place - backlog_tail(backlog) >= backlog->mask)) {
        backlog->overflowed = true;
        backlog->shortcut_depth = 0;
        return &pair->real;
    }
    backlog->newest = backlog_at(backlog, place);
    *backlog->newest = (struct request){
        .id = qp->wr_id,
        .length = opcode == TAP_ATOMIC ? ATOMIC_BYTES : 0,
        .opcode = opcode,
        .signalled = !!(qp->wr_flags & IBV_SEND_SIGNALED) | pair->signals_all,
    };
    backlog->staged++;
    return &pair->real;
}

HOT const struct ibv_qp_ex *set_length(struct ibv_qp_ex *qp, size_t length)
{
    struct pair *pair = followed_pair(qp);
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    if (LIKELY(backlog->staged))
        backlog->newest->length = (uint32_t)length;
    return &pair->real;
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t key, uint64_t address,
                              uint64_t compare, uint64_t swap)
{
    stage(qp, TAP_ATOMIC)->wr_atomic_cmp_swp(qp, key, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add)
{
    stage(qp, TAP_ATOMIC)->wr_atomic_fetch_add(qp, key, address, add);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *window, uint32_t key,
                       const struct ibv_mw_bind_info *binding)
{
    stage(qp, TAP_OTHER)->wr_bind_mw(qp, window, key, binding);
}

static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t key)
{
    stage(qp, TAP_OTHER)->wr_local_inv(qp, key);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    stage(qp, TAP_READ)->wr_rdma_read(qp, key, address);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    stage(qp, TAP_WRITE)->wr_rdma_write(qp, key, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, __be32 data)
{
    stage(qp, TAP_WRITE)->wr_rdma_write_imm(qp, key, address, data);
}

static void wr_send(struct ibv_qp_ex *qp)
{
    stage(qp, TAP_SEND)->wr_send(qp);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 data)
{
    stage(qp, TAP_SEND)->wr_send_imm(qp, data);
}

static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t key)
{
    stage(qp, TAP_SEND)->wr_send_inv(qp, key);
}

static void wr_send_tso(struct ibv_qp_ex *qp, void *header, uint16_t size, uint16_t segment_size)
{
    stage(qp, TAP_SEND)->wr_send_tso(qp, header, size, segment_size);
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
    set_length(qp, length)->wr_set_inline_data(qp, data, length);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
                                    const struct ibv_data_buf *pieces)
{
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += pieces[i].length;
    set_length(qp, length)->wr_set_inline_data_list(qp, count, pieces);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t length)
{
    set_length(qp, length)->wr_set_sge(qp, key, address, length);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *pieces)
{
    set_length(qp, scattered_length(pieces, count))->wr_set_sge_list(qp, count, pieces);
}

/* A goroutine may end a batch on another thread than it began it. */
HOT int end_batch(struct backlog *backlog, int failure)
{
    backlog->staged = 0;
    if (UNLIKELY(backlog->batch_is_holder))
        lock_release_as_holder(&backlog->lock);
    else
        lock_release_as_owner(&backlog->lock);
    return failure;
}

/* The provider takes all of a batch, or none. */
__attribute__((noinline)) static int post_batch(struct ibv_qp_ex *qp, struct pair *pair)
{
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    const uint32_t first = backlog_head(backlog), staged = backlog->staged;
    uint64_t now = 0;
    for (uint32_t i = 0; i < staged; i++)
        backlog_stamp_send(pair, first + i, &now);
    const uint64_t traced_at = backlog_publish(pair, backlog, first + staged);
    const int failure = pair->real.wr_complete(qp);
    backlog_count(pair, TAP_SENDING, first, staged, failure ? 0 : staged + backlog->overflowed,
                  traced_at);
    backlog->overflowed = false;
    return end_batch(backlog, failure);
}

static int wr_complete(struct ibv_qp_ex *qp)
{
    struct pair *pair = followed_pair(qp);
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    const uint32_t head = backlog_head(backlog);
    if (UNLIKELY(backlog->staged != 1) || UNLIKELY(backlog->newest->signalled) ||
        !shortcut_is_open(backlog, head, backlog->newest->opcode))
        return post_batch(qp, pair);
    atomic_store_explicit(&backlog->head, head + 1, memory_order_release);
    const int failure = pair->real.wr_complete(qp);
    shortcut_count(backlog, !failure);
    return end_batch(backlog, failure);
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    struct pair *pair = followed_pair(qp);
    pair->real.wr_abort(qp);
    pair->backlogs[TAP_SENDING].overflowed = false;
    end_batch(&pair->backlogs[TAP_SENDING], 0);
}

HOT bool is_over_half_full(const struct backlog *backlog)
{
    return backlog_head(backlog) - backlog_tail(backlog) > backlog->mask / 2;
}

__attribute__((noinline)) static void start_slowly(struct ibv_qp_ex *qp, struct pair *pair,
                                                   bool is_locked)
{
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    if (!is_locked)
        lock_take(&backlog->lock);
    backlog->batch_is_holder = lock_is_held_here(&backlog->lock);
    if (qp->wr_complete != wr_complete)
        wrap_extended_posting(pair);
    if (backlog->staged) {
        pair->record->summary.trouble = TAP_HIDDEN_POSTS;
        backlog->staged = 0;
    }
    while (is_over_half_full(backlog) && finish_oldest(pair, backlog))
        continue;
    pair->real.wr_start(qp);
}

/* mlx5 sets wr_complete anew when the state changes, which DEVX can do behind the tap's back. */
static void wr_start(struct ibv_qp_ex *qp)
{
    if (!is_current(qp)) {
        current.pair = followed_pair(qp);
        current.qp = (uintptr_t)qp;
        current.pair_changes = atomic_load_explicit(&pair_changes, memory_order_relaxed);
    }
    struct pair *pair = current.pair;
    struct backlog *backlog = &pair->backlogs[TAP_SENDING];
    const bool is_locked = lock_take_as_owner(&backlog->lock);
    if (LIKELY(is_locked && qp->wr_complete == wr_complete && !backlog->staged &&
               !is_over_half_full(backlog)))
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

/* Calls that came after wr_abort are left alone: an older library has other data in their place. */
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
