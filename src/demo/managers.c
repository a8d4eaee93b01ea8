/* The subnet managers, and faults in the addresses that they hand out. */
#include "ibtop/model/managers.h"
#include "state.h"

enum { MASTER_PRIORITY = 14, STANDBY_PRIORITY = 7 };

static uint32_t standby_of(struct demo *demo)
{
    return demo_neighbour(demo, DEMO_ORIGIN);
}

static void run_manager(struct demo *demo, uint32_t node, enum sm_state state, uint8_t priority)
{
    demo_node(demo, node)->sm_state = (uint8_t)state;
    demo_node(demo, node)->sm_priority = priority;
    FOR_EACH_PORT (port, demo->wiring, node)
        demo_wire(demo, port)->has_manager = state != SM_UNKNOWN;
    if (state == SM_MASTER)
        demo->master = node;
}

/* On the first host, and in its leaf. */
void demo_start_managers(struct demo *demo)
{
    run_manager(demo, DEMO_ORIGIN, SM_MASTER, MASTER_PRIORITY);
    run_manager(demo, standby_of(demo), SM_STANDBY, STANDBY_PRIORITY);
}

static void end_manager(struct demo *demo, uint32_t node)
{
    run_manager(demo, node, SM_UNKNOWN, 0);
}

static void take_over(struct demo *demo, uint32_t node)
{
    run_manager(demo, node, SM_MASTER, STANDBY_PRIORITY);
}

void plant_no_manager(struct demo *demo, double strength)
{
    (void)strength;
    end_manager(demo, DEMO_ORIGIN);
    end_manager(demo, standby_of(demo));
    demo_note_node(demo, "no-manager", DEMO_ORIGIN);
}

void plant_failover(struct demo *demo, double strength)
{
    (void)strength;
    demo_cue(demo, (struct demo_cue){3 * SECOND, 0, end_manager, DEMO_ORIGIN});
    demo_cue(demo, (struct demo_cue){10 * SECOND, 0, take_over, standby_of(demo)});
}

void plant_two_masters(struct demo *demo, double strength)
{
    (void)strength;
    take_over(demo, standby_of(demo));
    demo_note_node(demo, "no-manager", standby_of(demo));
}

/* Of the last two adapters, the later takes the other's address. */
void plant_duplicate_lid(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t copy = demo->adapters - 1;
    struct port *port = demo_wire(demo, demo_first_port(demo, copy));
    demo->node_by_lid[port->lid] = NO_INDEX;
    port->lid = demo_wire(demo, demo_first_port(demo, copy - 1))->lid;
    demo_note_node(demo, "duplicate-lid", copy);
}

void plant_duplicate_guid(struct demo *demo, double strength)
{
    (void)strength;
    const uint32_t copy = demo->adapters - 1;
    demo_node(demo, copy)->is_twin = true;
    demo_note_node(demo, "duplicate-guid", demo_neighbour(demo, demo_first_port(demo, copy)));
}
