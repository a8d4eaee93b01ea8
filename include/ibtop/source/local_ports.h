/* This host's RDMA ports, from sysfs and libibverbs. It needs no privilege. */
#pragma once

#include "ibtop/model/host_sample.h"

/* It keeps the devices open between samples. */
struct local_ports *local_ports_open(void);
void local_ports_close(struct local_ports *ports);

/*
 * Adds every port and its counters, or only those of `device` unless that is NULL. The management
 * half of a split adapter is added only by name. As for libibverbs, SYSFS_PATH may name another
 * place than /sys.
 */
void local_ports_read(struct local_ports *ports, const char *device, struct host_sample *sample);
