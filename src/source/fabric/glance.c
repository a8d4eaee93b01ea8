/* While a sweep outlasts its interval, the node on screen is read again in each interval. */
#include "state.h"

/* Glances take at most one part in this many of a sweep's time. */
enum { SHARE_OF_THE_TIME = 4 };

#define SHORTEST_PERIOD (200 * MILLISECOND)

/* Some ports of one node. */
struct span {
    uint32_t first, end;
};

static struct span ports_on_screen(const struct topology *topology, const struct interest *interest)
{
    if (interest->node < topology->nodes.count) {
        const struct node *node = node_at(topology, interest->node);
        return (struct span){node->first_port, node->first_port + node->port_count};
    }
    return (struct span){interest->port, interest->port + (interest->port < topology->ports.count)};
}

static void ask_first(struct fabric *fabric, uint32_t port, unsigned topic)
{
    fabric->glance.awaited++;
    pipeline_ask_next(
        fabric->pipeline, port_at(fabric->topology, port)->node,
        (struct request){.port = port, .topic = (uint8_t)topic, .glance = fabric->glance.number});
}

static void ask_agent(struct fabric *fabric, uint32_t first, uint32_t end)
{
    const struct agent *agent = agent_of(fabric, first);
    if (!agent->reading || agent->doubted || agent->muted & CORE_TOPICS)
        return;
    /* No sweep judges these readings, so the LID is proved after them. */
    ask_first(fabric, first, TOPIC_NODE_INFO);
    for (uint32_t port = first; port < end; port++)
        for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
            if (fabric->watches[port].watched && !fabric->watches[port].restarts &&
                agent_fields_used(agent, attribute))
                ask_first(fabric, port, attribute);
}

static void begin(struct fabric *fabric, struct span ports)
{
    struct glance *glance = &fabric->glance;
    glance->number = (uint8_t)(glance->number % UINT8_MAX + 1);
    glance->awaited = 0;
    glance->began = fabric_now(fabric);
    pipeline_prefer(fabric->pipeline, port_at(fabric->topology, ports.first)->node);
    for (uint32_t port = ports.first, end; port < ports.end; port = end) {
        end = SMALLER(agent_end_port(fabric->topology, port), ports.end);
        ask_agent(fabric, port, end);
    }
    glance->sample = glance->awaited ? sample_create(fabric->topology) : NULL;
}

void glance_reset(struct fabric *fabric)
{
    struct glance *glance = &fabric->glance;
    sample_free(glance->sample);
    /* The last sample has just put older readings on screen, so a glance follows it at once. */
    *glance = (struct glance){.number = glance->number,
                              .began = glance->was_shown ? 0 : fabric_now(fabric)};
}

void glance_tend(void *context)
{
    struct fabric *fabric = context;
    const struct onlooker *onlooker = &fabric->settings.onlooker;
    const struct glance *glance = &fabric->glance;
    /* The model learns of a clear only from the whole sample, so it would subtract across one. */
    const bool may_clear = fabric->order || fabric->settings.clear_full;
    if (!onlooker->show || !fabric->sample || may_clear || fabric->sweeps < 2 || glance->sample)
        return;
    struct interest interest;
    const nanoseconds interval = onlooker->look(onlooker->context, &interest);
    const nanoseconds period =
        LARGER(LARGER(interval, SHORTEST_PERIOD), glance->took * SHARE_OF_THE_TIME);
    const struct span ports = ports_on_screen(fabric->topology, &interest);
    if (interval && ports.first < ports.end && fabric_now(fabric) - glance->began >= period)
        begin(fabric, ports);
}

bool glance_wants(const struct fabric *fabric, const struct request *request)
{
    return fabric->glance.sample && request->glance == fabric->glance.number;
}

static bool take_answer(struct fabric *fabric, const struct request *request,
                        const struct answer *answer)
{
    if (answer->verdict != VERDICT_GOOD)
        return false;
    if (request->topic == TOPIC_NODE_INFO)
        return packet_is_from(answer->mad, node_of_port(fabric->topology, request->port),
                              port_at(fabric->topology, request->port)->number);
    const struct reading reading = {
        .at = answer->at,
        .port = request->port,
        .fields = agent_fields_used(agent_of(fabric, request->port), request->topic),
        .attribute = request->topic,
        .kind = READING_VALUES,
    };
    uint64_t values[MOST_FIELDS];
    packet_values(answer->mad, request->topic, reading.fields, values);
    sample_add_reading(fabric->glance.sample, reading, values);
    return reading.fields;
}

void glance_take(struct fabric *fabric, const struct request *request, const struct answer *answer)
{
    struct glance *glance = &fabric->glance;
    if (!glance_wants(fabric, request))
        return;
    const bool good = take_answer(fabric, request, answer);
    if (good && --glance->awaited)
        return;
    if (good)
        fabric->settings.onlooker.show(fabric->settings.onlooker.context, glance->sample);
    else
        sample_free(glance->sample);
    glance->sample = NULL;
    glance->was_shown |= good;
    glance->took = answer->at - glance->began;
}
