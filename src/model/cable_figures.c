#include "ibtop/model/cable_figures.h"

double cable_gbps(const struct model *model, uint32_t port, bool sent)
{
    const struct port_stats *stats = model->stats;
    double gbps = 0;
    bool any = false;
    FOR_EACH_PLANE (each, model->topology, port) {
        if (!port_is_up(port_at(model->topology, each)))
            continue;
        gbps += sent ? stats[each].tx_gbps : stats[each].rx_gbps;
        any = true;
    }
    return any ? gbps : sent ? stats[port].tx_gbps : stats[port].rx_gbps;
}

/* The planes are read in turn, and meanwhile a counter gains a little of an interval's rise. */
static bool hold_alike(const struct port_stats *left, const struct port_stats *right)
{
    const uint64_t a = left->errors_held.value, b = right->errors_held.value;
    return a && b && LARGER(a, b) - SMALLER(a, b) <= (left->errors.value + 7) / 8;
}

bool plane_repeats_errors(const struct model *model, uint32_t port)
{
    const struct topology *topology = model->topology;
    if (!port_at(topology, port)->plane || is_switch_port(topology, port))
        return false;
    uint32_t first = NO_INDEX;
    FOR_EACH_PLANE (each, topology, port) {
        if (!port_is_up(port_at(topology, each)))
            continue;
        first = first == NO_INDEX ? each : first;
        if (!hold_alike(&model->stats[first], &model->stats[each]))
            return false;
    }
    return first != NO_INDEX && first != port;
}
