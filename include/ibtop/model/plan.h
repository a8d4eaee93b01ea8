/* The intended cabling, in the terms of the fabric that it is compared with. */
#pragma once

#include "ibtop/model/topology.h"

/*
 * A plan from ibnetdiscover -p knows adapters only by their ports' GUIDs. This gives those that are
 * on the fabric their nodes' GUIDs. Any other plan comes back as it is. Release the result.
 */
const struct topology *plan_bind(const struct topology *plan, const struct topology *fabric);
