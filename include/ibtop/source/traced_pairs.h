/* Turns the kernel's events, in order of time, into exact figures for each queue pair. */
#pragma once

#include "ibtop/model/host_sample.h"

/* The tracepoints' fields, in the kernel's own terms. One that an event lacks is 0. */
enum trace_field {
    TRACE_THREAD,
    TRACE_QPN,
    TRACE_ID,
    TRACE_LENGTH,
    TRACE_OPCODE, /* enum ib_wr_opcode for a post, enum ib_wc_opcode for a completion */
    TRACE_STATUS,
    TRACE_SEND_FLAGS,
    /* The send queue before a post: where the request goes, the oldest unfinished, and its size. */
    TRACE_HEAD,
    TRACE_LAST,
    TRACE_SIZE,
    TRACE_FIELDS,
};

struct trace_event {
    nanoseconds at;
    enum qp_event_kind kind;
    char device[DEVICE_NAME_SIZE];
    uint64_t fields[TRACE_FIELDS];
};

struct traced_pairs *traced_pairs_create(void);
void traced_pairs_free(struct traced_pairs *pairs);
void traced_pairs_add_event(struct traced_pairs *pairs, const struct trace_event *event);
/* The kernel dropped this many events, of whichever queue pairs. */
void traced_pairs_lose(struct traced_pairs *pairs, uint64_t count);
/* As kernel_trace_fill. It forgets the queue pairs that two samples in a row have lacked. */
void traced_pairs_fill(struct traced_pairs *pairs, struct host_sample *sample);
