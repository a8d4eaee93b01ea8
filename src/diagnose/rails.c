/* One rail of a host that carries much less than the others. */
#include <math.h>

#include "detection.h"
#include "ibtop/base/text.h"
#include "ibtop/model/cable_figures.h"

static const struct finding_type rail_imbalance_finding = {
    .name = "rail-imbalance",
    .rank = 110,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
    .lingers = true,
    .leads_to = LEADS_TO_HOST,
    .spares_traffic = true,
};

/* With two rails, one may well be for storage. */
enum { FEWEST_RAILS = 3, MANY_RAILS = 6, MOST_RAILS = 64 };

/* As shares of the median: below the first a rail is idle, and the others must reach the second. */
#define IDLE_SHARE 0.05
#define EVEN_SHARE 0.8

struct load {
    uint32_t port;
    double gbps;
};

static int compare_loads(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    if (a->gbps != b->gbps)
        return a->gbps < b->gbps ? -1 : 1;
    return a->port < b->port ? -1 : 1;
}

/* Of the rails at the host's best rate, lightest first. None if one of them is unknown. */
static size_t list_loads(const struct detection *detection, const struct host *host, bool sent,
                         struct load loads[MOST_RAILS])
{
    size_t count = 0;
    double best = 0;
    for (size_t i = 0; i < SMALLER(host->rails.count, MOST_RAILS); i++) {
        const uint32_t port = host->rails.items[i];
        const double gbps = cable_gbps(detection->model, port, sent);
        const double capacity = cable_capacity_gbps(detection->topology, port);
        if (!(capacity >= best))
            continue;
        if (isnan(gbps))
            return 0;
        count = capacity > best ? 0 : count;
        best = capacity;
        loads[count++] = (struct load){port, gbps};
    }
    qsort(loads, count, sizeof *loads, compare_loads);
    return count;
}

/* An adapter's wait counter is soon full. Then congestion on its leaf may explain a light rail. */
static bool may_wait_unseen(const struct detection *detection, uint32_t port)
{
    const uint32_t leaf = far_node(detection->topology, port);
    if (leaf == NO_INDEX || !isnan(detection->model->stats[port].wait_rate))
        return false;
    FOR_EACH_PORT (exit, detection->topology, leaf)
        if (detection->ports[exit].root != NO_INDEX)
            return true;
    return false;
}

/* A rail that is held up, or has a fault, is light for a reason that is already known. */
static bool is_explained(const struct detection *detection, uint32_t rail)
{
    FOR_EACH_PLANE (port, detection->topology, rail) {
        const uint32_t peer = far_end(detection->topology, port);
        if (detection->ports[port].blamed || detection->ports[port].root != NO_INDEX ||
            detection->ports[port].settling || may_wait_unseen(detection, port) ||
            (peer != NO_INDEX && detection->ports[peer].root != NO_INDEX))
            return true;
    }
    return false;
}

static void report_light(struct detection *detection, const struct host *host,
                         const struct load *loads, size_t count, bool sent)
{
    const double median = loads[count / 2].gbps;
    struct finding *finding = report_port(detection, &rail_imbalance_finding, loads->port);
    finding->weight = median - loads->gbps;
    finding->planes = 0;
    SAY(finding->brief, "carries %.0f%% of what the other rails do", 100 * loads->gbps / median);
    SAY(finding->why,
        "%s %s %.1f Gb/s, %.0f%% of the %.1f Gb/s on each of the other %zu rails of %s",
        finding->end.label, sent ? "sends" : "receives", loads->gbps, 100 * loads->gbps / median,
        median, count - 1, host->name);
    SAY(finding->advice, "%s",
        sent ? "The fabric does not hold it up. Check the adapter's PCIe width and speed, its GPU "
               "and NUMA affinity, and which adapters the job uses."
             : "Look at the senders on this rail, and at which adapters the job uses.");
}

/* Drops the rails that are light for a known reason from the comparison. Returns the new count. */
static size_t drop_explained(const struct detection *detection, struct load *loads, size_t count)
{
    const double even = EVEN_SHARE * loads[count / 2].gbps;
    /* Of many, one may also be somewhat light from a fault at another host. */
    const bool skips_second = count >= MANY_RAILS && loads[1].gbps < even &&
                              loads[0].gbps <= detection->limits->rail_share * loads[1].gbps;
    size_t kept = 1;
    for (size_t i = 1 + skips_second; i < count; i++)
        if (loads[i].gbps >= even || !is_explained(detection, loads[i].port))
            loads[kept++] = loads[i];
    return kept;
}

/* Returns whether the rails carry enough in this direction to be judged by it. */
static bool judge_direction(struct detection *detection, const struct host *host, bool sent)
{
    struct load all[MOST_RAILS];
    size_t count = list_loads(detection, host, sent, all);
    if (count < FEWEST_RAILS || all[count / 2].gbps < detection->limits->rail_gbps)
        return false;
    /* Several idle rails are simply not in use. */
    size_t idle = 0;
    while (all[idle].gbps < IDLE_SHARE * all[count / 2].gbps)
        idle++;
    struct load *loads = idle > 1 ? all + idle : all;
    count = drop_explained(detection, loads, count - (size_t)(loads - all));
    const double median = loads[count / 2].gbps;
    if (count < FEWEST_RAILS || loads[0].gbps > detection->limits->rail_share * median ||
        loads[1].gbps < EVEN_SHARE * median || EVEN_SHARE * loads[count - 1].gbps > median)
        return true;
    if (is_explained(detection, loads->port))
        retract(detection, &rail_imbalance_finding, loads->port);
    else
        report_light(detection, host, loads, count, sent);
    return true;
}

/* What a rail receives depends on other hosts, so what it sends is the better evidence. */
static void detect_rail_imbalance(struct detection *detection)
{
    for (size_t i = 0; i < detection->cluster->hosts.count; i++) {
        const struct host *host = &detection->cluster->hosts.items[i];
        if (host->rails.count >= FEWEST_RAILS && !judge_direction(detection, host, true))
            judge_direction(detection, host, false);
    }
}

const struct detector rail_balance_detector = {
    .detect = detect_rail_imbalance,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&rail_imbalance_finding),
};
