/* Discovery by libibnetdisc, in a child process. */
#pragma once

#include "adapters.h"

struct topology *discovery_run(const struct umad_settings *settings,
                               const struct adapter_choice *choice,
                               struct discovery_progress *progress, struct error *error);
