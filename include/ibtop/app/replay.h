/* --replay, and the options that go with it. */
#pragma once

#include "ibtop/app/options.h"

extern const struct option_group replay_options;

/* Whether --replay, or an option that needs it, was given. */
bool replay_is_wanted(void);
