/* What can happen to cables and nodes. */
#include "state.h"

enum { MTU = 4096, DATA_LANES = 4 };

void demo_unplug(struct demo *demo, uint32_t port)
{
    if (!port_is_up(demo_wire(demo, port)))
        return;
    const uint32_t ends[] = {port, demo_wire(demo, port)->peer};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        demo_wire(demo, ends[i])->state = LINK_DOWN;
        demo_raise(demo, ends[i], LINK_DOWNED, 1);
    }
    demo->rewired = true;
}

void demo_plug(struct demo *demo, uint32_t port)
{
    struct port *near = demo_wire(demo, port);
    if (near->peer == NO_INDEX)
        return;
    struct port *far = demo_wire(demo, near->peer);
    if (far->peer != port || demo_node(demo, near->node)->absent ||
        demo_node(demo, far->node)->absent)
        return;
    near->state = far->state = LINK_ACTIVE;
    demo->rewired = true;
}

void demo_join(struct demo *demo, uint32_t port, uint32_t peer)
{
    demo_unplug(demo, port);
    demo_unplug(demo, peer);
    struct port *near = demo_wire(demo, port), *far = demo_wire(demo, peer);
    struct link_rate rate = {SMALLER(near->enabled.lanes, far->enabled.lanes),
                             SMALLER(near->enabled.speed, far->enabled.speed)};
    topology_connect(demo->wiring, port, peer, rate);
    near->mtu = far->mtu = MTU;
    near->vl_count = far->vl_count = DATA_LANES;
    demo->rewired = true;
}

void demo_train(struct demo *demo, uint32_t port, struct link_rate rate)
{
    const uint32_t ends[] = {port, demo_wire(demo, port)->peer};
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i] != NO_INDEX; i++) {
        struct port *end = demo_wire(demo, ends[i]);
        end->rate = rate;
        end->enabled.lanes = LARGER(end->enabled.lanes, rate.lanes);
        end->enabled.speed = LARGER(end->enabled.speed, rate.speed);
    }
    demo->rewired = true;
}

static void for_each_port(struct demo *demo, uint32_t node, demo_action *action)
{
    for (unsigned i = 0; i < node_at(demo->wiring, node)->port_count; i++)
        action(demo, demo_first_port(demo, node) + i);
}

void demo_remove_node(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->absent = true;
    for_each_port(demo, node, demo_unplug);
}

void demo_restore_node(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->absent = false;
    for_each_port(demo, node, demo_plug);
}

void demo_restart(struct demo *demo, uint32_t node, nanoseconds downtime)
{
    demo_remove_node(demo, node);
    for_each_port(demo, node, demo_wipe);
    demo_cue(demo, (struct demo_cue){.at = downtime, .action = demo_restore_node, .subject = node});
}

static void give_lid(struct demo *demo, uint32_t node, uint16_t lid)
{
    demo->node_by_lid[lid] = node;
    for (unsigned i = 0; node != NO_INDEX && i < node_at(demo->wiring, node)->port_count; i++)
        demo_wire(demo, demo_first_port(demo, node) + i)->lid = lid;
}

void demo_move_lid(struct demo *demo, uint32_t node, uint16_t lid)
{
    uint16_t former = demo_wire(demo, demo_first_port(demo, node))->lid;
    give_lid(demo, lid ? demo->node_by_lid[lid] : NO_INDEX, former);
    give_lid(demo, node, lid);
}

void demo_mute(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->silent = true;
}

void demo_unmute(struct demo *demo, uint32_t node)
{
    demo_node(demo, node)->silent = false;
}
