#include "ibtop/export/outbox.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/queue.h>

#include "ibtop/base/memory.h"

/* How long the last delivery may take, once the outbox closes. */
#define PARTING_TIME (500 * MILLISECOND)

struct envelope {
    STAILQ_ENTRY(envelope) link;
    nanoseconds posted_at;
    struct message message;
    char text[];
};

struct outbox {
    delivery *deliver;
    void *context;
    size_t byte_limit;
    nanoseconds lag;
    pthread_t thread;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, envelope) queues[PRECEDENCES];
    size_t bytes, urgent;
    bool delivering, closing;
    struct outbox_losses losses;
};

static void lose(struct outbox *outbox, int cause)
{
    if (!outbox->losses.count++)
        outbox->losses.cause = cause;
}

static struct envelope *take_next(struct outbox *outbox)
{
    struct envelope *oldest = NULL, *foremost = NULL;
    for (enum precedence precedence = PRECEDENCES; precedence-- > 0;) {
        struct envelope *first = STAILQ_FIRST(&outbox->queues[precedence]);
        if (first && (!oldest || first->posted_at <= oldest->posted_at))
            oldest = first;
        foremost = first ? first : foremost;
    }
    if (!oldest)
        return NULL;
    struct envelope *next = clock_monotonic() - oldest->posted_at < outbox->lag ? oldest : foremost;
    STAILQ_REMOVE_HEAD(&outbox->queues[next->message.precedence], link);
    outbox->bytes -= next->message.length;
    outbox->urgent -= next->message.precedence == PRECEDENCE_HIGH;
    return next;
}

static void *deliver_all(void *argument)
{
    struct outbox *outbox = argument;
    pthread_mutex_lock(&outbox->lock);
    while (!outbox->closing) {
        struct envelope *next = take_next(outbox);
        if (!next) {
            pthread_cond_wait(&outbox->changed, &outbox->lock);
            continue;
        }
        outbox->delivering = true;
        pthread_mutex_unlock(&outbox->lock);
        const int failure = outbox->deliver(outbox->context, &next->message);
        free(next);
        pthread_mutex_lock(&outbox->lock);
        outbox->delivering = false;
        if (failure)
            lose(outbox, failure);
        pthread_cond_broadcast(&outbox->changed);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

struct outbox *outbox_open(delivery *deliver, void *context, size_t byte_limit, nanoseconds lag)
{
    struct outbox *outbox = allocate(1, sizeof *outbox);
    *outbox = (struct outbox){deliver, context, byte_limit, lag};
    for (enum precedence precedence = 0; precedence < PRECEDENCES; precedence++)
        STAILQ_INIT(&outbox->queues[precedence]);
    pthread_mutex_init(&outbox->lock, NULL);
    clock_init_condition(&outbox->changed);

    /* With every signal blocked, a broken pipe or a file size limit is only an errno. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&outbox->thread, NULL, deliver_all, outbox);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!failure)
        return outbox;
    free(outbox);
    errno = failure;
    return NULL;
}

void outbox_post(struct outbox *outbox, struct message message)
{
    const size_t limit = outbox->byte_limit / 4 * (4 - message.precedence);
    pthread_mutex_lock(&outbox->lock);
    if (outbox->bytes + message.length > limit) {
        lose(outbox, ENOBUFS);
    } else {
        struct envelope *envelope = allocate(1, sizeof *envelope + message.length + 1);
        envelope->posted_at = clock_monotonic();
        envelope->message = message;
        envelope->message.text = memcpy(envelope->text, message.text, message.length);
        STAILQ_INSERT_TAIL(&outbox->queues[message.precedence], envelope, link);
        outbox->bytes += message.length;
        outbox->urgent += message.precedence == PRECEDENCE_HIGH;
        pthread_cond_broadcast(&outbox->changed);
    }
    pthread_mutex_unlock(&outbox->lock);
}

struct outbox_losses outbox_losses(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const struct outbox_losses losses = outbox->losses;
    pthread_mutex_unlock(&outbox->lock);
    return losses;
}

size_t outbox_urgent(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    const size_t urgent = outbox->urgent;
    pthread_mutex_unlock(&outbox->lock);
    return urgent;
}

void outbox_flush(struct outbox *outbox, nanoseconds deadline)
{
    const struct timespec until = to_timespec(deadline);
    pthread_mutex_lock(&outbox->lock);
    while (outbox->delivering || outbox->bytes)
        if (pthread_cond_timedwait(&outbox->changed, &outbox->lock, &until) != 0)
            break;
    pthread_mutex_unlock(&outbox->lock);
}

bool outbox_close(struct outbox *outbox, struct outbox_losses *losses)
{
    pthread_mutex_lock(&outbox->lock);
    outbox->closing = true;
    for (struct envelope *left; (left = take_next(outbox)); free(left))
        lose(outbox, ENOBUFS);
    pthread_cond_broadcast(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);
    outbox_flush(outbox, clock_monotonic() + PARTING_TIME);

    pthread_mutex_lock(&outbox->lock);
    const bool is_stuck = outbox->delivering;
    if (is_stuck)
        lose(outbox, ENOBUFS);
    *losses = outbox->losses;
    pthread_mutex_unlock(&outbox->lock);
    if (is_stuck) {
        pthread_detach(outbox->thread);
        return false;
    }
    pthread_join(outbox->thread, NULL);
    free(outbox);
    return true;
}
