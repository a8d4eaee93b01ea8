/* Reads a subnet through a transport, one sweep a call, and follows its changes. */
#pragma once

#include "ibtop/model/interest.h"
#include "ibtop/model/sample.h"
#include "ibtop/source/transport.h"

struct name_map;

struct fabric_settings {
    nanoseconds timeout;        /* for one try of one request */
    nanoseconds recheck_period; /* between background discoveries; 0 for none */
    unsigned node_window;       /* requests in flight to one node */
    unsigned max_rate;          /* requests a second; 0 for no limit */
    uint8_t service_level;
    uint64_t m_key;
    bool readonly;
    bool clear_full;
    const struct name_map *names; /* may be NULL */
    const char *const *nodes;     /* --node */
    size_t node_count;
};

#define FABRIC_DEFAULTS        \
    ((struct fabric_settings){ \
        .timeout = 200 * MILLISECOND, .recheck_period = 300 * SECOND, .node_window = 4})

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

/*
 * Discovers the subnet, unless `cached` is given: then each node proves its LID before it is read.
 * The transport, the progress and what the settings point to must outlive the fabric.
 */
struct fabric *fabric_open(const struct transport *transport,
                           const struct fabric_settings *settings, const struct topology *cached,
                           struct discovery_progress *progress, struct error *error);
void fabric_close(struct fabric *fabric);
const struct topology *fabric_topology(const struct fabric *fabric);

/* Never NULL: what went wrong is in the sample. */
struct sample *fabric_sweep(struct fabric *fabric, const struct interest *interest);
/* Starts a discovery beside the next sweeps. */
void fabric_recheck(struct fabric *fabric);
bool fabric_is_rechecking(const struct fabric *fabric);

/* Whether the order covers this port. A port that is down counts if its node can be reached. */
bool clear_order_covers(const struct clear_order *order, const struct topology *topology,
                        uint32_t port);
/* "the error counters of leaf12/17", for a confirmation and the log. Returns `text`. */
const char *clear_order_describe(char *text, size_t size, const struct clear_order *order,
                                 const struct topology *topology);
const char *clear_outcome_text(enum clear_outcome outcome);
/*
 * Clears, logs to syslog, and notes it in `sample`, which must be the latest sweep's.
 * Appends a result for each port. Fails only when writes are forbidden.
 */
bool fabric_clear(struct fabric *fabric, const struct clear_order *order, struct sample *sample,
                  clear_results *results, struct error *error);
