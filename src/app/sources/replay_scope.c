#include "replay_scope.h"

#include "ibtop/base/text.h"

/* A node with all its cables shown was named whole, so its free ports are chosen too. */
static void keep_choice(const struct model *last, uint32_t node, bool *chosen)
{
    bool any = false, all = true;
    FOR_EACH_PORT (port, last->topology, node) {
        any |= last->facts[port].watched;
        all &= last->facts[port].watched || !port_at(last->topology, port)->cabled;
    }
    FOR_EACH_PORT (port, last->topology, node)
        chosen[port] = last->facts[port].watched || (any && all);
}

static bool choose_ports(const struct topology *topology, const word_list *names,
                         const struct model *last, bool *chosen, struct error *error)
{
    /* As in a live run, a name is looked up once: a LID or a description may change. */
    if (last && last->topology->ports.count) {
        for (uint32_t node = 0; node < last->topology->nodes.count; node++)
            keep_choice(last, node, chosen);
        return true;
    }
    index_list ports = {0};
    const bool found = !topology->nodes.count ||
                       topology_select_ports(topology, names->items, names->count, &ports, error);
    for (size_t i = 0; i < ports.count; i++)
        chosen[ports.items[i]] = true;
    free(ports.items);
    return found;
}

/* Leaves what a run with --node would have read: those nodes, and the far ends of their cables. */
static bool narrow_to_nodes(struct sample *sample, const word_list *names, const struct model *last,
                            struct error *error)
{
    const struct topology *topology = sample->topology;
    bool *chosen = allocate(topology->ports.count, sizeof *chosen);
    const bool found = choose_ports(topology, names, last, chosen, error);
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        struct port_facts *facts = &sample->facts[port];
        const uint32_t peer = mutual_peer(topology, port);
        const bool was_read = facts->watched || facts->far_end;
        facts->watched = facts->watched && chosen[port];
        facts->far_end = was_read && !facts->watched && peer != NO_INDEX && chosen[peer];
    }
    free(chosen);
    size_t kept = 0;
    for (size_t i = 0; i < sample->readings.count; i++) {
        const struct port_facts *facts = &sample->facts[sample->readings.items[i].port];
        if (facts->watched || facts->far_end)
            sample->readings.items[kept++] = sample->readings.items[i];
    }
    sample->readings.count = kept;
    return found;
}

/* Otherwise what was never read would look like a host without queue pairs, or a silent fabric. */
static void explain_absences(struct sample *sample)
{
    if (!sample->topology->nodes.count && !*sample->fabric_problem)
        text_format(sample->fabric_problem, sizeof sample->fabric_problem,
                    "the recording holds only a host's ports and queue pairs");
    if (sample->host)
        return;
    struct host_sample *host = host_sample_create();
    text_format(host->problem, sizeof host->problem,
                "the recording holds no local ports or queue pairs: 'ibtop record' stores them");
    sample->host = host;
}

bool replay_scope_apply(struct sample *sample, const word_list *nodes, const struct model *last,
                        struct error *error)
{
    explain_absences(sample);
    return !nodes->count || narrow_to_nodes(sample, nodes, last, error);
}
