/* What the site says beyond the fabric itself: the rules for findings, and who runs what. */
#pragma once

#include "ibtop/app/settings.h"
#include "ibtop/source/scheduler.h"

struct demo;

/*
 * Adds the threshold file and --expect to the rules. A demo brings its own, and may be NULL. The
 * caller releases `expected`, even when this fails.
 */
bool site_load_rules(const struct site_settings *site, struct demo *demo,
                     struct diagnosis_rules *rules, struct error *error);
/* Gives NULL, and succeeds, when there is no --jobs and squeue is not to be asked. */
bool site_open_scheduler(const struct site_settings *site, struct scheduler **scheduler,
                         bool may_ask_squeue, struct error *error);
