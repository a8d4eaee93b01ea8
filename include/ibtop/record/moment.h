/* A sample's place in a recording. */
#pragma once

#include "ibtop/base/clock.h"

struct moment {
    uint64_t sequence;
    nanoseconds wall; /* its own, which falls where the recorder's clock was set back */
};
