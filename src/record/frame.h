/* A frame on disk: a header that zstd's own tools skip, then a body that they can unpack. */
#pragma once

#include <sys/types.h>

#include "ibtop/record/codec.h"

enum { FORMAT_VERSION = 1, HEADER_BYTES = 52 };

enum frame_kind { FRAME_KEY, FRAME_DELTA, FRAME_KINDS };

struct frame_header {
    uint16_t version;
    uint16_t kind;      /* enum frame_kind, or one that is newer */
    uint32_t size;      /* of the compressed body */
    uint32_t since_key; /* samples */
    uint64_t run;       /* random, and the same for all that one process records */
    uint64_t sequence;  /* the sample's number, which goes on through runs and files */
    nanoseconds wall;   /* the latest time so far, so it never falls */
};

struct frame {
    struct frame_header header;
    off_t offset;
};

/* Replaces `out` with the whole frame. Sets the header's version and size. */
void frame_pack(struct frame_header header, const struct body *body, byte_list *out);

/* The frame at this offset, if its header is intact. */
bool frame_at(int file, off_t offset, struct frame *frame);
/* The first frame that starts from `from` and before `before`, and lies within the file. */
bool frame_find(int file, off_t from, off_t before, struct frame *frame);
/* Replaces `body`. False if the frame is cut short or damaged. */
bool frame_unpack(int file, const struct frame *frame, byte_list *body);

/* Whether the file begins as a frame does, however little of it there is. */
bool frame_starts_file(int file);
/* 0 if it cannot be told. */
off_t file_size(int file);

static inline off_t frame_end(const struct frame *frame)
{
    return frame->offset + HEADER_BYTES + frame->header.size;
}
