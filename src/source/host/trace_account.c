/*
 * hfi1 and qib finish acknowledged requests without passing rvt_qp_send_completion. So, as in the
 * tap, a request is finished by its own entry in a completion queue, or by that of a later one.
 */
#include "trace_account.h"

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

static struct tap_work *work_of(struct trace_account *account, enum opcode opcode)
{
    if (!account->work[opcode])
        account->work[opcode] =
            allocate_aligned(_Alignof(struct tap_work), sizeof(struct tap_work));
    return account->work[opcode];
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

static void book_success(struct tap_work *work, uint64_t length)
{
    work->completed++;
    work->bytes += length;
    work->sizes[histogram_bucket(length)]++;
}

static void book_failure(struct exact_figures *figures, uint8_t status)
{
    if (status == COMPLETION_FLUSHED) {
        figures->flushes++;
        return;
    }
    figures->failures[status]++;
    if (!figures->first_failure)
        figures->first_failure = status;
}

static size_t queued(const struct trace_account *account)
{
    return account->queue.count - account->oldest;
}

static struct traced_request take_oldest(struct trace_account *account)
{
    const struct traced_request request = account->queue.items[account->oldest++];
    account->figures.awaited -= request.signalled;
    if (!account->transfer_start)
        account->transfer_start = request.at;
    if (account->oldest >= queued(account)) {
        account->queue.count = queued(account);
        memmove(account->queue.items, account->queue.items + account->oldest,
                account->queue.count * sizeof request);
        account->oldest = 0;
    }
    return request;
}

static void finish_oldest_untimed(struct trace_account *account)
{
    const struct traced_request request = take_oldest(account);
    book_success(work_of(account, request.opcode), request.length);
    if (request.signalled)
        account->transfer_start = 0;
}

/* Each post shows how much the driver has outstanding, which may be from before the trace began. */
static void agree_with_driver(struct trace_account *account, const uint64_t fields[TRACE_FIELDS])
{
    const uint64_t size = fields[TRACE_SIZE];
    if (!size)
        return;
    const uint64_t outstanding = (fields[TRACE_HEAD] + size - fields[TRACE_LAST]) % size;
    /* The driver lets go of a request just before it reports the completion: wait for that. */
    while (queued(account) > outstanding &&
           (account->strangers || !account->queue.items[account->oldest].signalled))
        finish_oldest_untimed(account);
    account->strangers = outstanding - SMALLER(outstanding, queued(account));
}

static void enter_post(struct trace_account *account, const struct trace_event *event,
                       enum opcode opcode)
{
    const struct traced_request request = {
        event->at, event->fields[TRACE_ID],
        opcode == OPCODE_OTHER ? 0 : event->fields[TRACE_LENGTH], opcode,
        (event->fields[TRACE_SEND_FLAGS] & IBV_SEND_SIGNALED) != 0};
    agree_with_driver(account, event->fields);
    VECTOR_PUSH(&account->queue, request);
    work_of(account, opcode)->requests++;
    work_of(account, opcode)->signalled += request.signalled;
    account->figures.awaited += request.signalled;
    account->figures.most_outstanding = LARGER(account->figures.most_outstanding, queued(account));
}

/*
 * How many requests a completion ends. Ids need not be unique, so a success belongs to the first
 * signalled match. Only a failure, or a queue that signals everything, gives others a completion.
 */
static size_t requests_ended_by(const struct trace_account *account, const struct qp_event *event)
{
    size_t first_match = 0;
    for (size_t count = 1; count <= queued(account); count++) {
        const struct traced_request *request = &account->queue.items[account->oldest + count - 1];
        if (request->id != event->id)
            continue;
        if (request->signalled || event->status != COMPLETION_SUCCESS)
            return count;
        first_match = first_match ? first_match : count;
    }
    return first_match;
}

static void end_requests(struct trace_account *account, const struct qp_event *event)
{
    size_t count = requests_ended_by(account, event);
    if (!count)
        return;
    while (--count)
        finish_oldest_untimed(account);
    const struct traced_request request = take_oldest(account);
    if (event->status == COMPLETION_SUCCESS) {
        struct tap_work *work = work_of(account, request.opcode);
        book_success(work, request.length);
        time_span(&work->request, request.at, event->at);
        time_span(&work->transfer, account->transfer_start, event->at);
    }
    account->transfer_start = 0;
}

static void enter_completion(struct trace_account *account, const struct qp_event *event)
{
    if (event->status != COMPLETION_SUCCESS)
        book_failure(&account->figures, event->status);
    if (event->opcode != OPCODE_RECV && account->strangers) {
        account->strangers--;
    } else if (event->opcode != OPCODE_RECV) {
        end_requests(account, event);
    } else if (event->status == COMPLETION_SUCCESS) {
        /* No tracepoint sees a receive being posted. */
        struct tap_work *work = work_of(account, OPCODE_RECV);
        work->signalled = ++work->requests;
        book_success(work, event->length);
    }
}

void account_enter(struct trace_account *account, const struct trace_event *event)
{
    struct qp_event *noted = &account->events[account->event_count++ % LATEST_EVENTS];
    *noted = (struct qp_event){
        .at = event->at,
        .id = event->fields[TRACE_ID],
        .length = event->fields[TRACE_LENGTH],
        .kind = (uint8_t)event->kind,
        .status = (uint8_t)SMALLER(event->fields[TRACE_STATUS], COMPLETION_STATUSES - 1),
    };
    if (event->kind == QP_EVENT_POSTED) {
        noted->opcode = (uint8_t)opcode_of_request(event->fields[TRACE_OPCODE]);
        enter_post(account, event, noted->opcode);
    } else if (event->kind == QP_EVENT_COMPLETED) {
        noted->opcode = (uint8_t)opcode_of_completion(event->fields[TRACE_OPCODE]);
        enter_completion(account, noted);
    } else if (event->kind == QP_EVENT_DESTROYED) {
        account_forget_queue(account);
    }
}

void account_forget_queue(struct trace_account *account)
{
    account->queue.count = account->oldest = 0;
    account->strangers = account->figures.awaited = 0;
    account->transfer_start = 0;
}

void account_report(const struct trace_account *account, struct host_sample *sample,
                    struct exact_figures *figures)
{
    *figures = account->figures;
    figures->source = SOURCE_RDMAVT;
    figures->outstanding = queued(account);
    if (account->strangers)
        figures->awaited = 0; /* their completions may have been taken for the strangers' */
    for (size_t opcode = 0; opcode < OPCODE_COUNT; opcode++) {
        if (account->work[opcode]) {
            struct tap_opcode_reading reading;
            tap_convert_work(account->work[opcode], (uint8_t)opcode, &reading);
            host_sample_add_opcode(sample, &figures->opcodes, &reading.figures);
        }
    }
    const uint64_t first = account->event_count - SMALLER(account->event_count, LATEST_EVENTS);
    for (uint64_t i = first; i < account->event_count; i++)
        host_sample_add_event(sample, &figures->events, &account->events[i % LATEST_EVENTS]);
}

void account_free(struct trace_account *account)
{
    for (size_t i = 0; i < OPCODE_COUNT; i++)
        free(account->work[i]);
    free(account->queue.items);
    *account = (struct trace_account){0};
}
