/* Whose packets the forwarding tables lead over a link. */
#include "detection.h"

struct crossing {
    const struct routes *routes;
    const struct topology *topology;
    const struct cluster *cluster;
    uint32_t *marks, mark;
    index_list queue;
};

static bool has_unmarked_job(const struct crossing *crossing, const struct host *host)
{
    for (size_t i = 0; i < host->jobs.count; i++)
        if (crossing->marks[host->jobs.items[i]] == NO_INDEX)
            return true;
    return false;
}

static void mark_common_jobs(struct crossing *crossing, const struct host *from,
                             const struct host *to)
{
    for (size_t i = 0; from && from != to && i < from->jobs.count; i++)
        for (size_t j = 0; j < to->jobs.count; j++)
            if (from->jobs.items[i] == to->jobs.items[j])
                crossing->marks[to->jobs.items[j]] =
                    SMALLER(crossing->marks[to->jobs.items[j]], crossing->mark);
}

static bool surely_sends(const struct crossing *crossing, uint32_t port, unsigned lid)
{
    const struct port *exit = port_at(crossing->topology, port);
    return routes_send(crossing->routes, exit, lid) &&
           routes_mode(crossing->routes, exit->node) != ROUTE_ADAPTIVE;
}

/* Follows the routes to one LID upstream, to every host whose packets come this way. */
static void mark_senders(struct crossing *crossing, uint32_t start, const struct host *to,
                         unsigned lid)
{
    crossing->queue.count = 0;
    VECTOR_PUSH(&crossing->queue, start);
    for (size_t next = 0; next < crossing->queue.count && has_unmarked_job(crossing, to); next++) {
        const uint32_t node = crossing->queue.items[next];
        FOR_EACH_PORT (port, crossing->topology, node) {
            const uint32_t peer = far_end(crossing->topology, port);
            if (peer == NO_INDEX || !port_is_up(port_at(crossing->topology, port)))
                continue;
            const uint32_t far = port_at(crossing->topology, peer)->node;
            if (far != start && surely_sends(crossing, peer, lid))
                VECTOR_PUSH(&crossing->queue, far);
            else
                mark_common_jobs(crossing, cluster_host(crossing->cluster, far), to);
        }
    }
}

void mark_crossing_jobs(const struct diagnosis *diagnosis, uint32_t port, uint32_t *marks,
                        uint32_t mark)
{
    const struct topology *topology = diagnosis->model->topology;
    struct crossing crossing = {diagnosis->model->routes, topology, &diagnosis->cluster,
                                .mark = mark};
    crossing.marks = marks;
    const uint32_t node = port_at(topology, port)->node;
    index_list lids = {0};
    if (routes_mode(crossing.routes, node) != ROUTE_ADAPTIVE)
        list_lids_out_of(diagnosis->model, port, &lids);
    for (size_t i = 0; i < lids.count; i++) {
        const uint32_t rail = host_port_with_lid(diagnosis->model->order, lids.items[i]);
        const struct host *host =
            rail == NO_INDEX ? NULL : cluster_host(crossing.cluster, port_at(topology, rail)->node);
        if (host)
            mark_senders(&crossing, node, host, lids.items[i]);
    }
    free(lids.items);
    free(crossing.queue.items);
}

bool routes_are_exact(const struct model *model)
{
    const struct routes *routes = model->routes;
    if (!routes || !routes->read_at)
        return false;
    for (size_t table = 0; table < routes->tables.count; table++) {
        const struct route_table *at = &routes->tables.items[table];
        if (at->mode == ROUTE_ADAPTIVE ||
            (!model->node_gone[at->node] && !routes_are_whole(routes, at->node)))
            return false;
    }
    return true;
}

void list_lids_out_of(const struct model *model, uint32_t port, index_list *lids)
{
    const struct port *exit = port_at(model->topology, port);
    for (unsigned number = 0; number < ROUTE_BLOCKS; number++) {
        const struct lft_block *entries = routes_entries(model->routes, exit->node, number);
        for (unsigned i = 0; entries && i < LIDS_PER_BLOCK; i++)
            if (entries->exits[i] == exit->number)
                VECTOR_PUSH(lids, number * LIDS_PER_BLOCK + i);
    }
}

/* Hosts of different jobs have nothing to say to each other. One without a job may serve all. */
static bool may_talk(const struct host *from, const struct host *to)
{
    if (!from || !to || !from->jobs.count || !to->jobs.count)
        return true;
    for (size_t i = 0; i < from->jobs.count; i++)
        for (size_t j = 0; j < to->jobs.count; j++)
            if (from->jobs.items[i] == to->jobs.items[j])
                return true;
    return false;
}

bool reaches_root(const struct detection *detection, uint32_t sender, uint32_t exit,
                  const index_list *lids)
{
    const struct topology *topology = detection->topology;
    const struct routes *routes = detection->model->routes;
    const struct port *from = port_at(topology, sender);
    const uint32_t root = detection->ports[exit].root;
    if (!may_talk(cluster_host(detection->cluster, from->node),
                  cluster_host(detection->cluster, far_node(topology, root))))
        return false;
    for (size_t i = 0; i < lids->count; i++) {
        const unsigned lid = lids->items[i];
        if (is_switch(topology, from->node) && !routes_send(routes, from, lid))
            continue;
        uint32_t port = exit;
        while (port != root && routes_send(routes, port_at(topology, port), lid))
            port = detection->ports[port].parent;
        if (port == root)
            return true;
    }
    return false;
}

struct exit_set exits_after(const struct model *model, uint32_t sender)
{
    const struct routes *routes = model->routes;
    const struct port *port = port_at(model->topology, sender);
    const uint32_t next = far_node(model->topology, sender);
    struct exit_set exits = {0};
    exits.is_known = routes_mode(routes, port->node) != ROUTE_ADAPTIVE &&
                     routes_mode(routes, next) != ROUTE_ADAPTIVE &&
                     routes_are_whole(routes, port->node) && routes_are_whole(routes, next);
    bool any = false;
    for (unsigned number = 0; exits.is_known && number < ROUTE_BLOCKS; number++) {
        const struct lft_block *here = routes_entries(routes, port->node, number);
        const struct lft_block *there = routes_entries(routes, next, number);
        for (unsigned i = 0; here && there && i < LIDS_PER_BLOCK; i++)
            if (here->exits[i] == port->number)
                any = exits.has[there->exits[i]] = true;
    }
    /* A port that waits has traffic, so a table that sends it none is out of date. */
    exits.is_known = any;
    return exits;
}
