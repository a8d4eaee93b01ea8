/*
 * The files that taps write. Anyone can make one, and ibtop may be root, so nothing in them is
 * trusted. They are read and never mapped, so one that shrinks cannot raise a signal.
 */
#pragma once

#include <sys/types.h>

#include "ibtop/base/error.h"
#include "ibtop/model/host_sample.h"
#include "ibtop/tap/layout.h"

/* Each takes a descriptor. */
enum { MOST_TAP_SEGMENTS = 512 };

struct tap_segment {
    int file;
    char name[96];
    uid_t owner;
    bool has_ended;           /* its process has exited or called exec, so its figures are final */
    struct tap_header header; /* with counts within their limits, and a printable command */
    nanoseconds opened_at;    /* on the monotonic clock */
    uint64_t events_taken[TAP_RINGS];
    uint64_t lost_events;
    void *notes; /* for whoever reads it */
};

struct tap_segments {
    const char *run;   /* only this run's, and only the user's own; NULL for all */
    bool leaves_files; /* another reader of the same run removes them */
    void (*free_notes)(void *notes);
    VECTOR(struct tap_segment) open;
    uint32_t unreadable; /* in the last scan: of another version, corrupt, foreign, or too many */
};

struct tap_opcode_reading {
    struct opcode_figures figures;
    uint64_t outstanding, awaited, failed, flushed;
    uint32_t failures[COMPLETION_STATUSES];
    nanoseconds span; /* from its first post to its last completion; 0 without one */
};

struct tap_pair_reading {
    struct tap_pair_summary summary; /* with a printable device, and enums within their ranges */
    struct count polls[TAP_SIDES], empty_polls[TAP_SIDES];
    struct count shared_posts; /* to its shared receive queue */
    size_t opcode_count;       /* those that it has used */
    struct tap_opcode_reading opcodes[OPCODE_COUNT];
};

const char *tap_folder(void);
const char *tap_trouble_text(enum tap_trouble trouble);

/* Opens new segments, and reads every header again. Removes those that crashes have left. */
void tap_segments_scan(struct tap_segments *segments);
/* Removes and closes the ended ones. Those that another run has yet to read stay. */
void tap_segments_drop_ended(struct tap_segments *segments);
void tap_segments_free(struct tap_segments *segments);

/* Tells cleaners that this run's segments are still wanted. Returns a descriptor, or -1. */
int tap_run_begin(char run[TAP_RUN_LENGTH + 1], struct error *error);
void tap_run_end(const char *run, int descriptor);

/* Takes an open file. False if its header is not that of this version's segments. */
bool tap_segment_read_header(struct tap_segment *segment);
/* These two are false if the record is missing or corrupt. */
bool tap_segment_read_summary(const struct tap_segment *segment, uint32_t index,
                              struct tap_pair_summary *summary);
bool tap_segment_read_pair(const struct tap_segment *segment, uint32_t index,
                           struct tap_pair_reading *reading);

void tap_convert_work(const struct tap_work *work, uint8_t opcode,
                      struct tap_opcode_reading *reading);

/* Gets only events whose kind, opcode and queue pair exist. */
typedef void tap_event_handler(void *context, const struct tap_event *event);

/* Hands over the events that are new, and counts those that were overwritten. */
void tap_segment_take_events(struct tap_segment *segment, enum tap_ring ring,
                             tap_event_handler *handle, void *context);
