#pragma once

#include "ibtop/app/options.h"
#include "ibtop/export/event_sinks.h"

extern const struct option_group event_options;

/* Opens the destinations that the options name, which may be none. */
struct event_sinks *event_options_open(bool has_screen, struct error *error);
