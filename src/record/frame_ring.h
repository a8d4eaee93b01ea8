/* The latest frames in memory: a file whose oldest bytes have been given back. */
#pragma once

#include "frame.h"

struct frame_ring {
    int file;
    /* A reader on another thread may look at these two. */
    _Atomic off_t start;
    _Atomic uint64_t next_key; /* the latest sample known to get a key frame, written or not */
    off_t size;
    size_t budget;
    VECTOR(off_t) keys; /* where the key frames start */
};

struct frame_ring *frame_ring_open(size_t budget, struct error *error);
bool frame_ring_append(struct frame_ring *ring, const byte_list *frame, bool key,
                       struct error *error);
/* NULL is allowed. */
void frame_ring_close(struct frame_ring *ring);
