/* bnxt_re and bnxt_en refresh their counters on a timer of a second, and others at each read. */
#include <math.h>
#include <stdio.h>

#include "ibtop/base/random.h"
#include "ibtop/model/checkpoint.h"
#include "ibtop/model/priorities.h"
#include "support/unit.h"

/* Each second carries 100 Gb/s, and is paused for a tenth. */
static const double bytes_a_second = 12.5e9, packets_a_second = 3e6, microseconds_a_second = 1e5;

static struct model *model;
static struct topology *topology;
static struct sample *last;
static bool is_broadcom;

static int start(void **state)
{
    (void)state;
    model = model_create(false);
    topology = topology_create();
    is_broadcom = true;
    return 0;
}

static int finish(void **state)
{
    (void)state;
    model_release(model);
    sample_free(last);
    last = NULL;
    topology_release(topology);
    return 0;
}

static void add_counter(struct host_sample *sample, struct run *run, const char *name, double value)
{
    struct named_counter counter = {.value = known_count((uint64_t)value), .from_driver = true};
    snprintf(counter.name, sizeof counter.name, "%s", name);
    host_sample_add_counter(sample, run, &counter);
}

/* As a replay does when it jumps, so that the tests also show what a checkpoint lacks. */
static void restore_from_checkpoint(void)
{
    struct archive archive = {0};
    model_save(model, &archive);
    model_release(model);
    model = model_create(false);
    model_advance(&model, last);
    archive.loading = true;
    assert_true(model_restore(model, &archive, false));
    archive_free(&archive);
}

/* The counters hold `counted` seconds of traffic and pause. */
static const struct local_stats *read_at(double seconds, double counted)
{
    struct host_sample *sample = host_sample_create();
    sample->at = (nanoseconds)(seconds * 1e9);
    struct local_port port = {sample->at,     "rocep1s0",  1,
                              LAYER_ETHERNET, LINK_ACTIVE, .mbps = 400000};
    host_sample_add_counter(
        sample, &port.counters,
        &(struct named_counter){"port_xmit_data",
                                known_count((uint64_t)(counted * bytes_a_second / 4))});
    add_counter(sample, &port.counters, "tx_bytes", counted * bytes_a_second);
    add_counter(sample, &port.counters, "tx_pkts", counted * packets_a_second);
    add_counter(sample, &port.counters, "rx_pkts", 0);
    add_counter(sample, &port.counters,
                is_broadcom ? "pfc_pri3_rx_duration_us" : "rx_prio3_pause_duration",
                counted * microseconds_a_second);
    if (is_broadcom) {
        add_counter(sample, &port.counters, "pfc_pri0_rx_duration_us", 0);
        add_counter(sample, &port.counters, "recoverable_errors", 0);
    }
    VECTOR_PUSH(&sample->ports, port);
    const uint64_t psn = (uint64_t)llround(seconds * packets_a_second) % (1 << 24);
    host_sample_add_qp(sample, &(struct queue_pair){sample->at, "rocep1s0", 1, 17, QP_RC, QP_RTS,
                                                    .send_psn = known_count(psn),
                                                    .receive_psn = known_count(0)});
    if (model->samples)
        restore_from_checkpoint();
    sample_free(last);
    last = sample_create(topology);
    last->at = last->wall = sample->at;
    last->host = sample;
    model_advance(&model, last);
    return &model->host->ports.items[0];
}

/* `load` is 1 for the steady figures. */
static void assert_load(const struct local_stats *port, double load)
{
    assert_near(port->tx.gbps, 100 * load, 1e-6);
    assert_near(all_priorities(port).paused, 0.1 * load, 1e-9);
}

static void assert_unknown(const struct local_stats *port)
{
    assert_true(isnan(port->tx.gbps));
    assert_true(isnan(all_priorities(port).paused));
}

TEST(a_seconds_count_is_not_of_a_shorter_interval)
{
    read_at(0.9, 0);
    const struct local_stats *port = read_at(1.15, 1);
    assert_load(port, 1);
    assert_true(isnan(port->unattributed_tx.packet_rate));
    assert_unknown(read_at(1.4, 1));
    assert_near(model->host->queue_pairs.items[0].tx.packet_rate, packets_a_second, 1);
}

TEST(other_drivers_count_the_interval)
{
    is_broadcom = false;
    read_at(0, 0);
    assert_load(read_at(0.25, 0.25), 1);
    assert_load(read_at(1.25, 2.25), 2);
    assert_load(read_at(2.25, 2.25), 0);
}

TEST(a_refresh_that_crosses_a_reading_is_neither_idle_nor_double)
{
    read_at(0.001, 0);
    assert_load(read_at(1.001, 1), 1);
    assert_unknown(read_at(1.999, 1));
    const struct local_stats *port = read_at(3.001, 3);
    assert_unknown(port);
    assert_int_equal(port->tx.bytes.value, 25000000000);
    assert_load(read_at(4.001, 4), 1);
}

TEST(a_true_change_is_believed_an_interval_later)
{
    read_at(0, 0);
    assert_load(read_at(1, 0), 0);
    assert_load(read_at(2, 1), 1);
    assert_unknown(read_at(3, 3));
    assert_load(read_at(4, 5), 2);
    assert_load(read_at(5, 5.5), 0.5);
    assert_unknown(read_at(6, 5.5));
    assert_load(read_at(7, 5.5), 0);
}

TEST(intervals_add_up_to_whole_seconds)
{
    read_at(0.7, 0);
    assert_unknown(read_at(2.2, 2));
    assert_load(read_at(3.7, 3), 1);
    assert_unknown(read_at(5.2, 5));
    assert_load(read_at(6.7, 6), 1);
}

/* Readings come up to 5 ms early or late, and the refreshes fall right among them. */
TEST(a_steady_rate_is_right_or_unknown_at_any_delay)
{
    static const double delays[] = {0.25, 0.5, 1, 1.5, 2, 2.5, 5};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        const double begin = 10000 * (double)i;
        model_release(model);
        model = model_create(false);
        read_at(begin, begin);
        read_at(begin + 5, begin + 5);
        unsigned known = 0;
        for (unsigned step = 1; step <= 400; step++) {
            const double now = begin + 5 + step * delays[i] + (random_unit(&seed) - 0.5) / 100;
            const struct local_stats *port = read_at(now, floor(now));
            if (!isnan(port->tx.gbps) || !isnan(all_priorities(port).paused)) {
                assert_load(port, 1);
                known++;
            }
        }
        assert_in_range(known, 80, 399);
    }
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HOST(a_seconds_count_is_not_of_a_shorter_interval),
        ON_A_HOST(other_drivers_count_the_interval),
        ON_A_HOST(a_refresh_that_crosses_a_reading_is_neither_idle_nor_double),
        ON_A_HOST(a_true_change_is_believed_an_interval_later),
        ON_A_HOST(intervals_add_up_to_whole_seconds),
        ON_A_HOST(a_steady_rate_is_right_or_unknown_at_any_delay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
