/* Links that are down. A host that has lost them all is one finding. */
#include "drop_history.h"
#include "ibtop/base/text.h"

static size_t rails_up(const struct detection *detection, const struct host *host)
{
    size_t count = 0;
    for (size_t i = 0; i < host->rails.count; i++)
        count += cable_is_up(detection->topology, host->rails.items[i]);
    return count;
}

/* The cable of the first rail that no other finding covers. */
static uint32_t first_lost_cable(const struct detection *detection, const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++) {
        const uint32_t peer = far_end(detection->topology, host->rails.items[i]);
        if (peer != NO_INDEX && !is_in_outage(detection, peer))
            return peer;
    }
    return NO_INDEX;
}

static void report_host_down(struct detection *detection, uint32_t cable, const struct host *host)
{
    struct finding *finding =
        report_port_as(detection, &link_down_finding, cable,
                       host->jobs.count ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    finding->weight = (double)host->rails.count;
    SAY(finding->brief, "down, and %s has no link left", host->name);
    if (host->rails.count > 1)
        SAY(finding->why, "all %zu rails of %s are down", host->rails.count, host->name);
    else
        SAY(finding->why, "the link is down, and %s has no other", host->name);
    if (jobs_are_unknown(detection->model->jobs))
        SAY_MORE(finding->why, "; whether it runs a job is not known");
    SAY(finding->advice, "Check whether the host is off or rebooting; if not, reseat the cable.");
}

void judge_down(struct detection *detection, uint32_t cable)
{
    const uint32_t peer = far_end(detection->topology, cable);
    if (peer == NO_INDEX || detection->topology->basis == BASIS_GUESS ||
        cable_is_up(detection->topology, cable) || is_in_outage(detection, cable) ||
        is_in_outage(detection, peer))
        return;
    const struct host *host =
        cluster_host(detection->cluster, port_at(detection->topology, peer)->node);
    const size_t left = host ? rails_up(detection, host) : 0;
    if (host && !left) {
        if (first_lost_cable(detection, host) == cable_lead(detection->topology, cable))
            report_host_down(detection, cable, host);
        return;
    }
    struct finding *finding = report_port(detection, &link_down_finding, cable);
    SAY(finding->brief, "the link is down");
    SAY(finding->why, "the link to %s is down", finding->peer.label);
    if (host)
        SAY_MORE(finding->why, "; %zu of the host's %zu rails %s up", left, host->rails.count,
                 left == 1 ? "is" : "are");
    SAY(finding->advice, "Reseat the cable at both ends, and replace it if it stays down. "
                         "iblinkinfo shows whether the port was disabled.");
}
