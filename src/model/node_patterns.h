/* Nodes chosen by a host list, such as gpu-[001-016],leaf3, or by a pattern as in the shell. */
#pragma once

#include "ibtop/model/topology.h"

bool is_node_pattern(const char *text);
/* Appends them. Each pattern, and each name that a list gives, must match a node. */
bool list_matching_nodes(const struct topology *topology, const char *text, index_list *nodes,
                         struct error *error);
