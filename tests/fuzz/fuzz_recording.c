/*
 * Recordings, played and searched. After a first byte of 'f' the input is a file. Otherwise it is
 * frames without compression or checksums, which get sound ones, so that the fuzzer can pass them.
 */
#include "../../src/record/frame.h"
#include "harness.h"
#include "ibtop/app/checkpoint.h"
#include "ibtop/app/playback.h"
#include "support/wild_samples.h"

enum { MOST_SAMPLES = 12, SEED_FRAMES = 3 };

static byte_list pack_frames(struct byte_cursor input)
{
    byte_list file = {0}, packed = {0};
    for (int i = 0; i < MOST_SAMPLES && input.left; i++) {
        struct frame_header header = {.kind = cursor_byte(&input)};
        header.since_key = cursor_byte(&input);
        header.run = cursor_byte(&input);
        header.sequence = cursor_number(&input);
        header.wall = (nanoseconds)cursor_number(&input);
        const struct byte_cursor bytes = cursor_sized(&input);
        struct body body = {0};
        bytes_add(&body.bytes, bytes.next, bytes.left);
        frame_pack(header, &body, &packed);
        bytes_add(&file, packed.items, packed.count);
        body_free(&body);
    }
    free(packed.items);
    return file;
}

/* Analyses what the source delivers, until it has shown a scene. */
static bool play_to_a_scene(struct source *source, struct analysis *analysis)
{
    for (int i = 0; i < MOST_SAMPLES; i++) {
        struct delivery delivery = {0};
        if (source->next(source, &(struct progress){analysis->model, analysis->diagnosis},
                         &delivery, &(struct error){0}) != SOURCE_DELIVERED)
            return false;
        if (delivery.starts_afresh) {
            analysis_finish(analysis);
            *analysis = analysis_create(NULL);
        }
        if (delivery.sample) {
            model_advance(&analysis->model, delivery.sample);
            diagnosis_advance(&analysis->diagnosis, analysis->model);
        }
        if (delivery.checkpoint &&
            checkpoint_restore(analysis->model, analysis->diagnosis, delivery.checkpoint, false) ==
                RESTORED_RUBBISH) {
            diagnosis_release(analysis->diagnosis);
            model_release(analysis->model);
            *analysis = analysis_create(NULL);
        }
        if (delivery.is_shown)
            return true;
    }
    return false;
}

static void play(const char *path, const char *from)
{
    struct reader *reader = reader_open(path, false, &(struct error){0});
    if (!reader)
        return;
    struct source *source = playback_open(reader, &(struct playback_plan){path, from, .news = -1});
    struct analysis analysis = analysis_create(NULL);
    for (int i = 0; i < MOST_SAMPLES && play_to_a_scene(source, &analysis); i++)
        continue;
    analysis_finish(&analysis);
    source->close(source);
}

void fuzz_one(struct byte_cursor input)
{
    const bool is_file = cursor_byte(&input) == 'f';
    const byte_list packed = is_file ? (byte_list){0} : pack_frames(input);
    const char *path = fuzz_file(is_file ? input : cursor_over(&packed));
    free(packed.items);
    play(path, NULL);
    play(path, "end");
}

static void add_frame(byte_list *seed, struct encoder *encoder, const struct sample *sample,
                      const struct analysis *analysis, uint8_t since_key)
{
    struct archive checkpoint = {0};
    checkpoint_save(analysis->model, analysis->diagnosis, &checkpoint);
    struct body body = {0};
    encoder_write(encoder, sample, !since_key, &body);
    if (!since_key)
        body_add_checkpoint(&body, &checkpoint);
    bytes_add(seed, (uint8_t[]){since_key ? FRAME_DELTA : FRAME_KEY, since_key, 1}, 3);
    bytes_add_number(seed, analysis->model->samples);
    bytes_add_number(seed, sample->wall);
    bytes_add_sized(seed, body.bytes.items, body.bytes.count);
    body_free(&body);
    archive_free(&checkpoint);
}

/* It starts in the middle of a run, so that its checkpoint has something to say. */
static byte_list make_seed(uint64_t random, unsigned skipped)
{
    byte_list seed = {0};
    bytes_add(&seed, "b", 1);
    struct wild_run run = {random};
    struct analysis analysis = analysis_create(NULL);
    struct encoder *encoder = encoder_create(&(struct provenance){PROGRAM_NAME, SECOND});
    for (unsigned i = 0; i < skipped + SEED_FRAMES; i++) {
        struct sample *sample = random ? wild_sample(&run) : small_sample(i + 1);
        model_advance(&analysis.model, sample);
        diagnosis_advance(&analysis.diagnosis, analysis.model);
        if (i >= skipped)
            add_frame(&seed, encoder, sample, &analysis, i - skipped);
        sample_free(sample);
    }
    encoder_free(encoder);
    analysis_finish(&analysis);
    wild_run_free(&run);
    return seed;
}

void fuzz_write_seeds(void)
{
    for (uint64_t random = 0; random < 4; random++) {
        const byte_list frames = make_seed(random, 4);
        fuzz_seed(frames.items, frames.count);
        const byte_list packed =
            pack_frames((struct byte_cursor){frames.items + 1, frames.count - 1});
        byte_list file = {0};
        bytes_add(&file, "f", 1);
        bytes_add(&file, packed.items, packed.count);
        if (!random)
            fuzz_seed(file.items, file.count);
        free(file.items);
        free(packed.items);
        free(frames.items);
    }
}
