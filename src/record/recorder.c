#include "ibtop/record/recorder.h"

#include <signal.h>
#include <sys/random.h>

#include "frame_ring.h"
#include "frame_writer.h"

/* Key frames cost room, and save time in a jump and samples after damage. */
enum {
    MOST_BETWEEN_KEYS = 64,
    LEAST_BETWEEN_KEYS = 8,
    CHEAP_KEY_BYTES = 256, /* for each sample: small fabrics can afford them more often */
    BETWEEN_KEYS_IN_MEMORY = 24,
    LEAST_KEYS_IN_MEMORY = 3,
};

struct recorder {
    struct frame_writer *file; /* one of these two is NULL */
    struct frame_ring *memory;
    struct encoder *encoder;
    struct frame_header header; /* of the sample at hand */
    bool needs_key, has_written;
    uint64_t key_sequence;
    size_t key_bytes, bytes_since_key;
    nanoseconds file_began; /* on the samples' monotonic clock */
};

static struct recorder *recorder_create(const struct provenance *provenance)
{
    /* Past a limit on the size of files, a write then fails as on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    struct recorder *recorder = allocate(1, sizeof *recorder);
    recorder->encoder = encoder_create(provenance);
    recorder->needs_key = true;
    if (getrandom(&recorder->header.run, sizeof recorder->header.run, GRND_NONBLOCK) < 0)
        recorder->header.run = (uint64_t)clock_wall();
    return recorder;
}

struct recorder *recorder_open(const struct recorder_plan *plan,
                               const struct provenance *provenance, struct error *error)
{
    struct frame_writer *file = frame_writer_open(plan, error);
    if (!file)
        return NULL;
    struct recorder *recorder = recorder_create(provenance);
    recorder->file = file;
    if (file->last.version) {
        recorder->header.sequence = file->last.sequence + 1;
        recorder->header.wall = file->last.wall;
    }
    return recorder;
}

struct recorder *recorder_open_memory(size_t budget, const struct provenance *provenance,
                                      struct error *error)
{
    struct frame_ring *memory = frame_ring_open(budget, error);
    if (!memory)
        return NULL;
    struct recorder *recorder = recorder_create(provenance);
    recorder->memory = memory;
    return recorder;
}

bool recorder_has_file(const struct recorder *recorder, const char *path)
{
    return recorder->file && frame_writer_has_file(recorder->file, path);
}

const struct frame_ring *recorder_memory(const struct recorder *recorder)
{
    return recorder->memory;
}

void recorder_ask_for_key(struct recorder *recorder)
{
    recorder->needs_key = true;
}

static bool fills_a_run(const struct recorder *recorder, size_t bytes)
{
    return recorder->memory && bytes >= recorder->memory->budget / LEAST_KEYS_IN_MEMORY;
}

static bool key_is_due(const struct recorder *recorder)
{
    const uint64_t samples = recorder->header.sequence - recorder->key_sequence;
    if (recorder->needs_key)
        return true;
    if (recorder->memory)
        return samples >= BETWEEN_KEYS_IN_MEMORY ||
               fills_a_run(recorder, recorder->bytes_since_key);
    return samples >= MOST_BETWEEN_KEYS ||
           (samples >= LEAST_BETWEEN_KEYS && recorder->key_bytes <= samples * CHEAP_KEY_BYTES);
}

static void add_checkpoint(struct body *body, const struct checkpointer *checkpointer)
{
    struct archive checkpoint = {0};
    checkpointer->save(checkpointer->context, &checkpoint);
    if (checkpoint.columns.count)
        body_add_checkpoint(body, &checkpoint);
    archive_free(&checkpoint);
}

static byte_list make_frame(struct recorder *recorder, const struct sample *sample, bool key,
                            const struct checkpointer *checkpointer)
{
    struct body body = {0};
    encoder_write(recorder->encoder, sample, key, &body);
    /* On the largest fabrics memory holds only key frames, so nothing builds on this one. */
    recorder->needs_key = key && fills_a_run(recorder, recorder->key_bytes);
    if (recorder->needs_key)
        encoder_forget(recorder->encoder);
    if (key && checkpointer)
        add_checkpoint(&body, checkpointer);

    struct frame_header *header = &recorder->header;
    header->kind = key ? FRAME_KEY : FRAME_DELTA;
    header->since_key = (uint32_t)(header->sequence - recorder->key_sequence);
    byte_list frame = {0};
    frame_pack(*header, &body, &frame);
    body_free(&body);
    return frame;
}

static bool write_frame(struct recorder *recorder, const struct sample *sample, bool key,
                        const struct checkpointer *checkpointer, struct error *error)
{
    if (key)
        recorder->key_sequence = recorder->header.sequence;
    const byte_list frame = make_frame(recorder, sample, key, checkpointer);
    const bool written = recorder->file ? frame_writer_append(recorder->file, &frame, error)
                                        : frame_ring_append(recorder->memory, &frame, key, error);
    free(frame.items);
    recorder->needs_key |= !written;
    recorder->key_bytes = key ? frame.count : recorder->key_bytes;
    recorder->bytes_since_key = frame.count + (key ? 0 : recorder->bytes_since_key);
    return written;
}

static bool rotation_is_due(const struct recorder *recorder, const struct sample *sample)
{
    const struct recorder_plan *plan = &recorder->file->plan;
    return (plan->rotate_size && (uint64_t)recorder->file->size >= plan->rotate_size) ||
           (plan->rotate_time && sample->at - recorder->file_began >= plan->rotate_time);
}

static bool rotate(struct recorder *recorder, const struct sample *sample, struct frame_header last,
                   struct error *error)
{
    recorder->file_began = sample->at;
    return frame_writer_rotate(recorder->file, last, error);
}

/* A file that is continued keeps its age, or a recorder that often restarts would never rotate. */
static bool begin_run(struct recorder *recorder, const struct sample *sample, struct error *error)
{
    const struct frame_writer *file = recorder->file;
    recorder->file_began = sample->at;
    if (!file->first_in_file.version || !file->size)
        return true;
    recorder->file_began -= LARGER(sample->wall - file->first_in_file.wall, 0);
    return !rotation_is_due(recorder, sample) || rotate(recorder, sample, file->last, error);
}

static bool write_to_file(struct recorder *recorder, const struct sample *sample,
                          const struct checkpointer *checkpointer, struct error *error)
{
    const bool begins_run = !recorder->has_written;
    if (!frame_writer_prepare(recorder->file, &recorder->needs_key, error) ||
        (begins_run && !begin_run(recorder, sample, error)))
        return false;
    const bool begins_file = !recorder->file->size;
    if (!write_frame(recorder, sample, key_is_due(recorder), checkpointer, error))
        return false;
    recorder->has_written = true;
    /* The sample that ends one file is the baseline of the next, so each can be read alone. */
    return begins_run || begins_file || !rotation_is_due(recorder, sample) ||
           (rotate(recorder, sample, recorder->header, error) &&
            write_frame(recorder, sample, true, checkpointer, error));
}

bool recorder_close_to_others(struct recorder *recorder)
{
    return frame_writer_close_to_others(recorder->file);
}

bool recorder_write(struct recorder *recorder, const struct sample *sample,
                    const struct checkpointer *checkpointer, struct error *error)
{
    recorder->header.wall = LARGER(recorder->header.wall, sample->wall);
    const bool written =
        recorder->file ? write_to_file(recorder, sample, checkpointer, error)
                       : write_frame(recorder, sample, key_is_due(recorder), checkpointer, error);
    recorder->header.sequence++;
    if (recorder->memory && key_is_due(recorder))
        recorder->memory->next_key = recorder->header.sequence;
    return written;
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    if (!recorder)
        return true;
    const bool closed = frame_writer_close(recorder->file, error);
    frame_ring_close(recorder->memory);
    encoder_free(recorder->encoder);
    free(recorder);
    return closed;
}
