/* Keeps many requests in flight across the fabric, and few to any one node. */
#pragma once

#include "packets.h"

enum { MOST_IN_FLIGHT = 128, MOST_IN_BACKGROUND = 48, MOST_SUBNET_IN_FLIGHT = 8 };

struct request {
    uint32_t port;
    uint32_t clears;  /* the fields to set to zero; none for a Get */
    uint32_t reading; /* for a Set: the sample's reading that led to it */
    uint8_t topic;
    uint8_t redirects;
    bool of_port_zero; /* asks about the switch itself */
    bool background;   /* tried once, and pipeline_run does not wait for it */
};

struct answer {
    enum verdict verdict;
    uint8_t *mad; /* unless it was lost */
    nanoseconds at;
};

struct pipeline_settings {
    const struct transport *transport;
    nanoseconds timeout;
    unsigned node_window;
    unsigned max_rate;
    const atomic_bool *cancelled;
    void *context;
    /* Called at the last moment. It returns false to drop the request. */
    bool (*prepare)(void *context, const struct request *request, uint8_t mad[MAD_BYTES],
                    struct mad_address *to);
    /* It may ask for more. */
    void (*finish)(void *context, const struct request *request, const struct answer *answer);
};

struct pipeline *pipeline_create(const struct pipeline_settings *settings);
void pipeline_free(struct pipeline *pipeline);

/* Queues a request behind the node's others. It refuses a background one when there are too many.
 */
bool pipeline_ask(struct pipeline *pipeline, uint32_t node, struct request request);
void pipeline_ask_next(struct pipeline *pipeline, uint32_t node, struct request request);
/* Serves this node, which may be NO_INDEX, before all others. */
void pipeline_prefer(struct pipeline *pipeline, uint32_t node);
/* Allows so many subnet management packets in flight. */
void pipeline_limit_subnet(struct pipeline *pipeline, unsigned window);
/* Takes the answers that have come since the last run, then sends until only background is left. */
void pipeline_run(struct pipeline *pipeline);
/* How many packets were sent since the last call. */
uint32_t pipeline_take_count(struct pipeline *pipeline);
