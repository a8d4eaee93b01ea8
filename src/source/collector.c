#include "ibtop/source/collector.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "ibtop/base/text.h"

#define RETRY_PERIOD (5 * SECOND)
#define HURRIED_INTERVAL (200 * MILLISECOND)

enum clear_stage { CLEAR_IDLE, CLEAR_ORDERED, CLEAR_ENDED };

struct collector {
    struct collector_plan plan;
    struct discovery_progress progress;
    atomic_bool discovering;
    pthread_t thread;
    int news;

    /* The thread's own. */
    const struct transport *transport;
    struct fabric *fabric;
    struct topology *no_fabric;
    struct error problem;
    nanoseconds next_attempt;
    nanoseconds last_wall;

    /* Shared, with the plan's interest and delay. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct sample *sample;
    struct sample *spent;
    enum collected ending;
    bool wants_recheck;
    enum clear_stage clear_stage;
    struct clear_order order;
    clear_results results;
};

static bool is_stopping(const struct collector *collector)
{
    return atomic_load(&collector->progress.cancelled);
}

static nanoseconds now_of(const struct collector *collector)
{
    const struct transport *transport = collector->plan.transport;
    return transport ? transport->now(transport->context) : clock_monotonic();
}

static struct fabric *open_fabric(struct collector *collector)
{
    const struct collector_plan *plan = &collector->plan;
    struct fabric *fabric = fabric_open(collector->transport, &plan->fabric, plan->cached,
                                        &collector->progress, &collector->problem);
    if (fabric || !plan->cached || !plan->fabric.cache_is_a_guess)
        return fabric;
    /* --node may name one that is newer than the guess. */
    return fabric_open(collector->transport, &plan->fabric, NULL, &collector->progress,
                       &collector->problem);
}

static void try_fabric(struct collector *collector)
{
    if (collector->fabric || !collector->plan.reads_fabric ||
        now_of(collector) < collector->next_attempt)
        return;
    if (!collector->transport)
        collector->transport = umad_transport_open(&collector->plan.umad, &collector->problem);
    if (collector->transport) {
        atomic_store(&collector->discovering, true);
        eventfd_write(collector->news, 1);
        collector->fabric = open_fabric(collector);
    }
    collector->next_attempt = now_of(collector) + RETRY_PERIOD;
}

static struct sample *sample_without_fabric(const struct collector *collector)
{
    const struct transport *transport = collector->plan.transport;
    struct sample *sample = sample_create(collector->no_fabric);
    sample->at = now_of(collector);
    sample->wall = transport ? transport->wall(transport->context) : clock_wall();
    text_format(sample->fabric_problem, sizeof sample->fabric_problem, "%s",
                collector->problem.text);
    return sample;
}

/* Scripts tell intervals apart by their time, which is printed in milliseconds. */
static void give_own_time(struct collector *collector, struct sample *sample)
{
    if (sample->wall / MILLISECOND == collector->last_wall / MILLISECOND) {
        const nanoseconds rest = MILLISECOND - sample->wall % MILLISECOND;
        const struct transport *transport = collector->plan.transport;
        sample->wall += rest;
        if (transport && transport->skip_to)
            transport->skip_to(transport->context, now_of(collector) + rest);
        else
            clock_sleep(rest);
    }
    collector->last_wall = sample->wall;
}

static struct sample *take_sample(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    const struct interest interest = collector->plan.interest;
    const struct clear_order order = collector->order;
    const bool clears = collector->clear_stage == CLEAR_ORDERED;
    struct sample *spent = collector->spent;
    collector->spent = NULL;
    pthread_mutex_unlock(&collector->lock);
    if (collector->fabric)
        fabric_reuse(collector->fabric, spent);
    else
        sample_free(spent);

    struct error unused; /* collector_clear has refused what is forbidden */
    clear_results results = {0};
    struct sample *sample =
        !collector->fabric ? sample_without_fabric(collector)
        : clears           ? fabric_clear(collector->fabric, &interest, &order, &results, &unused)
                           : fabric_sweep(collector->fabric, &interest);
    atomic_store(&collector->discovering,
                 collector->fabric && fabric_is_rechecking(collector->fabric));
    give_own_time(collector, sample);
    if (collector->plan.complete)
        collector->plan.complete(collector->plan.context, sample);
    if (clears) {
        pthread_mutex_lock(&collector->lock);
        collector->results = results;
        collector->clear_stage = CLEAR_ENDED;
        pthread_mutex_unlock(&collector->lock);
    }
    return sample;
}

static void hand_over(struct collector *collector, struct sample *sample)
{
    pthread_mutex_lock(&collector->lock);
    while (collector->sample && !is_stopping(collector))
        pthread_cond_wait(&collector->changed, &collector->lock);
    if (is_stopping(collector))
        sample_free(sample);
    else
        collector->sample = sample;
    pthread_mutex_unlock(&collector->lock);
    eventfd_write(collector->news, 1);
}

static void serve_recheck(struct collector *collector)
{
    collector->wants_recheck = false;
    collector->next_attempt = 0;
    if (!collector->fabric)
        return;
    pthread_mutex_unlock(&collector->lock);
    fabric_recheck(collector->fabric);
    atomic_store(&collector->discovering, true);
    eventfd_write(collector->news, 1);
    pthread_mutex_lock(&collector->lock);
}

static void sleep_until(struct collector *collector, nanoseconds moment)
{
    const struct transport *transport = collector->plan.transport;
    if (transport && transport->skip_to) {
        transport->skip_to(transport->context, moment);
        return;
    }
    const struct timespec until = to_timespec(clock_monotonic() + moment - now_of(collector));
    pthread_cond_timedwait(&collector->changed, &collector->lock, &until);
}

/* Returns when the next sweep was due, so that the pace does not drift. */
static nanoseconds await_next_sweep(struct collector *collector, nanoseconds last_due)
{
    pthread_mutex_lock(&collector->lock);
    nanoseconds due = now_of(collector);
    while (!is_stopping(collector) && collector->clear_stage != CLEAR_ORDERED) {
        if (collector->wants_recheck) {
            serve_recheck(collector);
        } else if (now_of(collector) < last_due + collector->plan.delay) {
            due = last_due + collector->plan.delay;
            sleep_until(collector, due);
        } else {
            break;
        }
    }
    const nanoseconds now = now_of(collector);
    const bool on_time = due <= now && now - due < collector->plan.delay / 4;
    pthread_mutex_unlock(&collector->lock);
    return on_time ? due : now;
}

static nanoseconds head_start(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    const nanoseconds saved = LARGER(collector->plan.delay - HURRIED_INTERVAL, 0);
    pthread_mutex_unlock(&collector->lock);
    return collector->plan.has_screen ? saved : 0;
}

static enum collected collect(struct collector *collector)
{
    nanoseconds due = 0;
    for (uint64_t count = 1; !is_stopping(collector); count++) {
        const bool had_fabric = collector->fabric;
        try_fabric(collector);
        if (!collector->fabric && collector->plan.needs_fabric)
            return COLLECTED_FAILURE;
        if (count == 1 || (collector->fabric && !had_fabric))
            due = now_of(collector) - head_start(collector);
        hand_over(collector, take_sample(collector));
        if (count == collector->plan.samples)
            break;
        due = await_next_sweep(collector, due);
    }
    return COLLECTED_ALL;
}

static void *run_thread(void *context)
{
    struct collector *collector = context;
    const enum collected ending = collect(collector);
    pthread_mutex_lock(&collector->lock);
    collector->ending = ending;
    pthread_mutex_unlock(&collector->lock);
    eventfd_write(collector->news, 1);
    return NULL;
}

static void release(struct collector *collector)
{
    fabric_close(collector->fabric);
    if (collector->transport && !collector->plan.transport)
        collector->transport->close(collector->transport->context);
    topology_release(collector->no_fabric);
    sample_free(collector->sample);
    sample_free(collector->spent);
    free(collector->order.ports.items);
    free(collector->results.items);
    close(collector->news);
    free(collector);
}

struct collector *collector_start(const struct collector_plan *plan, struct error *error)
{
    struct collector *collector = allocate(1, sizeof *collector);
    collector->plan = *plan;
    collector->transport = plan->transport;
    collector->no_fabric = topology_create();
    collector->news = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    pthread_mutex_init(&collector->lock, NULL);
    clock_init_condition(&collector->changed);
    const int cause = collector->news < 0
                          ? errno
                          : pthread_create(&collector->thread, NULL, run_thread, collector);
    if (!cause)
        return collector;
    error_set(error, false, "cannot start the collector: %s", strerror(cause));
    release(collector);
    return NULL;
}

/* Ends a change that the thread must hear of. */
static void announce(struct collector *collector)
{
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
}

void collector_stop(struct collector *collector)
{
    if (!collector)
        return;
    pthread_mutex_lock(&collector->lock);
    atomic_store(&collector->progress.cancelled, true);
    announce(collector);
    pthread_join(collector->thread, NULL);
    release(collector);
}

int collector_descriptor(const struct collector *collector)
{
    return collector->news;
}

enum collected collector_take(struct collector *collector, struct sample **sample,
                              struct error *error)
{
    pthread_mutex_lock(&collector->lock);
    const enum collected taken = collector->sample ? COLLECTED_SAMPLE : collector->ending;
    *sample = collector->sample;
    collector->sample = NULL;
    if (!*sample || collector->ending == COLLECTED_NOTHING)
        eventfd_read(collector->news, &(eventfd_t){0});
    if (taken == COLLECTED_FAILURE)
        *error = collector->problem;
    announce(collector);
    return taken;
}

void collector_give_back(struct collector *collector, struct sample *spent)
{
    pthread_mutex_lock(&collector->lock);
    struct sample *unused = collector->spent;
    collector->spent = spent;
    pthread_mutex_unlock(&collector->lock);
    sample_free(unused);
}

struct collector_activity collector_activity(struct collector *collector)
{
    return (struct collector_activity){atomic_load(&collector->discovering),
                                       atomic_load(&collector->progress.packets)};
}

void collector_set_interest(struct collector *collector, struct interest interest)
{
    pthread_mutex_lock(&collector->lock);
    collector->plan.interest = interest;
    announce(collector);
}

void collector_set_delay(struct collector *collector, nanoseconds delay)
{
    pthread_mutex_lock(&collector->lock);
    collector->plan.delay = delay;
    announce(collector);
}

void collector_recheck(struct collector *collector)
{
    pthread_mutex_lock(&collector->lock);
    collector->wants_recheck = true;
    announce(collector);
}

bool collector_clear(struct collector *collector, const struct clear_order *order,
                     struct error *error)
{
    if (collector->plan.fabric.readonly)
        return FAIL(error, "--readonly forbids clearing counters");
    pthread_mutex_lock(&collector->lock);
    const bool idle = collector->clear_stage == CLEAR_IDLE;
    if (idle) {
        free(collector->order.ports.items);
        collector->order = clear_order_copy(order);
        collector->clear_stage = CLEAR_ORDERED;
    }
    announce(collector);
    return idle || FAIL(error, "counters are being cleared already");
}

bool collector_take_clear_results(struct collector *collector, clear_results *results)
{
    pthread_mutex_lock(&collector->lock);
    const bool ended = collector->clear_stage == CLEAR_ENDED;
    if (ended) {
        *results = collector->results;
        collector->results = (clear_results){0};
        collector->clear_stage = CLEAR_IDLE;
    }
    pthread_mutex_unlock(&collector->lock);
    return ended;
}
