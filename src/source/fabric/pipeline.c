#include "pipeline.h"

enum { TRIES = 2, BUSY_TRIES = 6, SLOT_BITS = 8, FAR_FROM_THE_END = 256 * MOST_IN_FLIGHT };

#define BUSY_PAUSE MILLISECOND
/* Waits are in whole milliseconds, so a rate limit must let this much catch up at once. */
#define RATE_SLACK (2 * MILLISECOND)
#define LONGEST_WAIT (50 * MILLISECOND)

/* Lists are linked by index, from 1, so that all zeros is an empty one. */
struct list {
    uint32_t first, last;
};

struct queued {
    struct request request;
    uint32_t next;
};

struct node_queue {
    struct list requests;
    uint32_t next;
    uint16_t in_flight;
    bool listed; /* among the ready or the held nodes */
};

struct flight {
    struct request request;
    uint32_t node;
    uint32_t id; /* 0 while it pauses before another try */
    nanoseconds sent, due;
    uint8_t losses, busy_answers;
    bool used;
};

struct pipeline {
    struct pipeline_settings settings;
    VECTOR(struct queued) pool;
    VECTOR(struct node_queue) nodes;
    struct list ready;
    struct list held; /* their next request must wait for room among subnet management packets */
    uint32_t first_node;
    unsigned subnet_window;

    struct flight flights[MOST_IN_FLIGHT];
    uint8_t free_slots[MOST_IN_FLIGHT];
    unsigned free_count, subnet_in_flight;
    unsigned unsent, awaited, in_background;
    uint32_t serial, sent;
    nanoseconds now, next_send, next_inspection;
};

struct pipeline *pipeline_create(const struct pipeline_settings *settings)
{
    struct pipeline *pipeline = allocate(1, sizeof *pipeline);
    pipeline->settings = *settings;
    pipeline->first_node = NO_INDEX;
    pipeline->subnet_window = MOST_SUBNET_IN_FLIGHT;
    while (pipeline->free_count < MOST_IN_FLIGHT) {
        pipeline->free_slots[pipeline->free_count] = (uint8_t)pipeline->free_count;
        pipeline->free_count++;
    }
    return pipeline;
}

/* Lets what is in flight land, so that no answer comes to a port that has been closed. */
static void drain(const struct pipeline *pipeline)
{
    const struct transport *transport = pipeline->settings.transport;
    uint8_t mad[MAD_BYTES];
    for (size_t slot = 0; slot < MOST_IN_FLIGHT; slot++)
        if (pipeline->flights[slot].id &&
            transport->receive(transport->context, mad, 2 * LONGEST_WAIT) == RECEIPT_NONE)
            return;
}

void pipeline_free(struct pipeline *pipeline)
{
    drain(pipeline);
    free(pipeline->pool.items);
    free(pipeline->nodes.items);
    free(pipeline);
}

void pipeline_limit_subnet(struct pipeline *pipeline, unsigned window)
{
    pipeline->subnet_window = window;
}

/*
 * Taking turns over thousands of nodes misses the processor's caches at every request. So while the
 * end is far off, a node has one request in flight and keeps its turn until it has no more.
 */
static bool end_is_far(const struct pipeline *pipeline)
{
    return pipeline->unsent > FAR_FROM_THE_END;
}

static void list_node(struct pipeline *pipeline, struct list *list, uint32_t node, bool in_front)
{
    in_front |= node == pipeline->first_node;
    pipeline->nodes.items[node].listed = true;
    pipeline->nodes.items[node].next = in_front ? list->first : 0;
    if (!list->first)
        list->first = list->last = node + 1;
    else if (in_front)
        list->first = node + 1;
    else
        list->last = pipeline->nodes.items[list->last - 1].next = node + 1;
}

static uint32_t take_node(struct pipeline *pipeline, struct list *list)
{
    const uint32_t node = list->first - 1;
    list->first = pipeline->nodes.items[node].next;
    pipeline->nodes.items[node].listed = false;
    return node;
}

void pipeline_prefer(struct pipeline *pipeline, uint32_t node)
{
    pipeline->first_node = node;
    /* Listing the ready nodes anew keeps their order, but for this one. */
    struct list waiting = pipeline->ready;
    pipeline->ready = (struct list){0};
    while (waiting.first)
        list_node(pipeline, &pipeline->ready, take_node(pipeline, &waiting), false);
}

static void offer_node(struct pipeline *pipeline, uint32_t node, bool in_front)
{
    const struct node_queue *queue = &pipeline->nodes.items[node];
    if (!queue->listed && queue->requests.first &&
        queue->in_flight < pipeline->settings.node_window)
        list_node(pipeline, &pipeline->ready, node, in_front);
}

static void enqueue(struct pipeline *pipeline, uint32_t node, struct request request, bool in_front)
{
    while (pipeline->nodes.count <= node)
        VECTOR_PUSH(&pipeline->nodes, (struct node_queue){0});
    struct list *list = &pipeline->nodes.items[node].requests;
    VECTOR_PUSH(&pipeline->pool, (struct queued){request, in_front ? list->first : 0});
    const uint32_t added = (uint32_t)pipeline->pool.count;
    if (!list->first)
        list->first = list->last = added;
    else if (in_front)
        list->first = added;
    else
        list->last = pipeline->pool.items[list->last - 1].next = added;
    pipeline->unsent++;
    *(request.background ? &pipeline->in_background : &pipeline->awaited) += 1;
    offer_node(pipeline, node, false);
}

bool pipeline_ask(struct pipeline *pipeline, uint32_t node, struct request request)
{
    if (request.background && pipeline->in_background >= MOST_IN_BACKGROUND)
        return false;
    enqueue(pipeline, node, request, false);
    return true;
}

/* Frees the slot. Without an answer, the request was dropped before it was sent. */
static void land(struct pipeline *pipeline, struct flight *flight, const struct answer *answer)
{
    const struct request request = flight->request;
    flight->used = false;
    flight->id = 0;
    pipeline->free_slots[pipeline->free_count++] = (uint8_t)(flight - pipeline->flights);
    pipeline->subnet_in_flight -= is_subnet_topic(request.topic);
    *(request.background ? &pipeline->in_background : &pipeline->awaited) -= 1;
    pipeline->nodes.items[flight->node].in_flight--;
    offer_node(pipeline, flight->node, end_is_far(pipeline));
    if (answer)
        pipeline->settings.finish(pipeline->settings.context, &request, answer);
}

static void transmit(struct pipeline *pipeline, struct flight *flight)
{
    const struct pipeline_settings *settings = &pipeline->settings;
    uint8_t mad[MAD_BYTES];
    struct mad_address to;
    if (!settings->prepare(settings->context, &flight->request, mad, &to)) {
        land(pipeline, flight, NULL);
        return;
    }
    flight->id =
        (++pipeline->serial << SLOT_BITS | (uint32_t)(flight - pipeline->flights)) | BIT(31);
    flight->sent = pipeline->now;
    /* The transport reports a loss. This is for when it fails to. */
    flight->due = pipeline->now + 2 * settings->timeout + SECOND;
    packet_set_id(mad, flight->id);
    pipeline->sent++;
    if (settings->max_rate)
        pipeline->next_send =
            LARGER(pipeline->next_send, pipeline->now - RATE_SLACK) + SECOND / settings->max_rate;
    if (!settings->transport->send(settings->transport->context, &to, mad, settings->timeout))
        land(pipeline, flight, &(struct answer){VERDICT_LOST, NULL, pipeline->now});
}

static struct flight *board(struct pipeline *pipeline, uint32_t node, struct request request)
{
    struct flight *flight = &pipeline->flights[pipeline->free_slots[--pipeline->free_count]];
    *flight = (struct flight){.request = request, .node = node, .used = true};
    pipeline->nodes.items[node].in_flight++;
    return flight;
}

static void serve_node(struct pipeline *pipeline, uint32_t node)
{
    struct node_queue *queue = &pipeline->nodes.items[node];
    const struct queued *head = &pipeline->pool.items[queue->requests.first - 1];
    const bool subnet = is_subnet_topic(head->request.topic);
    if (queue->in_flight >= pipeline->settings.node_window)
        return; /* a Set took its place; it is listed again when that lands */
    if (subnet && pipeline->subnet_in_flight >= pipeline->subnet_window) {
        list_node(pipeline, &pipeline->held, node, false);
        return;
    }
    struct flight *flight = board(pipeline, node, head->request);
    queue->requests.first = head->next;
    if (head->next)
        __builtin_prefetch(&pipeline->pool.items[head->next - 1]);
    pipeline->unsent--;
    pipeline->subnet_in_flight += subnet;
    if (!end_is_far(pipeline) || node == pipeline->first_node)
        offer_node(pipeline, node, false);
    transmit(pipeline, flight);
}

static void send_what_fits(struct pipeline *pipeline)
{
    while (pipeline->free_count && pipeline->next_send <= pipeline->now) {
        if (pipeline->held.first && pipeline->subnet_in_flight < pipeline->subnet_window)
            serve_node(pipeline, take_node(pipeline, &pipeline->held));
        else if (pipeline->ready.first)
            serve_node(pipeline, take_node(pipeline, &pipeline->ready));
        else
            return;
    }
}

static void try_again(struct pipeline *pipeline, struct flight *flight, nanoseconds pause)
{
    flight->id = 0;
    flight->due = pipeline->now + pause;
    pipeline->next_inspection = SMALLER(pipeline->next_inspection, flight->due);
}

/* A Set takes the place of the Get that has just landed, and waits for no other node's turn. */
void pipeline_ask_next(struct pipeline *pipeline, uint32_t node, struct request request)
{
    if (!request.clears || !pipeline->free_count ||
        pipeline->nodes.items[node].in_flight >= pipeline->settings.node_window) {
        enqueue(pipeline, node, request, true);
        return;
    }
    pipeline->awaited++;
    try_again(pipeline, board(pipeline, node, request), 0);
}

static void note_loss(struct pipeline *pipeline, struct flight *flight)
{
    if (++flight->losses < TRIES && !flight->request.background)
        try_again(pipeline, flight, 0);
    else
        land(pipeline, flight, &(struct answer){VERDICT_LOST, NULL, pipeline->now});
}

static void note_answer(struct pipeline *pipeline, struct flight *flight, uint8_t mad[MAD_BYTES])
{
    const enum verdict verdict = packet_verdict(mad, flight->request.topic);
    /* If ibtop was stopped meanwhile, the time of this answer would give a wrong rate. */
    const bool undated =
        pipeline->now - flight->sent > 2 * pipeline->settings.timeout + LONGEST_WAIT;
    if ((verdict == VERDICT_BUSY || undated) && !flight->request.background &&
        ++flight->busy_answers < BUSY_TRIES)
        try_again(pipeline, flight, BUSY_PAUSE << flight->busy_answers);
    else
        land(pipeline, flight, &(struct answer){verdict, mad, pipeline->now});
}

/* Resends after a pause. With `quiet`, no answer is waiting, so an overdue request is lost. */
static void inspect_flights(struct pipeline *pipeline, bool quiet)
{
    pipeline->next_inspection = pipeline->now + LONGEST_WAIT;
    for (struct flight *flight = pipeline->flights; flight < pipeline->flights + MOST_IN_FLIGHT;
         flight++) {
        if (!flight->used)
            continue;
        const nanoseconds due = flight->id ? flight->due : LARGER(flight->due, pipeline->next_send);
        if (due > pipeline->now)
            pipeline->next_inspection = SMALLER(pipeline->next_inspection, due);
        else if (!flight->id)
            transmit(pipeline, flight);
        else if (quiet)
            note_loss(pipeline, flight);
    }
}

/* Returns false if nothing came. */
static bool receive(struct pipeline *pipeline, nanoseconds wait)
{
    const struct transport *transport = pipeline->settings.transport;
    uint8_t mad[MAD_BYTES];
    const enum receipt receipt = transport->receive(transport->context, mad, wait);
    pipeline->now = transport->now(transport->context);
    if (receipt == RECEIPT_NONE)
        return false;
    const uint32_t id = packet_id(mad);
    struct flight *flight = &pipeline->flights[id % MOST_IN_FLIGHT];
    if (id && flight->id == id && receipt == RECEIPT_ANSWER)
        note_answer(pipeline, flight, mad);
    else if (id && flight->id == id)
        note_loss(pipeline, flight);
    return true;
}

static nanoseconds time_to_wait(const struct pipeline *pipeline)
{
    nanoseconds until = pipeline->next_inspection;
    if (pipeline->unsent && pipeline->next_send > pipeline->now)
        until = SMALLER(until, pipeline->next_send);
    return LARGER(until - pipeline->now, 0);
}

void pipeline_run(struct pipeline *pipeline)
{
    const struct transport *transport = pipeline->settings.transport;
    pipeline->now = transport->now(transport->context);
    while (pipeline->free_count < MOST_IN_FLIGHT && receive(pipeline, 0))
        ;
    inspect_flights(pipeline, true);
    while (!atomic_load(pipeline->settings.cancelled)) {
        send_what_fits(pipeline);
        if (!pipeline->unsent && !pipeline->awaited) {
            pipeline->pool.count = 0;
            return;
        }
        const bool came = receive(pipeline, time_to_wait(pipeline));
        if (pipeline->now >= pipeline->next_inspection)
            inspect_flights(pipeline, !came);
    }
}

uint32_t pipeline_take_count(struct pipeline *pipeline)
{
    const uint32_t sent = pipeline->sent;
    pipeline->sent = 0;
    return sent;
}
