/* What the parts of the sweep share. */
#pragma once

#include <pthread.h>

#include "ibtop/source/fabric.h"
#include "ibtop/source/port_info.h"
#include "pipeline.h"

#define CORE_TOPICS (BIT(CORE_ATTRIBUTES) - 1)

/* What answers at one LID: a switch, or one port of an adapter. Sets of topics are bit masks. */
struct agent {
    uint32_t fields[ATTRIBUTE_COUNT]; /* that it has; none for an attribute that it lacks */
    struct mad_address redirect;      /* unless the queue pair is 0 */
    struct port_masks masks;          /* of a switch's port 0 */
    uint32_t next_probe;              /* a sweep's number */
    uint32_t next_link_check;         /* likewise */
    uint16_t heard, ever_heard;       /* in this sweep, and at all */
    uint16_t muted;                   /* unanswered: now only probed, in the background */
    uint16_t probing;
    uint8_t unanswered[ATTRIBUTE_COUNT + 2]; /* probes in a row, for each performance topic */
    uint8_t losses, link_checks_lost;        /* in a row */
    bool introduced : 1;                     /* its capabilities are known */
    bool has_masks : 1, reported_silent : 1;
    bool only_core : 1, was_displaced : 1;
    bool verified : 1; /* it is believed to hold its LID */
    /* For this sweep: */
    bool reading : 1, confirmed : 1, doubted : 1, displaced : 1;
};

/* What a port's next answer is compared with. Apart from its watch, which many loops go through. */
struct baseline {
    uint64_t last[RCV_DATA + 1]; /* errors, wait and data */
    nanoseconds data_at;
};

/* Just enough of a port's past to tell what to ask next. */
struct watch {
    float wait_rise, error_rise, discard_rise; /* in this sweep */
    uint32_t detailed_in;                      /* the last sweep that read optional attributes */
    uint16_t seen;                             /* bits of its baseline that hold something */
    uint16_t asked, answered;                  /* topics, in this sweep */
    uint16_t restart; /* attributes that may or may not have been cleared */
    uint8_t tick;
    uint8_t clear_failure; /* enum clear_outcome */
    bool has_tick : 1, watched : 1, is_read : 1, suspect_link : 1;
    bool restarts : 1; /* this sweep began with some in `restart` */
};

struct recheck {
    pthread_t thread;
    struct topology *found;
    nanoseconds ended_at, took;
    unsigned fruitless;     /* in a row */
    unsigned searches_left; /* for nodes that have fallen silent */
    atomic_bool finished;
    bool running, wanted, urgent, from_guess;
    bool awaits_rates; /* a guess is checked once the first rates are on screen */
};

struct fabric {
    const struct transport *transport;
    struct fabric_settings settings;
    struct discovery_progress *progress;
    struct pipeline *pipeline;

    const struct topology *topology;
    struct topology *draft; /* the topology with this sweep's changes, if there are any */
    struct agent *agents;   /* see agent_of */
    uint32_t *agent_at;     /* for each port */
    size_t agent_count;
    struct watch *watches;      /* for each port */
    struct baseline *baselines; /* likewise */
    VECTOR(uint64_t) chosen;    /* GUIDs from --node */
    struct index_map samplers;  /* device models known to answer PortSamplesControl */
    struct recheck recheck;
    uint32_t link_cursor;
    char problem[256]; /* with the local port */
    size_t last_readings, last_values;
    struct sample *spent; /* its memory serves the next sweep; may be NULL */

    /* The sweep under way. */
    uint32_t sweeps;
    struct sample *sample;
    const struct clear_order *order;
    bool lids_moved;
};

/* fabric.c */
nanoseconds fabric_now(const struct fabric *fabric);
/* Takes over the reference. */
void fabric_adopt(struct fabric *fabric, const struct topology *topology);
bool ask(struct fabric *fabric, struct request request);

/* agents.c: who is there, what it can do, and whether it still answers. */
bool agent_is_reachable(const struct fabric *fabric, uint32_t port);
bool agent_is_silent(const struct agent *agent);
/* The fields that a sweep takes from the attribute. */
uint32_t agent_fields_used(const struct agent *agent, enum attribute attribute);
uint32_t agent_unsupported(const struct agent *agent);
/* Asks whatever comes next: what it has, who it is, or its counters. */
void agent_visit(struct fabric *fabric, uint32_t port);
/* Its readings of this sweep are booked only if it proves its LID. */
void agent_doubt(struct fabric *fabric, uint32_t port);
void agent_probe(struct fabric *fabric, uint32_t port, unsigned topic);
bool agent_prepare(void *context, const struct request *request, uint8_t mad[MAD_BYTES],
                   struct mad_address *to);
void agent_finish(void *context, const struct request *request, const struct answer *answer);

/* readings.c */
/* Asks once a sweep, and only for what the agent has. Returns whether it asked. */
bool readings_ask(struct fabric *fabric, uint32_t port, enum attribute attribute);
void readings_take(struct fabric *fabric, const struct request *request,
                   const struct answer *answer);
void readings_drop_doubted(struct fabric *fabric);

/* details.c: optional attributes and the tick. */
void details_ask(struct fabric *fabric, const struct interest *interest);
void details_take_control(struct fabric *fabric, const struct request *request,
                          const struct answer *answer);

/* links.c: cables that go and come. */
void links_suspect(struct fabric *fabric, uint32_t port);
void links_ask(struct fabric *fabric);
void links_take(struct fabric *fabric, const struct request *request, const struct answer *answer);

/* clearing.c: the only code that sends a Set. */
/* Optional attributes that the order needs read on this port. */
uint32_t clearing_attributes(const struct fabric *fabric, uint32_t port);
void clearing_follow(struct fabric *fabric, uint32_t index, const uint64_t values[MOST_FIELDS]);
void clearing_take(struct fabric *fabric, const struct request *request,
                   const struct answer *answer);
void clearing_report(const struct fabric *fabric, clear_results *results);

/* recheck.c: discovery, at the start and in the background. */
bool recheck_first(struct fabric *fabric, const struct topology *cached, struct error *error);
/* Adopts a discovery that has ended, and starts one that is due. */
void recheck_tend(struct fabric *fabric);
void recheck_stop(struct fabric *fabric);

static inline struct agent *agent_of(const struct fabric *fabric, uint32_t port)
{
    return &fabric->agents[fabric->agent_at[port]];
}

/* The ports that share this port's agent. */
static inline uint32_t agent_first_port(const struct topology *topology, uint32_t port)
{
    const struct node *node = node_of_port(topology, port);
    return node->kind == NODE_SWITCH ? node->first_port : port;
}

static inline uint32_t agent_end_port(const struct topology *topology, uint32_t port)
{
    const struct node *node = node_of_port(topology, port);
    return node->kind == NODE_SWITCH ? node->first_port + node->port_count : port + 1;
}

#define FOR_EACH_AGENT(port, topology)                        \
    for (uint32_t port = 0; (port) < (topology)->ports.count; \
         (port) = agent_end_port(topology, port))
