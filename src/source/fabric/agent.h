/*
 * What answers at one LID: a switch, or one port of an adapter. This layer, beneath the readers,
 * knows how to address it, whether it still holds its LID, and whether it answers.
 */
#pragma once

#include "detours.h"
#include "ibtop/source/fabric.h"
#include "ibtop/source/mad_attributes.h"
#include "ibtop/source/mad_scheduler.h"

/* A slow agent's answer is dated to within a second, which must be little between two readings. */
#define SLOW_REST (10 * SECOND)

enum agent_state {
    AGENT_ANSWERING,
    AGENT_PACED,   /* it answers in time but is under strain, so most sweeps leave it out */
    AGENT_OVERDUE, /* a sweep got no counters from it, and a patient probe will tell why */
    AGENT_SLOW,    /* it answers after the timeout, so it is read in the background */
    AGENT_SILENT,  /* it is only probed */
};

/* An answer carries no GUID, so the node is asked by directed route who it is, and its LID. */
enum lid_proof {
    LID_UNPROVEN, /* nothing is read until it is proven */
    LID_TRUSTED,
    /* These last for one sweep. */
    LID_DOUBTED, /* the readings count only if it is proven */
    LID_PROVEN,
    LID_TAKEN, /* the node has another, or is not where it was */
};

/* Only agent.c changes it. What ends in `_in` is the number of a sweep. */
struct agent {
    struct capabilities capabilities; /* no fields until it has told them */
    struct mad_address address; /* where it last gave counters, which may be a redirection; or 0s */
    const struct mad_attribute *probe; /* what it last failed to answer */
    nanoseconds rests_until;           /* while it is slow, between two passes; else 0 */
    nanoseconds fastest;               /* of its answers with counters in this sweep; or 0 */
    uint32_t probe_port;
    uint32_t generation; /* rises when it may have rebooted, or become another device */
    uint32_t visited_in, served_in, lost_in, overdue_in, next_probe_in;
    uint8_t state;  /* enum agent_state */
    uint8_t proof;  /* enum lid_proof */
    uint8_t misses; /* times that it was overdue since a sweep last got its counters */
    uint8_t losses; /* of patient requests, in a row */
    uint8_t in_background, slow_window;
    uint8_t strain;  /* rises with each reading that shows it, and falls with the others */
    uint8_t pacing;  /* enum pacing: the last sign of strain */
    bool dropped;    /* management packets, by this sweep's counters */
    bool overloaded; /* while slow, it has lost a request: it may serve only one at a time */
    bool was_silent; /* and has given no counters since */
    bool was_displaced;
};

/* Called with one of an agent's ports, once its counters may be asked for. */
typedef void agent_visitor(void *context, uint32_t port);

struct agents {
    const struct transport *transport;
    const struct fabric_settings *settings;
    struct mad_scheduler *scheduler;
    const struct topology *topology; /* not held */
    struct detours detours;
    struct agent *items;
    uint32_t *index_at; /* for each port */
    size_t count;
    uint32_t sweep;
    nanoseconds began_at; /* this sweep */
    uint32_t stride;      /* a paced agent is read in one of so many sweeps */
    uint32_t lossy_until; /* a sweep: until then, the fabric is known to lose packets */
    bool lids_moved;      /* in this sweep, a LID was found to have changed hands */
    bool lids_wrong;      /* likewise, or one is still in the wrong hands */
    agent_visitor *visitor;
    void *visitor_context;
};

/* Follows a topology that extends the last. The agents that it adds start with this proof. */
void agents_adopt(struct agents *agents, const struct topology *topology, enum lid_proof proof);
void agents_free(struct agents *agents);
/* The scheduler's observer. */
void agents_observe(void *context, const struct mad_request *request,
                    const struct mad_answer *answer);
void agents_begin_sweep(struct agents *agents, uint32_t number);
/* At a sweep's end: paces those under strain, and ends that for those that recovered. */
void agents_set_pace(struct agents *agents);
/* When one LID has changed hands, others have too, and their readings may look plausible. */
void agents_doubt_all(struct agents *agents);
/* After the core counters: probes those that gave none. Returns whether there are any. */
bool agents_probe_overdue(struct agents *agents);

/*
 * Sends a request to the agent of its `port`, whose node and address it fills in: for an SMP, a
 * directed route. To a slow agent it goes in the background. False when there is no room there, or
 * no route.
 */
bool agent_ask(struct agents *agents, struct mad_request request);
/* Asks whatever comes next: whether it is there, what it has, who it is. Then calls the visitor. */
void agent_visit(struct agents *agents, uint32_t port, agent_visitor *visitor, void *context);
/* Its readings of this sweep count only if it proves its LID. */
void agent_doubt(struct agents *agents, uint32_t port);
/* Whatever its state, the next visit waits for it, and has it prove its LID. */
void agent_distrust(struct agents *agents, uint32_t port);
/* All the ports of a slow agent have been asked for. */
void agent_rest(struct agents *agents, uint32_t port);
/* Its VL15Dropped or QP1Dropped has risen. */
void agent_note_drops(struct agents *agents, uint32_t port);
/* It has a LID, and a link that is active. */
bool agent_is_linked(const struct agents *agents, uint32_t port);
/* It may lack readings in this sweep, and is not known to be silent or cut off. */
bool agent_is_late(const struct agents *agents, uint32_t port);

static inline const struct agent *agent_of(const struct agents *agents, uint32_t port)
{
    return &agents->items[agents->index_at[port]];
}

static inline bool agent_is_introduced(const struct agent *agent)
{
    return agent->capabilities.fields[ATTRIBUTE_COUNTERS];
}

/* Sweeps wait for its answers. */
static inline bool agent_is_prompt(const struct agent *agent)
{
    return agent->state == AGENT_ANSWERING || agent->state == AGENT_PACED;
}

static inline bool agent_is_quiet(const struct agent *agent)
{
    return agent->state == AGENT_OVERDUE || agent->state == AGENT_SILENT;
}

static inline bool agent_holds_lid(const struct agent *agent)
{
    return agent->proof == LID_TRUSTED || agent->proof == LID_PROVEN;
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
