/* The panes and pages of this host. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "support/tiny_screen.h"
#include "support/unit.h"

/* A port that counts packets and no bytes, with one idle queue pair. */
static struct host_sample *idle_host(const struct tiny_screen *screen, nanoseconds lateness)
{
    struct host_sample *sample = host_sample_create();
    sample->at = screen->tiny->model->at + SECOND + lateness;
    struct local_port port = {sample->at,  "mlx5_3",       1,          LAYER_ETHERNET,
                              LINK_ACTIVE, .mbps = 100000, .mtu = 4096};
    host_sample_add_counter(sample, &port.counters,
                            &(struct named_counter){"port_xmit_packets", .value = known_count(0)});
    VECTOR_PUSH(&sample->ports, port);
    host_sample_add_qp(sample, &(struct queue_pair){sample->at, "mlx5_3", 1, 416, QP_RC, QP_RTS,
                                                    48211, "trainer", .send_psn = known_count(0),
                                                    .receive_psn = known_count(0)});
    return sample;
}

static void show(struct tiny_screen *screen, struct host_sample *sample)
{
    host_model_advance(&screen->tiny->model->host, sample, screen->tiny->topology);
    host_sample_release(sample);
    tiny_screen_sweep(screen);
}

static struct tiny_screen *idle_twice(void **state)
{
    show(*state, idle_host(*state, 0));
    show(*state, idle_host(*state, 0));
    return *state;
}

TEST(eighty_columns_name_the_device_and_a_bound_of_zero_is_zero)
{
    struct tiny_screen *screen = idle_twice(state);
    tiny_screen_type(screen, "5");
    assert_contains(tiny_screen_selection(screen), " mlx5_3 416 48211 trainer RTS 0 0 0 0");
    tiny_screen_type(screen, "\n");
    assert_contains(tiny_screen_text(screen), "Sends 0 b/s");
}

TEST(a_graph_of_a_ports_bound_is_labelled_as_one)
{
    struct tiny_screen *screen = idle_twice(state);
    tiny_screen_type(screen, "0\n");
    assert_contains(tiny_screen_text(screen), "TX Gb/s at most");
}

TEST(a_bound_in_the_history_stays_labelled_when_the_peer_stops_writing)
{
    struct tiny_screen *screen = *state;
    const uint64_t received[] = {0, 500, 500, 500};
    for (size_t i = 0; i < COUNT_OF(received); i++) {
        struct host_sample *sample = idle_host(screen, 0);
        sample->queue_pairs.items[0].receive_psn = known_count(received[i]);
        host_sample_add_exact(sample, sample->queue_pairs.items)->source = SOURCE_TAP;
        show(screen, sample);
    }
    tiny_screen_type(screen, "5\n");
    assert_true(screen->tiny->model->host->queue_pairs.items[0].rx.bytes.known);
    assert_contains(tiny_screen_text(screen), "RX Gb/s at most");
    assert_contains(tiny_screen_text(screen), "TX Gb/s peak");
}

TEST(a_tap_that_cannot_be_read_is_announced)
{
    struct tiny_screen *screen = *state;
    struct host_sample *sample = idle_host(screen, 0);
    text_format(sample->tap_problem, sizeof sample->tap_problem, "another version");
    show(screen, sample);
    tiny_screen_type(screen, "5");
    assert_contains(tiny_screen_text(screen), "another version");
}

TEST(an_event_keeps_its_time_however_long_the_sweep_took)
{
    struct tiny_screen *screen = *state;
    const struct qp_event event = {.at = 123456 * MICROSECOND, .kind = QP_EVENT_POSTED};
    for (nanoseconds lateness = 0; lateness < SECOND; lateness += 400 * MILLISECOND) {
        struct host_sample *sample = idle_host(screen, lateness);
        struct exact_figures *exact = host_sample_add_exact(sample, sample->queue_pairs.items);
        exact->source = SOURCE_TAP;
        host_sample_add_event(sample, &exact->events, &event);
        show(screen, sample);
        tiny_screen_type(screen, lateness ? "" : "5\n");
        assert_contains(tiny_screen_text(screen), ":00.123456 posted");
    }
}

TEST(queue_pairs_that_the_kernel_does_not_list_are_not_counted_as_none)
{
    struct tiny_screen *screen = idle_twice(state);
    tiny_screen_type(screen, "0\n");
    assert_contains(tiny_screen_text(screen), "queue pairs 1");

    struct host_sample *sample = idle_host(screen, 0);
    sample->queue_pairs.count = 0;
    text_format(sample->qp_problem, sizeof sample->qp_problem, "the kernel has no list");
    show(screen, sample);
    assert_contains(tiny_screen_text(screen), "queue pairs -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCREEN_TEST(eighty_columns_name_the_device_and_a_bound_of_zero_is_zero),
        SCREEN_TEST(a_graph_of_a_ports_bound_is_labelled_as_one),
        SCREEN_TEST(a_bound_in_the_history_stays_labelled_when_the_peer_stops_writing),
        SCREEN_TEST(a_tap_that_cannot_be_read_is_announced),
        SCREEN_TEST(an_event_keeps_its_time_however_long_the_sweep_took),
        SCREEN_TEST(queue_pairs_that_the_kernel_does_not_list_are_not_counted_as_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
