/*
 * The directed routes that SMPs take. No subnet manager mends them, so they keep clear of links and
 * switches that are in doubt, wherever there is another way. A new topology ends the doubts.
 */
#pragma once

#include "ibtop/model/directed_route.h"

struct detours {
    const struct topology *topology; /* not held */
    uint8_t *penalties;              /* for leaving by each port */
    uint8_t *entries;                /* for each node, while `traced` */
    bool any, traced;
};

void detours_adopt(struct detours *detours, const struct topology *topology);
void detours_free(struct detours *detours);
bool detours_route_to(struct detours *detours, uint32_t port, struct directed_route *route);

void detours_shun_link(struct detours *detours, uint32_t port);
/* A switch passes directed routes on in its own processor, so a silent one may not. */
void detours_shun_node(struct detours *detours, uint32_t node);
/* A packet on it was lost, or came to another node. */
void detours_shun_route(struct detours *detours, const struct directed_route *route);
