/* What discovery got no answer from is in no topology. Only the ports that lead there show. */
#include <inttypes.h>

#include "detection.h"

/* More than these are most likely the cables of one switch or host. */
enum { MOST_LISTED_APART = 3 };

struct keyless {
    uint32_t port, links;
};

static bool leads_to_unknown(const struct detection *detection, uint32_t port)
{
    const struct port *near = port_at(detection->topology, port);
    return near->cabled && port_is_up(near) && near->peer == NO_INDEX && !near->lacks_far_key &&
           !is_gone(detection, near->node) && !dropped_lately(detection, port);
}

/* One that is hidden must neither count among the others nor hide them. */
static bool would_be_listed(const struct detection *detection, uint32_t port)
{
    struct finding alone = {.type = &unreachable_finding};
    describe_end(detection, &alone.end, detection->topology,
                 port_at(detection->topology, port)->node, port);
    return detection->model->facts[port].watched &&
           !rules_silence(detection->rules, detection->model, &alone);
}

static struct finding *report_one(struct detection *detection, uint32_t port, size_t links)
{
    struct finding *finding =
        report_port_as(detection, &unreachable_finding, port, SEVERITY_WARNING);
    finding->setbacks += (double)links > finding->weight;
    finding->weight = (double)links;
    SAY(finding->brief, "the far end does not answer");
    SAY(finding->why, "the link is up, but its far end did not answer discovery, so nothing "
                      "beyond it is read");
    SAY(finding->advice, "Follow the cable: the host or switch there may be hung, or have "
                         "another M_Key. F5 looks again.");
    return finding;
}

static void report_gathered(struct detection *detection, const index_list *ports)
{
    struct finding *finding = report_one(detection, ports->items[0], ports->count);
    SAY(finding->why, "%zu links are up, but their far ends did not answer discovery: those at ",
        ports->count);
    for (size_t i = 0; i < MOST_LISTED_APART; i++) {
        char label[PORT_LABEL_SIZE];
        port_label(label, detection->topology, ports->items[i]);
        SAY_MORE(finding->why, "%s%s", i ? ", " : "", label);
    }
    SAY_MORE(finding->why, " and %zu more", ports->count - MOST_LISTED_APART);
    SAY(finding->advice, "They may all lead to one switch or host that is hung, or has another "
                         "M_Key. The links pane marks each. F5 looks again.");
    for (size_t i = 0; i < ports->count; i++) {
        detection->ports[ports->items[i]].gathered = detection->ports[ports->items[i]].blamed =
            true;
        if (i)
            retract(detection, &unreachable_finding, ports->items[i]);
    }
}

static bool lacks_key(const struct detection *detection, uint32_t port)
{
    const struct port *near = port_at(detection->topology, port);
    return near->lacks_far_key && port_is_up(near) && !is_gone(detection, near->node);
}

static void report_keyless(struct detection *detection, uint32_t port, uint32_t links)
{
    const uint64_t guid = port_at(detection->topology, port)->far_guid;
    struct finding *finding =
        report_port_as(detection, &unreachable_finding, port, SEVERITY_WARNING);
    finding->weight = links;
    SAY(finding->brief, "no M_Key for the far end");
    if (guid)
        SAY(finding->why, "--m_key-file has no M_Key for the far end, port 0x%016" PRIx64, guid);
    else
        SAY(finding->why, "the far end's M_Key is not known, since 'neighbors' lacks this link");
    if (links > 1)
        SAY_MORE(finding->why, guid ? ", which %u links lead to" : " and %u more", links - !guid);
    SAY_MORE(finding->why, "; nothing beyond is asked");
    SAY(finding->advice, "Use the files of the master subnet manager, which writes them after each "
                         "heavy sweep. ibtop reads them again when they change.");
}

/* One finding for each node, on the first link to it. Those that nobody can name share one. */
static void report_missing_keys(struct detection *detection)
{
    struct index_map by_guid = {0};
    VECTOR(struct keyless) nodes = {0};
    for (uint32_t port = 0; port < detection->topology->ports.count; port++) {
        if (!lacks_key(detection, port))
            continue;
        const uint64_t guid = port_at(detection->topology, port)->far_guid;
        const uint32_t place = index_map_get(&by_guid, guid);
        if (!would_be_listed(detection, port)) {
            report_keyless(detection, port, 1);
        } else if (place < nodes.count) {
            nodes.items[place].links++;
        } else {
            index_map_put(&by_guid, guid, (uint32_t)nodes.count);
            VECTOR_PUSH(&nodes, (struct keyless){port, 1});
        }
    }
    for (size_t i = 0; i < nodes.count; i++)
        report_keyless(detection, nodes.items[i].port, nodes.items[i].links);
    free(nodes.items);
    index_map_free(&by_guid);
}

static void report_unexplored(struct detection *detection, uint32_t node)
{
    uint32_t count = 0, last = NO_INDEX;
    FOR_EACH_PORT (port, detection->topology, node) {
        if (port_at(detection->topology, port)->unexplored) {
            count++;
            last = port;
        }
    }
    if (!count || is_gone(detection, node))
        return;
    struct finding *finding = report_as(detection, &unreachable_finding, last, SEVERITY_NOTE);
    place_at_node(detection, finding, node);
    finding->weight = count;
    SAY(finding->brief, "%u port%s not explored", count, plural(count));
    SAY(finding->why,
        "it did not answer discovery about %u port%s, so a link there would not be seen", count,
        plural(count));
    SAY(finding->advice,
        "Packets to it may be lost, or its management processor overloaded. F5 looks again.");
}

void report_unknown_ends(struct detection *detection)
{
    if (detection->topology->basis != BASIS_DISCOVERY)
        return;
    if (topology_structure(detection->topology)->has_unexplored)
        for (uint32_t node = 0; node < detection->topology->nodes.count; node++)
            report_unexplored(detection, node);
    report_missing_keys(detection);
    index_list listed = {0};
    FOR_EACH_SUSPECT (port, detection) {
        if (!leads_to_unknown(detection, port))
            continue;
        if (would_be_listed(detection, port))
            VECTOR_PUSH(&listed, port);
        else
            report_one(detection, port, 1);
    }
    if (listed.count > MOST_LISTED_APART)
        report_gathered(detection, &listed);
    else
        for (size_t i = 0; i < listed.count; i++)
            report_one(detection, listed.items[i], 1);
    free(listed.items);
}

bool gathers_unknown_ends(const struct port_notes *ports, const struct finding *finding)
{
    return finding->type == &unreachable_finding && finding->end.port != NO_INDEX &&
           ports[finding->end.port].gathered;
}
