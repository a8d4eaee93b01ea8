#include "ibtop/source/scheduler.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"
#include "slurm.h"

#define SHORTEST_PERIOD SECOND

/* A busy controller misses a call now and then, and the last list is still a good one. */
enum { FAILURES_FORGIVEN = 2 };

struct scheduler {
    struct scheduler_settings settings;
    nanoseconds started_at; /* 0 until the jobs are first wanted */
    pthread_t thread;
    bool has_thread;
    bool told_of_delay;

    struct slurm slurm; /* these are the thread's */
    bool is_absent;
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
    while (!*flag && !pthread_cond_timedwait(&scheduler->changed, &scheduler->lock, &until)) {
    }
    const bool is_set = *flag;
    pthread_mutex_unlock(&scheduler->lock);
    return is_set;
}

static bool pause_for(void *context, nanoseconds span)
{
    struct scheduler *scheduler = context;
    return !wait_for(scheduler, &scheduler->closing, clock_monotonic() + span);
}

static struct job_list *list_with_problem(const char *problem)
{
    struct job_list *jobs = job_list_create();
    text_format(jobs->problem, sizeof jobs->problem, "%s", problem);
    return jobs;
}

static const struct job_list *awaited_list(void)
{
    struct job_list *jobs = list_with_problem("squeue has not answered yet");
    jobs->is_awaited = true;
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
    const struct job_list *jobs =
        file ? read_jobs(file, &error) : slurm_jobs(&scheduler->slurm, &error);
    scheduler->failures = jobs ? 0 : scheduler->failures + 1;
    scheduler->is_absent = !file && !scheduler->slurm.exists;
    if (jobs || scheduler->is_absent) {
        if (!scheduler->answered && jobs_are_unknown(jobs))
            complain("%s", jobs->problem);
        offer(scheduler, jobs);
    } else if (!pause_for(scheduler, 0)) {
        return; /* it was cut short by the end of the run */
    } else if (scheduler->failures > FAILURES_FORGIVEN || jobs_are_unknown(scheduler->jobs)) {
        if (!scheduler->answered || !jobs_are_unknown(scheduler->jobs))
            complain("the jobs are not known: %s", error.text);
        offer(scheduler, list_with_problem(error.text));
    }
}

static void *keep_fresh(void *context)
{
    struct scheduler *scheduler = context;
    if (!scheduler->settings.file)
        refresh(scheduler);
    while (!scheduler->is_absent &&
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
    const struct job_list *jobs =
        settings->file ? read_jobs(settings->file, error) : awaited_list();
    if (!jobs)
        return NULL;
    struct scheduler *scheduler = allocate(1, sizeof *scheduler);
    *scheduler = (struct scheduler){.settings = *settings,
                                    .slurm = {settings->squeue, settings->timeout, pause_for,
                                              scheduler, settings->publishes_jobs},
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .jobs = jobs,
                                    .answered = settings->file};
    clock_init_condition(&scheduler->changed);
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
    const bool answered =
        wait_for(scheduler, &scheduler->answered, scheduler->started_at + patience);
    if (!answered && patience && !scheduler->told_of_delay)
        complain("the jobs are not known until squeue answers");
    scheduler->told_of_delay |= !answered;
    pthread_mutex_lock(&scheduler->lock);
    const struct job_list *jobs = job_list_hold(scheduler->jobs);
    pthread_mutex_unlock(&scheduler->lock);
    return jobs;
}
