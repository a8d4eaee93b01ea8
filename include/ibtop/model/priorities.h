/* Pause, ECN marks and discards of an Ethernet port's priorities, from ethtool's counters. */
#pragma once

#include "ibtop/model/host_model.h"

/* After the eight comes the whole link, which a pause frame without PFC stops. */
enum { WHOLE_LINK = 8, PRIORITIES };

/* One interval. Unknown shares are NAN. A bond has the shares of its worst member. */
struct priority_stats {
    double paused;  /* the share of the time for which the switch stopped this port */
    double pausing; /* likewise, this port the switch */
    struct count marks, discards;
};

/* Whether it is one that ibtop uses. That of a bond's member ends in "@" and the interface. */
bool counts_for_priority(const char *counter_name);
/* Whether its driver refreshes it each second, and not when it is read. */
bool priority_counter_is_timed(const char *counter_name);
/* In plain words, or "". */
const char *priority_counter_meaning(const char *counter_name);
/* Returns the set of priorities that have any figure. */
uint32_t port_priorities(const struct local_stats *port, struct priority_stats stats[PRIORITIES]);
/* The highest shares, and the sums. */
struct priority_stats all_priorities(const struct local_stats *port);
/* "3", or "all". */
const char *priority_name(unsigned priority);
