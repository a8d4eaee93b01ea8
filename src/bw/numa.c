#include "ibtop/bw/numa.h"

#include <limits.h>
#include <stdlib.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"

static char *read_attribute(const char *folder, const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/device/%s", folder, name);
    return read_text_file(path, MEBIBYTE, &(struct error){0});
}

/* Of "0-55,112-167". */
static cpu_set_t cpus_in(char *list)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (char *end = list; list && *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        const unsigned long first = strtoul(list, &end, 10);
        const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &cpus);
    }
    return cpus;
}

struct numa_binding numa_bind(const char *device_folder)
{
    struct numa_binding binding = {.node = -1};
    char *node = read_attribute(device_folder, "numa_node");
    char *list = read_attribute(device_folder, "local_cpulist");
    cpu_set_t near = cpus_in(list);
    if (node && *node != '-' && sched_getaffinity(0, sizeof near, &binding.before) == 0) {
        CPU_AND(&near, &near, &binding.before);
        if (sched_setaffinity(0, sizeof near, &near) == 0)
            binding.node = (int)strtol(node, NULL, 10);
    }
    free(node);
    free(list);
    return binding;
}

void numa_unbind(const struct numa_binding *binding)
{
    if (binding->node >= 0)
        sched_setaffinity(0, sizeof binding->before, &binding->before);
}
