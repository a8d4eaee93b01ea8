/* The thread that owns the management port, and hands over one sample an interval. */
#pragma once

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
    uint64_t samples; /* 0 for no end */

    /* Adds what does not come from the fabric. It runs on the collector's thread. */
    void (*complete)(void *context, struct sample *sample);
    void *context;
};

enum collected { COLLECTED_NOTHING, COLLECTED_SAMPLE, COLLECTED_ALL, COLLECTED_FAILURE };

struct collector_activity {
    bool discovering;
    unsigned discovery_packets;
};

struct collector *collector_start(const struct collector_plan *plan, struct error *error);
void collector_stop(struct collector *collector);

/* Readable while there may be something to take. */
int collector_descriptor(const struct collector *collector);
/* Never blocks. The caller frees the sample. No sample is skipped: the thread waits instead. */
enum collected collector_take(struct collector *collector, struct sample **sample,
                              struct error *error);
/* Instead of freeing a sample: a later one reuses its memory. */
void collector_give_back(struct collector *collector, struct sample *spent);
struct collector_activity collector_activity(struct collector *collector);

void collector_set_interest(struct collector *collector, struct interest interest);
void collector_set_delay(struct collector *collector, nanoseconds delay);
void collector_recheck(struct collector *collector);
bool collector_clear(struct collector *collector, const struct clear_order *order,
                     struct error *error);
bool collector_take_clear_results(struct collector *collector, clear_results *results);
