/* Tells of each queue pair which job and rank it belongs to. */
#pragma once

#include "ibtop/source/launch.h"

/* All zeros is a new one. */
struct rank_reader {
    const struct launch *own;        /* of the `ibtop run` whose program is read; else NULL */
    VECTOR(struct launch) processes; /* those of the last sample */
    VECTOR(struct rank) seen;        /* a run's ranks outlast their queue pairs */
};

/* Call it once the queue pairs have their processes. */
void rank_reader_fill(struct rank_reader *reader, struct host_sample *sample);
void rank_reader_free(struct rank_reader *reader);
