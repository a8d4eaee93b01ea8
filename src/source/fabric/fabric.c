#include "state.h"

nanoseconds fabric_now(const struct fabric *fabric)
{
    return fabric->transport->now(fabric->transport->context);
}

bool ask(struct fabric *fabric, struct request request)
{
    return pipeline_ask(fabric->pipeline, port_at(fabric->topology, request.port)->node, request);
}

static void choose_ports(struct fabric *fabric)
{
    const struct topology *topology = fabric->topology;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        bool chosen = !fabric->chosen.count;
        for (size_t i = 0; i < fabric->chosen.count; i++)
            chosen |= fabric->chosen.items[i] == node_of_port(topology, port)->guid;
        fabric->watches[port].watched = chosen && port_at(topology, port)->cabled;
    }
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const uint32_t peer = mutual_peer(topology, port);
        fabric->watches[port].is_read =
            fabric->watches[port].watched || (peer != NO_INDEX && fabric->watches[peer].watched);
    }
}

void fabric_adopt(struct fabric *fabric, const struct topology *topology)
{
    const struct topology *before = fabric->topology;
    const size_t agents_before = fabric->agent_count;
    fabric->agent_at = reallocate(fabric->agent_at, before->ports.count, topology->ports.count,
                                  sizeof *fabric->agent_at);
    for (uint32_t port = (uint32_t)before->ports.count; port < topology->ports.count; port++) {
        fabric->agent_count += port == agent_first_port(topology, port);
        fabric->agent_at[port] = (uint32_t)fabric->agent_count - 1;
    }
    fabric->agents =
        reallocate(fabric->agents, agents_before, fabric->agent_count, sizeof *fabric->agents);
    fabric->watches = reallocate(fabric->watches, before->ports.count, topology->ports.count,
                                 sizeof *fabric->watches);
    fabric->baselines = reallocate(fabric->baselines, before->ports.count, topology->ports.count,
                                   sizeof *fabric->baselines);
    fabric->topology = topology;
    topology_release(before);
    choose_ports(fabric);
}

static bool resolve_nodes(struct fabric *fabric, struct error *error)
{
    index_list nodes = {0};
    const bool found = topology_select(fabric->topology, fabric->settings.nodes,
                                       fabric->settings.node_count, &nodes, error);
    for (size_t i = 0; i < nodes.count; i++)
        VECTOR_PUSH(&fabric->chosen, node_at(fabric->topology, nodes.items[i])->guid);
    free(nodes.items);
    choose_ports(fabric);
    return found;
}

struct fabric *fabric_open(const struct transport *transport,
                           const struct fabric_settings *settings, const struct topology *cached,
                           struct discovery_progress *progress, struct error *error)
{
    struct fabric *fabric = allocate(1, sizeof *fabric);
    fabric->transport = transport;
    fabric->settings = *settings;
    fabric->progress = progress;
    fabric->topology = topology_create();
    fabric->pipeline = pipeline_create(&(struct pipeline_settings){
        transport, settings->timeout, settings->node_window, settings->max_rate,
        &progress->cancelled, fabric, agent_prepare, agent_finish});
    progress->gently = false;
    if (transport->is_ready(transport->context, error) && recheck_first(fabric, cached, error) &&
        resolve_nodes(fabric, error))
        return fabric;
    fabric_close(fabric);
    return NULL;
}

void fabric_close(struct fabric *fabric)
{
    if (!fabric)
        return;
    recheck_stop(fabric);
    pipeline_free(fabric->pipeline);
    sample_free(fabric->spent);
    topology_release(fabric->topology);
    index_map_free(&fabric->samplers);
    free(fabric->agents);
    free(fabric->agent_at);
    free(fabric->watches);
    free(fabric->baselines);
    free(fabric->chosen.items);
    free(fabric);
}

const struct topology *fabric_topology(const struct fabric *fabric)
{
    return fabric->topology;
}
