/*
 * libibnetdisc blocks for seconds, and has no hook for progress, pace or cancellation. Its calls
 * into libibumad pass through wrappers here, which give all three, and spread its packets.
 */
#pragma once

#include <infiniband/ibnetdisc.h>

#include "adapters.h"

/* NULL when it fails or is cancelled. */
ibnd_fabric_t *discover_with_hooks(struct adapter_port *from, ibnd_config_t *config,
                                   struct discovery_progress *progress, unsigned max_rate);
