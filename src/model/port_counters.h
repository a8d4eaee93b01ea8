/* Every port's counters after one sample. They are written once, in the order of the ports. */
#pragma once

#include "ibtop/model/measure.h"
#include "ibtop/model/sample.h"

struct counter_state {
    uint64_t value, rise, total, since_start;
    uint32_t times_full;
    uint8_t status; /* enum status */
};

/* One attribute of one port. counter_checkpoint.c saves all of it that outlasts an interval. */
struct attribute_state {
    nanoseconds at, span;
    nanoseconds cleared_at, span_after_clear;
    uint64_t sample; /* that last read it, from 1 */
    uint32_t intervals;
    uint32_t fields;
    uint32_t cleared;     /* by ibtop, since the last answer */
    uint32_t forgotten;   /* fields whose last value cannot be compared with the next */
    uint32_t after_clear; /* fields whose last interval began with a clear */
    uint32_t moved;       /* see port_counters_moved */
    uint32_t compared;    /* fields that had an earlier value */
    uint32_t kept; /* fields that have a counter_state. Most errors never leave 0, and need none. */
    uint32_t first_counter;
};

struct port_attributes {
    uint32_t first, held; /* a state for each attribute in this set, lowest first */
};

struct port_counters {
    uint64_t sample;
    VECTOR(struct port_attributes) ports;
    VECTOR(struct attribute_state) attributes;
    VECTOR(struct counter_state) counters;
};

/* An attribute while it is being changed. */
struct open_attribute {
    struct attribute_state state;
    struct counter_state counters[MOST_FIELDS]; /* by field; only those in `kept` hold anything */
};

struct pace {
    enum status status;
    double seconds, per_second; /* or NAN */
};

/* Without ports, and with room for a little more than `like` holds. */
struct port_counters *port_counters_create(uint64_t sample, const struct port_counters *like);
void port_counters_free(struct port_counters *all);
/* Appends the next port, as `last` had it and its readings change it: see sample_chain_readings. */
void port_counters_advance(struct port_counters *all, const struct port_counters *last,
                           const struct sample *sample, const uint32_t *chain);

/* To write a port by hand: add it, then each of its attributes, lowest first. */
void port_counters_add_port(struct port_counters *all);
void port_counters_add_attribute(struct port_counters *all, enum attribute attribute,
                                 const struct open_attribute *open);
/* False if the port has no such attribute. */
bool port_counters_open(const struct port_counters *all, uint32_t port, enum attribute attribute,
                        struct open_attribute *open);
/* One that has never been read. */
void attribute_begin(struct open_attribute *open, uint32_t fields);
/* Gives the field a state of zeros if it has none. */
struct counter_state *attribute_keep(struct open_attribute *open, unsigned field);

/* The attributes that have ever been read on this port. */
static inline uint32_t port_counters_held(const struct port_counters *all, uint32_t port)
{
    return port < all->ports.count ? all->ports.items[port].held : 0;
}

struct measure port_counters_measure(const struct port_counters *all, uint32_t port,
                                     enum counter counter, uint32_t unsupported_attributes);
/* The same at less cost, as far as rates need it. */
struct pace port_counters_pace(const struct port_counters *all, uint32_t port, enum counter counter,
                               uint32_t unsupported_attributes);
/* The usual case at little cost: every error counter is ok, and none rose. It gives two sums. */
bool port_counters_are_calm(const struct port_counters *all, uint32_t port,
                            uint32_t unsupported_attributes, uint64_t *held, uint64_t *since_start);
bool port_counters_has_read(const struct port_counters *all, uint32_t port,
                            enum attribute attribute);
/* The core counters that fell or filled in this sample, and the errors and wait that rose. */
uint32_t port_counters_moved(const struct port_counters *all, uint32_t port);
