#include "ibtop/source/port_info.h"

#include <infiniband/mad.h>

enum {
    HAS_EXTENDED_SPEEDS = 0x4000,
    HAS_SECOND_MASK = 0x8000,
    HAS_EXTENDED_SPEEDS_2 = 0x0800, /* in the second mask */
    EXTENDED_SPEEDS_OFF = 30,
    /* Older libibmad has no fields for XDR. */
    SPEEDS_2_BYTE = 56,
    XDR_ACTIVE_MASK = 0x60,
    XDR_ACTIVE = 0x20,
    XDR_ENABLED = 0x01,
};

enum { AGGREGATION_DEVICE = 0xcf09, LAST_UNICAST_LID = 0xbfff };

struct node node_info_decode(uint8_t *info)
{
    const uint32_t type = mad_get_field(info, 0, IB_NODE_TYPE_F);
    const uint16_t device = (uint16_t)mad_get_field(info, 0, IB_NODE_DEVID_F);
    return (struct node){
        .guid = mad_get_field64(info, 0, IB_NODE_GUID_F),
        .system_guid = mad_get_field64(info, 0, IB_NODE_SYSTEM_GUID_F),
        .vendor_id = mad_get_field(info, 0, IB_NODE_VENDORID_F),
        .device_id = device,
        .kind = type == IB_NODE_SWITCH         ? NODE_SWITCH
                : type == IB_NODE_ROUTER       ? NODE_ROUTER
                : device == AGGREGATION_DEVICE ? NODE_AGGREGATION
                                               : NODE_ADAPTER,
        .port_count = (uint8_t)mad_get_field(info, 0, IB_NODE_NPORTS_F),
    };
}

void port_info_address(struct port *port, uint8_t *info)
{
    const uint32_t lid = mad_get_field(info, 0, IB_PORT_LID_F);
    port->lid = lid <= LAST_UNICAST_LID ? (uint16_t)lid : 0;
    port->lmc = (uint8_t)mad_get_field(info, 0, IB_PORT_LMC_F);
    port->has_manager = port_info_masks(info).first & ANNOUNCES_MANAGER;
}

uint16_t port_info_lid(uint8_t *info)
{
    return (uint16_t)mad_get_field(info, 0, IB_PORT_LID_F);
}

struct port_masks port_info_masks(uint8_t *info)
{
    return (struct port_masks){mad_get_field(info, 0, IB_PORT_CAPMASK_F),
                               (uint16_t)mad_get_field(info, 0, IB_PORT_CAPMASK2_F)};
}

/* The fastest in a mask of old speeds and one of extended speeds. */
static uint8_t fastest(uint32_t old, uint32_t extended)
{
    if (extended & 0xf)
        return (uint8_t)(SPEED_FDR + 31 - __builtin_clz(extended & 0xf));
    return old & 0x7 ? (uint8_t)(SPEED_SDR + 31 - __builtin_clz(old & 0x7)) : SPEED_UNKNOWN;
}

static void decode_speeds(struct port *port, uint8_t *info, struct port_masks masks)
{
    const bool extended = masks.first & HAS_EXTENDED_SPEEDS;
    const uint32_t active = extended ? mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F) : 0;
    const uint32_t enabled =
        extended ? mad_get_field(info, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F) : 0;
    port->rate.speed = fastest(mad_get_field(info, 0, IB_PORT_LINK_SPEED_ACTIVE_F), active);
    port->enabled.speed = fastest(mad_get_field(info, 0, IB_PORT_LINK_SPEED_ENABLED_F),
                                  enabled == EXTENDED_SPEEDS_OFF ? 0 : enabled);
    if (!extended || !(masks.first & HAS_SECOND_MASK) || !(masks.second & HAS_EXTENDED_SPEEDS_2))
        return;
    if (info[SPEEDS_2_BYTE] & XDR_ACTIVE_MASK)
        port->rate.speed =
            (info[SPEEDS_2_BYTE] & XDR_ACTIVE_MASK) == XDR_ACTIVE ? SPEED_XDR : SPEED_UNKNOWN;
    if (info[SPEEDS_2_BYTE] & XDR_ENABLED)
        port->enabled.speed = SPEED_XDR;
}

void port_info_decode(struct port *port, uint8_t *info, struct port_masks masks)
{
    static const uint8_t lane_counts[] = {0, 1, 2, 4, 8, 15};
    const uint32_t state = mad_get_field(info, 0, IB_PORT_STATE_F);
    port->state = state >= LINK_INIT && state <= LINK_ACTIVE ? (uint8_t)state : LINK_DOWN;
    if (!port_is_up(port))
        return;
    const uint32_t mtu = mad_get_field(info, 0, IB_PORT_NEIGHBOR_MTU_F);
    const uint32_t lanes = mad_get_field(info, 0, IB_PORT_OPER_VLS_F);
    port->mtu = (uint16_t)(mtu >= 1 && mtu <= 5 ? 128U << mtu : 0);
    port->vl_count = lanes < COUNT_OF(lane_counts) ? lane_counts[lanes] : 0;
    port->rate.lanes = link_lanes(mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F));
    port->enabled.lanes = link_lanes(mad_get_field(info, 0, IB_PORT_LINK_WIDTH_ENABLED_F));
    decode_speeds(port, info, masks);
}

bool port_info_is_fdr10(uint8_t *vendor_info)
{
    return mad_get_field(vendor_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1;
}
