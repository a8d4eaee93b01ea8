#include "ibtop/source/collector.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <time.h>

#include "ibtop/base/text.h"

#define RETRY_PERIOD (5 * SECOND)
#define HURRIED_INTERVAL (200 * MILLISECOND)

enum clear_stage { CLEAR_IDLE, CLEAR_ORDERED, CLEAR_ENDED };

struct collector {
    struct source source;
    struct collector_plan plan;
    struct discovery_progress progress;
    atomic_bool discovering;

    /* Only for the thread that sweeps. */
    struct sample *sample, *older; /* the last may still be in use during the next sweep */
    uint64_t count;
    nanoseconds due;
    const struct transport *transport;
    struct fabric *fabric;
    struct topology *no_fabric;
    struct error problem;
    nanoseconds next_attempt;
    nanoseconds last_wall;

    /* Shared, with the plan's interest and delay. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool wants_recheck;
    enum clear_stage clear_stage;
    struct clear_order order;
    atomic_bool lanes_withdrawn;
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

static void try_fabric(struct collector *collector)
{
    if (collector->fabric || !collector->plan.reads_fabric ||
        now_of(collector) < collector->next_attempt)
        return;
    if (!collector->transport)
        collector->transport = umad_transport_open(&collector->plan.umad, &collector->problem);
    if (collector->transport) {
        atomic_store(&collector->discovering, true);
        eventfd_write(collector->plan.news, 1);
        collector->plan.fabric.lanes_withdrawn = &collector->lanes_withdrawn;
        collector->fabric =
            fabric_open(collector->transport, &collector->plan.fabric, collector->plan.cached,
                        &collector->progress, &collector->problem);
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
    atomic_store(&collector->lanes_withdrawn, false);
    const struct clear_order order = collector->order;
    const bool clears = collector->clear_stage == CLEAR_ORDERED;
    pthread_mutex_unlock(&collector->lock);
    if (collector->fabric)
        fabric_reuse(collector->fabric, collector->older);
    else
        sample_free(collector->older);
    collector->older = collector->sample;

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

static void serve_recheck(struct collector *collector)
{
    collector->wants_recheck = false;
    collector->next_attempt = 0;
    if (!collector->fabric)
        return;
    pthread_mutex_unlock(&collector->lock);
    fabric_recheck(collector->fabric);
    atomic_store(&collector->discovering, true);
    eventfd_write(collector->plan.news, 1);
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
        } else if (collector->plan.only_clears) {
            pthread_cond_wait(&collector->changed, &collector->lock);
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

static enum source_result next(struct source *source, const struct progress *progress,
                               struct delivery *delivery, struct error *error)
{
    (void)progress;
    struct collector *collector = (struct collector *)source;
    if (collector->count && collector->count == collector->plan.samples)
        return SOURCE_ENDED;
    if (collector->count)
        collector->due = await_next_sweep(collector, collector->due);
    if (is_stopping(collector))
        return SOURCE_ENDED;
    const bool had_fabric = collector->fabric;
    try_fabric(collector);
    if (!collector->fabric && collector->plan.needs_fabric) {
        *error = collector->problem;
        return SOURCE_FAILED;
    }
    if (!collector->count || (collector->fabric && !had_fabric))
        collector->due = now_of(collector) - head_start(collector);
    collector->sample = take_sample(collector);
    *delivery = (struct delivery){collector->sample, collector->count++, .is_shown = true};
    return SOURCE_DELIVERED;
}

/* Ends a change that the thread must hear of. */
static void announce(struct collector *collector)
{
    pthread_cond_signal(&collector->changed);
    pthread_mutex_unlock(&collector->lock);
}

static void interrupt(struct source *source)
{
    struct collector *collector = (struct collector *)source;
    pthread_mutex_lock(&collector->lock);
    atomic_store(&collector->progress.cancelled, true);
    announce(collector);
}

static void close_collector(struct source *source)
{
    struct collector *collector = (struct collector *)source;
    fabric_close(collector->fabric);
    if (collector->transport && !collector->plan.transport)
        collector->transport->close(collector->transport->context);
    collector->plan.finish(collector->plan.context,
                           collector->sample ? collector->sample->topology : NULL);
    topology_release(collector->no_fabric);
    sample_free(collector->sample);
    sample_free(collector->older);
    free(collector->results.items);
    free(collector->order.ports.items);
    free(collector);
}

struct source *collector_open(const struct collector_plan *plan)
{
    struct collector *collector = allocate(1, sizeof *collector);
    collector->source = (struct source){next, interrupt, close_collector};
    collector->plan = *plan;
    collector->transport = plan->transport;
    collector->no_fabric = topology_create();
    pthread_mutex_init(&collector->lock, NULL);
    clock_init_condition(&collector->changed);
    return &collector->source;
}

struct collector *collector_of(struct source *source)
{
    return source->next == next ? (struct collector *)source : NULL;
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
    if (!interest.clears_lanes)
        atomic_store(&collector->lanes_withdrawn, true);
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
