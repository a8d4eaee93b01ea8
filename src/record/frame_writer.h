/* Appends frames to a recording's newest file, rotates it, and deletes the oldest. */
#pragma once

#include "frame.h"
#include "ibtop/record/recorder_plan.h"

struct frame_writer {
    struct recorder_plan plan;
    char *path; /* past any symbolic link */
    int file;
    off_t size;
    bool is_on_nfs;
    bool is_stream;
    bool created; /* by us, and still empty */
    bool begun;   /* the old recording has been replaced or pruned */
    /* What --append found. A version of 0 means that there is none. */
    struct frame_header first_in_file, last;
};

/* Until frame_writer_prepare, what exists stays as it was. */
struct frame_writer *frame_writer_open(const struct recorder_plan *plan, struct error *error);
/* Call it before each sample. Sets `needs_key` if the frames before are no longer in the file. */
bool frame_writer_prepare(struct frame_writer *writer, bool *needs_key, struct error *error);
/* All of the frame, or none. */
bool frame_writer_append(struct frame_writer *writer, const byte_list *frame, struct error *error);
/* Moves the file aside, deletes those past the limit, and starts a new one. */
bool frame_writer_rotate(struct frame_writer *writer, struct frame_header last,
                         struct error *error);
/* Takes away what everyone may do with the file. Returns whether they could read it. */
bool frame_writer_close_to_others(struct frame_writer *writer);
/* Whether this path, by whatever name, leads to the file. */
bool frame_writer_has_file(const struct frame_writer *writer, const char *path);
/* NULL is allowed. */
bool frame_writer_close(struct frame_writer *writer, struct error *error);
