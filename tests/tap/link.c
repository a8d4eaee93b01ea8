#include "tap/link.h"

#include <sched.h>
#include <string.h>

enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
             IBV_ACCESS_REMOTE_ATOMIC,
    GID_INDEX = 1,
};

static struct ibv_context *open_device(const char *name, unsigned style)
{
    if (style & PLAIN)
        null_be_plain();
    if (strncmp(name, "null", 4) == 0)
        return null_open(style & THREADED, strcmp(name, "null-untapped") != 0);
    struct ibv_device **devices = ibv_get_device_list(NULL);
    for (; devices && *devices; devices++)
        if (strcmp((*devices)->name, name) == 0)
            return ibv_open_device(*devices);
    return NULL;
}

static struct ibv_cq *create_cq(const struct link *link)
{
    struct ibv_cq_init_attr_ex wishes = {
        .cqe = 4 * DEPTH, .wc_flags = link->style & ALL_FIELDS ? IBV_WC_STANDARD_FLAGS : 0};
    if (link->style & DIRECT)
        return ibv_cq_ex_to_cq(null_create_cq(link->context, &wishes));
    if (link->style & EXTENDED)
        return ibv_cq_ex_to_cq(ibv_create_cq_ex(link->context, &wishes));
    return ibv_create_cq(link->context, 4 * DEPTH, NULL, NULL, 0);
}

struct ibv_qp *link_create_qp(const struct link *link, int end)
{
    struct ibv_qp_init_attr_ex wishes = {
        .send_cq = link->cq[end],
        .recv_cq = link->cq[end],
        .srq = end == FAR ? link->srq : NULL,
        .cap = {DEPTH, DEPTH, 2, 2, 0},
        .qp_type = link->style & UNORDERED ? IBV_QPT_DRIVER : IBV_QPT_RC,
        .sq_sig_all = !!(link->style & SIGNAL_ALL),
        .comp_mask =
            IBV_QP_INIT_ATTR_PD | (link->style & EXTENDED ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
        .pd = link->pd,
        .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
                          IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD,
    };
    struct ibv_qp *qp = link->style & DIRECT ? null_create_qp(link->context, &wishes)
                                             : ibv_create_qp_ex(link->context, &wishes);
    CHECK(qp);
    CHECK(!(link->style & PLAIN) || null_complete_qp(qp, &wishes));
    return qp;
}

void link_connect(struct ibv_qp *qp, const struct ibv_qp *peer)
{
    struct ibv_qp_attr to = {
        .qp_state = IBV_QPS_INIT,
        .port_num = 1,
        .qp_access_flags = ACCESS,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = peer->qp_num,
        .max_dest_rd_atomic = 4,
        .max_rd_atomic = 4,
        .min_rnr_timer = 12,
        .timeout = 20,
        .retry_cnt = 7,
        .rnr_retry = 7,
        .ah_attr = {.is_global = 1,
                    .port_num = 1,
                    .grh = {.sgid_index = GID_INDEX, .hop_limit = 1}},
    };
    if (strcmp(qp->context->device->name, "null0") != 0)
        CHECK(!ibv_query_gid(qp->context, 1, GID_INDEX, &to.ah_attr.grh.dgid));
    CHECK(!ibv_modify_qp(qp, &to,
                         IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    to.qp_state = IBV_QPS_RTR;
    CHECK(!ibv_modify_qp(qp, &to,
                         IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                             IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
    to.qp_state = IBV_QPS_RTS;
    CHECK(!ibv_modify_qp(qp, &to,
                         IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                             IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC));
}

struct link link_open(const char *device, unsigned style)
{
    struct link link = {.style = style, .context = open_device(device, style)};
    CHECK(link.context && (link.pd = ibv_alloc_pd(link.context)));
    CHECK(link.mr = ibv_reg_mr(link.pd, aligned_alloc(4096, BUFFER_SIZE), BUFFER_SIZE, ACCESS));
    if (style & SHARED)
        CHECK(link.srq =
                  ibv_create_srq(link.pd, &(struct ibv_srq_init_attr){.attr = {DEPTH, 1, 0}}));
    for (int end = NEAR; end <= FAR; end++) {
        CHECK(link.cq[end] = create_cq(&link));
        link.qp[end] = link_create_qp(&link, end);
    }
    link_connect(link.qp[NEAR], link.qp[FAR]);
    link_connect(link.qp[FAR], link.qp[NEAR]);
    return link;
}

void link_close(const struct link *link)
{
    for (int end = NEAR; end <= FAR; end++)
        CHECK(!ibv_destroy_qp(link->qp[end]) && !ibv_destroy_cq(link->cq[end]));
    CHECK(!link->srq || !ibv_destroy_srq(link->srq));
    CHECK(!ibv_dereg_mr(link->mr));
}

struct ibv_send_wr link_request(const struct link *link, enum ibv_wr_opcode opcode, uint64_t id,
                                struct ibv_sge *piece, uint32_t length, bool signalled)
{
    *piece = (struct ibv_sge){(uintptr_t)link->mr->addr, length, link->mr->lkey};
    struct ibv_send_wr send = {
        .wr_id = id,
        .sg_list = piece,
        .num_sge = 1,
        .opcode = opcode,
        .send_flags = signalled ? IBV_SEND_SIGNALED : 0,
        .wr.rdma = {piece->addr + BUFFER_SIZE / 2, link->mr->rkey},
    };
    if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
        send.wr.atomic.rkey = link->mr->rkey;
    return send;
}

static int post_extended(struct ibv_qp_ex *qp, const struct ibv_send_wr *send, uint32_t key)
{
    ibv_wr_start(qp);
    qp->wr_id = send->wr_id;
    qp->wr_flags = send->send_flags;
    if (send->opcode == IBV_WR_RDMA_WRITE)
        ibv_wr_rdma_write(qp, key, send->wr.rdma.remote_addr);
    else if (send->opcode == IBV_WR_RDMA_READ)
        ibv_wr_rdma_read(qp, key, send->wr.rdma.remote_addr);
    else if (send->opcode == IBV_WR_SEND)
        ibv_wr_send(qp);
    else
        ibv_wr_atomic_fetch_add(qp, key, send->wr.atomic.remote_addr, 1);
    ibv_wr_set_sge(qp, send->sg_list->lkey, send->sg_list->addr, send->sg_list->length);
    return ibv_wr_complete(qp);
}

int link_post(const struct link *link, enum ibv_wr_opcode opcode, uint64_t id, uint32_t length,
              bool signalled)
{
    struct ibv_sge piece;
    struct ibv_send_wr *refused, send = link_request(link, opcode, id, &piece, length, signalled);
    if (link->style & EXTENDED)
        return post_extended(ibv_qp_to_qp_ex(link->qp[NEAR]), &send, link->mr->rkey);
    return ibv_post_send(link->qp[NEAR], &send, &refused);
}

void link_post_receive(const struct link *link, int end, uint64_t id)
{
    struct ibv_sge piece = {(uintptr_t)link->mr->addr + BUFFER_SIZE / 2, 4096, link->mr->lkey};
    struct ibv_recv_wr *refused, receive = {.wr_id = id, .sg_list = &piece, .num_sge = 1};
    CHECK(!(end == FAR && link->srq ? ibv_post_srq_recv(link->srq, &receive, &refused)
                                    : ibv_post_recv(link->qp[end], &receive, &refused)));
}

bool link_poll(const struct link *link, int end, struct ibv_wc *completion)
{
    struct ibv_cq_ex *cq = (struct ibv_cq_ex *)link->cq[end];
    if (!(link->style & EXTENDED))
        return ibv_poll_cq(link->cq[end], 1, completion) == 1;
    if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}))
        return false;
    completion->wr_id = cq->wr_id;
    completion->status = cq->status;
    ibv_end_poll(cq);
    return true;
}

void link_expect(const struct link *link, int end, uint64_t id, enum ibv_wc_status status)
{
    struct ibv_wc completion;
    while (!link_poll(link, end, &completion))
        sched_yield();
    CHECK(completion.wr_id == id && completion.status == status);
}

void link_write(const struct link *link, unsigned count)
{
    for (unsigned i = 1; i <= count; i++) {
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, i, 1000, i % 10 == 0));
        if (i % 10 == 0)
            link_expect(link, NEAR, i, IBV_WC_SUCCESS);
    }
}

void link_write_once(const struct link *link)
{
    struct link one = *link;
    one.qp[NEAR] = link_create_qp(link, NEAR);
    link_connect(one.qp[NEAR], one.qp[NEAR]);
    link_write(&one, 10);
    CHECK(!ibv_destroy_qp(one.qp[NEAR]));
}
