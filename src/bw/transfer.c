/* The test itself: the timed writes, and then the exchange of totals and verdicts. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/base/memory.h"
#include "link.h"

enum { CHAIN = 32, POLL_BATCH = 16, POLLS_BETWEEN_CLOCKS = 256, LAP_BYTES = 2 << 20 };

#define WATCH_PERIOD (100 * MILLISECOND)
#define NAP (10 * MILLISECOND)
/* How long a test may take to wind down once the user has stopped it. */
#define STOP_GRACE (5 * SECOND)
/* Silence is excused for as long as the bytes on their way would take at 1 MB/s. */
#define SLOWEST_BYTE MICROSECOND

/* Each run of writes up to a signalled one goes to the next queue pair in turn. */
struct send_queue {
    uint64_t due; /* its oldest write that has not completed */
    uint32_t in_flight;
};

struct transfer {
    struct bw_link *link;
    const struct bw_plan *plan;

    uint64_t goal; /* UINT64_MAX until the last write is known */
    uint64_t posted;
    struct send_queue queues[BW_MOST_QPS];
    struct totals totals; /* its `messages` are those that completed */
    int notes_sent, notes_received;

    uint64_t progress; /* a digest of all that shows the peer to be alive */
    nanoseconds progress_time;
    nanoseconds start, stop_time;
    bool ran_out_of_time;
};

static const struct notes *notes_of(const struct transfer *transfer)
{
    return transfer->link->notes->addr;
}

static bool is_writing(const struct transfer *transfer)
{
    return transfer->totals.writes.messages < transfer->goal;
}

/* The last write must ask for a completion, and the last lap must fill the ring. */
static void wind_down(struct transfer *transfer)
{
    const struct bw_link *link = transfer->link;
    transfer->goal = SMALLER(
        transfer->goal, transfer->posted + (link->theirs.has_scratch ? link->payload.slots : 1));
}

static size_t queue_of(const struct transfer *transfer, uint64_t message)
{
    return transfer->plan->qps > 1 ? message / transfer->plan->signal_every % transfer->plan->qps
                                   : 0;
}

static uint64_t address_for(const struct transfer *transfer, uint64_t message)
{
    const struct bw_link *link = transfer->link;
    return link->theirs.address +
           (link->theirs.has_scratch ? payload_offset_apart(&link->payload, message, transfer->goal)
                                     : payload_ring_offset(&link->payload, message));
}

static uint64_t next_signalled(const struct transfer *transfer, uint64_t message)
{
    const uint64_t every = transfer->plan->signal_every;
    return SMALLER(message - message % every + every, transfer->goal) - 1;
}

static bool post_chain(struct transfer *transfer, size_t count, struct error *error)
{
    const struct bw_link *link = transfer->link;
    struct ibv_sge bytes[CHAIN];
    struct ibv_send_wr requests[CHAIN];
    const size_t queue = queue_of(transfer, transfer->posted);
    const uint32_t key = link->is_server && link->theirs.has_scratch ? (uint32_t)link->theirs.seed
                                                                     : link->theirs.key;
    uint64_t signalled = next_signalled(transfer, transfer->posted);
    transfer->queues[queue].in_flight += (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t message = transfer->posted++;
        bytes[i] =
            (struct ibv_sge){(uintptr_t)link->pattern->addr + payload_pattern_offset(message),
                             link->payload.size, link->pattern->lkey};
        requests[i] = (struct ibv_send_wr){
            .wr_id = message,
            .next = i + 1 < count ? &requests[i + 1] : NULL,
            .sg_list = &bytes[i],
            .num_sge = 1,
            .opcode = IBV_WR_RDMA_WRITE,
            .send_flags = message == signalled ? IBV_SEND_SIGNALED : 0,
            .wr.rdma = {address_for(transfer, message), key},
        };
        if (message == signalled)
            signalled = next_signalled(transfer, message + 1);
    }
    struct ibv_qp *pair = link->pairs[link->pair_count - transfer->plan->qps + queue];
    const int problem = ibv_post_send(pair, requests, &(struct ibv_send_wr *){NULL});
    return !problem || FAIL(error, "cannot post a write: %s", strerror(problem));
}

static size_t room_for_writes(const struct transfer *transfer)
{
    const uint64_t posted = transfer->posted;
    const uint64_t end =
        transfer->plan->qps > 1 ? next_signalled(transfer, posted) + 1 : transfer->goal;
    const uint32_t room =
        transfer->plan->burst - transfer->queues[queue_of(transfer, posted)].in_flight;
    return SMALLER(end - posted, SMALLER(room, CHAIN));
}

static bool finish_write(struct transfer *transfer, uint64_t id, struct error *error)
{
    struct bw_writes *writes = &transfer->totals.writes;
    struct send_queue *queue = &transfer->queues[queue_of(transfer, id)];
    const uint64_t expected = next_signalled(transfer, queue->due);
    if (id != expected || id < queue->due || id >= transfer->posted)
        return FAIL(error, "a completion has the id %" PRIu64 ", where %" PRIu64 " was due", id,
                    expected);
    writes->messages += id + 1 - queue->due;
    queue->in_flight -= (uint32_t)(id + 1 - queue->due);
    queue->due = id + 1 + (transfer->plan->qps - 1U) * transfer->plan->signal_every;
    writes->completions++;
    return true;
}

static bool receive_note(struct transfer *transfer, uint32_t size, struct error *error)
{
    if (size != NOTE_SIZE)
        return FAIL(error, "it sent a message that is no part of the test");
    if (transfer->notes_received++ == NOTE_TOTALS &&
        totals_decode(notes_of(transfer)->received[NOTE_TOTALS]).cut_short)
        wind_down(transfer);
    return true;
}

static bool fail_as_lost(const struct transfer *transfer, const char *how, struct error *error)
{
    if (!transfer->link->pattern)
        return FAIL(error, "lost it during the test: %s", how);
    return FAIL(error, "lost it after %" PRIu64 " writes: %s", transfer->totals.writes.messages,
                how);
}

static bool complete(struct transfer *transfer, const struct ibv_wc *completion,
                     struct error *error)
{
    /* A peer that has said everything may leave before it acknowledges our last note. */
    if (completion->wr_id == ID_NOTE_SENT &&
        (completion->status == IBV_WC_SUCCESS || transfer->notes_received == NOTE_COUNT)) {
        transfer->notes_sent++;
        return true;
    }
    if (completion->status != IBV_WC_SUCCESS)
        return fail_as_lost(transfer, ibv_wc_status_str(completion->status), error);
    if (completion->wr_id == ID_NOTE_RECEIVED)
        return receive_note(transfer, completion->byte_len, error);
    return finish_write(transfer, completion->wr_id, error);
}

static bool poll_completions(struct transfer *transfer, struct error *error)
{
    struct ibv_wc completions[POLL_BATCH];
    const int count = ibv_poll_cq(transfer->link->completions, POLL_BATCH, completions);
    if (count < 0)
        return FAIL(error, "cannot poll the completion queue");
    for (int i = 0; i < count; i++)
        if (!complete(transfer, &completions[i], error))
            return false;
    return true;
}

static bool handle_close(struct transfer *transfer, struct error *error)
{
    if (transfer->notes_received < NOTE_COUNT)
        return fail_as_lost(transfer, "it closed the connection", error);
    transfer->notes_sent = NOTE_COUNT;
    return true;
}

static bool handle_stop(struct transfer *transfer, struct error *error)
{
    transfer->stop_time = clock_monotonic();
    transfer->totals.cut_short = true;
    wind_down(transfer);
    return is_writing(transfer) || FAIL(error, "stopped before the test ended");
}

/* A frozen peer, or one whose cable is out, causes no event. */
static bool check_progress(struct transfer *transfer, struct error *error)
{
    const struct bw_link *link = transfer->link;
    const nanoseconds now = clock_monotonic();
    const uint64_t progress =
        transfer->totals.writes.messages + (uint64_t)transfer->notes_received +
        (link->ring ? payload_digest(&link->payload, link->ring->addr, link->ring->length) : 0);
    if (progress != transfer->progress || !transfer->progress_time) {
        transfer->progress = progress;
        transfer->progress_time = now;
    }
    const nanoseconds last_lap =
        SLOWEST_BYTE * (nanoseconds)SMALLER(payload_ring_size(&link->payload, false), LAP_BYTES);
    if (transfer->stop_time && now - transfer->stop_time > STOP_GRACE + last_lap)
        return FAIL(error, "stopped before the test ended");
    /* Whatever a client does, it holds the server no longer. */
    if (link->is_server &&
        now - transfer->start - link->side.timeout - STOP_GRACE > transfer->plan->duration)
        return FAIL(error, "it went on past the %g s that it was given",
                    to_seconds(transfer->plan->duration));
    const int unseen = is_writing(transfer) ? transfer->plan->signal_every : 1;
    const nanoseconds excused = SLOWEST_BYTE * transfer->plan->size * unseen;
    return now - transfer->progress_time <= link->side.timeout + excused ||
           fail_as_lost(transfer, "it has gone silent", error);
}

/* Looks after all but the writes. Completions go first, so that a peer's last note is not lost. */
static bool watch(struct transfer *transfer, nanoseconds longest, struct error *error)
{
    const int stop = transfer->stop_time ? -1 : transfer->link->side.stop;
    const enum link_news news = link_wait(transfer->link, stop, longest, error);
    return news != NEWS_FAILED && poll_completions(transfer, error) &&
           (news != NEWS_CLOSED || handle_close(transfer, error)) &&
           (news != NEWS_STOP || handle_stop(transfer, error)) && check_progress(transfer, error);
}

static void end_on_time(struct transfer *transfer, nanoseconds elapsed)
{
    const struct bw_link *link = transfer->link;
    const nanoseconds duration = (link->is_server ? &link->ours : &link->theirs)->plan.duration;
    if (!duration || elapsed < duration)
        return;
    wind_down(transfer);
    transfer->ran_out_of_time = transfer->goal < transfer->plan->count;
}

static bool write_all(struct transfer *transfer, struct error *error)
{
    struct bw_writes *writes = &transfer->totals.writes;
    const nanoseconds start = clock_monotonic();
    nanoseconds watched = start;
    while (is_writing(transfer)) {
        const size_t room = room_for_writes(transfer);
        if (room && !post_chain(transfer, room, error))
            return false;
        writes->polls++;
        if (!poll_completions(transfer, error))
            return false;
        if (!room && writes->polls % POLLS_BETWEEN_CLOCKS != 0)
            continue;
        const nanoseconds now = clock_monotonic();
        end_on_time(transfer, now - start);
        if (now - watched < WATCH_PERIOD || !is_writing(transfer))
            continue;
        watched = now;
        writes->polls++;
        if (!watch(transfer, 0, error))
            return false;
    }
    writes->elapsed = clock_monotonic() - start;
    return true;
}

static bool await_notes(struct transfer *transfer, int received, int sent, struct error *error)
{
    while (transfer->notes_received < received || transfer->notes_sent < sent)
        if (!watch(transfer, NAP, error))
            return false;
    return true;
}

static bool exchange_notes(struct transfer *transfer, struct bw_result *result, struct error *error)
{
    struct bw_link *link = transfer->link;
    struct notes *notes = link->notes->addr;
    result->ran_out_of_time = transfer->ran_out_of_time;
    result->sent.writes = transfer->totals.writes;
    totals_encode(notes->sent[NOTE_TOTALS], &transfer->totals);
    if (!link_send_note(link, NOTE_TOTALS, error) || !await_notes(transfer, 1, 0, error))
        return false;

    if (link->ring) {
        result->received.writes = totals_decode(notes->received[NOTE_TOTALS]).writes;
        result->received.verdict = payload_check(
            &link->payload, link->ring->addr, link->theirs.seed, result->received.writes.messages);
    }
    verdict_encode(notes->sent[NOTE_VERDICT], &result->received.verdict);
    if (!link_send_note(link, NOTE_VERDICT, error) ||
        !await_notes(transfer, NOTE_COUNT, NOTE_COUNT, error))
        return false;
    result->sent.verdict = verdict_decode(notes->received[NOTE_VERDICT]);
    return true;
}

bool bw_run(struct bw_link *link, struct bw_result *result, struct error *error)
{
    const struct bw_plan *plan = &link->ours.plan;
    struct transfer transfer = {.link = link, .plan = plan, .start = clock_monotonic()};
    if (link->pattern)
        transfer.goal = plan->count ? plan->count : UINT64_MAX;
    for (unsigned i = 0; i < plan->qps; i++)
        transfer.queues[i].due = (uint64_t)i * plan->signal_every;
    *result = (struct bw_result){.plan = *plan};
    if (link_establish(link, error) && (!link->pattern || write_all(&transfer, error)) &&
        exchange_notes(&transfer, result, error))
        return true;
    error_prefix(error, "%s", link->path.peer);
    return false;
}
