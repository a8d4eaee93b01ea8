/* The source that owns the management port, and sweeps once an interval. */
#pragma once

#include "ibtop/model/source.h"
#include "ibtop/source/fabric.h"
#include "ibtop/source/umad.h"

struct collector_plan {
    bool reads_fabric;
    bool needs_fabric; /* fail without it, instead of trying again beside empty samples */
    const struct transport *transport; /* NULL to open one with `umad`; else the caller closes it */
    struct umad_settings umad;
    struct fabric_settings fabric;
    const struct topology *cached; /* may be NULL */

    struct interest interest;
    nanoseconds delay;
    bool has_screen;  /* the first interval is short */
    bool only_clears; /* after the first sweep, there is one only for each clear */
    uint64_t samples; /* 0 for no end */
    int news;         /* an eventfd, written when a discovery begins */

    /* Adds what does not come from the fabric. */
    void (*complete)(void *context, struct sample *sample);
    /* Called on closing, with the last topology if there is one. */
    void (*finish)(void *context, const struct topology *last);
    void *context;
};

struct collector_activity {
    bool discovering;
    unsigned discovery_packets;
};

struct source *collector_open(const struct collector_plan *plan);
/* NULL for another kind of source. */
struct collector *collector_of(struct source *source);

/* These may be called from any thread. */
struct collector_activity collector_activity(struct collector *collector);

void collector_set_interest(struct collector *collector, struct interest interest);
void collector_set_delay(struct collector *collector, nanoseconds delay);
void collector_recheck(struct collector *collector);
bool collector_clear(struct collector *collector, const struct clear_order *order,
                     struct error *error);
bool collector_take_clear_results(struct collector *collector, clear_results *results);
