/*
 * hfi1 and qib finish acknowledged requests without passing rvt_qp_send_completion. So, as in the
 * tap, a request is finished by its own entry in a completion queue, or by that of a later one.
 */
#include "traced_work.h"

#include <infiniband/verbs.h>
#include <string.h>

#include "ibtop/source/tap_segments.h"

/* What hfi1 turns large writes and reads into, before the tracepoint, when TID RDMA is on. */
enum { WR_TID_RDMA_WRITE = 0xf0, WR_TID_RDMA_READ };

/* Up to these, the kernel numbers opcodes as libibverbs does. */
static enum opcode opcode_of_request(uint64_t opcode)
{
    switch (opcode) {
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
    case WR_TID_RDMA_WRITE:
        return OPCODE_RDMA_WRITE;
    case IBV_WR_SEND:
    case IBV_WR_SEND_WITH_IMM:
    case IBV_WR_SEND_WITH_INV:
        return OPCODE_SEND;
    case IBV_WR_RDMA_READ:
    case WR_TID_RDMA_READ:
        return OPCODE_RDMA_READ;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        return OPCODE_ATOMIC;
    default:
        return OPCODE_OTHER;
    }
}

static enum opcode opcode_of_completion(uint64_t opcode)
{
    static const enum opcode opcodes[] = {
        [IBV_WC_SEND] = OPCODE_SEND,           [IBV_WC_RDMA_WRITE] = OPCODE_RDMA_WRITE,
        [IBV_WC_RDMA_READ] = OPCODE_RDMA_READ, [IBV_WC_COMP_SWAP] = OPCODE_ATOMIC,
        [IBV_WC_FETCH_ADD] = OPCODE_ATOMIC,
    };
    if (opcode & IBV_WC_RECV)
        return OPCODE_RECV;
    return opcode < COUNT_OF(opcodes) ? opcodes[opcode] : OPCODE_OTHER;
}

static struct tap_work *work_of(struct traced_work *traced, enum opcode opcode)
{
    if (!traced->opcodes[opcode])
        traced->opcodes[opcode] =
            allocate_aligned(_Alignof(struct tap_work), sizeof(struct tap_work));
    return traced->opcodes[opcode];
}

static void time_span(struct tap_timing *timing, nanoseconds start, nanoseconds end)
{
    const uint64_t span = (uint64_t)LARGER(end - start, 0);
    if (timing->count++ == 0) {
        timing->first_start = (uint64_t)start;
        timing->least = span;
    }
    timing->total += span;
    timing->least = SMALLER(timing->least, span);
    timing->most = LARGER(timing->most, span);
    timing->last_end = (uint64_t)end;
    timing->buckets[tap_time_bucket(span)]++;
}

static void count_success(struct tap_work *work, uint64_t length)
{
    work->completed++;
    work->bytes += length;
    work->sizes[histogram_bucket(length)]++;
}

static void count_failure(struct exact_figures *figures, uint8_t status)
{
    if (status == COMPLETION_FLUSHED) {
        figures->flushes++;
        return;
    }
    figures->failures[status]++;
    if (!figures->first_failure)
        figures->first_failure = status;
}

static size_t queued(const struct traced_work *traced)
{
    return traced->queue.count - traced->oldest;
}

static struct traced_request take_oldest(struct traced_work *traced)
{
    const struct traced_request request = traced->queue.items[traced->oldest++];
    traced->figures.awaited -= request.signalled;
    if (!traced->transfer_start)
        traced->transfer_start = request.at;
    if (traced->oldest >= queued(traced)) {
        traced->queue.count = queued(traced);
        memmove(traced->queue.items, traced->queue.items + traced->oldest,
                traced->queue.count * sizeof request);
        traced->oldest = 0;
    }
    return request;
}

static void finish_oldest_untimed(struct traced_work *traced)
{
    const struct traced_request request = take_oldest(traced);
    count_success(work_of(traced, request.opcode), request.length);
    if (request.signalled)
        traced->transfer_start = 0;
}

/* Each post shows how much the driver has outstanding, which may be from before the trace began. */
static void agree_with_driver(struct traced_work *traced, const uint64_t fields[TRACE_FIELDS])
{
    const uint64_t size = fields[TRACE_SIZE];
    if (!size)
        return;
    const uint64_t outstanding = (fields[TRACE_HEAD] + size - fields[TRACE_LAST]) % size;
    /* The driver lets go of a request just before it reports the completion: wait for that. */
    while (queued(traced) > outstanding && (traced->unseen_posts || traced->may_have_ended ||
                                            !traced->queue.items[traced->oldest].signalled))
        finish_oldest_untimed(traced);
    traced->unseen_posts = outstanding - SMALLER(outstanding, queued(traced));
    traced->may_have_ended = false;
}

static void add_post(struct traced_work *traced, const struct trace_event *event,
                     enum opcode opcode)
{
    const struct traced_request request = {
        event->at, event->fields[TRACE_ID],
        opcode == OPCODE_OTHER ? 0 : event->fields[TRACE_LENGTH], opcode,
        (event->fields[TRACE_SEND_FLAGS] & IBV_SEND_SIGNALED) != 0};
    agree_with_driver(traced, event->fields);
    VECTOR_PUSH(&traced->queue, request);
    work_of(traced, opcode)->requests++;
    work_of(traced, opcode)->signalled += request.signalled;
    traced->figures.awaited += request.signalled;
    traced->figures.most_outstanding = LARGER(traced->figures.most_outstanding, queued(traced));
}

/*
 * How many requests a completion ends. Ids need not be unique, so a success belongs to the first
 * signalled match. Only a failure, or a queue that signals everything, gives others a completion.
 */
static size_t requests_ended_by(const struct traced_work *traced, const struct qp_event *event)
{
    size_t first_match = 0;
    for (size_t count = 1; count <= queued(traced); count++) {
        const struct traced_request *request = &traced->queue.items[traced->oldest + count - 1];
        if (request->id != event->id)
            continue;
        if (request->signalled || event->status != COMPLETION_SUCCESS)
            return count;
        first_match = first_match ? first_match : count;
    }
    return first_match;
}

static void end_requests(struct traced_work *traced, const struct qp_event *event)
{
    size_t count = requests_ended_by(traced, event);
    if (!count)
        return;
    while (--count)
        finish_oldest_untimed(traced);
    const struct traced_request request = take_oldest(traced);
    if (event->status == COMPLETION_SUCCESS) {
        struct tap_work *work = work_of(traced, request.opcode);
        count_success(work, request.length);
        time_span(&work->request, request.at, event->at);
        time_span(&work->transfer, traced->transfer_start, event->at);
    }
    traced->transfer_start = 0;
}

static void add_completion(struct traced_work *traced, const struct qp_event *event)
{
    if (event->status != COMPLETION_SUCCESS)
        count_failure(&traced->figures, event->status);
    if (event->opcode != OPCODE_RECV && traced->unseen_posts) {
        traced->unseen_posts--;
        traced->may_have_ended = true; /* an unsignalled post has no completion of its own */
    } else if (event->opcode != OPCODE_RECV) {
        end_requests(traced, event);
    } else if (event->status == COMPLETION_SUCCESS) {
        /* No tracepoint sees a receive being posted. */
        struct tap_work *work = work_of(traced, OPCODE_RECV);
        work->signalled = ++work->requests;
        count_success(work, event->length);
    }
}

void traced_work_add_event(struct traced_work *traced, const struct trace_event *event)
{
    struct qp_event *noted = &traced->events[traced->event_count++ % LATEST_EVENTS];
    *noted = (struct qp_event){
        .at = event->at,
        .id = event->fields[TRACE_ID],
        .length = event->fields[TRACE_LENGTH],
        .kind = (uint8_t)event->kind,
        .status = (uint8_t)SMALLER(event->fields[TRACE_STATUS], COMPLETION_STATUSES - 1),
    };
    if (event->kind == QP_EVENT_POSTED) {
        noted->opcode = (uint8_t)opcode_of_request(event->fields[TRACE_OPCODE]);
        add_post(traced, event, noted->opcode);
    } else if (event->kind == QP_EVENT_COMPLETED) {
        noted->opcode = (uint8_t)opcode_of_completion(event->fields[TRACE_OPCODE]);
        add_completion(traced, noted);
    } else if (event->kind == QP_EVENT_DESTROYED) {
        traced_work_forget_queue(traced);
    }
}

void traced_work_forget_queue(struct traced_work *traced)
{
    traced->queue.count = traced->oldest = 0;
    traced->unseen_posts = traced->figures.awaited = 0;
    traced->transfer_start = 0;
}

/* The length of a received datagram includes the room for one. */
static void drop_routing_headers(struct opcode_figures *receives)
{
    receives->bytes -= SMALLER(receives->bytes, receives->completed * sizeof(struct ibv_grh));
}

void traced_work_report(const struct traced_work *traced, struct host_sample *sample,
                        struct queue_pair *pair)
{
    struct exact_figures *figures = host_sample_add_exact(sample, pair);
    *figures = traced->figures;
    figures->source = SOURCE_RDMAVT;
    figures->outstanding = queued(traced);
    /* Their completions may have been taken for those of the unseen posts. */
    if (traced->unseen_posts || traced->may_have_ended)
        figures->awaited = 0;
    for (size_t opcode = 0; opcode < OPCODE_COUNT; opcode++) {
        if (traced->opcodes[opcode]) {
            struct tap_opcode_reading reading;
            tap_convert_work(traced->opcodes[opcode], (uint8_t)opcode, &reading);
            if (opcode == OPCODE_RECV && pair->type == QP_UD)
                drop_routing_headers(&reading.figures);
            host_sample_add_opcode(sample, &figures->opcodes, &reading.figures);
        }
    }
    const uint64_t first = traced->event_count - SMALLER(traced->event_count, LATEST_EVENTS);
    for (uint64_t i = first; i < traced->event_count; i++)
        host_sample_add_event(sample, &figures->events, &traced->events[i % LATEST_EVENTS]);
}

void traced_work_free(struct traced_work *traced)
{
    for (size_t i = 0; i < OPCODE_COUNT; i++)
        free(traced->opcodes[i]);
    free(traced->queue.items);
    *traced = (struct traced_work){0};
}
