/* File names that differ from one process of a job to the next. */
#pragma once

#include <limits.h>

#include "ibtop/source/launch.h"

/* Replaces %h, %j, %r, %p and %%. Returns `path`. */
const char *file_pattern_expand(char path[PATH_MAX], const char *pattern,
                                const struct launch *launch);
