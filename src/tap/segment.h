/* The writing side of the shared memory. */
#pragma once

#include <stdbool.h>

#include "ibtop/tap/layout.h"

/* These three need the registry's lock. They give NULL when there is no room, and say so. */
struct tap_header *segment_open(void);
struct tap_queue *segment_add_queue(uint32_t *index);
struct tap_pair *segment_add_pair(const struct tap_pair_summary *summary, uint32_t *index);

/* NULL unless work is traced. It takes the lock itself, and only to create the segment. */
struct tap_header *segment_for_tracing(void);
/* Leaves the reason for `ibtop run` to print. */
void segment_note(enum tap_trouble trouble);
/* For when there is no segment to leave it in: prints it, once. */
void step_aside(const char *reason, const char *detail);

/* Never waits. An event without a time gets the present one. */
void segment_put_event(struct tap_header *header, enum tap_ring ring, struct tap_event event);
