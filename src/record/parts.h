/* The files of a recording: FILE is the newest, and FILE.000001 the first that was rotated away. */
#pragma once

#include "frame.h"
#include "ibtop/record/recorder.h"

struct part {
    char *path;
    uint64_t number; /* 0 for FILE itself */
    struct frame first;
};

typedef VECTOR(struct part) part_list;

/* Replaces the list with the rotated files that hold a frame, oldest first. */
void parts_list_rotated(const char *path, part_list *parts);
/* Replaces the list with the files that lead up to FILE, and FILE, in the order of their samples.
 */
void parts_list(const char *path, part_list *parts);
void parts_free(part_list *parts);
/* Free it. */
char *part_path(const char *path, uint64_t number);

/* Never waits, even for a pipe. Negative on failure. */
int part_open(const char *path);
bool path_first_frame(const char *path, struct frame *first);

enum frame_order { BY_SEQUENCE, BY_WALL };

static inline uint64_t frame_rank(const struct frame *frame, enum frame_order order)
{
    return order == BY_WALL ? (uint64_t)frame->header.wall : frame->header.sequence;
}

static inline bool frames_are_same(const struct frame *left, const struct frame *right)
{
    return left->header.run == right->header.run && left->header.sequence == right->header.sequence;
}

/* Moves `frame` on to the file's last frame whose rank is at most this. */
void part_bisect(int file, enum frame_order order, uint64_t rank, struct frame *frame);

/* A recording in memory: a file whose oldest bytes have been given back. */
struct memory_part {
    int file;
    off_t start;
    bool key_is_next; /* the frame that is still to be written */
};

const struct memory_part *recorder_memory(const struct recorder *recorder);
