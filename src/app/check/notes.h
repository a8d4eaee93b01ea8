/* What a check mentions beside the open findings: those that ended, and evidence below a limit. */
#pragma once

#include "verdict.h"

/* A warning or critical finding that was listed at some time. */
struct sighted_finding {
    struct finding finding; /* as it last was */
    nanoseconds since, until;
    uint64_t scene; /* the last that had it */
    uint32_t times;
};

/* All zeros is an empty one. */
struct past {
    VECTOR(struct sighted_finding) findings;
    struct index_map by_key;
    uint64_t scenes;
    uint32_t breaks;                  /* in a recording, between its runs */
    nanoseconds break_from, break_to; /* of the longest */
};

void past_add_scene(struct past *past, const struct diagnosis *diagnosis);
void past_add_break(struct past *past, nanoseconds from, nanoseconds to);
void past_free(struct past *past);

/* The diagnosis is that of the last scene. Only the chosen ports count; NULL chooses all. */
void add_notes(struct coverage *coverage, const struct past *past,
               const struct diagnosis *diagnosis, const bool *chosen);
