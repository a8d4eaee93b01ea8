#include "ibtop/app/settings.h"

#include "ibtop/source/fabric.h"

struct settings settings = {
    .delay = SECOND,
    .timeout_ms = DEFAULT_TIMEOUT_MS,
    .node_window = DEFAULT_NODE_WINDOW,
    .vendor_info = true,
    .recheck_period = DEFAULT_RECHECK_SECONDS * SECOND,
};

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
        {0},
    },
};

const struct option_group fabric_options = {
    "The fabric",
    (const struct option_spec[]){
        {"node", 0, OPTION_LIST, &settings.nodes, "NODE",
         .help = "only this node or host: a name, 0xGUID or LID; repeatable"},
        {"Ca", 'C', OPTION_TEXT, &settings.device, "DEVICE",
         "the local adapter (the first that is active)", .configurable = true},
        {"Port", 'P', OPTION_NUMBER, &settings.device_port, "PORT", "its port", 0, 254, true},
        {"exclude-device", 0, OPTION_LIST, &settings.excluded_devices, "PATTERN",
         "never read these local devices; repeatable", .configurable = true},
        {"timeout", 't', OPTION_NUMBER, &settings.timeout_ms, "MS",
         "how long to wait for an answer (200)", 1, 60000, true},
        {"m_key", 'y', OPTION_SECRET, &settings.m_key, "KEY", .help = "the subnet's M_Key"},
        {"m_key-file", 0, OPTION_TEXT, &settings.m_key_file, "FILE", "a file that holds the M_Key",
         .configurable = true},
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
