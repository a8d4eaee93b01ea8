/* The demo's agents, asked directly. Offsets are the specification's, not libibmad's. */
#include <infiniband/mad.h>
#include <string.h>

#include "support/demo_controls.h"
#include "support/unit.h"

#define TIMEOUT (200 * MILLISECOND)

static struct demo *demo;
static struct topology *topology;
static struct demo_port adapter, leaf;
static struct mad_address to_adapter, to_leaf;
static uint8_t mad[MAD_BYTES];

static struct mad_address address_of(uint32_t port)
{
    return (struct mad_address){
        .lid = port_at(topology, port)->lid, .queue_pair = 1, .qkey = 0x80010000};
}

static int set_up(void **state)
{
    struct error error;
    (void)state;
    demo = demo_create(
        &(struct demo_settings){.scenario = "quiet", .adapters = 16, .virtual_clock = true},
        &error);
    topology = demo_intended_topology(demo);
    adapter = demo_port_at(topology, 5);
    leaf = demo_port_at(topology, port_at(topology, 5)->peer);
    to_adapter = address_of(5);
    to_leaf = address_of(port_at(topology, 5)->peer);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    topology_release(topology);
    demo_free(demo);
    return 0;
}

static void prepare(uint8_t class, uint8_t method, unsigned attribute)
{
    memset(mad, 0, sizeof mad);
    mad[0] = mad[2] = 1;
    mad[1] = class;
    mad[3] = method;
    mad[16] = (uint8_t)(attribute >> 8);
    mad[17] = (uint8_t)attribute;
}

static enum receipt exchange(struct mad_address to)
{
    const struct transport *transport = demo_transport(demo);
    assert_true(transport->send(demo, &to, mad, TIMEOUT));
    return transport->receive(demo, mad, SECOND);
}

static enum receipt get(struct mad_address to, unsigned attribute, uint8_t port)
{
    prepare(IB_PERFORMANCE_CLASS, IB_MAD_METHOD_GET, attribute);
    mad[65] = port;
    return exchange(to);
}

static enum receipt get_subnet(struct mad_address to, unsigned attribute, uint8_t port, uint8_t key)
{
    prepare(IB_SMI_CLASS, IB_MAD_METHOD_GET, attribute);
    mad[23] = port;
    mad[31] = key;
    to.queue_pair = 0;
    return exchange(to);
}

/* A big-endian number in the attribute. */
static uint64_t bytes_at(size_t offset, size_t count)
{
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | mad[64 + offset + i];
    return value;
}

TEST(counters_stick_at_their_own_widths)
{
    demo_add(demo, leaf, SYMBOL_ERRORS, 70000);
    demo_add(demo, leaf, LINK_INTEGRITY_ERRORS, 20);
    demo_add(demo, leaf, QP1_DROPPED, 3);
    demo_add(demo, leaf, XMIT_DATA, 5000000000);
    demo_add(demo, leaf, VL_FLOW_ERRORS + 1, 9);
    get(to_leaf, 0x12, leaf.number);
    assert_int_equal(mad[3], 0x81);
    assert_int_equal(bytes_at(4, 2), 65535);
    assert_int_equal(bytes_at(19, 1), 0xf0);
    assert_int_equal(bytes_at(20, 2), 0); /* a switch does not advertise it */
    assert_int_equal(bytes_at(24, 4), UINT32_MAX);
    get(to_leaf, 0x1d, leaf.number);
    assert_int_equal(bytes_at(8, 8), 5000000000);
    assert_int_equal(bytes_at(72, 8), 70000);
    assert_int_equal(bytes_at(176, 8), 3);
    get(to_leaf, 0x1b, leaf.number);
    assert_int_equal(bytes_at(4, 4), 0x30000000);
}

TEST(adapters_have_only_narrow_errors)
{
    demo_add(demo, adapter, SYMBOL_ERRORS, 7);
    demo_add(demo, adapter, QP1_DROPPED, 258);
    get(to_adapter, 0x01, 0);
    assert_int_equal(bytes_at(2, 2), 0x5a00);
    get(to_adapter, 0x1d, 1);
    assert_int_equal(bytes_at(72, 8), 0);

    struct demo_agent agent = demo_agent(demo, adapter.guid);
    agent.capabilities = DEMO_HAS_QP1_DROPPED;
    demo_set_agent(demo, adapter.guid, agent);
    get(to_adapter, 0x12, 1);
    assert_int_equal(bytes_at(20, 2), 258);
    get(to_adapter, 0x1d, 1);
    assert_int_equal(mad[5], 0x0c);

    agent.echoes_counters = true;
    demo_set_agent(demo, adapter.guid, agent);
    get(to_adapter, 0x1d, 1);
    assert_int_equal(mad[5], 0);
    assert_int_equal(bytes_at(4, 2), 7);
}

TEST(a_set_clears_only_what_it_selects_in_its_own_attribute)
{
    demo_add(demo, leaf, SYMBOL_ERRORS, 5);
    demo_add(demo, leaf, RCV_ERRORS, 6);
    demo_add(demo, leaf, XMIT_WAIT, 7);
    prepare(IB_PERFORMANCE_CLASS, IB_MAD_METHOD_SET, 0x12);
    mad[65] = leaf.number;
    mad[67] = mad[64 + 18] = 1;
    exchange(to_leaf);
    assert_int_equal(demo_held(demo, leaf, ATTRIBUTE_COUNTERS, SYMBOL_ERRORS), 0);
    assert_int_equal(demo_held(demo, leaf, ATTRIBUTE_COUNTERS, XMIT_WAIT), 0);
    assert_int_equal(demo_held(demo, leaf, ATTRIBUTE_COUNTERS, RCV_ERRORS), 6);
    assert_int_equal(demo_held(demo, leaf, ATTRIBUTE_EXTENDED, SYMBOL_ERRORS), 5);
    assert_int_equal(demo_truth(demo, leaf, SYMBOL_ERRORS), 5);
    assert_int_equal(demo_statistics(demo).sets, 1);
}

TEST(a_node_serves_one_request_at_a_time_and_silence_times_out)
{
    const struct transport *transport = demo_transport(demo);
    nanoseconds start = transport->now(demo);
    prepare(IB_PERFORMANCE_CLASS, IB_MAD_METHOD_GET, 0x01);
    demo_silence(demo, adapter.guid, true);
    transport->send(demo, &to_adapter, mad, TIMEOUT);
    for (int i = 0; i < 3; i++)
        transport->send(demo, &to_leaf, mad, TIMEOUT);
    for (int i = 1; i <= 3; i++) {
        assert_int_equal(transport->receive(demo, mad, SECOND), RECEIPT_ANSWER);
        assert_int_equal(transport->now(demo) - start, (20 + i * 50) * MICROSECOND);
    }
    assert_int_equal(transport->receive(demo, mad, MILLISECOND), RECEIPT_NONE);
    assert_int_equal(transport->receive(demo, mad, SECOND), RECEIPT_TIMED_OUT);
    assert_int_equal(transport->now(demo) - start, TIMEOUT);
    assert_int_equal(demo_statistics(demo).peak_in_flight, 4);
    assert_int_equal(demo_statistics(demo).peak_to_one_node, 3);
}

TEST(agents_drop_stall_and_redirect)
{
    demo_drop(demo, 0, 1);
    demo_busy(demo, leaf.guid, 1);
    assert_int_equal(get(to_leaf, 0x12, 1), RECEIPT_TIMED_OUT);
    get(to_leaf, 0x12, 1);
    assert_int_equal(mad[5], 1);

    struct demo_agent agent = demo_agent(demo, leaf.guid);
    agent.redirect = (struct mad_address){.lid = 900, .queue_pair = 7, .qkey = 0x1234};
    demo_set_agent(demo, leaf.guid, agent);
    get(to_leaf, 0x12, 1);
    assert_int_equal(mad[5], 2);
    assert_int_equal(bytes_at(28, 2), 900);
    assert_int_equal(bytes_at(33, 3), 7);
    assert_int_equal(get(agent.redirect, 0x12, 1), RECEIPT_ANSWER);
    assert_int_equal(mad[5], 0);
}

TEST(subnet_management_tells_identity_and_rate_to_the_key_holder)
{
    struct demo_agent agent = demo_agent(demo, leaf.guid);
    agent.m_key = 9;
    demo_set_agent(demo, leaf.guid, agent);
    assert_int_equal(get_subnet(to_leaf, 0x11, 0, 8), RECEIPT_TIMED_OUT);
    get_subnet(to_leaf, 0x11, 0, 9);
    assert_int_equal(bytes_at(12, 8), leaf.guid);

    demo_retrain(demo, leaf, (struct link_rate){2, SPEED_XDR});
    get_subnet(to_leaf, 0x15, leaf.number, 9);
    assert_int_equal(bytes_at(20, 4), 0);
    assert_int_equal(bytes_at(31, 1), 16);
    assert_int_equal(bytes_at(56, 1) >> 5, 1);
    get_subnet(to_leaf, 0x15, 0, 9);
    assert_int_equal(bytes_at(20, 4), 0xc000);
    assert_int_equal(demo_truth(demo, adapter, LINK_DOWNED), 1);

    demo_set_lid(demo, adapter.guid, to_leaf.lid);
    get_subnet(to_leaf, 0x11, 0, 0);
    assert_int_equal(bytes_at(12, 8), adapter.guid);
}

TEST(discovery_finds_only_what_is_reachable)
{
    const struct transport *transport = demo_transport(demo);
    struct discovery_progress progress = {0};
    struct error error;
    demo_add(demo, adapter, SYMBOL_ERRORS, 5);
    demo_reboot(demo, adapter.guid, 2 * SECOND);
    uint64_t newcomer = demo_add_adapter(demo, "new\033");
    struct topology *found = transport->discover(demo, &progress, &error);
    assert_int_equal(topology_find_node(found, adapter.guid), NO_INDEX);
    assert_string_equal(node_at(found, topology_find_node(found, newcomer))->name, "new?");
    assert_int_equal(get(to_adapter, 0x12, 1), RECEIPT_TIMED_OUT);
    topology_release(found);

    transport->skip_to(demo, transport->now(demo) + 2 * SECOND);
    assert_int_equal(get(to_adapter, 0x12, 1), RECEIPT_ANSWER);
    assert_int_equal(bytes_at(4, 4), 0);
    assert_int_equal(demo_truth(demo, leaf, LINK_DOWNED), 1);

    demo_set_local_port(demo, false);
    assert_null(transport->discover(demo, &progress, &error));
    assert_contains(error.text, "is down");
}

#define WITH_DEMO(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_DEMO(counters_stick_at_their_own_widths),
        WITH_DEMO(adapters_have_only_narrow_errors),
        WITH_DEMO(a_set_clears_only_what_it_selects_in_its_own_attribute),
        WITH_DEMO(a_node_serves_one_request_at_a_time_and_silence_times_out),
        WITH_DEMO(agents_drop_stall_and_redirect),
        WITH_DEMO(subnet_management_tells_identity_and_rate_to_the_key_holder),
        WITH_DEMO(discovery_finds_only_what_is_reachable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
