/* An adapter's PCIe links, temperature and firmware, from sysfs. */
#pragma once

#include "ibtop/model/host_sample.h"

struct adapter_health health_read(const char *device);
/* Adds AER_CORRECTABLE and AER_UNCORRECTABLE to the port, where the kernel counts them. */
void health_count_errors(const char *device, struct local_port *port, struct host_sample *sample);
