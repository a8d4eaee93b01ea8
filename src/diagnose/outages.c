/* Nodes that are silent or cut off. One cause gives one finding, whatever lies behind it. */
#include "ibtop/base/text.h"
#include "inquiry.h"

/* A node that is gone, and what was lost with it. */
struct outage {
    uint32_t head;
    uint32_t borders; /* its cables to nodes that answer */
    uint32_t border;  /* the live end of one of them */
    uint32_t borders_up;
    bool adjoins_another;        /* outage */
    uint32_t switches, adapters; /* behind it */
};

static struct outage find_borders(const struct inquiry *inquiry, uint32_t node)
{
    struct outage outage = {.head = node, .border = NO_INDEX};
    FOR_EACH_PORT (port, inquiry->topology, node) {
        const uint32_t far = far_node(inquiry->topology, port);
        if (far == NO_INDEX || is_gone(inquiry, far))
            continue;
        outage.borders++;
        outage.border = port_at(inquiry->topology, port)->peer;
        outage.borders_up += port_is_up(port_at(inquiry->topology, outage.border));
    }
    return outage;
}

/* Takes in the nodes that are gone and can be reached only through other such nodes. */
static void spread(struct inquiry *inquiry, struct outage *outage)
{
    const struct topology *topology = inquiry->topology;
    index_list queue = {0};
    VECTOR_PUSH(&queue, outage->head);
    for (size_t next = 0; next < queue.count; next++) {
        const uint32_t node = queue.items[next];
        FOR_EACH_PORT (port, topology, node) {
            const uint32_t far = far_node(topology, port);
            if (!is_gone(inquiry, far) || inquiry->nodes[far].outage_head == outage->head)
                continue;
            if (inquiry->nodes[far].outage_head != NO_INDEX) {
                outage->adjoins_another = true;
                continue;
            }
            inquiry->nodes[far].outage_head = outage->head;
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

static void report_severed(struct inquiry *inquiry, const struct outage *outage)
{
    const uint32_t cable = cable_of(inquiry->topology, outage->border);
    struct finding *finding = report(inquiry, FINDING_LINK_DOWN, cable, SEVERITY_CRITICAL);
    place_at_port(inquiry, finding, outage->border);
    SAY(finding->brief, "down: the only link to a switch");
    SAY(finding->why, "the link to %s is down, and it was the only way to that switch",
        finding->peer.label);
    SAY(finding->advice, "Check the switch's power, then reseat the cable at both ends.");
    say_what_is_behind(finding, outage);
}

static void report_switch(struct inquiry *inquiry, const struct outage *outage)
{
    const struct node *node = node_at(inquiry->topology, outage->head);
    if (outage->borders == 1 && !outage->borders_up && !outage->adjoins_another) {
        report_severed(inquiry, outage);
        return;
    }
    struct finding *finding =
        report(inquiry, FINDING_UNREACHABLE, node->first_port, SEVERITY_CRITICAL);
    place_at_node(inquiry, finding, outage->head);
    if (outage->borders && !outage->borders_up) {
        finding->sightings++; /* links that are down need no second look */
        SAY(finding->brief, "switch %s is down", node->label);
        SAY(finding->why, "the switch is gone, with its %u link%s to the rest of the fabric",
            outage->borders, plural(outage->borders));
        SAY(finding->advice, "Check the switch's power and its console.");
    } else {
        SAY(finding->brief, "switch %s does not answer", node->label);
        SAY(finding->why, "the switch does not answer, though its links are not known to be down");
        SAY(finding->advice, "Try smpquery and perfquery on its LID. It may still forward traffic "
                             "while its management processor is hung.");
    }
    say_what_is_behind(finding, outage);
}

static bool is_free_switch(const struct inquiry *inquiry, uint32_t node)
{
    return is_gone(inquiry, node) && is_switch(inquiry->topology, node) &&
           inquiry->nodes[node].outage_head == NO_INDEX;
}

void detect_lost_switches(struct inquiry *inquiry)
{
    VECTOR(struct outage) outages = {0};
    for (uint32_t node = 0; node < inquiry->topology->nodes.count; node++) {
        if (!is_free_switch(inquiry, node))
            continue;
        const struct outage outage = find_borders(inquiry, node);
        if (outage.borders) {
            inquiry->nodes[node].outage_head = node;
            VECTOR_PUSH(&outages, outage);
        }
    }
    for (size_t i = 0; i < outages.count; i++) {
        spread(inquiry, &outages.items[i]);
        report_switch(inquiry, &outages.items[i]);
    }
    free(outages.items);
    /* What remains touches nothing that answers. */
    for (uint32_t node = 0; node < inquiry->topology->nodes.count; node++) {
        if (!is_free_switch(inquiry, node) || !inquiry->nodes[node].hosts)
            continue;
        struct outage outage = {.head = inquiry->nodes[node].outage_head = node};
        spread(inquiry, &outage);
        report_switch(inquiry, &outage);
    }
}

/* The port by which a node that is silent, and not cut off, is still linked; or NO_INDEX. */
static uint32_t silent_port(const struct inquiry *inquiry, uint32_t node)
{
    if (!is_gone(inquiry, node) || inquiry->nodes[node].outage_head != NO_INDEX)
        return NO_INDEX;
    FOR_EACH_PORT (port, inquiry->topology, node)
        if (port_is_up(port_at(inquiry->topology, port)))
            return port;
    return NO_INDEX;
}

static bool host_is_silent(const struct inquiry *inquiry, const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (silent_port(inquiry, port_at(inquiry->topology, host->rails.items[i])->node) ==
            NO_INDEX)
            return false;
    return host->rails.count > 1;
}

static void report_silent(struct inquiry *inquiry, uint32_t port, const struct host *whole_host)
{
    const enum link_state state = port_at(inquiry->topology, port)->state;
    const bool serves_hosts = node_of_port(inquiry->topology, port)->kind != NODE_AGGREGATION;
    struct finding *finding = report_port(inquiry, FINDING_UNREACHABLE, port,
                                          serves_hosts ? SEVERITY_WARNING : SEVERITY_NOTE);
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

static void report_silent_end_nodes(struct inquiry *inquiry)
{
    for (uint32_t node = 0; node < inquiry->topology->nodes.count; node++) {
        const uint32_t port = silent_port(inquiry, node);
        if (port == NO_INDEX || is_switch(inquiry->topology, node))
            continue;
        if (dropped_lately(inquiry, port))
            continue;
        const struct host *host = cluster_host(inquiry->cluster, node);
        if (!host || !host_is_silent(inquiry, host))
            report_silent(inquiry, port, NULL);
        else if (port_at(inquiry->topology, host->rails.items[0])->node == node)
            report_silent(inquiry, port, host);
    }
}

/* An earlier guess must not linger beside the finding that now explains it. */
static void retract_explained(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->ledger.count; i++) {
        struct finding *finding = &inquiry->ledger.items[i];
        if (finding->kind != FINDING_UNREACHABLE || !finding->absences)
            continue;
        if (is_gone(inquiry, finding->end.node) || finding->end.port == inquiry->topology->origin)
            retract(inquiry, finding->kind, finding->id >> KIND_BITS);
    }
}

void detect_silent_nodes(struct inquiry *inquiry)
{
    report_silent_end_nodes(inquiry);
    report_unknown_ends(inquiry);
    retract_explained(inquiry);
}

void report_blindness(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->ledger.count; i++)
        if (inquiry->ledger.items[i].open)
            inquiry->ledger.items[i].absences = 0;
    if (inquiry->topology->origin == NO_INDEX)
        return;
    struct finding *finding =
        report_port(inquiry, FINDING_UNREACHABLE, inquiry->topology->origin, SEVERITY_CRITICAL);
    finding->sightings++;
    finding->weight = 1e9;
    SAY(finding->brief, "the fabric cannot be read from here");
    SAY(finding->why, "the fabric cannot be read: %s", inquiry->model->fabric_problem);
    SAY(finding->advice, "Check this host's own port with ibstat. The other findings are as they "
                         "were last seen.");
}
