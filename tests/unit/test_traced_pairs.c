#include "ibtop/source/traced_pairs.h"

#include "support/unit.h"

/* The kernel's numbers. */
enum { WR_WRITE = 0, WR_TID_WRITE = 0xf0 };
enum { WC_WRITE = 1, WC_RECV = 128, SIGNALLED = 2, RETRIES_EXCEEDED = 12 };
enum { QPN = 50, QUEUE_SIZE = 8 };

static struct traced_pairs *pairs;
static struct host_sample *sample;
/* Of the driver's send queue, without wrapping. */
static uint64_t head, last;

static int start(void **state)
{
    (void)state;
    pairs = traced_pairs_create();
    sample = NULL;
    head = last = 0;
    return 0;
}

static int finish(void **state)
{
    (void)state;
    traced_pairs_free(pairs);
    host_sample_release(sample);
    return 0;
}

static void post(nanoseconds at, uint64_t id, uint64_t flags)
{
    const struct trace_event event = {
        at,
        QP_EVENT_POSTED,
        "hfi1_0",
        {1, QPN, id, 1000, WR_WRITE, 0, flags, head++ % QUEUE_SIZE, last % QUEUE_SIZE, QUEUE_SIZE}};
    traced_pairs_add_event(pairs, &event);
}

static void complete(nanoseconds at, uint64_t id, uint64_t opcode, uint64_t status, uint64_t ends)
{
    last += ends;
    traced_pairs_add_event(
        pairs, &(struct trace_event){
                   at, QP_EVENT_COMPLETED, "hfi1_0", {0, QPN, id, 1000, opcode, status}});
}

static const struct exact_figures *figures(void)
{
    host_sample_release(sample);
    sample = host_sample_create();
    const struct queue_pair *pair =
        host_sample_add_qp(sample, &(struct queue_pair){.device = "hfi1_0", .qpn = QPN});
    traced_pairs_fill(pairs, sample);
    return exact_figures_of(sample, pair);
}

static const struct opcode_figures *first_opcode(void)
{
    assert_int_not_equal(figures()->opcodes.count, 0);
    return &sample->opcodes.items[0];
}

TEST(one_completion_finishes_a_transfer_whatever_the_ids)
{
    for (nanoseconds i = 1; i <= 6; i++)
        post(i * 1000, 7, i % 3 ? 0 : SIGNALLED);
    complete(10000, 7, WC_WRITE, 0, 3);
    assert_int_equal(figures()->outstanding, 3);
    assert_int_equal(figures()->awaited, 1);
    const struct opcode_figures *writes = first_opcode();
    assert_int_equal(writes->requests, 6);
    assert_int_equal(writes->signalled, 2);
    assert_int_equal(writes->bytes, 3000);
    assert_int_equal(writes->request.total, 7000);
    assert_int_equal(writes->transfer.total, 9000);
}

TEST(work_from_before_the_trace_does_not_shorten_the_latency)
{
    head = 3;
    for (nanoseconds i = 1; i <= 50; i++) {
        post(i * 1000, 7, SIGNALLED);
        complete(i * 1000 + 500, 7, WC_WRITE, 0, 1);
    }
    const struct opcode_figures *writes = first_opcode();
    assert_int_equal(writes->completed, 47);
    assert_int_equal(writes->request.least, 3500);
    assert_int_equal(writes->request.most, 3500);
}

TEST(an_unsignalled_post_from_before_the_trace_leaves_no_stall)
{
    head = 1;
    post(1000, 7, SIGNALLED);
    complete(1500, 7, WC_WRITE, 0, 2);
    assert_int_equal(figures()->awaited, 0);
    post(9000, 7, SIGNALLED);
    assert_int_equal(figures()->awaited, 1);
    complete(9500, 7, WC_WRITE, 0, 1);
    assert_int_equal(first_opcode()->completed, 2);
    assert_int_equal(first_opcode()->request.most, 500);
}

TEST(a_failure_is_apart_from_its_flushes)
{
    for (uint64_t id = 1; id <= 4; id++)
        post(1000, id, id == 4 ? SIGNALLED : 0);
    complete(2000, 2, WC_WRITE, RETRIES_EXCEEDED, 2);
    complete(2000, 3, WC_WRITE, COMPLETION_FLUSHED, 1);
    complete(2000, 4, WC_WRITE, COMPLETION_FLUSHED, 1);
    assert_int_equal(first_opcode()->bytes, 1000);
    const struct exact_figures *exact = figures();
    assert_int_equal(exact->failures[RETRIES_EXCEEDED], 1);
    assert_int_equal(exact->first_failure, RETRIES_EXCEEDED);
    assert_int_equal(exact->flushes, 2);
    assert_int_equal(exact->outstanding + exact->awaited, 0);
}

TEST(receives_count_and_only_the_latest_events_stay)
{
    for (uint64_t id = 1; id <= 100; id++)
        complete(1000, id, WC_RECV, 0, 0);
    assert_int_equal(first_opcode()->opcode, OPCODE_RECV);
    assert_int_equal(first_opcode()->bytes, 100000);
    assert_int_equal(figures()->events.count, LATEST_EVENTS);
    assert_int_equal(sample->events.items[0].id, 100 - LATEST_EVENTS + 1);
}

TEST(lost_events_are_counted_and_leave_no_false_stall)
{
    post(1000, 1, SIGNALLED);
    traced_pairs_lose(pairs, 9);
    assert_int_equal(figures()->lost_events, 9);
    assert_int_equal(figures()->awaited, 0);
}

TEST(a_new_queue_pair_starts_afresh_and_a_gone_one_is_forgotten)
{
    post(1000, 1, SIGNALLED);
    const uint64_t serial = figures()->serial;
    traced_pairs_add_event(pairs,
                           &(struct trace_event){2000, QP_EVENT_CREATED, "hfi1_0", {1, QPN}});
    assert_int_not_equal(figures()->serial, serial);
    assert_int_equal(figures()->opcodes.count, 0);

    struct host_sample *empty = host_sample_create();
    traced_pairs_fill(pairs, empty);
    traced_pairs_fill(pairs, empty);
    host_sample_release(empty);
    assert_null(figures());
}

TEST(one_that_a_list_skipped_counts_only_from_then_on)
{
    post(1000, 1, SIGNALLED);
    complete(2000, 1, WC_WRITE, 0, 1);
    assert_int_equal(first_opcode()->bytes, 1000);
    struct host_sample *empty = host_sample_create();
    traced_pairs_fill(pairs, empty);
    host_sample_release(empty);
    post(3000, 2, SIGNALLED);
    complete(4000, 2, WC_WRITE, 0, 1);
    assert_int_equal(first_opcode()->bytes, 1000);
}

TEST(a_tid_rdma_write_is_a_write)
{
    traced_pairs_add_event(
        pairs,
        &(struct trace_event){
            1000, QP_EVENT_POSTED, "hfi1_0", {1, QPN, 7, 1 << 20, WR_TID_WRITE, 0, SIGNALLED}});
    complete(2000, 7, WC_WRITE, 0, 1);
    assert_int_equal(first_opcode()->opcode, OPCODE_RDMA_WRITE);
    assert_int_equal(first_opcode()->bytes, 1 << 20);
}

#define WITH_A_TRACE(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_A_TRACE(one_completion_finishes_a_transfer_whatever_the_ids),
        WITH_A_TRACE(work_from_before_the_trace_does_not_shorten_the_latency),
        WITH_A_TRACE(an_unsignalled_post_from_before_the_trace_leaves_no_stall),
        WITH_A_TRACE(a_failure_is_apart_from_its_flushes),
        WITH_A_TRACE(receives_count_and_only_the_latest_events_stay),
        WITH_A_TRACE(lost_events_are_counted_and_leave_no_false_stall),
        WITH_A_TRACE(a_new_queue_pair_starts_afresh_and_a_gone_one_is_forgotten),
        WITH_A_TRACE(one_that_a_list_skipped_counts_only_from_then_on),
        WITH_A_TRACE(a_tid_rdma_write_is_a_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
