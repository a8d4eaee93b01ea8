#include "tap/null_provider.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CQ_DEPTH = 1024, MOST_QPS = 1 << 16, KEY = 77, TABLE_WORDS = 512, VERBS_QP_EX = 2 };

/* libibverbs offers these to providers, and installs no header for them. */
void verbs_set_ops(struct verbs_context *context, const void *table);
void *_verbs_init_and_alloc_context(struct ibv_device *device, int file, size_t size,
                                    struct verbs_context *offset, uint32_t driver);
void verbs_init_cq(struct ibv_cq *cq, struct ibv_context *context, struct ibv_comp_channel *channel,
                   void *user);

struct null_cq {
    struct ibv_cq_ex cq;
    unsigned head, tail;
    struct ibv_wc current, completions[CQ_DEPTH];
};

struct null_receives {
    unsigned head, tail;
    uint64_t ids[64];
};

struct null_srq {
    struct ibv_srq srq;
    struct null_receives receives;
};

struct null_qp {
    struct ibv_qp_ex qp;
    uint32_t private_mask; /* as in libibverbs' struct verbs_qp */
    struct ibv_qp_cap depths;
    bool signals_all, has_failed;
    uint32_t peer;
    struct null_receives receives;
    unsigned batch_size;
    struct ibv_send_wr batch[8];
    struct ibv_sge pieces[8];
};

static struct null_qp *by_number[MOST_QPS];
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static bool threaded, plain;
static __typeof__(&verbs_set_ops) set_ops, own_set_ops;

static void enter(void)
{
    if (threaded)
        pthread_mutex_lock(&mutex);
}

static int leave(int result)
{
    if (threaded)
        pthread_mutex_unlock(&mutex);
    return result;
}

static void complete(struct ibv_cq *queue, const struct null_qp *qp, uint64_t id,
                     enum ibv_wc_status status, enum ibv_wc_opcode opcode, uint32_t length)
{
    struct null_cq *cq = (struct null_cq *)queue;
    struct ibv_wc *completion = &cq->completions[cq->head++ % CQ_DEPTH];
    completion->wr_id = id;
    completion->status = status;
    completion->qp_num = qp->qp.qp_base.qp_num;
    /* Only a receive has a length, and a failure has neither that nor an opcode. */
    completion->opcode = status ? IBV_WC_RECV : opcode;
    completion->byte_len = opcode == IBV_WC_RECV && !status ? length : 0xdead;
}

static void receive(struct null_qp *qp, enum ibv_wc_status status, uint32_t length)
{
    struct ibv_qp *base = &qp->qp.qp_base;
    struct null_receives *posted =
        base->srq ? &((struct null_srq *)base->srq)->receives : &qp->receives;
    complete(base->recv_cq, qp, posted->ids[posted->tail++ % 64], status, IBV_WC_RECV, length);
}

static void carry_out(struct null_qp *qp, const struct ibv_send_wr *send)
{
    static const enum ibv_wc_opcode opcodes[] = {
        [IBV_WR_RDMA_WRITE] = IBV_WC_RDMA_WRITE, [IBV_WR_SEND] = IBV_WC_SEND,
        [IBV_WR_RDMA_READ] = IBV_WC_RDMA_READ,   [IBV_WR_ATOMIC_FETCH_AND_ADD] = IBV_WC_FETCH_ADD,
        [IBV_WR_BIND_MW] = IBV_WC_BIND_MW,       [IBV_WR_ATOMIC_WRITE] = IBV_WC_ATOMIC_WRITE,
    };
    struct ibv_cq *cq = qp->qp.qp_base.send_cq;
    if (qp->has_failed) {
        complete(cq, qp, send->wr_id, IBV_WC_WR_FLUSH_ERR, 0, 0);
    } else if (send->opcode == IBV_WR_RDMA_WRITE && send->wr.rdma.rkey != KEY) {
        qp->has_failed = true;
        complete(cq, qp, send->wr_id, IBV_WC_REM_ACCESS_ERR, 0, 0);
        while (qp->receives.tail != qp->receives.head)
            receive(qp, IBV_WC_WR_FLUSH_ERR, 0);
    } else {
        if (send->opcode == IBV_WR_SEND)
            receive(by_number[qp->peer], IBV_WC_SUCCESS, send->sg_list->length);
        if (send->send_flags & IBV_SEND_SIGNALED || qp->signals_all)
            complete(cq, qp, send->wr_id, IBV_WC_SUCCESS, opcodes[send->opcode], 0);
    }
}

int null_post(struct ibv_qp *base, struct ibv_send_wr *send, struct ibv_send_wr **refused)
{
    struct null_qp *qp = (struct null_qp *)base;
    enter();
    for (; send; send = send->next) {
        if ((uint32_t)send->num_sge > qp->depths.max_send_sge || send->wr_id == REFUSED_ID) {
            *refused = send;
            return leave(EINVAL);
        }
        carry_out(qp, send);
    }
    return leave(0);
}

static int add_receives(struct null_receives *posted, const struct ibv_recv_wr *list)
{
    for (enter(); list; list = list->next)
        posted->ids[posted->head++ % 64] = list->wr_id;
    return leave(0);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **refused)
{
    (void)refused;
    return add_receives(&((struct null_qp *)qp)->receives, list);
}

static int post_srq(struct ibv_srq *srq, struct ibv_recv_wr *list, struct ibv_recv_wr **refused)
{
    (void)refused;
    return add_receives(&((struct null_srq *)srq)->receives, list);
}

int null_poll(struct ibv_cq *queue, int most, struct ibv_wc *completions)
{
    struct null_cq *cq = (struct null_cq *)queue;
    int count = 0;
    for (enter(); count < most && cq->tail != cq->head; count++)
        completions[count] = cq->completions[cq->tail++ % CQ_DEPTH];
    return leave(count);
}

static int next_poll(struct ibv_cq_ex *queue)
{
    struct null_cq *cq = (struct null_cq *)queue;
    if (!null_poll(ibv_cq_ex_to_cq(queue), 1, &cq->current))
        return ENOENT;
    queue->wr_id = cq->current.wr_id;
    queue->status = cq->current.status;
    return 0;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *wishes)
{
    (void)wishes;
    enter();
    return next_poll(cq) ? leave(ENOENT) : 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
    (void)cq;
    leave(0);
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
    return ((struct null_cq *)cq)->current.opcode;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
    return ((struct null_cq *)cq)->current.byte_len;
}

static uint32_t read_qp_num(struct ibv_cq_ex *cq)
{
    return ((struct null_cq *)cq)->current.qp_num;
}

struct ibv_cq_ex *null_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *wishes)
{
    struct null_cq *cq = calloc(1, sizeof *cq);
    cq->cq.start_poll = start_poll;
    cq->cq.next_poll = next_poll;
    cq->cq.end_poll = end_poll;
    cq->cq.read_opcode = read_opcode;
    cq->cq.read_byte_len = wishes->wc_flags & IBV_WC_EX_WITH_BYTE_LEN ? read_byte_len : NULL;
    cq->cq.read_qp_num = wishes->wc_flags & IBV_WC_EX_WITH_QP_NUM ? read_qp_num : NULL;
    verbs_init_cq(ibv_cq_ex_to_cq(&cq->cq), context, NULL, NULL);
    return &cq->cq;
}

static struct ibv_cq *create_cq(struct ibv_context *context)
{
    return ibv_cq_ex_to_cq(null_create_cq(context, &(struct ibv_cq_init_attr_ex){0}));
}

static void wr_start(struct ibv_qp_ex *qp)
{
    enter();
    ((struct null_qp *)qp)->batch_size = 0;
}

static void add_to_batch(struct ibv_qp_ex *base, enum ibv_wr_opcode opcode, uint32_t key)
{
    struct null_qp *qp = (struct null_qp *)base;
    struct ibv_send_wr *send = &qp->batch[qp->batch_size];
    send->wr_id = base->wr_id;
    send->send_flags = base->wr_flags;
    send->opcode = opcode;
    send->wr.rdma.rkey = key;
    send->sg_list = &qp->pieces[qp->batch_size++];
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    (void)address;
    add_to_batch(qp, IBV_WR_RDMA_WRITE, key);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    (void)address;
    add_to_batch(qp, IBV_WR_RDMA_READ, key);
}

static void wr_fetch_add(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint64_t add)
{
    (void)address, (void)add;
    add_to_batch(qp, IBV_WR_ATOMIC_FETCH_AND_ADD, key);
}

static void wr_atomic_write(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, const void *value)
{
    (void)address, (void)value;
    add_to_batch(qp, IBV_WR_ATOMIC_WRITE, key);
}

static void wr_send(struct ibv_qp_ex *qp)
{
    add_to_batch(qp, IBV_WR_SEND, 0);
}

static void wr_set_sge(struct ibv_qp_ex *base, uint32_t key, uint64_t address, uint32_t length)
{
    struct null_qp *qp = (struct null_qp *)base;
    qp->pieces[qp->batch_size - 1] = (struct ibv_sge){address, length, key};
}

static int wr_complete(struct ibv_qp_ex *base)
{
    struct null_qp *qp = (struct null_qp *)base;
    if (base->wr_id == REFUSED_ID)
        return leave(EINVAL);
    for (unsigned i = 0; i < qp->batch_size; i++)
        carry_out(qp, &qp->batch[i]);
    return leave(0);
}

static int wr_refuse(struct ibv_qp_ex *qp)
{
    (void)qp;
    return leave(EINVAL);
}

static void wr_abort(struct ibv_qp_ex *qp)
{
    wr_refuse(qp);
}

struct ibv_qp *null_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *wishes)
{
    static _Atomic uint32_t last_number;
    struct null_qp *qp = calloc(1, sizeof *qp);
    qp->qp = (struct ibv_qp_ex){
        .qp_base = {.context = context,
                    .send_cq = wishes->send_cq,
                    .recv_cq = wishes->recv_cq,
                    .srq = wishes->srq,
                    .qp_type = wishes->qp_type,
                    .qp_num = ++last_number},
        .wr_start = wr_start,
        .wr_rdma_write = wr_rdma_write,
        .wr_rdma_read = wr_rdma_read,
        .wr_atomic_fetch_add = wr_fetch_add,
        .wr_atomic_write = wr_atomic_write,
        .wr_send = wr_send,
        .wr_set_sge = wr_set_sge,
        .wr_complete = wr_refuse,
        .wr_abort = wr_abort,
    };
    qp->private_mask = wishes->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS ? VERBS_QP_EX : 0;
    qp->depths = wishes->cap;
    qp->signals_all = wishes->sq_sig_all;
    by_number[qp->qp.qp_base.qp_num % MOST_QPS] = qp;
    return &qp->qp.qp_base;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wishes)
{
    struct ibv_qp_init_attr_ex extended = {0};
    memcpy(&extended, wishes, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
    struct ibv_qp *qp = null_create_qp(pd->context, &extended);
    if (plain) {
        ((struct null_qp *)qp)->private_mask = UINT32_MAX;
        qp->send_cq = qp->recv_cq = NULL;
    }
    return qp;
}

void null_be_plain(void)
{
    plain = true;
}

bool null_complete_qp(struct ibv_qp *base, const struct ibv_qp_init_attr_ex *wishes)
{
    base->send_cq = wishes->send_cq;
    base->recv_cq = wishes->recv_cq;
    return ((struct null_qp *)base)->qp.wr_start == wr_start;
}

int null_modify(struct ibv_qp *base, struct ibv_qp_attr *change, int mask)
{
    struct null_qp *qp = (struct null_qp *)base;
    if (mask & IBV_QP_DEST_QPN)
        qp->peer = change->dest_qp_num % MOST_QPS;
    if (change->qp_state == IBV_QPS_RTS || change->qp_state == IBV_QPS_RESET)
        qp->qp.wr_complete = change->qp_state == IBV_QPS_RTS ? wr_complete : wr_refuse;
    return 0;
}

static int query_qp(struct ibv_qp *base, struct ibv_qp_attr *now, int mask,
                    struct ibv_qp_init_attr *made)
{
    (void)now, (void)mask;
    made->cap = ((struct null_qp *)base)->depths;
    made->sq_sig_all = ((struct null_qp *)base)->signals_all;
    return 0;
}

static struct ibv_srq *create_srq(struct ibv_pd *pd)
{
    (void)pd;
    struct null_srq *srq = calloc(1, sizeof *srq);
    return &srq->srq;
}

static struct ibv_pd *alloc_pd(void)
{
    return calloc(1, sizeof(struct ibv_pd));
}

/* libibverbs keeps more behind it. */
static struct ibv_mr *reg_mr(void)
{
    struct ibv_mr *mr = calloc(2, sizeof *mr);
    mr->lkey = mr->rkey = KEY;
    return mr;
}

static int destroy(void *object)
{
    free(object);
    return 0;
}

/* The private table's order shows in where libibverbs copies its entries to. */
static struct verbs_context numbered_context(void)
{
    static uintptr_t numbers[TABLE_WORDS], private[4 * TABLE_WORDS];
    struct verbs_context context = {.priv = (void *)private};
    for (size_t i = 0; i < TABLE_WORDS; i++)
        numbers[i] = i;
    own_set_ops(&context, numbers);
    return context;
}

static struct verbs_context *alloc_context(struct ibv_device *device, int file)
{
    const struct verbs_context places = numbered_context();
    const struct ibv_context_ops *place = &places.context.ops;
    void *table[TABLE_WORDS] = {0}, *later[TABLE_WORDS] = {0};
    table[(size_t)place->_compat_alloc_pd] = alloc_pd;
    table[(size_t)place->_compat_reg_mr] = reg_mr;
    table[(size_t)place->_compat_dereg_mr] = destroy;
    table[(size_t)place->_compat_create_cq] = create_cq;
    table[(size_t)place->_compat_create_cq + 1] = null_create_cq;
    table[(size_t)place->_compat_destroy_cq] = destroy;
    table[(size_t)place->_compat_create_srq] = create_srq;
    table[(size_t)place->_compat_destroy_srq] = destroy;
    table[(size_t)place->_compat_create_qp] = create_qp;
    table[(size_t)places.create_qp_ex] = plain ? NULL : null_create_qp;
    table[(size_t)place->_compat_modify_qp] = null_modify;
    table[(size_t)place->_compat_query_qp] = query_qp;
    table[(size_t)place->_compat_destroy_qp] = destroy;
    table[(size_t)place->post_send] = null_post;
    table[(size_t)place->post_recv] = post_recv;
    table[(size_t)place->post_srq_recv] = post_srq;
    table[(size_t)place->poll_cq] = abort;
    later[(size_t)place->poll_cq] = null_poll;
    struct verbs_context *context =
        _verbs_init_and_alloc_context(device, file, sizeof *context, NULL, 0);
    /* mlx5 too replaces its poll_cq with a second table. */
    set_ops(context, table);
    set_ops(context, later);
    return context;
}

struct ibv_context *null_open(bool for_threads, bool tappable)
{
    /* Opening calls just one of a device's private operations, wherever that is. */
    static void *operations[32];
    static struct {
        struct ibv_device device;
        void *operations, *private[16];
    } device = {.device.name = "null0", .operations = operations};
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        operations[i] = alloc_context;
    own_set_ops = dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "verbs_set_ops");
    set_ops = tappable ? verbs_set_ops : own_set_ops;
    threaded = for_threads;
    return ibv_open_device(&device.device);
}
