/* Each finds its subject, and acts under the lock. */
#include "support/demo_controls.h"

#include <inttypes.h>

#include "../../src/demo/state.h"

static uint32_t found_or_abort(uint32_t index, uint64_t guid)
{
    if (index == NO_INDEX) {
        complain("the demo has no such node or port: 0x%016" PRIx64, guid);
        abort();
    }
    return index;
}

static uint32_t find_node(const struct demo *demo, uint64_t guid)
{
    return found_or_abort(topology_find_node(demo->wiring, guid), guid);
}

static uint32_t find_port(const struct demo *demo, struct demo_port port)
{
    uint32_t node = find_node(demo, port.guid);
    return found_or_abort(topology_port_of(demo->wiring, node, port.number), port.guid);
}

static void act_on_port(struct demo *demo, struct demo_port port, demo_action *action)
{
    demo_enter(demo);
    action(demo, find_port(demo, port));
    demo_leave(demo);
}

void demo_add(struct demo *demo, struct demo_port port, enum counter counter, uint64_t amount)
{
    demo_enter(demo);
    demo_raise(demo, find_port(demo, port), counter, amount);
    demo_leave(demo);
}

void demo_set_rate(struct demo *demo, struct demo_port port, enum counter counter,
                   double per_second)
{
    demo_enter(demo);
    *demo_pace(demo, find_port(demo, port), counter) = per_second;
    demo_leave(demo);
}

void demo_set(struct demo *demo, struct demo_port port, enum counter counter, uint64_t value)
{
    demo_enter(demo);
    demo_hold(demo, find_port(demo, port), counter, false, value);
    demo_hold(demo, find_port(demo, port), counter, true, value);
    demo_leave(demo);
}

uint64_t demo_truth(struct demo *demo, struct demo_port port, enum counter counter)
{
    demo_enter(demo);
    uint64_t truth = demo_count(demo, find_port(demo, port), counter);
    demo_leave(demo);
    return truth;
}

uint64_t demo_held(struct demo *demo, struct demo_port port, enum attribute attribute,
                   enum counter counter)
{
    demo_enter(demo);
    uint64_t value = demo_field_value(demo, find_port(demo, port), attribute, counter);
    demo_leave(demo);
    return value;
}

void demo_clear(struct demo *demo, struct demo_port port)
{
    act_on_port(demo, port, demo_wipe);
}

struct demo_agent demo_agent(struct demo *demo, uint64_t guid)
{
    demo_enter(demo);
    struct demo_agent agent = demo_node(demo, find_node(demo, guid))->agent;
    demo_leave(demo);
    return agent;
}

void demo_set_agent(struct demo *demo, uint64_t guid, struct demo_agent agent)
{
    demo_enter(demo);
    uint32_t node = find_node(demo, guid);
    uint16_t own = demo_wire(demo, demo_first_port(demo, node))->lid;
    uint16_t former = demo_node(demo, node)->agent.redirect.lid;
    if (former && former != own)
        demo->node_by_lid[former] = NO_INDEX;
    if (agent.redirect.lid)
        demo->node_by_lid[agent.redirect.lid] = node;
    demo_node(demo, node)->agent = agent;
    demo_leave(demo);
}

void demo_silence(struct demo *demo, uint64_t guid, bool silent)
{
    demo_enter(demo);
    demo_node(demo, find_node(demo, guid))->silent = silent;
    demo_leave(demo);
}

void demo_drop(struct demo *demo, uint64_t guid, unsigned count)
{
    demo_enter(demo);
    *(guid ? &demo_node(demo, find_node(demo, guid))->drops : &demo->drops) = count;
    demo_leave(demo);
}

void demo_busy(struct demo *demo, uint64_t guid, unsigned count)
{
    demo_enter(demo);
    demo_node(demo, find_node(demo, guid))->busy_answers = count;
    demo_leave(demo);
}

void demo_pull(struct demo *demo, struct demo_port port)
{
    act_on_port(demo, port, demo_unplug);
}

void demo_replug(struct demo *demo, struct demo_port port)
{
    act_on_port(demo, port, demo_plug);
}

void demo_connect(struct demo *demo, struct demo_port port, struct demo_port peer)
{
    demo_enter(demo);
    demo_join(demo, find_port(demo, port), find_port(demo, peer));
    demo_leave(demo);
}

void demo_retrain(struct demo *demo, struct demo_port port, struct link_rate rate)
{
    demo_enter(demo);
    uint32_t index = find_port(demo, port);
    demo_unplug(demo, index);
    demo_train(demo, index, rate);
    demo_plug(demo, index);
    demo_leave(demo);
}

void demo_reboot(struct demo *demo, uint64_t guid, nanoseconds downtime)
{
    demo_enter(demo);
    demo_start_cues(demo);
    demo_restart(demo, find_node(demo, guid), downtime);
    demo_leave(demo);
}

uint64_t demo_add_adapter(struct demo *demo, const char *description)
{
    demo_enter(demo);
    uint32_t node = demo_attach_adapter(demo, description);
    uint64_t guid = node == NO_INDEX ? 0 : node_at(demo->wiring, node)->guid;
    demo_leave(demo);
    return guid;
}

void demo_set_present(struct demo *demo, uint64_t guid, bool present)
{
    demo_enter(demo);
    (present ? demo_restore_node : demo_remove_node)(demo, find_node(demo, guid));
    demo_leave(demo);
}

void demo_set_lid(struct demo *demo, uint64_t guid, uint16_t lid)
{
    demo_enter(demo);
    demo_move_lid(demo, find_node(demo, guid), lid);
    demo_leave(demo);
}

void demo_set_description(struct demo *demo, uint64_t guid, const void *bytes, size_t size)
{
    demo_enter(demo);
    demo_describe(demo, find_node(demo, guid), bytes, size);
    demo_leave(demo);
}

void demo_set_local_port(struct demo *demo, bool up)
{
    act_on_port(demo, demo_port_at(demo->intended, DEMO_ORIGIN), up ? demo_plug : demo_unplug);
}

struct demo_statistics demo_statistics(struct demo *demo)
{
    demo_enter(demo);
    struct demo_statistics statistics = demo->statistics;
    demo_leave(demo);
    return statistics;
}

void demo_reset_statistics(struct demo *demo)
{
    demo_enter(demo);
    demo->statistics = (struct demo_statistics){0};
    for (uint32_t node = 0; node < demo->nodes.count; node++)
        demo_node(demo, node)->requests = 0;
    demo_leave(demo);
}

uint64_t demo_requests_to(struct demo *demo, uint64_t guid)
{
    demo_enter(demo);
    uint64_t requests = demo_node(demo, find_node(demo, guid))->requests;
    demo_leave(demo);
    return requests;
}

static bool way_crosses(struct demo *demo, uint32_t from, uint32_t to, uint32_t cable)
{
    for (uint32_t port = demo_first_port(demo, from);
         port != NO_INDEX && port_is_up(demo_wire(demo, port));) {
        const uint32_t next = demo_neighbour(demo, port);
        if (port == cable || demo_wire(demo, port)->peer == cable)
            return true;
        if (demo_node(demo, next)->tier == TIER_ADAPTER)
            break;
        port = topology_port_of(demo->wiring, next, demo_exit_towards(demo, next, to));
    }
    return false;
}

bool demo_job_crosses(struct demo *demo, uint32_t job, struct demo_port place)
{
    pthread_mutex_lock(&demo->lock);
    const uint32_t cable = find_port(demo, place);
    const uint32_t first = demo->jobs.items[job].first_host * demo->rails;
    const uint32_t end = first + demo->jobs.items[job].host_count * demo->rails;
    bool crosses = false;
    for (uint32_t from = first; from < end && !crosses; from++)
        for (uint32_t to = first; to < end && !crosses; to++)
            crosses = from / demo->rails != to / demo->rails && way_crosses(demo, from, to, cable);
    pthread_mutex_unlock(&demo->lock);
    return crosses;
}
