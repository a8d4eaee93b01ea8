/* The frames of a recording in order, through all its files. */
#pragma once

#include "parts.h"

struct tape {
    char *path;                       /* NULL in memory */
    const struct memory_part *memory; /* or NULL */
    part_list parts;                  /* as last listed */

    int file; /* the part at hand; negative for none */
    char *file_path;
    struct frame first; /* of that part */
    off_t offset;       /* of the next frame */

    /* The first place where bytes were skipped, until the caller clears it; or NULL. */
    char *damaged_path;
    off_t damaged_offset;
};

void tape_open(struct tape *tape, const char *path, const struct memory_part *memory);
void tape_close(struct tape *tape);

/* Unpacks the next whole frame. False at the end: more may come later. */
bool tape_next(struct tape *tape, struct frame *frame, byte_list *body);
/* Notes damage at this offset of the part at hand. */
void tape_note_damage(struct tape *tape, off_t offset);
/* At the end: whether bytes are left that make no whole frame. */
bool tape_is_torn(const struct tape *tape);

/* The last frame whose rank is at most this, or else the first. False if there are none. */
bool tape_find(struct tape *tape, enum frame_order order, uint64_t rank, struct frame *frame);
void tape_seek(struct tape *tape, uint64_t sequence);
