#include "discovery.h"

#include <errno.h>
#include <infiniband/ibnetdisc.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/source/port_info.h"
#include "library_hooks.h"

enum { RETRIES = 2, AGGREGATION_DEVICE = 0xcf09, LAST_UNICAST_LID = 0xbfff };

#define CACHE_SIZE_LIMIT (512 * MEBIBYTE)

static enum node_kind kind_of(const ibnd_node_t *found, const struct node *node)
{
    if (found->type == IB_NODE_SWITCH)
        return NODE_SWITCH;
    if (found->type == IB_NODE_ROUTER)
        return NODE_ROUTER;
    return node->device_id == AGGREGATION_DEVICE || node_is_named_aggregation(node)
               ? NODE_AGGREGATION
               : NODE_ADAPTER;
}

static void copy_node(struct topology *topology, ibnd_node_t *found)
{
    struct node node = {
        .guid = found->guid,
        .system_guid = mad_get_field64(found->info, 0, IB_NODE_SYSTEM_GUID_F),
        .vendor_id = mad_get_field(found->info, 0, IB_NODE_VENDORID_F),
        .device_id = (uint16_t)mad_get_field(found->info, 0, IB_NODE_DEVID_F),
        .port_count = (uint8_t)found->numports,
    };
    node_set_name(&node, found->nodedesc, DESCRIPTION_BYTES);
    node.kind = (uint8_t)kind_of(found, &node);
    if (topology_find_node(topology, node.guid) == NO_INDEX)
        topology_add_node(topology, &node);
}

static uint32_t index_of(const struct topology *topology, const ibnd_port_t *port)
{
    return port ? topology_port_of(topology, topology_find_node(topology, port->node->guid),
                                   (unsigned)port->portnum)
                : NO_INDEX;
}

static void copy_port(struct topology *topology, const ibnd_node_t *node, ibnd_port_t *found)
{
    const uint32_t index = index_of(topology, found);
    if (index == NO_INDEX)
        return;
    struct port *port = &topology->ports.items[index];
    const bool on_switch = node->type == IB_NODE_SWITCH;
    const uint16_t lid = on_switch ? node->smalid : found->base_lid;
    port_info_decode(
        port, found->info,
        port_info_masks(on_switch && node->ports[0] ? node->ports[0]->info : found->info));
    if (port->rate.speed == SPEED_QDR && port_info_is_fdr10(found->ext_info))
        port->rate.speed = SPEED_FDR10;
    port->lid = lid <= LAST_UNICAST_LID ? lid : 0;
    port->cabled = port_is_up(port);
    port->peer = port->cabled ? index_of(topology, found->remoteport) : NO_INDEX;
}

/* Copies the result once, since libibnetdisc's own lookups are slow, and frees it. */
static struct topology *take_over(ibnd_fabric_t *fabric)
{
    struct topology *topology = topology_create();
    for (ibnd_node_t *node = fabric->nodes; node; node = node->next)
        copy_node(topology, node);
    for (const ibnd_node_t *node = fabric->nodes; node; node = node->next)
        for (int number = 1; node->ports && number <= node->numports; number++)
            copy_port(topology, node, node->ports[number]);
    if (fabric->from_node)
        topology->origin =
            topology_port_of(topology, topology_find_node(topology, fabric->from_node->guid),
                             (unsigned)fabric->from_portnum);
    ibnd_destroy_fabric(fabric);
    topology_finish(topology);
    return topology;
}

struct topology *discovery_run(const struct umad_settings *settings,
                               const struct adapter_choice *choice,
                               struct discovery_progress *progress, struct error *error)
{
    struct adapter_port from = choice->subnet;
    ibnd_config_t config = {
        .timeout_ms = (unsigned)(settings->timeout / MILLISECOND),
        .retries = RETRIES,
        .flags = settings->skip_vendor_info ? 0 : IBND_CONFIG_MLX_EPI,
        .mkey = settings->m_key,
    };
    ibnd_fabric_t *fabric = discover_with_hooks(&from, &config, progress, settings->max_rate);
    struct topology *topology = fabric ? take_over(fabric) : NULL;
    if (topology && topology->nodes.count > 1) {
        text_format(topology->origin_name, sizeof topology->origin_name, "%s/%d",
                    choice->general.device, choice->general.number);
        return topology;
    }
    topology_release(topology);
    error_set(
        error, false, "no node answers discovery from %s/%d: %s", from.device, from.number,
        from.manages_subnet
            ? "if the subnet has an M_Key, give it with --m_key-file"
            : "this port may not send subnet management packets, so use the physical function");
    return NULL;
}

struct topology *topology_load_cache(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        error_set(error, false, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    ibnd_fabric_t *fabric = S_ISREG(status.st_mode) && (size_t)status.st_size <= CACHE_SIZE_LIMIT
                                ? ibnd_load_fabric(path, 0)
                                : NULL;
    if (!fabric)
        error_set(error, false,
                  "%s is not a topology cache of at most 512 MiB: write one with 'ibnetdiscover "
                  "--cache FILE'",
                  path);
    return fabric ? take_over(fabric) : NULL;
}
