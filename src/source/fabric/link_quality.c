/*
 * The rolling pass over bit errors, modules and chips. A visit reads the ports of one node that are
 * due, one request at a time and in the background. A sweep waits only briefly for the visits.
 */
#include <math.h>
#include <string.h>

#include "bit_errors.h"
#include "reader.h"

enum {
    MOST_VISITS = 32, /* which leaves room in the background for probes */
    LOST_TRIES = 2,
    BUSY_TRIES = 5,
    MOST_MISSES = 2, /* ports in a row, after which a node is spared that query for a while */
    PERIODS_LEFT_ALONE = 12,
    PAUSES_PER_WAIT = 50, /* a sweep gives the visits this share of the time since the last */
    PAUSES_PER_HURRIED_WAIT = 5,
};

#define FIRST_PASS (90 * SECOND)
#define SHORT_REST (5 * SECOND)
#define BUSY_PAUSE (2 * MILLISECOND)
/* An awaited pass ends when nothing has answered for this long. */
#define PATIENCE (2 * SECOND)

struct watched_node {
    nanoseconds next_at; /* of asking what it is, and trying everything again */
    uint32_t generation;
    uint8_t misses[PHY_QUERIES];
    bool has_registers, is_visited;
};

struct watched_port {
    nanoseconds next_at, rests_until;
    struct error_bases *bases; /* NULL until it has given counts */
    struct watched_node node;  /* on a node's first port */
    uint8_t fec;               /* enum standard_fec */
    uint8_t readings;          /* that were tried, up to 2 */
    bool is_urgent, dropped;
};

struct visit {
    struct client *client;
    enum { VISIT_IDLE, VISIT_READY, VISIT_ASKED } state;
    uint32_t node, port, generation;
    enum phy_query query;
    unsigned tries;
    nanoseconds not_before;
    uint32_t answered, unanswered; /* sets of enum phy_query; a refusal is in neither */
    bool renews_device, dropped, was_busy;
    struct phy_reading reading;
};

struct own {
    const struct fact_table *ports, *devices;
    struct visit visits[MOST_VISITS];
    index_list due_nodes;
    size_t next_due;
    uint32_t last_node; /* that got a visit: the next search goes on from there */
    nanoseconds now;    /* of this sweep's turn */
    nanoseconds answered_at;
    bool hurries, gave_up_waiting;
};

static struct watched_port *watched(const struct client *client, uint32_t port)
{
    return (struct watched_port *)client->ports + port;
}

static struct watched_node *watched_node(const struct client *client, uint32_t node)
{
    return &watched(client, node_at(client->sweep->topology, node)->first_port)->node;
}

static nanoseconds period_of(const struct client *client)
{
    return client->sweep->settings->quality_period;
}

static bool can_be_asked(const struct sweep *sweep, uint32_t port)
{
    const struct agent *agent = agent_of(sweep->agents, port);
    return agent_is_prompt(agent) && agent_holds_lid(agent) &&
           agent->served_in + 1 >= sweep->number && agent_is_introduced(agent);
}

/* Counters without an age give their first rate with the second reading. */
static bool lacks_first_reading(const struct client *client, uint32_t index)
{
    const struct own *own = client->own;
    const struct port_quality *quality = fact_at(own->ports, index);
    return watched(client, index)->readings < 2 && quality->state == QUALITY_UNREAD &&
           quality->at < own->now;
}

static bool is_due(const struct client *client, uint32_t index)
{
    const struct own *own = client->own;
    const struct watched_port *port = watched(client, index);
    return client->sweep->ports[index].is_read && port->next_at &&
           (port->is_urgent || port->next_at < own->now ||
            (own->hurries && lacks_first_reading(client, index)));
}

/* One port's queries. */

/* Only then does it matter whether the link retransmits. */
static bool nears_loss(const struct phy_reading *reading)
{
    const uint64_t *counts = reading->counts.values;
    for (unsigned bin = reading->quality.correctable / 2U + 1; bin < FEC_BINS; bin++)
        if (counts[COUNT_BLOCKS + bin])
            return true;
    return counts[COUNT_ERRORS + BER_EFFECTIVE];
}

static bool is_needed(const struct visit *visit, enum phy_query query)
{
    const struct sweep *sweep = visit->client->sweep;
    const struct node *node = node_at(sweep->topology, visit->node);
    const struct phy_reading *reading = &visit->reading;
    const bool up = port_is_up(port_at(sweep->topology, visit->port));
    const bool standard = up && !reading->has_registers &&
                          agent_of(sweep->agents, visit->port)->capabilities.has_fec_counters;
    const bool chassis = visit->answered & BIT(PHY_GENERAL_INFO) && reading->has_registers;
    switch (query) {
    case PHY_GENERAL_INFO:
        return visit->renews_device && node->vendor_id == NVIDIA_VENDOR;
    case PHY_CHIP:
        return chassis && node->kind != NODE_AGGREGATION;
    case PHY_FANS:
        return chassis && node->kind == NODE_SWITCH;
    case PHY_FAN:
        return reading->fans_left;
    case PHY_MODULE:
        return reading->has_registers;
    case PHY_DOWN_REASON:
        return reading->has_registers &&
               (visit->dropped || !watched(visit->client, visit->port)->readings);
    case PHY_COUNTERS:
        return reading->has_registers && up;
    case PHY_BINS:
        return visit->answered & BIT(PHY_COUNTERS);
    case PHY_HISTOGRAM:
        return reading->bins;
    case PHY_FEC:
        return nears_loss(reading);
    case PHY_STANDARD_FEC:
        return standard && reading->fec == FEC_UNKNOWN;
    default:
        return standard && reading->fec > FEC_UNCOUNTED;
    }
}

/* Goes on to the next query that is needed, from this one on. False if there is none. */
static bool choose_query(struct visit *visit, enum phy_query query)
{
    const struct watched_node *node = watched_node(visit->client, visit->node);
    for (; query < PHY_QUERIES; query++) {
        if (!is_needed(visit, query))
            continue;
        if (node->misses[query] < MOST_MISSES)
            break;
        visit->unanswered |= BIT(query);
    }
    visit->query = query;
    visit->tries = 0;
    return query < PHY_QUERIES;
}

static void begin_port(struct visit *visit, uint32_t index)
{
    struct client *client = visit->client;
    const struct own *own = client->own;
    struct watched_port *port = watched(client, index);
    struct watched_node *node = watched_node(client, visit->node);
    const struct port_quality *last = fact_at(own->ports, index);
    const uint32_t generation = agent_of(client->sweep->agents, index)->generation;
    *visit =
        (struct visit){client,
                       VISIT_READY,
                       visit->node,
                       index,
                       generation,
                       .renews_device = node->next_at <= own->now || generation > node->generation,
                       .dropped = port->dropped};
    if (visit->renews_device)
        memset(node->misses, 0, sizeof node->misses);
    node->generation = LARGER(node->generation, generation);
    port->is_urgent = port->dropped = false;
    visit->reading.has_registers = node->has_registers;
    visit->reading.fec = visit->dropped ? FEC_UNKNOWN : port->fec;
    visit->reading.quality.down_reason = visit->dropped ? 0 : last->down_reason;
    struct module *module = &visit->reading.quality.module;
    memcpy(module, &last->module, offsetof(struct module, celsius));
}

/* Keeping what was read. */

static void keep_device(struct visit *visit)
{
    struct own *own = visit->client->own;
    struct watched_node *node = watched_node(visit->client, visit->node);
    const struct device *last = fact_at(own->devices, visit->node);
    node->has_registers = visit->reading.has_registers;
    if (visit->answered & BIT(PHY_GENERAL_INFO) &&
        !(last->at && visit->unanswered & BIT(PHY_CHIP))) {
        visit->reading.device.at = own->now;
        fact_put(&own->devices, visit->node, &visit->reading.device, sizeof(struct device));
    }
    node->next_at =
        own->now + period_of(visit->client) * (node->has_registers ? 1 : PERIODS_LEFT_ALONE);
}

static void restart_counts(struct client *client, uint32_t index)
{
    struct watched_port *port = watched(client, index);
    if (!port->bases)
        port->bases = allocate(1, sizeof *port->bases);
    error_bases_restart(port->bases);
}

/* Neither end's past says anything about a new cable. */
static void forget_cable(struct client *client, uint32_t index)
{
    struct own *own = client->own;
    const uint32_t peer = mutual_peer(client->sweep->topology, index);
    restart_counts(client, index);
    if (peer == NO_INDEX)
        return;
    const struct port_quality *last = fact_at(own->ports, peer);
    const struct port_quality afresh = {.at = last->at, .module = last->module};
    fact_put(&own->ports, peer, &afresh, sizeof afresh);
    restart_counts(client, peer);
    watched(client, peer)->is_urgent = true;
}

static void complete_quality(struct visit *visit, const struct port_quality *last)
{
    struct client *client = visit->client;
    struct watched_port *port = watched(client, visit->port);
    const struct port *link = port_at(client->sweep->topology, visit->port);
    struct port_quality *quality = &visit->reading.quality;
    const double last_ber = quality_ber(last, BER_RAW).value;
    quality->best_raw_ber =
        (float)fmax(fmin(last->best_raw_ber > 0 ? last->best_raw_ber : NAN, last_ber), 0);
    if (module_was_changed(&last->module, &quality->module)) {
        quality->best_raw_ber = 0;
        forget_cable(client, visit->port);
    }
    quality->at = sweep_now(client->sweep);
    quality->state = QUALITY_READ;
    if (!(visit->answered & (BIT(PHY_COUNTERS) | BIT(PHY_STANDARD_COUNTERS))))
        return;
    if (!port->bases)
        port->bases = allocate(1, sizeof *port->bases);
    count_bit_errors(port->bases, &visit->reading.counts, link->rate, period_of(client), quality);
    if (!(visit->reading.counts.known & BIT(COUNT_ERRORS + BER_RAW)))
        quality->state = QUALITY_FULL;
    else if (!(quality->bits > 0))
        quality->state = QUALITY_UNREAD;
}

/* A reading out of turn leaves the port's place in the pass as it is. */
static void plan_next_reading(struct client *client, uint32_t index, enum quality_state state)
{
    const struct own *own = client->own;
    struct watched_port *port = watched(client, index);
    const nanoseconds period = period_of(client);
    if (state == QUALITY_UNREAD)
        port->next_at = own->now + SMALLER(SHORT_REST, period);
    else if (port->next_at < own->now || !port->readings)
        port->next_at = LARGER(port->next_at + period, own->now + period * 3 / 4);
    port->readings = (uint8_t)SMALLER(port->readings + 1, 2);
}

static void keep_port(struct visit *visit)
{
    const uint32_t counts = BIT(PHY_COUNTERS) | BIT(PHY_STANDARD_COUNTERS);
    struct client *client = visit->client;
    struct own *own = client->own;
    struct port_quality quality = *(const struct port_quality *)fact_at(own->ports, visit->port);
    if (visit->renews_device)
        keep_device(visit);
    /* Training causes errors of its own. */
    if (visit->dropped || watched(client, visit->port)->dropped)
        restart_counts(client, visit->port);
    if (visit->answered & (counts | BIT(PHY_MODULE)) && !(visit->unanswered & counts)) {
        complete_quality(visit, &quality);
        quality = visit->reading.quality;
    } else {
        quality.state = quality.at || visit->was_busy ? QUALITY_STALE : QUALITY_UNSUPPORTED;
    }
    watched(client, visit->port)->fec = visit->reading.fec;
    fact_put(&own->ports, visit->port, &quality, sizeof quality);
    plan_next_reading(client, visit->port, quality.state);
}

/* Visits. */

static uint32_t next_port_of(const struct client *client, uint32_t node)
{
    uint32_t chosen = NO_INDEX;
    FOR_EACH_PORT (port, client->sweep->topology, node)
        if ((chosen == NO_INDEX || watched(client, port)->is_urgent) && is_due(client, port) &&
            can_be_asked(client->sweep, port))
            chosen = port;
    return chosen;
}

static void visit_next_port(struct visit *visit)
{
    for (uint32_t port; (port = next_port_of(visit->client, visit->node)) != NO_INDEX;) {
        begin_port(visit, port);
        if (choose_query(visit, 0))
            return;
        keep_port(visit);
    }
    visit->state = VISIT_IDLE;
    watched_node(visit->client, visit->node)->is_visited = false;
}

static void take_answer(void *context, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    struct visit *visit = context;
    const struct sweep *sweep = visit->client->sweep;
    const enum phy_query query = visit->query;
    visit->state = VISIT_READY;
    if (agent_of(sweep->agents, visit->port)->generation != visit->generation) {
        watched(visit->client, visit->port)->dropped = true; /* another device may have answered */
        visit_next_port(visit);
        return;
    }
    const bool busy = answer->outcome == MAD_BUSY;
    if (answer->outcome != MAD_NO_KEY && !mad_was_answered(answer) &&
        ++visit->tries < (busy ? BUSY_TRIES : LOST_TRIES)) {
        visit->not_before = answer->at + (busy ? BUSY_PAUSE << visit->tries : 0);
        return;
    }
    if (mad_was_answered(answer))
        ((struct own *)visit->client->own)->answered_at = answer->at;
    else
        visit->unanswered |= BIT(query);
    visit->was_busy |= busy;
    uint8_t *misses = &watched_node(visit->client, visit->node)->misses[query];
    *misses = answer->outcome == MAD_GOOD || answer->outcome == MAD_REFUSED ? 0 : *misses + 1;
    if (answer->outcome == MAD_GOOD &&
        phy_decode(request, answer->mad, node_at(sweep->topology, visit->node),
                   port_at(sweep->topology, visit->port), &visit->reading))
        visit->answered |= BIT(query);
    if (query == PHY_COUNTERS || query == PHY_STANDARD_COUNTERS)
        visit->reading.counts.at = answer->sent;
    if (query == PHY_FAN)
        visit->reading.fans_left &= (uint16_t)(visit->reading.fans_left - 1);
    if (choose_query(visit, query + (query != PHY_FAN)))
        return;
    keep_port(visit);
    visit_next_port(visit);
}

static void start_visit(struct client *client, struct visit *visit)
{
    struct own *own = client->own;
    while (visit->state == VISIT_IDLE && own->next_due < own->due_nodes.count) {
        const uint32_t node = own->due_nodes.items[own->next_due++];
        if (watched_node(client, node)->is_visited)
            continue;
        watched_node(client, node)->is_visited = true;
        visit->client = client;
        visit->node = own->last_node = node;
        visit_next_port(visit);
    }
}

/* Returns whether any visit is under way. */
static bool ask_for_visits(struct client *client, nanoseconds now)
{
    struct own *own = client->own;
    bool any = false;
    for (struct visit *visit = own->visits; visit < own->visits + MOST_VISITS; visit++) {
        start_visit(client, visit);
        any |= visit->state != VISIT_IDLE;
        if (visit->state != VISIT_READY || visit->not_before > now)
            continue;
        if (!can_be_asked(client->sweep, visit->port)) {
            watched(client, visit->port)->dropped |= visit->dropped;
            visit_next_port(visit);
            continue;
        }
        struct mad_request request = phy_request(
            visit->query, &visit->reading, port_at(client->sweep->topology, visit->port)->number);
        request.take = take_answer;
        request.context = visit;
        request.port = visit->port;
        request.priority = MAD_BACKGROUND;
        visit->state = VISIT_ASKED;
        if (!agent_ask(client->sweep->agents, request))
            visit->state = VISIT_READY;
    }
    return any;
}

/* What is due. */

static void hasten_cable(struct client *client, uint32_t index, nanoseconds rest)
{
    const struct own *own = client->own;
    const uint32_t ends[] = {index, mutual_peer(client->sweep->topology, index)};
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i] != NO_INDEX; i++) {
        struct watched_port *port = watched(client, ends[i]);
        if (port->rests_until > own->now)
            continue;
        port->is_urgent = true;
        port->rests_until = own->now + rest;
    }
}

static void note_news(struct client *client, uint32_t index)
{
    const struct own *own = client->own;
    struct port_notes *notes = &client->sweep->ports[index];
    struct watched_port *port = watched(client, index);
    /* Steps of the golden ratio spread each node's ports over the pass. */
    if (!port->next_at)
        port->next_at = own->now + (nanoseconds)((double)SMALLER(period_of(client), FIRST_PASS) *
                                                 (uint32_t)(index * 2654435769U) / 0x1p32);
    port->dropped |= notes->link_dropped;
    if (port->dropped || index == client->sweep->interest->port) {
        port->rests_until = SMALLER(port->rests_until, own->now + SHORT_REST);
        hasten_cable(client, index, SHORT_REST);
    } else if (notes->erred) {
        hasten_cable(client, index, period_of(client) / 4);
    }
    notes->link_dropped = notes->erred = false;
}

static void mark_stale(struct client *client, uint32_t port)
{
    struct own *own = client->own;
    struct port_quality quality = *(const struct port_quality *)fact_at(own->ports, port);
    if (quality.state == QUALITY_STALE || quality.state == QUALITY_UNSUPPORTED)
        return;
    quality.state = QUALITY_STALE;
    if (quality.at)
        fact_put(&own->ports, port, &quality, sizeof quality);
}

/* Urgent ones come first. Returns whether a port can get its first reading. */
static bool list_due_nodes(struct client *client)
{
    struct own *own = client->own;
    const struct topology *topology = client->sweep->topology;
    const uint32_t ports = (uint32_t)topology->ports.count;
    const uint32_t start = node_at(topology, own->last_node)->first_port;
    index_list in_turn = {0};
    bool any_first = false;
    own->due_nodes.count = own->next_due = 0;
    for (uint32_t port = 0; port < ports; port++)
        if (client->sweep->ports[port].is_read)
            note_news(client, port);
    for (uint32_t step = 0; step < ports; step++) {
        const uint32_t port = (start + step) % ports;
        if (!is_due(client, port))
            continue;
        if (!can_be_asked(client->sweep, port)) {
            if (agent_of(client->sweep->agents, port)->state != AGENT_PACED)
                mark_stale(client, port);
            continue;
        }
        index_list *list = watched(client, port)->is_urgent ? &own->due_nodes : &in_turn;
        if (!list->count || list->items[list->count - 1] != port_at(topology, port)->node)
            VECTOR_PUSH(list, port_at(topology, port)->node);
        any_first |= lacks_first_reading(client, port);
    }
    for (size_t i = 0; i < in_turn.count; i++)
        VECTOR_PUSH(&own->due_nodes, in_turn.items[i]);
    free(in_turn.items);
    return any_first;
}

static void read_quality(struct client *client)
{
    struct own *own = client->own;
    struct sweep *sweep = client->sweep;
    if (!period_of(client) || sweep->order || !sweep->topology->ports.count)
        return;
    nanoseconds now = sweep_now(sweep);
    const nanoseconds pause = own->now ? now - own->now : 0;
    own->now = own->answered_at = now;
    own->hurries = sweep->interest->quality != QUALITY_IN_TURN;
    const bool hurries = list_due_nodes(client) && own->hurries;
    const bool awaits =
        hurries && sweep->interest->quality == QUALITY_AWAITED && !own->gave_up_waiting;
    const nanoseconds patience = LARGER(PATIENCE, 2 * LOST_TRIES * sweep->settings->timeout);
    nanoseconds until = now + pause / (hurries ? PAUSES_PER_HURRIED_WAIT : PAUSES_PER_WAIT);
    while (ask_for_visits(client, now) && !atomic_load(&sweep->progress->cancelled)) {
        until = awaits ? own->answered_at + patience : until;
        if (now >= until) {
            own->gave_up_waiting |= awaits;
            return;
        }
        mad_step(sweep->scheduler, SMALLER(until - now, BUSY_PAUSE));
        now = sweep_now(sweep);
    }
}

static void publish(struct client *client)
{
    const struct own *own = client->own;
    fact_table_assign(&client->sweep->sample->tables[FACTS_QUALITY], own->ports);
    fact_table_assign(&client->sweep->sample->tables[FACTS_DEVICE], own->devices);
}

static void adopt(struct client *client, const struct topology *before)
{
    struct own *own = client->own;
    for (uint32_t port = 0; before->basis != BASIS_GUESS && port < before->ports.count; port++) {
        const struct port *was = port_at(before, port),
                          *is = port_at(client->sweep->topology, port);
        const bool is_another = was->peer != is->peer || !link_rates_equal(was->rate, is->rate);
        if (was->cabled && (is_another || port_is_up(was) != port_is_up(is)))
            watched(client, port)->dropped = true;
        if (!is_another || !watched(client, port)->bases)
            continue;
        /* Rates at another speed, or to another port, are not comparable. */
        const struct port_quality *last = fact_at(own->ports, port);
        const struct port_quality afresh = {.at = last->at, .module = last->module};
        fact_put(&own->ports, port, &afresh, sizeof afresh);
    }
}

static void close_reader(struct client *client)
{
    struct own *own = client->own;
    for (uint32_t port = 0; client->ports && port < client->sweep->topology->ports.count; port++)
        free(watched(client, port)->bases);
    fact_table_assign(&own->ports, NULL);
    fact_table_assign(&own->devices, NULL);
    free(own->due_nodes.items);
}

const struct reader link_quality_reader = {
    .own_size = sizeof(struct own),
    .port_size = sizeof(struct watched_port),
    .adopt = adopt,
    .stages = {[STAGE_FOLLOW] = read_quality, [STAGE_END] = publish},
    .close = close_reader,
};
