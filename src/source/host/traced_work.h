/* The work of one traced queue pair. */
#pragma once

#include "ibtop/source/traced_pairs.h"
#include "ibtop/tap/layout.h"

struct traced_request {
    nanoseconds at;
    uint64_t id, length;
    enum opcode opcode;
    bool signalled;
};

/* All zeros is a new one. */
struct traced_work {
    struct tap_work *opcodes[OPCODE_COUNT]; /* kept as the tap keeps it; NULL while unused */
    struct exact_figures figures;

    VECTOR(struct traced_request) queue; /* outstanding from `oldest` on */
    size_t oldest;
    uint64_t unseen_posts; /* at most this many unseen posts are outstanding before those */
    /* Since the last post, a queued request may have lost its completion to an unseen one. */
    bool may_have_ended;
    nanoseconds transfer_start;

    struct qp_event events[LATEST_EVENTS];
    uint64_t event_count;
};

void traced_work_add_event(struct traced_work *traced, const struct trace_event *event);
/* After a gap in the events. The next post tells how much is outstanding. */
void traced_work_forget_queue(struct traced_work *traced);
void traced_work_report(const struct traced_work *traced, struct host_sample *sample,
                        struct queue_pair *pair);
void traced_work_free(struct traced_work *traced);
