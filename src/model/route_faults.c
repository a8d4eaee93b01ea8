/* Walks from every host to every other. An entry that no such walk uses may hold anything. */
#include <string.h>

#include "ibtop/model/path.h"

/* Where a switch's packets end, if not at a fault that has a place in the list. */
enum { NOT_WALKED = -1, ON_THE_WALK = -2, NO_FAULT = -3 };

struct search {
    const struct routes *routes;
    const struct topology *topology;
    route_faults *faults;
    size_t most;
    uint32_t *hosts;   /* for each table: the hosts' ports on its switch */
    int32_t *outcomes; /* likewise, for the present LID */
    index_list walked;
};

static bool is_linked_host(const struct topology *topology, uint32_t port)
{
    return node_of_port(topology, port)->kind == NODE_ADAPTER && port_at(topology, port)->lid &&
           step_out(topology, port, 0).fate == HOP_FORWARDED;
}

/* An adapter's planes can share a LID. One that is down has no route, and is its own finding. */
static bool lacks_a_plane(const struct topology *topology, uint32_t port)
{
    FOR_EACH_PORT (other, topology, port_at(topology, port)->node)
        if (port_at(topology, other)->lid == port_at(topology, port)->lid &&
            port_at(topology, other)->plane && port_at(topology, other)->state != LINK_ACTIVE)
            return true;
    return false;
}

static uint32_t table_beyond(const struct search *search, uint32_t port)
{
    return routes_table_of(search->routes, step_out(search->topology, port, 0).next);
}

static int32_t add_fault(struct search *search, uint32_t node, unsigned lid, enum hop_fate fate)
{
    /* Adaptive routing leaves a dead port by itself. */
    if (fate < HOP_NO_ROUTE || search->faults->count >= search->most ||
        (fate == HOP_DEAD_PORT && routes_mode(search->routes, node) == ROUTE_ADAPTIVE))
        return NO_FAULT;
    const uint8_t exit = routes_step(search->routes, search->topology, node, lid).exit;
    VECTOR_PUSH(search->faults, (struct route_fault){node, 0, (uint16_t)lid, (uint8_t)fate, exit});
    return (int32_t)search->faults->count - 1;
}

/* Of the switches in a loop, the one at fault sends packets furthest away from their goal. */
static uint32_t culprit_in_loop(const struct search *search, uint32_t member, uint32_t goal,
                                unsigned lid)
{
    uint8_t *distances = distances_to(search->topology, goal);
    uint32_t culprit = member, node = member;
    int worst = INT32_MIN;
    do {
        const uint32_t next = routes_step(search->routes, search->topology, node, lid).next;
        const int detour = distances[next] - distances[node];
        if (detour > worst || (detour == worst && node < culprit)) {
            worst = detour;
            culprit = node;
        }
        node = next;
    } while (node != member);
    free(distances);
    return culprit;
}

static int32_t walk_from(struct search *search, uint32_t table, uint32_t goal, unsigned lid)
{
    int32_t outcome = search->outcomes[table];
    search->walked.count = 0;
    while (outcome == NOT_WALKED) {
        const uint32_t node = search->routes->tables.items[table].node;
        const struct route_step step = routes_step(search->routes, search->topology, node, lid);
        search->outcomes[table] = ON_THE_WALK;
        VECTOR_PUSH(&search->walked, table);
        table = routes_table_of(search->routes, step.next);
        if (step.fate != HOP_FORWARDED || table == NO_INDEX)
            outcome = add_fault(search, node, lid, step.fate);
        else if (search->outcomes[table] == ON_THE_WALK)
            outcome =
                add_fault(search, culprit_in_loop(search, step.next, goal, lid), lid, HOP_LOOP);
        else
            outcome = search->outcomes[table];
    }
    for (size_t i = 0; i < search->walked.count; i++)
        search->outcomes[search->walked.items[i]] = outcome;
    return outcome;
}

static void walk_to(struct search *search, uint32_t goal, unsigned lid)
{
    const size_t tables = search->routes->tables.count;
    const uint32_t own = table_beyond(search, goal);
    for (size_t table = 0; table < tables; table++)
        search->outcomes[table] = NOT_WALKED;
    for (uint32_t table = 0; table < tables; table++) {
        const uint32_t sources = search->hosts[table] - (table == own);
        const int32_t outcome = sources ? walk_from(search, table, goal, lid) : NO_FAULT;
        if (outcome >= 0)
            search->faults->items[outcome].sources += sources;
    }
}

void routes_find_faults(const struct routes *routes, const struct topology *topology,
                        unsigned number, route_faults *faults)
{
    struct search search = {routes,
                            topology,
                            faults,
                            faults->count + MOST_FAULTS_IN_BLOCK,
                            allocate(routes->tables.count, sizeof *search.hosts),
                            allocate(routes->tables.count, sizeof *search.outcomes)};
    const unsigned first = number * LIDS_PER_BLOCK;
    uint32_t goals[LIDS_PER_BLOCK];
    memset(goals, UINT8_MAX, sizeof goals);
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        if (!is_linked_host(topology, port))
            continue;
        const struct port *host = port_at(topology, port);
        if (table_beyond(&search, port) != NO_INDEX)
            search.hosts[table_beyond(&search, port)]++;
        for (unsigned lid = LARGER(host->lid, first);
             lid < first + LIDS_PER_BLOCK && port_holds_lid(host, lid); lid++)
            goals[lid - first] = port;
    }
    for (unsigned i = 0; i < LIDS_PER_BLOCK; i++)
        if (goals[i] != NO_INDEX && !lacks_a_plane(topology, goals[i]))
            walk_to(&search, goals[i], first + i);
    free(search.hosts);
    free(search.outcomes);
    free(search.walked.items);
}
