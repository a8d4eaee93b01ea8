#include "ibtop/app/recording.h"

#include <malloc.h>

#include "ibtop/app/checkpoint.h"
#include "ibtop/app/settings.h"
#include "ibtop/base/lines.h"

struct recorder_plan recording_plan;
static uint64_t rewind_budget = 16 * MEBIBYTE;

const struct option_group keeping_options = {
    "Keeping samples",
    (const struct option_spec[]){
        {"record", 0, OPTION_TEXT, &recording_plan.path, "FILE",
         .help = "also write the samples to a file, as 'ibtop record' does"},
        {"rewind", 0, OPTION_SIZE, &rewind_budget, "SIZE",
         "memory for stepping back in the live view (16M)", MEBIBYTE, 65536 * MEBIBYTE, true},
        {0},
    },
};

const struct option_group recording_options = {
    "The recording's file",
    (const struct option_spec[]){
        {"append", 0, OPTION_FLAG, &recording_plan.append,
         .help = "continue a recording that exists"},
        {"overwrite", 0, OPTION_FLAG, &recording_plan.overwrite,
         .help = "replace it, and delete its rotated files"},
        {"rotate-size", 0, OPTION_SIZE, &recording_plan.rotate_size, "SIZE",
         "start a new file at this size, such as 100M", .least = 1024, .most = INT64_MAX},
        {"rotate-time", 0, OPTION_SECONDS, &recording_plan.rotate_time, "TIME",
         .help = "start a new file after this long, such as 1h"},
        {"keep", 0, OPTION_NUMBER, &recording_plan.keep, "COUNT",
         "delete all but this many rotated files", .least = 1, .most = UINT32_MAX},
        {0},
    },
};

struct recording {
    struct recorder *file, *memory;
};

struct state {
    const struct model *model;
    const struct diagnosis *diagnosis;
};

static bool check_options(struct error *error)
{
    const struct option_spec *option = option_first_given(&recording_options);
    if (option && !recording_plan.path)
        return FAIL_USAGE(error, "--%s is for a recording: add --record FILE", option->name);
    if (recording_plan.append && recording_plan.overwrite)
        return FAIL_USAGE(error, "choose one of --append and --overwrite");
    if (option_was_given(&recording_plan.rotate_time) && !recording_plan.rotate_time)
        return FAIL_USAGE(error, "--rotate-time needs a time above 0, such as 1h");
    return !recording_plan.keep || recording_plan.rotate_size || recording_plan.rotate_time ||
           FAIL_USAGE(error, "--keep counts rotated files: add --rotate-size or --rotate-time");
}

struct recording *recording_open(bool interactive, bool demo, struct error *error)
{
    const struct provenance provenance = {PROGRAM_NAME, settings.delay, demo};
    struct recording *recording = allocate(1, sizeof *recording);
    /* Or glibc raises this threshold, and keeps the large buffers of each frame for ever. */
    if (interactive)
        mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    if (check_options(error) &&
        (!recording_plan.path ||
         (recording->file = recorder_open(&recording_plan, &provenance, error))) &&
        (!interactive ||
         (recording->memory = recorder_open_memory(rewind_budget, &provenance, error))))
        return recording;
    recording_close(recording, &(struct error){0});
    return NULL;
}

bool recording_allows_output(const struct recording *recording, const char *path, const char *what,
                             struct error *error)
{
    return !recording->file || !recorder_has_file(recording->file, path) ||
           FAIL_USAGE(error, "%s is both the recording and %s: give each a file of its own",
                      recording_plan.path, what);
}

bool recording_close(struct recording *recording, struct error *error)
{
    if (!recording)
        return true;
    recorder_close(recording->memory, error);
    const bool closed = recorder_close(recording->file, error);
    free(recording);
    return closed;
}

static void save_state(void *context, struct archive *checkpoint)
{
    const struct state *state = context;
    checkpoint_save(state->model, state->diagnosis, checkpoint);
}

bool recording_store(struct recording *recording, const struct sample *sample, struct model *model,
                     struct diagnosis *diagnosis, struct error *error)
{
    const struct checkpointer checkpointer = {save_state, &(struct state){model, diagnosis}};
    /* The live view is worth more than its past, so it goes on with a gap there. */
    if (recording->memory)
        recorder_write(recording->memory, sample, &checkpointer, &(struct error){0});
    return !recording->file || recorder_write(recording->file, sample, &checkpointer, error);
}

struct recorder *recording_memory(const struct recording *recording)
{
    return recording->memory;
}
