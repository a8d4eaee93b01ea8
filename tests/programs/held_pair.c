/*
 * held_pair SENDER RECEIVER [RETRY_TIMEOUT]: connects a queue pair on one device to one on another,
 * prints "ready PID SENDING_QPN RECEIVING_QPN", and holds them open until its input ends. For each
 * line "COUNT SIZE" it makes that many RDMA writes, every tenth and the last one signalled, and
 * prints "done STATUS".
 *
 * SPARE_PAIRS in the environment asks for that many more queue pairs, which stay unconnected.
 * held_pair --probe prints the place of traced_post in this file, for a uprobe.
 */
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, GID_INDEX = 1, BURST = 10, FIRST_PSN = 0xffff00 };

struct end {
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    union ibv_gid gid;
};

static struct end sender, receiver;

static void require(int holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

static struct ibv_context *open_device(const char *name)
{
    struct ibv_context *context = NULL;
    struct ibv_device **list = ibv_get_device_list(NULL);
    for (size_t i = 0; list && list[i]; i++)
        if (strcmp(ibv_get_device_name(list[i]), name) == 0)
            context = ibv_open_device(list[i]);
    require(context != NULL, name);
    ibv_free_device_list(list);
    return context;
}

static struct end make_end(const char *device)
{
    static char buffer[BUFFER_SIZE];
    const int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
    struct ibv_context *context = open_device(device);
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_cq *cq = ibv_create_cq(context, 2 * BURST, NULL, NULL, 0);
    require(pd && cq, "domain and completion queue");
    struct ibv_qp_init_attr wanted = {
        .send_cq = cq, .recv_cq = cq, .cap = {BURST, 1, 1, 1}, .qp_type = IBV_QPT_RC};
    struct end end = {ibv_create_qp(pd, &wanted), ibv_reg_mr(pd, buffer, sizeof buffer, access)};
    require(end.qp && end.mr && !ibv_query_gid(context, 1, GID_INDEX, &end.gid), "queue pair");
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = access};
    require(!ibv_modify_qp(end.qp, &init,
                           IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
            "INIT");
    return end;
}

static void make_spares(const struct ibv_qp *model)
{
    const char *count = getenv("SPARE_PAIRS");
    struct ibv_qp_init_attr wanted = {.send_cq = model->send_cq,
                                      .recv_cq = model->recv_cq,
                                      .cap = {1, 1, 1, 1},
                                      .qp_type = IBV_QPT_RC};
    for (unsigned long left = count ? strtoul(count, NULL, 10) : 0; left; left--)
        require(ibv_create_qp(model->pd, &wanted) != NULL, "spare queue pair");
}

/* The first sequence number is just short of a wrap. */
static void get_ready_to_receive(const struct end *end, const struct end *peer)
{
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_4096,
        .dest_qp_num = peer->qp->qp_num,
        .rq_psn = FIRST_PSN,
        .ah_attr = {.grh = {.dgid = peer->gid, .sgid_index = GID_INDEX, .hop_limit = 1},
                    .is_global = 1,
                    .port_num = 1},
    };
    require(!ibv_modify_qp(end->qp, &attributes,
                           IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                               IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
            "RTR");
}

static void get_ready_to_send(const struct end *end, uint8_t timeout)
{
    struct ibv_qp_attr attributes = {
        .qp_state = IBV_QPS_RTS, .sq_psn = FIRST_PSN, .timeout = timeout, .retry_cnt = 6};
    require(!ibv_modify_qp(end->qp, &attributes,
                           IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                               IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
            "RTS");
}

/* Soft-RoCE has no function that sees each post, so a probe here stands in for rdmavt's event. */
static void traced_post(uint64_t id, uint32_t qpn, uint32_t length, unsigned flags,
                        const char *device)
{
    (void)id, (void)qpn, (void)length, (void)flags, (void)device;
}

static void (*volatile announce_post)(uint64_t, uint32_t, uint32_t, unsigned,
                                      const char *) = traced_post;

static void post_write(uint64_t id, uint32_t size, unsigned flags)
{
    struct ibv_sge part = {(uintptr_t)sender.mr->addr, size, sender.mr->lkey};
    struct ibv_send_wr request = {
        .wr_id = id,
        .sg_list = &part,
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .send_flags = flags,
        .wr.rdma = {(uintptr_t)receiver.mr->addr, receiver.mr->rkey},
    };
    struct ibv_send_wr *refused;
    announce_post(id, sender.qp->qp_num, size, flags, sender.qp->context->device->name);
    require(!ibv_post_send(sender.qp, &request, &refused), "post");
}

static enum ibv_wc_status write_all(unsigned long count, uint32_t size)
{
    struct ibv_wc completion = {0};
    for (unsigned long id = 1; id <= count && !completion.status; id++) {
        const int signalled = id % BURST == 0 || id == count;
        post_write(id, size, signalled ? IBV_SEND_SIGNALED : 0);
        while (signalled && ibv_poll_cq(sender.qp->send_cq, 1, &completion) == 0)
            usleep(2000);
    }
    return completion.status;
}

static void *serve(void *context)
{
    char **arguments = context;
    sender = make_end(arguments[1]);
    receiver = make_end(arguments[2]);
    get_ready_to_receive(&sender, &receiver);
    get_ready_to_receive(&receiver, &sender);
    get_ready_to_send(&sender, arguments[3] ? (uint8_t)strtoul(arguments[3], NULL, 10) : 0);
    make_spares(sender.qp);
    printf("ready %d %u %u\n", getpid(), sender.qp->qp_num, receiver.qp->qp_num);
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        char *rest;
        const unsigned long count = strtoul(line, &rest, 10);
        printf("done %d\n", write_all(count, (uint32_t)strtoul(rest, NULL, 10)));
    }
    return NULL;
}

int main(int count, char **arguments)
{
    setlinebuf(stdout);
    if (count < 3) {
        Dl_info program;
        require(dladdr((void *)traced_post, &program), "dladdr");
        printf("%#tx\n", (char *)traced_post - (char *)program.dli_fbase);
        return 0;
    }
    /* On a thread, as NCCL does it: the kernel then lists the thread's id as the pid. */
    pthread_t thread;
    require(!pthread_create(&thread, NULL, serve, arguments), "thread");
    pthread_join(thread, NULL);
    _exit(0);
}
