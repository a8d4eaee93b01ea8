/* Nodes that answer, but not for their error counters. */
#include "detection.h"
#include "ibtop/base/archive.h"

/* A few lost packets are no silence. */
enum { FEWEST_MISSES = 3 };
/* Added to a node's index, to tell it from the other subjects of its kind. */
enum { UNREAD_NODE = 1 << (SUBJECT_BITS - 1) };

struct port_state {
    uint8_t misses; /* intervals running */
};

static bool misses(const struct detection *detection, uint32_t port)
{
    const struct model *model = detection->model;
    const struct port *at = port_at(detection->topology, port);
    return model->signs[port] & SIGN_MAY_ERR && model_reads(model, port) &&
           at->state == LINK_ACTIVE && !is_gone(detection, at->node) &&
           !dropped_lately(detection, port) &&
           model_measure(model, port, SYMBOL_ERRORS).status == STATUS_STALE;
}

static void judge(struct detection *detection, uint32_t node)
{
    struct port_state *ports = detection->own->ports;
    uint32_t count = 0, unread = NO_INDEX;
    FOR_EACH_PORT (port, detection->topology, node) {
        if (!misses(detection, port))
            ports[port].misses = 0;
        else if (ports[port].misses < FEWEST_MISSES && !detection->model->facts[port].slow)
            ports[port].misses++;
        if (ports[port].misses == FEWEST_MISSES) {
            count++;
            unread = port;
        }
    }
    if (!count)
        return;
    const bool serves_hosts = node_at(detection->topology, node)->kind != NODE_AGGREGATION;
    struct finding *finding = report_as(detection, &unreachable_finding, UNREAD_NODE + node,
                                        serves_hosts ? SEVERITY_WARNING : SEVERITY_NOTE);
    if (count == 1)
        place_at_port(detection, finding, unread);
    else
        place_at_node(detection, finding, node);
    finding->weight = count;
    SAY(finding->brief, "no answer for its error counters");
    SAY(finding->why,
        "it does not answer for the error counters of %u port%s, so errors there cannot be seen",
        count, plural(count));
    SAY(finding->advice, "Try perfquery on its LID. Its performance agent may be hung or "
                         "overloaded, or packets to it may be lost.");
}

static void detect_unread_counters(struct detection *detection)
{
    for (uint32_t node = 0; node < detection->topology->nodes.count; node++)
        judge(detection, node);
}

static void archive_misses(struct detection *detection, struct archive *archive)
{
    struct port_state *ports = detection->own->ports;
    archive_fixed_table(archive, "unread", detection->topology->ports.count);
    ARCHIVE_UP_TO(archive, "misses", ports, misses, FEWEST_MISSES);
}

const struct detector unread_counter_detector = {
    .detect = detect_unread_counters,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&unreachable_finding),
    .port_state_size = sizeof(struct port_state),
    .archive = archive_misses,
};
