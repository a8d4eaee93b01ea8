/* The fabric's shape: its tiers, and the switches in each. An XDR box is one switch. */
#pragma once

#include "ibtop/table/table.h"

/* The subject is a tier, or 0 for the switches whose tier is not known. The top comes first. */
extern const struct view tiers_view;
/* The subject is a switch, and the part its tier. In the same order, then by label. */
extern const struct view switches_view;

/* Over links that are up. What is not known is NAN. */
struct tier {
    uint32_t switches;
    double up_gbps, down_gbps, oversubscription;
    double mean_load, highest_load; /* of the ports that answered, both ways */
};

struct tier tier_figures(const struct model *model, uint32_t number);

enum switch_figure { SWITCH_LOAD, SWITCH_WAIT, SWITCH_ERRORS };

/* The highest share of any port, or the sum of new errors. A lower bound if one is not known. */
void cell_switch_figure(struct cell *cell, const struct scene *scene, uint32_t box,
                        enum switch_figure figure);
/* The worst about any of its chips or their cables, or NULL. */
const struct finding *finding_of_switch(const struct scene *scene, uint32_t box);
