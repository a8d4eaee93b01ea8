/* This host's links, judged without a sight of the fabric. */
#include <string.h>

#include "detection.h"
#include "ibtop/base/text.h"
#include "ibtop/model/like_ports.h"

/* With fewer active beside it, a port that never had a link may yet be spare. */
enum { FEWEST_RAILS = 4 };

enum { PHYSICAL_POLLING = 2, PHYSICAL_DISABLED = 3 };

/* One port, as the sample, its like and --expect describe it. */
struct subject {
    uint32_t port;
    const struct local_port *local;
    const struct port *plan; /* NULL if the plan does not know the adapter */
    struct like_ports like;
};

static struct finding *report_down(struct detection *detection, uint32_t port,
                                   enum severity severity, const char *what, const char *advice)
{
    struct finding *finding = report_port_as(detection, &link_down_finding, port, severity);
    SAY(finding->brief, "%s", what);
    SAY(finding->why, "%s", what);
    SAY(finding->advice, "%s", advice);
    return finding;
}

/* Most Ethernet drivers say Disabled of every link that is down. */
static const char *advice_for_down(const struct local_port *local)
{
    if (local->layer == LAYER_ETHERNET)
        return "See with 'ip link' that the interface is up, then check the switch's port and the "
               "cable. If the port is not in use, silence it.";
    if (local->physical_state == PHYSICAL_DISABLED)
        return "Enable the port with ibportstate, unless that is meant. If nobody disabled it, it "
               "has no transceiver or refuses this one: see dmesg.";
    return "Reseat the cable. If the port is not in use, silence it in the configuration.";
}

static void judge_no_link(struct detection *detection, const struct subject *subject)
{
    const struct host_sample *host = detection->model->host->sample;
    const struct local_port *local = subject->local;
    if (subject->plan && !subject->plan->cabled)
        return;
    const bool spare = !subject->plan && local_port_is_spare(host, local);
    const bool by_its_like = !subject->plan && local->layer == LAYER_ETHERNET &&
                             subject->like.active && !local_port_was_used(host, local);
    enum severity severity = spare ? SEVERITY_NOTE : SEVERITY_CRITICAL;
    if (by_its_like && !spare && subject->like.active < FEWEST_RAILS)
        severity = SEVERITY_WARNING;
    struct finding *finding =
        report_down(detection, subject->port, severity, "the link is down", advice_for_down(local));
    if (local->physical_state == PHYSICAL_POLLING || local->physical_state == PHYSICAL_DISABLED)
        SAY_MORE(finding->why, ", in physical state %s",
                 local->physical_state == PHYSICAL_POLLING ? "Polling" : "Disabled");
    if (spare)
        SAY_MORE(finding->why, "; it has carried nothing, so it is taken to be its card's spare");
    else if (by_its_like)
        SAY_MORE(finding->why, "; %u ports of the same model are active", subject->like.active);
}

static void report_lame_bond(struct detection *detection, const struct subject *subject)
{
    const struct local_port *local = subject->local;
    struct finding *finding = report_port(detection, &degraded_finding, subject->port);
    SAY(finding->brief, "bond member %s is down", local->down_member);
    SAY(finding->why, "%s: the bond runs on %u of its %u members", finding->brief,
        local->members - local->members_down, local->members);
    SAY(finding->advice, "See with 'ip link' that the member is up, then check the switch's port "
                         "and the cable.");
}

static void report_below_like(struct detection *detection, const struct subject *subject)
{
    const struct local_port *local = subject->local, *fastest = subject->like.fastest;
    if (link_gbps(local->rate) > 0 && link_gbps(fastest->rate) > 0) {
        report_below(detection, subject->port, fastest->rate, "the other rails are ", "");
        return;
    }
    struct finding *finding = report_port(detection, &degraded_finding, subject->port);
    finding->weight = (fastest->mbps - local->mbps) / 1e3;
    SAY(finding->brief, "%g Gb/s, where the other rails run at %g", local->mbps / 1e3,
        fastest->mbps / 1e3);
    SAY(finding->why, "runs at %s", finding->brief);
    SAY(finding->advice, "Check with ethtool that both ends offer the speed, and that the cable is "
                         "rated for it.");
}

/* One model can serve two networks, so the faster must be many. But none is built to run at SDR. */
static bool is_below_like(const struct subject *subject)
{
    const struct like_ports *like = &subject->like;
    return subject->local->mbps && (like->faster > like->as_fast ||
                                    (like->faster && subject->local->rate.speed == SPEED_SDR));
}

static void judge_rate(struct detection *detection, const struct subject *subject)
{
    const struct link_rate rate = subject->local->rate;
    if (subject->local->members_down) {
        report_lame_bond(detection, subject);
    } else if (subject->plan && subject->plan->rate.lanes) {
        if (link_gbps(rate) < link_gbps(subject->plan->rate))
            report_below(detection, subject->port, subject->plan->rate, "", " is expected");
    } else if (is_below_like(subject)) {
        report_below_like(detection, subject);
    } else if (rate.lanes == 1) {
        report_below(detection, subject->port, (struct link_rate){4, rate.speed}, "", " is usual");
    }
}

static void judge(struct detection *detection, uint32_t port)
{
    static const char unmanaged[] =
        "Check the subnet manager with sminfo, and the cable if the link keeps dropping.";
    const struct topology *plan = detection->plan;
    const struct host_sample *host = detection->model->host->sample;
    const struct local_port *local =
        local_port_named(host, node_of_port(detection->topology, port)->name,
                         port_at(detection->topology, port)->number);
    if (!local) {
        report_down(detection, port, SEVERITY_CRITICAL, "the device has just gone",
                    "See in dmesg why the driver let go of it.");
        return;
    }
    const uint32_t meant = plan ? same_port_in(plan, detection->topology, port) : NO_INDEX;
    const struct subject subject = {port, local, meant == NO_INDEX ? NULL : port_at(plan, meant),
                                    like_ports_of(host, local)};
    char text[BRIEF_SIZE];
    if (!local->state)
        uphold(detection, &link_down_finding, port);
    else if (local->state == LINK_DOWN)
        judge_no_link(detection, &subject);
    else if (local->state != LINK_ACTIVE)
        report_down(detection, port, SEVERITY_CRITICAL,
                    SAY(text, "the link is in state %s, not active", link_state_name(local->state)),
                    unmanaged);
    else if (model_measure(detection->model, port, LINK_DOWNED).at_least.value)
        report_down(detection, port, SEVERITY_CRITICAL, "the link went down just now", unmanaged);
    else
        judge_rate(detection, &subject);
}

/* Whether the plan puts this adapter in one host with an adapter that is here. */
static bool is_planned_here(const struct detection *detection, uint32_t planned)
{
    const struct topology *plan = detection->plan;
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        const uint32_t other = topology_find_node(plan, node_at(detection->topology, node)->guid);
        if (other != NO_INDEX && topology_host_of(plan, other) == topology_host_of(plan, planned))
            return true;
    }
    return false;
}

/* A card that the plan does not know, under the device name that the planned one had. */
static bool is_replaced(const struct detection *detection, const struct node *planned)
{
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        const struct node *here = node_at(detection->topology, node);
        if (strcmp(here->name, node_device_name(planned)) == 0 &&
            topology_find_node(detection->plan, here->guid) == NO_INDEX)
            return true;
    }
    return false;
}

static void judge_planned_adapter(struct detection *detection, uint32_t node)
{
    const struct topology *plan = detection->plan;
    const struct node *planned = node_at(plan, node);
    if (planned->kind != NODE_ADAPTER ||
        topology_find_node(detection->topology, planned->guid) != NO_INDEX ||
        !is_planned_here(detection, node))
        return;
    const bool replaced = is_replaced(detection, planned);
    struct finding *finding =
        report_as(detection, &missing_finding, node, replaced ? SEVERITY_NOTE : SEVERITY_WARNING);
    describe_end(detection, &finding->end, plan, node, NO_INDEX);
    SAY(finding->brief, "the adapter is %s", replaced ? "another one" : "gone");
    SAY(finding->why, "the plan gives this host the adapter, and sysfs lists %s",
        replaced ? "one with another GUID in its place" : "none with its GUID");
    SAY(finding->advice, "Look for it with lspci, and for its driver's errors in dmesg. If it was "
                         "replaced, update the --expect file.");
}

static void detect_local_faults(struct detection *detection)
{
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (model_shows(detection->model, port))
            judge(detection, port);
    const struct topology *plan = detection->plan;
    if (plan && detection->model->host->sample->scope == HOST_ALONE)
        for (uint32_t node = 0; node < plan->nodes.count; node++)
            judge_planned_adapter(detection, node);
}

const struct detector local_port_detector = {
    .detect = detect_local_faults,
    .runs = ON_HOST,
    .reports = FINDING_TYPES(&link_down_finding, &degraded_finding, &missing_finding),
};
