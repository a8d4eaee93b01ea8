#include "ibtop/record/recorder.h"

#include <sys/random.h>

#include "ibtop/model/measure.h"
#include "reel.h"

/* Key frames cost room, and save time in a jump and samples after damage. */
enum {
    MOST_BETWEEN_KEYS = 64,
    LEAST_BETWEEN_KEYS = 8,
    CHEAP_KEY_BYTES = 256, /* for each sample: small fabrics can afford them more often */
    BETWEEN_KEYS_IN_MEMORY = 24,
    LEAST_KEYS_IN_MEMORY = 3,
};

struct recorder {
    struct reel reel;
    struct encoder *encoder;
    struct frame_header header; /* of the sample at hand */
    bool needs_key;
    uint64_t key_sequence;
    size_t key_bytes, bytes_since_key;
    struct count file_began; /* on the samples' monotonic clock */
};

static struct recorder *recorder_create(const struct provenance *provenance)
{
    struct recorder *recorder = allocate(1, sizeof *recorder);
    recorder->encoder = encoder_create(provenance);
    recorder->needs_key = true;
    if (getrandom(&recorder->header.run, sizeof recorder->header.run, GRND_NONBLOCK) < 0)
        recorder->header.run = (uint64_t)clock_wall();
    return recorder;
}

static struct recorder *abandon(struct recorder *recorder)
{
    struct error ignored;
    recorder_close(recorder, &ignored);
    return NULL;
}

struct recorder *recorder_open(const struct recorder_plan *plan,
                               const struct provenance *provenance, struct error *error)
{
    struct recorder *recorder = recorder_create(provenance);
    struct frame last = {0};
    if (!reel_open(&recorder->reel, plan, &last, error))
        return abandon(recorder);
    if (last.header.version) {
        recorder->header.sequence = last.header.sequence + 1;
        recorder->header.wall = last.header.wall;
    }
    return recorder;
}

struct recorder *recorder_open_memory(size_t budget, const struct provenance *provenance,
                                      struct error *error)
{
    struct recorder *recorder = recorder_create(provenance);
    return reel_open_memory(&recorder->reel, budget, error) ? recorder : abandon(recorder);
}

const struct memory_part *recorder_memory(const struct recorder *recorder)
{
    return &recorder->reel.part;
}

void recorder_ask_for_key(struct recorder *recorder)
{
    recorder->needs_key = true;
}

static bool fills_a_run(const struct recorder *recorder, size_t bytes)
{
    return recorder->reel.budget && bytes >= recorder->reel.budget / LEAST_KEYS_IN_MEMORY;
}

static bool key_is_due(const struct recorder *recorder)
{
    const uint64_t samples = recorder->header.sequence - recorder->key_sequence;
    if (recorder->reel.budget)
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

    struct frame_header header = recorder->header;
    header.kind = key ? FRAME_KEY : FRAME_DELTA;
    header.since_key = (uint32_t)(header.sequence - recorder->key_sequence);
    byte_list frame = {0};
    frame_pack(header, &body, &frame);
    body_free(&body);
    return frame;
}

static bool write_frame(struct recorder *recorder, const struct sample *sample, bool key,
                        const struct checkpointer *checkpointer, struct error *error)
{
    if (key)
        recorder->key_sequence = recorder->header.sequence;
    const byte_list frame = make_frame(recorder, sample, key, checkpointer);
    const bool written = reel_append(&recorder->reel, &frame, key, error);
    free(frame.items);
    recorder->needs_key |= !written;
    recorder->key_bytes = key ? frame.count : recorder->key_bytes;
    recorder->bytes_since_key = frame.count + (key ? 0 : recorder->bytes_since_key);
    return written;
}

static bool rotation_is_due(const struct recorder *recorder, const struct sample *sample)
{
    const struct recorder_plan *plan = &recorder->reel.plan;
    const nanoseconds age = sample->at - (nanoseconds)recorder->file_began.value;
    return (plan->rotate_size && (uint64_t)recorder->reel.size >= plan->rotate_size) ||
           (plan->rotate_time && age >= plan->rotate_time);
}

bool recorder_write(struct recorder *recorder, const struct sample *sample,
                    const struct checkpointer *checkpointer, struct error *error)
{
    recorder->header.wall = LARGER(recorder->header.wall, sample->wall);
    bool written = write_frame(recorder, sample, recorder->needs_key || key_is_due(recorder),
                               checkpointer, error);
    const bool rotates = written && recorder->file_began.known && rotation_is_due(recorder, sample);
    /* The sample that ends one file is the baseline of the next, so each can be read alone. */
    if (rotates)
        written = reel_rotate(&recorder->reel, error) &&
                  write_frame(recorder, sample, true, checkpointer, error);
    if (rotates || !recorder->file_began.known)
        recorder->file_began = known_count((uint64_t)sample->at);
    recorder->header.sequence++;
    recorder->reel.part.key_is_next = recorder->needs_key || key_is_due(recorder);
    return written;
}

bool recorder_close(struct recorder *recorder, struct error *error)
{
    if (!recorder)
        return true;
    const bool closed = reel_close(&recorder->reel, error);
    encoder_free(recorder->encoder);
    free(recorder);
    return closed;
}
