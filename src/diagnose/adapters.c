/* This host's adapters: their slots, heat and firmware, and whether there are enough. */
#include <inttypes.h>
#include <string.h>

#include "detection.h"

/* Added to a node's index, to tell the subjects of one kind apart. */
enum { AER_ERRORS = 1 << (SUBJECT_BITS - 1), RATE_SIZE = 24 };

static const struct finding_type pcie_finding = {
    .name = "pcie-degraded",
    .rank = 92,
    .severity = SEVERITY_WARNING,
    .blames_host = true,
};

static const char *rate_text(char text[RATE_SIZE], struct pcie_rate rate)
{
    return text_format(text, RATE_SIZE, "%g GT/s x%u", rate.speed / 10.0, rate.lanes);
}

static void judge_link(struct detection *detection, uint32_t node, const struct local_port *port)
{
    const bool is_degraded = port->health.degraded.rate.lanes;
    const struct pcie_link *link = is_degraded ? &port->health.degraded : &port->health.slowest;
    const double gbps = pcie_gbps(link->rate);
    if (!link->rate.lanes || (!is_degraded && gbps >= port->mbps / 1e3))
        return;
    char rate[RATE_SIZE], ceiling[RATE_SIZE];
    struct finding *finding =
        report_as(detection, &pcie_finding, node, is_degraded ? SEVERITY_WARNING : SEVERITY_NOTE);
    place_at_node(detection, finding, node);
    SAY(finding->brief, "PCIe runs at %s", rate_text(rate, link->rate));
    SAY(finding->why, "the PCIe link of %s%s runs at %s, ", link->is_above ? "the bridge " : "",
        link->address, rate);
    if (is_degraded)
        SAY_MORE(finding->why, "where both ends can do %s", rate_text(ceiling, link->ceiling));
    else if (gbps < pcie_gbps(link->ceiling))
        SAY_MORE(finding->why, "below its own %s, in a slot that cannot be seen",
                 rate_text(ceiling, link->ceiling));
    else
        SAY_MORE(finding->why, "the most that both ends can do");
    if (gbps < port->mbps / 1e3)
        SAY_MORE(finding->why, ": at most %.0f of the port's %g Gb/s", gbps, port->mbps / 1e3);
    SAY(finding->advice, "%s",
        is_degraded ? "Power the host off and on. If it stays, reseat the card or its riser, and "
                      "look at the slot's settings in the BIOS."
                    : "Move the card to a faster slot, unless this is meant.");
}

static uint64_t rise_of(const struct local_stats *stats, const struct named_counter *counter)
{
    const struct counter_stats *found = counter_stats_find(&stats->counters, 0, counter);
    return found ? found->delta.value : 0;
}

static void judge_errors(struct detection *detection, uint32_t node,
                         const struct local_stats *stats)
{
    const uint64_t mild =
        rise_of(stats, &(struct named_counter){AER_CORRECTABLE, .from_driver = true});
    const uint64_t grave =
        rise_of(stats, &(struct named_counter){AER_UNCORRECTABLE, .from_driver = true});
    if (!mild && !grave)
        return;
    struct finding *finding = report_as(detection, &pcie_finding, AER_ERRORS + node,
                                        grave ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    place_at_node(detection, finding, node);
    SAY(finding->brief, "PCIe errors are rising");
    SAY(finding->why,
        "AER counted %" PRIu64 " correctable and %" PRIu64
        " uncorrectable PCIe errors in %.1f s, at the adapter or a bridge above it",
        mild, grave, stats->seconds);
    SAY(finding->advice, "See in dmesg which device reports them. Reseat the card or its riser.");
}

static void judge_heat(struct detection *detection, uint32_t node,
                       const struct adapter_health *health)
{
    if (!health->celsius_limit || health->celsius < health->celsius_limit)
        return;
    struct finding *finding = report(detection, &overheating_finding, node);
    place_at_node(detection, finding, node);
    finding->weight = health->celsius;
    SAY(finding->brief, "its sensor %s is at %d C", health->sensor, health->celsius);
    SAY(finding->why, "%s, and its own limit is %d C", finding->brief, health->celsius_limit);
    SAY(finding->advice, "Check the host's fans, and the airflow over the card.");
}

static unsigned count_with_firmware(const struct host_sample *host, const struct local_port *port)
{
    unsigned count = 0;
    for (size_t i = 0; i < host->ports.count; i++)
        count += host->ports.items[i].model == port->model &&
                 strcmp(host->ports.items[i].health.firmware, port->health.firmware) == 0;
    return count;
}

/* The usual one is that of most adapters of the model, or else the latest. */
static void judge_firmware(struct detection *detection, uint32_t node,
                           const struct local_port *port)
{
    const struct host_sample *host = detection->model->host->sample;
    const struct local_port *usual = port;
    for (const struct local_port *other = host->ports.items;
         *port->health.firmware && other < host->ports.items + host->ports.count; other++) {
        if (other->model != port->model || !*other->health.firmware)
            continue;
        const unsigned votes = count_with_firmware(host, other),
                       lead = count_with_firmware(host, usual);
        if (votes > lead || (votes == lead && text_compare_natural(other->health.firmware,
                                                                   usual->health.firmware) > 0))
            usual = other;
    }
    if (usual == port)
        return;
    struct finding *finding = report(detection, &firmware_finding, node);
    place_at_node(detection, finding, node);
    SAY(finding->brief, "firmware %s", port->health.firmware);
    SAY(finding->why, "%s, where %s, of the same model, has %s", finding->brief, usual->device,
        usual->health.firmware);
    SAY(finding->advice, "Bring it to the firmware of the others, unless the difference is meant.");
}

/* The device's fastest port that is in use, or NULL. */
static const struct local_stats *port_for(const struct detection *detection, uint32_t node)
{
    const struct host_model *host = detection->model->host;
    const struct local_stats *best = NULL;
    for (const struct local_stats *stats = host->ports.items;
         stats < host->ports.items + host->ports.count; stats++) {
        const uint32_t port = topology_port_of(detection->topology, node, stats->port.number);
        if (stats->present && port != NO_INDEX && model_shows(detection->model, port) &&
            strcmp(stats->port.device, node_at(detection->topology, node)->name) == 0 &&
            (!best || stats->port.mbps > best->port.mbps))
            best = stats;
    }
    return best;
}

/* A port whose state is not known leaves the check in doubt. */
static void judge_rails(struct detection *detection)
{
    const struct host_sample *host = detection->model->host->sample;
    char names[WHY_SIZE] = "";
    unsigned active = 0, unknown = 0;
    for (size_t i = 0; i < host->ports.count; i++) {
        unknown += !host->ports.items[i].state;
        if (host->ports.items[i].state == LINK_ACTIVE)
            SAY_MORE(names, "%s%s", active++ ? ", " : ": ", host->ports.items[i].device);
    }
    if (active + unknown >= detection->rules->rails)
        return;
    struct finding *finding = report_as(detection, &rail_missing_finding, 0, SEVERITY_CRITICAL);
    SAY(finding->end.label, "this host");
    SAY(finding->brief, "%u of %u rails %s active", active, detection->rules->rails,
        active == 1 ? "is" : "are");
    SAY(finding->why, "%s%s", finding->brief, names);
    SAY(finding->advice,
        "Look for the others with ibstat and lspci, and for their driver's errors in dmesg.");
}

static void detect_adapter_faults(struct detection *detection)
{
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        const struct local_stats *stats = port_for(detection, node);
        if (!stats)
            continue;
        judge_link(detection, node, &stats->port);
        judge_errors(detection, node, stats);
        judge_heat(detection, node, &stats->port.health);
        judge_firmware(detection, node, &stats->port);
    }
    judge_rails(detection);
}

const struct detector adapter_detector = {
    .detect = detect_adapter_faults,
    .runs = ON_HOST,
    .reports = FINDING_TYPES(&pcie_finding, &overheating_finding, &firmware_finding,
                             &rail_missing_finding),
};
