/* The options that choose the simulated fabric in place of the real one. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/demo/demo.h"

extern const struct option_group demo_options;

bool demo_is_wanted(void);
/* Leaves `demo` NULL when --demo was not given. */
bool demo_source_open(struct demo **demo, struct error *error);
