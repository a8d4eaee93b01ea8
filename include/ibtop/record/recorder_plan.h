/* What happens to a recording's files. */
#pragma once

#include <stdbool.h>

#include "ibtop/base/clock.h"

struct recorder_plan {
    const char *path;
    bool overwrite, append; /* without one of these, an existing recording is an error */
    uint64_t rotate_size;   /* 0 for no limit */
    nanoseconds rotate_time;
    uint64_t keep; /* rotated files; 0 for all */
};
