/* A frame on disk: a header that zstd's own tools skip, then a body that they can unpack. */
#pragma once

#include <sys/types.h>

#include "ibtop/record/codec.h"

enum { FORMAT_VERSION = 1, HEADER_BYTES = 52 };

enum frame_kind { FRAME_KEY, FRAME_DELTA, FRAME_SEAL };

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

/* All of it, or none. `size` is the file's. Sets errno. */
bool frame_append(int file, off_t *size, const byte_list *frame);

/* The frame at this offset, if its header is intact. */
bool frame_at(int file, off_t offset, struct frame *frame);
/* The first frame that starts from `from` and before `before`, and lies within the file. */
bool frame_find(int file, off_t from, off_t before, struct frame *frame);
/* Replaces `body`. False if the frame is cut short or damaged. */
bool frame_unpack(int file, const struct frame *frame, byte_list *body);

enum frame_order { BY_SEQUENCE, BY_WALL };

/* Moves `frame` on to the file's last sample whose rank is at most this. */
void frame_bisect(int file, enum frame_order order, uint64_t rank, struct frame *frame);

/* Whether the file begins as a frame does, however little of it there is. */
bool frame_starts_file(int file);
/* 0 if it cannot be told. */
off_t file_size(int file);

static inline off_t frame_end(const struct frame *frame)
{
    return frame->offset + HEADER_BYTES + frame->header.size;
}

static inline bool frame_is_sample(const struct frame *frame)
{
    return frame->header.kind <= FRAME_DELTA;
}

static inline uint64_t frame_rank(const struct frame *frame, enum frame_order order)
{
    return order == BY_WALL ? (uint64_t)frame->header.wall : frame->header.sequence;
}

static inline bool frames_are_same(const struct frame *left, const struct frame *right)
{
    return left->header.run == right->header.run && left->header.sequence == right->header.sequence;
}
