/*
 * The fabric as the samples so far describe it. It depends on nothing but those samples. Each
 * sample gives a new model, which is not changed once it is shared.
 */
#pragma once

#include "ibtop/model/events.h"
#include "ibtop/model/history.h"
#include "ibtop/model/host_model.h"
#include "ibtop/model/measure.h"
#include "ibtop/model/order.h"
#include "ibtop/model/sample.h"

/* A port's last interval. Unknown real numbers are NAN. */
struct port_stats {
    enum status status; /* the worst among its data, error and wait counters */
    bool errors_hidden; /* they would be 0, but an error counter is full */
    double seconds;     /* between the two answers that gave the data counters */
    double tx_gbps, rx_gbps;
    double tx_share, rx_share; /* of the link's rate; 1 is full */
    struct count errors;       /* in the interval */
    struct count errors_held;  /* by the hardware */
    struct count errors_since_start;
    double error_rate; /* a second */
    double wait_rate;  /* ticks a second */
    double wait_share; /* of the time, where the tick is known */
    double lost_gbps;
};

/* A port's last interval in one byte, so that a loop passes a healthy port without its figures. */
enum port_sign {
    SIGN_ANSWERED = 1,     /* or it has no counters to ask for */
    SIGN_EVENTS = 2,       /* an error or the wait rose, or a core counter fell or filled */
    SIGN_MAY_ERR = 4,      /* it is not known that every error counter is ok and stood still */
    SIGN_HOLDS_ERRORS = 8, /* errors_held is above 0 */
    SIGN_MAY_WAIT = 16,    /* wait_rate is above 0, or unknown */
    SIGN_QUIET = 32,       /* it is up and ok, did not wait, and has not erred since the start */
};

struct fabric_totals {
    uint32_t nodes, switches, adapters; /* watched, with a link that is up */
    uint32_t ports;                     /* watched and up */
    uint32_t ports_read, ports_waiting, ports_with_errors;
    uint32_t paced_nodes, first_paced_port;
    double traffic_gbps; /* sent by adapters */
};

struct model {
    struct holders holders;
    uint64_t samples; /* applied so far; the first is the baseline */
    nanoseconds wall, at, sweep_time;
    nanoseconds interval; /* since the sample before */
    uint32_t mads;
    bool is_replayed;
    char fabric_problem[256];

    const struct topology *topology; /* never NULL */
    const struct order *order;
    struct port_facts *facts; /* for each port */
    struct port_stats *stats; /* for each port */
    uint8_t *signs;           /* likewise: a set of enum port_sign */
    struct fabric_totals totals;
    struct event_log events;
    const struct routes *routes;   /* the last sample's; held, or NULL */
    const struct job_list *jobs;   /* the last sample's; held, or NULL */
    const struct host_model *host; /* never NULL */

    const struct fact_table *tables[FACT_KINDS]; /* the last sample's; held */

    bool keeps_history;
    struct history history; /* subjects are ports */
    /* Subject 0: traffic as TX, and the numbers of ports with wait and with errors. */
    struct history fabric_history;

    struct port_counters *counters; /* behind model_measure */
    bool *node_gone;                /* for each node: silent, or without a link */
};

/* The one before the first sample. */
struct model *model_create(bool keeps_history);
/*
 * Releases the model, and puts the next in its place. The sample's topology must extend the last
 * model's. The model keeps no pointer into the sample.
 */
void model_advance(struct model **model, const struct sample *sample);
const struct model *model_hold(const struct model *model);
/* NULL is allowed. */
void model_release(const struct model *model);

/* A counter that the last sweep did not read is stale. */
struct measure model_measure(const struct model *model, uint32_t port, enum counter counter);
/* Whether the last sweep read this attribute of the port. */
bool model_has_read(const struct model *model, uint32_t port, enum attribute attribute);
/* Bytes that the port could have sent in one tick of wait, or NAN. */
double model_tick_bytes(const struct model *model, uint32_t port);

/* Whether views list the port. */
static inline bool model_shows(const struct model *model, uint32_t port)
{
    return port_at(model->topology, port)->cabled && model->facts[port].watched;
}

/* Whether the port is read and judged: under --node, the far ends of the shown ones are too. */
static inline bool model_reads(const struct model *model, uint32_t port)
{
    return port_at(model->topology, port)->cabled &&
           (model->facts[port].watched || model->facts[port].far_end);
}
