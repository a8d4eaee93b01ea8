/* A port's files in sysfs. To read one is to ask the firmware, and the kernel logs each refusal. */
#pragma once

#include <limits.h>

#include "ibtop/model/host_sample.h"

enum { PORT_LINE_SIZE = 64 };

/* A file that failed rests for longer each time. */
struct failed_file {
    uint64_t key;
    nanoseconds rest, next_try;
};

struct port_files {
    char folder[PATH_MAX];
    VECTOR(struct failed_file) failed;
};

/* False, and "", if the file cannot be read, or is resting. */
bool port_file_read(struct port_files *files, const char *name, char text[PORT_LINE_SIZE]);
/* The number that it starts with, as in "4: ACTIVE"; else 0. */
unsigned long port_file_number(struct port_files *files, const char *name);
/* Adds the port's counters to the sample: all, or only those that can show a fault. */
void port_counters_read(struct port_files *files, bool only_for_faults, struct local_port *port,
                        struct host_sample *sample);
