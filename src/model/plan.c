#include "ibtop/model/plan.h"

/* Where a port's GUID was not read, adapters mostly have their node's, or add the port's number. */
static struct index_map nodes_by_port_guid(const struct topology *fabric)
{
    struct index_map nodes = {0};
    for (uint32_t index = 0; index < fabric->ports.count; index++) {
        const struct port *port = port_at(fabric, index);
        const struct node *node = node_at(fabric, port->node);
        if (port->guid)
            index_map_put(&nodes, port->guid, port->node);
        else if (node->kind != NODE_SWITCH &&
                 topology_find_node(fabric, node->guid + port->number) == NO_INDEX)
            index_map_put(&nodes, node->guid + port->number, port->node);
    }
    return nodes;
}

/* The ports of one adapter, which the plan has apart, come together. Returns the node's index. */
static uint32_t add_bound(struct topology *bound, const struct topology *plan, uint32_t index,
                          const struct node *found)
{
    struct node node = *node_at(plan, index);
    node.guid = found ? found->guid : node.guid;
    node.port_count = found ? found->port_count : 1;
    FOR_EACH_PORT (port, plan, index)
        if (port_at(plan, port)->cabled)
            node.port_count = LARGER(node.port_count, port_at(plan, port)->number);
    const uint32_t known = topology_find_node(bound, node.guid);
    return known != NO_INDEX ? known : topology_add_node(bound, &node);
}

static bool has_port_guids(const struct topology *plan)
{
    for (uint32_t port = 0; port < plan->ports.count; port++)
        if (port_at(plan, port)->guid)
            return true;
    return false;
}

const struct topology *plan_bind(const struct topology *plan, const struct topology *fabric)
{
    if (!has_port_guids(plan))
        return topology_hold(plan);
    struct topology *bound = topology_create();
    struct index_map owners = nodes_by_port_guid(fabric);
    uint32_t *places = allocate(plan->nodes.count, sizeof *places);
    for (uint32_t node = 0; node < plan->nodes.count; node++) {
        uint32_t found = index_map_get(&owners, node_at(plan, node)->guid);
        if (found == NO_INDEX)
            found = topology_find_node(fabric, node_at(plan, node)->guid);
        places[node] =
            add_bound(bound, plan, node, found == NO_INDEX ? NULL : node_at(fabric, found));
    }
    for (uint32_t index = 0; index < plan->ports.count; index++) {
        const struct port *near = port_at(plan, index);
        if (!near->cabled || near->peer < index)
            continue;
        const struct port *far = port_at(plan, near->peer);
        const uint32_t port = topology_port_of(bound, places[near->node], near->number);
        const uint32_t peer = topology_port_of(bound, places[far->node], far->number);
        if (port != NO_INDEX && peer != NO_INDEX && port != peer && !port_at(bound, port)->cabled &&
            !port_at(bound, peer)->cabled)
            topology_connect(bound, port, peer, near->rate);
    }
    free(places);
    index_map_free(&owners);
    topology_finish(bound);
    return bound;
}
