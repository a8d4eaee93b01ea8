#include <string.h>

#include "ibtop/base/text.h"
#include "readings.h"

static const char *const stream_names[STREAM_RISE] = {"shape", "masks", "time", "bits"};

struct output {
    byte_list streams[STREAM_COUNT];
    uint64_t bits; /* not yet a whole byte */
    unsigned bit_count;
};

enum stream stream_named(const char *name)
{
    if (strncmp(name, STREAM_PREFIX, strlen(STREAM_PREFIX)) != 0)
        return STREAM_COUNT;
    name += strlen(STREAM_PREFIX);
    for (enum stream stream = 0; stream < STREAM_RISE; stream++)
        if (strcmp(name, stream_names[stream]) == 0)
            return stream;
    uint64_t number;
    return parse_unsigned(name, &number) && number < STREAM_COUNT - STREAM_RISE
               ? (enum stream)(STREAM_RISE + number)
               : STREAM_COUNT;
}

static void put_byte(byte_list *stream, uint8_t byte)
{
    if (stream->count == stream->capacity)
        VECTOR_RESERVE(stream, 1);
    stream->items[stream->count++] = byte;
}

static void put_bits(struct output *output, uint64_t bits, unsigned count)
{
    while (count) {
        const unsigned part = SMALLER(count, 32);
        output->bits |= (bits & counter_limit(part)) << output->bit_count;
        for (output->bit_count += part; output->bit_count >= 8; output->bit_count -= 8) {
            put_byte(&output->streams[STREAM_BITS], (uint8_t)output->bits);
            output->bits >>= 8;
        }
        bits >>= part;
        count -= part;
    }
}

static void put_surprise(struct output *output, enum stream stream, uint64_t surprise, unsigned tag)
{
    const uint64_t number = zigzag(surprise);
    const unsigned length =
        number ? SMALLER(64 - (unsigned)__builtin_clzll(number), WHOLE_WORD) : 0;
    put_byte(&output->streams[stream], (uint8_t)(tag << LENGTH_BITS | length));
    put_bits(output, number, length == WHOLE_WORD ? 64 : length - (length > 0));
}

static void put_span(struct output *output, struct forecast *forecast, uint64_t span)
{
    unsigned unit = 0;
    while (unit + 1 < TIME_UNITS && span % time_units[unit + 1] == 0)
        unit++;
    const uint64_t units = span / time_units[unit];
    put_surprise(output, STREAM_TIME, units - forecast->spans[unit], unit);
    forecast->spans[unit] = units;
}

static void put_shape(struct output *output, const struct step *step, const struct reading *reading)
{
    unsigned shape = (unsigned)reading->attribute << SHAPE_ATTRIBUTE_SHIFT |
                     (unsigned)reading->kind << SHAPE_KIND_SHIFT;
    if (reading->fields != step->last->fields) {
        shape |= SHAPE_NEW_FIELDS;
        bytes_add_number(&output->streams[STREAM_MASKS], reading->fields);
    }
    if (step->changed != step->last->changed) {
        shape |= SHAPE_NEW_CHANGED;
        bytes_add_number(&output->streams[STREAM_MASKS], step->changed);
    }
    bytes_add_number(&output->streams[STREAM_SHAPE], shape + 1);
}

static void put_reading(struct output *output, struct forecast *forecast,
                        const struct sample *sample, const struct reading *reading)
{
    struct step step = step_begin(forecast, reading->port, reading->attribute);
    step.span = (uint64_t)reading->at - step.last->at;
    uint64_t rises[ATTRIBUTE_FIELDS];
    const uint64_t *value = reading_values(sample, reading);
    const uint32_t valued = reading->kind == READING_CLEARED ? 0 : reading->fields;
    FOR_EACH_BIT (field, valued) {
        rises[field] = *value++ - last_count_of(&step, step.slot, field).value;
        step.changed |= rises[field] ? BIT(field) : 0;
    }
    put_shape(output, &step, reading);
    put_span(output, forecast, step.span);
    FOR_EACH_BIT (field, step.changed) {
        put_surprise(output, rise_stream(&step, field),
                     rises[field] - step_expected_rise(&step, field, rises), 0);
    }
    step_end(&step, reading->fields, rises);
}

static void put_ports(struct output *output, struct forecast *forecast, const struct sample *sample)
{
    const size_t ports = sample->topology->ports.count;
    uint32_t *links = sample_chain_readings(sample);
    for (size_t port = 0; port < ports; port++) {
        for (uint32_t link = links[port]; link; link = links[ports + link - 1])
            put_reading(output, forecast, sample, &sample->readings.items[link - 1]);
        put_byte(&output->streams[STREAM_SHAPE], 0);
    }
    free(links);
}

void readings_write(struct forecast *forecast, const struct sample *sample, struct body *body)
{
    struct output output = {0};
    forecast_begin_frame(forecast, sample->topology);
    put_ports(&output, forecast, sample);
    put_bits(&output, 0, 7);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        char name[ARCHIVE_NAME_SIZE];
        if (stream < STREAM_RISE)
            text_format(name, sizeof name, STREAM_PREFIX "%s", stream_names[stream]);
        else
            text_format(name, sizeof name, STREAM_PREFIX "%u", stream - STREAM_RISE);
        if (output.streams[stream].count)
            body_add(body, name, FORM_PASSING, &output.streams[stream]);
        free(output.streams[stream].items);
    }
}
