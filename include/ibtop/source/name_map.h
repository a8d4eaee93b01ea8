/* The node name map of infiniband-diags: lines of 0xGUID "name". */
#pragma once

#include "ibtop/model/topology.h"

#define DEFAULT_NAME_MAP "/etc/rdma/ib-node-name-map"

struct name_map *name_map_load(const char *path, struct error *error);
/* Takes --host-map: "*-ib=*,ib-*=*". Makes a map if there is none. */
bool name_map_add_host_rules(struct name_map **map, const char *rules, struct error *error);
/* Both allow a NULL map. The topology must have been finished, and must be again. */
void name_map_apply(const struct name_map *map, struct topology *topology);
void name_map_free(struct name_map *map);
