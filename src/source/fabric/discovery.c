/* When to discover the subnet: at the start, now and then, and on a sign that it has changed. */
#include <pthread.h>

#include "ibtop/base/text.h"
#include "ibtop/source/name_map.h"
#include "reader.h"

/* An unasked discovery rests this many times as long as the last took, and longer if it is futile.
 */
enum { REST_FACTOR = 3, MOST_DOUBLINGS = 8 };
/* The first may come before the subnet manager has settled on a LID, or lose packets again. */
enum { SEARCHES = 6 };

#define LEAST_REST (200 * MILLISECOND)

struct discovery {
    pthread_t thread;
    const struct topology *began_with; /* held while it runs */
    struct topology *found;
    struct error error; /* like `found` and `took`, the thread's until it has finished */
    atomic_bool finished;
    struct error failure; /* of the last one, or no text */
    nanoseconds ended_at, took;
    unsigned fruitless; /* in a row */
    unsigned searches_left;
};

static struct topology *named_and_merged(const struct sweep *sweep, struct topology *found)
{
    name_map_apply(sweep->settings->names, found);
    struct topology *merged = topology_merge(sweep->topology, found);
    topology_release(found);
    return merged;
}

static void *discover(void *context)
{
    struct client *client = context;
    struct discovery *discovery = client->own;
    const struct sweep *sweep = client->sweep;
    const nanoseconds start = sweep_now(sweep);
    atomic_store(&sweep->progress->packets, 0);
    discovery->found =
        sweep->transport->discover(sweep->transport->context, sweep->progress, &discovery->error);
    discovery->took = sweep_now(sweep) - start;
    atomic_store(&discovery->finished, true);
    return NULL;
}

static bool open_discovery(struct client *client, struct error *error)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    sweep->progress->gently = false;
    if (sweep->cached) {
        discovery->found = topology_copy(sweep->cached);
        discovery->found->basis = sweep->settings->cache_is_a_guess ? BASIS_GUESS : BASIS_CACHE;
    } else {
        discover(client);
    }
    if (!discovery->found) {
        *error = discovery->error;
        return false;
    }
    sweep->changed = named_and_merged(sweep, discovery->found);
    sweep->progress->gently = true;
    discovery->ended_at = sweep_now(sweep);
    return true;
}

static bool is_due(const struct discovery *discovery, const struct sweep *sweep)
{
    const nanoseconds rested = sweep_now(sweep) - discovery->ended_at;
    const unsigned doublings = sweep->discovery_need == DISCOVERY_WANTED
                                   ? SMALLER(discovery->fruitless, MOST_DOUBLINGS)
                                   : 0;
    const nanoseconds rest = LARGER(discovery->took * REST_FACTOR, LEAST_REST) << doublings;
    const nanoseconds period = sweep->settings->recheck_period;
    return sweep->discovery_need == DISCOVERY_AT_ONCE || (period && rested >= period) ||
           (sweep->discovery_need && rested >= rest);
}

/* On a virtual clock it runs at once, on this thread. */
static void start_if_due(struct client *client)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    if (sweep->discovering || !is_due(discovery, sweep))
        return;
    if (sweep->discovery_need != DISCOVERY_WANTED)
        discovery->fruitless = 0;
    sweep->discovery_need = DISCOVERY_NOT_NEEDED;
    atomic_store(&discovery->finished, false);
    if (sweep->transport->skip_to)
        discover(client);
    else if (pthread_create(&discovery->thread, NULL, discover, client) != 0)
        return;
    sweep->discovering = true;
    discovery->began_with = topology_hold(sweep->topology);
}

static void join(struct client *client)
{
    struct discovery *discovery = client->own;
    if (!client->sweep->transport->skip_to)
        pthread_join(discovery->thread, NULL);
    client->sweep->discovering = false;
}

static bool links_differ(const struct port *left, const struct port *right)
{
    return left->state != right->state || !link_rates_equal(left->rate, right->rate);
}

/* What discovery saw is seconds old, so each difference is looked at again before it is shown. */
static void weigh_differences(struct client *client, struct topology *merged)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    for (uint32_t port = 0; port < sweep->topology->ports.count; port++) {
        const struct port *known = port_at(sweep->topology, port);
        struct port *seen = &merged->ports.items[port];
        /* Sweeps find changes of state and rate by themselves. */
        if (known->lid != seen->lid || known->peer != seen->peer ||
            known->unexplored != seen->unexplored)
            discovery->fruitless = 0;
        if (!links_differ(known, seen) || sweep->topology->basis == BASIS_GUESS)
            continue;
        sweep->ports[port].link_suspect = true;
        /* A sweep had an answer about it meanwhile, which is as likely the later one. */
        if (known->peer == seen->peer &&
            links_differ(known, port_at(discovery->began_with, port))) {
            seen->state = known->state;
            seen->rate = known->rate;
        }
    }
}

static void take_result(struct client *client)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    if (!sweep->discovering || !atomic_load(&discovery->finished))
        return;
    join(client);
    discovery->ended_at = sweep_now(sweep);
    discovery->fruitless++;
    discovery->failure = discovery->found ? (struct error){0} : discovery->error;
    if (discovery->found) {
        struct topology *merged = named_and_merged(sweep, discovery->found);
        weigh_differences(client, merged);
        if (topology_equal(merged, sweep->topology))
            topology_release(merged);
        else
            sweep->changed = merged;
    }
    topology_release(discovery->began_with);
}

static void begin(struct client *client)
{
    start_if_due(client);
    take_result(client);
}

/* A node that is quiet behind a link that is up may have a new LID. */
static bool needs_search(const struct sweep *sweep, uint32_t port)
{
    const struct port *at = port_at(sweep->topology, port);
    if (at->unexplored)
        return sweep->ports[port].chosen;
    return sweep->ports[port].is_read && at->state == LINK_ACTIVE &&
           (!at->lid || agent_is_quiet(agent_of(sweep->agents, port)));
}

static void plan_searches(struct client *client)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    bool *sought = client->ports;
    bool any = false;
    for (uint32_t port = 0; port < sweep->topology->ports.count; port++) {
        const bool needed = needs_search(sweep, port);
        if (needed && !sought[port] && !sweep->order)
            discovery->searches_left = SEARCHES;
        any |= sought[port] = needed;
    }
    if (!any)
        discovery->searches_left = 0;
    if (discovery->searches_left && !sweep->discovery_need && !sweep->discovering) {
        sweep_needs(sweep, DISCOVERY_WANTED);
        discovery->searches_left--;
    }
}

static void end(struct client *client)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    struct sample *sample = sweep->sample;
    if (*sample->fabric_problem)
        return;
    if (sweep->agents->lids_wrong)
        sweep_needs(sweep, sweep->agents->lids_moved ? DISCOVERY_FOR_A_LID : DISCOVERY_WANTED);
    plan_searches(client);
    /* A guess is checked once the first rates are on screen, and is no fabric if that fails. */
    if (sweep->topology->basis == BASIS_GUESS && sweep->number >= 2 && !sweep->discovering)
        sweep_needs(sweep, *discovery->failure.text ? DISCOVERY_WANTED : DISCOVERY_AT_ONCE);
    if (sweep->topology->basis == BASIS_GUESS)
        text_format(sample->fabric_problem, sizeof sample->fabric_problem, "%s",
                    discovery->failure.text);
    start_if_due(client);
}

static void close_discovery(struct client *client)
{
    struct discovery *discovery = client->own;
    if (!client->sweep->discovering)
        return;
    atomic_store(&client->sweep->progress->cancelled, true);
    join(client);
    topology_release(discovery->found);
    topology_release(discovery->began_with);
}

const struct reader discovery_reader = {
    .own_size = sizeof(struct discovery),
    .port_size = sizeof(bool), /* it was sought in the last sweep */
    .open = open_discovery,
    .stages = {[STAGE_BEGIN] = begin, [STAGE_END] = end, [STAGE_IDLE] = start_if_due},
    .close = close_discovery,
};
