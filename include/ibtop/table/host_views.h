/* The views of this host. */
#pragma once

#include "ibtop/table/table.h"

/* The subject is a queue pair's id; in a row with the part UNATTRIBUTED, a local port. */
extern const struct view qps_view;
/* For the queue pairs of one rank, where the peer matters most. */
extern const struct view rank_qps_view;
enum { UNATTRIBUTED = 1 };
/* The subject is a group's id. */
extern const struct view qps_by_process_view, qps_by_peer_view;
/* The subject is a local port. */
extern const struct view local_view;
/* The subject is a local port, and the part a priority. */
extern const struct view priorities_view;
/* The subject is a local port or a queue pair's id, and the part an index into its counters. */
extern const struct view local_counters_view, qp_counters_view;
/* The subject is a rank's id. */
extern const struct view ranks_view;
