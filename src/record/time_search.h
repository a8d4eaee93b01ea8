/*
 * Samples by their own times. A header holds the latest time so far, so after the recorder's clock
 * was set back there is a plateau: frames with one time in their headers, and others in their
 * bodies.
 */
#pragma once

#include "frame_reader.h"
#include "ibtop/record/moment.h"

struct moment moment_of(struct frame_reader *frames, const struct frame *frame);
/* As reader_find_time. */
bool time_search(struct frame_reader *frames, nanoseconds wall, struct moment *found);
