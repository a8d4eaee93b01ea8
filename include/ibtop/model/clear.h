/* Orders to clear hardware counters, and their outcomes. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/model/topology.h"

enum { CLEAR_SCOPE_SIZE = 320 };

/* Which hardware counters to clear. The question, the Sets and the log all come from `ports`. */
struct clear_order {
    index_list ports; /* ascending */
    enum counter_group groups;
    bool only_full;               /* just those past three quarters of their range */
    char scope[CLEAR_SCOPE_SIZE]; /* the ports in words: "every cabled port of leaf12" */
};

enum clear_outcome { CLEAR_DONE, CLEAR_NO_ANSWER, CLEAR_REFUSED, CLEAR_WRONG_NODE };

struct clear_result {
    uint32_t port;
    enum clear_outcome outcome;
};

typedef VECTOR(struct clear_result) clear_results;

/* A cabled port with an agent to ask. One that is down counts if its node can be reached. */
bool port_can_be_cleared(const struct topology *topology, uint32_t port);
/* With a list of ports of its own, which the caller frees. */
struct clear_order clear_order_copy(const struct clear_order *order);
bool clear_order_covers(const struct clear_order *order, uint32_t port);
/* "the error counters of leaf12/17", for a confirmation and the log. Returns `text`. */
const char *clear_order_describe(char *text, size_t size, const struct clear_order *order);
const char *clear_outcome_text(enum clear_outcome outcome);
