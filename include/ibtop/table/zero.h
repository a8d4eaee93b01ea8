/* What has been counted since the start or, once the screen is zeroed, since that moment. */
#pragma once

#include "ibtop/table/table.h"

struct count counter_since_zero(const struct scene *scene, uint32_t port, enum counter counter);
struct count errors_since_zero(const struct scene *scene, uint32_t port);

/* A local port or a queue pair as it was at that moment; all zeros if it was not there. */
const struct local_stats *local_at_zero(const struct scene *scene, uint32_t index);
const struct qp_stats *queue_pair_at_zero(const struct scene *scene, uint32_t id);
struct count named_since_zero(const struct counter_stats *stats, const counter_stats_list *at_zero);

/* Takes two counts since the start. One that has fallen was begun again, after the zero. */
static inline struct count since_zero(struct count now, struct count at_zero)
{
    return (struct count){now.value - (at_zero.value <= now.value ? at_zero.value : 0), now.known};
}
