/*
 * Watches what a verbs program exposes and posts, and spoils one of its writes on request.
 *
 *   SPOIL_WRITE=N       which RDMA write, counted from 0
 *   SPOIL_HOW=flip      inverts 3 bytes of its data
 *             short     leaves off its last 100 bytes
 *             id        gives it another work request id
 *   SPOIL_REFUSAL=1     a refusal carries no data, like one by the kernel
 *
 * As on irdma, the program's query of a queue pair gives no address.
 *
 * It prints "exposed BYTES ACCESS" for each buffer that a peer can reach, "relaxed BYTES" for
 * each with relaxed ordering, "pair QPN SL CLASS" for a queue pair's first write, and at the end
 * "posted WRITES SIGNALLED MOST_IN_FLIGHT", to standard error.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#undef ibv_reg_mr

static struct ibv_context_ops real;
static unsigned long writes, signalled, finished, most_in_flight;

static void spoil(struct ibv_send_wr *request, const char *how)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): verbs keeps addresses as numbers */
    uint8_t *data = (uint8_t *)request->sg_list->addr;
    if (strcmp(how, "flip") == 0)
        for (int i = 0; i < 3; i++)
            data[request->sg_list->length - 1 - i] ^= 0xff;
    else if (strcmp(how, "short") == 0)
        request->sg_list->length -= 100;
    else
        request->wr_id += 1000;
}

static int query(struct ibv_qp *pair, struct ibv_qp_attr *told, int mask,
                 struct ibv_qp_init_attr *made)
{
    __typeof__(ibv_query_qp) *next = dlsym(RTLD_NEXT, "ibv_query_qp");
    return next(pair, told, mask, made);
}

int ibv_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask,
                 struct ibv_qp_init_attr *init_attr)
{
    const int problem = query(qp, attr, attr_mask, init_attr);
    attr->ah_attr = (struct ibv_ah_attr){0};
    return problem;
}

static void note_pair(struct ibv_qp *pair)
{
    static bool seen[1 << 16];
    struct ibv_qp_attr told;
    if (!seen[(uint16_t)pair->qp_num] &&
        query(pair, &told, IBV_QP_AV, &(struct ibv_qp_init_attr){0}) == 0)
        fprintf(stderr, "pair %u %u %u\n", pair->qp_num, told.ah_attr.sl,
                told.ah_attr.grh.traffic_class);
    seen[(uint16_t)pair->qp_num] = true;
}

static int post_send(struct ibv_qp *pair, struct ibv_send_wr *first, struct ibv_send_wr **bad)
{
    if (first->opcode == IBV_WR_RDMA_WRITE)
        note_pair(pair);
    const char *which = getenv("SPOIL_WRITE"), *how = getenv("SPOIL_HOW");
    for (struct ibv_send_wr *request = first; request; request = request->next) {
        if (request->opcode != IBV_WR_RDMA_WRITE)
            continue;
        if (which && how && strtoul(which, NULL, 10) == writes)
            spoil(request, how);
        writes++;
        signalled += (request->send_flags & IBV_SEND_SIGNALED) != 0;
    }
    if (writes - finished > most_in_flight)
        most_in_flight = writes - finished;
    return real.post_send(pair, first, bad);
}

static int poll_cq(struct ibv_cq *queue, int room, struct ibv_wc *completions)
{
    const int count = real.poll_cq(queue, room, completions);
    for (int i = 0; i < count; i++)
        if (completions[i].opcode == IBV_WC_RDMA_WRITE && completions[i].wr_id < writes)
            finished = completions[i].wr_id + 1;
    return count;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access)
{
    if (!real.post_send) {
        real = pd->context->ops;
        pd->context->ops.post_send = post_send;
        pd->context->ops.poll_cq = poll_cq;
    }
    const unsigned remote =
        access & ~(unsigned)(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING);
    if (access & IBV_ACCESS_RELAXED_ORDERING)
        fprintf(stderr, "relaxed %zu\n", length);
    if (remote)
        fprintf(stderr, "exposed %zu %s\n", length,
                remote == IBV_ACCESS_REMOTE_WRITE ? "write" : "more");
    __typeof__(ibv_reg_mr_iova2) *next = dlsym(RTLD_NEXT, "ibv_reg_mr_iova2");
    return next(pd, addr, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

int rdma_reject(struct rdma_cm_id *id, const void *private_data, uint8_t private_data_len)
{
    __typeof__(rdma_reject) *next = dlsym(RTLD_NEXT, "rdma_reject");
    return getenv("SPOIL_REFUSAL") ? next(id, NULL, 0) : next(id, private_data, private_data_len);
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "posted %lu %lu %lu\n", writes, signalled, most_in_flight);
}
