/* Writes samples to a file and rotates it, or keeps the latest of them in memory. */
#pragma once

#include "ibtop/record/codec.h"

struct recorder_plan {
    const char *path;
    bool overwrite, append; /* without one of these, an existing recording is an error */
    uint64_t rotate_size;   /* 0 for no limit */
    nanoseconds rotate_time;
    uint64_t keep; /* rotated files; 0 for all */
};

/* Saves the state that the sample being written has led to. Only key frames ask for it. */
struct checkpointer {
    void (*save)(void *context, struct archive *checkpoint);
    void *context;
};

/* Until the first sample is written, an existing file stays as it was. */
struct recorder *recorder_open(const struct recorder_plan *plan,
                               const struct provenance *provenance, struct error *error);
/* Forgets the oldest samples to stay within the budget, in bytes. */
struct recorder *recorder_open_memory(size_t budget, const struct provenance *provenance,
                                      struct error *error);
/* The checkpointer may be NULL. After a failure, what was written before is whole. */
bool recorder_write(struct recorder *recorder, const struct sample *sample,
                    const struct checkpointer *checkpointer, struct error *error);
/* Makes the next frame a key frame. */
void recorder_ask_for_key(struct recorder *recorder);
/* NULL is allowed. Some file systems report a failed write only now. */
bool recorder_close(struct recorder *recorder, struct error *error);
