/* What the site says beyond the fabric itself: the rules for findings, and who runs what. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/source/scheduler.h"

struct demo;

extern const struct option_group findings_options;

bool site_expects_cabling(void);
/* Reads the threshold file and --expect into site_rules. A demo brings its own, and may be NULL. */
bool site_load_rules(struct demo *demo, struct error *error);
/* Gives NULL, and succeeds, when there is no --jobs and squeue is not to be asked. */
bool site_open_scheduler(struct scheduler **scheduler, bool may_ask_squeue, struct error *error);
