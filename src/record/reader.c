#include "ibtop/record/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "tape.h"

struct reader {
    struct tape tape;
    bool follows;
    struct decoder *decoder;
    byte_list body;
    /* The last sample that was handed over, since the last seek. */
    const struct topology *topology; /* held; NULL if there is none */
    struct frame_header last;
    char notice[sizeof((struct error){0}).text];
    bool has_notice;
};

static struct reader *reader_create(const char *path, const struct memory_part *memory,
                                    bool follows)
{
    struct reader *reader = allocate(1, sizeof *reader);
    tape_open(&reader->tape, path, memory);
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
    struct reader *reader = reader_create(path, NULL, follows);
    struct frame first;
    /* Rotated files stand in for a newest one that is missing or has just begun, not for a
     * stranger. */
    const bool has_frames = tape_find(&reader->tape, BY_SEQUENCE, 0, &first);
    if (path_first_frame(path, &first) || can_wait_for(path, follows || has_frames, error))
        return reader;
    reader_close(reader);
    return NULL;
}

struct reader *reader_open_memory(const struct recorder *recorder)
{
    return reader_create(NULL, recorder_memory(recorder), true);
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    tape_close(&reader->tape);
    decoder_free(reader->decoder);
    topology_release(reader->topology);
    free(reader->body.items);
    free(reader);
}

static void forget_damage(struct reader *reader)
{
    free(reader->tape.damaged_path);
    reader->tape.damaged_path = NULL;
}

/* `next` is the first good sample after it, or NULL at the end. */
static void report_damage(struct reader *reader, const struct frame_header *next)
{
    const struct tape *tape = &reader->tape;
    char *notice = reader->notice, time[UTC_TEXT_SIZE];
    const size_t size = sizeof reader->notice;
    text_format(notice, size, "%s is %s at byte %jd: skipped from ", tape->damaged_path,
                next ? "damaged" : "cut short or damaged", (intmax_t)tape->damaged_offset);
    text_append(notice, size, "%s",
                reader->topology ? format_utc(time, reader->last.wall) : "there");
    text_append(notice, size, " to %s", next ? format_utc(time, next->wall) : "the end");
    reader->has_notice = true;
    forget_damage(reader);
}

static void report_gap(struct reader *reader, const struct frame_header *next)
{
    char from[UTC_TEXT_SIZE], to[UTC_TEXT_SIZE];
    text_format(reader->notice, sizeof reader->notice, "the samples between %s and %s are gone",
                format_utc(from, reader->last.wall), format_utc(to, next->wall));
    reader->has_notice = true;
}

static bool is_ahead_by(const struct reader *reader, const struct frame_header *header,
                        uint64_t samples)
{
    return reader->topology && header->run == reader->last.run &&
           header->sequence == reader->last.sequence + samples;
}

/* NULL for a frame that cannot be used. */
static struct sample *decode(struct reader *reader, const struct frame *frame)
{
    const bool key = frame->header.kind == FRAME_KEY;
    const bool is_next = is_ahead_by(reader, &frame->header, 1);
    if (key && is_next)
        body_cut_checkpoint(&reader->body);
    struct sample *sample =
        key || is_next ? decoder_read(reader->decoder, cursor_over(&reader->body), key) : NULL;
    if (!sample)
        tape_note_damage(&reader->tape, frame->offset);
    return sample;
}

static bool key_follows(const struct tape *tape, const struct frame_header *header)
{
    struct frame next;
    if (!frame_at(tape->file, tape->offset, &next))
        return tape->memory && tape->memory->key_is_next;
    return next.header.kind == FRAME_KEY && next.header.sequence == header->sequence + 1;
}

static void hand_over(struct reader *reader, const struct frame_header *header,
                      struct sample *sample, struct arrival *arrival)
{
    *arrival = (struct arrival){
        .sample = sample,
        .moment = {header->sequence, header->wall},
        .continues =
            is_ahead_by(reader, header, 1) && topology_extends(sample->topology, reader->topology),
    };
    if (reader->tape.damaged_path)
        report_damage(reader, header);
    else if (reader->topology && header->run == reader->last.run && !arrival->continues)
        report_gap(reader, header);
    topology_release(reader->topology);
    reader->topology = topology_hold(sample->topology);
    reader->last = *header;
    if (key_follows(&reader->tape, header))
        decoder_forget(reader->decoder);
}

static enum read_result reach_end(struct reader *reader)
{
    struct tape *tape = &reader->tape;
    if (!reader->follows && tape_is_torn(tape)) {
        tape_note_damage(tape, tape->offset);
        tape->offset = file_size(tape->file);
    }
    if (!reader->follows && tape->damaged_path)
        report_damage(reader, NULL);
    return READ_END;
}

enum read_result reader_next(struct reader *reader, struct arrival *arrival, struct error *error)
{
    for (struct frame frame; tape_next(&reader->tape, &frame, &reader->body);) {
        if (frame.header.version != FORMAT_VERSION) {
            error_set(error, false, "%s is in version %u of the format: it needs a newer ibtop",
                      reader->tape.file_path, frame.header.version);
            return READ_FAILED;
        }
        struct sample *sample = frame.header.kind < FRAME_KINDS ? decode(reader, &frame) : NULL;
        /* A rotated file starts by repeating the last sample of the one before. */
        if (sample && !is_ahead_by(reader, &frame.header, 0)) {
            hand_over(reader, &frame.header, sample, arrival);
            return READ_SAMPLE;
        }
        sample_free(sample);
    }
    return reach_end(reader);
}

bool reader_checkpoint(const struct reader *reader, struct archive *checkpoint)
{
    return reader->body.count && decoder_checkpoint(reader->decoder, checkpoint);
}

void reader_drop_checkpoint(struct reader *reader)
{
    if (reader->last.kind != FRAME_KEY)
        return;
    free(reader->body.items);
    reader->body = (byte_list){0};
}

void reader_offer_topology(struct reader *reader, const struct topology *topology)
{
    decoder_offer_topology(reader->decoder, topology);
}

const struct provenance *reader_provenance(const struct reader *reader)
{
    return decoder_provenance(reader->decoder);
}

const char *reader_take_notice(struct reader *reader)
{
    const bool has_notice = reader->has_notice;
    reader->has_notice = false;
    return has_notice ? reader->notice : NULL;
}

static bool find_moment(struct reader *reader, enum frame_order order, uint64_t rank,
                        struct moment *moment)
{
    struct frame frame;
    if (!tape_find(&reader->tape, order, rank, &frame))
        return false;
    *moment = (struct moment){frame.header.sequence, frame.header.wall};
    return true;
}

bool reader_extent(struct reader *reader, struct moment *first, struct moment *last)
{
    return find_moment(reader, BY_SEQUENCE, 0, first) &&
           find_moment(reader, BY_SEQUENCE, UINT64_MAX, last);
}

bool reader_find_time(struct reader *reader, nanoseconds wall, struct moment *moment)
{
    return wall >= 0 && find_moment(reader, BY_WALL, (uint64_t)wall, moment) &&
           moment->wall <= wall;
}

bool reader_find_sequence(struct reader *reader, uint64_t sequence, struct moment *moment)
{
    return find_moment(reader, BY_SEQUENCE, sequence, moment);
}

uint64_t reader_interval_before(struct reader *reader, uint64_t sequence)
{
    struct frame frame, before;
    while (sequence && tape_find(&reader->tape, BY_SEQUENCE, sequence, &frame) &&
           frame.header.sequence <= sequence && frame.header.sequence &&
           tape_find(&reader->tape, BY_SEQUENCE, frame.header.sequence - 1, &before)) {
        if (before.header.run == frame.header.run)
            return frame.header.sequence;
        sequence = frame.header.sequence - 1;
    }
    return sequence;
}

uint64_t reader_key_before(struct reader *reader, uint64_t sequence)
{
    struct frame frame;
    return tape_find(&reader->tape, BY_SEQUENCE, sequence, &frame)
               ? frame.header.sequence - frame.header.since_key
               : 0;
}

void reader_seek(struct reader *reader, uint64_t key)
{
    tape_seek(&reader->tape, key);
    forget_damage(reader);
    topology_release(reader->topology);
    reader->topology = NULL;
}
