#include "ibtop/app/settings.h"

#include "ibtop/base/lines.h"
#include "ibtop/demo/demo.h"
#include "ibtop/source/fabric.h"

/* The tables below need addresses that are constant. */
static struct settings settings = {
    .delay = SECOND,
    .timeout_ms = DEFAULT_TIMEOUT_MS,
    .node_window = DEFAULT_NODE_WINDOW,
    .vendor_info = true,
    .recheck_period = DEFAULT_RECHECK_SECONDS * SECOND,
    .quality_period = DEFAULT_QUALITY_SECONDS * SECOND,
    .route_period = DEFAULT_ROUTE_SECONDS * SECOND,
    .site = {.jobs_period = 30 * SECOND, .jobs_timeout = 10 * SECOND},
    .rewind_budget = 16 * MEBIBYTE,
};

struct settings *settings_of_options(void)
{
    return &settings;
}

const struct option_group sampling_options = {
    "Sampling",
    (const struct option_spec[]){
        {"delay", 'd', OPTION_SECONDS, &settings.delay, "SECONDS",
         "time between samples (1); 0 for back to back", .configurable = true},
        {"iterations", 'n', OPTION_NUMBER, &settings.iterations, "COUNT",
         "intervals after the baseline; 0 for no end", .most = UINT32_MAX},
        {"clear-full", 0, OPTION_FLAG, &settings.clear_full,
         .help = "clear hardware counters past 3/4 of their range"},
        {"kernel-trace", 0, OPTION_FLAG, &settings.kernel_trace,
         .help = "exact queue-pair figures on hfi1 and qib, as root"},
        {"recheck", 0, OPTION_SECONDS, &settings.recheck_period, "SECONDS",
         "time between checks of the topology (300); 0 for none", .configurable = true},
        {"quality-period", 0, OPTION_SECONDS, &settings.quality_period, "SECONDS",
         "time for a pass over link quality (300); 0 for none", .configurable = true},
        {"route-period", 0, OPTION_SECONDS, &settings.route_period, "SECONDS",
         "time for a pass over the routes (600); 0 for none", .configurable = true},
        {0},
    },
};

const struct option_group fabric_options = {
    "The fabric",
    (const struct option_spec[]){
        {"node", 0, OPTION_LIST, &settings.nodes, "NODE",
         .help = "only this node, host or port: name, 0xGUID, LID, leaf12/17; repeatable"},
        {"Ca", 'C', OPTION_TEXT, &settings.device, "DEVICE",
         "the local adapter (the first that is active)", .configurable = true},
        {"Port", 'P', OPTION_NUMBER, &settings.device_port, "PORT", "its port", 0, 254, true},
        {"exclude-device", 0, OPTION_LIST, &settings.excluded_devices, "PATTERN",
         "never read these local devices; repeatable", .configurable = true},
        {"timeout", 't', OPTION_NUMBER, &settings.timeout_ms, "MS",
         "how long to wait for an answer (200)", 1, 60000, true},
        {"m_key", 'y', OPTION_SECRET, &settings.m_key, "KEY", .help = "the subnet's M_Key"},
        {"m_key-file", 0, OPTION_TEXT, &settings.m_key_file, "FILE",
         "the M_Key, or the subnet manager's guid2mkey", .configurable = true},
        {"vs_key-file", 0, OPTION_TEXT, &settings.vs_key_file, "FILE",
         "the VS_Key, or the subnet manager's guid2vskey", .configurable = true},
        {"sl", 0, OPTION_NUMBER, &settings.service_level, "LEVEL",
         "the service level of counter requests (0)", 0, 15, true},
        {"per-node", 0, OPTION_NUMBER, &settings.node_window, "COUNT",
         "requests in flight to one node (4)", 1, 128, true},
        {"max-rate", 0, OPTION_NUMBER, &settings.max_rate, "COUNT",
         "most requests a second; 0 for no limit", 0, 100000000, true},
        {"readonly", 0, OPTION_FLAG, &settings.readonly, NULL, "forbid every write to hardware",
         .configurable = true},
        {"node-name-map", 0, OPTION_TEXT, &settings.name_map, "FILE",
         "names for GUIDs, as in infiniband-diags", .configurable = true},
        {"host-map", 0, OPTION_TEXT, &settings.host_map, "RULES",
         "adapters' hosts as the scheduler spells them: '*-ib=*'", .configurable = true},
        {"load-cache", 0, OPTION_TEXT, &settings.load_cache, "FILE",
         "start from 'ibnetdiscover --cache FILE'", .configurable = true},
        {"diags-config", 0, OPTION_TEXT, &settings.diags_configuration, "FILE",
         .help = "read this instead of infiniband-diags' ibdiag.conf"},
        {"config", 0, OPTION_TEXT, &settings.configuration, "FILE",
         .help = "read this instead of the usual ibtop.ini files"},
        {0},
    },
};

const struct option_group findings_options = {
    "Findings and jobs",
    (const struct option_spec[]){
        {"threshold-file", 0, OPTION_TEXT, &settings.site.threshold_file, "FILE",
         "limits for counters' totals, as in ibqueryerrors", .configurable = true},
        {"expect", 0, OPTION_LIST, &settings.site.expect, "FILE",
         "the intended cabling: CSV, ibnetdiscover or iblinkinfo", .configurable = true},
        {"jobs", 0, OPTION_TEXT, &settings.site.jobs, "FILE",
         "lines of JOB USER HOSTLIST, instead of asking squeue", .configurable = true},
        {"merge", 0, OPTION_TEXT, &settings.merged_folder, "FOLDER",
         .help = "the hosts and ranks that are being recorded there"},
        {"squeue", 0, OPTION_TEXT, &settings.site.squeue, "PATH",
         "Slurm's squeue, if it is not found", .configurable = true},
        {"publish-jobs", 0, OPTION_FLAG, &settings.site.publish_jobs, NULL,
         "metrics name jobs even under PrivateData=jobs", .configurable = true},
        {"jobs-period", 0, OPTION_SECONDS, &settings.site.jobs_period, "SECONDS",
         "time between readings of the jobs (30)", .configurable = true},
        {"jobs-timeout", 0, OPTION_SECONDS, &settings.site.jobs_timeout, "SECONDS",
         "how long to wait for squeue (10)", .configurable = true},
        {0},
    },
};

const struct option_group job_options = {
    "One job",
    (const struct option_spec[]){
        {"job", 0, OPTION_TEXT, &settings.job, "ID",
         .help = "only this job's hosts, and the links between them"},
        {0},
    },
};

/* Not in the configuration file: there, every viewer on the host would send each event again. */
const struct option_group event_options = {
    "Events",
    (const struct option_spec[]){
        {"event-log", 0, OPTION_TEXT, &settings.events.log_path, "FILE",
         .help = "append each event as a line of JSON"},
        {"syslog", 0, OPTION_FLAG, &settings.events.syslog, .help = "log each event to syslog"},
        {"on-event", 0, OPTION_TEXT, &settings.events.command, "COMMAND",
         .help = "feed the JSON lines to this shell command"},
        {"wait-events", 0, OPTION_FLAG, &settings.events.wait_events,
         .help = "send xmit-wait and routine events too: thousands a second"},
        {0},
    },
};

const struct option_group replay_options = {
    "Replay",
    (const struct option_spec[]){
        {"replay", 0, OPTION_TEXT, &settings.replay.path, "PATH",
         .help = "read a recording, or a folder of them, instead of the fabric"},
        {"follow", 0, OPTION_FLAG, &settings.replay.follow, .help = "go on as the recording grows"},
        {"from", 0, OPTION_TEXT, &settings.replay.from, "TIME",
         .help = "start here: 03:00, '2026-01-31 03:00', -10m, +1h or end"},
        {"to", 0, OPTION_TEXT, &settings.replay.to, "TIME", .help = "stop here"},
        {0},
    },
};

const struct option_group keeping_options = {
    "Keeping samples",
    (const struct option_spec[]){
        {"record", 0, OPTION_TEXT, &settings.recording.path, "FILE",
         .help = "also write the samples to a file, as 'ibtop record' does"},
        {"rewind", 0, OPTION_SIZE, &settings.rewind_budget, "SIZE",
         "memory for stepping back in the live view (16M)", MEBIBYTE, 65536 * MEBIBYTE, true},
        {0},
    },
};

const struct option_group recording_options = {
    "The recording's file",
    (const struct option_spec[]){
        {"append", 0, OPTION_FLAG, &settings.recording.append,
         .help = "continue a recording that exists"},
        {"overwrite", 0, OPTION_FLAG, &settings.recording.overwrite,
         .help = "replace it, and delete its rotated files"},
        {"rotate-size", 0, OPTION_SIZE, &settings.recording.rotate_size, "SIZE",
         "start a new file at this size, such as 100M", .least = 1024, .most = INT64_MAX},
        {"rotate-time", 0, OPTION_SECONDS, &settings.recording.rotate_time, "TIME",
         .help = "start a new file after this long, such as 1h"},
        {"keep", 0, OPTION_NUMBER, &settings.recording.keep, "COUNT",
         "delete all but this many rotated files", .least = 1, .most = UINT32_MAX},
        {0},
    },
};

const struct option_group demo_options = {
    "Demo",
    (const struct option_spec[]){
        {"demo", 0, OPTION_MAYBE, &settings.demo.scenario, "SCENARIO",
         "watch a simulated fabric: mixed (the default), healthy, random, changing, or a kind of "
         "finding"},
        {"demo-adapters", 0, OPTION_NUMBER, &settings.demo.adapters, "N",
         "the size of the demo (default 400)", DEMO_FEWEST_ADAPTERS, DEMO_MOST_ADAPTERS},
        {"demo-seed", 0, OPTION_NUMBER, &settings.demo.seed, "N",
         "choose other jobs and faults for the demo", 0, UINT64_MAX},
        {"demo-virtual-clock", 0, OPTION_FLAG, &settings.demo.virtual_clock, NULL,
         "run the demo without waiting, the same way every time"},
        {0},
    },
};
