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

struct trace_ledger *trace_ledger_create(void);
void trace_ledger_free(struct trace_ledger *ledger);
void trace_ledger_enter(struct trace_ledger *ledger, const struct trace_event *event);
/* The kernel dropped this many events, of whichever queue pairs. */
void trace_ledger_lose(struct trace_ledger *ledger, uint64_t count);
/* As kernel_trace_fill. It forgets the queue pairs that two samples in a row have lacked. */
void trace_ledger_fill(struct trace_ledger *ledger, struct host_sample *sample);
