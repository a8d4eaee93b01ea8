/*
 * What the tap adds to each call, against the null provider. It runs under `ibtop run`, and times
 * the same work on a tapped device and on one that was opened past the tap, turn by turn.
 */
#include <math.h>
#include <string.h>
#include <time.h>

#include "tap/link.h"

enum { ROUNDS = 400, REQUESTS = 6400, TRANSFER = 64 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void post_extended(struct ibv_qp_ex *qp, const struct ibv_send_wr *send)
{
    ibv_wr_start(qp);
    qp->wr_flags = send->send_flags;
    ibv_wr_rdma_write(qp, send->wr.rdma.rkey, send->wr.rdma.remote_addr);
    ibv_wr_set_sge(qp, send->sg_list->lkey, send->sg_list->addr, send->sg_list->length);
    CHECK(!ibv_wr_complete(qp));
}

/* Nanoseconds for each request, when every `period`th is signalled and polled. */
static double time_writes(const struct link *link, unsigned period)
{
    struct ibv_sge piece;
    struct ibv_wc completion;
    struct ibv_send_wr *refused, send = link_request(link, IBV_WR_RDMA_WRITE, 1, &piece, 4096, 0);
    struct ibv_qp_ex *extended = ibv_qp_to_qp_ex(link->qp[NEAR]);
    const double start = now();
    for (unsigned left = REQUESTS / period; left; left--) {
        for (unsigned i = 1; i <= period; i++) {
            send.send_flags = i == period ? IBV_SEND_SIGNALED : 0;
            if (extended)
                post_extended(extended, &send);
            else
                CHECK(!ibv_post_send(link->qp[NEAR], &send, &refused));
        }
        CHECK(link_poll(link, NEAR, &completion));
    }
    return (now() - start) / REQUESTS;
}

/* Each side's best round, which is the one that the rest of the machine disturbed least. */
static double added(const struct link *bare, const struct link *tapped, unsigned period)
{
    double without = INFINITY, with = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        without = fmin(without, time_writes(bare, period));
        with = fmin(with, time_writes(tapped, period));
    }
    return with - without;
}

/* An unsignalled post's figure includes counting it when a later completion finishes it. */
static void measure(const char *name, unsigned style)
{
    const struct link bare = link_open("null-untapped", style), tapped = link_open("null", style);
    CHECK(tapped.context->ops.post_send != bare.context->ops.post_send);
    const double signalled = added(&bare, &tapped, 1);
    const double unsignalled =
        (added(&bare, &tapped, TRANSFER) * TRANSFER - signalled) / (TRANSFER - 1);
    printf("  %-14s unsignalled post %+6.1f ns   signalled post and poll %+6.1f ns\n", name,
           unsignalled, signalled);
}

int main(void)
{
    measure("ibv_post_send", 0);
    measure("ibv_wr_*", EXTENDED | ALL_FIELDS);
    return 0;
}
