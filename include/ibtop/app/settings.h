/* What the options that commands share, and the configuration files, ask for. */
#pragma once

#include "ibtop/app/options.h"
#include "ibtop/base/clock.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/export/event_sinks.h"
#include "ibtop/record/recorder.h"
#include "ibtop/source/local_ports.h"

struct site_settings {
    const char *threshold_file, *jobs, *squeue;
    word_list expect;
    bool publish_jobs;
    nanoseconds jobs_period, jobs_timeout;
};

struct replay_settings {
    const char *path, *from, *to;
    bool follow;
};

struct settings {
    nanoseconds delay;
    uint64_t iterations;

    const char *device;
    uint64_t device_port;
    word_list excluded_devices;
    uint64_t timeout_ms;
    uint64_t m_key;
    const char *m_key_file, *vs_key_file;
    uint64_t service_level;
    uint64_t node_window;
    uint64_t max_rate;
    nanoseconds quality_period;
    nanoseconds recheck_period;
    nanoseconds route_period;
    word_list nodes;
    const char *job; /* or NULL */
    bool readonly;
    bool clear_full;
    bool kernel_trace;

    bool vendor_info;                       /* ibdiag.conf's MLX_EPI */
    const char *closed_diags_configuration; /* the path of one that this user may not read */

    const char *configuration;
    const char *diags_configuration;
    const char *name_map, *host_map;
    const char *load_cache;

    struct site_settings site;
    struct diagnosis_rules rules; /* the defaults, and what [limits] and [silence] made of them */
    struct event_destinations events;
    struct replay_settings replay;
    const char *merged_folder;      /* or NULL */
    struct recorder_plan recording; /* its path is that of --record, or NULL */
    uint64_t rewind_budget;
    struct {
        const char *scenario; /* NULL without --demo */
        uint64_t adapters, seed;
        bool virtual_clock;
    } demo;
};

/* The one that the groups below fill in. It is for main, which passes it on. */
struct settings *settings_of_options(void);

extern const struct option_group sampling_options; /* --delay, --iterations, --clear-full */
extern const struct option_group fabric_options, findings_options, job_options, event_options;
extern const struct option_group replay_options, demo_options;
extern const struct option_group keeping_options;   /* --record, --rewind */
extern const struct option_group recording_options; /* what happens to the file */

static inline struct device_patterns excluded_devices(const struct settings *from)
{
    return (struct device_patterns){from->excluded_devices.items, from->excluded_devices.count};
}

/* The baseline comes first. 0 intervals have no end, and give 0. */
static inline uint64_t samples_for(uint64_t intervals)
{
    return intervals ? intervals + 1 : 0;
}
