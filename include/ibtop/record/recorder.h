/* Writes samples to a file and rotates it, or keeps the latest of them in memory. */
#pragma once

#include "ibtop/record/codec.h"
#include "ibtop/record/recorder_plan.h"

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
/* Whether this path, by whatever name, leads to the file that is being written. */
bool recorder_has_file(const struct recorder *recorder, const char *path);
/* For a reader. NULL unless the recorder was opened in memory. */
const struct frame_ring *recorder_memory(const struct recorder *recorder);
/* Makes the next frame a key frame. */
void recorder_ask_for_key(struct recorder *recorder);
/* For a file: takes away what everyone may do with it. Returns whether they could read it. */
bool recorder_close_to_others(struct recorder *recorder);
/* NULL is allowed. Some file systems report a failed write only now. */
bool recorder_close(struct recorder *recorder, struct error *error);
