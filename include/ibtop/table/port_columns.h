/* Columns about a port, for any view whose rows have one. */
#pragma once

#include "ibtop/table/table.h"

enum port_field {
    PORT_GUID,
    PORT_NODE,
    PORT_NUMBER,
    PORT_LABEL,
    PORT_LID,
    PORT_KIND,
    PORT_STATE,
    PORT_WIDTH,
    PORT_SPEED,
    PORT_RATE, /* "4x HDR", or the state of a link that is not active */
    PORT_RATE_GBPS,
    PORT_MTU,
    PORT_VL_COUNT,
    OF_PEER = 0x100,  /* added to any of the above */
    OF_CABLE = 0x200, /* likewise: all planes as one */
};

/* The `part` of a row whose subject stands for all planes of its end of a cable. */
#define WHOLE_CABLE (UINT32_MAX - 1)

struct row cable_row(const struct scene *scene, uint32_t port);

/* The port may be NO_INDEX. */
void cell_port(struct cell *cell, const struct scene *scene, uint32_t port_index, int field);
/* For something that is about a whole node: PORT_GUID, PORT_NODE, PORT_LABEL and PORT_KIND. */
void cell_node(struct cell *cell, const struct scene *scene, uint32_t node_index, int field);

/* For rows whose subject is a port. */
void fill_port(const struct scene *scene, struct row row, int field, struct cell *cell);
void fill_panel(const struct scene *scene, struct row row, int field, struct cell *cell);
bool panel_may_contain(const struct scene *scene, const char *text);
void fill_location(const struct scene *scene, struct row row, int field, struct cell *cell);
bool location_may_contain(const struct scene *scene, const char *text);
void fill_plane(const struct scene *scene, struct row row, int unused, struct cell *cell);
uint64_t rank_port(const struct scene *scene, struct row row, int field);
uint32_t subject_as_port(const struct scene *scene, struct row row);
/* The other end, if it is read and still plugged into this port; else NO_INDEX. */
uint32_t shown_peer(const struct scene *scene, uint32_t port);

/* Appends the ports that views show, in natural order of node name and port. */
void list_ports(const struct scene *scene, row_list *rows);

/*
 * `fill` gets an enum port_field: pass fill_port and rank_port, or a function that calls cell_port
 * and NULL. Batch prints guid, node and port; the screen shows the label.
 */
/* clang-format off */
#define NODE_COLUMNS(fill, ranker) \
    {"guid", "GUID", "the node's GUID", fill, PORT_GUID, UNIT_TEXT, true, 0, 18, \
     .rank = (ranker), .is_guid = true}, \
    {"node", "NAME", "its name: from the name map, else its description", fill, PORT_NODE, \
     UNIT_TEXT, true, 0, 16, true, .rank = (ranker), .is_name = true}

#define PORT_COLUMNS(fill, ranker, title) \
    NODE_COLUMNS(fill, ranker), \
    {"port", "NUMBER", "the port's number", fill, PORT_NUMBER, UNIT_ID, true, 0, 4}, \
    {"label", title, "node and port in short, unique in the fabric", fill, PORT_LABEL, \
     UNIT_TEXT, false, 1, 16, true, .rank = (ranker), .is_name = true}

#define PEER_COLUMNS(fill, ranker, title, in_batch, priority) \
    {"peer_guid", "PEER GUID", "the GUID at the far end, or the last one while down", fill, \
     OF_PEER + PORT_GUID, UNIT_TEXT, in_batch, 0, 18, .rank = (ranker), .is_guid = true}, \
    {"peer_node", "PEER NAME", "the name at the far end", fill, OF_PEER + PORT_NODE, UNIT_TEXT, \
     in_batch, 0, 16, true, .rank = (ranker), .is_name = true}, \
    {"peer_port", "PEER NUMBER", "the port at the far end", fill, OF_PEER + PORT_NUMBER, UNIT_ID, \
     in_batch, 0, 4}, \
    {"peer_label", title, "the far end in short", fill, OF_PEER + PORT_LABEL, UNIT_TEXT, false, \
     priority, 16, true, .rank = (ranker), .is_name = true}

#define PANEL_COLUMNS(fill) \
    {"panel", "PANEL", "the port's name on the front panel, where the model is known: 9/1", fill, \
     0, UNIT_TEXT, true, 0, 8, .may_contain = panel_may_contain}, \
    {"peer_panel", "PEER PANEL", "the same at the far end", fill, OF_PEER, UNIT_TEXT, true, 0, 10, \
     .may_contain = panel_may_contain}

#define LOCATION_COLUMNS(fill) \
    {"location", "LOCATION", "the node's rack and height, from a plan", fill, 0, UNIT_TEXT, true, \
     0, 16, .may_contain = location_may_contain}, \
    {"peer_location", "PEER LOCATION", "the same at the far end", fill, OF_PEER, UNIT_TEXT, true, \
     0, 16, .may_contain = location_may_contain}

/* For rows whose subject is a port. */
#define LINK_COLUMNS(priority) \
    {"state", "STATE", "active, armed, init or down", fill_port, PORT_STATE, UNIT_TEXT, true, 0, 6}, \
    {"width", "WIDTH", "lanes in use: 4x", fill_port, PORT_WIDTH, UNIT_TEXT, true, 0, 5, \
     .rank = rank_port}, \
    {"speed", "SPEED", "the speed of a lane: HDR", fill_port, PORT_SPEED, UNIT_TEXT, true, 0, 5}, \
    {"rate", "RATE", "width and speed, or the state if not active", fill_port, PORT_RATE, \
     UNIT_TEXT, false, priority, 8, .rank = rank_port}, \
    {"rate_gbps", "MAX Gb/s", "the data rate in one direction, in Gb/s", fill_port, \
     PORT_RATE_GBPS, UNIT_GBPS, false, 0, 8}, \
    {"mtu", "MTU", "in bytes", fill_port, PORT_MTU, UNIT_ID, false, 0, 4}
/* clang-format on */
