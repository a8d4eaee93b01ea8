/* When to discover the subnet: at the start, now and then, and on a sign that it has changed. */
#include <infiniband/mad.h>
#include <pthread.h>

#include "ibtop/base/text.h"
#include "ibtop/source/name_map.h"
#include "ibtop/source/port_info.h"
#include "verify.h"
#include "walk.h"

/* An unasked discovery rests this many times as long as the last took; longer if in vain. */
enum { REST_FACTOR = 3, MOST_DOUBLINGS = 8 };
/* The first may come before the subnet manager has settled on a LID, or lose packets again. */
enum { SEARCHES = 6 };

#define LEAST_REST (200 * MILLISECOND)
/* A walk shares the sweeps' thread. Each gives it half of the pause before, within these bounds. */
#define SHORTEST_TURN (50 * MILLISECOND)
#define LONGEST_TURN (2 * SECOND)

struct discovery {
    pthread_t thread;
    struct walk *walk; /* under way in place of the thread; or NULL */
    bool walks;
    uint64_t keys_edition;
    nanoseconds sweep_ended_at;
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

/* A directed route over a cable that has moved would bring one node another's key. */
static bool contradicts_neighbors(const struct topology *cached, const struct keys *keys)
{
    for (uint32_t index = 0; index < cached->ports.count; index++) {
        const struct port *port = port_at(cached, index);
        const uint64_t far = keys_neighbor(keys, port->guid, port->number);
        if (far && port_is_up(port) && port->peer != NO_INDEX &&
            port_at(cached, port->peer)->guid != far)
            return true;
    }
    return false;
}

static void take_origin(void *context, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    (void)request;
    struct topology *cache = context;
    if (answer->outcome != MAD_GOOD)
        return;
    uint8_t *info = mad_data(answer->mad);
    const uint32_t node = topology_find_node(cache, node_info_decode(info).guid);
    cache->origin =
        topology_port_of(cache, node, LARGER(mad_get_field(info, 0, IB_NODE_LOCAL_PORT_F), 1));
}

/* Directed routes start here, and the cache may have been made elsewhere, or by another plane. */
static bool find_origin(const struct sweep *sweep, struct topology *cache)
{
    mad_ask(sweep->scheduler,
            &(struct mad_request){&mad_node_info, &(struct directed_route){0}, .patient = true,
                                  .port_guid = sweep->transport->origin_guid, .take = take_origin,
                                  .context = cache, .port = NO_INDEX});
    mad_run(sweep->scheduler);
    return cache->origin != NO_INDEX &&
           (is_switch_port(cache, cache->origin) || mutual_peer(cache, cache->origin) != NO_INDEX);
}

static struct topology *from_cache(const struct sweep *sweep)
{
    if (contradicts_neighbors(sweep->cached, sweep->settings->keys))
        return NULL;
    const bool is_guess = sweep->settings->cache_is_a_guess;
    const bool verifies = is_guess && (sweep->settings->node_count || sweep->settings->path_from);
    struct topology *copy = topology_copy(sweep->cached), *found = NULL;
    copy->basis = is_guess && !verifies ? BASIS_GUESS : BASIS_CACHE;
    const bool has_origin = find_origin(sweep, copy);
    if (has_origin && !verifies)
        return copy;
    if (has_origin)
        found = verify_cache(sweep, copy);
    topology_release(copy);
    return found;
}

/* libibnetdisc takes one key for all. */
static void choose_method(struct discovery *discovery, const struct sweep *sweep)
{
    discovery->walks = keys_are_per_port(sweep->settings->keys);
    discovery->keys_edition = keys_edition(sweep->settings->keys);
    keys_find(sweep->settings->keys, MAD_CLASS_SUBNET, 0, &sweep->progress->m_key);
}

static void discover_now(struct client *client)
{
    struct discovery *discovery = client->own;
    const struct sweep *sweep = client->sweep;
    const nanoseconds start = sweep_now(sweep);
    if (atomic_load(&sweep->progress->cancelled))
        error_set(&discovery->error, false, "discovery was stopped");
    else if (discovery->walks)
        discovery->found =
            walk_subnet(sweep, &(struct walk_plan){.patient = true}, &discovery->error);
    else
        discover(client);
    discovery->took = sweep_now(sweep) - start;
}

static bool open_discovery(struct client *client, struct error *error)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    sweep->progress->gently = false;
    keys_refresh(sweep->settings->keys);
    choose_method(discovery, sweep);
    discovery->found = sweep->cached ? from_cache(sweep) : NULL;
    if (!discovery->found)
        discover_now(client);
    mad_take_count(sweep->scheduler); /* the first sweep did not send them */
    if (!discovery->found) {
        *error = discovery->error;
        return false;
    }
    sweep->changed = named_and_merged(sweep, discovery->found);
    sweep->progress->gently = true;
    discovery->ended_at = discovery->sweep_ended_at = sweep_now(sweep);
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
    choose_method(discovery, sweep);
    discovery->took = 0;
    if (discovery->walks)
        discovery->walk = walk_begin(sweep, &(struct walk_plan){0});
    else if (sweep->transport->skip_to)
        discover(client);
    else if (pthread_create(&discovery->thread, NULL, discover, client) != 0)
        return;
    sweep->discovering = true;
    discovery->began_with = topology_hold(sweep->topology);
}

static void join(struct client *client)
{
    struct discovery *discovery = client->own;
    if (discovery->walks)
        discovery->found = walk_end(discovery->walk, &discovery->error);
    else if (!client->sweep->transport->skip_to)
        pthread_join(discovery->thread, NULL);
    discovery->walk = NULL;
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

static bool is_incomplete(const struct topology *topology)
{
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_may_hide_link(port_at(topology, port)) || port_at(topology, port)->lacks_far_key)
            return true;
    return topology->basis == BASIS_GUESS;
}

static void begin(struct client *client)
{
    struct discovery *discovery = client->own;
    struct sweep *sweep = client->sweep;
    keys_refresh(sweep->settings->keys);
    if (!sweep->discovering && discovery->keys_edition != keys_edition(sweep->settings->keys)) {
        discovery->keys_edition = keys_edition(sweep->settings->keys);
        if (is_incomplete(sweep->topology))
            sweep_needs(sweep, DISCOVERY_SOON);
    }
    start_if_due(client);
    take_result(client);
}

/* After the counters, so that their readings keep their pace. */
static void walk_on(struct client *client)
{
    struct discovery *discovery = client->own;
    const struct sweep *sweep = client->sweep;
    if (!discovery->walk || sweep->order)
        return;
    const nanoseconds start = sweep_now(sweep);
    const nanoseconds turn = LARGER((start - discovery->sweep_ended_at) / 2, SHORTEST_TURN);
    atomic_store(&discovery->finished, walk_continue(discovery->walk, SMALLER(turn, LONGEST_TURN)));
    discovery->took += sweep_now(sweep) - start;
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
    discovery->sweep_ended_at = sample->at;
    if (*sample->fabric_problem)
        return;
    if (sweep->agents->lids_wrong)
        sweep_needs(sweep, sweep->agents->lids_moved ? DISCOVERY_SOON : DISCOVERY_WANTED);
    plan_searches(client);
    /* A guess is checked once the first rates are on screen, and is no fabric if that fails. */
    if (sweep->topology->basis == BASIS_GUESS && sweep->number >= 2 && !sweep->discovering &&
        sweep->number != sweep->settings->sweeps)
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
    .stages = {[STAGE_BEGIN] = begin,
               [STAGE_FOLLOW] = walk_on,
               [STAGE_END] = end,
               [STAGE_IDLE] = start_if_due},
    .close = close_discovery,
};
