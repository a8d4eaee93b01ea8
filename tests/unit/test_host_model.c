#include "ibtop/model/host_model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "support/unit.h"

enum { PSN_RANGE = 1 << 24, OWN_GUID = 0x10, PEER_LID = 7 };

/* A host with one port. The test changes what it holds, and calls tick. */
static struct {
    const struct host_model *model;
    struct topology *topology;
    nanoseconds now;
    uint64_t port_packets, port_words;
    uint8_t psn_bits;
    struct host_sample *sample; /* the next one */
} host;

static int start(void **state)
{
    (void)state;
    memset(&host, 0, sizeof host);
    host.model = host_model_create(true);
    host.topology = topology_create();
    host.sample = host_sample_create();
    return 0;
}

static int finish(void **state)
{
    (void)state;
    host_model_release(host.model);
    topology_release(host.topology);
    host_sample_release(host.sample);
    return 0;
}

static void add_counter(struct run *run, const char *name, uint64_t value, bool from_driver)
{
    struct named_counter counter = {.value = known_count(value), .from_driver = from_driver};
    snprintf(counter.name, sizeof counter.name, "%s", name);
    host_sample_add_counter(host.sample, run, &counter);
}

/* `listing` is NULL where the queue pairs are new. */
static void tick_repeating(const struct host_sample *listing)
{
    struct local_port port = {host.now,
                              "mlx5_0",
                              1,
                              LAYER_INFINIBAND,
                              LINK_ACTIVE,
                              .mbps = 400000,
                              .mtu = 4096,
                              .node_guid = OWN_GUID,
                              .psn_bits = host.psn_bits};
    add_counter(&port.counters, "port_xmit_packets", host.port_packets, false);
    add_counter(&port.counters, "port_rcv_packets", 0, false);
    add_counter(&port.counters, "port_xmit_data", host.port_words, false);
    VECTOR_PUSH(&host.sample->ports, port);
    host.sample->at = host.now;
    if (listing)
        host_sample_repeat_queue_pairs(host.sample, listing);
    assert_true(host_sample_is_sound(host.sample));
    host_model_advance(&host.model, host.sample, host.topology);
    host_sample_release(host.sample);
    host.sample = host_sample_create();
    host.now += SECOND;
}

static void tick(void)
{
    tick_repeating(NULL);
}

static struct queue_pair *add_pair(uint32_t qpn, uint64_t send_psn)
{
    const struct queue_pair pair = {host.now,
                                    "mlx5_0",
                                    1,
                                    qpn,
                                    QP_RC,
                                    QP_RTS,
                                    42,
                                    "trainer",
                                    .domain = known_count(1),
                                    .send_psn = known_count(send_psn),
                                    .receive_psn = known_count(0),
                                    .remote_qpn = known_count(9)};
    return host_sample_add_qp(host.sample, &pair);
}

static struct exact_figures *add_tapped(struct queue_pair *pair, struct opcode_figures work)
{
    struct exact_figures *exact = host_sample_add_exact(host.sample, pair);
    exact->source = SOURCE_TAP;
    exact->serial = pair->qpn;
    exact->outstanding = exact->awaited = work.requests - work.completed;
    host_sample_add_opcode(host.sample, &exact->opcodes, &work);
    return exact;
}

static struct opcode_figures writes(uint64_t posted, uint64_t completed)
{
    return (struct opcode_figures){OPCODE_RDMA_WRITE, posted, posted, completed, completed * 4096};
}

static const struct qp_stats *pair_at(size_t index)
{
    assert_true(index < host.model->queue_pairs.count);
    return &host.model->queue_pairs.items[index];
}

static void assert_count(struct count count, uint64_t expected)
{
    assert_true(count.known);
    assert_int_equal(count.value, expected);
}

/* One interval of one queue pair, in which the port sent `port_packets`. */
static const struct qp_stats *step_to(uint64_t send_psn, uint64_t port_packets)
{
    host.port_packets += port_packets;
    add_pair(100, send_psn);
    tick();
    return pair_at(0);
}

TEST(sequence_numbers_count_packets_and_only_bound_bytes)
{
    assert_int_equal(step_to(PSN_RANGE - 200, 0)->status, STATUS_FIRST);
    assert_false(pair_at(0)->tx.packets.known);
    const struct qp_stats *stats = step_to(3000, 3200);
    assert_int_equal(stats->status, STATUS_OK);
    assert_count(stats->tx.packets, 3200);
    assert_false(stats->tx.bytes.known);
    assert_true(isnan(stats->tx.gbps));
    assert_near(stats->tx.gbps_max, 0.1048576, 1e-12);
}

TEST(a_wrap_is_in_doubt_only_when_the_port_leaves_room_for_it)
{
    step_to(0, 0);
    const struct qp_stats *stats = step_to(1000, PSN_RANGE + 1000);
    assert_int_equal(stats->status, STATUS_WRAPPED);
    assert_false(stats->tx.packets.known);
    assert_true(isnan(stats->tx.gbps_max));
    assert_near(stats->tx.least_packet_rate, 1000, 0);

    for (uint64_t round = 0; round < 2; round++) {
        for (uint32_t qpn = 1; qpn <= 4; qpn++)
            add_pair(qpn, round * 10000000);
        host.port_packets += round * 40000000;
        tick();
    }
    assert_int_equal(pair_at(3)->status, STATUS_OK);
    assert_count(pair_at(3)->tx.packets, 10000000);
}

/* Ten intervals, of which only the last has a new listing. */
static const struct qp_stats *list_after_ten(uint64_t send_psn, uint64_t port_packets)
{
    for (int round = 1; round < 10; round++) {
        const struct host_sample *listing = host.model->sample;
        const struct qp_stats before = *pair_at(0);
        host.port_packets += port_packets / 10;
        tick_repeating(listing);
        assert_int_equal(pair_at(0)->id, before.id);
        assert_int_equal(pair_at(0)->tx_packets_since_start.value,
                         before.tx_packets_since_start.value);
        assert_count(host.model->ports.items[0].tx.packets, port_packets / 10);
    }
    return step_to(send_psn, port_packets / 10);
}

TEST(spaced_listings_are_set_against_the_whole_span)
{
    step_to(0, 0);
    step_to(10, 10);
    const struct qp_stats *stats = list_after_ten(12000010, 12000500);
    assert_int_equal(stats->status, STATUS_OK);
    assert_count(stats->tx.packets, 12000000);
    assert_near(stats->tx.packet_rate, 1200000, 1e-6);
    assert_count(host.model->ports.items[0].unattributed_tx.packets, 500);
    assert_near(host.model->ports.items[0].unattributed_tx.packet_rate, 50, 1e-9);
    assert_int_equal(list_after_ten(12001010, PSN_RANGE + 1000)->status, STATUS_WRAPPED);
}

TEST(hfi1_has_wider_sequence_numbers)
{
    host.psn_bits = HFI1_PSN_BITS;
    step_to(5, 0);
    assert_count(step_to(20000005, 20000000)->tx.packets, 20000000);
}

TEST(a_retransmission_is_not_sixteen_million_packets)
{
    step_to(5000, 0);
    assert_count(step_to(4900, 300)->tx.packets, 0);
    assert_count(step_to(5050, 300)->tx.packets, 50);
    assert_int_equal(step_to(12000000, 300)->status, STATUS_RESET);
    assert_false(pair_at(0)->tx.packets.known);
}

TEST(the_first_sequence_number_is_not_traffic)
{
    add_pair(100, 0)->state = QP_RTR;
    tick();
    assert_int_equal(step_to(777777, 0)->status, STATUS_FIRST);
    assert_false(pair_at(0)->tx.packets.known);
    assert_count(pair_at(0)->rx.packets, 0);
}

TEST(a_reused_number_is_another_queue_pair)
{
    const uint32_t id = step_to(10, 0)->id;
    assert_int_equal(step_to(20, 10)->id, id);
    add_pair(100, 500)->domain = known_count(2);
    tick();
    assert_int_equal(pair_at(0)->status, STATUS_FIRST);
    assert_null(host_queue_pair(host.model, id));
    assert_ptr_equal(host_queue_pair(host.model, pair_at(0)->id), pair_at(0));
}

TEST(memory_follows_the_living_and_history_is_not_inherited)
{
    for (uint32_t round = 0; round < 100; round++) {
        add_pair(round / 2, round % 2 ? 1000 : 0);
        tick();
    }
    assert_true(host.model->slots <= 2);
    assert_near(qp_history_value(host.model, pair_at(0), SERIES_TX_GBPS, 0), 0.032768, 1e-3);
    for (size_t age = 1; age < 10; age++)
        assert_true(isnan(qp_history_value(host.model, pair_at(0), SERIES_TX_GBPS, age)));
}

TEST(the_tap_gives_bytes_and_the_rest_is_unattributed)
{
    tick();
    host.port_packets = 1500;
    host.port_words = 2000000;
    add_tapped(add_pair(100, 1000), writes(1000, 1000));
    tick();
    assert_int_equal(pair_at(0)->source, SOURCE_TAP);
    assert_count(pair_at(0)->tx.bytes, 4096000);
    assert_near(pair_at(0)->tx.gbps, 0.032768, 1e-12);
    assert_true(isnan(pair_at(0)->tx.gbps_max));
    assert_count(host.model->ports.items[0].unattributed_tx.bytes, 8000000 - 4096000);
}

TEST(bytes_of_a_queue_pair_without_a_byte_counter_stay_unknown_in_every_sum)
{
    for (uint64_t round = 0; round < 2; round++) {
        add_tapped(add_pair(100, round * 10), writes(round * 10, round * 10));
        add_pair(101, round * 30);
        host.port_packets = round * 100;
        tick();
    }
    const struct qp_group *group = &host.model->groups[BY_PROCESS].items[0];
    assert_int_equal(group->members, 2);
    assert_count(group->tx.packets, 40);
    assert_false(group->tx.bytes.known);
    assert_near(group->tx.gbps_max, 40 * 4096 * 8 / 1e9, 1e-12);
    assert_count(host.model->ports.items[0].unattributed_tx.packets, 60);
    assert_false(host.model->ports.items[0].unattributed_tx.bytes.known);
}

TEST(traffic_that_the_tap_cannot_see_is_not_zero_bytes)
{
    for (uint64_t round = 0; round < 2; round++) {
        struct queue_pair *pair = add_pair(100, round * 7);
        pair->receive_psn = known_count(round * 500);
        add_tapped(pair, writes(0, 0));
        tick();
    }
    assert_false(pair_at(0)->rx.bytes.known);
    assert_false(pair_at(0)->tx.bytes.known);
    assert_near(pair_at(0)->rx.gbps_max, 500 * 4096 * 8 / 1e9, 1e-12);
}

/* An interval in which 100 messages of this size, and this many packets, arrived. */
static struct count bytes_received(uint64_t size, uint64_t packets)
{
    for (uint64_t round = 0; round < 2; round++) {
        struct opcode_figures receives = {OPCODE_RECV, 100, 100, round * 100, round * 100 * size};
        receives.sizes[histogram_bucket(size)] = round * 100;
        struct queue_pair *pair = add_pair((uint32_t)(size + packets), 0);
        pair->receive_psn = known_count(round * packets);
        add_tapped(pair, receives)->mtu = 4096;
        tick();
    }
    return pair_at(0)->rx.bytes;
}

TEST(writes_beside_a_message_leave_the_received_bytes_unknown)
{
    assert_count(bytes_received(64, 100), 6400);
    assert_count(bytes_received(10000, 300), 1000000);
    assert_false(bytes_received(64, 200).known);
    assert_false(bytes_received(0, 200).known);
    assert_false(bytes_received(0, 101).known);
}

TEST(waiting_work_stalls_and_then_fails)
{
    const enum qp_condition expected[] = {QP_FINE, QP_FINE, QP_STALLED, QP_STALLED};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        add_tapped(add_pair(100, 0), writes(15, 10));
        add_tapped(add_pair(101, 0), writes(15 + i, 10 + i));
        add_tapped(add_pair(102, 0), writes(15, 10))->awaited = 0;
        tick();
        assert_int_equal(pair_at(0)->condition, expected[i]);
        assert_int_equal(pair_at(1)->condition, QP_FINE);
        assert_int_equal(pair_at(2)->condition, QP_FINE);
    }
    assert_contains(pair_at(0)->reason, "5 requests outstanding, none completed for 3 s");

    struct queue_pair *pair = add_pair(100, 0);
    pair->state = QP_ERROR;
    add_tapped(pair, writes(15, 10))->first_failure = 12;
    tick();
    assert_int_equal(pair_at(0)->condition, QP_FAILED);
    assert_contains(pair_at(0)->reason, "the peer does not answer");
}

/* rdma_disconnect moves a sound queue pair to the error state, and a failed send to SQE. */
TEST(a_passing_error_state_is_no_failure)
{
    add_pair(100, 0)->state = QP_ERROR;
    for (uint64_t unfinished = 0; unfinished < 2; unfinished++) {
        struct queue_pair *pair = add_pair(101 + (uint32_t)unfinished, 0);
        pair->state = QP_ERROR;
        add_tapped(pair, writes(10 + unfinished, 10));
    }
    add_pair(103, 0)->state = QP_SQE;
    tick();
    const enum qp_condition expected[] = {QP_FINE, QP_FINE, QP_FAILED, QP_FAILED};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(pair_at(i)->condition, expected[i]);
    assert_contains(pair_at(0)->reason, "disconnected");
    add_pair(100, 0)->state = QP_ERROR;
    tick();
    assert_int_equal(pair_at(0)->condition, QP_FAILED);
}

static void tick_with_set(uint32_t members, uint64_t round)
{
    struct queue_pair *pair = add_pair(100, 0);
    pair->counter_set = known_count(3);
    pair->set_members = members;
    add_counter(&pair->counters, "rdma_tx_bytes", round * 1000, true);
    add_counter(&pair->counters, "rdma_rx_bytes", 0, true);
    add_counter(&pair->counters, "local_ack_timeout_err", round * 2, true);
    add_counter(&pair->counters, "packet_seq_err", round * 5, true);
    tick();
}

TEST(only_a_set_of_its_own_is_attributed_to_a_queue_pair)
{
    tick_with_set(2, 0);
    tick_with_set(2, 1);
    assert_int_equal(pair_at(0)->source, SOURCE_PSN);
    assert_count(pair_at(0)->counters.items[0].delta, 1000);
    assert_false(qp_symptom(pair_at(0), SYMPTOM_RETRANSMISSIONS).known);
    tick_with_set(1, 2);
    assert_false(pair_at(0)->tx.bytes.known);
    tick_with_set(1, 3);
    assert_int_equal(pair_at(0)->source, SOURCE_COUNTER_SET);
    assert_count(pair_at(0)->tx.bytes, 1000);
    assert_count(qp_symptom(pair_at(0), SYMPTOM_TIMEOUTS), 2);
    assert_count(qp_symptom(pair_at(0), SYMPTOM_RETRANSMISSIONS), 7);
}

TEST(a_peer_is_named_only_on_the_known_subnet)
{
    add_tapped(add_pair(100, 0), writes(0, 0))->peer_lid = PEER_LID;
    tick();
    assert_string_equal(pair_at(0)->peer_place, "LID 7");

    topology_add_node(host.topology, &(struct node){OWN_GUID, .port_count = 1, .name = "here"});
    topology_add_node(host.topology,
                      &(struct node){0x20, .port_count = 1, .name = "gpu-07 mlx5_3"});
    topology_connect(host.topology, 0, 1, (struct link_rate){4, SPEED_NDR});
    host.topology->ports.items[1].lid = PEER_LID;
    topology_finish(host.topology);
    add_tapped(add_pair(100, 0), writes(0, 0))->peer_lid = PEER_LID;
    add_pair(101, 0);
    tick();
    assert_string_equal(pair_at(0)->peer_place, "gpu-07 mlx5_3");
    assert_int_equal(host.model->ports.items[0].fabric_port, 0);
    assert_int_equal(host.model->groups[BY_PEER].count, 2);
}

TEST(every_known_count_is_the_truth)
{
    enum { PAIRS = 5 };
    uint64_t seed = 1;
    uint64_t sent[PAIRS] = {0};
    size_t known = 0;
    size_t doubted = 0;
    for (int round = 0; round < 2000; round++) {
        uint64_t rises[PAIRS];
        for (uint32_t i = 0; i < PAIRS; i++) {
            rises[i] = random_below(&seed, 2U << random_below(&seed, 26));
            sent[i] += rises[i];
            host.port_packets += rises[i];
            add_pair(i, sent[i] % PSN_RANGE);
        }
        tick();
        for (size_t i = 0; round && i < PAIRS; i++) {
            if (pair_at(i)->tx.packets.known)
                assert_int_equal(pair_at(i)->tx.packets.value, rises[i]);
            else
                assert_int_equal(pair_at(i)->status, STATUS_WRAPPED);
            *(pair_at(i)->tx.packets.known ? &known : &doubted) += 1;
        }
    }
    assert_true(doubted > 100 && known > 2 * doubted);
}

static void hosts_may_have_the_same_devices_numbers_and_pids(void **state)
{
    (void)state;
    for (uint64_t second = 0; second < 2; second++) {
        VECTOR_PUSH(&host.sample->ports,
                    (struct local_port){host.now, "mlx5_0", 1, .mbps = 1000, .host = 1});
        for (uint32_t i = 0; i < 2; i++) {
            const uint32_t place = second ? 1 - i : i;
            host_sample_add_qp(host.sample,
                               &(struct queue_pair){host.now, "mlx5_0", 1, 17, QP_RC, QP_RTS, 99,
                                                    .send_psn = known_count(second * (5 + place)),
                                                    .host = place});
        }
        tick();
    }
    assert_count(pair_at(0)->tx.packets, 6);
    assert_count(pair_at(1)->tx.packets, 5);
    assert_int_equal(host.model->ports.items[pair_at(0)->local_port].port.host, 1);
    assert_int_equal(host.model->groups[BY_PROCESS].count, 2);
}

static void tick_with_errors(uint64_t errors)
{
    struct local_port port = {host.now, "mlx5_1", 1, LAYER_ETHERNET, LINK_ACTIVE};
    add_counter(&port.counters, "rx_crc_errors_phy", errors, true);
    add_counter(&port.counters, "port_rcv_errors", errors, false);
    VECTOR_PUSH(&host.sample->ports, port);
    tick();
}

TEST(a_damaged_frame_is_one_error)
{
    tick_with_errors(0);
    tick_with_errors(5);
    assert_count(host.model->ports.items[0].symptoms[SYMPTOM_ERRORS].delta, 5);
}

#define ON_A_HOST(test) cmocka_unit_test_setup_teardown(test, start, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_HOST(sequence_numbers_count_packets_and_only_bound_bytes),
        ON_A_HOST(a_wrap_is_in_doubt_only_when_the_port_leaves_room_for_it),
        ON_A_HOST(spaced_listings_are_set_against_the_whole_span),
        ON_A_HOST(hfi1_has_wider_sequence_numbers),
        ON_A_HOST(a_retransmission_is_not_sixteen_million_packets),
        ON_A_HOST(the_first_sequence_number_is_not_traffic),
        ON_A_HOST(a_reused_number_is_another_queue_pair),
        ON_A_HOST(memory_follows_the_living_and_history_is_not_inherited),
        ON_A_HOST(the_tap_gives_bytes_and_the_rest_is_unattributed),
        ON_A_HOST(bytes_of_a_queue_pair_without_a_byte_counter_stay_unknown_in_every_sum),
        ON_A_HOST(traffic_that_the_tap_cannot_see_is_not_zero_bytes),
        ON_A_HOST(writes_beside_a_message_leave_the_received_bytes_unknown),
        ON_A_HOST(waiting_work_stalls_and_then_fails),
        ON_A_HOST(only_a_set_of_its_own_is_attributed_to_a_queue_pair),
        ON_A_HOST(a_passing_error_state_is_no_failure),
        ON_A_HOST(a_peer_is_named_only_on_the_known_subnet),
        ON_A_HOST(hosts_may_have_the_same_devices_numbers_and_pids),
        ON_A_HOST(a_damaged_frame_is_one_error),
        ON_A_HOST(every_known_count_is_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
