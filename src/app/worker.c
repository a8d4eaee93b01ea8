#include "ibtop/app/worker.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ibtop/app/checkpoint.h"

enum { ANALYSIS_NICENESS = 5 };

struct worker {
    struct worker_plan plan;
    pthread_t thread;

    /* The thread's own. */
    struct model *model;
    struct diagnosis *diagnosis;
    uint64_t starts;
    bool is_exact, lost_checkpoint;
    const struct diagnosis *replaced; /* the scene before the latest, or NULL */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct publication latest;
    bool is_waiting; /* to be taken */
    bool stopping;
    enum news ending;
    struct error failure;
};

static void forget(struct worker *worker)
{
    diagnosis_release(worker->diagnosis);
    model_release(worker->model);
    worker->model = model_create(worker->plan.has_screen);
    worker->diagnosis = diagnosis_create(worker->plan.rules);
    worker->starts++;
}

static void analyse(struct worker *worker, const struct sample *sample)
{
    model_advance(&worker->model, sample);
    diagnosis_advance(&worker->diagnosis, worker->model);
}

static void restore(struct worker *worker, const struct delivery *delivery)
{
    const enum restored restored =
        delivery->checkpoint ? checkpoint_restore(worker->model, worker->diagnosis,
                                                  delivery->checkpoint, delivery->is_narrowed)
                             : RESTORED_MODEL;
    worker->is_exact = restored == RESTORED_ALL;
    worker->lost_checkpoint = restored == RESTORED_RUBBISH;
    if (worker->lost_checkpoint) {
        forget(worker);
        analyse(worker, delivery->sample);
    }
}

static void release_replaced(struct worker *worker)
{
    diagnosis_release(worker->replaced);
    worker->replaced = NULL;
}

static void publish(struct worker *worker, struct publication publication)
{
    release_replaced(worker);
    pthread_mutex_lock(&worker->lock);
    worker->replaced = worker->latest.diagnosis;
    worker->latest = publication;
    worker->is_waiting = publication.diagnosis;
    pthread_mutex_unlock(&worker->lock);
    if (publication.diagnosis)
        eventfd_write(worker->plan.news, 1);
    /* The last holder frees a scene, which for a large one would keep the screen from its keys. */
    if (!worker->plan.is_live)
        release_replaced(worker);
}

/* Without a screen no scene is skipped. Waiting before the analysis keeps just two in memory. */
static bool await_turn(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    while (!worker->plan.has_screen && worker->is_waiting && !worker->stopping)
        pthread_cond_wait(&worker->changed, &worker->lock);
    const bool stopping = worker->stopping;
    pthread_mutex_unlock(&worker->lock);
    return !stopping;
}

static enum news run_loop(struct worker *worker, struct error *error)
{
    const struct worker_plan *plan = &worker->plan;
    for (;;) {
        struct delivery delivery = {0};
        const struct progress progress = {worker->model, worker->diagnosis, worker->is_exact,
                                          worker->lost_checkpoint};
        worker->lost_checkpoint = false;
        const enum source_result result =
            plan->source->next(plan->source, &progress, &delivery, error);
        if (result != SOURCE_DELIVERED || !await_turn(worker))
            return result == SOURCE_FAILED ? NEWS_FAILED : NEWS_ENDED;
        release_replaced(worker);
        if (delivery.starts_afresh) {
            forget(worker);
            publish(worker, (struct publication){0});
        }
        if (delivery.sample) {
            analyse(worker, delivery.sample);
            if (delivery.starts_afresh)
                restore(worker, &delivery);
            if (plan->store &&
                !plan->store(plan->context, &delivery, worker->model, worker->diagnosis, error))
                return NEWS_FAILED;
        }
        if (delivery.is_shown)
            publish(worker,
                    (struct publication){diagnosis_hold(worker->diagnosis), delivery.sequence,
                                         worker->starts, delivery.is_demo});
    }
}

static void *run_thread(void *context)
{
    struct worker *worker = context;
    /* Where processors are short, keys and the timing of answers come first. It holds for this
     * thread alone. */
    if (worker->plan.has_screen)
        (void)!nice(ANALYSIS_NICENESS);
    const enum news ending = run_loop(worker, &worker->failure);
    pthread_mutex_lock(&worker->lock);
    worker->ending = ending;
    pthread_mutex_unlock(&worker->lock);
    eventfd_write(worker->plan.news, 1);
    return NULL;
}

static void free_worker(struct worker *worker)
{
    worker->plan.source->close(worker->plan.source);
    release_replaced(worker);
    diagnosis_release(worker->latest.diagnosis);
    diagnosis_release(worker->diagnosis);
    model_release(worker->model);
    free(worker);
}

struct worker *worker_start(const struct worker_plan *plan, struct error *error)
{
    struct worker *worker = allocate(1, sizeof *worker);
    worker->plan = *plan;
    forget(worker);
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->changed, NULL);
    const int cause = pthread_create(&worker->thread, NULL, run_thread, worker);
    if (!cause)
        return worker;
    error_set(error, false, "cannot start a thread: %s", strerror(cause));
    free_worker(worker);
    return NULL;
}

enum news worker_take(struct worker *worker, struct publication *publication, struct error *error)
{
    const struct diagnosis *replaced = NULL;
    pthread_mutex_lock(&worker->lock);
    const enum news news = worker->is_waiting ? NEWS_SAMPLE : worker->ending;
    if (news == NEWS_SAMPLE) {
        replaced = publication->diagnosis;
        *publication = worker->latest;
        diagnosis_hold(publication->diagnosis);
    } else if (news == NEWS_FAILED) {
        *error = worker->failure;
    }
    if (worker->ending != NEWS_NONE)
        eventfd_write(worker->plan.news, 1);
    worker->is_waiting = false;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    diagnosis_release(replaced);
    return news;
}

const struct model *worker_latest(struct worker *worker, uint64_t *sequence)
{
    pthread_mutex_lock(&worker->lock);
    const struct diagnosis *diagnosis = worker->latest.diagnosis;
    const struct model *model = diagnosis ? model_hold(diagnosis->model) : model_create(false);
    *sequence = worker->latest.sequence;
    pthread_mutex_unlock(&worker->lock);
    return model;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    pthread_mutex_lock(&worker->lock);
    worker->stopping = true;
    pthread_cond_signal(&worker->changed);
    pthread_mutex_unlock(&worker->lock);
    if (worker->plan.source->interrupt)
        worker->plan.source->interrupt(worker->plan.source);
    pthread_join(worker->thread, NULL);
    free_worker(worker);
}
