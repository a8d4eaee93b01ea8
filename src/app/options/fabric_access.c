#include "ibtop/app/fabric_access.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "ibtop/app/demo_source.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/site.h"
#include "ibtop/base/files.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/source/name_map.h"

static bool take_key(void *context, char *line, struct error *error)
{
    unsigned *keys = context;
    if (++*keys > 1 || !parse_unsigned(line, &settings.m_key))
        return FAIL(error,
                    "the file must hold just the M_Key: a 64-bit number, in decimal or after 0x");
    return true;
}

static bool load_key(struct error *error)
{
    unsigned keys = 0;
    if (!settings.m_key_file || option_was_given(&settings.m_key))
        return true;
    return read_lines(settings.m_key_file, MEBIBYTE, take_key, &keys, error) &&
           (keys || FAIL(error, "%s holds no M_Key", settings.m_key_file));
}

static bool load_files(struct fabric_access *access, struct error *error)
{
    const char *names = settings.name_map;
    if (!names && !access->demo && file_may_exist(DEFAULT_NAME_MAP))
        names = DEFAULT_NAME_MAP;
    if (names)
        access->names = name_map_load(names, error);
    if (names && !access->names)
        return false;
    if (settings.host_map && !name_map_add_host_rules(&access->names, settings.host_map, error))
        return false;
    if (access->demo)
        return true;
    if (settings.closed_diags_configuration)
        complain("cannot read %s, so the adapter, port and M_Key that it sets are not used",
                 settings.closed_diags_configuration);
    /* A cache would hide the very changes of cabling that --expect looks for. */
    const char *cache = site_expects_cabling() ? NULL : settings.load_cache;
    if (cache && eaccess(cache, R_OK) != 0)
        return FAIL(error, "cannot open %s: %s", cache, strerror(errno));
    if (cache)
        access->cached = topology_load_cache(cache, error);
    return (!cache || access->cached) && load_key(error);
}

bool fabric_access_load(struct fabric_access *access, struct error *error)
{
    *access = (struct fabric_access){0};
    if (settings.readonly && settings.clear_full)
        return FAIL_USAGE(error, "--clear-full writes to hardware, which --readonly forbids");
    if (!demo_source_open(&access->demo, error) || !load_files(access, error))
        return false;
    const nanoseconds timeout = (nanoseconds)settings.timeout_ms * MILLISECOND;
    access->umad = (struct umad_settings){settings.device,
                                          (unsigned)settings.device_port,
                                          timeout,
                                          settings.m_key,
                                          (unsigned)settings.max_rate,
                                          !settings.vendor_info,
                                          excluded_devices(&settings)};
    access->fabric = (struct fabric_settings){
        .timeout = timeout,
        .recheck_period = settings.recheck_period,
        .node_window = (unsigned)settings.node_window,
        .max_rate = (unsigned)settings.max_rate,
        .service_level = (uint8_t)settings.service_level,
        .m_key = settings.m_key,
        .readonly = settings.readonly,
        .skip_vendor_info = !settings.vendor_info,
        .clear_full = settings.clear_full,
        .names = access->names,
        .nodes = settings.nodes.items,
        .node_count = settings.nodes.count,
    };
    openlog(access->demo ? "ibtop-demo" : "ibtop", LOG_PID, LOG_USER);
    if (settings.clear_full)
        syslog(LOG_NOTICE, "uid %u clears counters whenever they near their limit", getuid());
    return true;
}

void fabric_access_free(struct fabric_access *access)
{
    demo_free(access->demo);
    topology_release(access->cached);
    name_map_free(access->names);
}
