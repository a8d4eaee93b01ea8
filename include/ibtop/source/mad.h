/* Management datagrams: a request, its answer, and the bytes of both. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/model/directed_route.h"
#include "ibtop/source/transport.h"

struct mad_request;

/* One that only one reader uses can be defined in that reader's file. */
struct mad_attribute {
    uint8_t mad_class; /* for subnet management the LID-routed one, also where a route is given */
    uint16_t id;
    /* Writes what follows the key. NULL where the modifier says all. */
    void (*fill)(const struct mad_request *request, uint8_t mad[MAD_BYTES]);
    const struct attribute_info *counters; /* those that it holds, or NULL */
};

enum mad_outcome {
    MAD_GOOD,
    MAD_UNSUPPORTED,
    MAD_REFUSED,
    /* From here on, the agent has said nothing about the attribute. */
    MAD_BUSY,
    MAD_REDIRECTED,
    MAD_LOST,
    MAD_NO_KEY, /* it was not sent */
};

/* libibmad takes no const buffers, so these are not. */
struct mad_answer {
    enum mad_outcome outcome;
    uint8_t *mad; /* NULL if it was lost, or not sent */
    nanoseconds sent, at;
    bool after_loss; /* it answers a second try */
};

enum mad_priority {
    MAD_IN_TURN,
    MAD_NEXT,       /* before the node's other requests */
    MAD_BACKGROUND, /* tried once, and no run waits for it: `at` may be long after its answer */
};

struct mad_request {
    const struct mad_attribute *attribute;
    const struct directed_route *route; /* for subnet management, in place of `to`; may be NULL */
    struct mad_address to;
    uint64_t port_guid; /* whose key it needs */
    uint32_t modifier;
    uint32_t clears; /* the counters' fields to set to zero, which makes it a Set */
    uint32_t node;   /* whose queue and window it shares */

    /* It may ask for more. */
    void (*take)(void *context, const struct mad_request *request, const struct mad_answer *answer);
    /* Asked before each try, if set. On false the request is dropped, and `take` is not called. */
    bool (*is_wanted)(void *context, const struct mad_request *request);
    void *context;
    uint32_t port; /* whose agent is asked, as an index in the topology; or NO_INDEX */
    uint32_t tag;  /* the caller's own */

    uint8_t port_number; /* for an attribute that names the port in its data */
    uint8_t priority;    /* enum mad_priority */
    bool patient;        /* waits a second for its answer, however short the timeout */
};

/* All but the transaction ID. */
void mad_build(const struct mad_request *request, uint64_t key, uint8_t mad[MAD_BYTES]);
void mad_set_id(uint8_t mad[MAD_BYTES], uint32_t id);
uint32_t mad_id(const uint8_t mad[MAD_BYTES]);
enum mad_outcome mad_outcome_of(const uint8_t mad[MAD_BYTES],
                                const struct mad_attribute *attribute);
/* Where an answer that is MAD_REDIRECTED points. Its LID is 0 if that stays. */
struct mad_address mad_redirection(uint8_t mad[MAD_BYTES]);

enum { MAD_CLASS_SUBNET = 0x01, MAD_CLASS_PERFORMANCE = 0x04 };

/* The attribute's own bytes, in those two classes. */
static inline uint8_t *mad_data(uint8_t mad[MAD_BYTES])
{
    return mad + 64;
}

static inline bool mad_is_smp(const struct mad_request *request)
{
    return request->attribute->mad_class == MAD_CLASS_SUBNET;
}

static inline bool mad_was_answered(const struct mad_answer *answer)
{
    return answer->outcome < MAD_BUSY;
}
