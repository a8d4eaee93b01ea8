/* fat_tree ADAPTERS: prints the demo's fabric of that size as ibnetdiscover text, for ibsim. */
#include <inttypes.h>
#include <stdio.h>

#include "ibtop/base/text.h"
#include "ibtop/demo/demo.h"

static void print_id(const struct node *node)
{
    printf("\"%c-%016" PRIx64 "\"", node->kind == NODE_SWITCH ? 'S' : 'H', node->guid);
}

static void print_cable(const struct topology *topology, const struct port *port)
{
    const struct port *peer = port_at(topology, port->peer);
    const struct node *far = node_at(topology, peer->node);
    printf("[%u]\t", port->number);
    print_id(far);
    printf("[%u]\t\t# ", peer->number);
    if (node_at(topology, port->node)->kind != NODE_SWITCH)
        printf("lid %u lmc 0 ", port->lid);
    printf("\"%s\" lid %u %ux%s\n", far->name, peer->lid, port->rate.lanes,
           link_speed_name(port->rate.speed));
}

static void print_node(const struct topology *topology, const struct node *node)
{
    bool is_switch = node->kind == NODE_SWITCH;
    printf("\nvendid=0x%x\ndevid=0x%x\nsysimgguid=0x%" PRIx64 "\n%sguid=0x%" PRIx64 "\n%s\t%u ",
           node->vendor_id, node->device_id, node->system_guid, is_switch ? "switch" : "ca",
           node->guid, is_switch ? "Switch" : "Ca", node->port_count);
    print_id(node);
    printf("\t\t# \"%s\"", node->name);
    if (is_switch)
        printf(" enhanced port 0 lid %u lmc 0", port_at(topology, node->first_port)->lid);
    putchar('\n');
    for (unsigned i = 0; i < node->port_count; i++)
        if (port_is_up(port_at(topology, node->first_port + i)))
            print_cable(topology, port_at(topology, node->first_port + i));
}

int main(int argc, char **argv)
{
    struct error error = {"usage: fat_tree ADAPTERS"};
    struct demo *demo = NULL;
    uint64_t adapters;
    if (argc == 2 && parse_unsigned(argv[1], &adapters))
        demo = demo_create(&(struct demo_settings){"quiet", SMALLER(adapters, UINT32_MAX)}, &error);
    if (!demo) {
        complain("%s", error.text);
        return 2;
    }
    struct topology *topology = demo_intended_topology(demo);
    uint64_t origin = node_of_port(topology, topology->origin)->guid;
    printf("# Initiated from node %016" PRIx64 " port %016" PRIx64 "\n", origin, origin + 1);
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        print_node(topology, node_at(topology, node));
    topology_release(topology);
    demo_free(demo);
    return 0;
}
