/* The subnet management agent: who a node is, and the state of its ports. */
#include <infiniband/mad.h>
#include <string.h>

#include "ibtop/model/managers.h"
#include "ibtop/model/routes.h"
#include "state.h"

enum {
    IS_SM = 0x2,
    HAS_EXTENDED_SPEEDS = 0x4000,
    HAS_SECOND_MASK = 0x8000,
    HAS_SECOND_EXTENDED_SPEEDS = 0x0800,
    PHYSICAL_POLLING = 2,
    PHYSICAL_LINK_UP = 5,
    MTU_4096 = 5,
    FOUR_DATA_LANES = 3,
    ADAPTIVE_ROUTING_INFO = 0xff20,
    /* Older versions of libibmad have no fields for XDR. */
    XDR_BYTE = 56,
    XDR_ACTIVE = 1 << 5,
    XDR_SUPPORTED_AND_ENABLED = 1 << 3 | 1,
};

/* A speed's bit in LinkSpeedActive, and in LinkSpeedExtActive. */
static const struct {
    uint8_t base, extended;
} speed_codes[SPEED_COUNT] = {
    [SPEED_SDR] = {1, 0},   [SPEED_DDR] = {2, 0}, [SPEED_QDR] = {4, 0},
    [SPEED_FDR10] = {4, 0}, [SPEED_FDR] = {4, 1}, [SPEED_EDR] = {4, 2},
    [SPEED_HDR] = {4, 4},   [SPEED_NDR] = {4, 8}, [SPEED_XDR] = {4, 8},
};

static const uint8_t width_codes[] = {[1] = 1, [2] = 16, [4] = 2, [8] = 4, [12] = 8};

static unsigned with_those_below(unsigned bit)
{
    return bit ? 2 * bit - 1 : 0;
}

static void put_widths(const struct port *port, uint8_t *data)
{
    unsigned enabled = 0;
    for (unsigned lanes = 1; lanes < COUNT_OF(width_codes); lanes++) {
        if (lanes <= port->enabled.lanes)
            enabled |= width_codes[lanes];
        if (lanes == port->rate.lanes)
            mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, width_codes[lanes]);
    }
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, enabled);
    mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, enabled);
}

static void put_speeds(const struct port *port, uint8_t *data)
{
    unsigned base = with_those_below(speed_codes[port->enabled.speed].base);
    unsigned extended = with_those_below(speed_codes[port->enabled.speed].extended);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, base);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, base);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, speed_codes[port->rate.speed].base);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, extended);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, extended);
    mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, speed_codes[port->rate.speed].extended);
    if (port->enabled.speed == SPEED_XDR)
        data[XDR_BYTE] |= XDR_SUPPORTED_AND_ENABLED;
    if (port->rate.speed == SPEED_XDR)
        data[XDR_BYTE] |= XDR_ACTIVE;
}

/* A switch keeps its LID and its capabilities on port 0 alone. */
static void put_port_info(const struct port *port, bool holds_address, uint16_t master_lid,
                          uint8_t *data)
{
    mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, 1);
    mad_set_field(data, 0, IB_PORT_STATE_F, port->state);
    mad_set_field(data, 0, IB_PORT_PHYS_STATE_F,
                  port_is_up(port) ? PHYSICAL_LINK_UP : PHYSICAL_POLLING);
    mad_set_field(data, 0, IB_PORT_MTU_CAP_F, MTU_4096);
    mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, MTU_4096);
    mad_set_field(data, 0, IB_PORT_VL_CAP_F, FOUR_DATA_LANES);
    mad_set_field(data, 0, IB_PORT_OPER_VLS_F, FOUR_DATA_LANES);
    put_widths(port, data);
    put_speeds(port, data);
    if (!holds_address)
        return;
    mad_set_field(data, 0, IB_PORT_LID_F, port->lid);
    mad_set_field(data, 0, IB_PORT_SMLID_F, master_lid);
    mad_set_field(data, 0, IB_PORT_CAPMASK_F,
                  HAS_EXTENDED_SPEEDS | HAS_SECOND_MASK | (port->has_manager ? IS_SM : 0));
    mad_set_field(data, 0, IB_PORT_CAPMASK2_F, HAS_SECOND_EXTENDED_SPEEDS);
}

static void put_mellanox_port_info(const struct port *port, uint8_t *data)
{
    bool enabled = port->enabled.speed >= SPEED_FDR10;
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, enabled);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, enabled);
    mad_set_field(data, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, port->rate.speed == SPEED_FDR10);
}

static void put_node_info(const struct node *node, uint8_t entry, uint8_t *data)
{
    mad_set_field(data, 0, IB_NODE_BASE_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
    mad_set_field(data, 0, IB_NODE_TYPE_F, node->kind == NODE_SWITCH ? IB_NODE_SWITCH : IB_NODE_CA);
    mad_set_field(data, 0, IB_NODE_NPORTS_F, node->port_count);
    mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, node->system_guid);
    mad_set_field64(data, 0, IB_NODE_GUID_F, node->guid);
    mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, node->guid);
    mad_set_field(data, 0, IB_NODE_DEVID_F, node->device_id);
    mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, LARGER(entry, 1));
    mad_set_field(data, 0, IB_NODE_VENDORID_F, node->vendor_id);
}

static unsigned answer_for_port(struct demo *demo, uint32_t node, unsigned id, unsigned number,
                                uint8_t *data)
{
    const bool on_switch = is_switch(demo->wiring, node);
    uint32_t index = topology_port_of(demo->wiring, node, LARGER(number, 1));
    if (index == NO_INDEX)
        return IB_MAD_STS_INV_ATTR_VALUE;
    struct port port = *demo_wire(demo, index);
    if (on_switch && number == 0) {
        port.state = LINK_ACTIVE;
        port.rate = port.enabled;
    }
    if (id == IB_ATTR_PORT_INFO)
        put_port_info(&port, !on_switch || number == 0,
                      demo_wire(demo, demo_first_port(demo, demo->master))->lid, data);
    else
        put_mellanox_port_info(&port, data);
    return IB_MAD_STS_OK;
}

/* ARInfo stays zeros, which say that adaptive routing is off. */
static unsigned answer_for_switch(struct demo *demo, uint32_t node, unsigned id, unsigned modifier,
                                  uint8_t *data)
{
    if (!is_switch(demo->wiring, node))
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    if (modifier >= ROUTE_BLOCKS)
        return IB_MAD_STS_INV_ATTR_VALUE;
    if (id == IB_ATTR_SWITCH_INFO) {
        mad_set_field(data, 0, IB_SW_LINEAR_FDB_CAP_F, UNICAST_LIDS);
        mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, UNICAST_LIDS - 1);
    } else if (id == IB_ATTR_LINEARFORWTBL) {
        demo_forwarding_block(demo, node, modifier, data);
    }
    return IB_MAD_STS_OK;
}

static unsigned answer_as_manager(struct demo *demo, uint32_t node, uint8_t *data)
{
    const struct demo_node *at = demo_node(demo, node);
    if (at->sm_state == SM_UNKNOWN)
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    mad_set_field64(data, 0, IB_SMINFO_GUID_F, demo_wire(demo, demo_first_port(demo, node))->guid);
    mad_set_field(data, 0, IB_SMINFO_PRIO_F, at->sm_priority);
    mad_set_field(data, 0, IB_SMINFO_STATE_F, at->sm_state - 1U);
    return IB_MAD_STS_OK;
}

unsigned demo_answer_subnet(struct demo *demo, uint32_t node, uint8_t entry, uint8_t mad[MAD_BYTES])
{
    unsigned id = mad_get_field(mad, 0, IB_MAD_ATTRID_F);
    uint8_t *data = mad + IB_SMP_DATA_OFFS;
    memset(data, 0, IB_SMP_DATA_SIZE);
    if (mad_get_field(mad, 0, IB_MAD_METHOD_F) != IB_MAD_METHOD_GET ||
        demo_node(demo, node)->agent.unsupported & DEMO_SUBNET_ATTRIBUTES)
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    switch (id) {
    case IB_ATTR_NODE_INFO:
        put_node_info(node_at(demo->wiring, node - demo_node(demo, node)->is_twin), entry, data);
        return IB_MAD_STS_OK;
    case IB_ATTR_SMINFO:
        return answer_as_manager(demo, node, data);
    case IB_ATTR_NODE_DESC:
        memcpy(data, demo_node(demo, node)->description, DESCRIPTION_BYTES);
        return IB_MAD_STS_OK;
    case IB_ATTR_PORT_INFO:
    case IB_ATTR_MLNX_EXT_PORT_INFO:
        /* The top bit says that the sender knows of extended speeds. */
        return answer_for_port(demo, node, id, mad_get_field(mad, 0, IB_MAD_ATTRMOD_F) & INT32_MAX,
                               data);
    case IB_ATTR_SWITCH_INFO:
    case IB_ATTR_LINEARFORWTBL:
    case ADAPTIVE_ROUTING_INFO:
        return answer_for_switch(demo, node, id, mad_get_field(mad, 0, IB_MAD_ATTRMOD_F), data);
    default:
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    }
}
