#include "agent.h"

#include <infiniband/mad.h>

#include "ibtop/source/port_info.h"

enum {
    /* A silent node costs one packet in this many sweeps, so its return shows within three. */
    SWEEPS_BETWEEN_PROBES = 2,
    /* One miss may be lost packets. An answer that was seen to come in time earns one more. */
    MISSES_BEFORE_SLOW = 2,
    /* Of a slow agent, which may first have to work off a backlog. */
    LOSSES_BEFORE_SILENT = 3,
    /* Where half of all requests are lost, this many in a row are lost once in 65,000 times. */
    LOSSES_BEFORE_SILENT_IF_LOSSY = 16,
    PROBES_IF_LOSSY = 4,
    LOSSY_SWEEPS = 30,
    MOST_ROUTES_TRIED = 3,
    /* Four slow readings in a row pace an agent, or two with drops. Two calm ones end that. */
    PACING_STRAIN = 4,
    STRAIN_OF_DROPS = 2,
    RELIEF = 2,
    LONGEST_STRIDE = 4,
    /* A host that stalls delays all that is in flight, and so at least this many agents. */
    DELAYED_TOGETHER = MOST_IN_FLIGHT / DEFAULT_NODE_WINDOW,
    TIMES_SLOWER = 4,
};

#define SLOW_ANSWER (10 * MILLISECOND)

static struct agent *own(struct agents *agents, uint32_t port)
{
    return &agents->items[agents->index_at[port]];
}

static nanoseconds now(const struct agents *agents)
{
    return agents->transport->now(agents->transport->context);
}

static bool is_lossy(const struct agents *agents)
{
    return agents->sweep < agents->lossy_until;
}

/* Returns whether the agent has now lost too many in a row for chance. */
static bool count_loss(const struct agents *agents, struct agent *agent, unsigned limit)
{
    agent->losses = (uint8_t)SMALLER(agent->losses + 1, UINT8_MAX);
    return agent->losses >= (is_lossy(agents) ? LOSSES_BEFORE_SILENT_IF_LOSSY : limit);
}

static void forget(struct agent *agent)
{
    *agent =
        (struct agent){.generation = agent->generation + 1, .in_background = agent->in_background};
}

void agents_adopt(struct agents *agents, const struct topology *topology, enum lid_proof proof)
{
    const struct topology *before = agents->topology;
    const size_t known = agents->count;
    agents->index_at = reallocate(agents->index_at, before->ports.count, topology->ports.count,
                                  sizeof *agents->index_at);
    for (uint32_t port = (uint32_t)before->ports.count; port < topology->ports.count; port++) {
        agents->count += port == agent_first_port(topology, port);
        agents->index_at[port] = (uint32_t)agents->count - 1;
    }
    agents->items = reallocate(agents->items, known, agents->count, sizeof *agents->items);
    for (size_t i = known; i < agents->count; i++)
        agents->items[i] = (struct agent){.generation = 1, .proof = (uint8_t)proof};
    for (uint32_t port = 0; port < before->ports.count; port++) {
        const struct port *was = port_at(before, port), *is = port_at(topology, port);
        struct agent *agent = own(agents, port);
        const bool returned = was->state != LINK_ACTIVE && is->state == LINK_ACTIVE;
        const bool was_away = !agent_is_prompt(agent) || agent->served_in + 1 < agents->sweep;
        if (was->lid != is->lid || (returned && was_away))
            forget(agent);
    }
    agents->topology = topology;
    detours_adopt(&agents->detours, topology);
    FOR_EACH_AGENT (port, topology)
        if (agent_is_quiet(agent_of(agents, port)))
            detours_shun_node(&agents->detours, port_at(topology, port)->node);
}

void agents_free(struct agents *agents)
{
    free(agents->items);
    free(agents->index_at);
    detours_free(&agents->detours);
}

void agents_begin_sweep(struct agents *agents, uint32_t number)
{
    const nanoseconds interval = LARGER(now(agents) - agents->began_at, 1);
    agents->began_at += interval;
    agents->stride = (uint32_t)SMALLER(SLOW_REST / interval, LONGEST_STRIDE);
    agents->sweep = number;
    agents->lids_moved = agents->lids_wrong = false;
    for (struct agent *agent = agents->items; agent < agents->items + agents->count; agent++)
        agent->proof = agent_holds_lid(agent) ? LID_TRUSTED : LID_UNPROVEN;
}

static int slowest_first(const void *left, const void *right)
{
    const nanoseconds first = *(const nanoseconds *)left, second = *(const nanoseconds *)right;
    return ORDER(second, first);
}

/* Only an agent that is far slower than nearly all others is slow: else this host is. */
static nanoseconds slow_answer(const struct agents *agents)
{
    VECTOR(nanoseconds) delays = {0};
    size_t timed = 0;
    for (size_t i = 0; i < agents->count; i++) {
        timed += agents->items[i].fastest > 0;
        if (agents->items[i].fastest > SLOW_ANSWER / TIMES_SLOWER)
            VECTOR_PUSH(&delays, agents->items[i].fastest);
    }
    const size_t few = SMALLER((timed + 2) / 4, DELAYED_TOGETHER);
    nanoseconds limit = SLOW_ANSWER;
    if (delays.count > few) {
        qsort(delays.items, delays.count, sizeof *delays.items, slowest_first);
        limit = TIMES_SLOWER * delays.items[few];
    }
    free(delays.items);
    return limit;
}

static void weigh_strain(const struct agents *agents, struct agent *agent, bool is_slow)
{
    if (agent->dropped || is_slow) {
        const int rise = agent->dropped ? STRAIN_OF_DROPS : 1;
        agent->strain = (uint8_t)SMALLER(agent->strain + rise, PACING_STRAIN);
        agent->pacing = agent->dropped ? PACED_FOR_DROPS : PACED_FOR_DELAY;
    } else {
        agent->strain = agent->state == AGENT_PACED && agent->strain > RELIEF
                            ? (uint8_t)(agent->strain - RELIEF)
                            : 0;
    }
    /* Sweeps that are far apart spare it enough. */
    if (!agent->strain || agents->stride <= 1)
        agent->state = AGENT_ANSWERING;
    else if (agent->strain == PACING_STRAIN)
        agent->state = AGENT_PACED;
}

void agents_set_pace(struct agents *agents)
{
    const nanoseconds limit = slow_answer(agents);
    for (struct agent *agent = agents->items; agent < agents->items + agents->count; agent++) {
        if (agent->fastest && agent_is_prompt(agent) && agent_holds_lid(agent))
            weigh_strain(agents, agent, agent->fastest > limit);
        agent->fastest = 0;
        agent->dropped = false;
    }
}

void agent_note_drops(struct agents *agents, uint32_t port)
{
    own(agents, port)->dropped = true;
}

bool agent_is_linked(const struct agents *agents, uint32_t port)
{
    const struct topology *topology = agents->topology;
    const uint32_t end = agent_end_port(topology, port);
    for (uint32_t other = agent_first_port(topology, port); other < end; other++)
        if (port_at(topology, other)->state == LINK_ACTIVE && port_at(topology, other)->lid)
            return true;
    return false;
}

bool agent_is_late(const struct agents *agents, uint32_t port)
{
    const struct agent *agent = agent_of(agents, port);
    if (agent_is_prompt(agent) && agent->served_in == agents->sweep && agent_holds_lid(agent))
        return false;
    return !agent->was_silent && agent->proof != LID_TAKEN && agent_is_linked(agents, port) &&
           node_is_in_reach(agents->topology, port_at(agents->topology, port)->node);
}

static bool submit_directed(struct agents *agents, struct mad_request request)
{
    struct directed_route route;
    if (!request.route && !detours_route_to(&agents->detours, request.port, &route)) {
        agents->lids_wrong = true; /* it answers at its LID, so the topology is out of date */
        return false;
    }
    request.route = request.route ? request.route : &route;
    return mad_ask(agents->scheduler, &request);
}

static bool submit(struct agents *agents, struct mad_request *request)
{
    struct agent *agent = own(agents, request->port);
    const struct port *port = port_at(agents->topology, request->port);
    request->node = port->node;
    request->port_number = port->number;
    request->port_guid = port->guid;
    if (agent->address.queue_pair && request->attribute->mad_class == MAD_CLASS_PERFORMANCE)
        request->to = agent->address;
    else if (!mad_is_smp(request))
        request->to = (struct mad_address){.queue_pair = 1,
                                           .qkey = IB_DEFAULT_QP1_QKEY,
                                           .service_level = agents->settings->service_level};
    if (!request->to.lid)
        request->to.lid = port->lid;
    if (!(mad_is_smp(request) ? submit_directed(agents, *request)
                              : mad_ask(agents->scheduler, request)))
        return false;
    if (request->priority == MAD_BACKGROUND)
        agent->in_background++;
    return true;
}

bool agent_ask(struct agents *agents, struct mad_request request)
{
    const struct agent *agent = agent_of(agents, request.port);
    if (agent->state == AGENT_SLOW) {
        if (agent->in_background >= agent->slow_window)
            return false;
        request.priority = MAD_BACKGROUND;
        request.patient = true;
    }
    return submit(agents, &request);
}

/* Its answer matters only as a sign of life, so it has no function of its own. */
static void probe(struct agents *agents, struct agent *agent, bool patient)
{
    struct mad_request request = {agent->probe, .port = agent->probe_port,
                                  .priority = MAD_BACKGROUND, .patient = patient};
    if (agent->in_background || agents->sweep < agent->next_probe_in || !submit(agents, &request))
        return;
    const bool in_doubt = agent->state == AGENT_OVERDUE && is_lossy(agents);
    agent->next_probe_in = agents->sweep + (in_doubt ? 1 : SWEEPS_BETWEEN_PROBES);
    for (unsigned sent = 1; in_doubt && sent < PROBES_IF_LOSSY; sent++)
        submit(agents, &request);
}

bool agents_probe_overdue(struct agents *agents)
{
    bool any = false;
    for (struct agent *agent = agents->items; agent < agents->items + agents->count; agent++) {
        if (agent->lost_in != agents->sweep || agent->served_in == agents->sweep)
            continue;
        agent->state = AGENT_OVERDUE;
        agent->losses = 0;
        agent->overdue_in = agent->next_probe_in = agents->sweep;
        agent->misses = (uint8_t)SMALLER(agent->misses + 1, UINT8_MAX);
        probe(agents, agent, true);
        detours_shun_node(&agents->detours, port_at(agents->topology, agent->probe_port)->node);
        any = true;
    }
    return any;
}

static void take_identity(void *context, const struct mad_request *request,
                          const struct mad_answer *answer);
static void take_lid(void *context, const struct mad_request *request,
                     const struct mad_answer *answer);

/* One of the requests without which there are no counters. */
static bool is_vital(const struct mad_request *request)
{
    return request->attribute->counters
               ? counters_asked(request) < CORE_ATTRIBUTES && !request->clears
               : request->attribute == &mad_class_port_info || request->take == take_identity ||
                     request->take == take_lid;
}

static void note_awaited(struct agents *agents, const struct mad_request *request,
                         const struct mad_answer *answer)
{
    struct agent *agent = own(agents, request->port);
    const bool answered = mad_was_answered(answer);
    if (!mad_is_smp(request))
        agent->address = answered ? request->to : (struct mad_address){0};
    if (answered && request->attribute->counters) {
        /* Its other answers have also waited behind each other. */
        const nanoseconds took = LARGER(answer->at - answer->sent, 1);
        agent->fastest = agent->fastest ? SMALLER(agent->fastest, took) : took;
        agent->served_in = agents->sweep;
        agent->misses = 0;
    } else if (!answered) {
        agent->lost_in = agents->sweep;
        /* There is little room for SMPs, so a probe is never one. */
        agent->probe = mad_is_smp(request) ? &mad_class_port_info : request->attribute;
        agent->probe_port = request->port;
    }
}

static void note_background(struct agents *agents, const struct mad_request *request,
                            const struct mad_answer *answer)
{
    struct agent *agent = own(agents, request->port);
    const bool answered = mad_was_answered(answer);
    const bool prompt = !request->patient || answer->at - answer->sent <= agents->settings->timeout;
    switch (agent->state) {
    case AGENT_OVERDUE:
    case AGENT_SILENT:
        if (answered) {
            agent->state =
                agent->misses >= MISSES_BEFORE_SLOW + prompt ? AGENT_SLOW : AGENT_ANSWERING;
            agent->proof = LID_UNPROVEN; /* meanwhile it may have rebooted, or lost its LID */
            agent->slow_window = 1;
            agent->losses = 0;
            agent->rests_until = 0;
        } else if (request->patient && count_loss(agents, agent, 1)) {
            agent->state = AGENT_SILENT;
        }
        break;
    case AGENT_SLOW:
        if (answered && prompt && (request->attribute->counters || !request->take)) {
            agent->state = AGENT_ANSWERING;
            agent->overloaded = false;
        } else if (answered) {
            if (!agent->overloaded && agent->slow_window < agents->settings->node_window)
                agent->slow_window++;
            agent->losses = 0;
        } else if (request->patient) {
            agent->overloaded = true;
            agent->slow_window = 1;
            if (!agent->in_background && count_loss(agents, agent, LOSSES_BEFORE_SILENT))
                agent->state = AGENT_SILENT;
        }
        break;
    default:
        break;
    }
    agent->was_silent |= agent->state == AGENT_SILENT;
}

void agents_observe(void *context, const struct mad_request *request,
                    const struct mad_answer *answer)
{
    struct agents *agents = context;
    if (answer->after_loss)
        agents->lossy_until = agents->sweep + LOSSY_SWEEPS;
    if (request->port == NO_INDEX)
        return;
    struct agent *agent = own(agents, request->port);
    if (request->priority == MAD_BACKGROUND)
        agent->in_background--;
    if (request->route && answer->outcome == MAD_LOST)
        detours_shun_route(&agents->detours, request->route);
    if (!is_vital(request) || answer->outcome == MAD_NO_KEY)
        return;
    if (request->attribute->counters && request->take && mad_was_answered(answer))
        agent->was_silent = false;
    if (request->priority == MAD_BACKGROUND)
        note_background(agents, request, answer);
    else
        note_awaited(agents, request, answer);
}

static void take_capabilities(void *context, const struct mad_request *request,
                              const struct mad_answer *answer);

/* In this order, nodes that are away hold up none of the few SMPs. */
static void go_on(struct agents *agents, uint32_t port)
{
    struct agent *agent = own(agents, port);
    if (!agent_is_introduced(agent)) {
        agent_ask(agents, (struct mad_request){&mad_class_port_info, .take = take_capabilities,
                                               .context = agents, .port = port});
    } else if (!agent_holds_lid(agent)) {
        agent_ask(agents, (struct mad_request){&mad_node_info, .take = take_identity,
                                               .context = agents, .port = port});
    } else if (agent->visited_in != agents->sweep) {
        agent->visited_in = agents->sweep;
        agents->visitor(agents->visitor_context, port);
    }
}

static void take_capabilities(void *context, const struct mad_request *request,
                              const struct mad_answer *answer)
{
    struct agents *agents = context;
    if (answer->outcome != MAD_GOOD && answer->outcome != MAD_UNSUPPORTED)
        return;
    own(agents, request->port)->capabilities =
        answer->outcome == MAD_GOOD ? decode_capabilities(answer->mad) : basic_capabilities();
    if (request->priority != MAD_BACKGROUND)
        go_on(agents, request->port);
}

static void displace(struct agents *agents, struct agent *agent)
{
    agents->lids_moved |= !agent->was_displaced;
    agents->lids_wrong = true;
    forget(agent);
    agent->proof = LID_TAKEN;
    agent->was_displaced = true;
}

/* A cable on the way may have been pulled or moved. A request's tag counts the routes tried. */
static bool try_another_route(struct agents *agents, const struct mad_request *failed)
{
    struct directed_route route;
    struct mad_request request = *failed;
    request.route = &route;
    return ++request.tag < MOST_ROUTES_TRIED && failed->priority != MAD_BACKGROUND &&
           detours_route_to(&agents->detours, request.port, &route) &&
           !directed_routes_equal(&route, failed->route) && agent_ask(agents, request);
}

static void take_identity(void *context, const struct mad_request *request,
                          const struct mad_answer *answer)
{
    struct agents *agents = context;
    const struct port *port = port_at(agents->topology, request->port);
    const struct node *node = node_at(agents->topology, port->node);
    if (answer->outcome == MAD_LOST) {
        agents->lids_wrong |= !try_another_route(agents, request);
    } else if (answer->outcome != MAD_GOOD) {
        return;
    } else if (node_info_is_from(answer->mad, node, port->number)) {
        agent_ask(agents, (struct mad_request){
                              &mad_port_info, request->route, .take = take_lid, .context = agents,
                              .modifier = node->kind == NODE_SWITCH ? 0U : port->number,
                              .port = request->port, .priority = MAD_NEXT});
    } else {
        detours_shun_route(&agents->detours, request->route);
        agents->lids_wrong = true;
        if (!try_another_route(agents, request))
            displace(agents, own(agents, request->port));
    }
}

static void take_lid(void *context, const struct mad_request *request,
                     const struct mad_answer *answer)
{
    struct agents *agents = context;
    struct agent *agent = own(agents, request->port);
    if (answer->outcome != MAD_GOOD)
        return;
    if (port_info_lid(mad_data(answer->mad)) != port_at(agents->topology, request->port)->lid) {
        displace(agents, agent);
        return;
    }
    agent->proof = LID_PROVEN;
    agent->was_displaced = false;
    if (request->priority != MAD_BACKGROUND)
        go_on(agents, request->port);
}

void agent_visit(struct agents *agents, uint32_t port, agent_visitor *visitor, void *context)
{
    struct agent *agent = own(agents, port);
    agents->visitor = visitor;
    agents->visitor_context = context;
    if (agent_is_quiet(agent)) {
        probe(agents, agent, true);
        return;
    }
    if (agent->state == AGENT_PACED && agents->sweep < agent->served_in + agents->stride)
        return;
    if (agent->state == AGENT_SLOW && agent->rests_until) {
        if (now(agents) < agent->rests_until) {
            probe(agents, agent, false); /* it may be prompt again */
            return;
        }
        agent->rests_until = 0;
        agent->proof = LID_UNPROVEN;
    }
    if (agent->proof != LID_TAKEN && agent->proof != LID_DOUBTED)
        go_on(agents, port);
}

void agent_rest(struct agents *agents, uint32_t port)
{
    own(agents, port)->rests_until = now(agents) + SLOW_REST;
}

void agent_doubt(struct agents *agents, uint32_t port)
{
    struct agent *agent = own(agents, port);
    if (agent->proof != LID_TRUSTED && agent->proof != LID_UNPROVEN)
        return;
    agent->proof = LID_DOUBTED;
    agent_ask(agents, (struct mad_request){&mad_node_info, .take = take_identity, .context = agents,
                                           .port = port, .priority = MAD_NEXT});
}

void agents_doubt_all(struct agents *agents)
{
    FOR_EACH_AGENT (port, agents->topology) {
        struct agent *agent = own(agents, port);
        if (agent->visited_in == agents->sweep)
            agent_doubt(agents, port);
        else if (agent->state == AGENT_PACED)
            agent->proof = LID_UNPROVEN;
    }
}

void agent_distrust(struct agents *agents, uint32_t port)
{
    struct agent *agent = own(agents, port);
    agent->state = AGENT_ANSWERING;
    agent->proof = LID_UNPROVEN;
}
