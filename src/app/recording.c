#include "ibtop/app/recording.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/app/checkpoint.h"
#include "ibtop/base/files.h"
#include "ibtop/base/process.h"
#include "ibtop/record/reader.h"

struct recording {
    struct recorder_plan plan;
    struct recorder *file, *memory;
    bool hides_processes; /* as /proc does */
};

struct state {
    const struct model *model;
    const struct diagnosis *diagnosis;
};

static bool check_options(const struct settings *settings, const struct recorder_plan *plan,
                          struct error *error)
{
    const struct option_spec *option = option_first_given(&recording_options);
    if (option && !plan->path)
        return FAIL_USAGE(error, "--%s is for a recording: add --record FILE", option->name);
    if (plan->append && plan->overwrite)
        return FAIL_USAGE(error, "choose one of --append and --overwrite");
    if (option_was_given(&settings->recording.rotate_time) && !plan->rotate_time)
        return FAIL_USAGE(error, "--rotate-time needs a time above 0, such as 1h");
    return !plan->keep || plan->rotate_size || plan->rotate_time ||
           FAIL_USAGE(error, "--keep counts rotated files: add --rotate-size or --rotate-time");
}

struct recording *recording_open(const struct settings *settings, const char *path,
                                 bool interactive, struct error *error)
{
    const struct provenance provenance = {PROGRAM_NAME, settings->delay, settings->demo.scenario};
    struct recording *recording = allocate(1, sizeof *recording);
    recording->plan = settings->recording;
    if (path)
        recording->plan.path = path;
    /* Unless it is set, glibc raises the threshold, and never returns a frame's large buffers. */
    if (interactive)
        mallopt(M_MMAP_THRESHOLD, 128 * 1024);
    if (check_options(settings, &recording->plan, error) &&
        (!recording->plan.path ||
         (recording->file = recorder_open(&recording->plan, &provenance, error))) &&
        (!interactive ||
         (recording->memory = recorder_open_memory(settings->rewind_budget, &provenance, error))))
        return recording;
    recording_close(recording, &(struct error){0});
    return NULL;
}

static bool is_apart(const struct recording *recording, const char *path, const char *what,
                     struct error *error)
{
    return !recording->file || !recorder_has_file(recording->file, path) ||
           FAIL_USAGE(error, "%s is both the recording and %s: give each a file of its own",
                      recording->plan.path, what);
}

/* Unless the shell opened it with >>, what is printed lands on what another writer has added. */
static bool is_printed_over(const char *path)
{
    struct stat printed;
    return file_is_open_as(path, STDOUT_FILENO) && fstat(STDOUT_FILENO, &printed) == 0 &&
           S_ISREG(printed.st_mode) && !(fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND);
}

bool recording_check_outputs(const struct recording *recording, const char *event_log, bool prints,
                             struct error *error)
{
    if (!is_apart(recording, "/dev/stderr", "standard error", error) ||
        (prints && !is_apart(recording, "/dev/stdout", "standard output", error)) ||
        (event_log && !is_apart(recording, event_log, "the event log", error)))
        return false;
    if (event_log && path_is_recording(event_log))
        return FAIL_USAGE(error, "%s is a recording: give the event log a file of its own",
                          event_log);
    return !event_log || !prints || !is_printed_over(event_log) ||
           FAIL_USAGE(error,
                      "%s is both the event log and standard output: give each a file of its own",
                      event_log);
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

/* What the site hides from its users must not reach them through a recording. */
static void keep_private(struct recording *recording, const struct sample *sample, bool is_first)
{
    if (is_first)
        recording->hides_processes = sample->host && processes_are_hidden();
    const bool hides_jobs = sample->jobs && sample->jobs->is_private;
    if ((hides_jobs || recording->hides_processes) && recorder_close_to_others(recording->file))
        complain("only its owner and group may read %s, since this site hides other users' %s",
                 recording->plan.path, hides_jobs ? "jobs" : "processes");
}

bool recording_store(struct recording *recording, const struct sample *sample, struct model *model,
                     struct diagnosis *diagnosis, struct error *error)
{
    const struct checkpointer checkpointer = {save_state, &(struct state){model, diagnosis}};
    /* A failure here only leaves a gap in the past: the live view goes on. */
    if (recording->memory)
        recorder_write(recording->memory, sample, &checkpointer, &(struct error){0});
    if (recording->file)
        keep_private(recording, sample, model->samples == 1);
    return !recording->file || recorder_write(recording->file, sample, &checkpointer, error);
}

struct recorder *recording_memory(const struct recording *recording)
{
    return recording->memory;
}
