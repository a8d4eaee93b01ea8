/* Keeps many requests in flight across the fabric, and few to any one node. */
#pragma once

#include "ibtop/source/keys.h"
#include "ibtop/source/mad.h"

enum { MOST_IN_FLIGHT = 128, MOST_IN_BACKGROUND = 48, MOST_SMPS_IN_FLIGHT = 8 };

struct mad_scheduler_settings {
    const struct transport *transport;
    nanoseconds timeout; /* for one try */
    unsigned node_window;
    unsigned max_rate; /* requests a second; 0 for no limit */
    const atomic_bool *cancelled;
    /* Sees each outcome before the request's own function does. May be NULL. */
    void (*observe)(void *observer, const struct mad_request *request,
                    const struct mad_answer *answer);
    void *observer;
    struct keys *keys; /* may be NULL */
};

struct mad_scheduler *mad_scheduler_create(const struct mad_scheduler_settings *settings);
void mad_scheduler_free(struct mad_scheduler *scheduler);

/*
 * Queues a copy of the request and of its route. A lost packet is sent again, a busy agent is asked
 * again, and a redirection is followed: `take` sees the request with its last address.
 * False when there is no room for another in the background.
 */
bool mad_ask(struct mad_scheduler *scheduler, const struct mad_request *request);
/* Takes the answers that have come since the last run, then sends until only background is left. */
void mad_run(struct mad_scheduler *scheduler);
/* For the background: sends what fits, and takes one answer if it comes within the wait. */
void mad_step(struct mad_scheduler *scheduler, nanoseconds wait);

/* Serves this node, which may be NO_INDEX, before all others. Call it between runs. */
void mad_prefer(struct mad_scheduler *scheduler, uint32_t node);
void mad_limit_smps(struct mad_scheduler *scheduler, unsigned in_flight);
/* How many packets were sent since the last call. */
uint32_t mad_take_count(struct mad_scheduler *scheduler);
