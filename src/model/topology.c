#include "ibtop/model/topology.h"

#include <string.h>

#include "ibtop/model/structure.h"

struct topology *topology_create(void)
{
    struct topology *topology = allocate(1, sizeof *topology);
    topology->origin = NO_INDEX;
    return topology;
}

struct topology *topology_copy(const struct topology *topology)
{
    struct topology *copy = topology_create();
    VECTOR_COPY(&copy->nodes, &topology->nodes);
    VECTOR_COPY(&copy->ports, &topology->ports);
    for (uint32_t node = 0; node < copy->nodes.count; node++)
        index_map_put(&copy->by_guid, node_at(copy, node)->guid, node);
    VECTOR_COPY(&copy->chips, &topology->chips);
    VECTOR_COPY(&copy->planes, &topology->planes);
    copy->hosts_by_name = index_map_copy(&topology->hosts_by_name);
    const struct structure *structure = topology->structure;
    copy->earlier_structure = structure_hold(structure ? structure : topology->earlier_structure);
    copy->origin = topology->origin;
    copy->basis = topology->basis;
    memcpy(copy->origin_name, topology->origin_name, sizeof copy->origin_name);
    return copy;
}

const struct topology *topology_hold(const struct topology *topology)
{
    holders_add(&topology->holders);
    return topology;
}

void topology_release(const struct topology *topology)
{
    struct topology *owned = without_const(topology);
    if (!owned || !holders_remove(&owned->holders))
        return;
    free(owned->nodes.items);
    free(owned->ports.items);
    free(owned->chips.items);
    free(owned->planes.items);
    structure_release(owned->structure);
    structure_release(owned->earlier_structure);
    index_map_free(&owned->by_guid);
    index_map_free(&owned->hosts_by_name);
    free(owned);
}

uint32_t topology_add_node(struct topology *topology, const struct node *node)
{
    const uint32_t index = (uint32_t)topology->nodes.count;
    struct node added = *node;
    added.first_port = (uint32_t)topology->ports.count;
    VECTOR_PUSH(&topology->nodes, added);
    index_map_put(&topology->by_guid, added.guid, index);
    for (unsigned number = 1; number <= added.port_count; number++)
        VECTOR_PUSH(&topology->ports, (struct port){.node = index,
                                                    .peer = NO_INDEX,
                                                    .number = (uint8_t)number,
                                                    .state = LINK_DOWN});
    return index;
}

static void plug(struct port *port, uint32_t peer, struct link_rate rate)
{
    port->peer = peer;
    port->state = LINK_ACTIVE;
    port->cabled = true;
    port->rate = rate;
}

void topology_connect(struct topology *topology, uint32_t port, uint32_t peer,
                      struct link_rate rate)
{
    plug(&topology->ports.items[port], peer, rate);
    plug(&topology->ports.items[peer], port, rate);
}

static bool nodes_equal(const struct node *left, const struct node *right)
{
    return left->guid == right->guid && left->system_guid == right->system_guid &&
           left->vendor_id == right->vendor_id && left->device_id == right->device_id &&
           left->kind == right->kind && left->port_count == right->port_count &&
           strcmp(left->name, right->name) == 0 &&
           strcmp(left->description, right->description) == 0;
}

bool ports_equal(const struct port *left, const struct port *right)
{
    return left->peer == right->peer && left->lid == right->lid && left->mtu == right->mtu &&
           left->guid == right->guid && left->lmc == right->lmc && left->plane == right->plane &&
           left->lacks_far_key == right->lacks_far_key && left->far_guid == right->far_guid &&
           left->unexplored == right->unexplored && left->has_manager == right->has_manager &&
           left->state == right->state && left->vl_count == right->vl_count &&
           left->cabled == right->cabled && link_rates_equal(left->rate, right->rate) &&
           link_rates_equal(left->enabled, right->enabled);
}

bool topology_has_same_cabling(const struct topology *left, const struct topology *right)
{
    if (left == right)
        return true;
    bool same = left->nodes.count == right->nodes.count && left->ports.count == right->ports.count;
    for (uint32_t node = 0; same && node < left->nodes.count; node++)
        same = nodes_equal(node_at(left, node), node_at(right, node)) &&
               strcmp(node_at(left, node)->label, node_at(right, node)->label) == 0;
    for (uint32_t port = 0; same && port < left->ports.count; port++)
        same = port_at(left, port)->peer == port_at(right, port)->peer &&
               port_at(left, port)->cabled == port_at(right, port)->cabled &&
               port_at(left, port)->plane == port_at(right, port)->plane &&
               port_may_hide_link(port_at(left, port)) == port_may_hide_link(port_at(right, port));
    return same;
}

bool topology_equal(const struct topology *left, const struct topology *right)
{
    bool equal = left->nodes.count == right->nodes.count &&
                 left->ports.count == right->ports.count && left->origin == right->origin &&
                 left->basis == right->basis && strcmp(left->origin_name, right->origin_name) == 0;
    for (uint32_t node = 0; equal && node < left->nodes.count; node++)
        equal = nodes_equal(node_at(left, node), node_at(right, node));
    for (uint32_t port = 0; equal && port < left->ports.count; port++)
        equal = ports_equal(port_at(left, port), port_at(right, port));
    return equal;
}

uint32_t topology_find_node(const struct topology *topology, uint64_t guid)
{
    return index_map_get(&topology->by_guid, guid);
}

uint32_t topology_port_of(const struct topology *topology, uint32_t node, unsigned number)
{
    if (node == NO_INDEX || number < 1 || number > node_at(topology, node)->port_count)
        return NO_INDEX;
    return node_at(topology, node)->first_port + number - 1;
}

uint32_t same_port_in(const struct topology *to, const struct topology *from, uint32_t port)
{
    if (port == NO_INDEX)
        return NO_INDEX;
    const uint32_t node = topology_find_node(to, node_of_port(from, port)->guid);
    return topology_port_of(to, node, port_at(from, port)->number);
}

uint32_t topology_find_lid(const struct topology *topology, uint16_t lid)
{
    for (uint32_t port = 0; lid && port < topology->ports.count; port++)
        if (port_holds_lid(port_at(topology, port), lid))
            return port;
    return NO_INDEX;
}

bool topology_may_hide_links(const struct topology *topology)
{
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_may_hide_link(port_at(topology, port)))
            return true;
    return false;
}
