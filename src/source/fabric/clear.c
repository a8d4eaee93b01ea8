/* The only code that asks for a Set: to clear counters that have just been read. */
#include <syslog.h>
#include <unistd.h>

#include "reader.h"

/* Of a port that is to be cleared. */
struct clearing {
    bool was_read;
    uint8_t failure;   /* enum clear_outcome */
    uint32_t lanes_in; /* the last sweep that was to clear its lane wait */
};

static struct clearing *clearing_at(const struct client *client, uint32_t port)
{
    return (struct clearing *)client->ports + port;
}

static uint32_t nearly_full_fields(const struct reading *reading,
                                   const uint64_t values[MOST_FIELDS])
{
    uint32_t fields = 0;
    FOR_EACH_BIT (field, reading->fields)
        if (counter_is_nearly_full(values[field],
                                   attributes[reading->attribute].fields[field].bits))
            fields |= BIT(field);
    return fields;
}

/* The request's tag is the index of the reading that led to it. */
static const struct reading *reading_behind(const struct sweep *sweep,
                                            const struct mad_request *request)
{
    return &sweep->sample->readings.items[request->tag];
}

/*
 * The fields that did not fall, by the new values that the answer to a Set holds. `held` gets those
 * that could have. A narrow lane counter can refill even before that answer, and proves nothing.
 */
static uint32_t fields_kept(const struct sweep *sweep, const struct mad_request *request,
                            uint8_t *mad, uint32_t *held)
{
    const struct reading *reading = reading_behind(sweep, request);
    const uint64_t *before = sweep->sample->values.items + reading->first_value;
    uint64_t after[MOST_FIELDS];
    uint32_t kept = 0;
    decode_counters(mad, reading->attribute, reading->fields, after);
    FOR_EACH_BIT (field, reading->fields) {
        const uint64_t was = *before++;
        const enum counter counter = attributes[reading->attribute].fields[field].counter;
        const bool refills = counter >= CORE_COUNTERS && counters[counter].group != GROUP_ERRORS;
        if (request->clears & BIT(field) && was && !refills) {
            *held |= BIT(field);
            kept |= after[field] >= was ? BIT(field) : 0;
        }
    }
    return kept;
}

/* Where it is not sure what was cleared, the next reading cannot be compared with the last. */
static bool surely_cleared(struct client *client, const struct mad_request *request,
                           const struct mad_answer *answer)
{
    const struct sweep *sweep = client->sweep;
    const enum attribute attribute = counters_asked(request);
    const bool accepted = answer->outcome == MAD_GOOD;
    uint32_t held = 0;
    const uint32_t kept = accepted && reading_behind(sweep, request)->attribute == attribute
                              ? fields_kept(sweep, request, answer->mad, &held)
                              : 0;
    if (!accepted || (kept && kept == held))
        clearing_at(client, request->port)->failure =
            answer->outcome == MAD_LOST ? CLEAR_NO_ANSWER : CLEAR_REFUSED;
    /* The mlx5 driver answers this Get from its own counters, and passes the Set to firmware. */
    const bool unsure = kept || (attribute == ATTRIBUTE_EXTENDED &&
                                 agent_of(sweep->agents, request->port)->capabilities.only_core);
    if (unsure || answer->outcome == MAD_LOST)
        sweep->ports[request->port].restart |= BIT(attribute);
    return accepted && !unsure;
}

static bool is_wanted(void *context, const struct mad_request *request)
{
    const struct client *client = context;
    return agent_of(client->sweep->agents, request->port)->proof != LID_TAKEN;
}

static void take_answer(void *context, const struct mad_request *request,
                        const struct mad_answer *answer);

static void send_clear(struct client *client, uint32_t reading, enum attribute attribute,
                       uint32_t fields)
{
    struct sweep *sweep = client->sweep;
    if (fields && !sweep->settings->readonly)
        agent_ask(sweep->agents, (struct mad_request){
                                     mad_counters(attribute), .clears = fields, .take = take_answer,
                                     .is_wanted = is_wanted, .context = client,
                                     .port = sweep->sample->readings.items[reading].port,
                                     .tag = reading, .priority = MAD_NEXT});
}

static void take_answer(void *context, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    struct client *client = context;
    struct sweep *sweep = client->sweep;
    const struct reading *read = reading_behind(sweep, request);
    const bool sure = surely_cleared(client, request, answer);
    if (read->attribute != counters_asked(request)) {
        send_clear(client, request->tag, read->attribute,
                   attribute_fields_in(read->attribute, sweep->order->groups) & read->fields);
    } else if (sure) {
        const struct reading cleared = {
            .at = answer->at - answer->at % MICROSECOND,
            .port = request->port,
            .fields = request->clears & read->fields,
            .attribute = read->attribute,
            .kind = READING_CLEARED,
        };
        sample_add_reading(sweep->sample, cleared, NULL);
    }
}

/* Lanes that have not waited need no Set. */
static uint32_t lanes_to_clear(const struct client *client, const struct reading *reading,
                               const uint64_t values[MOST_FIELDS])
{
    const struct sweep *sweep = client->sweep;
    const atomic_bool *withdrawn = sweep->settings->lanes_withdrawn;
    uint32_t fields = 0;
    if (reading->attribute == ATTRIBUTE_VL_WAIT && !(withdrawn && atomic_load(withdrawn)) &&
        clearing_at(client, reading->port)->lanes_in == sweep->number &&
        agent_holds_lid(agent_of(sweep->agents, reading->port)))
        FOR_EACH_BIT (field, reading->fields)
            fields |= values[field] ? BIT(field) : 0;
    return fields;
}

/* A Set follows its Get at once, so that next to nothing is counted unseen in between. */
static void follow(struct client *client, uint32_t index, const uint64_t values[MOST_FIELDS])
{
    const struct sweep *sweep = client->sweep;
    const struct reading *reading = &sweep->sample->readings.items[index];
    const struct clear_order *order = sweep->order;
    const bool ordered = order && clear_order_covers(order, reading->port);
    const uint32_t full = nearly_full_fields(reading, values);
    uint32_t fields = sweep->settings->clear_full && sweep->ports[reading->port].chosen ? full : 0;
    fields |= lanes_to_clear(client, reading, values);
    if (ordered)
        fields |= attribute_fields_in(reading->attribute, order->groups) &
                  (order->only_full ? full : reading->fields);
    clearing_at(client, reading->port)->was_read = true;

    /*
     * Other tools read the narrow counters, even where ibtop does not. Some hardware has one
     * counter behind both widths, so the order is: read the wide, clear the narrow, clear the wide.
     */
    const bool both_widths =
        ordered && !order->only_full && reading->attribute == ATTRIBUTE_EXTENDED;
    const struct capabilities *has = &agent_of(sweep->agents, reading->port)->capabilities;
    const uint32_t narrow = both_widths ? fields & has->fields[ATTRIBUTE_COUNTERS] : 0;
    if (narrow)
        send_clear(client, index, ATTRIBUTE_COUNTERS, narrow);
    else
        send_clear(client, index, reading->attribute, fields);
}

/* An agent that is slow or silent is not asked. The others first prove their LIDs. */
static void choose_lane_ports(struct client *client)
{
    const struct sweep *sweep = client->sweep;
    const struct interest *interest = sweep->interest;
    const bool clears = interest->clears_lanes && !sweep->settings->readonly;
    bool *was_clearing = client->own;
    if (clears != *was_clearing)
        syslog(LOG_NOTICE, "uid %u %s clearing the lane wait counters of the ports on screen",
               getuid(), clears ? "began" : "stopped");
    *was_clearing = clears;
    for (uint32_t i = 0; clears && i < interest->lane_port_count; i++) {
        const uint32_t port = interest->lane_ports[i];
        if (port < sweep->topology->ports.count && sweep->ports[port].chosen &&
            agent_of(sweep->agents, port)->state == AGENT_ANSWERING) {
            clearing_at(client, port)->lanes_in = sweep->number;
            agent_distrust(sweep->agents, port);
        }
    }
}

static void begin(struct client *client)
{
    struct sweep *sweep = client->sweep;
    choose_lane_ports(client);
    if (sweep->order || sweep->settings->clear_full || sweep->interest->clears_lanes) {
        sweep->follow = follow;
        sweep->follower = client;
    }
    if (!sweep->order)
        return;
    uint32_t wanted = 0;
    FOR_EACH_BIT (attribute, OPTIONAL_ATTRIBUTES)
        wanted |= attribute_fields_in(attribute, sweep->order->groups) ? BIT(attribute) : 0;
    for (size_t i = 0; i < sweep->order->ports.count; i++) {
        const uint32_t port = sweep->order->ports.items[i];
        *clearing_at(client, port) =
            (struct clearing){.lanes_in = clearing_at(client, port)->lanes_in};
        sweep->ports[port].wanted = wanted;
        agent_distrust(sweep->agents, port); /* nothing is cleared at a LID not just proven */
    }
}

static enum clear_outcome outcome_at(const struct client *client, uint32_t port)
{
    const struct sweep *sweep = client->sweep;
    const struct port_notes *notes = &sweep->ports[port];
    if (agent_of(sweep->agents, port)->proof == LID_TAKEN)
        return CLEAR_WRONG_NODE;
    const uint32_t owed = (BIT(CORE_ATTRIBUTES) - 1) | notes->wanted;
    if (!clearing_at(client, port)->was_read ||
        notes->unread & owed & ~sweep->sample->facts[port].unsupported)
        return CLEAR_NO_ANSWER;
    return clearing_at(client, port)->failure;
}

static void report(struct client *client)
{
    const struct sweep *sweep = client->sweep;
    const struct clear_order *order = sweep->order;
    if (!order)
        return;
    size_t failed = 0;
    for (size_t i = 0; i < order->ports.count; i++) {
        const struct clear_result result = {order->ports.items[i],
                                            outcome_at(client, order->ports.items[i])};
        VECTOR_PUSH(sweep->results, result);
        failed += result.outcome != CLEAR_DONE;
    }
    char what[2 * CLEAR_SCOPE_SIZE];
    syslog(LOG_NOTICE, "uid %u cleared %s: %zu ports done, %zu failed", getuid(),
           clear_order_describe(what, sizeof what, order), order->ports.count - failed, failed);
}

const struct reader clear_reader = {
    .own_size = sizeof(bool),
    .port_size = sizeof(struct clearing),
    .stages = {[STAGE_BEGIN] = begin, [STAGE_END] = report},
};
