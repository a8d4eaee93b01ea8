/* The way between two ports, as the forwarding tables give it. */
#pragma once

#include "ibtop/model/routes.h"

enum { MOST_PATH_HOPS = 63, MOST_RAILS = 255, OUT_OF_REACH = UINT8_MAX };

struct path_end {
    uint32_t port; /* any one of a switch's */
    uint16_t lid;  /* one that the port holds, or 0 */
};

struct rail {
    struct path_end from, to;
};

typedef VECTOR(struct rail) rail_list;

struct hop {
    uint32_t port;  /* that packets leave by; with HOP_UNREAD and HOP_NO_ROUTE, any of the node's */
    uint8_t number; /* from 1. The candidates of adaptive routing share one */
    uint8_t mode;   /* enum route_mode */
    uint8_t fate;   /* enum hop_fate */
};

typedef VECTOR(struct hop) hop_list;

/* Appends the hops from one end to the other, in the order of their numbers. */
void path_walk(const struct routes *routes, const struct topology *topology, struct path_end from,
               struct path_end to, hop_list *hops);

/* Appends the pairs of ports between two ends, which are anything that --node takes. */
bool path_resolve(const struct topology *topology, const char *from, const char *to,
                  rail_list *rails, struct error *error);
/* The same between the holders of two LIDs, or between all the rails of their hosts. */
void path_between(const struct topology *topology, uint16_t from, uint16_t to, bool whole_hosts,
                  rail_list *rails);

/* For each node, the fewest active links from it to this port; or OUT_OF_REACH. Free it. */
uint8_t *distances_to(const struct topology *topology, uint32_t port);

static inline bool hop_has_exit(enum hop_fate fate)
{
    return fate != HOP_UNREAD && fate != HOP_NO_ROUTE;
}
