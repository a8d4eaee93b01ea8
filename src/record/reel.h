/* Where a recorder's frames go: a file that is rotated, or memory that forgets. */
#pragma once

#include "parts.h"

struct reel {
    struct recorder_plan plan; /* its path is NULL in memory */
    struct memory_part part;
    off_t size;
    bool created;   /* by us, and still empty */
    bool replacing; /* the old recording goes when the first frame comes */
    size_t budget;
    VECTOR(off_t) keys; /* in memory: where the key frames start */
};

/* `last` gets the last frame of the recording that is continued, if there is one. */
bool reel_open(struct reel *reel, const struct recorder_plan *plan, struct frame *last,
               struct error *error);
bool reel_open_memory(struct reel *reel, size_t budget, struct error *error);
/* All of the frame, or none. */
bool reel_append(struct reel *reel, const byte_list *frame, bool key, struct error *error);
/* Moves the file aside, deletes those past the limit, and starts a new one. */
bool reel_rotate(struct reel *reel, struct error *error);
bool reel_close(struct reel *reel, struct error *error);
