#include "time_search.h"

#include <string.h>

#include "records.h"

static bool is_on_plateau(struct frame_reader *frames, const struct frame *frame)
{
    const uint64_t sequence = frame->header.sequence;
    struct frame other;
    /* The first of all has only the next to be compared with. */
    const bool has_other =
        (sequence && frame_reader_find(frames, BY_SEQUENCE, sequence - 1, &other) &&
         other.header.sequence < sequence) ||
        (frame_reader_find(frames, BY_SEQUENCE, sequence + 1, &other) &&
         other.header.sequence > sequence);
    return has_other && other.header.wall == frame->header.wall;
}

/* Follows one column from the key frame on, and decodes nothing else. */
static nanoseconds time_in_body(const struct frame_reader *frames, const struct frame *wanted)
{
    struct frame_reader own;
    frame_reader_open(&own, frames->path, frames->memory);
    frame_reader_seek(&own, wanted->header.sequence - wanted->header.since_key);
    struct archive columns = {.loading = true, .table = "sweep", .rows = 1};
    struct moment read = {0};
    byte_list body = {0};
    struct frame frame;
    while (!read.wall && frame_reader_next(&own, &frame, &body) && !own.damaged_path &&
           frame.header.sequence <= wanted->header.sequence) {
        struct byte_cursor rest = cursor_over(&body);
        for (struct record record; record_next(&rest, &record);)
            if (strcmp(record.name, "sweep.wall") == 0)
                record_apply(&record, &columns);
        if (frames_are_same(&frame, wanted))
            ARCHIVE_TIME(&columns, "wall", &read, wall);
    }
    free(body.items);
    archive_free(&columns);
    frame_reader_close(&own);
    return read.wall > 0 ? read.wall : wanted->header.wall;
}

struct moment moment_of(struct frame_reader *frames, const struct frame *frame)
{
    return (struct moment){frame->header.sequence, is_on_plateau(frames, frame)
                                                       ? time_in_body(frames, frame)
                                                       : frame->header.wall};
}

static struct moment moment_at(struct frame_reader *frames, uint64_t sequence)
{
    struct frame frame;
    return frame_reader_find(frames, BY_SEQUENCE, sequence, &frame) ? moment_of(frames, &frame)
                                                                    : (struct moment){0};
}

/* The first sample with this time in its header. */
static uint64_t plateau_start(struct frame_reader *frames, nanoseconds wall)
{
    struct frame before;
    if (!wall || !frame_reader_find(frames, BY_WALL, (uint64_t)wall - 1, &before))
        return 0;
    return before.header.sequence + (before.header.wall < wall);
}

static bool is_exact(struct moment moment, nanoseconds wall)
{
    return moment.wall && moment.wall <= wall && wall - moment.wall < MILLISECOND;
}

/* Where the clock passed a time twice, the first pass holds unless the other is clearly nearer. */
static void search_plateau(struct frame_reader *frames, const struct frame *end, nanoseconds wall,
                           struct moment *best)
{
    struct moment found = {plateau_start(frames, end->header.wall)};
    for (uint64_t low = found.sequence, high = end->header.sequence + 1; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const struct moment moment = moment_at(frames, middle);
        /* It may start with the sample that is still ahead. */
        if (moment.wall <= wall || moment.wall == end->header.wall)
            low = middle + 1;
        else
            high = middle;
        if (moment.wall <= wall)
            found = moment;
    }
    if (!found.wall || is_exact(*best, wall))
        return;
    const nanoseconds step = found.wall - moment_at(frames, found.sequence - 1).wall;
    if (is_exact(found, wall) || found.wall - best->wall > LARGER(step, 0))
        *best = found;
}

bool time_search(struct frame_reader *frames, nanoseconds wall, struct moment *found)
{
    struct frame last, frame;
    if (wall < 0 || !frame_reader_find(frames, BY_SEQUENCE, UINT64_MAX, &last) ||
        !frame_reader_find(frames, BY_WALL, (uint64_t)wall, &frame))
        return false;
    *found = moment_of(frames, &last);
    if (is_exact(*found, wall))
        return true;
    *found = frame.header.wall <= wall ? moment_of(frames, &frame) : (struct moment){0};
    if (is_exact((struct moment){0, frame.header.wall}, wall) && !is_exact(*found, wall))
        *found = moment_at(frames, plateau_start(frames, frame.header.wall));

    /* A plateau that holds this time is at least as long as the way to it, so doubling hits it. */
    const uint64_t base = frame.header.sequence;
    nanoseconds searched = wall;
    for (uint64_t way = 1; way / 2 < last.header.sequence - base && way; way *= 2) {
        if (!frame_reader_find(frames, BY_SEQUENCE, base + way, &frame) ||
            frame.header.wall <= searched || !is_on_plateau(frames, &frame))
            continue;
        searched = frame.header.wall;
        if (frame_reader_find(frames, BY_WALL, (uint64_t)searched, &frame))
            search_plateau(frames, &frame, wall, found);
    }
    return found->wall;
}
