#include "graph.h"

#include "ibtop/model/planes.h"

void node_counts_add(struct node_counts *counted, uint32_t node, uint32_t count)
{
    if (!counted->counts[node])
        VECTOR_PUSH(&counted->nodes, node);
    counted->counts[node] += count;
}

void node_counts_clear(struct node_counts *counted)
{
    FOR_EACH_NODE (node, &counted->nodes)
        counted->counts[node] = 0;
    counted->nodes.count = 0;
}

/* A cable counts once, whatever its planes, and leads from box to box. */
static void add_port(struct graph *graph, uint32_t node, uint32_t port)
{
    const struct topology *topology = graph->topology;
    const bool hides = port_may_hide_link(port_at(topology, port));
    const uint32_t peer = port_at(topology, port)->cabled ? mutual_peer(topology, port) : NO_INDEX;
    graph->places[node].unexplored |= hides;
    graph->structure->has_unexplored |= hides;
    graph->vertices[node].has_free_port |= peer == NO_INDEX && !hides;
    if (peer == NO_INDEX || !port_at(topology, peer)->cabled || cable_lead(topology, port) != port)
        return;
    const uint32_t far = box_of(topology, port_at(topology, peer)->node);
    graph->places[node].hosts += node_at(topology, far)->kind == NODE_ADAPTER;
    if (far != node && node_at(topology, far)->kind == NODE_SWITCH)
        node_counts_add(&graph->counted, far, 1);
}

static void add_switch(struct graph *graph, uint32_t node)
{
    struct vertex *vertex = &graph->vertices[node];
    node_counts_clear(&graph->counted);
    FOR_EACH_CHIP (chip, graph->topology, node)
        FOR_EACH_PORT (port, graph->topology, chip)
            add_port(graph, node, port);
    vertex->first_trunk = (uint32_t)graph->trunks.count;
    vertex->trunks = (uint32_t)graph->counted.nodes.count;
    FOR_EACH_NODE (far, &graph->counted.nodes) {
        VECTOR_PUSH(&graph->trunks, (struct trunk){far, graph->counted.counts[far]});
        vertex->cables += graph->counted.counts[far];
    }
    VECTOR_PUSH(&graph->switches, node);
}

struct graph graph_of(const struct topology *topology, struct structure *structure)
{
    const size_t nodes = topology->nodes.count;
    struct graph graph = {topology,
                          structure,
                          structure->places,
                          .vertices = allocate(nodes, sizeof *graph.vertices),
                          .is_mesh = allocate(nodes, sizeof *graph.is_mesh),
                          .counted.counts = allocate(nodes, sizeof *graph.counted.counts)};
    VECTOR_RESERVE(&graph.trunks, 1);
    for (uint32_t node = 0; node < nodes; node++)
        if (node_at(topology, node)->kind == NODE_SWITCH && box_of(topology, node) == node)
            add_switch(&graph, node);
    uint32_t *subnets = group_tiers(&graph, 0, 0);
    FOR_EACH_NODE (node, &graph.switches)
        graph.vertices[node].subnet = subnets[node];
    free(subnets);
    return graph;
}

void graph_free(struct graph *graph)
{
    free(graph->vertices);
    free(graph->trunks.items);
    free(graph->switches.items);
    free(graph->is_mesh);
    free(graph->counted.counts);
    free(graph->counted.nodes.items);
}

uint32_t cables_between(const struct graph *graph, uint32_t node, uint32_t far)
{
    FOR_EACH_TRUNK (trunk, graph, node)
        if (trunk->far == far)
            return trunk->cables;
    return 0;
}

uint32_t cables_to_tier(const struct graph *graph, uint32_t node, uint32_t tier)
{
    uint32_t cables = 0;
    FOR_EACH_TRUNK (trunk, graph, node)
        if (graph->places[trunk->far].tier == tier && !graph->places[trunk->far].is_side)
            cables += trunk->cables;
    return cables;
}

uint32_t outward_cables(const struct graph *graph, uint32_t node)
{
    const uint32_t tier = graph->places[node].tier;
    const bool counts_own = tier > 1 || graph->is_mesh[graph->vertices[node].subnet];
    return cables_to_tier(graph, node, tier + 1) +
           (counts_own ? cables_to_tier(graph, node, tier) : 0);
}

void count_common_neighbours(struct graph *graph, uint32_t node)
{
    node_counts_clear(&graph->counted);
    FOR_EACH_TRUNK (first, graph, node)
        FOR_EACH_TRUNK (second, graph, first->far)
            if (second->far != node)
                node_counts_add(&graph->counted, second->far, 1);
}

uint32_t *group_tiers(const struct graph *graph, uint32_t lowest, uint32_t highest)
{
    uint32_t *groups = allocate(graph->topology->nodes.count, sizeof *groups);
    index_list stack = {0};
    FOR_EACH_NODE (node, &graph->switches)
        groups[node] = NO_INDEX;
    FOR_EACH_NODE (first, &graph->switches) {
        VECTOR_PUSH(&stack, first);
        while (stack.count) {
            const uint32_t node = stack.items[--stack.count];
            const uint32_t tier = graph->places[node].tier;
            if (groups[node] != NO_INDEX || tier < lowest || tier > highest)
                continue;
            groups[node] = first;
            FOR_EACH_TRUNK (trunk, graph, node)
                if (!lowest || graph->places[trunk->far].tier != tier)
                    VECTOR_PUSH(&stack, trunk->far);
        }
    }
    free(stack.items);
    return groups;
}

struct norm norm_of(const index_list *nodes, const uint32_t *values)
{
    uint32_t counts[UINT8_MAX + 1] = {0};
    FOR_EACH_NODE (node, nodes)
        counts[values[node]]++;
    uint32_t value = UINT8_MAX;
    for (size_t reached = counts[value]; reached <= nodes->count / 3; reached += counts[value])
        value--;
    return (struct norm){value, counts[value]};
}
