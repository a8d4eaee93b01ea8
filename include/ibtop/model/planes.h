/*
 * XDR's planes. A switch is a box of four chips, and a cable is a 1x link to each. Topologies hold
 * the chips and the links; this groups them. Without planes, each node and port is a group of one.
 */
#pragma once

#include "ibtop/model/topology.h"

enum { MOST_PLANES = 4, PLANES_TEXT_SIZE = 32 };

/* Sets each port's `plane`, and the groups. topology_finish calls it. */
void topology_group_planes(struct topology *topology);

static inline struct plane_member plane_member_in(const plane_members *members, uint32_t index)
{
    return index < members->count ? members->items[index] : (struct plane_member){index, NO_INDEX};
}

/* The chip that stands for the node's box: that of the lowest plane. */
static inline uint32_t box_of(const struct topology *topology, uint32_t node)
{
    return plane_member_in(&topology->chips, node).lead;
}

/* From 1; 0 for a node that is no chip of such a box. */
static inline unsigned chip_plane(const struct topology *topology, uint32_t node)
{
    return plane_member_in(&topology->chips, node).plane;
}

/* The port that stands for this end of the cable: that of the lowest plane that is cabled. */
static inline uint32_t cable_lead(const struct topology *topology, uint32_t port)
{
    return plane_member_in(&topology->planes, port).lead;
}

#define FOR_EACH_CHIP(chip, topology, node)                          \
    for (uint32_t chip = box_of(topology, node); (chip) != NO_INDEX; \
         (chip) = plane_member_in(&(topology)->chips, chip).next)

/* The ports at this end of the cable, whether up or down. */
#define FOR_EACH_PLANE(each, topology, port)                             \
    for (uint32_t each = cable_lead(topology, port); (each) != NO_INDEX; \
         (each) = plane_member_in(&(topology)->planes, each).next)

/* On any plane. */
static inline bool cable_is_up(const struct topology *topology, uint32_t port)
{
    FOR_EACH_PLANE (each, topology, port)
        if (port_is_up(port_at(topology, each)))
            return true;
    return false;
}

/* This end as one port: in the best state of any plane, with the lanes of those that are up. */
struct port cable_end(const struct topology *topology, uint32_t port);
/* The sum over the planes that are up, which may differ in speed; NAN if none is. */
double cable_capacity_gbps(const struct topology *topology, uint32_t port);
/* The plane of a port, also of a chip's port that has no cable; else 0. */
unsigned port_plane(const struct topology *topology, uint32_t port);
/* Between two chips of an XDR switch, or to its router or aggregation node. */
bool link_is_in_box(const struct topology *topology, uint32_t port);

/* Sets of planes have bit N for plane N. */
unsigned box_planes(const struct topology *topology, uint32_t node);
/* Those that the cable should have and that are not up, as far as the boxes' chips are there. */
unsigned cable_lost_planes(const struct topology *topology, uint32_t port);
/* "plane 3", "planes 1, 2 and 4". Returns `text`. */
const char *planes_text(char text[PLANES_TEXT_SIZE], unsigned planes);

/* "leaf12" for each of its chips. Other nodes have their own label. Returns `text`. */
const char *box_label(char text[NAME_SIZE], const struct topology *topology, uint32_t node);
/* As port_label, and the same for each plane: "leaf12/17", "gpu-0142 mlx5_3". */
const char *cable_label(char text[PORT_LABEL_SIZE], const struct topology *topology, uint32_t port);
