/* Hosts with fewer rails than their namesakes. A rail that went down in this run still counts. */
#pragma once

#include "ibtop/diagnose/hosts.h"

enum { RAILS_TEXT_SIZE = 48 };

struct short_host {
    uint32_t host; /* in the cluster */
    uint32_t norm, at_norm;
    char lacks[RAILS_TEXT_SIZE]; /* "mlx5_2", or "" if its namesakes do not tell */
    bool in_doubt;               /* a port that was not explored may lead to it */
};

typedef VECTOR(struct short_host) short_host_list;

/* Replaces the list. Those that lack the same are together, in the order of their names. */
void find_short_hosts(const struct cluster *cluster, short_host_list *found);
bool lack_the_same(const struct short_host *left, const struct short_host *right);
