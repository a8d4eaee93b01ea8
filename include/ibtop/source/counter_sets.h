/* Gives queue pairs counter sets of their own. Nothing else changes a local device. */
#pragma once

#include "ibtop/base/error.h"
#include "ibtop/model/host_sample.h"

struct binding {
    uint32_t device_index, port, qpn, set;
};

/* Those that ibtop has made. All zeros is none. */
typedef VECTOR(struct binding) binding_list;

bool counter_set_bind(binding_list *bindings, const struct queue_pair *pair, struct error *error);
/* Undoes them all, and empties the list. */
void counter_sets_release(binding_list *bindings);
