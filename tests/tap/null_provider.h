/*
 * A provider for the real libibverbs that moves no data and finishes every request at once. It has
 * mlx5's habits: wr_complete is set anew when the state changes, a completion's queue pair and
 * length can be read only if they were asked for, and some calls bypass the table.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

/* A request with this id is refused, and so is its batch. */
enum { REFUSED_ID = 0xbad000 };

/* Unless `tappable`, it calls libibverbs in a way that no preloaded library can come between. */
struct ibv_context *null_open(bool for_threads, bool tappable);

/*
 * From the next null_open on, it is as hfi1 under an old libibverbs: it has no create_qp_ex, and
 * what follows a queue pair in memory is another's. A new queue pair is incomplete until
 * null_complete_qp, which returns whether that other memory is untouched.
 */
void null_be_plain(void);
bool null_complete_qp(struct ibv_qp *base, const struct ibv_qp_init_attr_ex *wishes);

/* As mlx5dv_create_cq and mlx5dv_create_qp. */
struct ibv_cq_ex *null_create_cq(struct ibv_context *context, struct ibv_cq_init_attr_ex *wishes);
struct ibv_qp *null_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *wishes);
/* As UCX polls. */
int null_poll(struct ibv_cq *queue, int most, struct ibv_wc *completions);
/* As mlx5dv_devx_qp_modify, and as ibv_bind_mw posts. */
int null_modify(struct ibv_qp *base, struct ibv_qp_attr *change, int mask);
int null_post(struct ibv_qp *base, struct ibv_send_wr *send, struct ibv_send_wr **refused);
