#include <syslog.h>
#include <unistd.h>

#include "state.h"

static bool is_ordered(const struct fabric *fabric, uint32_t port)
{
    return fabric->order && clear_order_covers(fabric->order, port);
}

uint32_t clearing_attributes(const struct fabric *fabric, uint32_t port)
{
    uint32_t wanted = 0;
    if (is_ordered(fabric, port))
        FOR_EACH_BIT (attribute, OPTIONAL_ATTRIBUTES)
            wanted |= attribute_fields_in(attribute, fabric->order->groups) ? BIT(attribute) : 0;
    return wanted;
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

static void send_clear(struct fabric *fabric, struct request request)
{
    if (request.clears && !fabric->settings.readonly)
        pipeline_ask_next(fabric->pipeline, port_at(fabric->topology, request.port)->node, request);
}

/* A Set follows its Get at once, so that next to nothing is counted unseen in between. */
void clearing_follow(struct fabric *fabric, uint32_t index, const uint64_t values[MOST_FIELDS])
{
    const struct reading *reading = &fabric->sample->readings.items[index];
    const struct agent *agent = agent_of(fabric, reading->port);
    const bool ordered = is_ordered(fabric, reading->port);
    const bool when_full = fabric->settings.clear_full && fabric->watches[reading->port].watched;
    if ((!ordered && !when_full) || agent->displaced)
        return;
    const uint32_t full = nearly_full_fields(reading, values);
    uint32_t fields = when_full ? full : 0;
    if (ordered)
        fields |= attribute_fields_in(reading->attribute, fabric->order->groups) &
                  (fabric->order->only_full ? full : reading->fields);

    /*
     * Other tools read the narrow counters, even where ibtop does not. Some hardware has one
     * counter behind both widths, so the order is: read the wide, clear the narrow, clear the wide.
     */
    const bool both_widths =
        ordered && !fabric->order->only_full && reading->attribute == ATTRIBUTE_EXTENDED;
    const uint32_t narrow = both_widths ? fields & agent->fields[ATTRIBUTE_COUNTERS] : 0;
    if (narrow)
        send_clear(fabric, (struct request){reading->port, narrow, index, ATTRIBUTE_COUNTERS});
    else
        send_clear(fabric, (struct request){reading->port, fields, index, reading->attribute});
}

static const struct reading *reading_behind(const struct fabric *fabric,
                                            const struct request *request)
{
    return &fabric->sample->readings.items[request->reading];
}

/*
 * The fields that did not fall, by the new values that the answer to a Set holds. `held` gets those
 * that could have. A narrow lane counter can refill even before that answer, and proves nothing.
 */
static uint32_t fields_kept(const struct fabric *fabric, const struct request *request,
                            uint8_t *mad, uint32_t *held)
{
    const struct reading *reading = reading_behind(fabric, request);
    const uint64_t *before = fabric->sample->values.items + reading->first_value;
    uint64_t after[MOST_FIELDS];
    uint32_t kept = 0;
    packet_values(mad, request->topic, reading->fields, after);
    FOR_EACH_BIT (field, reading->fields) {
        const uint64_t was = *before++;
        const enum counter counter = attributes[request->topic].fields[field].counter;
        const bool refills = counter >= CORE_COUNTERS && counters[counter].group != GROUP_ERRORS;
        if (request->clears & BIT(field) && was && !refills) {
            *held |= BIT(field);
            kept |= after[field] >= was ? BIT(field) : 0;
        }
    }
    return kept;
}

/* Where it is not sure what was cleared, the next reading cannot be compared with the last. */
static bool surely_cleared(struct fabric *fabric, const struct request *request,
                           const struct answer *answer)
{
    struct watch *watch = &fabric->watches[request->port];
    const bool accepted = answer->verdict == VERDICT_GOOD;
    uint32_t held = 0;
    const uint32_t kept = accepted && reading_behind(fabric, request)->attribute == request->topic
                              ? fields_kept(fabric, request, answer->mad, &held)
                              : 0;
    if (!accepted || (kept && kept == held))
        watch->clear_failure = answer->verdict == VERDICT_LOST ? CLEAR_NO_ANSWER : CLEAR_REFUSED;
    /* The mlx5 driver answers this Get from its own counters, and leaves the Set to the firmware.
     */
    const bool unsure = kept || (request->topic == ATTRIBUTE_EXTENDED &&
                                 agent_of(fabric, request->port)->only_core);
    if (unsure || answer->verdict == VERDICT_LOST)
        watch->restart |= (uint16_t)BIT(request->topic);
    return accepted && !unsure;
}

void clearing_take(struct fabric *fabric, const struct request *request,
                   const struct answer *answer)
{
    struct watch *watch = &fabric->watches[request->port];
    const struct reading *read = reading_behind(fabric, request);
    const bool sure = surely_cleared(fabric, request, answer);
    if (read->attribute != request->topic) {
        const uint32_t wide =
            attribute_fields_in(read->attribute, fabric->order->groups) & read->fields;
        send_clear(fabric, (struct request){read->port, wide, request->reading, read->attribute});
        return;
    }
    if (!sure)
        return;
    const struct reading cleared = {
        .at = answer->at - answer->at % MICROSECOND,
        .port = request->port,
        .fields = request->clears & read->fields,
        .attribute = request->topic,
        .kind = READING_CLEARED,
    };
    sample_add_reading(fabric->sample, cleared, NULL);
    if (cleared.attribute < CORE_ATTRIBUTES)
        FOR_EACH_BIT (counter, cleared.fields & watch->seen)
            fabric->baselines[cleared.port].last[counter] = 0;
}

static enum clear_outcome outcome_at(const struct fabric *fabric, uint32_t port)
{
    const struct agent *agent = agent_of(fabric, port);
    const struct watch *watch = &fabric->watches[port];
    if (agent->displaced)
        return CLEAR_WRONG_NODE;
    /* An attribute that has ever answered must have been read, and so cleared. */
    const uint32_t owed = watch->asked &
                          (CORE_TOPICS | (agent->ever_heard & clearing_attributes(fabric, port))) &
                          ~agent_unsupported(agent);
    if (!(watch->answered & CORE_TOPICS) || owed & ~(uint32_t)watch->answered)
        return CLEAR_NO_ANSWER;
    return watch->clear_failure;
}

void clearing_report(const struct fabric *fabric, clear_results *results)
{
    size_t failed = 0;
    const size_t before = results->count;
    for (uint32_t port = 0; port < fabric->topology->ports.count; port++) {
        if (!is_ordered(fabric, port))
            continue;
        const struct clear_result result = {port, outcome_at(fabric, port)};
        VECTOR_PUSH(results, result);
        failed += result.outcome != CLEAR_DONE;
    }
    char what[2 * CLEAR_SCOPE_SIZE];
    syslog(LOG_NOTICE, "uid %u cleared %s: %zu ports done, %zu failed", getuid(),
           clear_order_describe(what, sizeof what, fabric->order), results->count - before - failed,
           failed);
}
