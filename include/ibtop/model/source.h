/* Where samples come from: the fabric, this host, or a recording. */
#pragma once

#include "ibtop/base/archive.h"
#include "ibtop/model/model.h"

/* What it points to is the source's, and is valid until the next call. */
struct delivery {
    const struct sample *sample; /* may be NULL */
    uint64_t sequence;           /* its place in the run or the recording, from 0 */
    bool starts_afresh;          /* what came before is to be forgotten first */
    struct archive *checkpoint;  /* what was known with a sample that starts afresh; or NULL */
    bool is_narrowed;            /* the sample has fewer ports than the checkpoint's writer read */
    bool is_shown;               /* else it is only on the way to another */
    bool is_demo;
};

/* What has been made of the deliveries so far. */
struct progress {
    const struct model *model;
    const struct diagnosis *diagnosis;
    bool is_exact;        /* a checkpoint gave all that its writer knew */
    bool lost_checkpoint; /* the last delivery had one that could not be read */
};

enum source_result { SOURCE_DELIVERED, SOURCE_ENDED, SOURCE_FAILED };

/* The first member of each source's own struct. */
struct source {
    /* Waits until there is something to deliver. One thread calls it. */
    enum source_result (*next)(struct source *source, const struct progress *progress,
                               struct delivery *delivery, struct error *error);
    /* From any thread: makes `next` end soon, and for good. May be NULL. */
    void (*interrupt)(struct source *source);
    void (*close)(struct source *source);
};
