#include "ibtop/app/keeper.h"

#include <malloc.h>

#include "checkpoint.h"
#include "ibtop/app/settings.h"
#include "ibtop/base/lines.h"
#include "ibtop/record/quiet.h"

struct recorder_plan recording;
static uint64_t rewind_budget = 16 * MEBIBYTE;

const struct option_group keeping_options = {
    "Keeping samples",
    (const struct option_spec[]){
        {"record", 0, OPTION_TEXT, &recording.path, "FILE",
         .help = "also write the samples to a file, as 'ibtop record' does"},
        {"rewind", 0, OPTION_SIZE, &rewind_budget, "SIZE",
         "memory for stepping back in the live view (16M)", MEBIBYTE, 65536 * MEBIBYTE, true},
        {0},
    },
};

const struct option_group recording_options = {
    "The recording's file",
    (const struct option_spec[]){
        {"append", 0, OPTION_FLAG, &recording.append, .help = "continue a recording that exists"},
        {"overwrite", 0, OPTION_FLAG, &recording.overwrite,
         .help = "replace it, and delete its rotated files"},
        {"rotate-size", 0, OPTION_SIZE, &recording.rotate_size, "SIZE",
         "start a new file at this size, such as 100M", .least = 1024, .most = INT64_MAX},
        {"rotate-time", 0, OPTION_SECONDS, &recording.rotate_time, "TIME",
         .help = "start a new file after this long, such as 1h"},
        {"keep", 0, OPTION_NUMBER, &recording.keep, "COUNT",
         "delete all but this many rotated files", .least = 1, .most = UINT32_MAX},
        {0},
    },
};

struct keeper {
    struct quiet_clocks clocks;
    struct recorder *file, *memory;
};

struct state {
    struct model *model;
    struct diagnosis *diagnosis;
};

static bool check_options(struct error *error)
{
    const struct option_spec *option = option_first_given(&recording_options);
    if (option && !recording.path)
        return FAIL_USAGE(error, "--%s is for a recording: add --record FILE", option->name);
    if (recording.append && recording.overwrite)
        return FAIL_USAGE(error, "choose one of --append and --overwrite");
    if (option_was_given(&recording.rotate_time) && !recording.rotate_time)
        return FAIL_USAGE(error, "--rotate-time needs a time above 0, such as 1h");
    return !recording.keep || recording.rotate_size || recording.rotate_time ||
           FAIL_USAGE(error, "--keep counts rotated files: add --rotate-size or --rotate-time");
}

struct keeper *keeper_open(bool interactive, bool demo, struct error *error)
{
    const struct provenance provenance = {PROGRAM_NAME, settings.delay, demo};
    struct keeper *keeper = allocate(1, sizeof *keeper);
    /* Or glibc raises this threshold, and keeps the large buffers of each frame for ever. */
    if (interactive)
        mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    if (check_options(error) &&
        (!recording.path || (keeper->file = recorder_open(&recording, &provenance, error))) &&
        (!interactive ||
         (keeper->memory = recorder_open_memory(rewind_budget, &provenance, error))))
        return keeper;
    keeper_close(keeper, &(struct error){0});
    return NULL;
}

bool keeper_close(struct keeper *keeper, struct error *error)
{
    if (!keeper)
        return true;
    recorder_close(keeper->memory, error);
    const bool closed = recorder_close(keeper->file, error);
    quiet_clocks_free(&keeper->clocks);
    free(keeper);
    return closed;
}

void keeper_prepare(struct keeper *keeper, struct sample *sample)
{
    quiet_clocks_round(&keeper->clocks, sample);
}

static void save_state(void *context, struct archive *checkpoint)
{
    const struct state *state = context;
    checkpoint_save(state->model, state->diagnosis, checkpoint);
}

bool keeper_store(struct keeper *keeper, const struct sample *sample, struct model *model,
                  struct diagnosis *diagnosis, struct error *error)
{
    const struct checkpointer checkpointer = {save_state, &(struct state){model, diagnosis}};
    /* The live view is worth more than its past, so it goes on with a gap there. */
    if (keeper->memory)
        recorder_write(keeper->memory, sample, &checkpointer, &(struct error){0});
    return !keeper->file || recorder_write(keeper->file, sample, &checkpointer, error);
}

struct recorder *keeper_memory(const struct keeper *keeper)
{
    return keeper->memory;
}
