/* Things that happened: those of the last interval, and a folded log of the run. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/base/index_map.h"
#include "ibtop/base/memory.h"

enum event_kind {
    EVENT_ERRORS,
    EVENT_XMIT_WAIT,
    EVENT_LINK_DOWN,
    EVENT_LINK_UP,
    EVENT_RATE_CHANGE,
    EVENT_NODE_GONE,
    EVENT_NODE_BACK,
    EVENT_COUNTER_RESET,
    EVENT_COUNTER_FULL,
    EVENT_KINDS,
};

/* All events of one kind at one place, folded. The text is that of the latest. */
struct event {
    enum event_kind kind;
    uint32_t node;
    uint32_t port; /* NO_INDEX for a whole node */
    uint32_t repeats;
    nanoseconds first_wall, wall;
    char *text;
};

struct event_log {
    VECTOR(struct event) folded; /* only grows, so an index is an identity */
    index_list latest;           /* indices of those that happened in the last interval */
    struct index_map by_place;
};

/* The log of the next interval, in which nothing has happened yet. */
struct event_log event_log_continue(const struct event_log *last);
/* Takes `kind`, `node`, `port` and `wall` from the event. */
void event_log_add(struct event_log *log, struct event event, const char *text);
void event_log_free(struct event_log *log);
const char *event_kind_name(enum event_kind kind);
