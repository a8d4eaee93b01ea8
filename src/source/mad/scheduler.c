#include "ibtop/source/mad_scheduler.h"

enum { TRIES = 2, BUSY_TRIES = 6, MOST_REDIRECTS = 2, SLOT_BITS = 8 };
enum { FAR_FROM_THE_END = 256 * MOST_IN_FLIGHT, MOST_SMPS_IN_BACKGROUND = 2 };

#define BUSY_PAUSE MILLISECOND
/* As long as infiniband-diags wait for one try. */
#define PATIENCE SECOND
/* Waits are in whole milliseconds, so a rate limit must let this much catch up at once. */
#define RATE_SLACK (2 * MILLISECOND)
#define LONGEST_WAIT (50 * MILLISECOND)

/* Lists are linked by index, from 1, so that all zeros is an empty one. */
struct list {
    uint32_t first, last;
};

struct queued {
    struct mad_request request;
    uint32_t next;
};

struct node_queue {
    struct list requests;
    uint32_t next;
    uint16_t in_flight;
    bool listed; /* among the ready or the held nodes */
};

struct flight {
    struct mad_request request;
    uint32_t id; /* 0 while it pauses before another try */
    nanoseconds sent, due;
    uint8_t losses, busy_answers, redirects;
    bool used;
};

struct mad_scheduler {
    struct mad_scheduler_settings settings;
    VECTOR(struct queued) pool;
    uint32_t unused; /* the first of the pool's entries that can be used again */
    VECTOR(struct node_queue) nodes;
    struct list ready;
    struct list held; /* their next request is an SMP, and must wait for room among those */
    uint32_t first_node;
    unsigned smp_window;

    struct flight flights[MOST_IN_FLIGHT];
    uint8_t free_slots[MOST_IN_FLIGHT];
    unsigned free_count, smps_in_flight;
    unsigned unsent, awaited, in_background, smps_in_background;
    uint32_t serial, sent;
    nanoseconds now, next_send, next_inspection;
};

struct mad_scheduler *mad_scheduler_create(const struct mad_scheduler_settings *settings)
{
    struct mad_scheduler *scheduler = allocate(1, sizeof *scheduler);
    scheduler->settings = *settings;
    scheduler->first_node = NO_INDEX;
    scheduler->smp_window = MOST_SMPS_IN_FLIGHT;
    while (scheduler->free_count < MOST_IN_FLIGHT) {
        scheduler->free_slots[scheduler->free_count] = (uint8_t)scheduler->free_count;
        scheduler->free_count++;
    }
    return scheduler;
}

/* Lets what is in flight land, so that no answer comes to a port that has been closed. */
static void drain(const struct mad_scheduler *scheduler)
{
    const struct transport *transport = scheduler->settings.transport;
    uint8_t mad[MAD_BYTES];
    for (size_t slot = 0; slot < MOST_IN_FLIGHT; slot++)
        if (scheduler->flights[slot].id &&
            transport->receive(transport->context, mad, 2 * LONGEST_WAIT) == RECEIPT_NONE)
            return;
}

void mad_scheduler_free(struct mad_scheduler *scheduler)
{
    drain(scheduler);
    for (size_t slot = 0; slot < MOST_IN_FLIGHT; slot++)
        free(without_const(scheduler->flights[slot].request.route));
    for (size_t i = 0; i < scheduler->pool.count; i++)
        free(without_const(scheduler->pool.items[i].request.route));
    free(scheduler->pool.items);
    free(scheduler->nodes.items);
    free(scheduler);
}

void mad_limit_smps(struct mad_scheduler *scheduler, unsigned in_flight)
{
    scheduler->smp_window = in_flight;
}

/*
 * Taking turns over thousands of nodes misses the processor's caches at every request. So while the
 * end is far off, a node has one request in flight and keeps its turn until it has no more.
 */
static bool end_is_far(const struct mad_scheduler *scheduler)
{
    return scheduler->unsent > FAR_FROM_THE_END;
}

static void list_node(struct mad_scheduler *scheduler, struct list *list, uint32_t node,
                      bool in_front)
{
    in_front |= node == scheduler->first_node;
    scheduler->nodes.items[node].listed = true;
    scheduler->nodes.items[node].next = in_front ? list->first : 0;
    if (!list->first)
        list->first = list->last = node + 1;
    else if (in_front)
        list->first = node + 1;
    else
        list->last = scheduler->nodes.items[list->last - 1].next = node + 1;
}

static uint32_t take_node(struct mad_scheduler *scheduler, struct list *list)
{
    const uint32_t node = list->first - 1;
    list->first = scheduler->nodes.items[node].next;
    scheduler->nodes.items[node].listed = false;
    return node;
}

void mad_prefer(struct mad_scheduler *scheduler, uint32_t node)
{
    scheduler->first_node = node;
}

static bool has_room(const struct mad_scheduler *scheduler, uint32_t node)
{
    return scheduler->nodes.items[node].in_flight < scheduler->settings.node_window;
}

static void offer_node(struct mad_scheduler *scheduler, uint32_t node, bool in_front)
{
    const struct node_queue *queue = &scheduler->nodes.items[node];
    if (!queue->listed && queue->requests.first && has_room(scheduler, node))
        list_node(scheduler, &scheduler->ready, node, in_front);
}

static void enqueue(struct mad_scheduler *scheduler, const struct mad_request *request)
{
    struct list *list = &scheduler->nodes.items[request->node].requests;
    const bool in_front = request->priority == MAD_NEXT;
    if (!scheduler->unused) {
        VECTOR_PUSH(&scheduler->pool, (struct queued){0});
        scheduler->unused = (uint32_t)scheduler->pool.count;
    }
    const uint32_t added = scheduler->unused;
    scheduler->unused = scheduler->pool.items[added - 1].next;
    scheduler->pool.items[added - 1] = (struct queued){*request, in_front ? list->first : 0};
    if (!list->first)
        list->first = list->last = added;
    else if (in_front)
        list->first = added;
    else
        list->last = scheduler->pool.items[list->last - 1].next = added;
    scheduler->unsent++;
    offer_node(scheduler, request->node, false);
}

/* Takes a node's first request off its queue, once a flight has it. */
static void dequeue(struct mad_scheduler *scheduler, struct list *list)
{
    const uint32_t taken = list->first;
    struct queued *head = &scheduler->pool.items[taken - 1];
    list->first = head->next;
    head->request.route = NULL;
    head->next = scheduler->unused;
    scheduler->unused = taken;
    if (!--scheduler->unsent)
        scheduler->pool.count = scheduler->unused = 0;
}

static struct flight *take_slot(struct mad_scheduler *scheduler, const struct mad_request *request)
{
    struct flight *flight = &scheduler->flights[scheduler->free_slots[--scheduler->free_count]];
    *flight = (struct flight){.request = *request, .used = true};
    scheduler->nodes.items[request->node].in_flight++;
    scheduler->smps_in_flight += mad_is_smp(request);
    return flight;
}

static void try_again(struct mad_scheduler *scheduler, struct flight *flight, nanoseconds pause)
{
    flight->id = 0;
    flight->due = scheduler->now + pause;
    scheduler->next_inspection = SMALLER(scheduler->next_inspection, flight->due);
}

static bool is_background(const struct mad_request *request)
{
    return request->priority == MAD_BACKGROUND;
}

bool mad_ask(struct mad_scheduler *scheduler, const struct mad_request *request)
{
    const bool background = is_background(request);
    const bool background_smp = background && mad_is_smp(request);
    if ((background && scheduler->in_background >= MOST_IN_BACKGROUND) ||
        (background_smp && scheduler->smps_in_background >= MOST_SMPS_IN_BACKGROUND))
        return false;
    *(background ? &scheduler->in_background : &scheduler->awaited) += 1;
    scheduler->smps_in_background += background_smp;
    while (scheduler->nodes.count <= request->node)
        VECTOR_PUSH(&scheduler->nodes, (struct node_queue){0});

    struct mad_request own = *request;
    if (own.route) {
        own.route = duplicate(own.route, 1, sizeof *own.route);
        own.to = (struct mad_address){.lid = PERMISSIVE_LID};
    }
    /* A Set takes the place of the Get that has just landed, and waits for no other node's turn. */
    if (own.clears && scheduler->free_count && has_room(scheduler, own.node))
        try_again(scheduler, take_slot(scheduler, &own), 0);
    else
        enqueue(scheduler, &own);
    return true;
}

/* Frees the slot. Without an answer, the request was no longer wanted. */
static void land(struct mad_scheduler *scheduler, struct flight *flight,
                 const struct mad_answer *answer)
{
    const struct mad_request request = flight->request;
    flight->used = false;
    flight->id = 0;
    flight->request.route = NULL;
    scheduler->free_slots[scheduler->free_count++] = (uint8_t)(flight - scheduler->flights);
    scheduler->smps_in_flight -= mad_is_smp(&request);
    scheduler->smps_in_background -= mad_is_smp(&request) && is_background(&request);
    *(is_background(&request) ? &scheduler->in_background : &scheduler->awaited) -= 1;
    scheduler->nodes.items[request.node].in_flight--;
    offer_node(scheduler, request.node, end_is_far(scheduler));
    if (answer && scheduler->settings.observe)
        scheduler->settings.observe(scheduler->settings.observer, &request, answer);
    if (answer && request.take)
        request.take(request.context, &request, answer);
    free(without_const(request.route));
}

static void give_up(struct mad_scheduler *scheduler, struct flight *flight)
{
    land(scheduler, flight, &(struct mad_answer){MAD_LOST, NULL, flight->sent, scheduler->now});
}

static nanoseconds timeout_of(const struct mad_scheduler *scheduler, const struct flight *flight)
{
    return LARGER(scheduler->settings.timeout, flight->request.patient ? PATIENCE : 0);
}

static void transmit(struct mad_scheduler *scheduler, struct flight *flight)
{
    const struct mad_scheduler_settings *settings = &scheduler->settings;
    const struct mad_request *request = &flight->request;
    if (request->is_wanted && !request->is_wanted(request->context, request)) {
        land(scheduler, flight, NULL);
        return;
    }
    uint64_t key;
    if (!keys_find(settings->keys, request->attribute->mad_class, request->port_guid, &key)) {
        land(scheduler, flight,
             &(struct mad_answer){MAD_NO_KEY, NULL, scheduler->now, scheduler->now});
        return;
    }
    const nanoseconds timeout = timeout_of(scheduler, flight);
    flight->id =
        (++scheduler->serial << SLOT_BITS | (uint32_t)(flight - scheduler->flights)) | BIT(31);
    flight->sent = scheduler->now;
    /* The transport reports a loss. This is for when it fails to. */
    flight->due = scheduler->now + 2 * timeout + SECOND;
    scheduler->sent++;
    if (settings->max_rate)
        scheduler->next_send =
            LARGER(scheduler->next_send, scheduler->now - RATE_SLACK) + SECOND / settings->max_rate;
    uint8_t mad[MAD_BYTES];
    mad_build(request, key, mad);
    mad_set_id(mad, flight->id);
    if (!settings->transport->send(settings->transport->context, &request->to, mad, timeout))
        give_up(scheduler, flight);
}

static void serve_node(struct mad_scheduler *scheduler, uint32_t node)
{
    struct list *requests = &scheduler->nodes.items[node].requests;
    const struct mad_request *request = &scheduler->pool.items[requests->first - 1].request;
    if (!has_room(scheduler, node))
        return; /* a Set took its place; it is listed again when that lands */
    if (mad_is_smp(request) && scheduler->smps_in_flight >= scheduler->smp_window) {
        list_node(scheduler, &scheduler->held, node, false);
        return;
    }
    struct flight *flight = take_slot(scheduler, request);
    dequeue(scheduler, requests);
    if (!end_is_far(scheduler) || node == scheduler->first_node)
        offer_node(scheduler, node, false);
    transmit(scheduler, flight);
}

static void send_what_fits(struct mad_scheduler *scheduler)
{
    while (scheduler->free_count && scheduler->next_send <= scheduler->now) {
        if (scheduler->held.first && scheduler->smps_in_flight < scheduler->smp_window)
            serve_node(scheduler, take_node(scheduler, &scheduler->held));
        else if (scheduler->ready.first)
            serve_node(scheduler, take_node(scheduler, &scheduler->ready));
        else
            return;
    }
}

static void note_loss(struct mad_scheduler *scheduler, struct flight *flight)
{
    if (flight->request.attribute->mad_class != MAD_CLASS_PERFORMANCE)
        keys_refresh(scheduler->settings.keys); /* silence is how an old key is refused */
    if (++flight->losses < TRIES && !is_background(&flight->request))
        try_again(scheduler, flight, 0);
    else
        give_up(scheduler, flight);
}

static void redirect(struct mad_scheduler *scheduler, struct flight *flight, struct mad_address to)
{
    to.lid = to.lid ? to.lid : flight->request.to.lid;
    if (to.queue_pair)
        flight->request.to = to;
    try_again(scheduler, flight, 0);
}

static void note_answer(struct mad_scheduler *scheduler, struct flight *flight,
                        uint8_t mad[MAD_BYTES])
{
    const enum mad_outcome outcome = mad_outcome_of(mad, flight->request.attribute);
    /* If ibtop was stopped meanwhile, the time of this answer would give a wrong rate. */
    const bool undated =
        scheduler->now - flight->sent > 2 * timeout_of(scheduler, flight) + LONGEST_WAIT;
    if (outcome == MAD_REDIRECTED && flight->redirects++ < MOST_REDIRECTS)
        redirect(scheduler, flight, mad_redirection(mad));
    else if ((outcome == MAD_BUSY || undated) && !is_background(&flight->request) &&
             ++flight->busy_answers < BUSY_TRIES)
        try_again(scheduler, flight, BUSY_PAUSE << flight->busy_answers);
    else
        land(scheduler, flight,
             &(struct mad_answer){outcome, mad, flight->sent, scheduler->now, flight->losses > 0});
}

/* Resends after a pause. With `quiet`, no answer is waiting, so an overdue request is lost. */
static void inspect_flights(struct mad_scheduler *scheduler, bool quiet)
{
    scheduler->next_inspection = scheduler->now + LONGEST_WAIT;
    for (struct flight *flight = scheduler->flights; flight < scheduler->flights + MOST_IN_FLIGHT;
         flight++) {
        if (!flight->used)
            continue;
        const nanoseconds due =
            flight->id ? flight->due : LARGER(flight->due, scheduler->next_send);
        if (due > scheduler->now)
            scheduler->next_inspection = SMALLER(scheduler->next_inspection, due);
        else if (!flight->id)
            transmit(scheduler, flight);
        else if (quiet)
            note_loss(scheduler, flight);
    }
}

/* Returns false if nothing came. */
static bool receive(struct mad_scheduler *scheduler, nanoseconds wait)
{
    const struct transport *transport = scheduler->settings.transport;
    uint8_t mad[MAD_BYTES];
    const enum receipt receipt = transport->receive(transport->context, mad, wait);
    scheduler->now = transport->now(transport->context);
    if (receipt == RECEIPT_NONE)
        return false;
    const uint32_t id = mad_id(mad);
    struct flight *flight = &scheduler->flights[id % MOST_IN_FLIGHT];
    if (id && flight->id == id && receipt == RECEIPT_ANSWER)
        note_answer(scheduler, flight, mad);
    else if (id && flight->id == id)
        note_loss(scheduler, flight);
    return true;
}

static nanoseconds time_to_wait(const struct mad_scheduler *scheduler)
{
    nanoseconds until = scheduler->next_inspection;
    if (scheduler->unsent && scheduler->next_send > scheduler->now)
        until = SMALLER(until, scheduler->next_send);
    return LARGER(until - scheduler->now, 0);
}

/* Only the pace keeps a request from being sent. */
static bool awaits_pace(const struct mad_scheduler *scheduler)
{
    return scheduler->ready.first && scheduler->free_count;
}

void mad_run(struct mad_scheduler *scheduler)
{
    const struct transport *transport = scheduler->settings.transport;
    scheduler->now = transport->now(transport->context);
    while (scheduler->free_count < MOST_IN_FLIGHT && receive(scheduler, 0))
        ;
    inspect_flights(scheduler, true);
    while (!atomic_load(scheduler->settings.cancelled)) {
        send_what_fits(scheduler);
        if (!scheduler->awaited && !awaits_pace(scheduler))
            return;
        const bool came = receive(scheduler, time_to_wait(scheduler));
        if (scheduler->now >= scheduler->next_inspection)
            inspect_flights(scheduler, !came);
    }
}

void mad_step(struct mad_scheduler *scheduler, nanoseconds wait)
{
    const struct transport *transport = scheduler->settings.transport;
    scheduler->now = transport->now(transport->context);
    send_what_fits(scheduler);
    const bool came = receive(scheduler, SMALLER(wait, time_to_wait(scheduler)));
    if (scheduler->now >= scheduler->next_inspection)
        inspect_flights(scheduler, !came);
}

uint32_t mad_take_count(struct mad_scheduler *scheduler)
{
    const uint32_t sent = scheduler->sent;
    scheduler->sent = 0;
    return sent;
}
