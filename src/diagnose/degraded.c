/* Links that run narrower or slower than they should. */
#include "detection.h"
#include "ibtop/base/archive.h"
#include "ibtop/base/text.h"
#include "like_links.h"

/* No switch has more ports than this unless they are split, each into two of half the lanes. */
enum { MOST_UNSPLIT_PORTS = 65 };

struct port_state {
    struct link_rate best_rate; /* that it has had with `best_peer` */
    uint32_t best_peer;
};

struct state {
    struct like_links like;
    index_list degraded; /* cables */
    uint64_t judged_in;  /* the detection's `topologies` then, or 0 */
};

static bool may_run_at(const struct port *port, struct link_rate rate)
{
    return !port->enabled.lanes ||
           (port->enabled.lanes >= rate.lanes && port->enabled.speed >= rate.speed);
}

static bool is_split(const struct topology *topology, const struct port *port)
{
    if (port->rate.lanes != 2 || port->enabled.lanes > 2)
        return false;
    const unsigned other_half = port->number % 2 ? port->number + 1U : port->number - 1U;
    const uint32_t other = topology_port_of(topology, port->node, other_half);
    return node_at(topology, port->node)->port_count > MOST_UNSPLIT_PORTS ||
           (other != NO_INDEX && port_at(topology, other)->rate.lanes == 2);
}

/* One model of adapter is sold at several speeds: then it alone holds the link back. */
static bool is_slow_by_design(const struct topology *topology, uint32_t port, struct link_rate best)
{
    const struct port *near = port_at(topology, port);
    const struct port *far = port_at(topology, near->peer);
    return near->rate.lanes > 1 &&
           (may_run_at(near, best) != may_run_at(far, best) || is_split(topology, near));
}

void report_below(struct detection *detection, uint32_t cable, struct link_rate proper,
                  const char *before, const char *after)
{
    char rates[2][RATE_TEXT_SIZE];
    const struct link_rate actual = port_at(detection->topology, cable)->rate;
    struct finding *finding = report_port(detection, &degraded_finding, cable);
    finding->weight = link_gbps(proper) - link_gbps(actual);
    SAY(finding->brief, "%s, where %s%s%s", link_rate_text(rates[0], actual), before,
        link_rate_text(rates[1], proper), after);
    SAY(finding->why, "runs at %s: %.0f Gb/s in place of %.0f", finding->brief, link_gbps(actual),
        link_gbps(proper));
    SAY(finding->advice, "%s",
        actual.lanes < proper.lanes
            ? "Lanes failed to train. Reseat the cable and reset the port with ibportstate; "
              "replace the cable if it stays narrow."
            : "Check that the cable is rated for the speed and that both ports enable it, then "
              "reset the port with ibportstate.");
}

static bool judge_by_like(struct detection *detection, uint32_t cable, uint32_t port)
{
    const struct state *state = detection->own->state;
    struct faster_links links;
    if (!like_links_outrun(&state->like, detection->topology, port, &links) ||
        is_slow_by_design(detection->topology, port, links.best))
        return false;
    char lead[48];
    SAY(lead, "%u %s%s %s ", links.faster, links.on_its_switch ? "sibling" : "like link",
        plural(links.faster), links.faster == 1 ? "is" : "are");
    report_below(detection, cable, links.best, lead, "");
    return true;
}

static bool judge_by_rate(struct detection *detection, uint32_t cable, struct link_rate proper,
                          const char *before, const char *after)
{
    if (!rate_is_below(port_at(detection->topology, cable)->rate, proper))
        return false;
    report_below(detection, cable, proper, before, after);
    return true;
}

/* A cable may hold a link below what its ends enable. But nothing except a plane is built to run on
 * one lane of four, and no cable for FDR ports or later at SDR: links fall back to those. */
static bool judge_by_enabled(struct detection *detection, uint32_t cable, uint32_t peer)
{
    const struct port *near = port_at(detection->topology, cable);
    const struct port *far = port_at(detection->topology, peer);
    const uint8_t speed = SMALLER(near->enabled.speed, far->enabled.speed);
    struct link_rate proper = near->rate;
    if (!near->plane && proper.lanes == 1 && near->enabled.lanes >= 4 && far->enabled.lanes >= 4)
        proper.lanes = 4;
    if (proper.speed == SPEED_SDR && speed >= SPEED_FDR)
        proper.speed = speed;
    return judge_by_rate(detection, cable, proper, "both ends allow ", "");
}

/* Returns whether it is degraded. */
static bool judge(struct detection *detection, uint32_t cable)
{
    const struct port *port = port_at(detection->topology, cable);
    struct port_state *memory = (struct port_state *)detection->own->ports + cable;
    if (memory->best_peer != port->peer || !rate_is_below(port->rate, memory->best_rate)) {
        memory->best_peer = port->peer;
        memory->best_rate = port->rate;
    }
    const struct link_rate expected = expected_rate(detection, cable);
    if (expected.lanes)
        return judge_by_rate(detection, cable, expected, "", " is expected");
    return judge_by_rate(detection, cable, memory->best_rate, "it was ", " before") ||
           judge_by_like(detection, cable, cable) || judge_by_like(detection, cable, port->peer) ||
           judge_by_enabled(detection, cable, port->peer);
}

static void judge_every_cable(struct detection *detection, struct state *state)
{
    const struct topology *topology = detection->topology;
    like_links_count(&state->like, topology);
    state->degraded.count = 0;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (cable_of(topology, port) == port && is_real_cable(topology, port) &&
            judge(detection, port))
            VECTOR_PUSH(&state->degraded, port);
    }
    state->judged_in = detection->topologies;
}

/* No counter bears on this, so the same cables are degraded until the topology changes. */
static void detect_degraded_links(struct detection *detection)
{
    struct state *state = detection->own->state;
    if (state->judged_in != detection->topologies) {
        judge_every_cable(detection, state);
        return;
    }
    for (size_t i = 0; i < state->degraded.count; i++) {
        judge(detection, state->degraded.items[i]);
    }
}

static void archive_rates(struct detection *detection, struct archive *archive)
{
    struct port_state *ports = detection->own->ports;
    struct state *state = detection->own->state;
    const size_t count = detection->topology->ports.count;
    archive_fixed_table(archive, "rates", count);
    ARCHIVE_NUMBER(archive, "best_lanes", ports, best_rate.lanes);
    ARCHIVE_UP_TO(archive, "best_speed", ports, best_rate.speed, SPEED_COUNT - 1);
    ARCHIVE_INDEX(archive, "best_peer", ports, best_peer, count);
    if (archive->loading)
        state->judged_in = 0;
}

static void free_rates(void *state)
{
    like_links_free(&((struct state *)state)->like);
    free(((struct state *)state)->degraded.items);
}

const struct detector degraded_link_detector = {
    .detect = detect_degraded_links,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&degraded_finding),
    .state_size = sizeof(struct state),
    .port_state_size = sizeof(struct port_state),
    .archive = archive_rates,
    .free_state = free_rates,
};
