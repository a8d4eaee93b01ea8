#include "ibtop/model/path.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/planes.h"

/* The switch beyond an active link, or NO_INDEX. */
static uint32_t switch_beyond(const struct topology *topology, uint32_t port)
{
    const struct route_step step = step_out(topology, port, 0);
    return step.fate == HOP_FORWARDED ? step.next : NO_INDEX;
}

uint8_t *distances_to(const struct topology *topology, uint32_t port)
{
    uint8_t *distances = allocate(topology->nodes.count, 1);
    memset(distances, OUT_OF_REACH, topology->nodes.count);
    const uint32_t end = port_at(topology, port)->node;
    const uint32_t first = is_switch_port(topology, port) ? end : switch_beyond(topology, port);
    distances[end] = 0;
    if (first == NO_INDEX)
        return distances;
    distances[first] = first != end;
    index_list queue = {0};
    VECTOR_PUSH(&queue, first);
    for (size_t i = 0; i < queue.count && distances[queue.items[i]] < MOST_PATH_HOPS; i++) {
        const uint32_t node = queue.items[i];
        FOR_EACH_PORT (exit, topology, node) {
            const uint32_t next = switch_beyond(topology, exit);
            if (next != NO_INDEX && distances[next] == OUT_OF_REACH) {
                distances[next] = (uint8_t)(distances[node] + 1);
                VECTOR_PUSH(&queue, next);
            }
        }
    }
    free(queue.items);
    return distances;
}

struct walk {
    const struct routes *routes;
    const struct topology *topology;
    struct path_end to;
    hop_list *hops;
    struct index_map numbers; /* by node: the number of the hops that leave it */
    index_list queue;
    uint8_t *distances; /* once an adaptive switch has needed them */
};

static void add_hop(struct walk *walk, uint32_t node, enum route_mode mode, struct route_step step)
{
    const uint32_t number = index_map_get(&walk->numbers, node);
    if (step.fate == HOP_FORWARDED) {
        const uint32_t next_number = index_map_get(&walk->numbers, step.next);
        if (next_number == NO_INDEX && number < MOST_PATH_HOPS) {
            index_map_put(&walk->numbers, step.next, number + 1);
            VECTOR_PUSH(&walk->queue, step.next);
        } else if (next_number == NO_INDEX ||
                   (next_number <= number &&
                    routes_lead_through(walk->routes, walk->topology, step, walk->to.lid, node))) {
            step.fate = HOP_LOOP;
        }
    }
    const uint32_t port =
        step.port == NO_INDEX ? node_at(walk->topology, node)->first_port : step.port;
    VECTOR_PUSH(walk->hops, (struct hop){port, (uint8_t)number, (uint8_t)mode, (uint8_t)step.fate});
}

/* The switch's own groups of ports are not read: in a tree they are those on a shortest way. */
static size_t add_candidates(struct walk *walk, uint32_t node, uint32_t except)
{
    const size_t before = walk->hops->count;
    if (!walk->distances)
        walk->distances = distances_to(walk->topology, walk->to.port);
    FOR_EACH_PORT (port, walk->topology, node) {
        const struct route_step step = step_out(walk->topology, port, walk->to.lid);
        if (port != except && step.fate <= HOP_ARRIVES &&
            walk->distances[step.next] < walk->distances[node])
            add_hop(walk, node, ROUTE_ADAPTIVE, step);
    }
    return walk->hops->count - before;
}

static void leave_switch(struct walk *walk, uint32_t node)
{
    const enum route_mode mode = routes_mode(walk->routes, node);
    const struct route_step step = routes_step(walk->routes, walk->topology, node, walk->to.lid);
    const bool has_others =
        mode == ROUTE_ADAPTIVE && step.port != NO_INDEX && add_candidates(walk, node, step.port);
    if (!has_others || step.fate != HOP_DEAD_PORT)
        add_hop(walk, node, mode, step);
}

void path_walk(const struct routes *routes, const struct topology *topology, struct path_end from,
               struct path_end to, hop_list *hops)
{
    struct walk walk = {routes, topology, to, hops};
    const uint32_t start = port_at(topology, from.port)->node;
    index_map_put(&walk.numbers, start, 1);
    if (is_switch_port(topology, from.port))
        VECTOR_PUSH(&walk.queue, start);
    else
        add_hop(&walk, start, ROUTE_STATIC, step_out(topology, from.port, to.lid));
    for (size_t i = 0; i < walk.queue.count; i++)
        leave_switch(&walk, walk.queue.items[i]);
    index_map_free(&walk.numbers);
    free(walk.queue.items);
    free(walk.distances);
}

typedef VECTOR(struct path_end) end_list;

/* In natural order of their names. */
static void add_ends(const struct topology *topology, uint32_t node, end_list *ends)
{
    FOR_EACH_PORT (port, topology, node) {
        if (!port_at(topology, port)->cabled)
            continue;
        size_t place = ends->count;
        VECTOR_PUSH(ends, (struct path_end){0});
        for (; place &&
               text_compare_natural(node_of_port(topology, ends->items[place - 1].port)->name,
                                    node_at(topology, node)->name) > 0;
             place--)
            ends->items[place] = ends->items[place - 1];
        ends->items[place] = (struct path_end){port, port_at(topology, port)->lid};
        if (is_switch_port(topology, port))
            return;
    }
}

static bool is_same_rail(const struct topology *topology, uint32_t port, uint32_t other)
{
    const char *device = node_device_name(node_of_port(topology, port));
    return *device && strcmp(device, node_device_name(node_of_port(topology, other))) == 0 &&
           (port_plane(topology, port) ||
            port_at(topology, port)->number == port_at(topology, other)->number);
}

static void add_rail(const struct topology *topology, struct rail rail, rail_list *rails)
{
    const bool same_switch =
        is_switch_port(topology, rail.from.port) &&
        port_at(topology, rail.from.port)->node == port_at(topology, rail.to.port)->node;
    if (rail.from.port != rail.to.port && !same_switch && rails->count < MOST_RAILS)
        VECTOR_PUSH(rails, rail);
}

/* The same for the chips of a box, and for the planes of an adapter's cable. */
static uint32_t group_of(const struct topology *topology, struct path_end end)
{
    return is_switch_port(topology, end.port)
               ? node_at(topology, box_of(topology, port_at(topology, end.port)->node))->first_port
               : cable_lead(topology, end.port);
}

static unsigned plane_of(const struct topology *topology, struct path_end end)
{
    return is_switch_port(topology, end.port)
               ? chip_plane(topology, port_at(topology, end.port)->node)
               : port_plane(topology, end.port);
}

/* One end of each group. */
static end_list list_groups(const struct topology *topology, const end_list *ends)
{
    end_list groups = {0};
    for (size_t i = 0; i < ends->count; i++)
        if (!i || group_of(topology, ends->items[i]) != group_of(topology, ends->items[i - 1]))
            VECTOR_PUSH(&groups, ends->items[i]);
    return groups;
}

/* Packets keep to their plane, so one that only one end has carries none. */
static void add_planes(const struct topology *topology, const end_list *from, const end_list *to,
                       struct rail groups, rail_list *rails)
{
    for (const struct path_end *start = from->items; start < from->items + from->count; start++) {
        if (group_of(topology, *start) != group_of(topology, groups.from))
            continue;
        for (const struct path_end *end = to->items; end < to->items + to->count; end++) {
            const unsigned near = plane_of(topology, *start), far = plane_of(topology, *end);
            if (group_of(topology, *end) == group_of(topology, groups.to) &&
                (near == far || !near || !far || from->count + to->count == 2))
                add_rail(topology, (struct rail){*start, *end}, rails);
        }
    }
}

/* Each cable of the side with more meets the one of its name, else the one in its place. */
static void pair_ends(const struct topology *topology, const end_list *from, const end_list *to,
                      rail_list *rails)
{
    const end_list starts = list_groups(topology, from), ends = list_groups(topology, to);
    const end_list *more = starts.count >= ends.count ? &starts : &ends;
    const end_list *fewer = more == &starts ? &ends : &starts;
    for (size_t i = 0; fewer->count && i < more->count; i++) {
        const struct path_end end = more->items[i];
        struct path_end other = fewer->items[i % fewer->count];
        for (size_t j = 0; j < fewer->count && !is_same_rail(topology, end.port, other.port); j++)
            if (is_same_rail(topology, end.port, fewer->items[j].port))
                other = fewer->items[j];
        add_planes(topology, from, to,
                   more == &starts ? (struct rail){end, other} : (struct rail){other, end}, rails);
    }
    free(starts.items);
    free(ends.items);
}

static void add_holder(const struct topology *topology, uint16_t lid, bool whole_host,
                       end_list *ends)
{
    const uint32_t port = topology_find_lid(topology, lid);
    if (port == NO_INDEX)
        return;
    const uint32_t host = topology_host_of(topology, port_at(topology, port)->node);
    if (!whole_host || host == NO_INDEX) {
        VECTOR_PUSH(ends, (struct path_end){port, lid});
        return;
    }
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        if (topology_host_of(topology, node) == host)
            add_ends(topology, node, ends);
}

void path_between(const struct topology *topology, uint16_t from, uint16_t to, bool whole_hosts,
                  rail_list *rails)
{
    end_list starts = {0}, ends = {0};
    add_holder(topology, from, whole_hosts, &starts);
    add_holder(topology, to, whole_hosts, &ends);
    pair_ends(topology, &starts, &ends, rails);
    free(starts.items);
    free(ends.items);
}

/* A LID or a port's label means one port of an adapter, and a LID one of that port's routes. */
static void narrow_ends(const struct topology *topology, const char *name, end_list *ends)
{
    uint64_t lid = 0;
    const bool is_lid = parse_unsigned(name, &lid) && lid < UNICAST_LIDS;
    for (size_t i = 0; i < ends->count; i++) {
        char label[PORT_LABEL_SIZE];
        struct path_end end = ends->items[i];
        if (is_lid && port_holds_lid(port_at(topology, end.port), (unsigned)lid))
            end.lid = (uint16_t)lid;
        else if (is_switch_port(topology, end.port) ||
                 strcmp(port_label(label, topology, end.port), name) != 0)
            continue;
        ends->items[0] = end;
        ends->count = 1;
    }
}

static bool resolve_ends(const struct topology *topology, const char *name, end_list *ends,
                         struct error *error)
{
    index_list nodes = {0};
    const bool found = topology_select(topology, &name, 1, &nodes, error);
    for (size_t i = 0; i < nodes.count && ends->count <= MOST_RAILS; i++)
        add_ends(topology, nodes.items[i], ends);
    free(nodes.items);
    narrow_ends(topology, name, ends);
    if (found && ends->count > MOST_RAILS)
        return FAIL_USAGE(error, "'%s' means more than %d ports", name, MOST_RAILS);
    return found && (ends->count || FAIL(error, "'%s' has no link", name));
}

bool path_resolve(const struct topology *topology, const char *from, const char *to,
                  rail_list *rails, struct error *error)
{
    end_list starts = {0}, ends = {0};
    const bool found =
        resolve_ends(topology, from, &starts, error) && resolve_ends(topology, to, &ends, error);
    if (found)
        pair_ends(topology, &starts, &ends, rails);
    free(starts.items);
    free(ends.items);
    return found && (rails->count || FAIL_USAGE(error, "'%s' and '%s' are the same", from, to));
}
