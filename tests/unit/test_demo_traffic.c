/* The demo's fabric obeys the laws of a lossless network, at every size and in every scenario. */
#include "support/demo_controls.h"
#include "support/unit.h"

struct rates {
    double tx_gbps, rx_gbps, wait_ticks, remote_errors;
};

/* A demo, and the rates of its ports over its first moments. */
struct study {
    struct demo *demo;
    struct topology *topology;
    struct rates *rates;
};

static void add_truths(struct study *study, double weight)
{
    for (uint32_t i = 0; i < study->topology->ports.count; i++) {
        struct demo_port port = demo_port_at(study->topology, i);
        struct rates *rates = &study->rates[i];
        rates->tx_gbps += weight * 32e-9 * (double)demo_truth(study->demo, port, XMIT_DATA);
        rates->rx_gbps += weight * 32e-9 * (double)demo_truth(study->demo, port, RCV_DATA);
        rates->wait_ticks += weight * (double)demo_truth(study->demo, port, XMIT_WAIT);
        rates->remote_errors += weight * (double)demo_truth(study->demo, port, RCV_REMOTE_ERRORS);
    }
}

static struct study study_for(const char *scenario, uint32_t adapters, uint64_t seed,
                              double seconds)
{
    struct error error;
    struct discovery_progress progress = {0};
    struct demo *demo =
        demo_create(&(struct demo_settings){scenario, adapters, seed, true}, &error);
    assert_non_null(demo);
    const struct transport *transport = demo_transport(demo);
    struct study study = {demo, transport->discover(demo, &progress, &error)};
    study.rates = allocate(study.topology->ports.count, sizeof *study.rates);
    add_truths(&study, -1 / seconds);
    transport->skip_to(demo, transport->now(demo) + from_seconds(seconds));
    add_truths(&study, 1 / seconds);
    return study;
}

static void study_free(struct study *study)
{
    free(study->rates);
    topology_release(study->topology);
    demo_free(study->demo);
}

/* A Quantum switch could have sent 8 bytes in a tick. */
static double wait_share(const struct study *study, uint32_t port)
{
    return study->rates[port].wait_ticks * 64e-9 / link_gbps(port_at(study->topology, port)->rate);
}

static bool is_linked_switch_port(const struct study *study, uint32_t port)
{
    return is_switch_port(study->topology, port) && port_is_up(port_at(study->topology, port));
}

static uint32_t planted_port(const struct study *study)
{
    const struct demo_fault *faults;
    assert_int_equal(demo_faults(study->demo, &faults), 1);
    uint32_t node = topology_find_node(study->topology, faults->port.guid);
    return topology_port_of(study->topology, node, faults->port.number);
}

static void assert_lawful(const struct study *study)
{
    const struct topology *topology = study->topology;
    double surplus = 0;
    for (uint32_t i = 0; i < topology->ports.count; i++) {
        const struct port *port = port_at(topology, i);
        if (is_linked_switch_port(study, i)) {
            double used = study->rates[i].tx_gbps / link_gbps(port->rate);
            assert_true(used + wait_share(study, i) <= 1);
            assert_true(study->rates[i].rx_gbps <= link_gbps(port->rate));
            if (port->peer != NO_INDEX)
                assert_near(study->rates[i].tx_gbps, study->rates[port->peer].rx_gbps, 1e-4);
            surplus += study->rates[i].rx_gbps - study->rates[i].tx_gbps;
        }
        if (port->number == node_of_port(topology, i)->port_count)
            assert_near(surplus, 0, 1e-2);
    }
}

TEST(every_scenario_conserves_traffic_within_link_rates)
{
    static const uint32_t sizes[] = {2, 3, 16, 25, 130};
    for (size_t i = 0; demo_scenario_name(i); i++) {
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            struct study study = study_for(demo_scenario_name(i), sizes[j], i + j, 0.4);
            assert_lawful(&study);
            study_free(&study);
        }
    }
}

TEST(healthy_fabrics_of_every_shape_are_whole_and_wait_lightly)
{
    static const uint32_t sizes[] = {17, 60, 233, 400, 700, 1100, 1850, 1900, 5000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct study study = study_for("healthy", sizes[i], i, 0.4);
        uint32_t adapters = 0, waiting = 0;
        for (uint32_t port = 0; port < study.topology->ports.count; port++) {
            adapters += node_of_port(study.topology, port)->kind == NODE_ADAPTER;
            waiting += study.rates[port].wait_ticks > 0;
            if (is_linked_switch_port(&study, port))
                assert_true(wait_share(&study, port) < 0.01);
        }
        assert_int_equal(adapters, sizes[i]);
        assert_true(waiting > 0 || sizes[i] < 1000);
        assert_lawful(&study);
        study_free(&study);
    }
}

TEST(the_largest_fabric_fits_the_addresses)
{
    struct error error;
    struct demo *demo = demo_create(&(struct demo_settings){"quiet", 44000, 0, true}, &error);
    struct topology *topology = demo_intended_topology(demo);
    for (uint32_t port = 0; port < topology->ports.count; port++)
        assert_in_range(port_at(topology, port)->lid, 1, 0xbfff);
    assert_true(topology->nodes.count > 44000);
    topology_release(topology);
    demo_free(demo);
}

static unsigned waiting_to_enter(const struct study *study, const struct node *node)
{
    unsigned count = 0;
    for (uint32_t port = node->first_port; port < node->first_port + node->port_count; port++)
        if (is_linked_switch_port(study, port)) {
            uint32_t peer = port_at(study->topology, port)->peer;
            count += is_linked_switch_port(study, peer) && wait_share(study, peer) > 0.02;
        }
    return count;
}

TEST(an_oversubscribed_link_is_full_and_those_before_it_wait)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct study study = study_for("congestion-root", 0, seed, 0.4);
        uint32_t root = planted_port(&study);
        double gbps = link_gbps(port_at(study.topology, root)->rate);
        assert_true(study.rates[root].tx_gbps > 0.95 * gbps);
        assert_true(wait_share(&study, root) < 0.02);
        assert_true(waiting_to_enter(&study, node_of_port(study.topology, root)) >= 3);
        study_free(&study);
    }
}

TEST(the_port_before_a_slow_receiver_waits_while_far_from_full)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct study study = study_for("slow-receiver", 0, seed, 0.4);
        uint32_t root = planted_port(&study);
        assert_true(study.rates[root].tx_gbps < 100);
        assert_true(wait_share(&study, root) > 0.3);
        assert_true(waiting_to_enter(&study, node_of_port(study.topology, root)) >= 1);
        study_free(&study);
    }
}

TEST(damage_travels_on_from_a_switch_but_not_from_an_adapter)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct study study = study_for("bad-cable", 0, seed, 5);
        uint32_t port = planted_port(&study);
        double marked = 0;
        for (uint32_t i = 0; i < study.topology->ports.count; i++)
            marked += study.rates[i].remote_errors;
        assert_int_equal(marked > 0, is_linked_switch_port(&study, port));
        assert_true(study.rates[port].remote_errors == 0);
        study_free(&study);
    }
}

TEST(a_seed_repeats_its_fabric_and_another_does_not)
{
    struct study studies[] = {study_for("random", 64, 7, 3), study_for("random", 64, 7, 3),
                              study_for("random", 64, 8, 3)};
    size_t size = 60 * sizeof(struct rates);
    assert_memory_equal(studies[0].rates, studies[1].rates, size);
    assert_memory_not_equal(studies[0].rates, studies[2].rates, size);
    for (size_t i = 0; i < COUNT_OF(studies); i++)
        study_free(&studies[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_scenario_conserves_traffic_within_link_rates),
        cmocka_unit_test(healthy_fabrics_of_every_shape_are_whole_and_wait_lightly),
        cmocka_unit_test(the_largest_fabric_fits_the_addresses),
        cmocka_unit_test(an_oversubscribed_link_is_full_and_those_before_it_wait),
        cmocka_unit_test(the_port_before_a_slow_receiver_waits_while_far_from_full),
        cmocka_unit_test(damage_travels_on_from_a_switch_but_not_from_an_adapter),
        cmocka_unit_test(a_seed_repeats_its_fabric_and_another_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
