/* RoCE ports that are paused for long, or that pause their switch. */
#include <math.h>

#include "detection.h"
#include "ibtop/model/priorities.h"

static const struct finding_type paused_finding = {
    .name = "paused",
    .rank = 94,
    .severity = SEVERITY_WARNING,
    .opens = OPENS_WHEN_CONFIRMED,
};

/* An Ethernet port is in no topology. */
static void place(const struct detection *detection, struct finding *finding,
                  const struct local_port *port)
{
    const struct host_sample *host = detection->model->host->sample;
    const char *name = host->hosts.count > 1 ? host_sample_name(host, port->host) : "";
    finding->end.guid = port->node_guid;
    finding->end.number = (uint8_t)port->number;
    SAY(finding->end.name, "%s%s%s", name, *name ? " " : "", port->device);
    SAY(finding->end.label, "%s/%u", finding->end.name, port->number);
}

static void say_pause(struct finding *finding, bool by_host, unsigned priority,
                      const struct priority_stats *stats)
{
    const double percent = 100 * (by_host ? stats->pausing : stats->paused);
    char what[16] = "the link";
    if (priority != WHOLE_LINK)
        SAY(what, "priority %u", priority);
    finding->weight = percent;
    SAY(finding->brief, "%s pauses %s %.0f%% of the time", by_host ? "this host" : "the switch",
        what, percent);
    SAY(finding->why, "%s: %s", finding->brief,
        by_host ? "it takes in packets more slowly than they come"
                : "the cause lies in the network, or at a receiver");
    if (stats->discards.value)
        SAY_MORE(finding->why, "; packets were discarded too");
    SAY(finding->advice, "%s",
        by_host ? "Check the PCIe link with 'ibtop check --local', and that the buffers are on the "
                  "adapter's NUMA node."
                : "Follow the switches' pause counters downstream, and check that ECN marks "
                  "before PFC sets in.");
}

/* An open one stays down to half of the limit. */
static void judge(struct detection *detection, uint32_t index, bool by_host)
{
    const struct local_stats *port = &detection->model->host->ports.items[index];
    const uint32_t subject = 2 * index + by_host;
    const struct finding *known = open_findings_find(detection, &paused_finding, subject);
    struct priority_stats stats[PRIORITIES];
    const uint32_t counted = port_priorities(port, stats);
    double most = detection->limits->pause_share / (known && known->open ? 2 : 1);
    unsigned worst = PRIORITIES;
    bool is_known = false;
    FOR_EACH_BIT (priority, counted) {
        const double share = by_host ? stats[priority].pausing : stats[priority].paused;
        is_known |= !isnan(share);
        if (share >= most) {
            most = share;
            worst = priority;
        }
    }
    if (worst == PRIORITIES) {
        (is_known || !port->present ? retract : uphold)(detection, &paused_finding, subject);
        return;
    }
    struct finding *finding = report(detection, &paused_finding, subject);
    /* A check of this host alone has one interval. */
    if (detection->model->host->sample->scope != HOST_IN_FABRIC)
        finding->sightings += (uint32_t)detection->limits->confirm;
    place(detection, finding, &port->port);
    say_pause(finding, by_host, worst, &stats[worst]);
}

static void detect_pause(struct detection *detection)
{
    const struct host_model *host = detection->model->host;
    for (uint32_t index = 0; index < host->ports.count; index++) {
        if (host->ports.items[index].port.layer != LAYER_ETHERNET)
            continue;
        judge(detection, index, false);
        judge(detection, index, true);
    }
}

const struct detector pause_detector = {
    .detect = detect_pause,
    .runs = ON_FABRIC | ON_HOST | WHILE_BLIND | ON_GUESS,
    .reports = FINDING_TYPES(&paused_finding),
};
