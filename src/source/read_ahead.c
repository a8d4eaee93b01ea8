#include "ibtop/source/read_ahead.h"

#include <pthread.h>
#include <string.h>

struct ahead {
    struct source source;
    struct source *inner;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_ready; /* the three below are there to be taken */
    enum source_result result;
    struct delivery delivery;
    struct error error;
    bool interrupted;
};

static void *run_thread(void *context)
{
    struct ahead *ahead = context;
    for (bool goes_on = true; goes_on;) {
        ahead->delivery = (struct delivery){0};
        ahead->result = ahead->inner->next(ahead->inner, NULL, &ahead->delivery, &ahead->error);
        pthread_mutex_lock(&ahead->lock);
        ahead->is_ready = true;
        pthread_cond_broadcast(&ahead->changed);
        while (ahead->is_ready && !ahead->interrupted)
            pthread_cond_wait(&ahead->changed, &ahead->lock);
        goes_on = ahead->result == SOURCE_DELIVERED && !ahead->interrupted;
        pthread_mutex_unlock(&ahead->lock);
    }
    return NULL;
}

static enum source_result next(struct source *source, const struct progress *progress,
                               struct delivery *delivery, struct error *error)
{
    (void)progress;
    struct ahead *ahead = (struct ahead *)source;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_ready && !ahead->interrupted)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    const enum source_result result = ahead->interrupted ? SOURCE_ENDED : ahead->result;
    if (result == SOURCE_DELIVERED)
        *delivery = ahead->delivery;
    else if (result == SOURCE_FAILED)
        *error = ahead->error;
    ahead->is_ready = false;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    return result;
}

static void interrupt(struct source *source)
{
    struct ahead *ahead = (struct ahead *)source;
    pthread_mutex_lock(&ahead->lock);
    ahead->interrupted = true;
    pthread_cond_broadcast(&ahead->changed);
    pthread_mutex_unlock(&ahead->lock);
    ahead->inner->interrupt(ahead->inner);
}

static void close_ahead(struct source *source)
{
    struct ahead *ahead = (struct ahead *)source;
    interrupt(source);
    pthread_join(ahead->thread, NULL);
    ahead->inner->close(ahead->inner);
    free(ahead);
}

struct source *read_ahead(struct source *source, struct error *error)
{
    struct ahead *ahead = allocate(1, sizeof *ahead);
    ahead->source = (struct source){next, interrupt, close_ahead};
    ahead->inner = source;
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->changed, NULL);
    const int cause = pthread_create(&ahead->thread, NULL, run_thread, ahead);
    if (!cause)
        return &ahead->source;
    error_set(error, false, "cannot start a thread: %s", strerror(cause));
    source->close(source);
    free(ahead);
    return NULL;
}
