/* Orders to clear hardware counters, and their outcomes. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/model/topology.h"

/* Which hardware counters to clear. */
struct clear_order {
    uint32_t node; /* NO_INDEX for every watched node */
    uint32_t port; /* NO_INDEX for all of the node's */
    enum counter_group groups;
    bool only_full; /* just those past three quarters of their range */
};

enum clear_outcome { CLEAR_DONE, CLEAR_NO_ANSWER, CLEAR_REFUSED, CLEAR_WRONG_NODE };

struct clear_result {
    uint32_t port;
    enum clear_outcome outcome;
};

typedef VECTOR(struct clear_result) clear_results;

/* Whether the order covers this port. A port that is down counts if its node can be reached. */
bool clear_order_covers(const struct clear_order *order, const struct topology *topology,
                        uint32_t port);
/* "the error counters of leaf12/17", for a confirmation and the log. Returns `text`. */
const char *clear_order_describe(char *text, size_t size, const struct clear_order *order,
                                 const struct topology *topology);
const char *clear_outcome_text(enum clear_outcome outcome);
