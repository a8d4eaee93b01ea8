/* What the modules at a cable's ends say of it. */
#pragma once

#include "detection.h"
#include "ibtop/model/quality.h"

/* A reading outside the module's own limits. */
struct module_alarm {
    enum gauge gauge; /* GAUGES if there is none */
    unsigned lane;
    double value, limit;
};

/* Light counts only on a link that is up: else the far end may simply be off. */
struct module_alarm module_alarm_of(const struct module *module, bool is_up);
/* The lane that is far dimmer than the brightest, or QUALITY_LANES. */
unsigned dim_lane(const float microwatts[QUALITY_LANES]);
/* Appends "; lane 2 receives -9.1 dBm, 7.2 dB less than lane 0", if one is dim. */
void say_dim_lane(const struct module *module, char why[WHY_SIZE]);
/* Replaces the advice where the modules at the finding's ends point to a remedy. */
void advise_on_optics(const struct detection *detection, struct finding *finding);
/* Both ends of each cable that has got another module in this interval. Free its items. */
index_list ends_of_new_cables(const struct detection *detection);
