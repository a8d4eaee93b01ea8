/* Link quality's registers, and whether they are about the port that was asked for. */
#include <math.h>
#include <string.h>

#include "trial.h"

static const char *const query_names[PHY_QUERIES] = {
    [PHY_GENERAL_INFO] = "GeneralInfo",
    [PHY_CHIP] = "MTMP, the chip's heat",
    [PHY_FANS] = "MFCR, the fans",
    [PHY_FAN] = "MFSM, a fan's speed",
    [PHY_MODULE] = "PDDR, the module",
    [PHY_DOWN_REASON] = "PDDR, the last drop",
    [PHY_COUNTERS] = "PPCNT, bit errors",
    [PHY_BINS] = "PPHCR, the histogram's bins",
    [PHY_HISTOGRAM] = "PPCNT, the histogram",
    [PHY_FEC] = "PDDR, the FEC mode",
    [PHY_STANDARD_FEC] = "PortInfoExtended",
    [PHY_STANDARD_COUNTERS] = "PortExtendedSpeedsCounters",
};

static bool applies(const struct node *node, const struct phy_reading *reading,
                    enum phy_query query, bool has_fec_counters)
{
    switch (query) {
    case PHY_GENERAL_INFO:
        return node->vendor_id == NVIDIA_VENDOR;
    case PHY_FANS:
        return reading->has_registers && node->kind == NODE_SWITCH;
    case PHY_FAN:
        return reading->fans_left;
    case PHY_HISTOGRAM:
        return reading->bins;
    case PHY_STANDARD_FEC:
    case PHY_STANDARD_COUNTERS:
        return has_fec_counters;
    default:
        return reading->has_registers;
    }
}

/* Without a serial if there is no answer. */
static struct module module_at(struct trial *trial, uint32_t port)
{
    struct phy_reading reading = {0};
    const struct port *at = port_at(trial->topology, port);
    const struct node *node = node_at(trial->topology, at->node);
    const struct mad_request request = phy_request(PHY_MODULE, &reading, at->number);
    if (node->vendor_id == NVIDIA_VENDOR && trial_ask(trial, port, request))
        phy_decode(&request, trial->mad, node, at, &reading);
    return reading.quality.module;
}

/* Only a cable with fixed ends has one serial. */
static void compare_ends(struct trial *trial, uint32_t port, const struct module *near)
{
    const char *what = "cable's serial = far end's";
    const uint32_t peer = mutual_peer(trial->topology, port);
    const bool is_fixed = near->type == MODULE_COPPER || near->type == MODULE_ACTIVE_CABLE;
    const struct module far =
        is_fixed && peer != NO_INDEX ? module_at(trial, peer) : (struct module){0};
    if (!*near->serial || !*far.serial)
        trial_judge(trial, what, UNSETTLED, "needs a cable with fixed ends");
    else
        trial_judge(trial, what, agrees_if(strcmp(near->serial, far.serial) == 0), "%s",
                    module_type_name(near->type));
}

/* Where a cage has one port up and one down, the lanes taken for the first must have light. */
static void compare_lanes(struct trial *trial, uint32_t node)
{
    const char *what = "cage's lanes in port order";
    const struct topology *topology = trial->topology;
    FOR_EACH_PORT (port, topology, node) {
        const struct port *at = port_at(topology, port);
        const uint32_t other = topology_port_of(topology, node, ((at->number - 1U) ^ 1) + 1);
        if (!port_is_up(at) || other == NO_INDEX || port_is_up(port_at(topology, other)))
            continue;
        const struct module module = module_at(trial, port), beside = module_at(trial, other);
        if (!*module.serial || strcmp(module.serial, beside.serial) != 0 ||
            !(module.low[GAUGE_RX] > 0))
            continue;
        trial_judge(trial, what, agrees_if(module.rx[0] >= module.low[GAUGE_RX]),
                    "port %u receives %.0f uW", at->number, (double)module.rx[0]);
        return;
    }
    trial_judge(trial, what, UNSETTLED, "needs an optical cage with one port down");
}

/* A link that has been down since the last clear has received fewer. */
static void compare_bits(struct trial *trial, struct link_rate rate,
                         const struct phy_counts *counts)
{
    const double gbps =
        (double)counts->values[COUNT_BITS] / (double)counts->values[COUNT_MILLISECONDS] / 1e6;
    const double line = rate.lanes * lane_signalling_gbps(rate.speed);
    trial_judge(trial, "PPCNT's bits = line rate",
                !isfinite(gbps / line) || gbps < 0.9 * line ? UNSETTLED
                                                            : agrees_if(gbps < 1.1 * line),
                "%.1f, %.1f Gb/s", gbps, line);
}

void try_physical_layer(struct trial *trial, uint32_t port)
{
    const struct port *at = port_at(trial->topology, port);
    const struct node *node = node_at(trial->topology, at->node);
    const bool has_fec_counters = ask_capabilities(trial, port).has_fec_counters;
    struct phy_reading reading = {0};
    struct phy_counts counts = {0};
    for (enum phy_query query = 0; query < PHY_QUERIES; query++) {
        if (!applies(node, &reading, query, has_fec_counters))
            continue;
        const struct mad_request request = phy_request(query, &reading, at->number);
        if (trial_try(trial, port, query_names[query], request) &&
            !phy_decode(&request, trial->mad, node, at, &reading))
            trial_judge(trial, "its content", DIFFERS, "absurd, or not what was asked for");
        if (query == PHY_COUNTERS)
            counts = reading.counts;
    }
    char firmware[FIRMWARE_TEXT_SIZE];
    if (*firmware_text(firmware, &reading.device))
        trial_say("firmware", "%s", firmware);
    if (!reading.has_registers)
        return;
    if (counts.known & BIT(COUNT_BITS))
        compare_bits(trial, at->rate, &counts);
    compare_ends(trial, port, &reading.quality.module);
    if (node->kind == NODE_SWITCH)
        compare_lanes(trial, at->node);
}
