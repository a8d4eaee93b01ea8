#include "readings.h"

enum { MOST_READINGS_OF_A_PORT = 255, KIND_MASK = 3 };

struct input {
    struct byte_cursor *streams;
    uint64_t bits; /* fetched, and not yet used */
    unsigned bit_count;
};

static uint64_t get_bits(struct input *input, unsigned count)
{
    uint64_t bits = 0;
    for (unsigned done = 0; done < count;) {
        const unsigned part = SMALLER(count - done, 48);
        for (; input->bit_count < part; input->bit_count += 8)
            input->bits |= (uint64_t)cursor_byte(&input->streams[STREAM_BITS]) << input->bit_count;
        bits |= (input->bits & counter_limit(part)) << done;
        input->bits >>= part;
        input->bit_count -= part;
        done += part;
    }
    return bits;
}

static uint64_t get_surprise(struct input *input, uint8_t symbol)
{
    const unsigned length = symbol & WHOLE_WORD;
    if (length == WHOLE_WORD)
        return unzigzag(get_bits(input, 64));
    return length ? unzigzag((uint64_t)1 << (length - 1) | get_bits(input, length - 1)) : 0;
}

static uint64_t get_span(struct input *input, struct forecast *forecast)
{
    const uint8_t symbol = cursor_byte(&input->streams[STREAM_TIME]);
    const unsigned unit = symbol >> LENGTH_BITS;
    forecast->spans[unit] += get_surprise(input, symbol);
    return forecast->spans[unit] * time_units[unit];
}

/* Leaves out what this program does not know. */
static void add_reading(struct sample *sample, const struct step *step, enum reading_kind kind)
{
    const uint32_t attribute = step->attribute->ours;
    if (attribute == NO_INDEX)
        return;
    struct reading reading = {.at = (nanoseconds)step->last->at,
                              .port = step->port,
                              .attribute = (uint8_t)attribute,
                              .kind = (uint8_t)kind};
    const struct schema_field *fields =
        &step->forecast->schema.fields[step->attribute->first_field];
    uint64_t values[MOST_FIELDS];
    FOR_EACH_BIT (field, step->last->fields) {
        const uint32_t ours = fields[field].ours;
        if (ours == NO_INDEX)
            continue;
        const uint64_t value = last_count_of(step, step->slot, field).value;
        values[ours] = SMALLER(value, counter_limit(fields[field].bits));
        reading.fields |= BIT(ours);
    }
    sample_add_reading(sample, reading, kind == READING_CLEARED ? NULL : values);
}

static bool get_reading(struct input *input, struct forecast *forecast, uint32_t port,
                        uint64_t shape, struct sample *sample)
{
    const uint64_t attribute = shape >> SHAPE_ATTRIBUTE_SHIFT;
    const enum reading_kind kind = shape >> SHAPE_KIND_SHIFT & KIND_MASK;
    if (attribute >= forecast->schema.attribute_count || kind > READING_CLEARED)
        return false;
    struct step step = step_begin(forecast, port, (uint32_t)attribute);
    struct byte_cursor *masks = &input->streams[STREAM_MASKS];
    const uint64_t fields = shape & SHAPE_NEW_FIELDS ? cursor_number(masks) : step.last->fields;
    const uint64_t changed = shape & SHAPE_NEW_CHANGED ? cursor_number(masks) : step.last->changed;
    step.changed = (uint32_t)changed;
    step.span = get_span(input, forecast);
    if (fields >> step.attribute->field_count || changed & ~fields ||
        !is_sound_time(step.last->at + step.span))
        return false;

    uint64_t rises[ATTRIBUTE_FIELDS];
    FOR_EACH_BIT (field, step.changed) {
        const uint8_t symbol = cursor_byte(&input->streams[rise_stream(&step, field)]);
        rises[field] = step_expected_rise(&step, field, rises) + get_surprise(input, symbol);
    }
    step_end(&step, (uint32_t)fields, rises);
    add_reading(sample, &step, kind);
    return true;
}

static bool get_port(struct input *input, struct forecast *forecast, uint32_t port,
                     struct sample *sample)
{
    for (unsigned count = 0; count <= MOST_READINGS_OF_A_PORT; count++) {
        const uint64_t shape = cursor_number(&input->streams[STREAM_SHAPE]);
        if (!shape)
            return true;
        if (!get_reading(input, forecast, port, shape - 1, sample))
            return false;
    }
    return false;
}

bool readings_read(struct forecast *forecast, struct byte_cursor streams[STREAM_COUNT],
                   struct sample *sample)
{
    struct input input = {.streams = streams};
    if (streams[STREAM_TIME].left > MOST_RECORDED_READINGS)
        return false;
    VECTOR_RESERVE(&sample->readings, streams[STREAM_TIME].left);
    forecast_begin_frame(forecast, sample->topology);
    for (uint32_t port = 0; port < sample->topology->ports.count; port++)
        if (!get_port(&input, forecast, port, sample) || streams[STREAM_TIME].overrun)
            return false;
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        if (streams[stream].overrun || streams[stream].left)
            return false;
    return true;
}
