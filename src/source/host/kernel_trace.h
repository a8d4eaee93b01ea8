/* Exact figures for the queue pairs of hfi1 and qib, from rdmavt's tracepoints. It needs root. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/model/host_sample.h"

/* Makes a trace instance of its own, and a thread that empties it. */
struct kernel_trace *kernel_trace_open(struct error *error);
/* Leaves nothing enabled. NULL is allowed. */
void kernel_trace_close(struct kernel_trace *trace);
/* Gives figures to those of the sample's queue pairs that have had events, and have none yet. */
void kernel_trace_fill(struct kernel_trace *trace, struct host_sample *sample);
