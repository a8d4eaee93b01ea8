/* Takes the place of rdmavt_*.c in a build with TRACEFS=no. There is never a trace to work on. */
#include "kernel_trace.h"

struct kernel_trace *kernel_trace_open(struct error *error)
{
    error_set(error, false, "this ibtop was built without libtracefs, which --kernel-trace needs");
    return NULL;
}

void kernel_trace_close(struct kernel_trace *trace)
{
    (void)trace;
}

void kernel_trace_fill(struct kernel_trace *trace, struct host_sample *sample)
{
    (void)trace;
    (void)sample;
}
