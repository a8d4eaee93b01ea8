#include "ibtop/model/planes.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/panel.h"

enum { QUANTUM_3_DEVICE = 0xd2f4, FRONT_PORTS = 144 };

/* A plan has only names. */
static bool is_quantum_3(const struct node *node)
{
    return node->kind == NODE_SWITCH && (node->device_id ? node->device_id == QUANTUM_3_DEVICE
                                                         : strstr(node->name, ":Q34") != NULL);
}

/* The two chips of a Q3200 are separate switches, each with all planes of its cables. */
static unsigned plane_in_description(const struct node *node)
{
    const char *own = node_description(node);
    const bool is_chip =
        is_quantum_3(node) && fnmatch("*/U[1-4]", own, 0) == 0 && !strstr(own, ":Q32");
    return is_chip ? (unsigned)(own[strlen(own) - 1] - '0') : 0;
}

static void make_single(plane_members *members, size_t count)
{
    members->count = 0;
    for (uint32_t index = 0; index < count; index++)
        VECTOR_PUSH(members, (struct plane_member){index, NO_INDEX});
}

/* Enters it in the group with this key, which stays in the order of planes. */
static void join(plane_members *members, struct index_map *leads, uint64_t key, uint32_t index,
                 unsigned plane)
{
    struct plane_member *items = members->items;
    uint32_t lead = index_map_get(leads, key), *link = &lead;
    while (*link != NO_INDEX && items[*link].plane <= plane)
        link = &items[*link].next;
    items[index] = (struct plane_member){index, *link, (uint8_t)plane};
    *link = index;
    index_map_put(leads, key, lead);
    for (uint32_t each = lead; each != NO_INDEX; each = items[each].next)
        items[each].lead = lead;
}

static void group_chips(struct topology *topology)
{
    struct index_map leads = {0};
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        const unsigned plane = plane_in_description(node);
        char name[NAME_SIZE];
        if (plane && topology_find_node(topology, node->guid) == index)
            join(&topology->chips, &leads,
                 node->system_guid ? node->system_guid : hash_text(chassis_name(name, node)), index,
                 plane);
    }
    index_map_free(&leads);
}

static uint32_t far_box(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = mutual_peer(topology, port);
    return peer == NO_INDEX ? NO_INDEX : box_of(topology, port_at(topology, peer)->node);
}

bool link_is_in_box(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = port_at(topology, port)->peer;
    if (!topology->chips.count || peer == NO_INDEX)
        return false;
    const struct node *near = node_of_port(topology, port), *far = node_of_port(topology, peer);
    if (!is_quantum_3(near) && !is_quantum_3(far))
        return false;
    if (near->kind == NODE_AGGREGATION || far->kind == NODE_AGGREGATION)
        return true;
    return near->system_guid && near->system_guid == far->system_guid;
}

/* The plane that this end of a link shows, or 0. */
static unsigned plane_shown(const struct topology *topology, uint32_t index)
{
    const struct port *port = port_at(topology, index);
    const struct node *node = node_at(topology, port->node);
    if (!port->cabled || port->rate.lanes > 1 || link_is_in_box(topology, index))
        return 0;
    if (node->kind == NODE_SWITCH)
        return port->number <= FRONT_PORTS ? chip_plane(topology, port->node) : 0;
    const uint32_t far = far_box(topology, index);
    const bool on_one_chip =
        far != NO_INDEX && is_quantum_3(node_at(topology, far)) && !chip_plane(topology, far);
    return on_one_chip && node->port_count > 1 && node->port_count <= MOST_PLANES ? port->number
                                                                                  : 0;
}

/* The planes of a port that is split lead to two nodes, and are two cables. */
static uint64_t cable_key(const struct topology *topology, const struct index_map *leads,
                          uint32_t index)
{
    const struct port *port = port_at(topology, index);
    const uint64_t key = (uint64_t)box_of(topology, port->node) << 16 |
                         (chip_plane(topology, port->node) ? port->number : 0U) << 8;
    const uint32_t lead = index_map_get(leads, key), far = far_box(topology, index);
    const uint32_t other = lead == NO_INDEX ? NO_INDEX : far_box(topology, lead);
    return key + (far != NO_INDEX && other != NO_INDEX && far != other);
}

static void group_links(struct topology *topology)
{
    struct index_map leads = {0};
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const unsigned plane = plane_shown(topology, port);
        if (!plane)
            continue;
        const uint64_t key = cable_key(topology, &leads, port);
        const uint32_t peer = mutual_peer(topology, port);
        join(&topology->planes, &leads, key, port, plane);
        if (peer != NO_INDEX && !plane_shown(topology, peer))
            join(&topology->planes, &leads, scramble(key) + far_box(topology, port), peer, plane);
    }
    index_map_free(&leads);
}

void topology_group_planes(struct topology *topology)
{
    bool any = false;
    for (uint32_t node = 0; !any && node < topology->nodes.count; node++)
        any = is_quantum_3(node_at(topology, node));
    make_single(&topology->chips, any ? topology->nodes.count : 0);
    make_single(&topology->planes, any ? topology->ports.count : 0);
    if (any) {
        group_chips(topology);
        group_links(topology);
    }
    for (uint32_t port = 0; port < topology->ports.count; port++)
        topology->ports.items[port].plane = plane_member_in(&topology->planes, port).plane;
}

struct port cable_end(const struct topology *topology, uint32_t port)
{
    struct port end = *port_at(topology, cable_lead(topology, port));
    uint8_t up = 0, all = 0;
    FOR_EACH_PLANE (each, topology, port) {
        const struct port *plane = port_at(topology, each);
        if (plane->state > end.state ||
            (plane->state == end.state && plane->rate.speed > end.rate.speed))
            end = *plane;
        all += plane->rate.lanes;
        if (port_is_up(plane))
            up += plane->rate.lanes;
    }
    end.rate.lanes = port_is_up(&end) ? up : all;
    return end;
}

double cable_capacity_gbps(const struct topology *topology, uint32_t port)
{
    double gbps = 0;
    FOR_EACH_PLANE (each, topology, port)
        gbps += port_is_up(port_at(topology, each)) ? link_gbps(port_at(topology, each)->rate) : 0;
    return gbps > 0 ? gbps : NAN;
}

unsigned port_plane(const struct topology *topology, uint32_t port)
{
    const struct port *at = port_at(topology, port);
    return at->cabled || at->number > FRONT_PORTS ? at->plane : chip_plane(topology, at->node);
}

unsigned box_planes(const struct topology *topology, uint32_t node)
{
    unsigned planes = 0;
    FOR_EACH_CHIP (chip, topology, node)
        planes |= 1U << chip_plane(topology, chip);
    return planes & ~1U;
}

/* A chip's port that discovery got no answer about may be up. */
static unsigned planes_offered(const struct topology *topology, uint32_t index)
{
    const struct port *port = port_at(topology, index);
    if (!chip_plane(topology, port->node))
        return (2U << MOST_PLANES) - 2;
    unsigned planes = 0;
    FOR_EACH_CHIP (chip, topology, port->node) {
        const uint32_t same = topology_port_of(topology, chip, port->number);
        if (same != NO_INDEX && !port_is_up(port_at(topology, same)) &&
            !port_may_hide_link(port_at(topology, same)))
            planes |= 1U << chip_plane(topology, chip);
    }
    return planes;
}

unsigned cable_lost_planes(const struct topology *topology, uint32_t port)
{
    const uint32_t peer = mutual_peer(topology, port);
    if (!port_at(topology, port)->plane || peer == NO_INDEX)
        return 0;
    unsigned up = 0, down = 0, cabled = 0;
    FOR_EACH_PLANE (each, topology, port) {
        *(port_is_up(port_at(topology, each)) ? &up : &down) |= 1U
                                                                << port_at(topology, each)->plane;
        cabled++;
    }
    /* An adapter with fewer ports than there are planes lacks none while all those are cabled. */
    const unsigned most =
        SMALLER(node_of_port(topology, port)->port_count, node_of_port(topology, peer)->port_count);
    if (cabled >= most)
        return down;
    const unsigned absent = planes_offered(topology, port) & planes_offered(topology, peer) & ~up;
    const unsigned half = up & 6 ? 6 : 24; /* planes 1 and 2, or 3 and 4 */
    return down | (most == MOST_PLANES / 2 ? absent & half : absent);
}

const char *planes_text(char text[PLANES_TEXT_SIZE], unsigned planes)
{
    text_format(text, PLANES_TEXT_SIZE, "plane%s ", planes & (planes - 1) ? "s" : "");
    for (unsigned plane = 1; plane <= MOST_PLANES; plane++) {
        const unsigned rest = planes >> (plane + 1);
        if (planes >> plane & 1)
            text_append(text, PLANES_TEXT_SIZE, "%u%s", plane,
                        !rest               ? ""
                        : rest & (rest - 1) ? ", "
                                            : " and ");
    }
    return text;
}
