/* Nodes that are silent or cut off. One cause gives one finding, whatever lies behind it. */
#include "detection.h"
#include "ibtop/base/text.h"

/* A node that is gone, and what was lost with it. */
struct outage {
    uint32_t head;
    uint32_t borders;            /* its cables to nodes that answer */
    uint32_t border;             /* the live end of one of them */
    bool adjoins_another;        /* outage */
    uint32_t switches, adapters; /* behind it */
};

/* Silence alone cuts nobody off: a path of links that are up may lead through silent switches. */
static void mark_cut_off(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    const uint32_t origin =
        topology->origin == NO_INDEX ? NO_INDEX : port_at(topology, topology->origin)->node;
    index_list linked = {0};
    bool any_switch = false;
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        detection->nodes[node].cut_off = is_gone(detection, node) && node != origin;
        any_switch |= is_gone(detection, node) && is_switch(topology, node);
    }
    for (uint32_t node = 0; any_switch && node < topology->nodes.count; node++)
        if (!detection->nodes[node].cut_off)
            VECTOR_PUSH(&linked, node);
    while (linked.count) {
        const uint32_t node = linked.items[--linked.count];
        FOR_EACH_PORT (port, topology, node) {
            const uint32_t far = far_node(topology, port);
            if (far == NO_INDEX || !detection->nodes[far].cut_off ||
                !port_is_up(port_at(topology, port)))
                continue;
            detection->nodes[far].cut_off = false;
            if (is_switch(topology, far))
                VECTOR_PUSH(&linked, far);
        }
    }
    free(linked.items);
}

static struct outage find_borders(const struct detection *detection, uint32_t node)
{
    struct outage outage = {.head = node, .border = NO_INDEX};
    FOR_EACH_PORT (port, detection->topology, node) {
        const uint32_t far = far_node(detection->topology, port);
        if (far == NO_INDEX || is_gone(detection, far))
            continue;
        outage.borders++;
        outage.border = port_at(detection->topology, port)->peer;
    }
    return outage;
}

/* Takes in the nodes that are gone and can be reached only through other such nodes. */
static void spread(struct detection *detection, struct outage *outage)
{
    const struct topology *topology = detection->topology;
    index_list queue = {0};
    VECTOR_PUSH(&queue, outage->head);
    for (size_t next = 0; next < queue.count; next++) {
        const uint32_t node = queue.items[next];
        FOR_EACH_PORT (port, topology, node) {
            const uint32_t far = far_node(topology, port);
            if (!is_gone(detection, far) || detection->nodes[far].outage_head == outage->head)
                continue;
            if (detection->nodes[far].outage_head != NO_INDEX) {
                outage->adjoins_another = true;
                continue;
            }
            detection->nodes[far].outage_head = outage->head;
            outage->adapters += node_at(topology, far)->kind == NODE_ADAPTER;
            outage->switches += is_switch(topology, far);
            if (is_switch(topology, far))
                VECTOR_PUSH(&queue, far);
        }
    }
    free(queue.items);
}

static void say_what_is_behind(struct finding *finding, const struct outage *outage)
{
    finding->weight = outage->switches * 1e3 + outage->adapters + outage->borders;
    if (outage->switches || outage->adapters)
        SAY_MORE(finding->why, "; lost with it: ");
    if (outage->switches)
        SAY_MORE(finding->why, "%u more switch%s%s", outage->switches,
                 outage->switches == 1 ? "" : "es", outage->adapters ? " and " : "");
    if (outage->adapters)
        SAY_MORE(finding->why, "%u adapter%s", outage->adapters, plural(outage->adapters));
}

static void report_severed(struct detection *detection, const struct outage *outage)
{
    const uint32_t cable = cable_of(detection->topology, outage->border);
    struct finding *finding = report(detection, &link_down_finding, cable);
    place_at_port(detection, finding, outage->border);
    SAY(finding->brief, "down: the only link to a switch");
    SAY(finding->why, "the link to %s is down, and it was the only way to that switch",
        finding->peer.label);
    SAY(finding->advice, "Check the switch's power, then reseat the cable at both ends.");
    say_what_is_behind(finding, outage);
}

static void report_switch(struct detection *detection, const struct outage *outage)
{
    const struct node *node = node_at(detection->topology, outage->head);
    const bool cut_off = detection->nodes[outage->head].cut_off;
    if (outage->borders == 1 && cut_off && !outage->adjoins_another) {
        report_severed(detection, outage);
        return;
    }
    if (!cut_off && detection->is_rerouting) {
        uphold(detection, &unreachable_finding, node->first_port);
        return;
    }
    struct finding *finding = report(detection, &unreachable_finding, node->first_port);
    place_at_node(detection, finding, outage->head);
    if (outage->borders && cut_off) {
        finding->sightings++; /* links that are down need no second look */
        SAY(finding->brief, "switch %s is down", finding->end.label);
        SAY(finding->why, "the switch is gone, with its %u link%s to the rest of the fabric",
            outage->borders, plural(outage->borders));
        SAY(finding->advice, "Check the switch's power and its console.");
    } else {
        SAY(finding->brief, "switch %s does not answer", finding->end.label);
        SAY(finding->why, "the switch does not answer, though its links are not known to be down");
        SAY(finding->advice, "Try smpquery and perfquery on its LID. It may still forward traffic "
                             "while its management processor is hung.");
    }
    say_what_is_behind(finding, outage);
}

static bool is_free_switch(const struct detection *detection, uint32_t node)
{
    return is_gone(detection, node) && is_switch(detection->topology, node) &&
           detection->nodes[node].outage_head == NO_INDEX;
}

static void detect_lost_switches(struct detection *detection)
{
    VECTOR(struct outage) outages = {0};
    mark_cut_off(detection);
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        if (!is_free_switch(detection, node))
            continue;
        const struct outage outage = find_borders(detection, node);
        if (outage.borders) {
            detection->nodes[node].outage_head = node;
            VECTOR_PUSH(&outages, outage);
        }
    }
    for (size_t i = 0; i < outages.count; i++) {
        spread(detection, &outages.items[i]);
        report_switch(detection, &outages.items[i]);
    }
    free(outages.items);
    /* What remains touches nothing that answers. */
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        if (!is_free_switch(detection, node) || !place_of(detection->topology, node)->hosts)
            continue;
        struct outage outage = {.head = detection->nodes[node].outage_head = node};
        spread(detection, &outage);
        report_switch(detection, &outage);
    }
}

/* The port by which a node that is silent, and not cut off, is still linked; or NO_INDEX. */
static uint32_t silent_port(const struct detection *detection, uint32_t node)
{
    if (!is_gone(detection, node) || detection->nodes[node].outage_head != NO_INDEX)
        return NO_INDEX;
    FOR_EACH_PORT (port, detection->topology, node)
        if (port_is_up(port_at(detection->topology, port)))
            return port;
    return NO_INDEX;
}

static bool host_is_silent(const struct detection *detection, const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (silent_port(detection, port_at(detection->topology, host->rails.items[i])->node) ==
            NO_INDEX)
            return false;
    return host->rails.count > 1;
}

static void report_silent(struct detection *detection, uint32_t port, const struct host *whole_host)
{
    const enum link_state state = port_at(detection->topology, port)->state;
    const bool serves_hosts = node_of_port(detection->topology, port)->kind != NODE_AGGREGATION;
    struct finding *finding = report_port_as(detection, &unreachable_finding, port,
                                             serves_hosts ? SEVERITY_WARNING : SEVERITY_NOTE);
    finding->planes = 0; /* the whole node is silent */
    finding->weight = whole_host ? (double)whole_host->rails.count : 1;
    if (state != LINK_ACTIVE) {
        SAY(finding->brief, "stuck in %s", link_state_name(state));
        SAY(finding->why, "the link is up, but stays in state %s", link_state_name(state));
        SAY(finding->advice, "No subnet manager has made it active: check sminfo and its log.");
        return;
    }
    SAY(finding->brief, "%s does not answer", whole_host ? whole_host->name : finding->end.label);
    if (whole_host)
        SAY(finding->why, "none of the %zu rails of %s answers, though their links are up",
            whole_host->rails.count, whole_host->name);
    else
        SAY(finding->why, "it does not answer, though its link is up");
    SAY(finding->advice, "Check whether the host is hung, and its driver's messages in dmesg.");
}

static void report_silent_end_nodes(struct detection *detection)
{
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++) {
        const uint32_t port = silent_port(detection, node);
        if (port == NO_INDEX || is_switch(detection->topology, node))
            continue;
        if (dropped_lately(detection, port))
            continue;
        const struct host *host = cluster_host(detection->cluster, node);
        if (detection->is_rerouting)
            uphold(detection, &unreachable_finding, port);
        else if (!host || !host_is_silent(detection, host))
            report_silent(detection, port, NULL);
        else if (port_at(detection->topology, host->rails.items[0])->node == node)
            report_silent(detection, port, host);
    }
}

/* An earlier guess must not linger beside the finding that now explains it. */
static void retract_explained(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        if (finding->type != &unreachable_finding || !finding->absences)
            continue;
        if (is_gone(detection, finding->end.node) ||
            finding->end.port == detection->topology->origin)
            retract(detection, finding->type, finding_subject(finding));
    }
}

static void detect_silent_nodes(struct detection *detection)
{
    report_silent_end_nodes(detection);
    report_unknown_ends(detection);
    retract_explained(detection);
}

static void report_blindness(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++)
        if (detection->findings.items[i].open)
            detection->findings.items[i].absences = 0;
    if (detection->topology->origin == NO_INDEX)
        return;
    struct finding *finding =
        report_port(detection, &unreachable_finding, detection->topology->origin);
    finding->sightings++;
    finding->weight = 1e9;
    SAY(finding->brief, "the fabric cannot be read from here");
    SAY(finding->why, "the fabric cannot be read: %s", detection->model->fabric_problem);
    SAY(finding->advice, "Check this host's own port with ibstat. The other findings are as they "
                         "were last seen.");
}

const struct detector lost_switch_detector = {
    .detect = detect_lost_switches,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&unreachable_finding, &link_down_finding),
};

const struct detector silent_node_detector = {
    .detect = detect_silent_nodes,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&unreachable_finding),
};

const struct detector blindness_detector = {
    .detect = report_blindness,
    .runs = WHILE_BLIND,
    .reports = FINDING_TYPES(&unreachable_finding),
};
