/* Cables that go, come and retrain between discoveries. Only PortInfo's answer changes one. */
#include "ibtop/source/port_info.h"
#include "reader.h"

/* Of each kind of link that gives no sign of a change, this many are looked at in a sweep. */
enum { LINKS_IN_TURN = 32, MOST_DOUBLINGS = 6 };

struct cursors {
    uint32_t idle, uncounted, stopped;
};

struct subnet_agent {
    uint32_t generation;
    struct port_masks masks; /* of a switch's port 0 */
    uint32_t opened_in;      /* the sweep that last asked for that port */
    uint8_t losses;          /* in a row */
    uint32_t next_check_in;
};

static struct subnet_agent *subnet_agent_of(struct client *client, uint32_t port)
{
    const struct agents *agents = client->sweep->agents;
    struct subnet_agent *agent = (struct subnet_agent *)client->agents + agents->index_at[port];
    if (agent->generation != agent_of(agents, port)->generation)
        *agent = (struct subnet_agent){agent_of(agents, port)->generation};
    return agent;
}

static bool can_tell(struct client *client, uint32_t port)
{
    const struct sweep *sweep = client->sweep;
    const struct agent *agent = agent_of(sweep->agents, port);
    return agent_is_prompt(agent) && agent_holds_lid(agent) &&
           sweep->number >= subnet_agent_of(client, port)->next_check_in &&
           agent_is_linked(sweep->agents, port);
}

static bool is_wanted(void *context, const struct mad_request *request)
{
    return can_tell(context, request->port);
}

static const struct port *port_now(const struct sweep *sweep, uint32_t port)
{
    return port_at(sweep->changed ? sweep->changed : sweep->topology, port);
}

static void change_end(struct sweep *sweep, uint32_t index, const struct port *seen)
{
    struct port port = *port_now(sweep, index);
    /* The cable may lead elsewhere now. */
    if (port.state != LINK_ACTIVE && seen->state == LINK_ACTIVE)
        sweep_needs(sweep, DISCOVERY_WANTED);
    port.state = seen->state;
    port.unexplored = false;
    if (port_is_up(seen)) {
        port.cabled = true;
        port.rate = seen->rate;
        port.mtu = seen->mtu;
        port.vl_count = seen->vl_count;
    }
    sweep->ports[index].link_suspect = sweep->ports[index].link_stopped = false;
    if (ports_equal(&port, port_now(sweep, index)))
        return;
    if (!sweep->changed)
        sweep->changed = topology_copy(sweep->topology);
    sweep->changed->ports.items[index] = port;
}

static void change_cable(struct sweep *sweep, uint32_t port, const struct port *seen)
{
    const uint32_t peer = mutual_peer(sweep->topology, port);
    change_end(sweep, port, seen);
    if (peer != NO_INDEX)
        change_end(sweep, peer, seen);
}

static void take_vendor_info(void *context, const struct mad_request *request,
                             const struct mad_answer *answer)
{
    struct sweep *sweep = ((struct client *)context)->sweep;
    if (answer->outcome != MAD_GOOD)
        return;
    struct port seen = *port_now(sweep, request->port);
    seen.rate.speed = port_info_is_fdr10(mad_data(answer->mad)) ? SPEED_FDR10 : SPEED_QDR;
    change_cable(sweep, request->port, &seen);
}

/* A sweep waits for PortInfo, so an agent that ignores it is left alone for longer each time. */
static bool note_outcome(struct client *client, uint32_t port, const struct mad_answer *answer)
{
    struct subnet_agent *agent = subnet_agent_of(client, port);
    if (answer->outcome != MAD_LOST) {
        agent->next_check_in = agent->losses = 0;
    } else if (agent->next_check_in <= client->sweep->number) {
        agent->next_check_in = client->sweep->number + BIT(agent->losses);
        agent->losses = (uint8_t)SMALLER(agent->losses + 1, MOST_DOUBLINGS);
    }
    return answer->outcome == MAD_GOOD;
}

/* Cables on the way may have moved. Only the LID tells whose answer it is. */
static bool is_from_agent(struct sweep *sweep, const struct mad_request *request, uint8_t *info)
{
    if (port_info_lid(info) == port_at(sweep->topology, request->port)->lid)
        return true;
    detours_shun_route(&sweep->agents->detours, request->route);
    sweep_needs(sweep, DISCOVERY_WANTED);
    return false;
}

static void take_port_info(void *context, const struct mad_request *request,
                           const struct mad_answer *answer)
{
    struct client *client = context;
    struct sweep *sweep = client->sweep;
    const uint32_t port = request->port;
    if (!note_outcome(client, port, answer))
        return;
    uint8_t *info = mad_data(answer->mad);
    if (!is_switch_port(sweep->topology, port) && !is_from_agent(sweep, request, info))
        return;
    struct port seen = *port_now(sweep, port);
    const bool was_fdr10 = seen.rate.speed == SPEED_FDR10;
    port_info_decode(&seen, info,
                     is_switch_port(sweep->topology, port) ? subnet_agent_of(client, port)->masks
                                                           : port_info_masks(info));
    if (port_is_up(&seen) && seen.rate.speed == SPEED_QDR && !sweep->settings->skip_vendor_info &&
        (was_fdr10 || node_of_port(sweep->topology, port)->vendor_id == NVIDIA_VENDOR)) {
        seen.rate.speed = was_fdr10 ? SPEED_FDR10 : SPEED_QDR;
        agent_ask(sweep->agents, (struct mad_request){
                                     &mad_vendor_port_info, request->route, .modifier = seen.number,
                                     .take = take_vendor_info, .context = client, .port = port});
    }
    change_cable(sweep, port, &seen);
}

static void ask_port_info(struct client *client, uint32_t port, const struct directed_route *route)
{
    agent_ask(client->sweep->agents,
              (struct mad_request){
                  &mad_port_info, route, .modifier = port_at(client->sweep->topology, port)->number,
                  .take = take_port_info, .is_wanted = is_wanted, .context = client, .port = port});
}

/* Port 0 shows that the route leads to this switch. Its other ports are then asked the same way. */
static void take_masks(void *context, const struct mad_request *request,
                       const struct mad_answer *answer)
{
    struct client *client = context;
    struct sweep *sweep = client->sweep;
    const uint32_t *asked_in = client->ports;
    if (!note_outcome(client, request->port, answer) ||
        !is_from_agent(sweep, request, mad_data(answer->mad)))
        return;
    subnet_agent_of(client, request->port)->masks = port_info_masks(mad_data(answer->mad));
    FOR_EACH_PORT (port, sweep->topology, request->node)
        if (asked_in[port] == sweep->number)
            ask_port_info(client, port, request->route);
}

/* A switch can tell even when the link is down. Returns whether it asked. */
static bool ask_cable(struct client *client, uint32_t port)
{
    const struct sweep *sweep = client->sweep;
    uint32_t *asked_in = client->ports;
    const uint32_t peer = mutual_peer(sweep->topology, port);
    if (peer != NO_INDEX && can_tell(client, peer) &&
        (!can_tell(client, port) || !is_switch_port(sweep->topology, port)))
        port = peer;
    if (!can_tell(client, port) || asked_in[port] == sweep->number)
        return false;
    asked_in[port] = sweep->number;
    struct subnet_agent *agent = subnet_agent_of(client, port);
    if (!is_switch_port(sweep->topology, port))
        ask_port_info(client, port, NULL);
    else if (agent->opened_in != sweep->number)
        agent_ask(sweep->agents,
                  (struct mad_request){&mad_port_info, .take = take_masks, .is_wanted = is_wanted,
                                       .context = client, .port = port});
    agent->opened_in = sweep->number;
    return true;
}

static bool is_idle(const struct sweep *sweep, uint32_t port)
{
    return port_at(sweep->topology, port)->state != LINK_ACTIVE ||
           agent_is_quiet(agent_of(sweep->agents, port));
}

static bool is_uncounted(const struct sweep *sweep, uint32_t port)
{
    return sweep->ports[port].link_uncounted;
}

/* Not every way down is sure to be counted. An adapter would show it by its silence. */
static bool has_stopped(const struct sweep *sweep, uint32_t port)
{
    return sweep->ports[port].link_stopped && is_trunk_port(sweep->topology, port) &&
           !sweep->ports[port_at(sweep->topology, port)->peer].receives;
}

static void ask_in_turn(struct client *client, uint32_t *cursor,
                        bool (*qualifies)(const struct sweep *sweep, uint32_t port))
{
    const struct sweep *sweep = client->sweep;
    const size_t count = sweep->topology->ports.count;
    unsigned asked = 0;
    for (size_t step = 0; step < count && asked < LINKS_IN_TURN; step++) {
        const uint32_t port = *cursor = *cursor + 1 < count ? *cursor + 1 : 0;
        if (sweep->ports[port].is_read && qualifies(sweep, port))
            asked += ask_cable(client, port);
    }
}

static void ask_links(struct client *client)
{
    struct cursors *cursors = client->own;
    const struct sweep *sweep = client->sweep;
    /* The few ports of --node are quickly checked against a cache, the free ones too. */
    const bool checks_cache =
        sweep->number == 1 && sweep->topology->basis == BASIS_CACHE && sweep->settings->node_count;
    for (uint32_t port = 0; port < sweep->topology->ports.count; port++)
        if (sweep->ports[port].link_suspect)
            detours_shun_link(&sweep->agents->detours, port);
    for (uint32_t port = 0; port < sweep->topology->ports.count; port++) {
        struct port_notes *notes = &sweep->ports[port];
        const bool fell_quiet = notes->is_read &&
                                agent_of(sweep->agents, port)->overdue_in == sweep->number &&
                                port_is_up(port_at(sweep->topology, port));
        notes->link_suspect |= checks_cache && notes->chosen;
        if (notes->link_suspect || fell_quiet)
            ask_cable(client, port);
    }
    ask_in_turn(client, &cursors->idle, is_idle);
    ask_in_turn(client, &cursors->uncounted, is_uncounted);
    ask_in_turn(client, &cursors->stopped, has_stopped);
}

const struct reader links_reader = {
    .own_size = sizeof(struct cursors),
    .port_size = sizeof(uint32_t), /* the sweep that last asked it */
    .agent_size = sizeof(struct subnet_agent),
    .stages = {[STAGE_FOLLOW] = ask_links},
};
