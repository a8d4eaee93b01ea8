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
    EVENT_MODULE_CHANGE,
    EVENT_FINDING_OPEN, /* these two are in the diagnosis's log */
    EVENT_FINDING_CLOSE,
    EVENT_MANAGER_CHANGE,
    EVENT_KINDS,
};

enum urgency { URGENCY_INFO, URGENCY_NOTICE, URGENCY_WARNING, URGENCY_CRITICAL };

/* All events of one kind at one place, folded. The text is that of the latest. */
struct event {
    enum event_kind kind;
    uint32_t node;
    uint32_t port; /* NO_INDEX for a whole node */
    uint32_t repeats;
    nanoseconds first_wall, wall;
    char *text;

    /* Of a finding, which takes the place of the port in folding. */
    char finding[24]; /* its kind; "" for other events */
    uint32_t subject;
    bool is_critical;
};

struct event_log {
    VECTOR(struct event) folded; /* only grows, so an index is an identity */
    index_list latest;           /* indices of those that happened in the last interval */
    struct index_map by_place;
};

/* The log of the next interval, in which nothing has happened yet. */
struct event_log event_log_continue(const struct event_log *last);
/* Ignores the event's `repeats`, `first_wall` and `text`. */
void event_log_add(struct event_log *log, struct event event, const char *text);
/* Copies a folded event from a checkpoint. */
void event_log_restore(struct event_log *log, const struct event *folded);
void event_log_free(struct event_log *log);

const char *event_kind_name(enum event_kind kind);
enum urgency event_urgency(const struct event *event);
/* A link, node or finding came, went or changed: the order of such events tells the state. */
bool event_changes_state(const struct event *event);
