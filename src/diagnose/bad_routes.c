/* Forwarding entries that cut hosts off from each other: one finding for each switch. */
#include "detection.h"

enum { MOST_HOSTS_NAMED = 3 };

const struct finding_type bad_route_finding = {
    .name = "bad-route",
    .rank = 25,
    .severity = SEVERITY_CRITICAL,
};

struct switch_faults {
    const struct route_fault *worst;
    index_list ports; /* of the hosts that are cut off, each once */
    bool is_mixed;    /* the others are of another kind, or at another port */
};

static void add_fault(struct switch_faults *faults, const struct route_fault *fault, uint32_t port)
{
    const struct route_fault *worst = faults->worst;
    faults->is_mixed |= worst && (worst->fate != fault->fate ||
                                  (fault->fate != HOP_NO_ROUTE && worst->exit != fault->exit));
    if (!worst || fault->sources > worst->sources)
        faults->worst = fault;
    if (!faults->ports.count || faults->ports.items[faults->ports.count - 1] != port)
        VECTOR_PUSH(&faults->ports, port);
}

static void say_fate(const struct detection *detection, struct finding *finding,
                     const struct route_fault *fault)
{
    char label[PORT_LABEL_SIZE] = "?";
    const uint32_t port = topology_port_of(detection->topology, fault->node, fault->exit);
    if (port != NO_INDEX && far_end(detection->topology, port) != NO_INDEX)
        port_label(label, detection->topology, far_end(detection->topology, port));
    if (fault->fate == HOP_DEAD_PORT) {
        SAY(finding->brief, "route into dead port %u", fault->exit);
        SAY(finding->why, "it sends LID %u into port %u, which is not active", fault->lid,
            fault->exit);
    } else if (fault->fate == HOP_LOOP) {
        SAY(finding->brief, "routing loop");
        SAY(finding->why, "it sends LID %u into a loop, by port %u to %s", fault->lid, fault->exit,
            label);
    } else if (fault->fate == HOP_WRONG_END) {
        SAY(finding->brief, "route to the wrong node");
        SAY(finding->why, "it sends LID %u by port %u to the wrong node, %s", fault->lid,
            fault->exit, label);
    } else {
        SAY(finding->brief, "black hole");
        SAY(finding->why, "it is a black hole: it has no route for LID %u", fault->lid);
    }
}

static void report_switch(struct detection *detection, const struct switch_faults *faults)
{
    const struct route_fault *worst = faults->worst;
    const size_t count = faults->ports.count;
    struct finding *finding = report(detection, &bad_route_finding, worst->node);
    char label[PORT_LABEL_SIZE];
    place_at_node(detection, finding, worst->node);
    finding->weight = (double)count * worst->sources;
    say_fate(detection, finding, worst);
    SAY_MORE(finding->why, "%s; %s%u host port%s cannot reach ",
             count == 1         ? ""
             : faults->is_mixed ? ", and has other bad entries"
                                : ", and more alike",
             count == 1 ? "" : "up to ", worst->sources, plural(worst->sources));
    for (size_t i = 0; i < SMALLER(count, MOST_HOSTS_NAMED); i++)
        SAY_MORE(finding->why, "%s%s", i ? ", " : "",
                 port_label(label, detection->topology, faults->ports.items[i]));
    if (count > MOST_HOSTS_NAMED)
        SAY_MORE(finding->why, " and %zu more", count - MOST_HOSTS_NAMED);
    SAY_MORE(finding->brief, ": cuts off %s",
             port_label(label, detection->topology, faults->ports.items[0]));
    if (count > 1)
        SAY_MORE(finding->brief, " and %zu more", count - 1);
    SAY(finding->advice, "Compare ibroute on this switch with the subnet manager's log. Restarting "
                         "the manager writes all tables anew.");
}

static void detect_bad_routes(struct detection *detection)
{
    const struct routes *routes = detection->model->routes;
    const struct topology *topology = detection->topology;
    if (!routes || !routes->faults.count)
        return;
    struct switch_faults *by_node = allocate(topology->nodes.count, sizeof *by_node);
    for (size_t i = 0; i < routes->faults.count; i++) {
        const struct route_fault *fault = &routes->faults.items[i];
        const uint32_t port = host_port_with_lid(detection->model->order, fault->lid);
        if (port == NO_INDEX)
            continue;
        add_fault(&by_node[fault->node], fault, port);
        /* The host seems silent only because requests do not reach it. */
        if (topology->origin != NO_INDEX &&
            routes_lead_through(routes, topology, step_out(topology, topology->origin, fault->lid),
                                fault->lid, fault->node))
            retract(detection, &unreachable_finding, port);
    }
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        if (by_node[node].worst)
            report_switch(detection, &by_node[node]);
        free(by_node[node].ports.items);
    }
    free(by_node);
}

const struct detector bad_route_detector = {
    .detect = detect_bad_routes,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&bad_route_finding),
};
