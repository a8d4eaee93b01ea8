/* The rdmavt tracepoints that ibtop reads, found by name in the running kernel's formats. */
#pragma once

#include <tracefs.h>

#include "ibtop/base/error.h"
#include "ibtop/source/traced_pairs.h"

/* Fails unless the kernel has the events of posting and completing, with all their fields. */
struct rdmavt_events *rdmavt_events_find(struct error *error);
void rdmavt_events_free(struct rdmavt_events *events);
bool rdmavt_events_enable(const struct rdmavt_events *events, struct tracefs_instance *instance,
                          struct error *error);
/* Sets all but the time. False for a record of any other event. */
bool rdmavt_events_decode(const struct rdmavt_events *events, struct tep_record *record,
                          struct trace_event *event);
/* A parser for the kernel's pages of records. */
struct kbuffer *rdmavt_events_page_parser(const struct rdmavt_events *events);
