#include "ibtop/model/bound_plan.h"

#include "ibtop/base/text.h"
#include "ibtop/model/plan.h"
#include "ibtop/model/planes.h"

enum { MOST_ADAPTERS_OF_A_HOST = 8, MOST_PORTS_OF_A_NODE = 254 };

/* A row's end, as a port of the fabric, or else of one of the absent nodes. */
struct found_end {
    uint32_t port, absent;
    uint8_t number;
};

struct found_row {
    uint32_t row;
    struct found_end ends[2];
};

struct binding {
    struct bound_plan *plan;
    const struct topology *fabric;
    struct topology *bound;
    struct node_directory directory;
    VECTOR(struct node) absent;
    struct index_map absent_by_name, numbers_by_name;
    VECTOR(struct found_row) found;
};

static const struct plan_end *end_at(const struct bound_plan *plan, uint32_t end)
{
    return end == NO_INDEX ? NULL : &plan->named->rows.items[end / 2].ends[end % 2];
}

/* Its ports are numbered as they come, since a panel's name gives no number without the model. */
static bool take_absent(struct binding *binding, const struct plan_place *place, bool leads_to_host,
                        struct found_end *end, struct error *error)
{
    const uint64_t name = name_key(place->node);
    end->absent = index_map_get(&binding->absent_by_name, name);
    VECTOR_RESERVE(&binding->absent, 1);
    if (end->absent == NO_INDEX) {
        end->absent = (uint32_t)binding->absent.count;
        index_map_put(&binding->absent_by_name, name, end->absent);
        struct node added = {.guid = STAND_IN_GUIDS + end->absent};
        node_set_name(&added, place->node, sizeof place->node);
        VECTOR_PUSH(&binding->absent, added);
    }
    struct node *node = &binding->absent.items[end->absent];
    if (!place->is_adapter && (leads_to_host || place->number > MOST_ADAPTERS_OF_A_HOST ||
                               (place->panel && !place->number)))
        node->kind = NODE_SWITCH;
    const uint64_t key =
        name * 31 + (place->number || !place->panel ? place->number : name_key(place->panel));
    if (index_map_get(&binding->numbers_by_name, key) == NO_INDEX) {
        if (node->port_count == MOST_PORTS_OF_A_NODE)
            return FAIL(error, "%s is given more ports than a node can have", place->node);
        index_map_put(&binding->numbers_by_name, key, ++node->port_count);
    }
    end->number = (uint8_t)index_map_get(&binding->numbers_by_name, key);
    return true;
}

/* Where names fit several ports, a cable between any two of them satisfies the row. */
static bool take_match(const struct topology *fabric, const index_list ports[2],
                       struct found_end ends[2])
{
    for (size_t near = 0; near < ports[0].count; near++)
        FOR_EACH_PLANE (each, fabric, ports[0].items[near]) {
            const uint32_t peer = mutual_peer(fabric, each);
            if (peer == NO_INDEX || !port_is_up(port_at(fabric, each)))
                continue;
            for (size_t far = 0; far < ports[1].count; far++)
                if (cable_lead(fabric, peer) == ports[1].items[far]) {
                    ends[0].port = each;
                    ends[1].port = peer;
                    return true;
                }
        }
    return false;
}

/* The only one, or the only one with a link; else NO_INDEX. */
static uint32_t only_port(const struct topology *fabric, const index_list *ports)
{
    uint32_t linked = NO_INDEX, count = 0;
    for (size_t i = 0; i < ports->count; i++)
        if (ports->count == 1 || cable_is_up(fabric, ports->items[i])) {
            linked = ports->items[i];
            count++;
        }
    return count == 1 ? linked : NO_INDEX;
}

/* An adapter keeps its factory's name until its host is up, so it may well be the planned one. */
static bool leads_to_unnamed(const struct topology *fabric, uint32_t port)
{
    if (port == NO_INDEX || !port_is_up(port_at(fabric, port)) ||
        port_at(fabric, port)->peer == NO_INDEX)
        return false;
    const struct node *far = node_of_port(fabric, port_at(fabric, port)->peer);
    return node_is_nameless(far) || (far->kind == NODE_ADAPTER && far->host_source == HOST_UNNAMED);
}

static bool find_ends(struct binding *binding, const struct plan_row *row, index_list ports[2],
                      struct found_end ends[2], struct error *error)
{
    const struct topology *fabric = binding->fabric;
    struct plan_place places[2];
    for (size_t i = 0; i < 2; i++) {
        places[i] = plan_place_of(&row->ends[i]);
        if (node_directory_find(&binding->directory, &places[i], &ports[i]) && !ports[i].count)
            return FAIL(error, "%s has no port '%s'", row->ends[i].device, row->ends[i].port);
    }
    if (take_match(fabric, ports, ends))
        return true;
    for (size_t i = 0; i < 2; i++)
        if (ports[i].count && (ends[i].port = only_port(fabric, &ports[i])) == NO_INDEX)
            return FAIL(error, "'%s' means several ports, and none leads to %s", places[i].node,
                        places[!i].node);
    for (size_t i = 0; i < 2; i++) {
        if (ports[i].count)
            continue;
        if (places[i].is_adapter &&
            node_directory_has_switch(&binding->directory, row->ends[i].device))
            return FAIL(error, "%s has no port '%s'", row->ends[i].device, row->ends[i].port);
        if (leads_to_unnamed(fabric, ends[!i].port))
            return FAIL(error, "the node in the place of %s has no name to know it by",
                        places[i].node);
        const bool leads_to_host =
            places[!i].is_adapter ||
            (ports[!i].count && node_of_port(fabric, ends[!i].port)->kind == NODE_ADAPTER);
        if (!take_absent(binding, &places[i], leads_to_host, &ends[i], error))
            return false;
    }
    return true;
}

static void locate(struct bound_plan *plan, uint64_t guid, uint32_t end)
{
    if (*end_at(plan, end)->location && index_map_get(&plan->located_by_guid, guid) == NO_INDEX)
        index_map_put(&plan->located_by_guid, guid, end);
}

/* Returns the port in the bound topology, or NO_INDEX. */
static uint32_t add_end(struct binding *binding, const struct found_end *end, uint32_t index)
{
    const struct topology *fabric = binding->fabric;
    const bool is_absent = end->port == NO_INDEX;
    const struct node *node =
        is_absent ? &binding->absent.items[end->absent] : node_of_port(fabric, end->port);
    uint32_t added = topology_find_node(binding->bound, node->guid);
    if (added == NO_INDEX)
        added = topology_add_node(binding->bound, node);
    const uint32_t port = topology_port_of(
        binding->bound, added, is_absent ? end->number : port_at(fabric, end->port)->number);
    if (is_absent) {
        index_map_put(&binding->plan->end_by_port, port, index);
        locate(binding->plan, node->guid, index);
    } else {
        FOR_EACH_CHIP (chip, fabric, port_at(fabric, end->port)->node)
            locate(binding->plan, node_at(fabric, chip)->guid, index);
    }
    return port;
}

/* Another plan, with GUIDs, has given the port a node that is absent too. */
static bool is_listed_absent(const struct binding *binding, uint32_t port)
{
    const uint32_t peer = port_at(binding->bound, port)->peer;
    return peer != NO_INDEX && port_at(binding->bound, peer)->node < binding->plan->whole_nodes &&
           same_port_in(binding->fabric, binding->bound, peer) == NO_INDEX;
}

static bool add_cable(struct binding *binding, const struct found_row *found, struct error *error)
{
    const struct plan_row *row = &binding->plan->named->rows.items[found->row];
    const struct found_end *ends = found->ends;
    if (ends[0].port == NO_INDEX && ends[1].port == NO_INDEX &&
        binding->absent.items[ends[0].absent].kind != NODE_SWITCH &&
        binding->absent.items[ends[1].absent].kind != NODE_SWITCH)
        return FAIL(error, "neither %s nor %s is on the fabric", row->ends[0].device,
                    row->ends[1].device);
    uint32_t ports[2];
    for (uint32_t i = 0; i < 2; i++)
        if ((ports[i] = add_end(binding, &ends[i], 2 * found->row + i)) == NO_INDEX)
            return FAIL(error, "another plan gives %s fewer ports", row->ends[i].device);
    if (port_at(binding->bound, ports[0])->peer == ports[1])
        return true;
    for (size_t i = 0; i < 2; i++) {
        if (ends[!i].port == NO_INDEX && is_listed_absent(binding, ports[i]))
            return true;
        if (port_at(binding->bound, ports[i])->cabled || ports[0] == ports[1])
            return FAIL(error, "'%s' of %s is given two different cables", row->ends[i].port,
                        row->ends[i].device);
    }
    topology_connect(binding->bound, ports[0], ports[1], (struct link_rate){0});
    return true;
}

/* In two passes, since only all rows together tell an absent node's kind and size. */
static void bind_names(struct bound_plan *plan, const struct topology *fabric)
{
    struct binding binding = {plan, fabric, topology_copy(plan->topology),
                              node_directory_of(fabric)};
    const struct plan_row *rows = plan->named->rows.items;
    struct error error;
    plan->problems = plan->named->problems;
    for (uint32_t row = 0; row < plan->named->rows.count; row++) {
        index_list ports[2] = {0};
        struct found_row found = {row, {{NO_INDEX}, {NO_INDEX}}};
        if (find_ends(&binding, &rows[row], ports, found.ends, &error))
            VECTOR_PUSH(&binding.found, found);
        else
            plan_problem(&plan->problems, &rows[row], error.text);
        free(ports[0].items);
        free(ports[1].items);
    }
    for (size_t i = 0; i < binding.found.count; i++)
        if (!add_cable(&binding, &binding.found.items[i], &error))
            plan_problem(&plan->problems, &rows[binding.found.items[i].row], error.text);
    topology_finish(binding.bound);
    topology_release(plan->topology);
    plan->topology = binding.bound;
    node_directory_free(&binding.directory);
    index_map_free(&binding.absent_by_name);
    index_map_free(&binding.numbers_by_name);
    free(binding.absent.items);
    free(binding.found.items);
}

const struct bound_plan *bound_plan_create(const struct topology *listed,
                                           const struct named_plan *named,
                                           const struct topology *fabric)
{
    struct bound_plan *plan = allocate(1, sizeof *plan);
    plan->topology = listed ? plan_bind(listed, fabric) : topology_create();
    plan->whole_nodes = (uint32_t)plan->topology->nodes.count;
    plan->named = named;
    if (named)
        bind_names(plan, fabric);
    return plan;
}

const struct bound_plan *bound_plan_hold(const struct bound_plan *plan)
{
    if (plan)
        holders_add(&plan->holders);
    return plan;
}

void bound_plan_release(const struct bound_plan *plan)
{
    if (!plan || !holders_remove(&plan->holders))
        return;
    struct bound_plan *freed = without_const(plan);
    topology_release(freed->topology);
    index_map_free(&freed->end_by_port);
    index_map_free(&freed->located_by_guid);
    free(freed);
}

const char *plan_location(const struct bound_plan *plan, uint64_t guid)
{
    const struct plan_end *end =
        plan ? end_at(plan, index_map_get(&plan->located_by_guid, guid)) : NULL;
    return end ? end->location : "";
}

const struct plan_end *plan_absent_end(const struct bound_plan *plan, uint32_t port)
{
    return end_at(plan, index_map_get(&plan->end_by_port, port));
}
