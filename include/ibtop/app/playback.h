/* A recording as a source: a file in a replay, or the live view's last minutes in memory. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/model/source.h"
#include "ibtop/record/reader.h"

struct playback_plan {
    const char *path;       /* for messages; NULL for the live view's memory */
    const char *from, *to;  /* times as --from takes them, or NULL */
    word_list nodes;        /* --node */
    struct count intervals; /* after which it ends */
    /* It keeps the recorded pace, and obeys moves. */
    bool has_screen;
    bool follows, starts_at_end;
    bool needs_recorder; /* following fails when the recording does not grow */
    int news;            /* an eventfd, written when the status changes */
};

enum move_kind {
    MOVE_PAUSE,
    MOVE_PLAY,
    MOVE_FASTER,
    MOVE_SLOWER,
    MOVE_STEP,    /* by `amount` samples */
    MOVE_BY,      /* `amount` nanoseconds */
    MOVE_TO,      /* `time`: "03:00", "2026-01-31 03:00:10", "-10m", "+1h", "start" or "end" */
    MOVE_SEARCH,  /* on, until a warning or a critical finding opens */
    MOVE_PRESENT, /* to the live view, or the end of the recording; and play */
};

struct move {
    enum move_kind kind;
    int64_t amount;
    char time[128];
    struct moment shown; /* where the screen is */
};

/* Which scenes belong on screen. */
enum showing { SHOW_LIVE, SHOW_SAME, SHOW_PLAYED };

struct playback_status {
    enum showing showing;
    bool paused, searching;
    bool busy;                 /* on the way to where a move asked for */
    unsigned speed;            /* in times the recorded pace */
    struct moment first, last; /* that can be reached */
    char notice[512];          /* why the last move fell short, or what was skipped; or "" */

    /* What a verdict on a recording must know. */
    bool follows;
    nanoseconds opened_at_wall; /* of the last sample that it had when it was opened */
    char skipped[512];          /* the first damage or gap that was met, as a sentence; or "" */
};

/* Takes the reader over. What the plan points to must outlive the source. */
struct source *playback_open(struct reader *reader, const struct playback_plan *plan);
/* NULL for another kind of source. */
struct playback_control *playback_control_of(struct source *source);

/* From any thread. It returns at once, with the status that holds until the move is made. */
struct playback_status playback_move(struct playback_control *control, const struct move *move);
/* The scene that it speaks of has been published. */
struct playback_status playback_status(struct playback_control *control);
