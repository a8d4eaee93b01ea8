#include "ibtop/app/fabric_access.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "ibtop/base/text.h"
#include "ibtop/source/name_map.h"

static bool load_keys(struct fabric_access *access, const struct settings *settings,
                      struct error *error)
{
    const char *m_key_file = option_was_given(&settings->m_key) ? NULL : settings->m_key_file;
    access->keys = keys_open(settings->m_key, m_key_file, settings->vs_key_file, error);
    return access->keys;
}

struct keys *fabric_access_demo_keys(struct demo *demo)
{
    if (!demo_known_m_key(demo, 0))
        return NULL;
    struct keys *keys = keys_open(0, NULL, NULL, &(struct error){0});
    struct topology *cabling = demo_intended_topology(demo);
    for (uint32_t index = 0; index < cabling->ports.count; index++) {
        const struct port *port = port_at(cabling, index);
        if (demo_known_m_key(demo, port->node))
            keys_add_m_key(keys, port->guid, demo_known_m_key(demo, port->node));
        if (port->peer != NO_INDEX)
            keys_add_neighbor(keys, port->guid, port->number, port_at(cabling, port->peer)->guid);
    }
    topology_release(cabling);
    return keys;
}

static bool open_demo(const struct settings *settings, struct demo **demo, struct error *error)
{
    if (settings->demo.scenario) {
        *demo = demo_create(
            &(struct demo_settings){settings->demo.scenario, (uint32_t)settings->demo.adapters,
                                    settings->demo.seed, settings->demo.virtual_clock},
            error);
        return *demo;
    }
    const struct option_spec *option = option_first_given(&demo_options);
    return !option || FAIL_USAGE(error, "--%s needs --demo", option->name);
}

static bool load_files(struct fabric_access *access, const struct settings *settings,
                       struct error *error)
{
    const char *names = settings->name_map;
    if (!names && !access->demo && file_may_exist(DEFAULT_NAME_MAP))
        names = DEFAULT_NAME_MAP;
    if (names)
        access->names = name_map_load(names, error);
    if (names && !access->names)
        return false;
    if (settings->host_map && !name_map_add_host_rules(&access->names, settings->host_map, error))
        return false;
    if (access->demo) {
        access->keys = fabric_access_demo_keys(access->demo);
        return true;
    }
    if (settings->closed_diags_configuration)
        complain("cannot read %s, so the adapter, port and M_Key that it sets are not used",
                 settings->closed_diags_configuration);
    /* A cache would hide the very changes of cabling that --expect looks for. */
    const char *cache = settings->site.expect.count ? NULL : settings->load_cache;
    if (cache && eaccess(cache, R_OK) != 0)
        return FAIL(error, "cannot open %s: %s", cache, strerror(errno));
    if (cache)
        access->cached = topology_load_cache(cache, error);
    return (!cache || access->cached) && load_keys(access, settings, error);
}

/* Nobody watches a demo for five minutes. */
static nanoseconds quality_period(const struct settings *settings, const struct demo *demo)
{
    return demo && demo_is_about_quality(demo) && !option_was_given(&settings->quality_period)
               ? SMALLER(settings->quality_period, 5 * SECOND)
               : settings->quality_period;
}

bool fabric_access_load(struct fabric_access *access, const struct settings *settings,
                        bool reads_fabric, struct error *error)
{
    *access = (struct fabric_access){0};
    if (settings->readonly && settings->clear_full)
        return FAIL_USAGE(error, "--clear-full writes to hardware, which --readonly forbids");
    if (!open_demo(settings, &access->demo, error) ||
        (reads_fabric && !load_files(access, settings, error)))
        return false;
    const nanoseconds timeout = (nanoseconds)settings->timeout_ms * MILLISECOND;
    access->umad = (struct umad_settings){settings->device,
                                          (unsigned)settings->device_port,
                                          timeout,
                                          (unsigned)settings->max_rate,
                                          !settings->vendor_info,
                                          excluded_devices(settings)};
    access->fabric = (struct fabric_settings){
        .timeout = timeout,
        .quality_period = quality_period(settings, access->demo),
        .recheck_period = settings->recheck_period,
        .node_window = (unsigned)settings->node_window,
        .max_rate = (unsigned)settings->max_rate,
        .service_level = (uint8_t)settings->service_level,
        .keys = access->keys,
        .readonly = settings->readonly,
        .skip_vendor_info = !settings->vendor_info,
        .clear_full = settings->clear_full,
        .watches_subnet = true,
        .names = access->names,
        .nodes = settings->nodes.items,
        .node_count = settings->nodes.count,
    };
    openlog(access->demo ? "ibtop-demo" : "ibtop", LOG_PID, LOG_USER);
    if (settings->clear_full)
        syslog(LOG_NOTICE, "uid %u clears counters whenever they near their limit", getuid());
    return true;
}

void fabric_access_free(struct fabric_access *access)
{
    demo_free(access->demo);
    topology_release(access->cached);
    name_map_free(access->names);
    keys_free(access->keys);
}
