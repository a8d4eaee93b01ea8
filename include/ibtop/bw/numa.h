/* Runs the test next to its adapter: memory on another NUMA node can halve the bandwidth. */
#pragma once

#include <sched.h>

struct numa_binding {
    int node; /* negative if the process was not bound */
    cpu_set_t before;
};

/*
 * Keeps to those of the allowed CPUs that are next to the device in this sysfs folder. Pages that
 * are first touched afterwards then lie there too.
 */
struct numa_binding numa_bind(const char *device_folder);
void numa_unbind(const struct numa_binding *binding);
