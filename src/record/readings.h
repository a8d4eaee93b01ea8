/* A sample's readings, as streams of what the forecast did not expect. */
#pragma once

#include "forecast.h"
#include "records.h"

/* Like data is kept together, because it compresses better. */
enum stream {
    STREAM_SHAPE,
    STREAM_MASKS,
    STREAM_TIME,
    STREAM_BITS,
    STREAM_RISE, /* and those after it: see rise_stream */
    STREAM_COUNT = STREAM_RISE + 2 * ATTRIBUTE_FIELDS,
};

/* A shape is 1 more than these parts together. 0 ends a port's readings. */
enum {
    SHAPE_NEW_FIELDS = 1,
    SHAPE_NEW_CHANGED = 2,
    SHAPE_KIND_SHIFT = 2,
    SHAPE_ATTRIBUTE_SHIFT = 4
};

/* A surprise is a byte that holds its length in bits, and the bits below its highest. */
enum { LENGTH_BITS = 6, WHOLE_WORD = 63 };

#define STREAM_PREFIX "reading."

/* The second end of a cable is much less of a surprise than the first. */
static inline enum stream rise_stream(const struct step *step, uint32_t field)
{
    return STREAM_RISE + field + (step->far_end ? ATTRIBUTE_FIELDS : 0);
}

void readings_write(struct forecast *forecast, const struct sample *sample, struct body *body);
/* The stream that a record of this name holds, or STREAM_COUNT. */
enum stream stream_named(const char *name);
bool readings_read(struct forecast *forecast, struct byte_cursor streams[STREAM_COUNT],
                   struct sample *sample);
