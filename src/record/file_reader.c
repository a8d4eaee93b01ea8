/* Reads one recording, from its files or from memory. */
#include "file_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frame_reader.h"
#include "ibtop/base/text.h"
#include "ibtop/record/recorder.h"
#include "time_search.h"

struct file_reader {
    struct reader base;
    struct frame_reader frames;
    bool follows;
    struct decoder *decoder;
    byte_list body;
    /* The last sample that was handed over, since the last seek. */
    const struct topology *topology; /* held; NULL if there is none */
    struct frame_header last;
    nanoseconds last_wall; /* its own */
    char notice[sizeof((struct error){0}).text];
    bool has_notice;
};

static void close_reader(struct reader *base)
{
    struct file_reader *reader = (struct file_reader *)base;
    frame_reader_close(&reader->frames);
    decoder_free(reader->decoder);
    topology_release(reader->topology);
    free(reader->body.items);
    free(reader);
}

static void forget_damage(struct file_reader *reader)
{
    free(reader->frames.damaged_path);
    reader->frames.damaged_path = NULL;
}

/* `next` is the first good sample after it, or NULL at the end. */
static void report_damage(struct file_reader *reader, const struct sample *next)
{
    const struct frame_reader *frames = &reader->frames;
    char *notice = reader->notice, time[UTC_TEXT_SIZE];
    const size_t size = sizeof reader->notice;
    text_format(notice, size, "%s is %s at byte %jd: skipped from ", frames->damaged_path,
                next ? "damaged" : "cut short or damaged", (intmax_t)frames->damaged_offset);
    text_append(notice, size, "%s",
                reader->topology ? format_utc(time, reader->last_wall) : "there");
    text_append(notice, size, " to %s", next ? format_utc(time, next->wall) : "the end");
    reader->has_notice = true;
    forget_damage(reader);
}

static void report_gap(struct file_reader *reader, const struct sample *next)
{
    char from[UTC_TEXT_SIZE], to[UTC_TEXT_SIZE];
    text_format(reader->notice, sizeof reader->notice, "the samples between %s and %s are gone",
                format_utc(from, reader->last_wall), format_utc(to, next->wall));
    reader->has_notice = true;
}

static bool is_ahead_by(const struct file_reader *reader, const struct frame_header *header,
                        uint64_t samples)
{
    return reader->topology && header->run == reader->last.run &&
           header->sequence == reader->last.sequence + samples;
}

/* NULL for a frame that cannot be used. */
static struct sample *decode(struct file_reader *reader, const struct frame *frame)
{
    const bool key = frame->header.kind == FRAME_KEY;
    const bool is_next = is_ahead_by(reader, &frame->header, 1);
    if (key && is_next)
        body_cut_checkpoint(&reader->body);
    struct sample *sample =
        key || is_next ? decoder_read(reader->decoder, cursor_over(&reader->body), key) : NULL;
    if (!sample)
        frame_reader_note_damage(&reader->frames, frame->offset);
    return sample;
}

static bool key_follows(const struct frame_reader *frames, const struct frame_header *header)
{
    struct frame next;
    if (!frame_at(frames->file, frames->offset, &next))
        return frames->memory && frames->memory->next_key == header->sequence + 1;
    return next.header.kind == FRAME_KEY && next.header.sequence == header->sequence + 1;
}

static void hand_over(struct file_reader *reader, const struct frame_header *header,
                      struct sample *sample, struct arrival *arrival)
{
    *arrival = (struct arrival){
        .sample = sample,
        .moment = {header->sequence, sample->wall},
        .is_key = header->kind == FRAME_KEY,
        .continues =
            is_ahead_by(reader, header, 1) && topology_extends(sample->topology, reader->topology),
    };
    if (reader->frames.damaged_path)
        report_damage(reader, sample);
    else if (reader->topology && header->run == reader->last.run && !arrival->continues)
        report_gap(reader, sample);
    topology_release(reader->topology);
    reader->topology = topology_hold(sample->topology);
    reader->last = *header;
    reader->last_wall = sample->wall;
    if (key_follows(&reader->frames, header))
        decoder_forget(reader->decoder);
}

static enum read_result reach_end(struct file_reader *reader)
{
    struct frame_reader *frames = &reader->frames;
    if (!reader->follows && frame_reader_is_torn(frames)) {
        frame_reader_note_damage(frames, frames->offset);
        frames->offset = file_size(frames->file);
    }
    if (!reader->follows && frames->damaged_path)
        report_damage(reader, NULL);
    return READ_END;
}

enum read_result file_reader_next_until(struct reader *base, nanoseconds until, nanoseconds *later,
                                        struct arrival *arrival, struct error *error)
{
    struct file_reader *reader = (struct file_reader *)base;
    *later = 0;
    for (struct frame frame; frame_reader_next(&reader->frames, &frame, &reader->body);) {
        if (frame.header.version != FORMAT_VERSION) {
            error_set(error, false, "%s is in version %u of the format: it needs a newer ibtop",
                      reader->frames.file_path, frame.header.version);
            return READ_FAILED;
        }
        if (frame.header.wall > until) {
            reader->frames.offset = frame.offset;
            *later = frame.header.wall;
            return READ_END;
        }
        struct sample *sample = frame_is_sample(&frame) ? decode(reader, &frame) : NULL;
        /* A rotated file starts by repeating the last sample of the one before. */
        if (sample && !is_ahead_by(reader, &frame.header, 0)) {
            hand_over(reader, &frame.header, sample, arrival);
            return READ_SAMPLE;
        }
        sample_free(sample);
    }
    *later = NEVER;
    return reach_end(reader);
}

static enum read_result next_sample(struct reader *base, struct arrival *arrival,
                                    struct error *error)
{
    return file_reader_next_until(base, NEVER, &(nanoseconds){0}, arrival, error);
}

static bool read_checkpoint(const struct reader *base, struct archive *checkpoint)
{
    const struct file_reader *reader = (const struct file_reader *)base;
    return reader->body.count && decoder_checkpoint(reader->decoder, checkpoint);
}

static void drop_checkpoint(struct reader *base)
{
    struct file_reader *reader = (struct file_reader *)base;
    if (reader->last.kind != FRAME_KEY)
        return;
    free(reader->body.items);
    reader->body = (byte_list){0};
}

static const struct provenance *provenance(const struct reader *base)
{
    const struct file_reader *reader = (const struct file_reader *)base;
    return decoder_provenance(reader->decoder);
}

static const char *take_notice(struct reader *base)
{
    struct file_reader *reader = (struct file_reader *)base;
    const bool has_notice = reader->has_notice;
    reader->has_notice = false;
    return has_notice ? reader->notice : NULL;
}

static bool find_sequence(struct reader *base, uint64_t sequence, struct moment *moment)
{
    struct file_reader *reader = (struct file_reader *)base;
    struct frame frame;
    if (!frame_reader_find(&reader->frames, BY_SEQUENCE, sequence, &frame))
        return false;
    *moment = moment_of(&reader->frames, &frame);
    return true;
}

static bool find_time(struct reader *base, nanoseconds wall, struct moment *moment)
{
    struct file_reader *reader = (struct file_reader *)base;
    struct moment found;
    if (!time_search(&reader->frames, wall, &found))
        return false;
    *moment = found;
    return true;
}

static uint64_t run_start(struct reader *base, uint64_t sequence)
{
    struct file_reader *reader = (struct file_reader *)base;
    struct frame start, frame;
    if (!frame_reader_find(&reader->frames, BY_SEQUENCE, sequence, &start))
        return 0;
    /* Most recordings are one run, so the very first sample is tried first. */
    for (uint64_t low = 0, high = start.header.sequence; low < high;) {
        const uint64_t middle = low ? low + (high - low) / 2 : 0;
        if (frame_reader_find(&reader->frames, BY_SEQUENCE, middle, &frame) &&
            frame.header.run == start.header.run) {
            start = frame;
            high = SMALLER(middle, frame.header.sequence);
        } else {
            low = middle + 1;
        }
    }
    return start.header.sequence;
}

static uint64_t interval_before(struct reader *base, uint64_t sequence)
{
    struct file_reader *reader = (struct file_reader *)base;
    struct frame frame, before;
    while (sequence && frame_reader_find(&reader->frames, BY_SEQUENCE, sequence, &frame) &&
           frame.header.sequence <= sequence && frame.header.sequence &&
           frame_reader_find(&reader->frames, BY_SEQUENCE, frame.header.sequence - 1, &before)) {
        if (before.header.run == frame.header.run)
            return frame.header.sequence;
        sequence = frame.header.sequence - 1;
    }
    return sequence;
}

static uint64_t key_before(struct reader *base, uint64_t sequence)
{
    struct file_reader *reader = (struct file_reader *)base;
    struct frame frame;
    return frame_reader_find(&reader->frames, BY_SEQUENCE, sequence, &frame)
               ? frame.header.sequence - frame.header.since_key
               : 0;
}

static void seek(struct reader *base, uint64_t key)
{
    struct file_reader *reader = (struct file_reader *)base;
    frame_reader_seek(&reader->frames, key);
    decoder_forget(reader->decoder);
    forget_damage(reader);
    topology_release(reader->topology);
    reader->topology = NULL;
}

static struct file_reader *reader_create(const char *path, const struct frame_ring *memory,
                                         bool follows)
{
    static const struct reader_kind kind = {
        close_reader,    next_sample, provenance, take_notice, find_time,       find_sequence,
        interval_before, run_start,   key_before, seek,        read_checkpoint, drop_checkpoint};
    struct file_reader *reader = allocate(1, sizeof *reader);
    reader->base.kind = &kind;
    frame_reader_open(&reader->frames, path, memory);
    reader->follows = follows;
    reader->decoder = decoder_create();
    return reader;
}

/* For a path without a whole frame. A follower can wait for one that may still come. */
static bool can_wait_for(const char *path, bool follows, struct error *error)
{
    const int file = part_open(path);
    if (file < 0)
        return (follows && errno == ENOENT) ||
               FAIL(error, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    const bool regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    const bool begun = regular && frame_starts_file(file);
    close(file);
    if (!regular)
        return FAIL(error, "cannot replay %s: it is not a regular file", path);
    if (!begun)
        return FAIL(error, "%s is not a recording: 'ibtop record FILE' makes one", path);
    return follows || FAIL(error, "%s holds no whole sample", path);
}

struct reader *reader_open(const char *path, bool follows, struct error *error)
{
    struct file_reader *reader = reader_create(path, NULL, follows);
    struct frame first;
    /* Rotated files stand in for a newest one that is missing or has just begun, not for a
     * file that is no recording. */
    const bool has_frames = frame_reader_find(&reader->frames, BY_SEQUENCE, 0, &first);
    if (path_first_frame(path, &first) || can_wait_for(path, follows || has_frames, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}

bool path_is_recording(const char *path)
{
    struct stat status;
    struct frame first;
    const int file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? part_open(path) : -1;
    if (file < 0)
        return false;
    const bool found = frame_at(file, 0, &first);
    close(file);
    return found;
}

struct reader *reader_open_memory(const struct recorder *recorder)
{
    return &reader_create(NULL, recorder_memory(recorder), true)->base;
}

struct reader *file_reader_open(const char *path, bool is_rotated, bool follows)
{
    struct file_reader *reader = reader_create(path, NULL, follows);
    reader->frames.starts_alone = !is_rotated;
    return &reader->base;
}

void file_reader_go_to(struct reader *base, uint64_t sequence)
{
    struct file_reader *reader = (struct file_reader *)base;
    uint64_t next = sequence ? key_before(base, sequence) : 0;
    seek(base, next);
    decoder_skip_hosts(reader->decoder, true);
    for (struct arrival arrival = {0};
         next < sequence && next_sample(base, &arrival, &(struct error){0}) == READ_SAMPLE;
         next = arrival.moment.sequence + 1)
        sample_free(arrival.sample);
    decoder_skip_hosts(reader->decoder, false);
}

void file_reader_rest(struct reader *base)
{
    struct file_reader *reader = (struct file_reader *)base;
    frame_reader_rest(&reader->frames);
    decoder_rest(reader->decoder);
    free(reader->body.items);
    reader->body = (byte_list){0};
}
