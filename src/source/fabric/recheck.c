#include "ibtop/source/name_map.h"
#include "state.h"

/* An unasked discovery rests this many times as long as the last took, and longer if it is futile.
 */
enum { REST_FACTOR = 3, MOST_DOUBLINGS = 8 };

#define LEAST_REST (200 * MILLISECOND)

static struct topology *named_and_merged(const struct fabric *fabric, struct topology *found)
{
    name_map_apply(fabric->settings.names, found);
    struct topology *merged = topology_merge(fabric->topology, found);
    topology_release(found);
    return merged;
}

static struct topology *discover(struct fabric *fabric, struct error *error)
{
    const nanoseconds start = fabric_now(fabric);
    atomic_store(&fabric->progress->packets, 0);
    struct topology *found =
        fabric->transport->discover(fabric->transport->context, fabric->progress, error);
    fabric->recheck.took = fabric_now(fabric) - start;
    return found;
}

bool recheck_first(struct fabric *fabric, const struct topology *cached, struct error *error)
{
    struct topology *found = cached ? topology_copy(cached) : discover(fabric, error);
    if (!found)
        return false;
    fabric_adopt(fabric, named_and_merged(fabric, found));
    for (size_t i = 0; i < fabric->agent_count; i++)
        fabric->agents[i].verified = !cached;
    fabric->recheck.ended_at = fabric_now(fabric);
    fabric->recheck.from_guess = fabric->recheck.awaits_rates =
        cached && fabric->settings.cache_is_a_guess;
    fabric->progress->gently = true;
    return true;
}

static void *discover_in_background(void *context)
{
    struct fabric *fabric = context;
    struct error ignored; /* sweeps go on with what is known, and say so if nothing answers */
    fabric->recheck.found = discover(fabric, &ignored);
    atomic_store(&fabric->recheck.finished, true);
    return NULL;
}

/* What discovery saw is seconds old, so each difference is looked at again before it is shown. */
static void note_differences(struct fabric *fabric, const struct topology *before)
{
    for (uint32_t port = 0; port < before->ports.count; port++) {
        const struct port *was = port_at(before, port);
        const struct port *now = port_at(fabric->topology, port);
        struct agent *agent = agent_of(fabric, port);
        /* Sweeps find changes of state and rate by themselves. */
        if (was->lid != now->lid || was->peer != now->peer)
            fabric->recheck.fruitless = 0;
        if (was->lid != now->lid)
            *agent = (struct agent){.probing = agent->probing};
        if (was->state != now->state || !link_rates_equal(was->rate, now->rate))
            links_suspect(fabric, port);
        if (was->state != LINK_ACTIVE && now->state == LINK_ACTIVE)
            agent->muted = 0;
    }
}

static void adopt_found(struct fabric *fabric)
{
    struct recheck *recheck = &fabric->recheck;
    if (!fabric->transport->skip_to)
        pthread_join(recheck->thread, NULL);
    recheck->running = false;
    recheck->ended_at = fabric_now(fabric);
    recheck->fruitless++;
    struct topology *merged = recheck->found ? named_and_merged(fabric, recheck->found) : NULL;
    recheck->found = NULL;
    /* What only the last run knew of was not linked in this one. */
    if (merged && recheck->from_guess)
        topology_forget_down_links(merged);
    recheck->from_guess &= !merged;
    if (!merged || topology_equal(merged, fabric->topology)) {
        topology_release(merged);
        return;
    }
    const struct topology *before = topology_hold(fabric->topology);
    fabric_adopt(fabric, merged);
    note_differences(fabric, before);
    topology_release(before);
}

static bool is_due(const struct fabric *fabric)
{
    const struct recheck *recheck = &fabric->recheck;
    const nanoseconds rested = fabric_now(fabric) - recheck->ended_at;
    const nanoseconds rest = LARGER(recheck->took * REST_FACTOR, LEAST_REST)
                             << SMALLER(recheck->fruitless, MOST_DOUBLINGS);
    const nanoseconds period = fabric->settings.recheck_period;
    return recheck->urgent || (recheck->awaits_rates && fabric->sweeps >= 2) ||
           (period && rested >= period) || (recheck->wanted && rested >= rest);
}

static void start(struct fabric *fabric)
{
    struct recheck *recheck = &fabric->recheck;
    if (!recheck->wanted)
        recheck->fruitless = 0;
    recheck->wanted = recheck->urgent = recheck->awaits_rates = false;
    atomic_store(&recheck->finished, false);
    if (fabric->transport->skip_to)
        discover_in_background(fabric);
    recheck->running = fabric->transport->skip_to ||
                       pthread_create(&recheck->thread, NULL, discover_in_background, fabric) == 0;
}

void recheck_tend(struct fabric *fabric)
{
    struct recheck *recheck = &fabric->recheck;
    if (!recheck->running && is_due(fabric))
        start(fabric);
    if (recheck->running && atomic_load(&recheck->finished) && !fabric->sample)
        adopt_found(fabric);
}

void recheck_stop(struct fabric *fabric)
{
    if (!fabric->recheck.running)
        return;
    atomic_store(&fabric->progress->cancelled, true);
    if (!fabric->transport->skip_to)
        pthread_join(fabric->recheck.thread, NULL);
    topology_release(fabric->recheck.found);
}

void fabric_recheck(struct fabric *fabric)
{
    fabric->recheck.urgent = true;
    recheck_tend(fabric);
}

bool fabric_is_rechecking(const struct fabric *fabric)
{
    return fabric->recheck.running;
}
