/* Seeded samples that use every part of the recording format, and no regard for plausibility. */
#pragma once

#include "ibtop/model/sample.h"

/* Set `random`, and leave the rest zero. */
struct wild_run {
    uint64_t random;
    struct topology *topology;
    nanoseconds at;
    uint64_t (*values)[ATTRIBUTE_COUNT][MOST_FIELDS];
};

/* Its readings are in the order of their ports, as a recording returns them. */
struct sample *wild_sample(struct wild_run *run);
void wild_run_free(struct wild_run *run);

/* The name of the first member that differs, or "". */
const char *sample_difference(const struct sample *left, const struct sample *right);
