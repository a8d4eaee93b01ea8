/* The settings that a fabric gets when no option is given. */
#pragma once

#include "ibtop/source/fabric.h"

#define FABRIC_DEFAULTS                                                           \
    ((struct fabric_settings){.timeout = DEFAULT_TIMEOUT_MS * MILLISECOND,        \
                              .recheck_period = DEFAULT_RECHECK_SECONDS * SECOND, \
                              .node_window = DEFAULT_NODE_WINDOW})
