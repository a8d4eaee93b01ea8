/* The scheduler on its own: directed routes, keys and priorities. */
#include <infiniband/mad.h>

#include "ibtop/source/mad_attributes.h"
#include "ibtop/source/mad_scheduler.h"
#include "support/swept.h"

static struct {
    struct mad_scheduler *scheduler;
    struct topology *topology;
    atomic_bool cancelled;
    unsigned good, lost;
    uint32_t tags[4], taken;
} run;

static void start(struct swept *swept, unsigned node_window)
{
    run = (__typeof__(run)){.topology = demo_intended_topology(swept->demo)};
    topology_trace_routes(run.topology);
    run.scheduler = mad_scheduler_create(&(struct mad_scheduler_settings){
        demo_transport(swept->demo), 200 * MILLISECOND, node_window, .cancelled = &run.cancelled,
        .keys = swept->settings.keys});
}

static void finish(void)
{
    mad_scheduler_free(run.scheduler);
    topology_release(run.topology);
}

static void take_node_info(void *context, const struct mad_request *request,
                           const struct mad_answer *answer)
{
    (void)context;
    run.tags[run.taken++ % COUNT_OF(run.tags)] = request->tag;
    run.lost += answer->outcome == MAD_LOST;
    if (answer->outcome != MAD_GOOD)
        return;
    assert_int_equal(mad_get_field64(mad_data(answer->mad), 0, IB_NODE_GUID_F),
                     node_at(run.topology, request->node)->guid);
    run.good++;
}

static bool ask(uint32_t node, struct mad_request request)
{
    struct directed_route route;
    assert_true(topology_route_to(run.topology, node_at(run.topology, node)->first_port, &route));
    request.attribute = &mad_node_info;
    request.route = &route;
    request.node = node;
    request.take = take_node_info;
    return mad_ask(run.scheduler, &request);
}

SWEPT_TEST(every_node_is_reached_by_its_directed_route)
{
    start(swept, 4);
    for (uint32_t node = 0; node < run.topology->nodes.count; node++)
        ask(node, (struct mad_request){0});
    mad_run(run.scheduler);
    assert_int_equal(run.good, run.topology->nodes.count);
    assert_int_equal(demo_statistics(swept->demo).peak_in_flight, MOST_SMPS_IN_FLIGHT);
    finish();
}

SWEPT_TEST(a_route_avoids_links_that_are_down)
{
    start(swept, 4);
    uint32_t node = (uint32_t)run.topology->nodes.count - 1;
    while (node_at(run.topology, node)->kind != NODE_SWITCH)
        node--;
    struct directed_route route;
    for (bool has_route = true; has_route;) {
        ask(node, (struct mad_request){0});
        mad_run(run.scheduler);
        const uint32_t entry =
            topology_port_of(run.topology, node, node_at(run.topology, node)->entry);
        demo_pull(swept->demo, demo_port_at(run.topology, entry));
        run.topology->ports.items[entry].state = LINK_DOWN;
        run.topology->ports.items[port_at(run.topology, entry)->peer].state = LINK_DOWN;
        topology_trace_routes(run.topology);
        has_route = topology_route_to(run.topology, entry, &route);
    }
    assert_true(run.good > 1 && !run.lost);
    finish();
}

SWEPT_TEST(each_request_carries_its_own_key)
{
    struct demo_agent agent = demo_agent(swept->demo, swept->leaf.guid);
    agent.m_key = 0x1122334455667788;
    demo_set_agent(swept->demo, swept->leaf.guid, agent);
    swept->settings.keys = keys_open(0, NULL, NULL, &(struct error){0});
    keys_add_m_key(swept->settings.keys, 1, agent.m_key);
    keys_add_m_key(swept->settings.keys, 2, agent.m_key + 1);
    start(swept, 4);
    const uint32_t node = topology_find_node(run.topology, swept->leaf.guid);
    for (uint64_t port_guid = 1; port_guid <= 3; port_guid++)
        ask(node, (struct mad_request){.port_guid = port_guid});
    mad_run(run.scheduler);
    assert_true(run.good == 1 && run.lost == 1 && run.taken == 3);
    /* The wrong key is tried twice, and nothing goes to a port without one. */
    assert_int_equal(demo_requests_to(swept->demo, swept->leaf.guid), 3);
    finish();
}

SWEPT_TEST(the_next_request_goes_first_and_the_background_is_not_awaited)
{
    start(swept, 1);
    const uint32_t leaf = topology_find_node(run.topology, swept->leaf.guid);
    const uint32_t silent = topology_find_node(run.topology, swept->adapter.guid);
    const struct mad_request probe = {.priority = MAD_BACKGROUND};
    demo_silence(swept->demo, swept->adapter.guid, true);
    assert_true(ask(silent, probe) && ask(silent, probe));
    assert_false(ask(silent, probe)); /* few of the SMPs may be in the background */
    ask(leaf, (struct mad_request){.tag = 1});
    ask(leaf, (struct mad_request){.tag = 2, .priority = MAD_NEXT});
    mad_run(run.scheduler);
    assert_true(run.taken == 2 && run.tags[0] == 2 && run.tags[1] == 1);
    finish();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SWEPT_CASE(every_node_is_reached_by_its_directed_route),
        SWEPT_CASE(a_route_avoids_links_that_are_down),
        SWEPT_CASE(each_request_carries_its_own_key),
        SWEPT_CASE(the_next_request_goes_first_and_the_background_is_not_awaited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
