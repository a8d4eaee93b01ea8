#include "tap/cases.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void case_mixed(const struct link *link, char **words)
{
    (void)words;
    link_write(link, 100);
    for (unsigned i = 0; i < 7; i++) {
        CHECK(!link_post(link, IBV_WR_RDMA_READ, 5, 512, true));
        link_expect(link, NEAR, 5, IBV_WC_SUCCESS);
    }
    for (unsigned i = 0; i < 22; i++)
        link_post_receive(link, FAR, i);
    for (unsigned i = 0; i < 20; i++) {
        CHECK(!link_post(link, IBV_WR_SEND, i, i < 15 ? 64 : 3000, i == 19));
        link_expect(link, FAR, i, IBV_WC_SUCCESS);
    }
    link_expect(link, NEAR, 19, IBV_WC_SUCCESS);
    for (unsigned i = 0; i < 3; i++) {
        CHECK(!link_post(link, IBV_WR_ATOMIC_FETCH_AND_ADD, i, 8, true));
        link_expect(link, NEAR, i, IBV_WC_SUCCESS);
    }
}

/* Three writes with no flag, on a link that signals all. Then five empty polls. */
static void case_signal_all(const struct link *link, char **words)
{
    (void)words;
    for (unsigned i = 0; i < 3; i++) {
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, i, 10, false));
        link_expect(link, NEAR, i, IBV_WC_SUCCESS);
    }
    for (unsigned i = 0; i < 5; i++)
        CHECK(!link_poll(link, NEAR, &(struct ibv_wc){0}));
}

/* Of nine writes the fourth has a wrong key. Two receives wait, with ids that writes have too. */
static void case_access_error(const struct link *link, char **words)
{
    (void)words;
    struct ibv_sge pieces[9];
    struct ibv_send_wr sends[9], *refused;
    for (unsigned i = 0; i < 9; i++) {
        sends[i] = link_request(link, IBV_WR_RDMA_WRITE, i, &pieces[i], 100, i == 8);
        sends[i].next = i < 8 ? &sends[i + 1] : NULL;
    }
    sends[3].wr.rdma.rkey ^= 0x5500;
    link_post_receive(link, NEAR, 7);
    link_post_receive(link, NEAR, 8);
    CHECK(!ibv_post_send(link->qp[NEAR], sends, &refused));
    unsigned failures = 0, flushes = 0;
    for (struct ibv_wc completion; failures + flushes < 8; sched_yield()) {
        if (link_poll(link, NEAR, &completion))
            ++*(completion.status == IBV_WC_REM_ACCESS_ERR ? &failures : &flushes);
    }
    CHECK(failures == 1);
}

/* Of a list of three writes of two pieces, the provider takes two. A fourth follows. */
static void case_refused(const struct link *link, char **words)
{
    (void)words;
    struct ibv_sge pieces[3];
    struct ibv_send_wr sends[3], *refused = NULL;
    for (unsigned i = 0; i < 3; i++) {
        sends[i] = link_request(link, IBV_WR_RDMA_WRITE, i, &pieces[i], 100, i == 2);
        sends[i].sg_list = pieces;
        sends[i].num_sge = i < 2 ? 2 : 3;
        sends[i].next = i < 2 ? &sends[i + 1] : NULL;
    }
    errno = EDOM;
    CHECK(ibv_post_send(link->qp[NEAR], sends, &refused) == EINVAL);
    CHECK(refused == &sends[2] && errno == EDOM);
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 3, 1, true));
    link_expect(link, NEAR, 3, IBV_WC_SUCCESS);
}

/* Amid steady traffic, one write is refused. */
static void case_refused_alone(const struct link *link, char **words)
{
    (void)words;
    link_write(link, 20);
    link_write(link, 3);
    CHECK(link_post(link, IBV_WR_RDMA_WRITE, REFUSED_ID, 1, false) == EINVAL);
    link_write(link, 10);
}

/* Behind the tap's back the state is set again, and a window is bound ahead of a write. */
static void case_bypassed(const struct link *link, char **words)
{
    (void)words;
    struct ibv_send_wr *refused;
    struct ibv_send_wr bind = {.opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED};
    null_modify(link->qp[NEAR], &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE);
    link_write(link, 10);
    CHECK(!null_post(link->qp[NEAR], &bind, &refused));
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 0, 1, true));
    link_expect(link, NEAR, 0, IBV_WC_SUCCESS);
}

/* A bind that the tap does not see has the id of the atomic after it, which is never polled. */
static void case_bypassed_twin(const struct link *link, char **words)
{
    (void)words;
    struct ibv_send_wr *refused;
    struct ibv_send_wr bind = {
        .wr_id = 4, .opcode = IBV_WR_BIND_MW, .send_flags = IBV_SEND_SIGNALED};
    CHECK(!null_post(link->qp[NEAR], &bind, &refused));
    CHECK(!link_post(link, IBV_WR_ATOMIC_FETCH_AND_ADD, 4, 8, true));
    link_expect(link, NEAR, 4, IBV_WC_SUCCESS);
}

/* A request that the tap does not see fails between two writes that it does. */
static void case_bypassed_failure(const struct link *link, char **words)
{
    (void)words;
    struct ibv_send_wr *refused, keyless = {.wr_id = 2, .opcode = IBV_WR_RDMA_WRITE};
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 1, 10, false));
    CHECK(!null_post(link->qp[NEAR], &keyless, &refused));
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 3, 500, true));
    link_expect(link, NEAR, 2, IBV_WC_REM_ACCESS_ERR);
    link_expect(link, NEAR, 3, IBV_WC_WR_FLUSH_ERR);
}

static void stage_sized(const struct link *link, struct ibv_qp_ex *qp, uint32_t length,
                        bool signalled)
{
    qp->wr_flags = signalled ? IBV_SEND_SIGNALED : 0;
    ibv_wr_rdma_write(qp, link->mr->rkey, (uintptr_t)link->mr->addr);
    ibv_wr_set_sge(qp, link->mr->lkey, (uintptr_t)link->mr->addr, length);
}

static void stage_write(const struct link *link, struct ibv_qp_ex *qp, uint64_t id)
{
    qp->wr_id = id;
    stage_sized(link, qp, 50, true);
}

/* Amid steady traffic, a batch is empty, one aborted, one of two writes, and one of a read. */
static void case_odd_batches(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    link_write(link, 23);
    ibv_wr_start(qp);
    CHECK(!ibv_wr_complete(qp));
    ibv_wr_start(qp);
    stage_sized(link, qp, 7, false);
    ibv_wr_abort(qp);
    ibv_wr_start(qp);
    stage_sized(link, qp, 20, false);
    stage_sized(link, qp, 3, false);
    CHECK(!ibv_wr_complete(qp));
    CHECK(!link_post(link, IBV_WR_RDMA_READ, 0, 512, false));
    link_write(link, 10);
}

/* The Nth of 1,000 writes has N / 7 bytes, so runs of one size cross transfers of 25. */
static void case_growing(const struct link *link, char **words)
{
    (void)words;
    for (unsigned i = 1; i <= 1000; i++) {
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, i, i / 7, i % 25 == 0));
        if (i % 25 == 0)
            link_expect(link, NEAR, i, IBV_WC_SUCCESS);
    }
}

/* A write, and an atomic write that finishes it. */
static void case_atomic_write(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    ibv_wr_start(qp);
    stage_sized(link, qp, 300, false);
    qp->wr_id = 6;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_atomic_write(qp, link->mr->rkey, (uintptr_t)link->mr->addr, &(uint64_t){1});
    CHECK(!ibv_wr_complete(qp));
    link_expect(link, NEAR, 6, IBV_WC_SUCCESS);
}

/* The provider sets wr_complete anew in the middle of a batch, so the tap does not see its end. */
static void case_ended_unseen(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    ibv_wr_start(qp);
    null_modify(link->qp[NEAR], &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, IBV_QP_STATE);
    stage_sized(link, qp, 10, false);
    CHECK(!ibv_wr_complete(qp));
    link_write(link, 10);
}

/* Twenty times, two new queue pairs build batches turn by turn, and leave a third their memory. */
static void case_interleaved(const struct link *link, char **words)
{
    (void)words;
    for (int round = 0; round < 20; round++) {
        struct ibv_qp_ex *qps[2];
        for (int i = 0; i < 2; i++) {
            qps[i] = ibv_qp_to_qp_ex(link_create_qp(link, NEAR));
            link_connect(&qps[i]->qp_base, &qps[i]->qp_base);
        }
        for (int i = 0; i < 2; i++)
            ibv_wr_start(qps[(round + i) % 2]);
        for (int i = 0; i < 4; i++)
            stage_sized(link, qps[i % 2], i % 2 ? 700 : 10, i >= 2);
        for (int i = 0; i < 2; i++) {
            CHECK(!ibv_wr_complete(qps[i]));
            link_expect(link, NEAR, 0, IBV_WC_SUCCESS);
            CHECK(!ibv_destroy_qp(&qps[i]->qp_base));
        }
        link_write_once(link);
    }
}

/* One batch is aborted, one refused after a reset, and one of three is polled in one go. */
static void case_batches(const struct link *link, char **words)
{
    (void)words;
    struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->qp[NEAR]);
    struct ibv_cq_ex *cq = (struct ibv_cq_ex *)link->cq[NEAR];
    CHECK(!qp->wr_send_tso);
    ibv_wr_start(qp);
    stage_write(link, qp, 9);
    ibv_wr_abort(qp);
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 9, 7, false));
    CHECK(!ibv_modify_qp(link->qp[NEAR], &(struct ibv_qp_attr){0}, IBV_QP_STATE));
    CHECK(link_post(link, IBV_WR_RDMA_WRITE, 9, 7, true) == EINVAL);
    link_connect(link->qp[NEAR], link->qp[FAR]);
    ibv_wr_start(qp);
    for (unsigned i = 0; i < 3; i++)
        stage_write(link, qp, i);
    CHECK(!ibv_wr_complete(qp));
    CHECK(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}) && cq->wr_id == 0);
    CHECK(!ibv_next_poll(cq) && cq->wr_id == 1 && !ibv_next_poll(cq) && cq->wr_id == 2);
    CHECK(ibv_next_poll(cq) == ENOENT);
    ibv_end_poll(cq);
}

/* Far more unsignalled writes than the queue is deep, which Soft-RoCE allows. */
static void case_long_transfer(const struct link *link, char **words)
{
    (void)words;
    for (unsigned i = 1; i <= 1000; i++)
        while (link_post(link, IBV_WR_RDMA_WRITE, i, 10, i == 1000))
            sched_yield();
    link_expect(link, NEAR, 1000, IBV_WC_SUCCESS);
}

static void case_polled_unseen(const struct link *link, char **words)
{
    (void)words;
    for (unsigned i = 0; i < 1000; i++) {
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, i, 10, true));
        CHECK(null_poll(link->cq[NEAR], 1, &(struct ibv_wc){0}) == 1);
    }
}

/* To the tap, the second request completes first: with a success, or with the status given. */
static void case_overtaken(const struct link *link, char **words)
{
    const enum ibv_wc_status status = (enum ibv_wc_status)atoi(words[5]);
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 1, 10, true));
    link->mr->rkey += status;
    CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 2, 20, true));
    CHECK(null_poll(link->cq[NEAR], 1, &(struct ibv_wc){0}) == 1);
    link_expect(link, NEAR, 2, status);
}

static void case_reconnected(const struct link *link, char **words)
{
    case_access_error(link, words);
    CHECK(!ibv_modify_qp(link->qp[NEAR], &(struct ibv_qp_attr){0}, IBV_QP_STATE));
    link_connect(link->qp[NEAR], link->qp[FAR]);
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* For each of 21 transfers, prints the least and most that its request and it can have taken. */
static void case_timed(const struct link *link, char **words)
{
    (void)words;
    for (unsigned i = 1; i <= 21; i++) {
        double times[6] = {microseconds()};
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 0, 10, false));
        times[1] = microseconds();
        usleep(3000);
        times[2] = microseconds();
        CHECK(!link_post(link, IBV_WR_RDMA_WRITE, 1, 10, true));
        times[3] = microseconds();
        usleep(i * 200);
        times[4] = microseconds();
        link_expect(link, NEAR, 1, IBV_WC_SUCCESS);
        times[5] = microseconds();
        printf("%f %f %f %f\n", times[4] - times[3], times[5] - times[2], times[4] - times[1],
               times[5] - times[0]);
    }
}

static void case_errno(const struct link *link, char **words)
{
    (void)words;
    errno = EDOM;
    struct ibv_qp *qp = link_create_qp(link, NEAR);
    link_connect(qp, qp);
    link_write(link, 10);
    CHECK(!ibv_destroy_qp(qp) && errno == EDOM);
}

/* As NCCL does with adaptive routing: for each line, 50 writes that an empty one announces. */
static void case_announced(const struct link *link, char **words)
{
    (void)words;
    setlinebuf(stdout);
    printf("%d %u\n", getpid(), link->qp[FAR]->qp_num);
    for (char line[16]; fgets(line, sizeof line, stdin); puts("written")) {
        for (unsigned i = 0; i < 50; i++) {
            link_post_receive(link, FAR, i);
            CHECK(!link_post(link, IBV_WR_RDMA_WRITE, i, 1000, false));
            CHECK(!link_post(link, IBV_WR_RDMA_WRITE_WITH_IMM, i, 0, true));
            link_expect(link, FAR, i, IBV_WC_SUCCESS);
            link_expect(link, NEAR, i, IBV_WC_SUCCESS);
        }
    }
}

static const struct {
    const char *name;
    verbs_case *run;
} cases[] = {
    {"mixed", case_mixed},
    {"signal-all", case_signal_all},
    {"access-error", case_access_error},
    {"refused", case_refused},
    {"refused-alone", case_refused_alone},
    {"bypassed", case_bypassed},
    {"bypassed-twin", case_bypassed_twin},
    {"bypassed-failure", case_bypassed_failure},
    {"batches", case_batches},
    {"odd-batches", case_odd_batches},
    {"growing", case_growing},
    {"atomic-write", case_atomic_write},
    {"ended-unseen", case_ended_unseen},
    {"interleaved", case_interleaved},
    {"long-transfer", case_long_transfer},
    {"polled-unseen", case_polled_unseen},
    {"overtaken", case_overtaken},
    {"reconnected", case_reconnected},
    {"timed", case_timed},
    {"errno", case_errno},
    {"threads", case_threads},
    {"migrating", case_migrating},
    {"fork", case_fork},
    {"exec", case_exec},
    {"hold", case_hold},
    {"announced", case_announced},
    {"crowd", case_crowd},
    {"no-system-calls", case_no_system_calls},
    {"contended", case_contended},
};

int run_case(char **words)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(cases[i].name, words[2]) == 0) {
            const struct link link = link_open(words[3], (unsigned)atoi(words[4]));
            cases[i].run(&link, words);
            link_close(&link);
            return 0;
        }
    }
    return 2;
}
