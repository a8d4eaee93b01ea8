#include "state.h"

/* Of the links that are down or lead to silence, this many are looked at in each sweep, in turn. */
enum { IDLE_LINKS_PER_SWEEP = 32, MOST_DOUBLINGS = 6 };

void links_suspect(struct fabric *fabric, uint32_t port)
{
    fabric->watches[port].suspect_link = true;
}

static bool can_tell(const struct fabric *fabric, uint32_t port)
{
    return port != NO_INDEX && agent_is_reachable(fabric, port) &&
           agent_of(fabric, port)->verified && !agent_is_silent(agent_of(fabric, port)) &&
           fabric->sweeps >= agent_of(fabric, port)->next_link_check;
}

/* A switch can tell even when the link is down. Returns whether it asked. */
static bool ask_cable(struct fabric *fabric, uint32_t port)
{
    const struct topology *topology = fabric->topology;
    const uint32_t peer = mutual_peer(topology, port);
    if (peer != NO_INDEX && can_tell(fabric, peer) &&
        (!can_tell(fabric, port) || node_of_port(topology, port)->kind != NODE_SWITCH))
        port = peer;
    struct watch *watch = &fabric->watches[port];
    if (!can_tell(fabric, port) || watch->asked & BIT(TOPIC_PORT_INFO))
        return false;
    watch->asked |= (uint16_t)BIT(TOPIC_PORT_INFO);
    const bool needs_masks =
        node_of_port(topology, port)->kind == NODE_SWITCH && !agent_of(fabric, port)->has_masks;
    return ask(fabric, (struct request){
                           .port = port, .topic = TOPIC_PORT_INFO, .of_port_zero = needs_masks});
}

static void ask_idle_links(struct fabric *fabric)
{
    const size_t count = fabric->topology->ports.count;
    unsigned asked = 0;
    for (size_t step = 0; step < count && asked < IDLE_LINKS_PER_SWEEP; step++) {
        const uint32_t port = fabric->link_cursor = (uint32_t)((fabric->link_cursor + 1) % count);
        const bool idle = port_at(fabric->topology, port)->state != LINK_ACTIVE ||
                          agent_is_silent(agent_of(fabric, port));
        if (fabric->watches[port].is_read && idle)
            asked += ask_cable(fabric, port);
    }
}

void links_ask(struct fabric *fabric)
{
    for (uint32_t port = 0; port < fabric->topology->ports.count; port++) {
        struct watch *watch = &fabric->watches[port];
        const struct agent *agent = agent_of(fabric, port);
        const bool fell_silent = watch->is_read && port_is_up(port_at(fabric->topology, port)) &&
                                 agent_is_silent(agent) && !agent->reported_silent;
        if (watch->suspect_link || fell_silent)
            ask_cable(fabric, port);
    }
    ask_idle_links(fabric);
}

static const struct port *port_now(const struct fabric *fabric, uint32_t port)
{
    return port_at(fabric->draft ? fabric->draft : fabric->topology, port);
}

static void change_end(struct fabric *fabric, uint32_t index, const struct port *seen)
{
    struct port port = *port_now(fabric, index);
    const bool returned = port.state != LINK_ACTIVE && seen->state == LINK_ACTIVE;
    port.state = seen->state;
    if (port_is_up(seen)) {
        port.rate = seen->rate;
        port.mtu = seen->mtu;
        port.vl_count = seen->vl_count;
    }
    fabric->watches[index].suspect_link = false;
    if (ports_equal(&port, port_now(fabric, index)))
        return;
    if (!fabric->draft)
        fabric->draft = topology_copy(fabric->topology);
    fabric->draft->ports.items[index] = port;
    fabric->watches[index].has_tick = false;

    /* The cable may lead elsewhere now, and what comes back may have rebooted. */
    struct agent *agent = agent_of(fabric, index);
    fabric->recheck.wanted |= returned;
    if (returned && !(agent->heard & CORE_TOPICS))
        *agent = (struct agent){.probing = agent->probing};
}

static void change_cable(struct fabric *fabric, uint32_t port, const struct port *seen)
{
    const uint32_t peer = port_now(fabric, port)->peer;
    change_end(fabric, port, seen);
    if (peer != NO_INDEX && port_now(fabric, peer)->peer == port)
        change_end(fabric, peer, seen);
}

static void take_port_info(struct fabric *fabric, uint32_t port, uint8_t *info)
{
    const struct node *node = node_of_port(fabric->topology, port);
    struct port seen = *port_now(fabric, port);
    const bool was_fdr10 = seen.rate.speed == SPEED_FDR10;
    port_info_decode(&seen, info,
                     node->kind == NODE_SWITCH ? agent_of(fabric, port)->masks
                                               : port_info_masks(info));
    if (port_is_up(&seen) && seen.rate.speed == SPEED_QDR && !fabric->settings.skip_vendor_info &&
        (was_fdr10 || node->vendor_id == NVIDIA_VENDOR)) {
        seen.rate.speed = was_fdr10 ? SPEED_FDR10 : SPEED_QDR;
        ask(fabric, (struct request){.port = port, .topic = TOPIC_VENDOR_PORT_INFO});
    }
    change_cable(fabric, port, &seen);
}

/* A sweep waits for PortInfo, so an agent that ignores it is left alone for longer each time. */
static void pace_checks(const struct fabric *fabric, struct agent *agent, enum verdict verdict)
{
    if (verdict != VERDICT_LOST) {
        agent->next_link_check = agent->link_checks_lost = 0;
    } else if (agent->next_link_check <= fabric->sweeps) {
        agent->next_link_check = fabric->sweeps + BIT(agent->link_checks_lost);
        if (agent->link_checks_lost < MOST_DOUBLINGS)
            agent->link_checks_lost++;
    }
}

void links_take(struct fabric *fabric, const struct request *request, const struct answer *answer)
{
    if (request->topic == TOPIC_PORT_INFO)
        pace_checks(fabric, agent_of(fabric, request->port), answer->verdict);
    if (answer->verdict != VERDICT_GOOD)
        return;
    uint8_t *data = packet_data(answer->mad);
    if (request->topic == TOPIC_VENDOR_PORT_INFO) {
        struct port seen = *port_now(fabric, request->port);
        seen.rate.speed = port_info_is_fdr10(data) ? SPEED_FDR10 : SPEED_QDR;
        change_cable(fabric, request->port, &seen);
    } else if (request->of_port_zero) {
        agent_of(fabric, request->port)->masks = port_info_masks(data);
        agent_of(fabric, request->port)->has_masks = true;
        ask(fabric, (struct request){.port = request->port, .topic = TOPIC_PORT_INFO});
    } else {
        take_port_info(fabric, request->port, data);
    }
}
