#include "verify.h"

#include <string.h>

#include "ibtop/model/structure.h"
#include "ibtop/source/name_map.h"
#include "walk.h"

/* A new rail starts on a free port of a leaf, or on a new leaf under a free port of a spine. */
enum { HIGHEST_WATCHED_TIER = 2 };

/* NO_INDEX unless the link is up, and its far end known. */
static uint32_t live_peer(const struct topology *topology, uint32_t port)
{
    return port_is_up(port_at(topology, port)) ? mutual_peer(topology, port) : NO_INDEX;
}

/* The port by which the way from the origin leaves the node before this one, or NO_INDEX. */
static uint32_t port_before(const struct topology *cache, uint32_t node)
{
    const uint32_t entry = topology_port_of(cache, node, node_at(cache, node)->entry);
    return entry == NO_INDEX ? NO_INDEX : live_peer(cache, entry);
}

/* The port of a switch, and those by which the way from the origin leaves each switch before it. */
static void want_port(const struct topology *cache, uint32_t port, bool *wanted)
{
    while (port != NO_INDEX && is_switch_port(cache, port) && !wanted[port]) {
        wanted[port] = true;
        port = port_before(cache, port_at(cache, port)->node);
    }
}

static void want_switch(const struct topology *cache, uint32_t node, bool *wanted)
{
    FOR_EACH_PORT (port, cache, node)
        want_port(cache, port, wanted);
}

/* A link that was not there, or an adapter that its host had not yet named, may be a rail now. */
static bool may_lead_to_rail(const struct topology *cache, uint32_t port)
{
    const uint32_t node = port_at(cache, port)->node, peer = live_peer(cache, port);
    if (!is_switch(cache, node) || !node_is_in_reach(cache, node))
        return false;
    if (peer == NO_INDEX)
        return place_of(cache, node)->tier <= HIGHEST_WATCHED_TIER;
    const struct node *far = node_of_port(cache, peer);
    return far->kind == NODE_ADAPTER && far->host_source == HOST_UNNAMED;
}

/* A link is judged against the others on its switch, so all of those are asked about. */
static bool *choose_ports(const struct topology *cache, const index_list *nodes,
                          bool identifies_adapters)
{
    bool *wanted = allocate(cache->ports.count, sizeof *wanted);
    for (size_t i = 0; i < nodes->count; i++) {
        want_switch(cache, nodes->items[i], wanted);
        FOR_EACH_PORT (port, cache, nodes->items[i])
            if (live_peer(cache, port) != NO_INDEX)
                want_switch(cache, port_at(cache, live_peer(cache, port))->node, wanted);
    }
    for (uint32_t port = 0; port < cache->ports.count; port++) {
        const uint32_t peer = live_peer(cache, port);
        if (may_lead_to_rail(cache, port))
            want_port(cache, port, wanted);
        else if (identifies_adapters && peer != NO_INDEX &&
                 node_of_port(cache, peer)->kind == NODE_ADAPTER)
            want_port(cache, port_before(cache, port_at(cache, port)->node), wanted);
    }
    return wanted;
}

/* Each wanted port has answered, and no switch is new or elsewhere. Other hosts may come and go. */
static bool switches_agree(const struct topology *cache, const bool *wanted,
                           const struct topology *found)
{
    for (uint32_t port = 0; port < cache->ports.count; port++) {
        const uint32_t seen = wanted[port] ? same_port_in(found, cache, port) : NO_INDEX;
        if (wanted[port] && (seen == NO_INDEX || port_at(found, seen)->unexplored))
            return false;
    }
    for (uint32_t seen = 0; seen < found->ports.count; seen++) {
        const uint32_t peer = port_at(found, seen)->peer;
        if (port_at(found, seen)->far_guid && !port_at(found, seen)->lacks_far_key)
            return false; /* two nodes answer with one GUID */
        if (peer == NO_INDEX || !is_switch_port(found, seen) || !is_switch_port(found, peer))
            continue;
        const uint32_t port = same_port_in(cache, found, seen);
        if (port == NO_INDEX || live_peer(cache, port) != same_port_in(cache, found, peer))
            return false;
    }
    return found->origin != NO_INDEX && same_port_in(cache, found, found->origin) == cache->origin;
}

static bool shares_address(const struct topology *topology, uint32_t index)
{
    const struct port *own = port_at(topology, index);
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const struct port *other = port_at(topology, port);
        if (other->node != own->node && port_is_up(other) &&
            (other->guid == own->guid || port_holds_lid(other, own->lid) ||
             port_holds_lid(own, other->lid)))
            return true;
    }
    return false;
}

/* It has answered under its old name and LIDs, on all its old cables and no others. */
static bool is_unchanged(const struct topology *cache, const struct topology *found,
                         const struct topology *now, uint32_t node)
{
    const uint32_t seen = topology_find_node(found, node_at(cache, node)->guid);
    if (seen == NO_INDEX || strcmp(node_at(found, seen)->name, node_at(cache, node)->name) != 0)
        return false;
    FOR_EACH_PORT (port, cache, node) {
        const uint32_t own = same_port_in(found, cache, port);
        const uint32_t peer = own == NO_INDEX ? NO_INDEX : live_peer(found, own);
        if (same_port_in(cache, found, peer) != live_peer(cache, port) ||
            port_is_up(port_at(now, port)) != (peer != NO_INDEX) ||
            port_is_up(port_at(cache, port)) != (peer != NO_INDEX))
            return false;
        if (peer != NO_INDEX && (port_at(found, own)->lid != port_at(cache, port)->lid ||
                                 shares_address(cache, port) || shares_address(found, own)))
            return false;
    }
    return true;
}

/*
 * A link that is slower than another on its switch is judged by those of the whole fabric, unless
 * that switch has more links to the same model, and none of them is faster.
 */
static bool may_be_degraded(const struct topology *now, uint32_t port)
{
    const uint32_t peer = live_peer(now, port), node = port_at(now, port)->node;
    if (peer == NO_INDEX || !is_switch(now, node) ||
        node_of_port(now, peer)->kind == NODE_AGGREGATION)
        return false;
    bool is_outrun = false, has_equal = false;
    FOR_EACH_PORT (other, now, node) {
        const uint32_t far = live_peer(now, other);
        if (other == port || far == NO_INDEX || node_of_port(now, far)->kind == NODE_AGGREGATION)
            continue;
        const bool is_like =
            node_of_port(now, far)->device_id == node_of_port(now, peer)->device_id;
        const struct link_rate own = port_at(now, port)->rate, rate = port_at(now, other)->rate;
        const bool is_faster = link_gbps(rate) > link_gbps(own);
        if (is_like && is_faster)
            return true;
        is_outrun |= is_faster;
        has_equal |= is_like && link_rates_equal(rate, own);
    }
    return is_outrun && !has_equal;
}

/* For each host, by its index. Free it. */
static uint32_t *count_rails(const struct topology *now)
{
    uint32_t *rails = allocate(now->nodes.count, sizeof *rails);
    for (uint32_t port = 0; port < now->ports.count; port++) {
        const uint32_t host = topology_host_of(now, port_at(now, port)->node);
        if (host != NO_INDEX && live_peer(now, port) != NO_INDEX)
            rails[host]++;
    }
    return rails;
}

/* A quarter of its namesakes' like adapters are in hosts with more rails: so may it be, by now. */
static bool may_lack_rail(const struct topology *now, const uint32_t *rails, uint32_t node)
{
    const struct node *own = node_at(now, node);
    const uint64_t series = node_host_series(own);
    uint32_t alike = 0, fuller = 0;
    for (uint32_t index = 0; series && index < now->nodes.count; index++) {
        const struct node *other = node_at(now, index);
        if (other->device_id != own->device_id || node_host_series(other) != series)
            continue;
        alike++;
        fuller += rails[other->host] > rails[own->host];
    }
    return fuller && 4 * fuller >= alike;
}

/* Findings that compare with the rest of the fabric must not rest on a cache. */
static bool needs_comparing(const struct topology *now, const uint32_t *rails, uint32_t node)
{
    const struct structure *structure = topology_structure(now);
    for (size_t i = 0; i < structure->shortfalls.count; i++) {
        const struct shortfall *shortfall = &structure->shortfalls.items[i];
        if (shortfall->node == node || (shortfall->trunk_count && shortfall->trunks->far == node))
            return true;
    }
    FOR_EACH_PORT (port, now, node)
        if (live_peer(now, port) != NO_INDEX &&
            (may_be_degraded(now, port) || may_be_degraded(now, live_peer(now, port))))
            return true;
    return may_lack_rail(now, rails, node);
}

static bool select_nodes(const struct sweep *sweep, const struct topology *topology,
                         index_list *nodes)
{
    const struct fabric_settings *settings = sweep->settings;
    const char *const ends[] = {settings->path_from, settings->path_to};
    return topology_select(topology, *ends ? ends : settings->nodes,
                           *ends ? COUNT_OF(ends) : settings->node_count, nodes,
                           &(struct error){0});
}

/* A switch's table is judged by following it to every LID, wherever that is now. */
static bool needs_all_routes(const struct sweep *sweep, const struct topology *cache,
                             const index_list *nodes)
{
    bool has_switch = false;
    for (size_t i = 0; i < nodes->count; i++)
        has_switch |= is_switch(cache, nodes->items[i]);
    return has_switch && sweep->settings->route_period &&
           sweep->settings->route_need != ROUTES_IN_TURN;
}

/* `now` extends the cache, so a node has one index in both. */
static bool nodes_agree(const struct sweep *sweep, const struct topology *cache,
                        const index_list *nodes, const struct topology *found,
                        const struct topology *now)
{
    index_list again = {0};
    uint32_t *rails = count_rails(now);
    bool agree = select_nodes(sweep, now, &again) && again.count == nodes->count;
    for (size_t i = 0; agree && i < nodes->count; i++)
        agree = again.items[i] == nodes->items[i] &&
                is_unchanged(cache, found, now, nodes->items[i]) &&
                !needs_comparing(now, rails, nodes->items[i]);
    free(rails);
    free(again.items);
    return agree;
}

/* Gives the answers in `found`, and returns the cache with them in it; NULL unless the switches
 * agree. */
static struct topology *ask_about(const struct sweep *sweep, struct walk_plan plan,
                                  struct topology **found)
{
    const struct topology *cache = plan.guide;
    *found = walk_subnet(sweep, &plan, &(struct error){0});
    if (!*found || !switches_agree(cache, plan.wanted, *found))
        return NULL;
    name_map_apply(sweep->settings->names, *found);
    (*found)->basis = BASIS_CACHE;
    struct topology *now = topology_merge(cache, *found);
    topology_forget_down_links(now);
    return now;
}

static struct topology *kept_if(bool holds, struct topology *now)
{
    if (!holds)
        topology_release(now);
    return holds ? now : NULL;
}

static struct topology *verify_nodes(const struct sweep *sweep, const struct topology *cache,
                                     const index_list *nodes)
{
    /* Any adapter may have been replaced by one with the GUID of theirs, which is a finding. */
    const bool identifies_adapters = sweep->settings->route_need == ROUTES_JUDGED;
    bool *wanted = choose_ports(cache, nodes, identifies_adapters);
    struct topology *found;
    struct topology *now = ask_about(
        sweep, (struct walk_plan){cache, wanted, .identifies_adapters = identifies_adapters},
        &found);
    now = kept_if(now && nodes_agree(sweep, cache, nodes, found, now), now);
    topology_release(found);
    free(wanted);
    return now;
}

struct topology *verify_cache(const struct sweep *sweep, struct topology *cache)
{
    name_map_apply(sweep->settings->names, cache);
    topology_finish(cache);
    topology_trace_routes(cache);
    index_list nodes = {0};
    struct topology *now =
        select_nodes(sweep, cache, &nodes) && !needs_all_routes(sweep, cache, &nodes)
            ? verify_nodes(sweep, cache, &nodes)
            : NULL;
    free(nodes.items);
    return now;
}

struct topology *verify_path(const struct sweep *sweep)
{
    const struct topology *cache = sweep->topology;
    bool *wanted = allocate(cache->ports.count, sizeof *wanted);
    for (uint32_t port = 0; port < cache->ports.count; port++)
        if (sweep->ports[port].on_path)
            want_switch(cache, port_at(cache, port)->node, wanted);
    struct topology *found, *now = ask_about(sweep, (struct walk_plan){cache, wanted}, &found);
    bool holds = now;
    for (uint32_t port = 0; holds && port < cache->ports.count; port++) {
        const uint32_t peer = live_peer(cache, port);
        if (sweep->ports[port].on_path)
            holds = peer != NO_INDEX && live_peer(now, port) == peer &&
                    !may_be_degraded(now, port) && !may_be_degraded(now, peer);
    }
    topology_release(found);
    free(wanted);
    return kept_if(holds, now);
}
