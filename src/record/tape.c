#include "tape.h"

#include <unistd.h>

/* A rotation may rename a file between listing and opening it. */
enum { TRIES = 4 };

void tape_open(struct tape *tape, const char *path, const struct memory_part *memory)
{
    *tape = (struct tape){.path = path ? duplicate_text(path) : NULL,
                          .memory = memory,
                          .file = memory ? memory->file : -1};
}

static void leave_part(struct tape *tape)
{
    if (!tape->memory && tape->file >= 0)
        close(tape->file);
    free(tape->file_path);
    tape->file = -1;
    tape->file_path = NULL;
}

void tape_close(struct tape *tape)
{
    leave_part(tape);
    parts_free(&tape->parts);
    free(tape->path);
    free(tape->damaged_path);
}

void tape_note_damage(struct tape *tape, off_t offset)
{
    if (tape->damaged_path)
        return;
    tape->damaged_path = duplicate_text(tape->file_path ? tape->file_path : "memory");
    tape->damaged_offset = offset;
}

bool tape_is_torn(const struct tape *tape)
{
    return tape->file >= 0 && tape->offset < file_size(tape->file);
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

static void enter_part(struct tape *tape, const struct part *part, int file, off_t offset)
{
    leave_part(tape);
    tape->file = file;
    tape->file_path = duplicate_text(part->path);
    tape->first = part->first;
    tape->offset = offset;
}

/* Lists the parts again only if FILE has been rotated or replaced. Returns whether there are any.
 */
static bool refresh_parts(struct tape *tape, bool forced)
{
    struct frame newest;
    const part_list *parts = &tape->parts;
    if (forced || !parts->count || !path_first_frame(tape->path, &newest) ||
        !frames_are_same(&newest, &parts->items[parts->count - 1].first))
        parts_list(tape->path, &tape->parts);
    return parts->count;
}

/* The one after the part at hand; or the first, if that part is gone or there is none yet. */
static const struct part *following_part(const struct tape *tape)
{
    const part_list *parts = &tape->parts;
    for (size_t i = 0; tape->file >= 0 && i < parts->count; i++)
        if (frames_are_same(&parts->items[i].first, &tape->first))
            return i + 1 < parts->count ? &parts->items[i + 1] : NULL;
    const bool went_back = tape->file >= 0 &&
                           parts->items[0].first.header.run == tape->first.header.run &&
                           parts->items[0].first.header.sequence < tape->first.header.sequence;
    for (size_t i = 0; i < parts->count; i++)
        if (!went_back || parts->items[i].first.header.sequence > tape->first.header.sequence)
            return &parts->items[i];
    return NULL;
}

/* A frame that fails is searched through: its header may be whole and its end be missing. */
static bool next_in_part(struct tape *tape, struct frame *frame, byte_list *body)
{
    if (tape->memory)
        tape->offset = LARGER(tape->offset, tape->memory->start);
    else if (tape->file < 0 || !still_begins_with(tape->file, &tape->first))
        return false;
    for (off_t from = tape->offset; frame_find(tape->file, from, file_size(tape->file), frame);
         from = frame->offset + 1) {
        const bool known =
            frame->header.version == FORMAT_VERSION && frame->header.kind < FRAME_KINDS;
        if (known && !frame_unpack(tape->file, frame, body))
            continue;
        if (frame->offset != tape->offset)
            tape_note_damage(tape, tape->offset);
        tape->offset = frame_end(frame);
        return true;
    }
    return false;
}

bool tape_next(struct tape *tape, struct frame *frame, byte_list *body)
{
    for (int failures = 0; failures < TRIES;) {
        if (next_in_part(tape, frame, body))
            return true;
        const struct part *part =
            tape->path && refresh_parts(tape, failures) ? following_part(tape) : NULL;
        if (!part)
            return false;
        /* The recorder may have written once more before it moved on. */
        if (next_in_part(tape, frame, body))
            return true;
        const int file = open_part(part);
        failures += file < 0;
        if (file >= 0 && tape_is_torn(tape) && still_begins_with(tape->file, &tape->first))
            tape_note_damage(tape, tape->offset);
        if (file >= 0)
            enter_part(tape, part, file, 0);
    }
    return false;
}

/* Returns the open part that holds the frame, or a negative number. */
static int find_in_parts(struct tape *tape, enum frame_order order, uint64_t rank,
                         struct frame *frame, const struct part **part)
{
    for (int failures = 0; failures < TRIES && refresh_parts(tape, failures); failures++) {
        *part = &tape->parts.items[tape->parts.count - 1];
        while (*part > tape->parts.items && frame_rank(&(*part)->first, order) > rank)
            --*part;
        const int file = open_part(*part);
        if (file < 0)
            continue;
        *frame = (*part)->first;
        if (frame_rank(frame, order) < rank || order == BY_WALL)
            part_bisect(file, order, rank, frame);
        return file;
    }
    return -1;
}

bool tape_find(struct tape *tape, enum frame_order order, uint64_t rank, struct frame *frame)
{
    if (tape->memory) {
        if (!frame_at(tape->file, tape->memory->start, frame))
            return false;
        part_bisect(tape->file, order, rank, frame);
        return true;
    }
    const struct part *part;
    const int file = find_in_parts(tape, order, rank, frame, &part);
    if (file >= 0)
        close(file);
    return file >= 0;
}

void tape_seek(struct tape *tape, uint64_t sequence)
{
    struct frame frame;
    if (tape->memory) {
        if (tape_find(tape, BY_SEQUENCE, sequence, &frame))
            tape->offset = frame.offset;
        return;
    }
    const struct part *part;
    const int file = find_in_parts(tape, BY_SEQUENCE, sequence, &frame, &part);
    /* From the very start, so that damage before the first whole frame is noticed. */
    if (file >= 0)
        enter_part(tape, part, file, frame.header.sequence > sequence ? 0 : frame.offset);
}
