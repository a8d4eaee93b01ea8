#include "ibtop/model/measure.h"
#include "state.h"

#define WATCHED_COUNTERS (BIT(RCV_DATA + 1) - 1)
/* Answers are timed here and not in the agent, so allow for their being late. */
#define TIMING_SLACK (20 * MILLISECOND)

bool readings_ask(struct fabric *fabric, uint32_t port, enum attribute attribute)
{
    const struct agent *agent = agent_of(fabric, port);
    struct watch *watch = &fabric->watches[port];
    if (!watch->is_read || !agent->reading || watch->asked & BIT(attribute) ||
        !agent_fields_used(agent, attribute))
        return false;
    watch->asked |= (uint16_t)BIT(attribute);
    if (agent->muted & BIT(attribute))
        agent_probe(fabric, port, attribute);
    else
        ask(fabric, (struct request){.port = port, .topic = (uint8_t)attribute});
    return true;
}

static bool fits_the_link(const struct port *port, uint64_t words, nanoseconds span)
{
    return !((double)words * BYTES_PER_WORD * 8 >
             link_gbps(port->rate) * (double)(span + TIMING_SLACK));
}

/* Notes what a core counter's change calls for. Returns whether it may be booked unconfirmed. */
static bool react(struct fabric *fabric, const struct reading *reading, enum counter counter,
                  struct change change)
{
    struct watch *watch = &fabric->watches[reading->port];
    const struct port *port = port_at(fabric->topology, reading->port);
    if (counter == XMIT_WAIT)
        watch->wait_rise = (float)change.rise + (change.status == STATUS_FULL ? 1.0F : 0);
    if (!change.rise && change.status != STATUS_RESET)
        return true;
    if (counter == RCV_ERRORS || counter == RCV_RELAY_ERRORS)
        watch->error_rise += (float)change.rise;
    if (counter == XMIT_DISCARDS)
        watch->discard_rise = (float)change.rise;
    if (counter == LINK_DOWNED || counter == LINK_RECOVERIES ||
        (counter == RCV_DATA && port->state != LINK_ACTIVE))
        links_suspect(fabric, reading->port);
    /* The cable may have been moved. */
    fabric->recheck.wanted |= counter == LINK_DOWNED && change.rise;
    /* New errors send someone to a cable, so they must be this port's. */
    if (change.status == STATUS_RESET || counter < ERROR_COUNTERS)
        return false;
    return counter == XMIT_WAIT ||
           fits_the_link(port, change.rise, reading->at - fabric->baselines[reading->port].data_at);
}

static void examine(struct fabric *fabric, const struct reading *reading,
                    const uint64_t values[MOST_FIELDS])
{
    struct watch *watch = &fabric->watches[reading->port];
    struct baseline *baseline = &fabric->baselines[reading->port];
    bool plausible = true;
    FOR_EACH_BIT (counter, reading->fields & WATCHED_COUNTERS) {
        if (values[counter] == baseline->last[counter] && counter != XMIT_WAIT)
            continue;
        const uint64_t limit = counter_limit(attributes[reading->attribute].fields[counter].bits);
        if (watch->seen & BIT(counter))
            plausible &= react(fabric, reading, counter,
                               counter_change(baseline->last[counter], values[counter], limit));
        baseline->last[counter] = values[counter];
    }
    watch->seen |= (uint16_t)(reading->fields & WATCHED_COUNTERS);
    if (reading->fields & BIT(XMIT_DATA))
        baseline->data_at = reading->at;
    if (!plausible)
        agent_doubt(fabric, reading->port);
}

void readings_take(struct fabric *fabric, const struct request *request,
                   const struct answer *answer)
{
    struct agent *agent = agent_of(fabric, request->port);
    struct watch *watch = &fabric->watches[request->port];
    const enum attribute attribute = request->topic;
    if (answer->verdict == VERDICT_UNSUPPORTED)
        agent->fields[attribute] = 0;
    if ((answer->verdict == VERDICT_UNSUPPORTED || answer->verdict == VERDICT_REFUSED) &&
        attribute < CORE_ATTRIBUTES)
        agent_doubt(fabric, request->port);
    const struct reading reading = {
        .at = answer->at - answer->at % MICROSECOND,
        .port = request->port,
        .fields = agent_fields_used(agent, attribute),
        .attribute = (uint8_t)attribute,
        .kind = watch->restart & BIT(attribute) ? READING_RESTART : READING_VALUES,
    };
    if (answer->verdict != VERDICT_GOOD || !reading.fields)
        return;
    uint64_t values[MOST_FIELDS];
    packet_values(answer->mad, attribute, reading.fields, values);
    sample_add_reading(fabric->sample, reading, values);
    watch->answered |= (uint16_t)BIT(attribute);
    watch->restart &= (uint16_t)~BIT(attribute);
    if (attribute < CORE_ATTRIBUTES)
        examine(fabric, &reading, values);
    clearing_follow(fabric, (uint32_t)fabric->sample->readings.count - 1, values);
}

static bool anyone_is_doubted(const struct fabric *fabric)
{
    for (size_t i = 0; i < fabric->agent_count; i++)
        if (fabric->agents[i].doubted)
            return true;
    return false;
}

void readings_drop_doubted(struct fabric *fabric)
{
    struct sample *sample = fabric->sample;
    if (!anyone_is_doubted(fabric))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < sample->readings.count; i++) {
        const struct reading reading = sample->readings.items[i];
        if (!agent_of(fabric, reading.port)->doubted)
            sample->readings.items[kept++] = reading;
        else if (reading.kind != READING_VALUES)
            fabric->watches[reading.port].restart |= (uint16_t)BIT(reading.attribute);
    }
    sample->readings.count = kept;
}
