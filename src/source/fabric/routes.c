/*
 * When to read which part of the forwarding tables. A pass takes one block of LIDs at a time from
 * every switch, so that each walk to a destination rests on readings of one moment.
 */
#include <string.h>

#include "ibtop/model/path.h"
#include "route_tables.h"
#include "verify.h"

/* Routes may use one request for so many of a sweep's own. Unused credit is kept for later. */
enum { REQUESTS_PER_CREDIT = 50, MOST_SAVED = 1024 };

#define SECOND_READING_AFTER (2 * SECOND)
#define REREADING_PERIOD (5 * SECOND) /* of a block with a fault, and of a path on screen */

struct sighting {
    struct route_fault fault;
    nanoseconds confirmable_at;
    bool is_confirmed;
};

struct block_watch {
    VECTOR(struct sighting) sightings;
    nanoseconds reread_at; /* while there are any */
};

struct route_reader {
    struct route_tables tables;
    struct block_watch watches[ROUTE_BLOCKS];
    bool faults_changed;

    index_list blocks; /* that hold a LID in use */
    size_t next;       /* of these */
    size_t hurried;    /* so many are read without waiting for their turn */
    nanoseconds next_at, pass_began;
    nanoseconds rerouted_by; /* when the last change will have been routed around; or 0 */
    int64_t credit;
    uint32_t requests_before; /* this sweep */

    rail_list rails; /* of `ibtop path` */
    struct path_interest path;
    nanoseconds path_due;
};

static bool is_off(const struct sweep *sweep)
{
    return !sweep->settings->route_period || sweep->topology->basis == BASIS_GUESS ||
           atomic_load(&sweep->progress->cancelled);
}

static index_list chosen_switches(const struct client *client)
{
    const struct routes *routes = ((struct route_reader *)client->own)->tables.routes;
    index_list nodes = {0};
    for (size_t table = 0; table < routes->tables.count; table++) {
        const uint32_t node = routes->tables.items[table].node;
        bool chosen = false;
        FOR_EACH_PORT (port, client->sweep->topology, node)
            chosen |= client->sweep->ports[port].chosen;
        if (chosen)
            VECTOR_PUSH(&nodes, node);
    }
    return nodes;
}

static uint64_t key_of(const struct route_fault *fault)
{
    return (uint64_t)fault->node << 32 | (uint32_t)fault->lid << 16 | (uint32_t)fault->fate << 8U |
           fault->exit;
}

/* The tables may be right, and what is known of the cables and LIDs out of date. */
static bool cabling_is_sure(struct sweep *sweep, const struct route_fault *fault, bool is_new)
{
    const uint32_t port = topology_port_of(sweep->topology, fault->node, fault->exit);
    if (fault->fate == HOP_DEAD_PORT && is_new)
        sweep->ports[port].link_suspect = true;
    if (fault->fate == HOP_WRONG_END && is_new && sweep->number)
        sweep_needs(sweep, DISCOVERY_SOON);
    return sweep->topology->basis == BASIS_DISCOVERY && !sweep->discovering &&
           sweep->discovery_need <= DISCOVERY_WANTED &&
           (!sweep->number || fault->fate != HOP_DEAD_PORT || !sweep->ports[port].link_suspect);
}

/* A switch that did not answer is not known to be mended. */
static void keep_unread_faults(const struct client *client, const struct block_watch *before,
                               struct block_watch *watch)
{
    const struct routes *routes = ((struct route_reader *)client->own)->tables.routes;
    for (size_t i = 0; i < before->sightings.count; i++) {
        const struct sighting *seen = &before->sightings.items[i];
        if (seen->is_confirmed && node_is_in_reach(client->sweep->topology, seen->fault.node) &&
            !routes_entries(routes, seen->fault.node, seen->fault.lid / LIDS_PER_BLOCK) &&
            watch->sightings.count < MOST_FAULTS_IN_BLOCK)
            VECTOR_PUSH(&watch->sightings, *seen);
    }
}

/* Without a reading, it only drops the faults that another topology has done away with. */
static void judge_block(struct client *client, unsigned number, bool was_read)
{
    struct route_reader *reader = client->own;
    struct block_watch *watch = &reader->watches[number], before = *watch;
    const nanoseconds now = sweep_now(client->sweep);
    struct index_map earlier = {0};
    for (uint32_t i = 0; i < before.sightings.count; i++)
        index_map_put(&earlier, key_of(&before.sightings.items[i].fault), i);
    route_faults faults = {0};
    routes_find_faults(reader->tables.routes, client->sweep->topology, number, &faults);
    *watch =
        (struct block_watch){.reread_at = was_read ? now + REREADING_PERIOD : before.reread_at};
    for (const struct route_fault *fault = faults.items; fault < faults.items + faults.count;
         fault++) {
        const uint32_t place = index_map_get(&earlier, key_of(fault));
        const bool is_new = place >= before.sightings.count;
        if (is_new && !was_read)
            continue;
        struct sighting seen = {.confirmable_at =
                                    LARGER(now + SECOND_READING_AFTER, reader->rerouted_by)};
        if (!is_new)
            seen = before.sightings.items[place];
        seen.fault = *fault;
        seen.is_confirmed |=
            was_read && cabling_is_sure(client->sweep, fault, is_new) && now >= seen.confirmable_at;
        if (was_read && !seen.is_confirmed)
            watch->reread_at = now + SECOND_READING_AFTER;
        VECTOR_PUSH(&watch->sightings, seen);
    }
    keep_unread_faults(client, &before, watch);
    reader->faults_changed |= before.sightings.count || watch->sightings.count;
    index_map_free(&earlier);
    free(before.sightings.items);
    free(faults.items);
}

static void list_faults(struct route_reader *reader)
{
    struct routes *routes = tables_edit(&reader->tables);
    routes->faults.count = routes->suspects = 0;
    for (const struct block_watch *watch = reader->watches; watch < reader->watches + ROUTE_BLOCKS;
         watch++) {
        for (size_t i = 0; i < watch->sightings.count; i++) {
            if (watch->sightings.items[i].is_confirmed)
                VECTOR_PUSH(&routes->faults, watch->sightings.items[i].fault);
            else
                routes->suspects++;
        }
    }
    reader->faults_changed = false;
}

static void read_block(struct client *client, unsigned number, const index_list *switches)
{
    struct route_reader *reader = client->own;
    tables_read(&reader->tables, number, switches);
    judge_block(client, number, true);
    if (!reader->watches[number].sightings.count)
        tables_trim(&reader->tables, number);
}

static void read_next_block(struct client *client, const index_list *switches)
{
    struct route_reader *reader = client->own;
    if (!reader->next) {
        reader->pass_began = sweep_now(client->sweep);
        tables_forget_switches(&reader->tables, switches);
    }
    const uint32_t number = reader->blocks.items[reader->next++];
    const uint64_t changes = reader->tables.changes;
    read_block(client, number, switches);
    if (reader->hurried)
        reader->hurried--;
    else if (reader->tables.changes != changes)
        reader->hurried = reader->blocks.count - 1; /* a rerouting that gave no other sign */
    if (reader->next >= reader->blocks.count) {
        reader->next = 0;
        tables_edit(&reader->tables)->read_at = reader->pass_began;
    }
}

/* The one with faults that has been due for longest, or NO_INDEX. */
static uint32_t block_to_reread(const struct route_reader *reader, nanoseconds now)
{
    uint32_t found = NO_INDEX;
    for (uint32_t number = 0; number < ROUTE_BLOCKS; number++) {
        if (reader->watches[number].sightings.count && reader->watches[number].reread_at <= now) {
            now = reader->watches[number].reread_at;
            found = number;
        }
    }
    return found;
}

static int64_t credit_left(const struct route_reader *reader)
{
    return reader->credit - (reader->tables.requests - reader->requests_before);
}

static void read_in_turn(struct client *client, const index_list *switches)
{
    struct route_reader *reader = client->own;
    const nanoseconds now = sweep_now(client->sweep),
                      period = client->sweep->settings->route_period;
    if (reader->rerouted_by && now >= reader->rerouted_by) {
        reader->rerouted_by = 0;
        reader->hurried = reader->blocks.count;
    }
    for (uint32_t number; credit_left(reader) > LARGER(reader->credit / 2, 0) &&
                          (number = block_to_reread(reader, now)) != NO_INDEX;)
        read_block(client, number, switches);
    for (size_t i = 0; i < reader->blocks.count && credit_left(reader) > 0 &&
                       (reader->hurried || now >= reader->next_at);
         i++) {
        reader->next_at = (reader->hurried ? now : LARGER(reader->next_at, now - period)) +
                          period / (nanoseconds)reader->blocks.count;
        read_next_block(client, switches);
    }
}

/* Each round reads the switches that the last one has led to. Returns whether the way is broken. */
static bool read_way(struct client *client, struct path_end from, struct path_end to)
{
    struct route_reader *reader = client->own;
    struct sweep *sweep = client->sweep;
    struct index_map is_read = {0};
    index_list nodes = {0};
    hop_list hops = {0};
    do {
        hops.count = nodes.count = 0;
        path_walk(reader->tables.routes, sweep->topology, from, to, &hops);
        for (size_t i = 0; i < hops.count; i++) {
            const uint32_t node = port_at(sweep->topology, hops.items[i].port)->node;
            if (routes_table_of(reader->tables.routes, node) != NO_INDEX &&
                index_map_get(&is_read, node) == NO_INDEX) {
                index_map_put(&is_read, node, 0);
                VECTOR_PUSH(&nodes, node);
            }
        }
        if (nodes.count && to.lid && to.lid < UNICAST_LIDS)
            tables_read(&reader->tables, to.lid / LIDS_PER_BLOCK, &nodes);
    } while (nodes.count);
    bool is_broken = false;
    for (size_t i = 0; i < hops.count; i++) {
        sweep->ports[hops.items[i].port].on_path = true;
        is_broken |= hops.items[i].fate >= HOP_NO_ROUTE;
    }
    index_map_free(&is_read);
    free(nodes.items);
    free(hops.items);
    return is_broken;
}

static bool read_rails(struct client *client, const rail_list *rails)
{
    bool is_broken = false;
    for (size_t i = 0; i < rails->count; i++) {
        is_broken |= read_way(client, rails->items[i].from, rails->items[i].to);
        is_broken |= read_way(client, rails->items[i].to, rails->items[i].from);
    }
    ((struct route_reader *)client->own)->path_due = sweep_now(client->sweep) + REREADING_PERIOD;
    return is_broken;
}

static void read_shown_path(struct client *client)
{
    struct route_reader *reader = client->own;
    const struct path_interest path = client->sweep->interest->path;
    const bool is_due = sweep_now(client->sweep) >= reader->path_due ||
                        memcmp(&path, &reader->path, sizeof path) != 0;
    reader->path = path;
    if (is_due && path.from) {
        reader->rails.count = 0;
        path_between(client->sweep->topology, path.from, path.to, path.whole_hosts, &reader->rails);
    }
    if (is_due && (path.from || client->sweep->settings->path_from))
        read_rails(client, &reader->rails);
}

static void note_change(struct client *client)
{
    struct route_reader *reader = client->own;
    reader->hurried = reader->blocks.count;
    reader->path_due = 0;
    reader->rerouted_by = sweep_now(client->sweep) + rerouting_time(client->sweep->topology);
}

static void follow(struct client *client)
{
    struct route_reader *reader = client->own;
    struct sweep *sweep = client->sweep;
    if (sweep->routes_stale)
        note_change(client);
    sweep->routes_stale = false;
    if (is_off(sweep) || !reader->tables.routes || sweep->order)
        return;
    read_shown_path(client);
    reader->requests_before = reader->tables.requests;
    index_list switches = chosen_switches(client);
    if (switches.count && !sweep->settings->path_from)
        read_in_turn(client, &switches);
    reader->credit = credit_left(reader);
    free(switches.items);
}

static void end(struct client *client)
{
    struct route_reader *reader = client->own;
    struct sample *sample = client->sweep->sample;
    const int64_t spent = reader->tables.requests - reader->requests_before;
    const int64_t earned = LARGER(sample->mads - spent, 0) / REQUESTS_PER_CREDIT;
    reader->credit = SMALLER(reader->credit + earned, LARGER(earned, MOST_SAVED));
    reader->requests_before = reader->tables.requests;
    if (reader->faults_changed)
        list_faults(reader);
    if (reader->tables.requests) {
        sample->routes = routes_hold(reader->tables.routes);
        reader->tables.is_shared = true;
    }
}

static void await_second_reading(const struct sweep *sweep)
{
    if (sweep->transport->skip_to)
        sweep->transport->skip_to(sweep->transport->context,
                                  sweep_now(sweep) + SECOND_READING_AFTER);
    else
        clock_sleep(SECOND_READING_AFTER);
}

/* For a command that shows or judges the routes. */
static void read_at_once(struct client *client)
{
    struct route_reader *reader = client->own;
    const struct sweep *sweep = client->sweep;
    const enum route_need need = sweep->settings->route_need;
    if (need == ROUTES_IN_TURN || is_off(sweep) || !reader->tables.routes)
        return;
    index_list switches = chosen_switches(client);
    while (switches.count && reader->hurried && !is_off(sweep))
        read_next_block(client, &switches);
    if (need == ROUTES_JUDGED && reader->faults_changed && !is_off(sweep)) {
        await_second_reading(sweep);
        const nanoseconds now = sweep_now(sweep);
        for (uint32_t number; (number = block_to_reread(reader, now)) != NO_INDEX;)
            read_block(client, number, &switches);
    }
    reader->next_at = sweep_now(sweep) +
                      sweep->settings->route_period / (nanoseconds)LARGER(reader->blocks.count, 1);
    free(switches.items);
}

static bool open_routes(struct client *client, struct error *error)
{
    struct route_reader *reader = client->own;
    struct sweep *sweep = client->sweep;
    reader->credit = MOST_SAVED;
    if (!sweep->settings->path_from)
        return true;
    if (!path_resolve(sweep->topology, sweep->settings->path_from, sweep->settings->path_to,
                      &reader->rails, error))
        return false;
    const bool is_broken = read_rails(client, &reader->rails);
    if (sweep->settings->cache_is_a_guess && sweep->topology->basis == BASIS_CACHE) {
        sweep->changed = is_broken ? NULL : verify_path(sweep);
        sweep->guess_failed = !sweep->changed;
        return sweep->changed || FAIL(error, "the cabling has changed");
    }
    if (is_broken && !is_off(sweep)) {
        await_second_reading(sweep);
        read_rails(client, &reader->rails);
    }
    return true;
}

/* A block that has yet to be read is there, and empty, so that no table passes for whole. */
static void list_blocks(struct route_reader *reader, const struct topology *topology)
{
    bool is_used[ROUTE_BLOCKS] = {0};
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const unsigned lid = port_at(topology, port)->lid;
        const unsigned last = lid + (1U << port_at(topology, port)->lmc) - 1;
        for (unsigned number = lid / LIDS_PER_BLOCK;
             lid && number <= last / LIDS_PER_BLOCK && number < ROUTE_BLOCKS; number++)
            is_used[number] = true;
    }
    reader->blocks.count = 0;
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++) {
        if (is_used[number] && !reader->tables.routes->blocks[number])
            routes_put_block(tables_edit(&reader->tables), number, route_block_create(NULL, 0));
        if (reader->tables.routes->blocks[number])
            VECTOR_PUSH(&reader->blocks, number);
    }
}

static bool may_reroute(const struct topology *before, const struct topology *after)
{
    bool differs = before->ports.count != after->ports.count;
    for (uint32_t port = 0; !differs && port < before->ports.count; port++) {
        const struct port *was = port_at(before, port), *is = port_at(after, port);
        differs = was->state != is->state || was->peer != is->peer || was->lid != is->lid;
    }
    return differs;
}

static void adopt(struct client *client, const struct topology *before)
{
    struct route_reader *reader = client->own;
    reader->tables.sweep = client->sweep;
    tables_adopt(&reader->tables);
    if (!reader->tables.routes || !client->sweep->settings->route_period ||
        !may_reroute(before, client->sweep->topology))
        return;
    list_blocks(reader, client->sweep->topology);
    reader->hurried = reader->blocks.count;
    if (before->ports.count)
        note_change(client);
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++)
        if (reader->watches[number].sightings.count)
            judge_block(client, number, false);
}

static void close_routes(struct client *client)
{
    struct route_reader *reader = client->own;
    tables_free(&reader->tables);
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++)
        free(reader->watches[number].sightings.items);
    free(reader->blocks.items);
    free(reader->rails.items);
}

const struct reader routes_reader = {
    .own_size = sizeof(struct route_reader),
    .open = open_routes,
    .adopt = adopt,
    .stages = {[STAGE_OPENED] = read_at_once, [STAGE_FOLLOW] = follow, [STAGE_END] = end},
    .close = close_routes,
};
