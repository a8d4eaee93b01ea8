/* The work of one traced queue pair. */
#pragma once

#include "ibtop/source/trace_ledger.h"
#include "ibtop/tap/layout.h"

struct traced_request {
    nanoseconds at;
    uint64_t id, length;
    enum opcode opcode;
    bool signalled;
};

/* All zeros is a new one. */
struct trace_account {
    struct tap_work *work[OPCODE_COUNT]; /* kept as the tap keeps it; NULL while unused */
    struct exact_figures figures;

    VECTOR(struct traced_request) queue; /* outstanding from `oldest` on */
    size_t oldest;
    uint64_t strangers; /* at most this many unseen posts are outstanding before those */
    nanoseconds transfer_start;

    struct qp_event events[LATEST_EVENTS];
    uint64_t event_count;
};

void account_enter(struct trace_account *account, const struct trace_event *event);
/* After a gap in the events. The next post tells how much is outstanding. */
void account_forget_queue(struct trace_account *account);
void account_report(const struct trace_account *account, struct host_sample *sample,
                    struct exact_figures *figures);
void account_free(struct trace_account *account);
