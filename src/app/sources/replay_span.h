/* --from and --to as places in a recording, since its clock may have been set back between them. */
#pragma once

#include "ibtop/app/playback.h"

struct replay_span {
    uint64_t baseline; /* the sample before the first interval */
    struct moment last;
    /* A follower's times that are still to come. Otherwise these are 0. */
    nanoseconds from, until;
};

#define WHOLE_RECORDING ((struct replay_span){.last.sequence = UINT64_MAX})

/* `from` stands in for the plan's, and may be NULL. */
bool replay_span_find(struct replay_span *span, struct reader *reader,
                      const struct playback_plan *plan, const char *from, struct error *error);
bool replay_span_ends_before(const struct replay_span *span, struct moment moment);
/* Its last sample, once the recording reaches past it. */
struct moment replay_span_last(const struct replay_span *span, struct reader *reader);
