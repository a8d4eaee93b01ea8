#include <infiniband/mad.h>

#include "state.h"

enum {
    MOST_REDIRECTS = 2,
    /* A silent node costs one packet in this many sweeps, so its return shows within three. */
    SWEEPS_BETWEEN_PROBES = 2,
    PROBES_BEFORE_UNSUPPORTED = 3,
    /* Of a switch that has answered in this sweep: one more than are in flight at once. */
    LOSSES_BEFORE_SILENT = 5,
};

#define VITAL_TOPICS (CORE_TOPICS | BIT(TOPIC_CAPABILITIES) | BIT(TOPIC_NODE_INFO))

bool agent_is_reachable(const struct fabric *fabric, uint32_t port)
{
    const struct topology *topology = fabric->topology;
    for (uint32_t other = agent_first_port(topology, port); other < agent_end_port(topology, port);
         other++)
        if (port_at(topology, other)->state == LINK_ACTIVE && port_at(topology, other)->lid)
            return true;
    return false;
}

bool agent_is_silent(const struct agent *agent)
{
    return agent->muted & VITAL_TOPICS && !(agent->heard & VITAL_TOPICS);
}

/* A counter that exists in two widths is read at the wider. */
uint32_t agent_fields_used(const struct agent *agent, enum attribute attribute)
{
    const uint32_t wider = attribute == ATTRIBUTE_COUNTERS ? agent->fields[ATTRIBUTE_EXTENDED] : 0;
    return agent->fields[attribute] & ~wider;
}

uint32_t agent_unsupported(const struct agent *agent)
{
    uint32_t unsupported = 0;
    for (enum attribute attribute = 0; agent->introduced && attribute < ATTRIBUTE_COUNT;
         attribute++)
        if (!agent_fields_used(agent, attribute))
            unsupported |= BIT(attribute);
    return unsupported;
}

void agent_probe(struct fabric *fabric, uint32_t port, unsigned topic)
{
    struct agent *agent = agent_of(fabric, port);
    const bool vital = BIT(topic) & VITAL_TOPICS;
    const bool given_up = !vital && !(agent->ever_heard & BIT(topic)) &&
                          agent->unanswered[topic] >= PROBES_BEFORE_UNSUPPORTED;
    if (agent->probing & BIT(topic) || given_up || (vital && fabric->sweeps < agent->next_probe))
        return;
    if (!ask(fabric, (struct request){.port = port, .topic = (uint8_t)topic, .background = true}))
        return;
    agent->probing |= (uint16_t)BIT(topic);
    if (vital)
        agent->next_probe = fabric->sweeps + SWEEPS_BETWEEN_PROBES;
}

static void ask_or_probe(struct fabric *fabric, uint32_t port, unsigned topic)
{
    struct agent *agent = agent_of(fabric, port);
    if (!(agent->muted & BIT(topic)))
        ask(fabric, (struct request){.port = port, .topic = (uint8_t)topic});
    else /* There is little room for subnet management packets, so a probe is never one. */
        agent_probe(fabric, port, TOPIC_CAPABILITIES);
}

void agent_visit(struct fabric *fabric, uint32_t port)
{
    struct agent *agent = agent_of(fabric, port);
    /* In this order, nodes that are away hold up none of the few subnet management packets. */
    if (!agent->verified || !agent->introduced) {
        ask_or_probe(fabric, port, agent->introduced ? TOPIC_NODE_INFO : TOPIC_CAPABILITIES);
        return;
    }
    agent->reading = true;
    for (uint32_t other = agent_first_port(fabric->topology, port);
         other < agent_end_port(fabric->topology, port); other++)
        for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
            readings_ask(fabric, other, attribute);
}

void agent_doubt(struct fabric *fabric, uint32_t port)
{
    struct agent *agent = agent_of(fabric, port);
    if (agent->doubted || agent->confirmed)
        return;
    agent->doubted = true;
    agent->verified = false;
    pipeline_ask_next(fabric->pipeline, port_at(fabric->topology, port)->node,
                      (struct request){.port = port, .topic = TOPIC_NODE_INFO});
}

/* What has been learnt since the request was queued may make it pointless. */
static bool is_still_wanted(const struct fabric *fabric, const struct request *request)
{
    const struct agent *agent = agent_of(fabric, request->port);
    const bool lacked = request->topic < ATTRIBUTE_COUNT && !agent->fields[request->topic];
    const bool muted = request->topic == TOPIC_PORT_INFO ? fabric->sweeps < agent->next_link_check
                                                         : agent->muted & BIT(request->topic);
    return request->background || (!agent->displaced && (request->clears || !(lacked || muted)));
}

bool agent_prepare(void *context, const struct request *request, uint8_t mad[MAD_BYTES],
                   struct mad_address *to)
{
    const struct fabric *fabric = context;
    const struct agent *agent = agent_of(fabric, request->port);
    const struct port *port = port_at(fabric->topology, request->port);
    if (!is_still_wanted(fabric, request))
        return false;

    prefetch(&fabric->baselines[request->port], sizeof(struct baseline)); /* for the answer */
    __builtin_prefetch(&fabric->watches[request->port]);
    if (request->clears)
        packet_clear(mad, request->topic, port->number, request->clears);
    else
        packet_get(mad, request->topic, request->of_port_zero ? 0 : port->number,
                   fabric->settings.m_key);
    if (is_subnet_topic(request->topic))
        *to = (struct mad_address){0};
    else if (agent->redirect.queue_pair)
        *to = agent->redirect;
    else
        *to = (struct mad_address){.queue_pair = 1,
                                   .qkey = IB_DEFAULT_QP1_QKEY,
                                   .service_level = fabric->settings.service_level};
    if (!to->lid)
        to->lid = port->lid;
    return true;
}

/* Only news has every node asked, and ends the long rest that a flapping link gives discovery. */
static void note_displaced(struct fabric *fabric, struct agent *agent)
{
    if (!agent->was_displaced) {
        fabric->lids_moved = true;
        fabric->recheck.fruitless = 0;
    }
    fabric->recheck.wanted = true;
    *agent = (struct agent){
        .doubted = true, .displaced = true, .was_displaced = true, .probing = agent->probing};
}

static void take_identity(struct fabric *fabric, const struct request *request,
                          const struct answer *answer)
{
    struct agent *agent = agent_of(fabric, request->port);
    if (answer->verdict != VERDICT_GOOD)
        return;
    if (!packet_is_from(answer->mad, node_of_port(fabric->topology, request->port),
                        port_at(fabric->topology, request->port)->number)) {
        note_displaced(fabric, agent);
        return;
    }
    agent->verified = agent->confirmed = true;
    agent->doubted = agent->was_displaced = false;
    if (!agent->reading)
        agent_visit(fabric, request->port);
}

static void take_capabilities(struct fabric *fabric, const struct request *request,
                              const struct answer *answer)
{
    struct agent *agent = agent_of(fabric, request->port);
    if (answer->verdict != VERDICT_GOOD && answer->verdict != VERDICT_UNSUPPORTED)
        return;
    const struct capabilities has =
        answer->verdict == VERDICT_GOOD ? packet_capabilities(answer->mad) : basic_capabilities();
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        const uint32_t optional = has.only_core ? 0 : BIT(attributes[attribute].field_count) - 1;
        agent->fields[attribute] = attribute < CORE_ATTRIBUTES ? has.fields[attribute] : optional;
    }
    agent->unanswered[TOPIC_SAMPLES_CONTROL] = has.only_core ? PROBES_BEFORE_UNSUPPORTED : 0;
    agent->ever_heard &= (uint16_t)~BIT(TOPIC_SAMPLES_CONTROL);
    agent->only_core = has.only_core;
    agent->introduced = true;
    agent_visit(fabric, request->port);
}

/* While it was silent it may have rebooted, or lost its LID. */
static void note_answered(struct agent *agent, const struct request *request)
{
    if (request->background && BIT(request->topic) & VITAL_TOPICS) {
        agent->verified &= !agent_is_silent(agent);
        agent->muted = (uint16_t)(agent->verified ? agent->muted & ~BIT(request->topic) : 0);
        return;
    }
    agent->muted &= (uint16_t)~BIT(request->topic);
    agent->losses = 0;
    agent->heard |= (uint16_t)BIT(request->topic);
    agent->ever_heard |= (uint16_t)BIT(request->topic);
}

/* One lost packet proves nothing. An attribute is given up only if it alone stays unanswered. */
static void note_unanswered(struct agent *agent, const struct request *request)
{
    const unsigned topic = request->topic;
    if (topic > TOPIC_NODE_INFO || request->clears)
        return;
    if (agent->heard & BIT(topic) && ++agent->losses < LOSSES_BEFORE_SILENT)
        return;
    agent->muted |= (uint16_t)BIT(topic);
    if (BIT(topic) & VITAL_TOPICS) {
        agent->redirect = (struct mad_address){0};
        return;
    }
    if (!request->background || !(agent->heard & CORE_TOPICS) || agent->ever_heard & BIT(topic))
        return;
    if (++agent->unanswered[topic] >= PROBES_BEFORE_UNSUPPORTED && topic < ATTRIBUTE_COUNT)
        agent->fields[topic] = 0;
}

static bool follow_redirect(struct fabric *fabric, const struct request *request,
                            const struct answer *answer)
{
    if (answer->verdict != VERDICT_REDIRECT || request->redirects >= MOST_REDIRECTS)
        return false;
    struct request again = *request;
    again.redirects++;
    agent_of(fabric, request->port)->redirect = packet_redirect(answer->mad);
    pipeline_ask_next(fabric->pipeline, port_at(fabric->topology, request->port)->node, again);
    return true;
}

void agent_finish(void *context, const struct request *request, const struct answer *answer)
{
    struct fabric *fabric = context;
    struct agent *agent = agent_of(fabric, request->port);
    if (follow_redirect(fabric, request, answer))
        return;
    if (request->background)
        agent->probing &= (uint16_t)~BIT(request->topic);
    if (answer->verdict == VERDICT_LOST || answer->verdict == VERDICT_BUSY ||
        answer->verdict == VERDICT_REDIRECT)
        note_unanswered(agent, request);
    else
        note_answered(agent, request);

    if (request->topic == TOPIC_SAMPLES_CONTROL)
        details_take_control(fabric, request, answer);
    else if (request->background)
        return; /* nobody knows when it came, so it gives no reading */
    else if (request->clears)
        clearing_take(fabric, request, answer);
    else if (request->topic < ATTRIBUTE_COUNT)
        readings_take(fabric, request, answer);
    else if (request->topic == TOPIC_CAPABILITIES)
        take_capabilities(fabric, request, answer);
    else if (request->topic == TOPIC_NODE_INFO)
        take_identity(fabric, request, answer);
    else
        links_take(fabric, request, answer);
}
