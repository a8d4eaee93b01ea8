/* This host's RDMA ports, from sysfs and libibverbs. It needs no privilege. */
#pragma once

#include "ibtop/model/host_sample.h"

/* Shell patterns for the devices that are never read. */
struct device_patterns {
    const char *const *items;
    size_t count;
};

bool device_is_excluded(struct device_patterns excluded, const char *device);
/* Whether it is one of the ConnectX functions that lead to an HGX board's NVLink switches. */
bool device_manages_nvlink(const char *device);

/* Its texts must outlive the reader. */
struct local_scope {
    const char *device; /* NULL for all but those that only manage something */
    uint32_t port;      /* 0 for all */
    struct device_patterns excluded;
    /* Just what can show a fault: no MTU, few counters, and no virtual function of this host's. */
    bool only_for_faults;
    uint32_t rails; /* for the check: how many ports must be active */
};

/* It keeps the devices open between samples. */
struct local_ports *local_ports_open(const struct local_scope *scope);
void local_ports_close(struct local_ports *ports);

/* Adds the ports and their counters. SYSFS_PATH may name another place than /sys. */
void local_ports_read(struct local_ports *ports, struct host_sample *sample);
