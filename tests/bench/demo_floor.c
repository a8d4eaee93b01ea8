/* demo_floor ADAPTERS: the processor seconds that the simulation itself needs for one sweep. */
#include <infiniband/mad.h>
#include <stdio.h>
#include <time.h>

#include "ibtop/base/text.h"
#include "ibtop/demo/demo.h"

enum { SWEEPS = 10, WINDOW = 128 };

static void ask(const struct transport *transport, const struct port *port, unsigned attribute)
{
    uint8_t mad[MAD_BYTES] = {1, IB_PERFORMANCE_CLASS, 1, IB_MAD_METHOD_GET};
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, attribute);
    mad_set_field(mad, IB_PC_DATA_OFFS, IB_PC_PORT_SELECT_F, port->number);
    struct mad_address to = {.lid = port->lid, .queue_pair = 1, .qkey = IB_DEFAULT_QP1_QKEY};
    transport->send(transport->context, &to, mad, SECOND);
}

/* Port by port is the cheapest order, so too little is taken off ibtop's figure, never too much. */
static void sweep(const struct transport *transport, const struct topology *topology)
{
    uint8_t mad[MAD_BYTES];
    unsigned in_flight = 0;
    for (uint32_t i = 0; i < topology->ports.count; i++) {
        if (port_at(topology, i)->cabled) {
            ask(transport, port_at(topology, i), IB_GSI_PORT_COUNTERS_EXT);
            in_flight++;
        }
        if (node_of_port(topology, i)->kind != NODE_SWITCH) {
            ask(transport, port_at(topology, i), IB_GSI_PORT_COUNTERS);
            in_flight++;
        }
        for (; in_flight > WINDOW; in_flight--)
            transport->receive(transport->context, mad, SECOND);
    }
    while (in_flight--)
        transport->receive(transport->context, mad, SECOND);
}

int main(int argc, char **argv)
{
    struct error error;
    uint64_t adapters;
    if (argc != 2 || !parse_unsigned(argv[1], &adapters))
        return 2;
    struct demo *demo =
        demo_create(&(struct demo_settings){"mixed", (uint32_t)adapters, 0, true}, &error);
    if (!demo)
        return 2;
    const struct transport *transport = demo_transport(demo);
    struct topology *topology = demo_intended_topology(demo);
    /* With instant agents a sweep fits its second, and the traffic moves as often as under ibtop.
     */
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        struct demo_agent agent = demo_agent(demo, node_at(topology, node)->guid);
        agent.service_time = 0;
        demo_set_agent(demo, node_at(topology, node)->guid, agent);
    }
    clock_t start = clock();
    for (int i = 0; i < SWEEPS; i++) {
        nanoseconds began = transport->now(demo);
        sweep(transport, topology);
        transport->skip_to(demo, began + SECOND);
    }
    printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC / SWEEPS);
    topology_release(topology);
    demo_free(demo);
    return 0;
}
