#include "walk.h"

#include <infiniband/mad.h>
#include <inttypes.h>

#include "ibtop/base/text.h"
#include "ibtop/source/port_info.h"

/* A switch that ignores so many ports in a row is asked about no more. */
enum { MOST_LOSSES = 3 };

/* A switch is asked about one port at a time, so the steps in flight spread over the fabric. */
enum step_kind { WHO_IS_BEHIND, DESCRIPTION, SWITCH_ADDRESS, PORT_INFO, VENDOR_INFO };

struct step {
    enum step_kind kind;
    /* That of the node's ports which it concerns; NO_INDEX to ask who the origin is. */
    uint32_t port;
};

struct visit {
    struct directed_route route;
    struct port_masks masks; /* of a switch */
    uint8_t losses;
};

struct walk {
    const struct sweep *sweep;
    struct walk_plan plan;
    struct topology *found;
    VECTOR(struct visit) visits; /* for each node */
    VECTOR(struct step) steps;
    size_t next_step, in_flight;
    nanoseconds until;
};

static struct port *port_of(const struct walk *walk, uint32_t port)
{
    return &walk->found->ports.items[port];
}

static void plan_step(struct walk *walk, enum step_kind kind, uint32_t port)
{
    VECTOR_PUSH(&walk->steps, (struct step){kind, port});
}

/* To the far end of a port of the origin or of a switch. */
static struct directed_route route_through(const struct walk *walk, uint32_t port)
{
    struct directed_route route = walk->visits.items[port_of(walk, port)->node].route;
    if (port == walk->found->origin)
        route.hops = 0;
    route.exits[route.hops++] = port_of(walk, port)->number;
    return route;
}

/* Each port of an adapter has its own key, and so must be entered by its own cable. */
static struct directed_route route_to(const struct walk *walk, uint32_t port)
{
    return is_switch_port(walk->found, port) || port == walk->found->origin
               ? walk->visits.items[port_of(walk, port)->node].route
               : route_through(walk, port_of(walk, port)->peer);
}

static bool is_wanted(const struct walk *walk, uint32_t port)
{
    if (!walk->plan.guide)
        return true;
    const uint32_t known = same_port_in(walk->plan.guide, walk->found, port);
    return known != NO_INDEX && walk->plan.wanted[known];
}

/* The guide's port at the far end, if only its identity is wanted of this one; else NO_INDEX. */
static uint32_t adapter_to_identify(const struct walk *walk, uint32_t port)
{
    const struct topology *guide = walk->plan.guide;
    if (!walk->plan.identifies_adapters || port == NO_INDEX || !is_switch_port(walk->found, port))
        return NO_INDEX;
    const uint32_t known = same_port_in(guide, walk->found, port);
    const uint32_t far =
        known == NO_INDEX || walk->plan.wanted[known] ? NO_INDEX : mutual_peer(guide, known);
    return far != NO_INDEX && node_of_port(guide, far)->kind == NODE_ADAPTER ? far : NO_INDEX;
}

static void plan_ports_from(struct walk *walk, uint32_t node, unsigned number)
{
    uint32_t port = topology_port_of(walk->found, node, number);
    while (port != NO_INDEX && !is_wanted(walk, port) &&
           adapter_to_identify(walk, port) == NO_INDEX)
        port = topology_port_of(walk->found, node, ++number);
    if (port != NO_INDEX)
        plan_step(walk, PORT_INFO, port);
}

static uint32_t add_node(struct walk *walk, const struct node *node, uint64_t port_guid,
                         const struct directed_route *route)
{
    const uint32_t index = topology_add_node(walk->found, node);
    VECTOR_PUSH(&walk->visits, (struct visit){*route});
    if (node->kind != NODE_SWITCH)
        return index;
    FOR_EACH_PORT (port, walk->found, index) {
        port_of(walk, port)->guid = port_guid;
        port_of(walk, port)->unexplored = true;
    }
    plan_step(walk, SWITCH_ADDRESS, node_at(walk->found, index)->first_port);
    return index;
}

/* A port that has another cable already is another node's, with the same GUID. */
static bool join(struct walk *walk, uint32_t exit, uint32_t entry)
{
    if (entry == NO_INDEX || port_of(walk, entry)->peer != NO_INDEX ||
        port_of(walk, exit)->peer != NO_INDEX)
        return false;
    port_of(walk, exit)->peer = entry;
    port_of(walk, entry)->peer = exit;
    return true;
}

static void take_node_info(struct walk *walk, uint32_t exit, const struct directed_route *route,
                           uint8_t *info)
{
    const struct node seen = node_info_decode(info);
    const uint64_t port_guid = mad_get_field64(info, 0, IB_NODE_PORT_GUID_F);
    const unsigned number = mad_get_field(info, 0, IB_NODE_LOCAL_PORT_F);
    if (!seen.port_count || number > seen.port_count || (!number && seen.kind != NODE_SWITCH))
        return;
    const uint32_t expected = adapter_to_identify(walk, exit);
    if (expected != NO_INDEX && node_of_port(walk->plan.guide, expected)->guid == seen.guid)
        return;
    const uint32_t known = topology_find_node(walk->found, seen.guid);
    const uint32_t node = known == NO_INDEX ? add_node(walk, &seen, port_guid, route) : known;
    const uint32_t entry = topology_port_of(walk->found, node, number);
    if (exit == NO_INDEX) {
        walk->found->origin = entry;
    } else if (!join(walk, exit, entry)) {
        port_of(walk, exit)->far_guid = port_guid;
        return;
    }
    const bool on_switch = is_switch(walk->found, node);
    if (known == NO_INDEX)
        plan_step(walk, DESCRIPTION, on_switch ? node_at(walk->found, node)->first_port : entry);
    if (!on_switch) {
        port_of(walk, entry)->guid = port_guid;
        plan_step(walk, PORT_INFO, entry);
    }
}

static void take_switch_address(struct walk *walk, uint32_t node, uint8_t *info)
{
    walk->visits.items[node].masks = port_info_masks(info);
    FOR_EACH_PORT (port, walk->found, node)
        port_info_address(port_of(walk, port), info);
    plan_ports_from(walk, node, 1);
}

static void take_port_info(struct walk *walk, uint32_t index, uint8_t *info)
{
    struct port unkept = *port_of(walk, index);
    struct port *port =
        adapter_to_identify(walk, index) == NO_INDEX ? port_of(walk, index) : &unkept;
    const bool on_switch = is_switch_port(walk->found, index);
    if (!on_switch)
        port_info_address(port, info);
    port_info_decode(port, info,
                     on_switch ? walk->visits.items[port->node].masks : port_info_masks(info));
    port->unexplored = false;
    port->cabled = port_is_up(port);
    if (port->cabled && port->rate.speed == SPEED_QDR && !walk->sweep->settings->skip_vendor_info &&
        node_of_port(walk->found, index)->vendor_id == NVIDIA_VENDOR)
        plan_step(walk, VENDOR_INFO, index);
    if (port->cabled && (on_switch || index == walk->found->origin) &&
        walk->visits.items[port->node].route.hops < MOST_HOPS)
        plan_step(walk, WHO_IS_BEHIND, index);
}

static void take_data(struct walk *walk, struct step step, const struct mad_request *request,
                      uint8_t *data)
{
    switch (step.kind) {
    case WHO_IS_BEHIND:
        take_node_info(walk, step.port, request->route, data);
        break;
    case DESCRIPTION:
        node_take_description(&walk->found->nodes.items[port_of(walk, step.port)->node],
                              (const char *)data, DESCRIPTION_BYTES);
        break;
    case SWITCH_ADDRESS:
        take_switch_address(walk, port_of(walk, step.port)->node, data);
        break;
    case PORT_INFO:
        take_port_info(walk, step.port, data);
        break;
    case VENDOR_INFO:
        if (port_info_is_fdr10(data))
            port_of(walk, step.port)->rate.speed = SPEED_FDR10;
        break;
    }
}

static void ask_what_fits(struct walk *walk);

static void take_answer(void *context, const struct mad_request *request,
                        const struct mad_answer *answer)
{
    struct walk *walk = context;
    const struct step step = walk->steps.items[request->tag];
    const bool good = answer->outcome == MAD_GOOD;
    walk->in_flight--;
    atomic_fetch_add(&walk->sweep->progress->packets, 1);
    if (good)
        take_data(walk, step, request, mad_data(answer->mad));
    if (step.kind == WHO_IS_BEHIND && step.port != NO_INDEX && answer->outcome == MAD_NO_KEY) {
        port_of(walk, step.port)->lacks_far_key = true;
        port_of(walk, step.port)->far_guid = request->port_guid;
    }
    if (step.kind == PORT_INFO && is_switch_port(walk->found, step.port)) {
        const struct port *port = port_of(walk, step.port);
        struct visit *visit = &walk->visits.items[port->node];
        visit->losses = answer->outcome == MAD_LOST ? (uint8_t)(visit->losses + 1) : 0;
        if (visit->losses < MOST_LOSSES)
            plan_ports_from(walk, port->node, port->number + 1U);
    }
    ask_what_fits(walk);
}

static void ask(struct walk *walk, uint32_t index)
{
    static const struct mad_attribute *const attributes_of[] = {
        [WHO_IS_BEHIND] = &mad_node_info,
        [DESCRIPTION] = &mad_node_description,
        [SWITCH_ADDRESS] = &mad_port_info,
        [PORT_INFO] = &mad_port_info,
        [VENDOR_INFO] = &mad_vendor_port_info};
    const struct step step = walk->steps.items[index];
    struct directed_route route = {0};
    struct mad_request request = {attributes_of[step.kind],
                                  &route,
                                  .port_guid = walk->sweep->transport->origin_guid,
                                  .take = take_answer,
                                  .context = walk,
                                  .port = NO_INDEX,
                                  .tag = index,
                                  .patient = walk->plan.patient && step.kind != VENDOR_INFO};
    if (step.port != NO_INDEX) {
        const struct port *port = port_of(walk, step.port);
        const bool goes_beyond = step.kind == WHO_IS_BEHIND;
        if (goes_beyond && port->peer != NO_INDEX)
            return; /* the cable has been followed from its other end */
        route = goes_beyond ? route_through(walk, step.port) : route_to(walk, step.port);
        request.port_guid =
            goes_beyond ? keys_neighbor(walk->sweep->settings->keys, port->guid, port->number)
                        : port->guid;
        request.node = port->node;
        request.modifier = step.kind >= PORT_INFO ? port->number : 0;
    }
    walk->in_flight++;
    mad_ask(walk->sweep->scheduler, &request);
}

static void ask_what_fits(struct walk *walk)
{
    while (walk->next_step < walk->steps.count && walk->in_flight < 2 * MOST_SMPS_IN_FLIGHT &&
           (walk->until == INT64_MAX || sweep_now(walk->sweep) < walk->until))
        ask(walk, (uint32_t)walk->next_step++);
}

struct walk *walk_begin(const struct sweep *sweep, const struct walk_plan *plan)
{
    struct walk *walk = allocate(1, sizeof *walk);
    *walk = (struct walk){sweep, *plan, topology_create()};
    atomic_store(&sweep->progress->packets, 0);
    plan_step(walk, WHO_IS_BEHIND, NO_INDEX);
    return walk;
}

static bool is_at_end(const struct walk *walk)
{
    return walk->next_step == walk->steps.count && !walk->in_flight;
}

bool walk_continue(struct walk *walk, nanoseconds span)
{
    walk->until = span == INT64_MAX ? span : sweep_now(walk->sweep) + span;
    mad_limit_smps(walk->sweep->scheduler, MOST_SMPS_IN_FLIGHT);
    ask_what_fits(walk);
    mad_run(walk->sweep->scheduler);
    return is_at_end(walk);
}

/* Both ends of a link are in one state, so an end that gave no answer takes the other's. */
static void complete_link(struct walk *walk, uint32_t index)
{
    struct port *port = port_of(walk, index);
    if (port->peer == NO_INDEX)
        return;
    const struct port *far = port_of(walk, port->peer);
    port->lacks_far_key = false;
    port->far_guid = 0;
    if (!port->cabled && far->cabled) {
        port->cabled = true;
        port->unexplored = false;
        port->state = far->state;
        port->rate = far->rate;
        port->mtu = far->mtu;
        port->vl_count = far->vl_count;
    }
    if (port->rate.speed == SPEED_QDR && far->rate.speed == SPEED_FDR10)
        port->rate.speed = SPEED_FDR10;
}

static void explain_failure(const struct walk *walk, struct error *error)
{
    const struct transport *transport = walk->sweep->transport;
    const uint32_t origin = walk->found->origin;
    const struct port *port = origin == NO_INDEX ? NULL : port_of(walk, origin);
    uint64_t key;
    if (!keys_find(walk->sweep->settings->keys, MAD_CLASS_SUBNET, transport->origin_guid, &key))
        error_set(error, false,
                  "--m_key-file has no key for the local port %s, 0x%016" PRIx64
                  ": is it this subnet's file?",
                  transport->origin_name, transport->origin_guid);
    else if (port && port->far_guid)
        error_set(error, false, "--m_key-file has no key for 0x%016" PRIx64 ", which %s leads to",
                  port->far_guid, transport->origin_name);
    else if (port && port->lacks_far_key)
        error_set(error, false, "the file 'neighbors' does not say where %s leads",
                  transport->origin_name);
    else
        error_set(error, false,
                  "no node answers discovery from %s: the keys of --m_key-file may be out of date",
                  transport->origin_name);
}

struct topology *walk_end(struct walk *walk, struct error *error)
{
    struct topology *found = walk->found;
    if (is_at_end(walk) && found->nodes.count > 1) {
        for (uint32_t port = 0; port < found->ports.count; port++)
            complete_link(walk, port);
        text_format(found->origin_name, sizeof found->origin_name, "%s",
                    walk->sweep->transport->origin_name);
        topology_finish(found);
    } else {
        explain_failure(walk, error);
        topology_release(found);
        found = NULL;
    }
    free(walk->visits.items);
    free(walk->steps.items);
    free(walk);
    return found;
}

struct topology *walk_subnet(const struct sweep *sweep, const struct walk_plan *plan,
                             struct error *error)
{
    struct walk *walk = walk_begin(sweep, plan);
    walk_continue(walk, INT64_MAX);
    return walk_end(walk, error);
}
