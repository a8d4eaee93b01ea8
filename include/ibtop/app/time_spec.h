/* Times as people type them, for --from, --to and the jump key. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"

/* What a typed time is measured against. */
struct time_frame {
    nanoseconds first, last; /* of the recording */
    nanoseconds here;        /* what "-10m" and "+1h" start from; 0 for its end and its start */
    nanoseconds from;        /* for the end of a span: where it starts; or 0 */
};

/*
 * Takes "start", "end", "-10m", "+1h", "03:00", "2026-01-31 03:00:10" and ISO 8601. Without a zone
 * the time is local. Without a date it is the last such time in the recording, else the nearest.
 * But the end of a span is the first such time after its start, if that is within half a day.
 */
bool time_spec_parse(const char *text, const struct time_frame *frame, nanoseconds *wall,
                     struct error *error);
