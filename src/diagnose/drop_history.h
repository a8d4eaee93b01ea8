/* When each link went down: the state of the detector in drops.c. */
#pragma once

#include "detection.h"

/* What one witness knows of a link's drops, back to the last pause of `flap-hold`. */
struct drops {
    uint64_t count;
    nanoseconds began_at;    /* the start of the interval with the first */
    nanoseconds after;       /* the start of the interval with the latest */
    uint64_t at[MOST_FLAPS]; /* of the latest, latest first; monotonic nanoseconds */
};

struct drop_history {
    uint32_t port;
    struct drops counted, seen; /* by LinkDownedCounter, and by the link's state */
};

typedef VECTOR(struct drop_history) drop_history_list;

struct link_memory {
    uint32_t history; /* its place in the list, from 1; or 0 */
    uint8_t settling; /* intervals for which errors are still put down to a change of link */
    bool was_up;
    bool in_outage; /* its node was cut off with a switch, and has not answered since */
};

/* What the witnesses say of a cable. Drops that are `flap-hold` old are forgotten. */
struct flaps {
    uint32_t port;  /* the witness of `count` */
    uint64_t count; /* within the window that ends at the latest */
    uint64_t total;
    nanoseconds began_at, first_at; /* of the total, and of the count */
    nanoseconds last_at;
    bool at_least; /* the total: its counter is full */
};

/* Takes in this interval's drops, and sets `settling` in the ports' notes. */
void drop_history_update(struct detection *detection);
bool is_in_outage(const struct detection *detection, uint32_t port);
struct flaps flaps_of_cable(const struct detection *detection, uint32_t cable);
void drop_history_archive(struct detection *detection, struct archive *archive);
void drop_history_free(void *histories);
