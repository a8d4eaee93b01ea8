/* The shape of the fabric, as the detectors need it. Cables that are down still count. */
#include "detection.h"

uint32_t far_end(const struct topology *topology, uint32_t port)
{
    return port_at(topology, port)->cabled ? mutual_peer(topology, port) : NO_INDEX;
}

uint32_t far_node(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = far_end(topology, port);
    return peer == NO_INDEX ? NO_INDEX : port_at(topology, peer)->node;
}

bool is_gone(const struct detection *detection, uint32_t node)
{
    return node != NO_INDEX && detection->model->node_gone[node];
}

uint32_t cable_of(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = far_end(topology, port);
    if (peer == NO_INDEX)
        return port;
    const bool on_switch = is_switch_port(topology, port);
    if (on_switch == is_switch_port(topology, peer))
        return SMALLER(port, peer);
    return on_switch ? port : peer;
}

static void survey_anew(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    free(detection->nodes);
    detection->nodes = allocate(topology->nodes.count, sizeof *detection->nodes);
    detection->cablings++;
}

static bool is_suspect(const struct detection *detection, uint32_t index)
{
    const struct port *port = port_at(detection->topology, index);
    return port->cabled && (detection->model->signs[index] & SIGN_MAY_ERR || !port_is_up(port) ||
                            port->peer == NO_INDEX);
}

static void mark_both_ends(bool *marks, const struct topology *topology, uint32_t port)
{
    marks[port] = true;
    if (port_at(topology, port)->peer != NO_INDEX)
        marks[port_at(topology, port)->peer] = true;
}

static void list_suspects(struct detection *detection)
{
    const struct topology *topology = detection->topology;
    bool *marks = allocate(topology->ports.count, sizeof *marks);
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (is_suspect(detection, port))
            mark_both_ends(marks, topology, port);
    detection->suspects.count = 0;
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (marks[port])
            VECTOR_PUSH(&detection->suspects, port);
    free(marks);
}

void survey_fabric(struct detection *detection)
{
    if (detection->recabled)
        survey_anew(detection);
    for (size_t port = 0; port < detection->topology->ports.count; port++) {
        detection->ports[port] = (struct port_notes){NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX};
    }
    for (size_t node = 0; node < detection->topology->nodes.count; node++) {
        detection->nodes[node].outage_head = detection->nodes[node].gathered_in = NO_INDEX;
        detection->nodes[node].restarts = detection->nodes[node].cut_off = false;
    }
    list_suspects(detection);
}
