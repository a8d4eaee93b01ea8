#include "frame_reader.h"

#include <unistd.h>

/* A rotation may rename a file between listing and opening it. */
enum { TRIES = 4 };

void frame_reader_open(struct frame_reader *reader, const char *path,
                       const struct frame_ring *memory)
{
    *reader = (struct frame_reader){.path = path ? duplicate_text(path) : NULL,
                                    .memory = memory,
                                    .file = memory ? memory->file : -1};
}

static void leave_part(struct frame_reader *reader)
{
    if (!reader->memory && reader->file >= 0)
        close(reader->file);
    free(reader->file_path);
    reader->file = -1;
    reader->file_path = NULL;
    reader->rests = false;
}

void frame_reader_close(struct frame_reader *reader)
{
    leave_part(reader);
    parts_free(&reader->parts);
    free(reader->path);
    free(reader->damaged_path);
}

void frame_reader_note_damage(struct frame_reader *reader, off_t offset)
{
    /* Memory is not damaged: it only forgets, perhaps while it is read. */
    if (reader->damaged_path || reader->memory)
        return;
    reader->damaged_path = duplicate_text(reader->file_path);
    reader->damaged_offset = offset;
}

bool frame_reader_is_torn(const struct frame_reader *reader)
{
    return reader->file >= 0 && reader->offset < file_size(reader->file);
}

static bool still_begins_with(int file, const struct frame *first)
{
    struct frame frame;
    return frame_at(file, first->offset, &frame) && frames_are_same(&frame, first);
}

/* Negative if the path no longer leads to this part. */
static int open_part(const struct part *part)
{
    const int file = part_open(part->path);
    if (file < 0 || still_begins_with(file, &part->first))
        return file;
    close(file);
    return -1;
}

static void enter_part(struct frame_reader *reader, const struct part *part, int file, off_t offset)
{
    leave_part(reader);
    reader->file = file;
    reader->file_path = duplicate_text(part->path);
    reader->first = part->first;
    reader->offset = offset;
}

/* Lists the parts again only if FILE was rotated or replaced. Returns whether there are any. */
static bool refresh_parts(struct frame_reader *reader, bool forced)
{
    struct frame newest;
    const part_list *parts = &reader->parts;
    if (reader->starts_alone && !parts->count) {
        if (path_first_frame(reader->path, &newest))
            VECTOR_PUSH(&reader->parts,
                        (struct part){duplicate_text(reader->path), .first = newest});
        return parts->count;
    }
    if (forced || !parts->count || !path_first_frame(reader->path, &newest) ||
        !frames_are_same(&newest, &parts->items[parts->count - 1].first))
        parts_list(reader->path, &reader->parts);
    return parts->count;
}

/* The one after the part at hand; or the first, if that part is gone or there is none yet. */
static const struct part *following_part(const struct frame_reader *reader)
{
    const part_list *parts = &reader->parts;
    for (size_t i = 0; reader->file >= 0 && i < parts->count; i++)
        if (frames_are_same(&parts->items[i].first, &reader->first))
            return i + 1 < parts->count ? &parts->items[i + 1] : NULL;
    const bool went_back = reader->file >= 0 &&
                           parts->items[0].first.header.run == reader->first.header.run &&
                           parts->items[0].first.header.sequence < reader->first.header.sequence;
    for (size_t i = 0; i < parts->count; i++)
        if (!went_back || parts->items[i].first.header.sequence > reader->first.header.sequence)
            return &parts->items[i];
    return NULL;
}

/* A frame that fails is searched through: its header may be whole and its end be missing. */
static bool next_in_part(struct frame_reader *reader, struct frame *frame, byte_list *body)
{
    if (reader->memory)
        reader->offset = LARGER(reader->offset, reader->memory->start);
    else if (reader->file < 0 || !still_begins_with(reader->file, &reader->first))
        return false;
    for (off_t from = reader->offset;
         frame_find(reader->file, from, file_size(reader->file), frame); from = frame->offset + 1) {
        const bool known = frame->header.version == FORMAT_VERSION && frame_is_sample(frame);
        if (known && !frame_unpack(reader->file, frame, body))
            continue;
        if (frame->offset != reader->offset)
            frame_reader_note_damage(reader, reader->offset);
        reader->offset = frame_end(frame);
        return true;
    }
    return false;
}

void frame_reader_rest(struct frame_reader *reader)
{
    if (reader->file < 0)
        return;
    close(reader->file);
    reader->file = -1;
    reader->rests = true;
}

/* The part may have been rotated meanwhile. If it is gone, reading goes on with the oldest. */
static void resume(struct frame_reader *reader)
{
    reader->rests = false;
    reader->file = open_part(&(struct part){reader->file_path, .first = reader->first});
    if (reader->file >= 0 || !refresh_parts(reader, true))
        return;
    for (size_t i = 0; i < reader->parts.count; i++)
        if (frames_are_same(&reader->parts.items[i].first, &reader->first))
            enter_part(reader, &reader->parts.items[i], open_part(&reader->parts.items[i]),
                       reader->offset);
}

bool frame_reader_next(struct frame_reader *reader, struct frame *frame, byte_list *body)
{
    if (reader->rests)
        resume(reader);
    for (int failures = 0; failures < TRIES;) {
        if (next_in_part(reader, frame, body))
            return true;
        const struct part *part =
            reader->path && refresh_parts(reader, failures) ? following_part(reader) : NULL;
        if (!part)
            return false;
        /* The recorder may have written once more before it moved on. */
        if (next_in_part(reader, frame, body))
            return true;
        const int file = open_part(part);
        failures += file < 0;
        if (file >= 0 && frame_reader_is_torn(reader) &&
            still_begins_with(reader->file, &reader->first))
            frame_reader_note_damage(reader, reader->offset);
        if (file >= 0)
            enter_part(reader, part, file, 0);
    }
    return false;
}

/* Returns the open part that holds the frame, or a negative number. */
static int find_in_parts(struct frame_reader *reader, enum frame_order order, uint64_t rank,
                         struct frame *frame, const struct part **part)
{
    for (int failures = 0; failures < TRIES && refresh_parts(reader, failures); failures++) {
        *part = &reader->parts.items[reader->parts.count - 1];
        while (*part > reader->parts.items && frame_rank(&(*part)->first, order) > rank)
            --*part;
        const int file = open_part(*part);
        if (file < 0)
            continue;
        *frame = (*part)->first;
        if (frame_rank(frame, order) < rank || order == BY_WALL)
            frame_bisect(file, order, rank, frame);
        return file;
    }
    return -1;
}

bool frame_reader_find(struct frame_reader *reader, enum frame_order order, uint64_t rank,
                       struct frame *frame)
{
    if (reader->memory) {
        if (!frame_find(reader->file, reader->memory->start, file_size(reader->file), frame))
            return false;
        frame_bisect(reader->file, order, rank, frame);
        return true;
    }
    const struct part *part;
    const int file = find_in_parts(reader, order, rank, frame, &part);
    if (file >= 0)
        close(file);
    return file >= 0;
}

void frame_reader_seek(struct frame_reader *reader, uint64_t sequence)
{
    struct frame frame;
    if (reader->memory) {
        if (frame_reader_find(reader, BY_SEQUENCE, sequence, &frame))
            reader->offset = frame.offset;
        return;
    }
    const struct part *part;
    const int file = find_in_parts(reader, BY_SEQUENCE, sequence, &frame, &part);
    /* From the very start, so that damage before the first whole frame is noticed. */
    if (file >= 0)
        enter_part(reader, part, file, frame.header.sequence > sequence ? 0 : frame.offset);
}
