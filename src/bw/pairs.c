/* Connects the queue pairs that the connection manager does not. */
#include <string.h>

#include "ibtop/base/memory.h"
#include "link.h"
#include "meeting.h"

enum { ACK_TIMEOUT = 14 /* 67 ms */, RNR_TIMER = 12 /* 0.64 ms */ };

static bool exchange_in_band(struct bw_link *link, struct error *error)
{
    const struct notes *notes = link->notes->addr;
    struct ibv_sge bytes = {(uintptr_t)notes->our_setup, SETUP_SIZE, link->notes->lkey};
    struct ibv_send_wr request = {
        .wr_id = ID_NOTE_SENT, .sg_list = &bytes, .num_sge = 1, .opcode = IBV_WR_SEND};
    const int problem = ibv_post_send(link->pairs[0], &request, &(struct ibv_send_wr *){NULL});
    if (problem)
        return FAIL(error, "cannot post a send: %s", strerror(problem));
    struct ibv_wc completion;
    const nanoseconds deadline = clock_monotonic() + link->side.timeout;
    while (ibv_poll_cq(link->completions, 1, &completion) <= 0) {
        if (clock_monotonic() > deadline)
            return FAIL(error, "no answer in %g s", to_seconds(link->side.timeout));
        clock_sleep(MILLISECOND);
    }
    return (completion.status == IBV_WC_SUCCESS && completion.byte_len == SETUP_SIZE) ||
           FAIL(error, "it gave up while connecting; its own message says why");
}

static bool exchange_setups(struct bw_link *link, struct error *error)
{
    struct notes *notes = link->notes->addr;
    if (link->id)
        return exchange_in_band(link, error);
    meeting_send(link->socket, notes->our_setup, SETUP_SIZE);
    return meeting_receive(link->socket, notes->their_setup, SETUP_SIZE, &link->side, error);
}

/* Returns 0 or an errno value. With no responder resources, the peer can only write. */
static int connect_pair(struct bw_link *link, struct ibv_qp *pair, struct ibv_qp_attr way,
                        uint32_t remote)
{
    int problem = pair->state == IBV_QPS_RESET ? pair_prepare(link, pair, way.pkey_index) : 0;
    way.qp_state = IBV_QPS_RTR;
    way.dest_qp_num = remote;
    way.min_rnr_timer = RNR_TIMER;
    if (!problem)
        problem =
            ibv_modify_qp(pair, &way,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                              IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    struct ibv_qp_attr ready = {
        .qp_state = IBV_QPS_RTS, .timeout = ACK_TIMEOUT, .retry_cnt = MOST_RETRIES};
    return problem ? problem
                   : ibv_modify_qp(pair, &ready,
                                   IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                                       IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

/*
 * The connection manager is asked, since its queue pair would not tell: mlx5 leaves out RoCE's
 * priority, and irdma the address. Without the flow label, each is hashed to a way of its own.
 */
static struct ibv_qp_attr way_of(struct rdma_cm_id *id)
{
    struct ibv_qp_attr first = {.qp_state = IBV_QPS_INIT}, ready = {.qp_state = IBV_QPS_RTR};
    rdma_init_qp_attr(id, &first, &(int){0});
    rdma_init_qp_attr(id, &ready, &(int){0});
    ready.ah_attr.grh.flow_label = 0;
    return (struct ibv_qp_attr){
        .path_mtu = ready.path_mtu, .pkey_index = first.pkey_index, .ah_attr = ready.ah_attr};
}

/* The second exchange tells that the other side is ready for writes. */
static bool set_up(struct bw_link *link, struct ibv_qp_attr *way, struct error *error)
{
    struct notes *notes = link->notes->addr;
    struct setup setup = {link->rail.end};
    for (unsigned i = 0; i < link->pair_count; i++)
        setup.qpns[i] = link->pairs[i]->qp_num;
    setup_encode(notes->our_setup, &setup);
    if (!exchange_setups(link, error))
        return false;
    setup = setup_decode(notes->their_setup);
    if (!link->id && !rail_way_to(&link->rail, &setup.end, way, error))
        return false;
    if (link->ours.plan.has_sl)
        way->ah_attr.sl = link->ours.plan.sl;
    for (unsigned i = link->id != NULL; i < link->pair_count; i++) {
        const int problem = connect_pair(link, link->pairs[i], *way, setup.qpns[i]);
        if (problem)
            return FAIL(error, "cannot connect a queue pair on %s (%s): are the two on one rail?",
                        link->path.device, strerror(problem));
    }
    return exchange_setups(link, error);
}

bool link_connect_pairs(struct bw_link *link, struct error *error)
{
    struct ibv_qp_attr way = link->id ? way_of(link->id) : (struct ibv_qp_attr){0};
    if ((!link->id || link->pair_count > 1) && !set_up(link, &way, error))
        return false;
    link->path.mtu = (uint16_t)(way.path_mtu ? 128U << way.path_mtu : 0);
    link->path.sl = way.ah_attr.sl;
    link->path.tos = way.ah_attr.grh.traffic_class;
    return true;
}
