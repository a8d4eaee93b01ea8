#include "frame_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool fail(struct error *error)
{
    return FAIL(error, "cannot record to memory: %s", strerror(errno));
}

struct frame_ring *frame_ring_open(size_t budget, struct error *error)
{
    const int file = memfd_create("ibtop", MFD_CLOEXEC);
    if (file < 0) {
        fail(error);
        return NULL;
    }
    fcntl(file, F_SETFL, O_APPEND);
    struct frame_ring *ring = allocate(1, sizeof *ring);
    ring->file = file;
    ring->budget = budget;
    return ring;
}

bool frame_ring_append(struct frame_ring *ring, const byte_list *frame, bool key,
                       struct error *error)
{
    if (key)
        VECTOR_PUSH(&ring->keys, ring->size);
    /* Frames go in whole runs, from one key frame to the next. */
    while (ring->keys.count > 1 &&
           (size_t)(ring->size - ring->start) + frame->count > ring->budget) {
        memmove(ring->keys.items, ring->keys.items + 1, --ring->keys.count * sizeof(off_t));
        ring->start = ring->keys.items[0];
        fallocate(ring->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, ring->start);
    }
    return frame_append(ring->file, &ring->size, frame) || fail(error);
}

void frame_ring_close(struct frame_ring *ring)
{
    if (!ring)
        return;
    close(ring->file);
    free(ring->keys.items);
    free(ring);
}
