/* Looks for a text in the columns of fill_port: once for each node, and for each kind of link. */
#pragma once

#include "ibtop/table/table.h"

/* Returns, for each port, those of these fields that contain the text. Both are sets of enum
 * port_field. Free it. */
uint16_t *search_ports(const struct scene *scene, const char *text, uint32_t fields);
