/* The frames of a recording in order, through all its files. */
#pragma once

#include "frame_ring.h"
#include "parts.h"

struct frame_reader {
    char *path;                      /* NULL in memory */
    const struct frame_ring *memory; /* or NULL */
    part_list parts;                 /* as last listed */
    bool starts_alone;               /* the first listing need not look for rotated files */

    int file;   /* the part at hand; negative for none */
    bool rests; /* that part is closed for now */
    char *file_path;
    struct frame first; /* of that part */
    off_t offset;       /* of the next frame */

    /* The first place where bytes were skipped, until the caller clears it; or NULL. */
    char *damaged_path;
    off_t damaged_offset;
};

void frame_reader_open(struct frame_reader *reader, const char *path,
                       const struct frame_ring *memory);
void frame_reader_close(struct frame_reader *reader);

/* Closes the part at hand until the next frame is asked for. */
void frame_reader_rest(struct frame_reader *reader);
/* Unpacks the next whole frame. False at the end: more may come later. */
bool frame_reader_next(struct frame_reader *reader, struct frame *frame, byte_list *body);
/* Notes damage at this offset of the part at hand. */
void frame_reader_note_damage(struct frame_reader *reader, off_t offset);
/* At the end: whether bytes are left that make no whole frame. */
bool frame_reader_is_torn(const struct frame_reader *reader);

/* The last frame whose rank is at most this, or else the first. False if there are none. */
bool frame_reader_find(struct frame_reader *reader, enum frame_order order, uint64_t rank,
                       struct frame *frame);
void frame_reader_seek(struct frame_reader *reader, uint64_t sequence);
