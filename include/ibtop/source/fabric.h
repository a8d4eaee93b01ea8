/* Reads a subnet through a transport, one sweep a call, and follows its changes. */
#pragma once

#include "ibtop/model/clear.h"
#include "ibtop/model/interest.h"
#include "ibtop/model/sample.h"
#include "ibtop/source/keys.h"
#include "ibtop/source/transport.h"

struct name_map;

struct named_plan;

struct fabric_settings {
    nanoseconds timeout;        /* for one try of one request */
    nanoseconds recheck_period; /* between background discoveries; 0 for none */
    nanoseconds route_period;   /* of a pass over the forwarding tables; 0 for none */
    nanoseconds quality_period; /* of a pass over link quality; 0 for none */
    unsigned node_window;       /* requests in flight to one node */
    unsigned max_rate;          /* requests a second; 0 for no limit */
    uint8_t service_level;
    struct keys *keys; /* may be NULL */
    bool readonly;
    bool clear_full;
    bool watches_subnet;   /* its managers, and GUIDs that are held twice */
    bool skip_vendor_info; /* so FDR10 looks like QDR */
    bool cache_is_a_guess; /* check the cached topology at once, and forget what was wrong in it */
    const struct name_map *names; /* may be NULL */
    const char *const *nodes;     /* --node */
    size_t node_count;
    const struct topology
        *plan; /* these say where a node that is off the fabric belongs; or NULL */
    const struct named_plan *named_plan;
    uint64_t sweeps; /* that will be made; 0 if that is not known */
    enum route_need route_need;
    const char *path_from, *path_to; /* read only the way between these; or NULL */
    /* Optional. Another thread sets it to end `clears_lanes` in the middle of a sweep. */
    const atomic_bool *lanes_withdrawn;
};

enum { DEFAULT_TIMEOUT_MS = 200, DEFAULT_RECHECK_SECONDS = 300, DEFAULT_NODE_WINDOW = 4 };
enum { DEFAULT_ROUTE_SECONDS = 600 };
enum { DEFAULT_QUALITY_SECONDS = 300 };

/*
 * Discovers the subnet, unless `cached` is given: then each node proves its LID before it is read.
 * With --node, a guess is verified first, and a discovery follows at once if it does not hold.
 * The transport, the progress and what the settings point to must outlive the fabric.
 */
struct fabric *fabric_open(const struct transport *transport,
                           const struct fabric_settings *settings, const struct topology *cached,
                           struct discovery_progress *progress, struct error *error);
void fabric_close(struct fabric *fabric);
const struct topology *fabric_topology(const struct fabric *fabric);

/* Never NULL: what went wrong is in the sample. */
struct sample *fabric_sweep(struct fabric *fabric, const struct interest *interest);
/* Takes a sample that has served, so that the next sweep need not fault in fresh pages. */
void fabric_reuse(struct fabric *fabric, struct sample *spent);
/* Starts a discovery beside the next sweeps. */
void fabric_recheck(struct fabric *fabric);
bool fabric_is_rechecking(const struct fabric *fabric);

/*
 * A sweep that also clears, and logs that to syslog. It appends a result for each port that the
 * order covers, and fails only when writes are forbidden.
 */
struct sample *fabric_clear(struct fabric *fabric, const struct interest *interest,
                            const struct clear_order *order, clear_results *results,
                            struct error *error);
