/* Carries requests to the simulated agents, and their answers back, each at its own time. */
#include <infiniband/mad.h>
#include <string.h>

#include "state.h"

enum { HEADER_BYTES = 24 };

static const nanoseconds round_trip = 20 * MICROSECOND;
static const nanoseconds virtual_birthday = 1767225600 * SECOND; /* the first of January 2026 */

static void push_request(struct demo *demo, const struct demo_request *request)
{
    VECTOR_RESERVE(&demo->requests, 1);
    struct demo_request *heap = demo->requests.items;
    size_t hole = demo->requests.count++;
    for (; hole && heap[(hole - 1) / 2].due > request->due; hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = *request;
}

static void drop_soonest_request(struct demo *demo)
{
    struct demo_request *heap = demo->requests.items;
    free(heap[0].mad);
    size_t count = --demo->requests.count, hole = 0;
    for (size_t child; (child = 2 * hole + 1) < count; hole = child) {
        if (child + 1 < count && heap[child + 1].due < heap[child].due)
            child++;
        if (heap[child].due >= heap[count].due)
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = heap[count];
}

static bool is_directed(uint8_t *mad)
{
    return mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == IB_SMI_DIRECT_CLASS;
}

static bool is_subnet_management(uint8_t *mad)
{
    return is_directed(mad) || mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == IB_SMI_CLASS;
}

static bool is_vendors(uint8_t *mad)
{
    return mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == 0x0a;
}

/* The node that a packet ends at, or NO_INDEX. */
static uint32_t destination(struct demo *demo, const struct mad_address *to, uint8_t *mad,
                            uint8_t *entry)
{
    if (!is_directed(mad))
        return to->lid && to->lid < DEMO_LID_LIMIT ? demo->node_by_lid[to->lid] : NO_INDEX;
    uint8_t path[IB_SUBNET_PATH_HOPS_MAX];
    const unsigned hops = mad_get_field(mad, 0, IB_DRSMP_HOPCNT_F);
    mad_get_array(mad, 0, IB_DRSMP_PATH_F, path);
    uint32_t node = to->lid == PERMISSIVE_LID && hops < sizeof path ? DEMO_ORIGIN : NO_INDEX;
    for (unsigned hop = 1; hop <= hops && node != NO_INDEX; hop++) {
        const uint32_t exit = topology_port_of(demo->wiring, node, path[hop]);
        const bool forwards = hop == 1 || is_switch(demo->wiring, node);
        node = forwards && exit != NO_INDEX && port_is_up(demo_wire(demo, exit))
                   ? demo_neighbour(demo, exit)
                   : NO_INDEX;
        *entry = node == NO_INDEX ? 0 : demo_wire(demo, demo_wire(demo, exit)->peer)->number;
    }
    return node;
}

static uint32_t attribute_bit_of(uint8_t *mad)
{
    if (is_vendors(mad))
        return 0;
    return is_subnet_management(mad) ? DEMO_SUBNET_ATTRIBUTES
                                     : demo_attribute_bit(mad_get_field(mad, 0, IB_MAD_ATTRID_F));
}

static void count_request(struct demo *demo, const struct mad_address *to,
                          struct demo_request *request, uint32_t asked)
{
    struct demo_statistics *statistics = &demo->statistics;
    if (mad_get_field(request->mad, 0, IB_MAD_METHOD_F) == IB_MAD_METHOD_SET)
        statistics->sets++;
    else if (asked && asked < BIT(ATTRIBUTE_COUNT))
        statistics->gets[__builtin_ctz(asked)]++;
    statistics->class_port_infos += asked == DEMO_CLASS_PORT_INFO;
    statistics->samples_controls += asked == DEMO_SAMPLES_CONTROL;
    statistics->vendor_gets += is_vendors(request->mad);
    statistics->smps += asked == DEMO_SUBNET_ATTRIBUTES;
    if (asked != DEMO_SUBNET_ATTRIBUTES)
        statistics->service_level = to->service_level;
    statistics->peak_in_flight =
        LARGER(statistics->peak_in_flight, (unsigned)demo->requests.count + 1);
    if (request->node == NO_INDEX)
        return;
    struct demo_node *node = demo_node(demo, request->node);
    node->requests++;
    node->in_flight++;
    statistics->peak_to_one_node = LARGER(statistics->peak_to_one_node, node->in_flight);
}

static bool use_up(unsigned *count)
{
    return *count && (*count)--;
}

static enum demo_fate performance_fate(struct demo_node *node, const struct mad_address *to)
{
    const struct mad_address *redirect = &node->agent.redirect;
    bool redirected = redirect->queue_pair && to->queue_pair == redirect->queue_pair &&
                      (!redirect->lid || to->lid == redirect->lid);
    if (redirected ? to->qkey != redirect->qkey
                   : to->queue_pair != 1 || to->qkey != IB_DEFAULT_QP1_QKEY)
        return FATE_LOST;
    if (redirect->queue_pair && !redirected)
        return FATE_REDIRECTED;
    return use_up(&node->busy_answers) ? FATE_BUSY : FATE_ANSWERED;
}

static enum demo_fate fate_of(struct demo *demo, const struct mad_address *to,
                              struct demo_request *request, uint32_t asked)
{
    if (use_up(&demo->drops) || request->node == NO_INDEX)
        return FATE_LOST;
    struct demo_node *node = demo_node(demo, request->node);
    if (use_up(&node->drops) || !node->reachable || node->silent || asked & node->agent.unanswered)
        return FATE_LOST;
    if (is_vendors(request->mad))
        return FATE_ANSWERED;
    if (asked != DEMO_SUBNET_ATTRIBUTES)
        return performance_fate(node, to);
    uint64_t key = node->agent.m_key;
    bool admitted = !key || key == mad_get_field64(request->mad, 0, IB_MAD_MKEY_F);
    return admitted && to->queue_pair == 0 ? FATE_ANSWERED : FATE_LOST;
}

static void schedule(struct demo *demo, struct demo_request *request, nanoseconds deadline)
{
    request->due = deadline;
    if (request->fate == FATE_LOST)
        return;
    struct demo_node *node = demo_node(demo, request->node);
    node->busy_until = LARGER(node->busy_until, demo->time) + node->agent.service_time;
    const nanoseconds back = node->busy_until + node->agent.latency + round_trip;
    if (back <= deadline)
        request->due = back;
    else
        request->fate = FATE_LOST;
}

static bool send_request(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                         nanoseconds timeout)
{
    struct demo *demo = context;
    demo_enter(demo);
    demo_start_cues(demo);
    struct demo_request request = {.mad = duplicate(mad, 1, MAD_BYTES)};
    request.node = destination(demo, to, request.mad, &request.entry);
    uint32_t asked = attribute_bit_of(request.mad);
    count_request(demo, to, &request, asked);
    request.fate = fate_of(demo, to, &request, asked);
    schedule(demo, &request, demo->time + timeout);
    push_request(demo, &request);
    demo_leave(demo);
    return true;
}

static unsigned answer(struct demo *demo, const struct demo_request *request, uint8_t *mad)
{
    if (request->fate == FATE_BUSY)
        return IB_MAD_STS_BUSY;
    if (request->fate == FATE_REDIRECTED)
        return demo_answer_redirect(demo, request->node, mad);
    if (is_vendors(mad))
        return demo_answer_vendor(demo, request->node, mad);
    return is_subnet_management(mad) ? demo_answer_subnet(demo, request->node, request->entry, mad)
                                     : demo_answer_performance(demo, request->node, mad);
}

/* Counters are read at the moment of delivery, so that their rates come out exact. */
static enum receipt deliver(struct demo *demo, uint8_t mad[MAD_BYTES])
{
    const struct demo_request *request = &demo->requests.items[0];
    enum receipt receipt = request->fate == FATE_LOST ? RECEIPT_TIMED_OUT : RECEIPT_ANSWER;
    memcpy(mad, request->mad, MAD_BYTES);
    if (receipt == RECEIPT_ANSWER) {
        mad_set_field(mad, 0, IB_MAD_STATUS_F, answer(demo, request, mad));
        if (is_directed(mad))
            mad_set_field(mad, 0, IB_DRSMP_DIRECTION_F, 1);
        mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
        mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
        demo->answered_at = demo->time;
    } else {
        memset(mad + HEADER_BYTES, 0, MAD_BYTES - HEADER_BYTES);
    }
    if (request->node != NO_INDEX)
        demo_node(demo, request->node)->in_flight--;
    drop_soonest_request(demo);
    return receipt;
}

static void skip_to(void *context, nanoseconds moment)
{
    struct demo *demo = context;
    if (moment > demo->present)
        demo->present = moment;
}

static enum receipt receive_answer(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    struct demo *demo = context;
    demo->answered_at = 0;
    demo_enter(demo);
    nanoseconds deadline = demo->time + LARGER(wait, 0);
    for (;;) {
        nanoseconds due = demo->requests.count ? demo->requests.items[0].due : INT64_MAX;
        nanoseconds time = demo->time;
        enum receipt receipt = due <= time ? deliver(demo, mad) : RECEIPT_NONE;
        demo_leave(demo);
        if (receipt != RECEIPT_NONE || time >= deadline)
            return receipt;
        if (demo->virtual_clock)
            skip_to(demo, SMALLER(due, deadline));
        else
            clock_sleep(SMALLER(due, deadline) - time);
        demo_enter(demo);
    }
}

static bool is_ready(void *context, struct error *error)
{
    struct demo *demo = context;
    demo_enter(demo);
    bool up = port_is_up(demo_wire(demo, DEMO_ORIGIN));
    demo_leave(demo);
    return up || FAIL(error, "the local port mlx5_0/1 is down: check its cable");
}

static struct topology *discover(void *context, struct discovery_progress *progress,
                                 struct error *error)
{
    struct demo *demo = context;
    if (!is_ready(demo, error))
        return NULL;
    demo_enter(demo);
    demo->statistics.discoveries++;
    struct topology *found = demo_survey(demo, progress);
    demo_leave(demo);
    topology_finish(found);
    return found;
}

/*
 * The first look at the real clock after an answer gives that answer's own time. Otherwise the
 * simulation's work, or a thread that lost its turn in between, would bend the rates.
 */
static nanoseconds now(void *context)
{
    struct demo *demo = context;
    if (demo->virtual_clock)
        return demo->present;
    nanoseconds answered_at = atomic_exchange(&demo->answered_at, 0);
    return answered_at ? answered_at : clock_monotonic();
}

static nanoseconds wall(void *context)
{
    const struct demo *demo = context;
    return demo->virtual_clock ? virtual_birthday + demo->present - demo->born : clock_wall();
}

struct transport demo_make_transport(struct demo *demo)
{
    return (struct transport){.context = demo,
                              .send = send_request,
                              .receive = receive_answer,
                              .is_ready = is_ready,
                              .discover = discover,
                              .now = now,
                              .wall = wall,
                              .skip_to = demo->virtual_clock ? skip_to : NULL};
}
