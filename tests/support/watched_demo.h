/* The demo on its virtual clock, read by the real sweep, modelled and diagnosed. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/source/fabric.h"
#include "support/demo_controls.h"

struct watched_demo {
    struct demo *demo;
    struct diagnosis_rules rules; /* change them before the first interval */
    struct model *model;
    struct diagnosis *diagnosis;

    struct fabric *fabric; /* discovered at the first interval */
    struct fabric_settings settings;
    struct discovery_progress progress;
    nanoseconds next_at;
};

/* Ends the program if the scenario is unknown. */
struct watched_demo *watch_demo(const char *scenario, uint32_t adapters, uint64_t seed);
/* Sweeps this many times, a second apart. The first sweep is the baseline. */
void watch_for(struct watched_demo *watch, unsigned sweeps);
void watch_end(struct watched_demo *watch);
