/* This host's links, judged without a sight of the fabric. */
#include "detection.h"
#include "ibtop/base/text.h"

/* With fewer, the odd one out may well be an adapter for storage. */
enum { FEWEST_BETTER_RAILS = 3 };

/* What --expect says of the port; NULL if it does not know the adapter. */
static const struct port *plan_for(const struct detection *detection, uint32_t port)
{
    const struct topology *expected = detection->rules->expected;
    if (!expected)
        return NULL;
    const uint32_t node =
        topology_find_node(expected, node_of_port(detection->topology, port)->guid);
    const uint32_t meant =
        topology_port_of(expected, node, port_at(detection->topology, port)->number);
    return meant == NO_INDEX ? NULL : port_at(expected, meant);
}

static void report_inactive(struct detection *detection, uint32_t port, const char *state)
{
    const bool linked = port_is_up(port_at(detection->topology, port));
    struct finding *finding = report_port(detection, &link_down_finding, port);
    SAY(finding->brief, "the link %s", state);
    SAY(finding->why, "the link %s", state);
    SAY(finding->advice, "%s",
        linked ? "Check the subnet manager with sminfo, and the cable if the link keeps dropping."
               : "Reseat the cable. If the port is not in use, silence it in the configuration.");
}

static void judge_rate(struct detection *detection, uint32_t port, const struct port *plan)
{
    const struct link_rate rate = port_at(detection->topology, port)->rate;
    if (plan && plan->rate.lanes) {
        if (link_gbps(rate) < link_gbps(plan->rate))
            report_below(detection, port, plan->rate, "", " is expected");
        return;
    }
    struct link_rate best = rate;
    unsigned better = 0, alike = 0;
    for (uint32_t index = 0; index < detection->topology->ports.count; index++) {
        const struct port *other = port_at(detection->topology, index);
        if (other->state != LINK_ACTIVE)
            continue;
        better += link_gbps(other->rate) > link_gbps(rate);
        alike += link_rates_equal(other->rate, rate);
        best = link_gbps(other->rate) > link_gbps(best) ? other->rate : best;
    }
    if (better >= FEWEST_BETTER_RAILS && alike == 1)
        report_below(detection, port, best, "the other rails are ", "");
    else if (rate.lanes == 1)
        report_below(detection, port, (struct link_rate){4, rate.speed}, "", " is usual");
}

static void judge(struct detection *detection, uint32_t port)
{
    const enum link_state state = port_at(detection->topology, port)->state;
    const struct port *plan = plan_for(detection, port);
    char text[BRIEF_SIZE];
    if (state == LINK_DOWN && plan && !plan->cabled)
        return;
    if (state == LINK_DOWN)
        report_inactive(detection, port, "is down");
    else if (state != LINK_ACTIVE)
        report_inactive(detection, port,
                        SAY(text, "is in state %s, not active", link_state_name(state)));
    else if (model_measure(detection->model, port, LINK_DOWNED).at_least.value)
        report_inactive(detection, port, "went down just now");
    else
        judge_rate(detection, port, plan);
}

static void detect_local_faults(struct detection *detection)
{
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (model_shows(detection->model, port))
            judge(detection, port);
}

const struct detector local_port_detector = {
    .detect = detect_local_faults,
    .runs = ON_HOST,
    .reports = FINDING_TYPES(&link_down_finding, &degraded_finding),
};
