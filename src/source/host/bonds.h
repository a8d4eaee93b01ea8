/*
 * The network interfaces beneath an Ethernet port. Its own `rate` is the nearest InfiniBand rate,
 * which may be far off, and on a bond it is that of just one member.
 */
#pragma once

#include <net/if.h>

#include "ibtop/model/host_sample.h"

enum { MOST_BOND_MEMBERS = 16 };

/* An interface that is in no bond counts as a bond of one. */
struct bond {
    char members[MOST_BOND_MEMBERS][IF_NAMESIZE];
    uint8_t count;      /* 0 if the interfaces are out of sight, as in a container */
    bool one_at_a_time; /* active-backup */
};

struct bond bond_of(const char *device, uint32_t port);
/* Sets the port's `members`, `members_down` and `down_member`. It costs the firmware nothing. */
void bond_read_members(const struct bond *bond, struct local_port *port);
/* What its members can send together. `usual` is for one that does not give its speed. */
uint32_t bond_mbps(const struct bond *bond, uint32_t usual);
