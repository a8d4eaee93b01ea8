/* The counters of every port in every sweep, and then the optional attributes of a few. */
#include "details.h"
#include "reader.h"
#include "support.h"

enum { SWEEPS_REMEMBERED = 2 };

struct counted_port {
    uint32_t asked, answered; /* attributes, in this sweep */
    struct rises rises;       /* likewise */
    uint32_t detailed_in;     /* the last sweep that read optional attributes */
    uint8_t tick;
    bool has_tick;
    bool answered_late; /* for its last data counters */
    struct baseline baseline;
};

struct performance_agent {
    struct support support;
    uint32_t generation;
    uint32_t slow_step; /* of a pass over a slow agent: a port and a core attribute */
};

static struct counted_port *counted(const struct client *client, uint32_t port)
{
    return (struct counted_port *)client->ports + port;
}

static struct performance_agent *performance_agent_of(const struct client *client, uint32_t port)
{
    return (struct performance_agent *)client->agents + client->sweep->agents->index_at[port];
}

static struct support *support_of(const struct client *client, uint32_t port)
{
    return &performance_agent_of(client, port)->support;
}

/* What its support says is of the device that holds the LID now. */
static bool is_current(const struct client *client, uint32_t port)
{
    return performance_agent_of(client, port)->generation ==
           agent_of(client->sweep->agents, port)->generation;
}

static void react(struct client *client, const struct reading *reading,
                  const uint64_t values[MOST_FIELDS], bool in_background)
{
    struct sweep *sweep = client->sweep;
    struct counted_port *port = counted(client, reading->port);
    struct port_notes *notes = &sweep->ports[reading->port];
    const unsigned signs = baseline_advance(
        &port->baseline, port_at(sweep->topology, reading->port), reading, values, &port->rises);
    notes->link_suspect |= (signs & SHOWS_LINK_CHANGE) != 0;
    notes->link_dropped |= (signs & SHOWS_LINK_DROP) != 0;
    notes->erred |= (signs & SHOWS_NEW_ERRORS) != 0;
    notes->link_uncounted = port->baseline.link_downed_is_full;
    notes->link_stopped = !port->baseline.was_receiving && (notes->receives || notes->link_stopped);
    notes->receives = port->baseline.was_receiving;
    if (reading->fields & BIT(XMIT_DATA))
        port->answered_late =
            in_background && sweep_now(sweep) - reading->at > sweep->settings->timeout;
    if (signs & SHOWS_DROPPED_MADS)
        agent_note_drops(sweep->agents, reading->port);
    if (signs & SHOWS_LINK_DROP)
        sweep_needs(sweep, DISCOVERY_WANTED); /* the cable may have been moved */
    /*
     * New errors send someone to a cable, so they must be this port's. A slow agent could not prove
     * that within the sweep, and does so before each pass.
     */
    if (signs & SHOWS_OTHER_PORT || (signs & SHOWS_NEW_ERRORS && !in_background))
        agent_doubt(sweep->agents, reading->port);
}

static void add_reading(struct client *client, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    struct sweep *sweep = client->sweep;
    struct port_notes *notes = &sweep->ports[request->port];
    const enum attribute attribute = counters_asked(request);
    const bool in_background = request->priority == MAD_BACKGROUND;
    const nanoseconds at = in_background ? answer->sent : answer->at;
    const struct reading reading = {
        .at = at - at % MICROSECOND,
        .port = request->port,
        .fields = support_fields(support_of(client, request->port), attribute),
        .attribute = (uint8_t)attribute,
        .kind = notes->restart & BIT(attribute) ? READING_RESTART : READING_VALUES,
    };
    if (!reading.fields)
        return;
    uint64_t values[MOST_FIELDS];
    decode_counters(answer->mad, attribute, reading.fields, values);
    sample_add_reading(sweep->sample, reading, values);
    counted(client, request->port)->answered |= BIT(attribute);
    notes->restart &= ~BIT(attribute);
    notes->unread &= ~BIT(attribute);
    if (attribute < CORE_ATTRIBUTES)
        react(client, &reading, values, in_background);
    if (sweep->follow && !in_background)
        sweep->follow(sweep->follower, (uint32_t)sweep->sample->readings.count - 1, values);
}

static void take_counters(void *context, const struct mad_request *request,
                          const struct mad_answer *answer)
{
    struct client *client = context;
    const enum attribute attribute = counters_asked(request);
    if (!is_current(client, request->port))
        return;
    support_note(support_of(client, request->port), attribute, answer, false);
    if (answer->outcome == MAD_GOOD)
        add_reading(client, request, answer);
    else if (mad_was_answered(answer) && attribute < CORE_ATTRIBUTES)
        agent_doubt(client->sweep->agents, request->port);
}

/* Nobody knows when this answer came, so it gives no reading. */
static void take_probe(void *context, const struct mad_request *request,
                       const struct mad_answer *answer)
{
    support_note(support_of(context, request->port), counters_asked(request), answer, true);
}

/* What has been learnt since the request was queued may make it pointless. */
static bool is_wanted(void *context, const struct mad_request *request)
{
    const struct support *support = support_of(context, request->port);
    const unsigned attribute = request->tag;
    return is_current(context, request->port) && !(support->muted & BIT(attribute)) &&
           (attribute == SAMPLES_CONTROL || support->fields[attribute]);
}

static uint64_t model_key(const struct sweep *sweep, uint32_t port)
{
    const struct node *node = node_of_port(sweep->topology, port);
    return (uint64_t)node->vendor_id << 16 | node->device_id;
}

static void take_control(void *context, const struct mad_request *request,
                         const struct mad_answer *answer)
{
    struct client *client = context;
    struct support *support = support_of(client, request->port);
    support_note(support, SAMPLES_CONTROL, answer, request->priority == MAD_BACKGROUND);
    if (answer->outcome != MAD_GOOD)
        return;
    const struct samples_control control = decode_samples_control(answer->mad);
    counted(client, request->port)->tick = control.tick;
    counted(client, request->port)->has_tick = true;
    support_take_options(support, &control);
    index_map_put(client->own, model_key(client->sweep, request->port), 0);
}

/* Once a sweep, and only for what the agent has. Returns whether it had not asked yet. */
static bool ask(struct client *client, uint32_t port, unsigned attribute, bool awaited)
{
    struct sweep *sweep = client->sweep;
    struct support *support = support_of(client, port);
    const bool control = attribute == SAMPLES_CONTROL;
    if (counted(client, port)->asked & BIT(attribute) ||
        (!control && !support_fields(support, attribute)))
        return false;
    counted(client, port)->asked |= BIT(attribute);
    sweep->ports[port].unread |= BIT(attribute) & (CORE_SET | support->ever_heard);
    struct mad_request request = {control ? &mad_samples_control : mad_counters(attribute),
                                  .context = client, .port = port, .tag = attribute};
    if (awaited && !(support->muted & BIT(attribute))) {
        request.take = control ? take_control : take_counters;
        request.is_wanted = is_wanted;
        agent_ask(sweep->agents, request);
    } else if (support_may_probe(support, attribute)) {
        request.take = control ? take_control : take_probe;
        request.priority = MAD_BACKGROUND;
        support->probing |= agent_ask(sweep->agents, request) ? BIT(attribute) : 0;
    }
    return true;
}

/* Where one of two answers is late, too short a time between them would give a wrong rate. */
static bool was_read_lately(const struct client *client, uint32_t port)
{
    const struct baseline *baseline = &counted(client, port)->baseline;
    return baseline->seen & BIT(XMIT_DATA) &&
           sweep_now(client->sweep) - baseline->data_at < SLOW_REST;
}

static bool is_resting(const struct client *client, uint32_t port)
{
    return counted(client, port)->answered_late && !client->sweep->order &&
           was_read_lately(client, port);
}

/* Goes on with the pass for as long as the agent has room. */
static void read_slowly(struct client *client, uint32_t first, uint32_t end)
{
    struct sweep *sweep = client->sweep;
    struct performance_agent *agent = performance_agent_of(client, first);
    for (; agent->slow_step < (end - first) * CORE_ATTRIBUTES; agent->slow_step++) {
        const uint32_t port = first + agent->slow_step / CORE_ATTRIBUTES;
        const enum attribute attribute = agent->slow_step % CORE_ATTRIBUTES;
        if (sweep->ports[port].is_read && support_fields(&agent->support, attribute) &&
            !was_read_lately(client, port) &&
            !agent_ask(sweep->agents,
                       (struct mad_request){mad_counters(attribute), .take = take_counters,
                                            .context = client, .port = port}))
            return;
    }
    agent->slow_step = 0;
    agent_rest(sweep->agents, first);
}

static void read_agent(void *context, uint32_t any_port)
{
    struct client *client = context;
    const struct sweep *sweep = client->sweep;
    const struct agent *agent = agent_of(sweep->agents, any_port);
    const uint32_t first = agent_first_port(sweep->topology, any_port);
    const uint32_t end = agent_end_port(sweep->topology, any_port);
    if (!is_current(client, first))
        *performance_agent_of(client, first) =
            (struct performance_agent){support_from(&agent->capabilities), agent->generation};
    if (agent->state == AGENT_SLOW) {
        read_slowly(client, first, end);
        return;
    }
    if (sweep->order)
        support_of(client, first)->muted = 0;
    support_begin_sweep(support_of(client, first));
    for (uint32_t port = first; port < end; port++)
        if (sweep->ports[port].is_read && !is_resting(client, port))
            for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
                ask(client, port, attribute, true);
}

static uint32_t first_port_to_read(const struct sweep *sweep, uint32_t first)
{
    const uint32_t end = agent_end_port(sweep->topology, first);
    for (uint32_t port = first; port < end; port++)
        if (sweep->ports[port].is_read)
            return port;
    return NO_INDEX;
}

static void visit_answering(struct client *client, bool switches, index_list *others)
{
    struct sweep *sweep = client->sweep;
    FOR_EACH_AGENT (first, sweep->topology) {
        if (is_switch_port(sweep->topology, first) != switches)
            continue;
        const uint32_t port = first_port_to_read(sweep, first);
        if (port == NO_INDEX || !agent_is_linked(sweep->agents, port))
            continue;
        if (agent_is_prompt(agent_of(sweep->agents, port)))
            agent_visit(sweep->agents, port, read_agent, client);
        else
            VECTOR_PUSH(others, port);
    }
}

static void ask_core(struct client *client)
{
    index_list others = {0};
    /* Switches have most to answer, and can do so while the adapters prove their LIDs. */
    visit_answering(client, true, &others);
    visit_answering(client, false, &others);
    /* Room in the background is short when many nodes are silent, so they take turns. */
    const size_t turn = (size_t)client->sweep->number * MOST_IN_BACKGROUND;
    for (size_t i = 0; i < others.count; i++)
        agent_visit(client->sweep->agents, others.items[(i + turn) % others.count], read_agent,
                    client);
    free(others.items);
}

/* Some agents never answer, so a sweep waits for this only once one of that model has. */
static bool ask_control(struct client *client, uint32_t port)
{
    const struct support *support = support_of(client, port);
    if (counted(client, port)->has_tick && support->ever_heard & BIT(SAMPLES_CONTROL))
        return false;
    const bool awaited = index_map_get(client->own, model_key(client->sweep, port)) != NO_INDEX &&
                         !(support->muted & BIT(SAMPLES_CONTROL)) &&
                         !support->ignored[SAMPLES_CONTROL];
    return ask(client, port, SAMPLES_CONTROL, awaited) && awaited;
}

static unsigned ask_details_of(void *context, uint32_t index, uint32_t wanted)
{
    struct client *client = context;
    struct counted_port *port = counted(client, index);
    const struct agent *agent = agent_of(client->sweep->agents, index);
    if (!(port->answered & CORE_SET) || !agent_holds_lid(agent) || !agent_is_prompt(agent))
        return 0;
    /* Its option mask tells which of the answers mean something, and is the same for every port. */
    const bool needs_mask =
        wanted && !(support_of(client, index)->ever_heard & BIT(SAMPLES_CONTROL));
    unsigned requests = needs_mask || port->rises.wait > 0 ? ask_control(client, index) : 0;
    FOR_EACH_BIT (attribute, wanted)
        requests += ask(client, index, attribute, true);
    if (wanted)
        port->detailed_in = client->sweep->number;
    return requests;
}

static void ask_details(struct client *client)
{
    const struct sweep *sweep = client->sweep;
    const struct detail_asker asker = {ask_details_of, client};
    moving_ports moving = {0};
    size_t ports_read = 0;
    details_ask_shown(sweep->topology, sweep->interest, asker);
    for (uint32_t index = 0; index < sweep->topology->ports.count; index++) {
        const struct counted_port *port = counted(client, index);
        ports_read += sweep->ports[index].is_read;
        if (sweep->ports[index].wanted)
            ask_details_of(client, index, sweep->ports[index].wanted);
        if (port->rises.wait + port->rises.errors + port->rises.discards > 0)
            VECTOR_PUSH(&moving, (struct moving_port){index, port->rises,
                                                      port->detailed_in &&
                                                          port->detailed_in + SWEEPS_REMEMBERED >=
                                                              sweep->number});
    }
    details_ask_moving(&moving, ports_read, asker);
    free(moving.items);
}

/* Drops the readings of agents that have not proven their LID, and follows what was cleared. */
static void settle_readings(struct client *client)
{
    const struct sweep *sweep = client->sweep;
    struct sample *sample = sweep->sample;
    size_t kept = 0;
    for (size_t i = 0; i < sample->readings.count; i++) {
        const struct reading reading = sample->readings.items[i];
        if (reading.kind == READING_CLEARED)
            baseline_clear(&counted(client, reading.port)->baseline, &reading);
        if (agent_holds_lid(agent_of(sweep->agents, reading.port)))
            sample->readings.items[kept++] = reading;
        else if (reading.kind != READING_VALUES)
            sweep->ports[reading.port].restart |= BIT(reading.attribute);
    }
    sample->readings.count = kept;
}

static void end(struct client *client)
{
    const struct sweep *sweep = client->sweep;
    settle_readings(client);
    agents_set_pace(sweep->agents);
    FOR_EACH_AGENT (first, sweep->topology) {
        const uint32_t lacking =
            is_current(client, first) ? support_lacking(support_of(client, first)) : 0;
        const bool late = agent_is_late(sweep->agents, first);
        const struct agent *agent = agent_of(sweep->agents, first);
        const bool paced = agent->state == AGENT_PACED && agent_is_linked(sweep->agents, first);
        const uint32_t end_port = agent_end_port(sweep->topology, first);
        for (uint32_t index = first; index < end_port; index++) {
            struct counted_port *port = counted(client, index);
            const struct port_notes *notes = &sweep->ports[index];
            const bool rests = agent_is_prompt(agent) && is_resting(client, index);
            sweep->sample->facts[index] = (struct port_facts){
                .unsupported = lacking,
                .tick = port->has_tick ? port->tick : 0,
                .has_tick = port->has_tick,
                .watched = notes->is_read && notes->chosen,
                .far_end =
                    notes->is_read ? !notes->chosen : notes->chosen && sweep->settings->node_count,
                .slow = notes->is_read && (late || rests),
                .pacing = notes->is_read && paced ? agent->pacing & 3U : NOT_PACED,
            };
            port->asked = port->answered = 0;
            port->rises = (struct rises){0};
        }
    }
}

/* The tick may depend on the rate. */
static void adopt(struct client *client, const struct topology *before)
{
    for (uint32_t port = 0; port < before->ports.count; port++) {
        const struct port *was = port_at(before, port),
                          *is = port_at(client->sweep->topology, port);
        if (was->state != is->state || !link_rates_equal(was->rate, is->rate))
            counted(client, port)->has_tick = false;
    }
}

static void close_counters(struct client *client)
{
    index_map_free(client->own);
}

const struct reader counters_reader = {
    .own_size = sizeof(struct index_map), /* the models known to answer PortSamplesControl */
    .port_size = sizeof(struct counted_port),
    .agent_size = sizeof(struct performance_agent),
    .adopt = adopt,
    .stages = {[STAGE_CORE] = ask_core, [STAGE_FOLLOW] = ask_details, [STAGE_END] = end},
    .close = close_counters,
};
