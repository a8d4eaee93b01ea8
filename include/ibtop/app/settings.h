/* The options that every command which reads a fabric shares. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/base/clock.h"
#include "ibtop/source/local_ports.h"

struct settings {
    nanoseconds delay;
    uint64_t iterations;

    const char *device;
    uint64_t device_port;
    word_list excluded_devices;
    uint64_t timeout_ms;
    uint64_t m_key;
    const char *m_key_file;
    uint64_t service_level;
    uint64_t node_window;
    uint64_t max_rate;
    nanoseconds recheck_period;
    word_list nodes;
    bool readonly;
    bool clear_full;
    bool kernel_trace;

    bool vendor_info;                       /* ibdiag.conf's MLX_EPI */
    const char *closed_diags_configuration; /* the path of one that this user may not read */

    const char *configuration;
    const char *diags_configuration;
    const char *name_map, *host_map;
    const char *load_cache;
};

extern struct settings settings;

extern const struct option_group sampling_options; /* --delay, --iterations, --clear-full */
extern const struct option_group fabric_options;

static inline struct device_patterns excluded_devices(const struct settings *from)
{
    return (struct device_patterns){from->excluded_devices.items, from->excluded_devices.count};
}

/* The baseline comes first. 0 intervals have no end, and give 0. */
static inline uint64_t samples_for(uint64_t intervals)
{
    return intervals ? intervals + 1 : 0;
}
