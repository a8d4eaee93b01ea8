/* The counters of a network interface's priorities, by the ioctl that `ethtool -S` uses. */
#pragma once

#include "bonds.h"

struct interface_counters {
    uint32_t total; /* of the driver's counters, when their names were read */
    VECTOR(struct wanted_counter {
        uint32_t index;
        char name[COUNTER_NAME_SIZE];
    })
    wanted;
};

/* Adds those of the bond's members to the port. With `anew`, it reads their names again. */
void ethtool_read(struct interface_counters members[MOST_BOND_MEMBERS], const struct bond *bond,
                  bool anew, struct local_port *port, struct host_sample *sample);
void ethtool_free(struct interface_counters members[MOST_BOND_MEMBERS]);
