/*
 * What a port is called on its switch's front panel. Models that are not known have no such names.
 *
 *     Quantum                 17        cage
 *     Quantum-2, Quantum-3    9/1       cage, port
 *     a director's blade      L16/2/20  blade, chip, port
 *
 * Each half of a split port adds /1 or /2.
 */
#pragma once

#include "ibtop/model/topology.h"

enum { PANEL_SIZE = 16, MOST_PANEL_PARTS = 4 };

/* "" for NO_INDEX, an unknown model, and a port inside the box. Returns `text`. */
const char *port_panel(char text[PANEL_SIZE], const struct topology *topology, uint32_t port);
/* Then it says nothing that a label does not. */
bool panel_is_number(const char *panel, unsigned number);
/*
 * The node's port with this name, or NO_INDEX. It also takes the spellings of NVIDIA's tools and
 * of plans, in either letter case: "sw9p1", "Port 9/1", "Blade 16_Port 2/20".
 */
uint32_t node_port_at_panel(const struct topology *topology, uint32_t node, const char *panel);
/* The numbers in such a name, whatever the model. Returns how many: 0 if it is no such name. */
size_t panel_numbers(const char *panel, unsigned numbers[MOST_PANEL_PARTS]);
/* "leaf12" of "MF0;leaf12:MQM8700/U1", which all chips of a chassis share; else the node's name. */
const char *chassis_name(char text[NAME_SIZE], const struct node *node);
/* The same port, on any chip of the chassis of this name; of planes, the first that is found. */
uint32_t topology_find_panel(const struct topology *topology, const char *chassis,
                             const char *panel);
