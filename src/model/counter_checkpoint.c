#include "counter_checkpoint.h"

#include "ibtop/model/schema.h"
#include "port_counters.h"

/* Counters are too many to be copied into rows first, so numbers go straight into these. */
enum column {
    ATTRIBUTES,
    AGE,
    FIELDS,
    INTERVALS,
    FORGOTTEN,
    CLEARED,
    CLEARED_AT,
    AT,
    LISTED,
    VALUE,
    BEYOND_VALUE,
    SINCE_START,
    TIMES_FULL,
    COLUMNS,
};

/* Schema 1 has the same numbers in the same order, but interleaved in two columns. */
enum { SHAPES, COUNTS };
static const char *const interleaved_names[] = {"books.shapes", "books.counts"};

static const struct {
    const char *name;
    uint8_t interleaved_in;
} columns[COLUMNS] = {
    [ATTRIBUTES] = {"totals.attributes", SHAPES},
    [AGE] = {"totals.age", SHAPES},
    [FIELDS] = {"totals.fields", SHAPES},
    [INTERVALS] = {"totals.intervals", SHAPES},
    [FORGOTTEN] = {"totals.forgotten", SHAPES},
    [CLEARED] = {"totals.cleared", SHAPES},
    [CLEARED_AT] = {"totals.cleared_at", COUNTS},
    [AT] = {"totals.at", COUNTS},
    [LISTED] = {"totals.listed", SHAPES},
    [VALUE] = {"totals.value", COUNTS},
    [BEYOND_VALUE] = {"totals.beyond_value", SHAPES},
    [SINCE_START] = {"totals.since_start", COUNTS},
    [TIMES_FULL] = {"totals.times_full", SHAPES},
};

/* In PortCountersExtended these are the unicast packets, which are nearly all the packets. */
static uint64_t likely_rise(const uint64_t rises[ATTRIBUTE_FIELDS], uint32_t field)
{
    return field == 18 || field == 19 ? rises[field - 2] : 0;
}

static uint32_t counters_with_a_past(const struct open_attribute *open, uint64_t age)
{
    uint32_t fields = 0;
    FOR_EACH_BIT (field, open->state.kept) {
        const struct counter_state *counter = &open->counters[field];
        if (counter->total != counter->value || counter->since_start || counter->times_full ||
            (age && counter->value))
            fields |= BIT(field);
    }
    return fields;
}

/* At an age of 0, the fields, the time and the values are in the sample itself. */
static void save_attribute(byte_list out[COLUMNS], const struct open_attribute *open, uint64_t age)
{
    const struct attribute_state *state = &open->state;
    bytes_add_number(&out[AGE], age);
    if (age)
        bytes_add_number(&out[FIELDS], state->fields);
    bytes_add_number(&out[INTERVALS], state->intervals);
    bytes_add_number(&out[FORGOTTEN], state->forgotten);
    bytes_add_number(&out[CLEARED], state->cleared);
    if (state->cleared)
        bytes_add_number(&out[CLEARED_AT], (uint64_t)state->cleared_at);
    if (age)
        bytes_add_number(&out[AT], (uint64_t)state->at);
    const uint32_t listed = counters_with_a_past(open, age);
    bytes_add_number(&out[LISTED], listed);
    uint64_t rises[ATTRIBUTE_FIELDS] = {0};
    FOR_EACH_BIT (field, listed) {
        const struct counter_state *counter = &open->counters[field];
        if (age)
            bytes_add_number(&out[VALUE], counter->value);
        rises[field] = counter->since_start;
        bytes_add_number(&out[BEYOND_VALUE], counter->total - counter->value);
        bytes_add_number(&out[SINCE_START], zigzag(rises[field] - likely_rise(rises, field)));
        bytes_add_number(&out[TIMES_FULL], counter->times_full);
    }
}

void counters_save(const struct model *model, struct archive *archive)
{
    byte_list out[COLUMNS] = {0};
    for (uint32_t port = 0; port < model->topology->ports.count; port++) {
        const uint32_t held = port_counters_held(model->counters, port);
        bytes_add_number(&out[ATTRIBUTES], held);
        FOR_EACH_BIT (attribute, held) {
            struct open_attribute open;
            port_counters_open(model->counters, port, attribute, &open);
            save_attribute(out, &open, model->samples - open.state.sample);
        }
    }
    for (size_t i = 0; i < COLUMNS; i++)
        archive_column(archive, columns[i].name)->bytes = out[i];
}

struct input {
    struct archive *archive;
    struct schema schema;
    struct byte_cursor cursors[COLUMNS];
    bool interleaved;
    uint64_t samples;
};

/* One attribute of one port, with its fields numbered as the recording numbers them. */
struct stored_attribute {
    uint64_t age;
    struct attribute_state state;
    uint32_t listed;
    struct counter_state counters[ATTRIBUTE_FIELDS]; /* `total` lacks the value */
};

static uint64_t get(struct input *input, enum column column)
{
    return cursor_number(
        &input->cursors[input->interleaved ? columns[column].interleaved_in : column]);
}

static uint32_t get_set(struct input *input, enum column column, size_t members)
{
    const uint64_t set = get(input, column);
    return archive_require(input->archive, !(set >> members)) ? (uint32_t)set : 0;
}

static nanoseconds get_time(struct input *input, enum column column)
{
    const uint64_t bits = get(input, column);
    return archive_require(input->archive, is_sound_time(bits)) ? (nanoseconds)bits : 0;
}

static void get_attribute(struct input *input, size_t fields, struct stored_attribute *stored)
{
    struct attribute_state *state = &stored->state;
    stored->age = get(input, AGE);
    archive_require(input->archive, stored->age < input->samples);
    state->fields = stored->age ? get_set(input, FIELDS, fields) : 0;
    state->intervals = (uint32_t)get(input, INTERVALS);
    state->forgotten = get_set(input, FORGOTTEN, fields);
    state->cleared = get_set(input, CLEARED, fields);
    state->cleared_at = state->cleared ? get_time(input, CLEARED_AT) : 0;
    state->at = stored->age ? get_time(input, AT) : 0;
    stored->listed = get_set(input, LISTED, fields);
    uint64_t rises[ATTRIBUTE_FIELDS] = {0};
    FOR_EACH_BIT (field, stored->listed) {
        struct counter_state *counter = &stored->counters[field];
        counter->value = stored->age ? get(input, VALUE) : 0;
        counter->total = get(input, BEYOND_VALUE);
        rises[field] = likely_rise(rises, field) + unzigzag(get(input, SINCE_START));
        counter->since_start = rises[field];
        counter->times_full = (uint32_t)get(input, TIMES_FULL);
    }
}

static uint32_t our_fields(const struct schema_field *fields, uint32_t recorded)
{
    uint32_t ours = 0;
    FOR_EACH_BIT (field, recorded)
        ours |= fields[field].ours == NO_INDEX ? 0 : BIT(fields[field].ours);
    return ours;
}

static void restore_attribute(struct open_attribute *open, const struct stored_attribute *stored,
                              const struct schema_field *fields, uint64_t samples)
{
    struct attribute_state *state = &open->state;
    if (stored->age) {
        attribute_begin(open, our_fields(fields, stored->state.fields));
        state->at = stored->state.at;
    }
    state->sample = samples - stored->age;
    state->intervals = stored->state.intervals;
    state->forgotten = our_fields(fields, stored->state.forgotten);
    state->cleared = our_fields(fields, stored->state.cleared);
    state->cleared_at = stored->state.cleared_at;
    FOR_EACH_BIT (field, stored->listed) {
        if (!(our_fields(fields, BIT(field)) & state->fields))
            continue;
        const struct counter_state *past = &stored->counters[field];
        struct counter_state *counter = attribute_keep(open, fields[field].ours);
        counter->value = stored->age ? past->value : counter->value;
        counter->total = counter->value + past->total;
        counter->since_start = past->since_start;
        counter->times_full = past->times_full;
    }
}

/* It leaves out the attributes that this program does not know, or that the sample has lost. */
static void restore_port(struct input *input, const struct model *model, uint32_t port,
                         struct port_counters *restored)
{
    struct open_attribute open[ATTRIBUTE_COUNT];
    const uint32_t fresh = port_counters_held(model->counters, port);
    FOR_EACH_BIT (attribute, fresh) {
        port_counters_open(model->counters, port, attribute, &open[attribute]);
        open[attribute].state.sample = input->samples;
    }
    uint32_t held = fresh;
    FOR_EACH_BIT (recorded, get_set(input, ATTRIBUTES, input->schema.attribute_count)) {
        const struct schema_attribute *attribute = &input->schema.attributes[recorded];
        struct stored_attribute stored;
        get_attribute(input, attribute->field_count, &stored);
        if (attribute->ours == NO_INDEX ||
            (fresh & BIT(attribute->ours) ? stored.age : !stored.age))
            continue;
        restore_attribute(&open[attribute->ours], &stored,
                          &input->schema.fields[attribute->first_field], input->samples);
        held |= BIT(attribute->ours);
    }
    port_counters_add_port(restored);
    FOR_EACH_BIT (attribute, held)
        port_counters_add_attribute(restored, attribute, &open[attribute]);
}

void counters_restore(struct model *model, struct archive *archive, bool interleaved)
{
    struct input *input = allocate(1, sizeof *input);
    *input = (struct input){archive, .interleaved = interleaved, .samples = model->samples};
    schema_archive(&input->schema, archive);
    if (!input->schema.attribute_count)
        schema_describe_ours(&input->schema);
    const size_t count = interleaved ? COUNT_OF(interleaved_names) : COLUMNS;
    for (size_t i = 0; i < count; i++)
        input->cursors[i] = cursor_over(
            &archive_column(archive, interleaved ? interleaved_names[i] : columns[i].name)->bytes);

    struct port_counters *restored = port_counters_create(model->samples, model->counters);
    for (uint32_t port = 0; port < model->topology->ports.count && !archive->unsound; port++)
        restore_port(input, model, port, restored);
    port_counters_free(model->counters);
    model->counters = restored;
    /* A column that is absent holds zeros. */
    for (size_t i = 0; i < count; i++)
        archive_require(archive, !input->cursors[i].left &&
                                     (!input->cursors[i].overrun || !input->cursors[i].next));
    free(input);
}
