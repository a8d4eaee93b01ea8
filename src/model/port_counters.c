#include "port_counters.h"

#include <math.h>

/* Without an instruction for it, the compiler's own is a call. */
static inline unsigned members_below(uint32_t set, unsigned bit)
{
    unsigned count = 0;
    for (set &= BIT(bit) - 1; set; set &= set - 1)
        count++;
    return count;
}

/* NULL if it has never been read. */
static inline const struct attribute_state *state_of(const struct port_counters *all, uint32_t port,
                                                     enum attribute attribute)
{
    const uint32_t held = port_counters_held(all, port);
    if (!(held & BIT(attribute)))
        return NULL;
    return &all->attributes.items[all->ports.items[port].first + members_below(held, attribute)];
}

static struct counter_state state_of_zeros(const struct attribute_state *state, unsigned field)
{
    return (struct counter_state){.status =
                                      state->compared & BIT(field) ? STATUS_OK : STATUS_FIRST};
}

static inline struct counter_state counter_of(const struct port_counters *all,
                                              const struct attribute_state *state, unsigned field)
{
    return state->kept & BIT(field)
               ? all->counters.items[state->first_counter + members_below(state->kept, field)]
               : state_of_zeros(state, field);
}

struct port_counters *port_counters_create(uint64_t sample, const struct port_counters *like)
{
    struct port_counters *all = allocate(1, sizeof *all);
    all->sample = sample;
    VECTOR_RESERVE(&all->ports, like->ports.count);
    VECTOR_RESERVE(&all->attributes, like->attributes.count + like->attributes.count / 8);
    VECTOR_RESERVE(&all->counters, like->counters.count + like->counters.count / 8);
    return all;
}

void port_counters_free(struct port_counters *all)
{
    free(all->ports.items);
    free(all->attributes.items);
    free(all->counters.items);
    free(all);
}

void port_counters_add_port(struct port_counters *all)
{
    VECTOR_PUSH(&all->ports, (struct port_attributes){.first = (uint32_t)all->attributes.count});
}

void port_counters_add_attribute(struct port_counters *all, enum attribute attribute,
                                 const struct open_attribute *open)
{
    all->ports.items[all->ports.count - 1].held |= BIT(attribute);
    VECTOR_PUSH(&all->attributes, open->state);
    all->attributes.items[all->attributes.count - 1].first_counter = (uint32_t)all->counters.count;
    VECTOR_RESERVE(&all->counters, MOST_FIELDS);
    FOR_EACH_BIT (field, open->state.kept)
        all->counters.items[all->counters.count++] = open->counters[field];
}

bool port_counters_open(const struct port_counters *all, uint32_t port, enum attribute attribute,
                        struct open_attribute *open)
{
    const struct attribute_state *state = state_of(all, port, attribute);
    if (!state)
        return false;
    open->state = *state;
    const struct counter_state *counter = &all->counters.items[state->first_counter];
    FOR_EACH_BIT (field, state->kept)
        open->counters[field] = *counter++;
    return true;
}

void attribute_begin(struct open_attribute *open, uint32_t fields)
{
    open->state = (struct attribute_state){.fields = fields, .forgotten = fields};
}

struct counter_state *attribute_keep(struct open_attribute *open, unsigned field)
{
    if (!(open->state.kept & BIT(field)))
        open->counters[field] = state_of_zeros(&open->state, field);
    open->state.kept |= BIT(field);
    return &open->counters[field];
}

/* Only the time of one clear is kept, so an earlier one in the same gap loses its interval. */
static void note_clear(struct attribute_state *state, const struct reading *reading)
{
    state->forgotten |= state->cleared & ~reading->fields;
    state->cleared = reading->fields;
    state->cleared_at = reading->at;
}

static uint64_t add_without_wrapping(uint64_t left, uint64_t right)
{
    return left + right < left ? UINT64_MAX : left + right;
}

static void enter_value(struct open_attribute *open, unsigned field, uint64_t value, uint64_t limit)
{
    struct attribute_state *state = &open->state;
    struct counter_state *counter = &open->counters[field];
    struct change change = {value == limit ? STATUS_FULL : STATUS_FIRST, 0};
    if (state->compared & BIT(field))
        change = counter_change(state->cleared & BIT(field) ? 0 : counter->value, value, limit);
    if (change.status == STATUS_RESET ||
        (change.rise && (field <= XMIT_WAIT || change.status == STATUS_FULL)))
        state->moved |= BIT(field);
    counter->value = value;
    counter->status = (uint8_t)change.status;
    counter->rise = change.rise;
    counter->total = add_without_wrapping(counter->total, change.rise);
    counter->since_start = add_without_wrapping(counter->since_start, change.rise);
    counter->times_full += state->intervals && change.status == STATUS_FULL;
}

/* A field gets its state when it first leaves zero. */
static void enter_values(struct open_attribute *open, const struct field_info *infos,
                         const uint64_t *values)
{
    FOR_EACH_BIT (field, open->state.fields) {
        const uint64_t value = *values++;
        if (!(open->state.kept & BIT(field))) {
            if (!value)
                continue;
            attribute_keep(open, field)->total = open->state.sample ? 0 : value;
        }
        enter_value(open, field, value, counter_limit(infos[field].bits));
    }
}

static void open_interval(struct attribute_state *state, const struct reading *reading)
{
    state->span = reading->at - state->at;
    state->span_after_clear = reading->at - state->cleared_at;
    if (reading->kind == READING_RESTART || state->span <= 0)
        state->forgotten = state->fields;
    if (state->span_after_clear <= 0)
        state->forgotten |= state->cleared;
    state->intervals += state->sample != 0;
    state->moved = 0;
    state->compared = state->fields & ~state->forgotten;
}

static void close_interval(struct attribute_state *state, const struct reading *reading,
                           uint64_t sample)
{
    state->sample = sample;
    state->at = reading->at;
    state->after_clear = state->cleared;
    state->cleared = state->forgotten = 0;
}

static uint32_t next_reading(const struct sample *sample, const uint32_t *chain, uint32_t reading)
{
    return chain[sample->topology->ports.count + reading - 1];
}

static void advance_attribute(struct port_counters *all, const struct port_counters *last,
                              enum attribute attribute, const struct sample *sample,
                              const uint32_t *chain)
{
    const uint32_t port = (uint32_t)all->ports.count - 1;
    struct open_attribute open;
    bool exists = port_counters_open(last, port, attribute, &open);
    for (uint32_t i = chain[port]; i; i = next_reading(sample, chain, i)) {
        const struct reading *reading = &sample->readings.items[i - 1];
        if (reading->attribute != attribute)
            continue;
        if (reading->kind == READING_CLEARED) {
            if (exists)
                note_clear(&open.state, reading);
            continue;
        }
        if (!exists || open.state.fields != reading->fields)
            attribute_begin(&open, reading->fields);
        exists = true;
        open_interval(&open.state, reading);
        enter_values(&open, attributes[attribute].fields, reading_values(sample, reading));
        close_interval(&open.state, reading, all->sample);
    }
    if (exists)
        port_counters_add_attribute(all, attribute, &open);
}

void port_counters_advance(struct port_counters *all, const struct port_counters *last,
                           const struct sample *sample, const uint32_t *chain)
{
    const uint32_t port = (uint32_t)all->ports.count;
    uint32_t concerned = port_counters_held(last, port);
    for (uint32_t i = chain[port]; i; i = next_reading(sample, chain, i))
        concerned |= BIT(sample->readings.items[i - 1].attribute);
    port_counters_add_port(all);
    FOR_EACH_BIT (attribute, concerned)
        advance_attribute(all, last, attribute, sample, chain);
}

/* Where a counter's figures are. Without a state, the status says why. */
struct place {
    const struct attribute_state *state;
    enum attribute attribute;
    unsigned field;
    enum status status;
};

static bool holds(const struct attribute_state *state, unsigned field)
{
    return state && state->fields & BIT(field);
}

/* A counter that is not held is unsupported once every attribute that could carry it is known. */
static enum status absent_status(uint32_t held, enum counter counter, uint32_t unsupported)
{
    uint32_t carriers =
        BIT(counter < CORE_COUNTERS ? ATTRIBUTE_EXTENDED : optional_attribute_of(counter));
    if (counter < attributes[ATTRIBUTE_COUNTERS].field_count)
        carriers |= BIT(ATTRIBUTE_COUNTERS);
    return carriers & ~unsupported & ~held ? STATUS_STALE : STATUS_UNSUPPORTED;
}

static inline struct place place_of(const struct port_counters *all, uint32_t port,
                                    enum counter counter, uint32_t unsupported)
{
    struct place place = {.attribute = ATTRIBUTE_EXTENDED, .field = counter};
    if (counter >= CORE_COUNTERS) {
        place.attribute = optional_attribute_of(counter);
        place.field = counter - attributes[place.attribute].fields[0].counter;
    }
    place.state = state_of(all, port, place.attribute);
    const struct attribute_state *narrow =
        counter < CORE_COUNTERS ? state_of(all, port, ATTRIBUTE_COUNTERS) : NULL;
    if (holds(narrow, counter) &&
        !(holds(place.state, counter) && place.state->sample >= narrow->sample))
        place = (struct place){narrow, ATTRIBUTE_COUNTERS, counter};
    if (unsupported & BIT(place.attribute) || !holds(place.state, place.field))
        return (struct place){
            .status = absent_status(port_counters_held(all, port), counter, unsupported)};
    return place;
}

static double seconds_of(const struct attribute_state *state, unsigned field)
{
    if (!(state->compared & BIT(field)))
        return NAN;
    return to_seconds(state->after_clear & BIT(field) ? state->span_after_clear : state->span);
}

struct measure port_counters_measure(const struct port_counters *all, uint32_t port,
                                     enum counter counter, uint32_t unsupported_attributes)
{
    struct measure measure = {.status = STATUS_STALE, .seconds = NAN, .full_share = NAN};
    const struct place place = place_of(all, port, counter, unsupported_attributes);
    if (!place.state) {
        measure.status = place.status;
        return measure;
    }
    const struct counter_state state = counter_of(all, place.state, place.field);
    measure.bits = attributes[place.attribute].fields[place.field].bits;
    measure.total = known_count(state.total);
    measure.since_start = known_count(state.since_start);
    if (counter >= CORE_COUNTERS && place.state->intervals)
        measure.full_share = (double)state.times_full / place.state->intervals;
    if (place.state->sample != all->sample)
        return measure;

    measure.status = state.status;
    measure.value = known_count(state.value);
    measure.seconds = seconds_of(place.state, place.field);
    if (state.status == STATUS_OK)
        measure.delta = known_count(state.rise);
    if (state.status == STATUS_OK || (state.status == STATUS_FULL && state.rise))
        measure.at_least = known_count(state.rise);
    return measure;
}

struct pace port_counters_pace(const struct port_counters *all, uint32_t port, enum counter counter,
                               uint32_t unsupported_attributes)
{
    const struct place place = place_of(all, port, counter, unsupported_attributes);
    if (!place.state || place.state->sample != all->sample)
        return (struct pace){place.state ? STATUS_STALE : place.status, NAN, NAN};
    const struct counter_state state = counter_of(all, place.state, place.field);
    const double seconds = seconds_of(place.state, place.field);
    return (struct pace){state.status, seconds,
                         state.status == STATUS_OK ? (double)state.rise / seconds : NAN};
}

bool port_counters_are_calm(const struct port_counters *all, uint32_t port,
                            uint32_t unsupported_attributes, uint64_t *held, uint64_t *since_start)
{
    const uint32_t errors = BIT(ERROR_COUNTERS) - 1;
    const struct place place = place_of(all, port, SYMBOL_ERRORS, unsupported_attributes);
    const struct attribute_state *state = place.state;
    if (!state || state->sample != all->sample ||
        (state->moved | (state->fields & ~state->compared)) & errors)
        return false;
    const struct attribute_state *other =
        state_of(all, port, CORE_ATTRIBUTES - 1 - place.attribute);
    if ((other && other->fields & errors) ||
        absent_status(port_counters_held(all, port), SYMBOL_ERRORS, unsupported_attributes) !=
            STATUS_UNSUPPORTED)
        return false;
    *held = *since_start = 0;
    const struct counter_state *counter = &all->counters.items[state->first_counter];
    for (uint32_t left = state->kept & errors; left; left &= left - 1, counter++) {
        if (counter->status != STATUS_OK)
            return false;
        *held = add_without_wrapping(*held, counter->value);
        *since_start = add_without_wrapping(*since_start, counter->since_start);
    }
    return true;
}

bool port_counters_has_read(const struct port_counters *all, uint32_t port,
                            enum attribute attribute)
{
    const struct attribute_state *state = state_of(all, port, attribute);
    return state && state->sample == all->sample;
}

uint32_t port_counters_moved(const struct port_counters *all, uint32_t port)
{
    uint32_t moved = 0;
    for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
        if (port_counters_has_read(all, port, attribute))
            moved |= state_of(all, port, attribute)->moved;
    return moved;
}
