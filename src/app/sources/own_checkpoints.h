/* Checkpoints made while playing, where the recording's do not fit: only a first jump is slow. */
#pragma once

#include "ibtop/app/checkpoint.h"
#include "ibtop/record/reader.h"

struct own_checkpoint {
    struct moment moment; /* of a key frame */
    struct archive archive;
    size_t bytes;
};

/* In the order of their samples. All zeros is an empty list. */
typedef VECTOR(struct own_checkpoint) own_checkpoints;

/* Over its budget, it thins out those that are far from this one. */
void own_checkpoints_add(own_checkpoints *list, struct moment moment, const struct model *model,
                         const struct diagnosis *diagnosis);
/* The last at or before this sample, or NULL. Valid until the next is added. */
struct own_checkpoint *own_checkpoint_before(const own_checkpoints *list, uint64_t sequence);
/* NULL if there is none. */
struct archive *own_checkpoint_at(const own_checkpoints *list, struct moment moment);
void own_checkpoints_free(own_checkpoints *list);
