/*
 * two_discoveries GUID2MKEY: discovers the subnet with libibnetdisc, and again with the walker,
 * which that file calls for. Prints what differs, then the numbers of nodes and linked ports.
 */
#include <stdio.h>
#include <string.h>

#include "ibtop/source/umad.h"
#include "support/fabric_defaults.h"

static struct topology *discover(const struct transport *transport, struct keys *keys,
                                 struct error *error)
{
    struct fabric_settings settings = FABRIC_DEFAULTS;
    settings.keys = keys;
    struct discovery_progress progress = {0};
    struct fabric *fabric = fabric_open(transport, &settings, NULL, &progress, error);
    struct topology *topology = fabric ? topology_copy(fabric_topology(fabric)) : NULL;
    fabric_close(fabric);
    return topology;
}

/* The two find the nodes in different orders. */
static struct topology *in_order_of(const struct topology *model, const struct topology *topology)
{
    struct topology *sorted = topology_create();
    for (uint32_t node = 0; node < model->nodes.count; node++) {
        const uint32_t own = topology_find_node(topology, node_at(model, node)->guid);
        if (own != NO_INDEX)
            topology_add_node(sorted, node_at(topology, own));
    }
    for (uint32_t index = 0; index < sorted->ports.count; index++) {
        struct port port = *port_at(topology, same_port_in(topology, sorted, index));
        port.node = port_at(sorted, index)->node;
        port.peer = same_port_in(sorted, topology, port.peer);
        sorted->ports.items[index] = port;
    }
    sorted->origin = same_port_in(sorted, topology, topology->origin);
    memcpy(sorted->origin_name, topology->origin_name, sizeof sorted->origin_name);
    return sorted;
}

static bool compare(const struct topology *library, const struct topology *walked)
{
    struct topology *sorted = in_order_of(library, walked);
    size_t linked = 0;
    for (uint32_t port = 0; port < SMALLER(library->ports.count, sorted->ports.count); port++) {
        char label[PORT_LABEL_SIZE];
        linked += port_at(sorted, port)->peer != NO_INDEX;
        if (!ports_equal(port_at(library, port), port_at(sorted, port)))
            printf("%s differs\n", port_label(label, library, port));
    }
    printf("%zu nodes, %zu linked ports\n", walked->nodes.count, linked);
    const bool equal =
        walked->nodes.count == sorted->nodes.count && topology_equal(library, sorted);
    topology_release(sorted);
    return equal;
}

int main(int argc, char **argv)
{
    if (discovery_is_asked_for(argc, argv))
        return discovery_child_main();
    struct error error = {"usage: two_discoveries GUID2MKEY, with its neighbors beside it"};
    struct keys *keys = argc == 2 ? keys_open(0, argv[1], NULL, &error) : NULL;
    const struct umad_settings settings = {.timeout = DEFAULT_TIMEOUT_MS * MILLISECOND};
    struct transport *transport =
        keys_are_per_port(keys) ? umad_transport_open(&settings, &error) : NULL;
    struct topology *library = transport ? discover(transport, NULL, &error) : NULL;
    struct topology *walked = library ? discover(transport, keys, &error) : NULL;
    if (!walked)
        complain("%s", error.text);
    const bool equal = walked && compare(library, walked);
    topology_release(walked);
    topology_release(library);
    if (transport)
        transport->close(transport->context);
    keys_free(keys);
    return !equal;
}
