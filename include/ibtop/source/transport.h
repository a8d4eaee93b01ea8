/* The narrow interface beneath the sweep. libibumad and the demo implement it. */
#pragma once

#include <stdatomic.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"
#include "ibtop/model/topology.h"

enum { MAD_BYTES = 256, PERMISSIVE_LID = 0xffff };

struct mad_address {
    uint16_t lid;        /* PERMISSIVE_LID for a directed route, which is in the packet */
    uint16_t pkey;       /* 0 for the default partition */
    uint32_t queue_pair; /* 0 for subnet management */
    uint32_t qkey;
    uint8_t service_level;
};

enum receipt {
    RECEIPT_NONE, /* nothing came within the wait */
    RECEIPT_ANSWER,
    RECEIPT_TIMED_OUT, /* only the request's 24-byte header is valid */
};

/* Shared with the thread that discovers. */
struct discovery_progress {
    atomic_uint packets;
    atomic_bool cancelled;
    bool gently; /* sweeps are running beside it */
    uint64_t m_key;
};

/*
 * It carries packets of any management class. One thread makes all calls but `discover`.
 */
struct transport {
    void *context;
    bool (*send)(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                 nanoseconds timeout);
    enum receipt (*receive)(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait);
    /* Whether the local port can send. If not, the error says why. */
    bool (*is_ready)(void *context, struct error *error);
    /* What is reachable now, finished. It may run on a second thread, unless `skip_to` is set. */
    struct topology *(*discover)(void *context, struct discovery_progress *progress,
                                 struct error *error);
    nanoseconds (*now)(void *context);  /* monotonic */
    nanoseconds (*wall)(void *context); /* since 1970 */
    /* Only on a virtual clock, where it takes the place of sleeping. */
    void (*skip_to)(void *context, nanoseconds moment);
    void (*close)(void *context);
    uint64_t origin_guid; /* of the port where directed routes start */
    char origin_name[ORIGIN_NAME_SIZE];
};
