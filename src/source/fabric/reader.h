/*
 * A reader asks the fabric for one kind of fact, and keeps what it needs for that to itself. It
 * knows no other reader: what one has to tell another goes through the sweep.
 */
#pragma once

#include "agent.h"

/* Each reader has a turn in each stage, which ends when all that they asked has landed. */
enum stage {
    STAGE_OPENED, /* once, before the first sweep */
    STAGE_BEGIN,
    /* These two are left out while the local port cannot send. */
    STAGE_CORE,   /* what every sweep reads */
    STAGE_FOLLOW, /* what that calls for */
    STAGE_END,    /* fills in the sample, and asks nothing */
    STAGE_IDLE,   /* between sweeps, when the user wants a discovery */
    STAGE_COUNT,
};

/* The greater of two needs holds. */
enum discovery_need {
    DISCOVERY_NOT_NEEDED,
    DISCOVERY_WANTED, /* after a rest, which grows while discoveries find nothing */
    DISCOVERY_SOON,   /* after the shortest rest */
    DISCOVERY_AT_ONCE,
};

/* What readers tell each other about a port. Sets of counter attributes are bit masks. */
struct port_notes {
    uint32_t wanted;  /* optional attributes that this sweep must read */
    uint32_t unread;  /* asked for in vain in this sweep, though the agent is known to have them */
    uint32_t restart; /* they may or may not have been cleared: the next reading starts afresh */
    bool chosen : 1;  /* not left out by --node, whether or not it has a cable */
    bool on_path : 1; /* packets between the ends of `ibtop path` leave by it */
    bool is_read : 1; /* it has a cable, which is chosen at one end at least */
    bool link_suspect : 1;   /* it may have changed, until PortInfo has answered */
    bool link_uncounted : 1; /* LinkDownedCounter is full, so a change would give no sign */
    bool receives : 1;       /* in its last interval */
    bool link_stopped : 1;   /* it has ceased to, and PortInfo has not answered since */
    bool link_dropped : 1, erred : 1; /* by its counters, until link quality has taken note */
};

struct client;

struct sweep {
    const struct transport *transport;
    const struct fabric_settings *settings;
    struct discovery_progress *progress;
    struct mad_scheduler *scheduler;
    struct agents *agents;
    const struct topology *topology;
    const struct topology *cached; /* while the readers open, if there is one */
    struct topology *changed;      /* takes the topology's place when the stage ends; may be NULL */
    struct port_notes *ports;
    enum discovery_need discovery_need;
    bool discovering;
    bool guess_failed; /* a reader did not open, and may after a discovery */
    bool routes_stale; /* another subnet manager has taken over */

    /* The sweep under way. */
    uint32_t number; /* from 1 */
    struct sample *sample;
    const struct interest *interest;
    const struct clear_order *order; /* NULL unless it clears */
    clear_results *results;
    /* If set, called as soon as a reading of counters has been added to the sample. */
    void (*follow)(struct client *follower, uint32_t reading, const uint64_t values[MOST_FIELDS]);
    struct client *follower;
};

/* A reader at work. It is the context of its requests. Its memory starts as zeros. */
struct client {
    struct sweep *sweep;
    void *own;
    void *ports;  /* an array, by the topology's indices */
    void *agents; /* an array, by the agents' `index_at` */
};

/* Any function may be NULL. */
struct reader {
    size_t own_size, port_size, agent_size;
    bool (*open)(struct client *client, struct error *error);
    /* The sweep has another topology. */
    void (*adopt)(struct client *client, const struct topology *before);
    void (*stages[STAGE_COUNT])(struct client *client);
    void (*close)(struct client *client);
};

static inline nanoseconds sweep_now(const struct sweep *sweep)
{
    return sweep->transport->now(sweep->transport->context);
}

static inline void sweep_needs(struct sweep *sweep, enum discovery_need need)
{
    sweep->discovery_need = LARGER(sweep->discovery_need, need);
}
