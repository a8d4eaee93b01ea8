/* This host's queue pairs, as the kernel lists them to any user. */
#pragma once

#include "ibtop/source/local_ports.h"

/* Adds them with their sequence numbers, peers and counter sets. Trouble goes in qp_problem. */
void queue_pairs_read(struct device_patterns excluded, struct host_sample *sample);
/* Asks only after those that the sample has, one by one, for their states and sequence numbers. */
void queue_pairs_look_up(struct host_sample *sample);
/* Gives those that have a pid and no command their process's id and name. */
void queue_pairs_name_owners(struct host_sample *sample);
