#include "ibtop/table/zero.h"

static bool was_zeroed(const struct scene *scene, uint32_t port)
{
    return scene->zero && port < scene->zero->topology->ports.count;
}

struct count counter_since_zero(const struct scene *scene, uint32_t port, enum counter counter)
{
    const struct count now = model_measure(scene->model, port, counter).since_start;
    return was_zeroed(scene, port)
               ? since_zero(now, model_measure(scene->zero, port, counter).since_start)
               : now;
}

struct count errors_since_zero(const struct scene *scene, uint32_t port)
{
    const struct port_stats *stats = &scene->model->stats[port];
    if (!stats->errors_since_start.value || !was_zeroed(scene, port))
        return stats->errors_since_start;
    const uint64_t then = scene->zero->stats[port].errors_since_start.value;
    struct count count = since_zero(stats->errors_since_start, known_count(then));
    count.known &= count.value || !stats->errors_hidden;
    return count;
}

const struct local_stats *local_at_zero(const struct scene *scene, uint32_t index)
{
    static const struct local_stats absent;
    const struct host_model *host = scene->zero ? scene->zero->host : NULL;
    return host && index < host->ports.count ? &host->ports.items[index] : &absent;
}

const struct qp_stats *queue_pair_at_zero(const struct scene *scene, uint32_t id)
{
    static const struct qp_stats absent;
    const struct qp_stats *stats = scene->zero ? host_queue_pair(scene->zero->host, id) : NULL;
    return stats ? stats : &absent;
}

struct count named_since_zero(const struct counter_stats *stats, const counter_stats_list *at_zero)
{
    const struct counter_stats *then = counter_stats_find(at_zero, 0, stats->counter);
    return then ? since_zero(stats->since_start, then->since_start) : stats->since_start;
}
