#include "ibtop/source/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/process.h"
#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"

#define EXIT_CHECK (10 * MILLISECOND)
#define SHORTEST_PERIOD SECOND

/* A busy controller misses a call now and then, and the last list is still a good one. */
enum { FAILURES_FORGIVEN = 2 };

struct scheduler {
    struct scheduler_settings settings;
    nanoseconds started_at; /* 0 until the jobs are first wanted */
    pthread_t thread;
    bool has_thread;
    bool lacks_squeue;
    unsigned failures; /* in a row */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    const struct job_list *jobs;
    bool answered, closing;
};

/* Returns the flag, once it is set or the time has come. */
static bool wait_for(struct scheduler *scheduler, const bool *flag, nanoseconds deadline)
{
    const struct timespec until = to_timespec(deadline);
    pthread_mutex_lock(&scheduler->lock);
    while (!*flag && !pthread_cond_clockwait(&scheduler->changed, &scheduler->lock, CLOCK_MONOTONIC,
                                             &until)) {
    }
    const bool is_set = *flag;
    pthread_mutex_unlock(&scheduler->lock);
    return is_set;
}

static bool pause_for(struct scheduler *scheduler, nanoseconds span)
{
    return !wait_for(scheduler, &scheduler->closing, clock_monotonic() + span);
}

static bool is_within_limit(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 && facts.st_size <= JOBS_SIZE_LIMIT;
}

static bool await_exit(struct scheduler *scheduler, pid_t pid, const int files[2], int *status,
                       struct error *error)
{
    const nanoseconds deadline = clock_monotonic() + scheduler->settings.timeout;
    while (waitpid(pid, status, WNOHANG) == 0) {
        const bool floods = !is_within_limit(files[0]) || !is_within_limit(files[1]);
        if (!floods && clock_monotonic() < deadline && pause_for(scheduler, EXIT_CHECK))
            continue;
        kill(-pid, SIGKILL);
        waitpid(pid, status, 0);
        if (floods)
            return FAIL(error, "squeue printed more than %d MiB", JOBS_SIZE_LIMIT >> 20);
        return FAIL(error, "squeue did not answer within %g s",
                    to_seconds(scheduler->settings.timeout));
    }
    return true;
}

static char *read_back(int file, struct error *error)
{
    char path[32];
    return read_text_file(text_format(path, sizeof path, "/proc/self/fd/%d", file), JOBS_SIZE_LIMIT,
                          error);
}

static bool explain_failure(int messages, struct error *error)
{
    char *text = read_back(messages, error);
    const char *message = text ? text_trim(text) : "";
    error_set(error, false, "squeue failed%s%.*s", *message ? ": " : "",
              (int)strcspn(message, "\n"), message);
    free(text);
    return false;
}

/* Its output goes to the first file, and its messages to the second. */
static bool run_squeue(struct scheduler *scheduler, const int files[2], struct error *error)
{
    static const char *const arguments[] = {"squeue", "-h",       "-t", "R",
                                            "-o",     "%i %u %N", "-a", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, files[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, files[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t pid;
    const int failure = process_start(&pid, arguments, &actions);
    posix_spawn_file_actions_destroy(&actions);
    scheduler->lacks_squeue = failure == ENOENT;
    if (failure)
        return FAIL(error, "cannot run squeue: %s", strerror(failure));
    int status = 0;
    return await_exit(scheduler, pid, files, &status, error) &&
           (status == 0 || explain_failure(files[1], error));
}

static struct job_list *ask_squeue(struct scheduler *scheduler, struct error *error)
{
    const int files[] = {memfd_create("squeue", MFD_CLOEXEC), memfd_create("squeue", MFD_CLOEXEC)};
    char *text = NULL;
    if (files[0] < 0 || files[1] < 0)
        error_set(error, false, "cannot run squeue: %s", strerror(errno));
    else if (run_squeue(scheduler, files, error))
        text = read_back(files[0], error);
    close(files[0]);
    close(files[1]);
    struct job_list *jobs = text ? parse_jobs("squeue's output", text, error) : NULL;
    free(text);
    return jobs;
}

static struct job_list *list_with_problem(const char *problem)
{
    struct job_list *jobs = job_list_create();
    text_format(jobs->problem, sizeof jobs->problem, "%s", problem);
    return jobs;
}

/* Takes the list over. */
static void offer(struct scheduler *scheduler, const struct job_list *jobs)
{
    pthread_mutex_lock(&scheduler->lock);
    if (!job_list_equal(scheduler->jobs, jobs))
        job_list_assign(&scheduler->jobs, jobs);
    scheduler->answered = true;
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
    job_list_release(jobs);
}

static void refresh(struct scheduler *scheduler)
{
    struct error error;
    const char *file = scheduler->settings.file;
    const struct job_list *jobs = file ? read_jobs(file, &error) : ask_squeue(scheduler, &error);
    scheduler->failures = jobs ? 0 : scheduler->failures + 1;
    if (jobs || scheduler->lacks_squeue)
        offer(scheduler, jobs);
    else if (scheduler->failures > FAILURES_FORGIVEN || *scheduler->jobs->problem)
        offer(scheduler, list_with_problem(error.text));
}

static void *keep_fresh(void *context)
{
    struct scheduler *scheduler = context;
    if (!scheduler->settings.file)
        refresh(scheduler);
    while (!scheduler->lacks_squeue &&
           pause_for(scheduler, LARGER(scheduler->settings.period, SHORTEST_PERIOD)))
        refresh(scheduler);
    return NULL;
}

/* A pipe can be read only once. */
static bool can_refresh(const char *file)
{
    struct stat facts;
    return !file || (stat(file, &facts) == 0 && S_ISREG(facts.st_mode));
}

struct scheduler *scheduler_open(const struct scheduler_settings *settings, struct error *error)
{
    const struct job_list *jobs = settings->file ? read_jobs(settings->file, error)
                                                 : list_with_problem("squeue has not answered yet");
    if (!jobs)
        return NULL;
    struct scheduler *scheduler = allocate(1, sizeof *scheduler);
    *scheduler = (struct scheduler){.settings = *settings,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER,
                                    .jobs = jobs,
                                    .answered = settings->file};
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->closing = true;
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
    if (scheduler->has_thread)
        pthread_join(scheduler->thread, NULL);
    job_list_release(scheduler->jobs);
    free(scheduler);
}

const struct job_list *scheduler_jobs(struct scheduler *scheduler, nanoseconds patience)
{
    if (!scheduler->started_at) {
        scheduler->started_at = clock_monotonic();
        scheduler->has_thread =
            can_refresh(scheduler->settings.file) &&
            pthread_create(&scheduler->thread, NULL, keep_fresh, scheduler) == 0;
    }
    wait_for(scheduler, &scheduler->answered, scheduler->started_at + patience);
    pthread_mutex_lock(&scheduler->lock);
    const struct job_list *jobs = job_list_hold(scheduler->jobs);
    pthread_mutex_unlock(&scheduler->lock);
    return jobs;
}
