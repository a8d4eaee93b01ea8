#include "run_recording.h"

#include <libgen.h>
#include <semaphore.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/app/file_pattern.h"
#include "ibtop/base/text.h"
#include "ibtop/record/recorder.h"
#include "ibtop/source/run_reader.h"

#define PERIOD SECOND
#define PATIENCE (10 * SECOND) /* with the file system, once the program has ended */

/* A jump in a folder reads each of thousands of files from its last key frame on. */
enum { BETWEEN_KEYS = 16 };

struct run_recording {
    char path[PATH_MAX], run[64];
    struct launch launch;
    pthread_t thread;
    sem_t ended;
    enum rank_state ending; /* set before `ended` is posted */

    /* The thread's own. */
    struct recorder *recorder; /* NULL until the file can be opened */
    uint64_t samples;
    bool is_failing;
};

/* A job that is requeued goes on in its files. */
static bool open_file(struct run_recording *recording, struct error *error)
{
    char folder[PATH_MAX];
    if (recording->recorder)
        return true;
    memcpy(folder, recording->path, sizeof folder);
    mkdir(dirname(folder), 0777);
    recording->recorder = recorder_open(&(struct recorder_plan){recording->path, .append = true},
                                        &(struct provenance){PROGRAM_NAME, PERIOD}, error);
    if (recording->recorder)
        recording->samples = 0;
    return recording->recorder;
}

static void store(struct run_recording *recording, struct host_sample *host)
{
    struct error error;
    const struct topology *no_fabric = topology_create();
    struct sample *sample = sample_create(no_fabric);
    topology_release(no_fabric);
    sample->at = clock_monotonic();
    sample->wall = clock_wall();
    sample->host = host;
    const bool is_open = open_file(recording, &error);
    if (is_open && ++recording->samples % BETWEEN_KEYS == 0)
        recorder_ask_for_key(recording->recorder);
    const bool stored = is_open && recorder_write(recording->recorder, sample, NULL, &error);
    if (!stored && !recording->is_failing)
        complain("%s; the program goes on, and its recording has a gap", error.text);
    recording->is_failing = !stored;
    sample_free(sample);
}

/* All ranks read together, and halfway between two of the times at which a folder is sampled. */
static bool await_turn(struct run_recording *recording)
{
    const nanoseconds now = clock_wall();
    const struct timespec due = to_timespec((now + PERIOD / 2) / PERIOD * PERIOD + PERIOD / 2);
    return sem_timedwait(&recording->ended, &due) != 0;
}

static void *record(void *context)
{
    struct run_recording *recording = context;
    struct run_reader *reader = run_reader_open(recording->run, &recording->launch);
    do
        store(recording, run_read(reader));
    while (await_turn(recording));
    struct host_sample *last = run_read(reader);
    for (size_t i = 0; i < last->ranks.count; i++)
        last->ranks.items[i].state = (uint8_t)recording->ending;
    store(recording, last);
    run_reader_close(reader);
    struct error error;
    if (!recorder_close(recording->recorder, &error) && !recording->is_failing)
        complain("%s", error.text);
    return NULL;
}

struct run_recording *run_recording_start(const char *pattern, const char *run,
                                          const struct launch *launch)
{
    struct run_recording *recording = allocate(1, sizeof *recording);
    file_pattern_expand(recording->path, pattern, launch);
    text_format(recording->run, sizeof recording->run, "%s", run);
    recording->launch = *launch;
    sem_init(&recording->ended, false, 0);
    const int cause = pthread_create(&recording->thread, NULL, record, recording);
    if (!cause)
        return recording;
    complain("cannot record to %s: %s", recording->path, strerror(cause));
    free(recording);
    return NULL;
}

void run_recording_finish(struct run_recording *recording, bool program_failed)
{
    if (!recording)
        return;
    recording->ending = program_failed ? RANK_FAILED : RANK_EXITED;
    sem_post(&recording->ended);
    const struct timespec deadline = to_timespec(clock_wall() + PATIENCE);
    if (pthread_timedjoin_np(recording->thread, NULL, &deadline) == 0)
        free(recording);
    else
        complain("%s may lack its end: the file system does not answer", recording->path);
}
