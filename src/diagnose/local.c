/* This host's links, judged without a sight of the fabric. */
#include "ibtop/base/text.h"
#include "inquiry.h"

/* With fewer, the odd one out may well be an adapter for storage. */
enum { FEWEST_BETTER_RAILS = 3 };

/* What --expect says of the port; NULL if it does not know the adapter. */
static const struct port *plan_for(const struct inquiry *inquiry, uint32_t port)
{
    const struct topology *expected = inquiry->rules->expected;
    if (!expected)
        return NULL;
    const uint32_t node = topology_find_node(expected, node_of_port(inquiry->topology, port)->guid);
    const uint32_t meant =
        topology_port_of(expected, node, port_at(inquiry->topology, port)->number);
    return meant == NO_INDEX ? NULL : port_at(expected, meant);
}

static void report_inactive(struct inquiry *inquiry, uint32_t port, const char *state)
{
    const bool linked = port_is_up(port_at(inquiry->topology, port));
    struct finding *finding = report_port(inquiry, FINDING_LINK_DOWN, port, SEVERITY_CRITICAL);
    SAY(finding->brief, "the link %s", state);
    SAY(finding->why, "the link %s", state);
    SAY(finding->advice, "%s",
        linked ? "Check the subnet manager with sminfo, and the cable if the link keeps dropping."
               : "Reseat the cable. If the port is not in use, silence it in the configuration.");
}

static void judge_rate(struct inquiry *inquiry, uint32_t port, const struct port *plan)
{
    const struct link_rate rate = port_at(inquiry->topology, port)->rate;
    if (plan && plan->rate.lanes) {
        if (link_gbps(rate) < link_gbps(plan->rate))
            report_below(inquiry, port, plan->rate, "", " is expected");
        return;
    }
    struct link_rate best = rate;
    unsigned better = 0, alike = 0;
    for (uint32_t index = 0; index < inquiry->topology->ports.count; index++) {
        const struct port *other = port_at(inquiry->topology, index);
        if (other->state != LINK_ACTIVE)
            continue;
        better += link_gbps(other->rate) > link_gbps(rate);
        alike += link_rates_equal(other->rate, rate);
        best = link_gbps(other->rate) > link_gbps(best) ? other->rate : best;
    }
    if (better >= FEWEST_BETTER_RAILS && alike == 1)
        report_below(inquiry, port, best, "the other rails are ", "");
    else if (rate.lanes == 1)
        report_below(inquiry, port, (struct link_rate){4, rate.speed}, "", " is usual");
}

static void judge(struct inquiry *inquiry, uint32_t port)
{
    const enum link_state state = port_at(inquiry->topology, port)->state;
    const struct port *plan = plan_for(inquiry, port);
    char text[BRIEF_SIZE];
    if (state == LINK_DOWN && plan && !plan->cabled)
        return;
    if (state == LINK_DOWN)
        report_inactive(inquiry, port, "is down");
    else if (state != LINK_ACTIVE)
        report_inactive(inquiry, port,
                        SAY(text, "is in state %s, not active", link_state_name(state)));
    else if (model_measure(inquiry->model, port, LINK_DOWNED).at_least.value)
        report_inactive(inquiry, port, "went down just now");
    else
        judge_rate(inquiry, port, plan);
}

void detect_local_faults(struct inquiry *inquiry)
{
    for (uint32_t port = 0; port < inquiry->topology->ports.count; port++)
        if (model_shows(inquiry->model, port))
            judge(inquiry, port);
}
