/* What one sweep read: raw, and immutable once the source hands it over. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/model/counters.h"
#include "ibtop/model/fact_table.h"
#include "ibtop/model/host_sample.h"
#include "ibtop/model/jobs.h"
#include "ibtop/model/routes.h"

enum reading_kind {
    READING_VALUES,  /* an answer */
    READING_RESTART, /* an answer that must not be compared with the one before */
    READING_CLEARED, /* ibtop itself set these fields to zero; it has no values */
};

/* One attribute of one port. A port's readings are in the order in which they happened. */
struct reading {
    nanoseconds at; /* on the monotonic clock */
    uint32_t port;
    uint32_t fields;      /* the attribute's fields that count on this port */
    uint32_t first_value; /* in the sample's values: one for each of those fields, lowest first */
    uint8_t attribute;    /* enum attribute */
    uint8_t kind;         /* enum reading_kind */
};

/* Why an agent is asked less often. Recordings hold these numbers. */
enum pacing { NOT_PACED, PACED_FOR_DELAY, PACED_FOR_DROPS };

/* What is known of a port's agent. Every sample has all of it. */
struct port_facts {
    uint32_t unsupported; /* attributes that the agent lacks */
    uint8_t tick;         /* PortSamplesControl's Tick, if has_tick */
    bool has_tick : 1;
    bool watched : 1;   /* not left out by --node */
    bool far_end : 1;   /* not watched, but judged: its cable leads, or should, to a chosen port */
    bool slow : 1;      /* if it has no reading, that is not yet known to be silence */
    uint8_t pacing : 2; /* enum pacing */
};

struct sample {
    nanoseconds wall;
    nanoseconds at; /* the same moment, the sweep's end, on the monotonic clock */
    nanoseconds sweep_time;
    uint32_t mads;    /* requests sent since the sample before */
    bool is_replayed; /* from a file, so what it lacks cannot be asked for */

    const struct topology *topology; /* held; empty when there is no fabric */
    struct port_facts *facts;        /* one for each of its ports */
    VECTOR(struct reading) readings; /* a port that is up, watched and absent here was silent */
    VECTOR(uint64_t) values;
    char fabric_problem[256]; /* why the fabric cannot be read at all just now, or "" */

    const struct routes *routes; /* held; NULL until any are read */

    const struct fact_table *tables[FACT_KINDS]; /* held */
    const struct job_list *jobs;                 /* held; NULL when there is no source of jobs */
    const struct host_sample *host;              /* held; NULL when this host was not read */
};

/* Holds the topology, and watches no port. */
struct sample *sample_create(const struct topology *topology);
/* A sample without readings takes over the memory that `spent` has for them. Frees `spent`. */
void sample_take_room(struct sample *sample, struct sample *spent);
/* Moves the sample to a topology that extends its own. */
void sample_set_topology(struct sample *sample, const struct topology *topology);
/* `values` is indexed by field, and may be NULL for READING_CLEARED. Ignores `first_value`. */
void sample_add_reading(struct sample *sample, struct reading reading, const uint64_t *values);
/* Chains each port's readings in their order, as indices from 1: a link for each port, then one for
 * each reading. Free it. */
uint32_t *sample_chain_readings(const struct sample *sample);
/* NULL is allowed. */
void sample_free(struct sample *sample);

static inline const uint64_t *reading_values(const struct sample *sample,
                                             const struct reading *reading)
{
    return reading->kind == READING_CLEARED ? NULL : sample->values.items + reading->first_value;
}
