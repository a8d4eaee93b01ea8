/* The figures of hosts and jobs: sums over their rails. */
#include "usage.h"

#include <math.h>

#include "ibtop/model/cable_figures.h"

/* An unknown sum keeps the value of its known terms, so a host with errors still ranks as one. */
static struct count sum(struct count left, struct count right)
{
    return (struct count){left.value + right.value, left.known && right.known};
}

static void add_errors(struct usage *total, struct count errors, bool hidden)
{
    const bool known = (total->errors.known || total->errors_hidden) && (errors.known || hidden);
    total->errors.value += errors.value;
    total->errors_hidden = known && !total->errors.value && (total->errors_hidden || hidden);
    total->errors.known = known && !total->errors_hidden;
}

static struct count bytes_of(const struct model *model, uint32_t port, enum counter counter)
{
    const struct count words = model_measure(model, port, counter).delta;
    return (struct count){words.value * BYTES_PER_WORD, words.known};
}

static struct measure wait_of(const struct model *model, uint32_t port)
{
    if (model->signs[port] & SIGN_MAY_WAIT)
        return model_measure(model, port, XMIT_WAIT);
    return (struct measure){.status = STATUS_OK, .delta = known_count(0)};
}

/* An end without the counter adds nothing, so that the other end still counts. */
static struct count cable_wait(const struct model *model, uint32_t port, uint32_t peer)
{
    const struct measure near = wait_of(model, port);
    const struct measure far = wait_of(model, peer);
    if (near.status == STATUS_UNSUPPORTED)
        return far.delta;
    return far.status == STATUS_UNSUPPORTED ? near.delta : sum(near.delta, far.delta);
}

static struct usage usage_of_link(const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    struct usage usage = {
        .status = stats->status,
        .tx_bytes = bytes_of(model, port, XMIT_DATA),
        .rx_bytes = bytes_of(model, port, RCV_DATA),
        .errors = plane_repeats_errors(model, port) ? known_count(0) : stats->errors,
        .errors_hidden = stats->errors_hidden,
        .tx_gbps = stats->tx_gbps,
        .rx_gbps = stats->rx_gbps,
        .waiting = waiting_of(model, port),
    };
    const uint32_t peer = port_at(model->topology, port)->peer;
    if (peer == NO_INDEX || !model_reads(model, peer)) {
        usage.wait = model_measure(model, port, XMIT_WAIT).delta;
        return usage;
    }
    usage.status = worse_status(usage.status, model->stats[peer].status);
    if (usage.errors.value && model->stats[peer].errors.value)
        usage.errors.value -= SMALLER(
            model_measure(model, port, LINK_DOWNED).delta.value,
            model_measure(model, peer, LINK_DOWNED).delta.value); /* both ends count a drop */
    add_errors(&usage, model->stats[peer].errors, model->stats[peer].errors_hidden);
    usage.wait = cable_wait(model, port, peer);
    usage.waiting = worse_waiting(usage.waiting, waiting_of(model, peer));
    return usage;
}

static const struct usage no_usage = {
    .status = STATUS_STALE, .tx_gbps = NAN, .rx_gbps = NAN, .waiting = {NAN, NAN}};

static void add_usage(struct usage *total, struct usage part)
{
    if (!total->rails) {
        *total = part;
        return;
    }
    total->rails += part.rails;
    total->status = worse_status(total->status, part.status);
    total->tx_bytes = sum(total->tx_bytes, part.tx_bytes);
    total->rx_bytes = sum(total->rx_bytes, part.rx_bytes);
    add_errors(total, part.errors, part.errors_hidden);
    total->wait = sum(total->wait, part.wait);
    total->tx_gbps += part.tx_gbps;
    total->rx_gbps += part.rx_gbps;
    total->waiting = worse_waiting(total->waiting, part.waiting);
}

/* Its planes wait side by side, so their ticks are not added. */
static struct usage usage_of_rail(const struct model *model, uint32_t rail)
{
    struct usage usage = no_usage;
    uint64_t longest_wait = 0;
    FOR_EACH_PLANE (port, model->topology, rail) {
        if (!port_is_up(port_at(model->topology, port)))
            continue;
        struct usage plane = usage_of_link(model, port);
        plane.rails = !usage.rails;
        longest_wait = LARGER(longest_wait, plane.wait.value);
        add_usage(&usage, plane);
    }
    usage.wait.value = longest_wait;
    return usage;
}

static void measure_host(struct host *host, const struct model *model)
{
    host->usage = no_usage;
    for (size_t i = 0; i < host->rails.count; i++) {
        const struct usage rail = usage_of_rail(model, host->rails.items[i]);
        if (rail.rails)
            add_usage(&host->usage, rail);
    }
}

static void measure_job(struct job_figures *job, const struct cluster *cluster)
{
    job->usage = no_usage;
    for (size_t i = 0; i < job->hosts.count; i++) {
        const struct host *host = &cluster->hosts.items[job->hosts.items[i]];
        if (host->usage.rails)
            add_usage(&job->usage, host->usage);
    }
}

void cluster_measure(struct cluster *cluster, const struct model *model)
{
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        measure_host(&cluster->hosts.items[i], model);
    }
    for (size_t i = 0; i < cluster->jobs.count; i++)
        measure_job(&cluster->jobs.items[i], cluster);
}
