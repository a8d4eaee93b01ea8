/* Cables that have lost some of their planes, and switches that lack a chip. */
#include "detection.h"

struct state {
    index_list cables;  /* one link of each that has lost a plane */
    uint64_t judged_in; /* the detection's `topologies` then, or 0 */
};

/* A chip that is gone, or a link that flaps, is the finding for its plane. */
static unsigned explained_planes(const struct detection *detection, uint32_t cable)
{
    const struct topology *topology = detection->topology;
    unsigned planes = 0;
    FOR_EACH_PLANE (each, topology, cable) {
        const uint32_t near = port_at(topology, each)->node, far = far_node(topology, each);
        if (detection->ports[each].flaps || detection->nodes[near].restarts ||
            (is_switch(topology, near) && detection->nodes[near].cut_off) ||
            (is_switch(topology, far) &&
             (detection->nodes[far].cut_off || detection->nodes[far].restarts)))
            planes |= BIT(port_at(topology, each)->plane);
    }
    return planes;
}

static void report_cable(struct detection *detection, uint32_t cable)
{
    const struct topology *topology = detection->topology;
    const unsigned lost = cable_lost_planes(topology, cable) & ~explained_planes(detection, cable);
    if (!lost)
        return;
    char planes[PLANES_TEXT_SIZE], rate[RATE_TEXT_SIZE];
    const struct port end = cable_end(topology, cable);
    const unsigned count = (unsigned)__builtin_popcount(lost);
    const double gbps = cable_capacity_gbps(topology, cable);
    struct finding *finding = report(detection, &degraded_finding, cable_lead(topology, cable));
    place_at_port(detection, finding, cable);
    finding->planes = 0;
    finding->weight = gbps / end.rate.lanes * count;
    SAY(finding->brief, "%s %s down", planes_text(planes, lost), count == 1 ? "is" : "are");
    SAY(finding->why, "%s, so the cable runs at %s: %.0f Gb/s in place of %.0f", finding->brief,
        link_rate_text(rate, end.rate), gbps, gbps + finding->weight);
    SAY(finding->advice, "Each plane is one lane of the cable. Clean and reseat both ends; replace "
                         "the cable or its transceivers if the plane stays down.");
}

static void list_cables(const struct topology *topology, index_list *cables)
{
    cables->count = 0;
    for (uint32_t lead = 0; lead < topology->ports.count; lead++) {
        if (!port_at(topology, lead)->plane || cable_lead(topology, lead) != lead)
            continue;
        uint32_t up = NO_INDEX;
        FOR_EACH_PLANE (each, topology, lead)
            if (up == NO_INDEX && port_is_up(port_at(topology, each)))
                up = each;
        if (up != NO_INDEX && cable_of(topology, up) == up && cable_lost_planes(topology, up))
            VECTOR_PUSH(cables, up);
    }
}

/* A discovery that enters by one plane may see no other, so only the other boxes set the norm. */
static void report_absent_chips(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    unsigned norm = 0;
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        norm |= box_planes(topology, node);
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        const unsigned absent = norm & ~box_planes(topology, node);
        if (!absent || !chip_plane(topology, node) || box_of(topology, node) != node ||
            place_of(topology, node)->unexplored || is_gone(detection, node))
            continue;
        char planes[PLANES_TEXT_SIZE];
        const uint32_t subject = (uint32_t)topology->ports.count + node;
        struct finding *finding = report(detection, &degraded_finding, subject);
        place_at_node(detection, finding, node);
        finding->planes = 0;
        SAY(finding->brief, "the switch lacks %s", planes_text(planes, absent));
        SAY(finding->why, "%s, which other switches have, and so does each of its cables",
            finding->brief);
        SAY(finding->advice,
            "A chip of the switch is not on the fabric. Check its health and log.");
    }
}

static void detect_lost_planes(struct detection *detection)
{
    struct state *state = detection->own->state;
    if (!detection->topology->planes.count)
        return;
    if (state->judged_in != detection->topologies)
        list_cables(detection->topology, &state->cables);
    state->judged_in = detection->topologies;
    for (size_t i = 0; i < state->cables.count; i++)
        report_cable(detection, state->cables.items[i]);
    report_absent_chips(detection);
}

static void free_cables(void *state)
{
    free(((struct state *)state)->cables.items);
}

const struct detector lost_plane_detector = {
    .detect = detect_lost_planes,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&degraded_finding),
    .state_size = sizeof(struct state),
    .free_state = free_cables,
};
