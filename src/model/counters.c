#include "ibtop/model/counters.h"

#include <infiniband/mad.h>
#include <strings.h>

#include "ibtop/base/memory.h"

// clang-format off
#define EACH_LANE(X, ...) \
    X(0, __VA_ARGS__), X(1, __VA_ARGS__), X(2, __VA_ARGS__), X(3, __VA_ARGS__), \
    X(4, __VA_ARGS__), X(5, __VA_ARGS__), X(6, __VA_ARGS__), X(7, __VA_ARGS__), \
    X(8, __VA_ARGS__), X(9, __VA_ARGS__), X(10, __VA_ARGS__), X(11, __VA_ARGS__), \
    X(12, __VA_ARGS__), X(13, __VA_ARGS__), X(14, __VA_ARGS__), X(15, __VA_ARGS__)
#define LANE_COUNTER(lane, first, name, ...) [(first) + (lane)] = {name #lane, __VA_ARGS__}
#define LANE_FIELD(lane, first, bits, field) {(first) + (lane), bits, lane, (field) + (lane)}
#define SELECT2(bit) (16 + (bit))

const struct counter_info counters[COUNTER_COUNT] = {
    [SYMBOL_ERRORS] = {"SymbolErrorCounter", "symbol errors",
        "Bit errors on this cable, towards this port", GROUP_ERRORS},
    [LINK_RECOVERIES] = {"LinkErrorRecoveryCounter", "link recoveries",
        "The link retrained after errors, and stayed up", GROUP_ERRORS},
    [LINK_DOWNED] = {"LinkDownedCounter", "link downs",
        "The link went down: once is usually a reboot", GROUP_ERRORS},
    [RCV_ERRORS] = {"PortRcvErrors", "receive errors",
        "Packets that arrived damaged over this cable", GROUP_ERRORS},
    [RCV_REMOTE_ERRORS] = {"PortRcvRemotePhysicalErrors", "upstream errors",
        "Packets damaged by a cable further upstream", GROUP_ERRORS},
    [RCV_RELAY_ERRORS] = {"PortRcvSwitchRelayErrors", "relay errors",
        "Packets with no route onwards: often harmless", GROUP_ERRORS},
    [XMIT_DISCARDS] = {"PortXmitDiscards", "discards",
        "Packets dropped as the port was down or congested", GROUP_ERRORS},
    [XMIT_CONSTRAINT_ERRORS] = {"PortXmitConstraintErrors", "send partition errors",
        "Packets not sent because of their partition key", GROUP_ERRORS},
    [RCV_CONSTRAINT_ERRORS] = {"PortRcvConstraintErrors", "receive partition errors",
        "Packets refused because of their partition key", GROUP_ERRORS},
    [LINK_INTEGRITY_ERRORS] = {"LocalLinkIntegrityErrors", "link integrity errors",
        "Bursts of bit errors on this cable", GROUP_ERRORS},
    [BUFFER_OVERRUNS] = {"ExcessiveBufferOverrunErrors", "buffer overruns",
        "The far end kept sending without credit", GROUP_ERRORS},
    [VL15_DROPPED] = {"VL15Dropped", "dropped SM packets",
        "Subnet management packets dropped for lack of room", GROUP_ERRORS},
    [QP1_DROPPED] = {"QP1Dropped", "dropped QP1 packets",
        "Other management packets dropped for lack of room", GROUP_ERRORS},
    [XMIT_WAIT] = {"PortXmitWait", "wait",
        "Ticks with data ready but not sent: look downstream", GROUP_WAIT},
    [XMIT_DATA] = {"PortXmitData", "data sent", "4-byte words sent", GROUP_TRAFFIC},
    [RCV_DATA] = {"PortRcvData", "data received", "4-byte words received", GROUP_TRAFFIC},
    [XMIT_PACKETS] = {"PortXmitPkts", "packets sent", "Packets sent", GROUP_TRAFFIC},
    [RCV_PACKETS] = {"PortRcvPkts", "packets received", "Packets received", GROUP_TRAFFIC},
    [XMIT_UNICAST] = {"PortUnicastXmitPkts", "unicast sent", "Unicast packets sent", GROUP_TRAFFIC},
    [RCV_UNICAST] = {"PortUnicastRcvPkts", "unicast received",
        "Unicast packets received", GROUP_TRAFFIC},
    [XMIT_MULTICAST] = {"PortMulticastXmitPkts", "multicast sent",
        "Multicast packets sent", GROUP_TRAFFIC},
    [RCV_MULTICAST] = {"PortMulticastRcvPkts", "multicast received",
        "Multicast packets received", GROUP_TRAFFIC},

    [RCV_PHYSICAL_ERRORS] = {"PortLocalPhysicalErrors", "physical errors",
        "Receive errors from a bad checksum or framing", GROUP_ERRORS},
    [RCV_MALFORMED] = {"PortMalformedPktErrors", "malformed packets",
        "Receive errors from a bad header or length", GROUP_ERRORS},
    [RCV_OVERRUNS] = {"PortBufferOverrunErrors", "overruns",
        "Receive errors from a full buffer", GROUP_ERRORS},
    [RCV_DLID_MAPPING_ERRORS] = {"PortDLIDMappingErrors", "unknown destinations",
        "Relay errors from a LID with no route", GROUP_ERRORS},
    [RCV_VL_MAPPING_ERRORS] = {"PortVLMappingErrors", "unmapped lanes",
        "Relay errors from a service level with no lane", GROUP_ERRORS},
    [RCV_LOOPING_ERRORS] = {"PortLoopingErrors", "routing loops",
        "Relay errors from a route back out of this port", GROUP_ERRORS},
    [INACTIVE_DISCARDS] = {"PortInactiveDiscards", "port not active",
        "Discards because the port was not active", GROUP_ERRORS},
    [MTU_DISCARDS] = {"PortNeighborMTUDiscards", "over the MTU",
        "Discards of packets too large for the far end", GROUP_ERRORS},
    [LIFETIME_DISCARDS] = {"PortSwLifetimeLimitDiscards", "switch lifetime",
        "Discards after too long inside the switch", GROUP_ERRORS},
    [HEAD_OF_QUEUE_DISCARDS] = {"PortSwHOQLifetimeLimitDiscards", "head-of-queue timeout",
        "Discards after too long at the head of the queue", GROUP_ERRORS},
    [OP_RCV_PACKETS] = {"PortOpRcvPkts", "opcode packets",
        "Packets received, of any opcode", GROUP_TRAFFIC},
    [OP_RCV_DATA] = {"PortOpRcvData", "opcode data",
        "4-byte words received, of any opcode", GROUP_TRAFFIC},
    [XMIT_FLOW_PACKETS] = {"PortXmitFlowPkts", "credits sent",
        "Flow control packets sent", GROUP_TRAFFIC},
    [RCV_FLOW_PACKETS] = {"PortRcvFlowPkts", "credits received",
        "Flow control packets received", GROUP_TRAFFIC},
    EACH_LANE(LANE_COUNTER, VL_PACKETS, "PortVLOpPackets", "lane packets",
        "Packets received on this lane", GROUP_TRAFFIC),
    EACH_LANE(LANE_COUNTER, VL_DATA, "PortVLOpData", "lane data",
        "4-byte words received on this lane", GROUP_TRAFFIC),
    EACH_LANE(LANE_COUNTER, VL_FLOW_ERRORS, "PortVLXmitFlowCtlUpdateErrors", "missed credit updates",
        "Credit updates for this lane that did not come in time", GROUP_ERRORS),
    EACH_LANE(LANE_COUNTER, VL_WAIT, "PortVLXmitWait", "lane wait",
        "Ticks in which this lane had data and sent none", GROUP_WAIT),
};

/* Each attribute's fields are a run of consecutive counters. */
static const struct field_info port_counters[] = {
    {SYMBOL_ERRORS, 16, 0, IB_PC_ERR_SYM_F},
    {LINK_RECOVERIES, 8, 1, IB_PC_LINK_RECOVERS_F},
    {LINK_DOWNED, 8, 2, IB_PC_LINK_DOWNED_F},
    {RCV_ERRORS, 16, 3, IB_PC_ERR_RCV_F},
    {RCV_REMOTE_ERRORS, 16, 4, IB_PC_ERR_PHYSRCV_F},
    {RCV_RELAY_ERRORS, 16, 5, IB_PC_ERR_SWITCH_REL_F},
    {XMIT_DISCARDS, 16, 6, IB_PC_XMT_DISCARDS_F},
    {XMIT_CONSTRAINT_ERRORS, 8, 7, IB_PC_ERR_XMTCONSTR_F},
    {RCV_CONSTRAINT_ERRORS, 8, 8, IB_PC_ERR_RCVCONSTR_F},
    {LINK_INTEGRITY_ERRORS, 4, 9, IB_PC_ERR_LOCALINTEG_F},
    {BUFFER_OVERRUNS, 4, 10, IB_PC_ERR_EXCESS_OVR_F},
    {VL15_DROPPED, 16, 11, IB_PC_VL15_DROPPED_F},
    /* IB_PC_QP1_DROP_F gives VL15Dropped. This field lies where QP1Dropped does: bytes 20 and 21. */
    {QP1_DROPPED, 16, SELECT2(1), IB_PC_PORT_VL_XMIT_WAIT8_F},
    {XMIT_WAIT, 32, SELECT2(0), IB_PC_XMT_WAIT_F},
    {XMIT_DATA, 32, 12, IB_PC_XMT_BYTES_F},
    {RCV_DATA, 32, 13, IB_PC_RCV_BYTES_F},
    {XMIT_PACKETS, 32, 14, IB_PC_XMT_PKTS_F},
    {RCV_PACKETS, 32, 15, IB_PC_RCV_PKTS_F},
};

static const struct field_info extended[] = {
    {SYMBOL_ERRORS, 64, SELECT2(0), IB_PC_EXT_ERR_SYM_F},
    {LINK_RECOVERIES, 64, SELECT2(1), IB_PC_EXT_LINK_RECOVERS_F},
    {LINK_DOWNED, 64, SELECT2(2), IB_PC_EXT_LINK_DOWNED_F},
    {RCV_ERRORS, 64, SELECT2(3), IB_PC_EXT_ERR_RCV_F},
    {RCV_REMOTE_ERRORS, 64, SELECT2(4), IB_PC_EXT_ERR_PHYSRCV_F},
    {RCV_RELAY_ERRORS, 64, SELECT2(5), IB_PC_EXT_ERR_SWITCH_REL_F},
    {XMIT_DISCARDS, 64, SELECT2(6), IB_PC_EXT_XMT_DISCARDS_F},
    {XMIT_CONSTRAINT_ERRORS, 64, SELECT2(7), IB_PC_EXT_ERR_XMTCONSTR_F},
    {RCV_CONSTRAINT_ERRORS, 64, SELECT2(8), IB_PC_EXT_ERR_RCVCONSTR_F},
    {LINK_INTEGRITY_ERRORS, 64, SELECT2(9), IB_PC_EXT_ERR_LOCALINTEG_F},
    {BUFFER_OVERRUNS, 64, SELECT2(10), IB_PC_EXT_ERR_EXCESS_OVR_F},
    {VL15_DROPPED, 64, SELECT2(11), IB_PC_EXT_VL15_DROPPED_F},
    {QP1_DROPPED, 64, SELECT2(13), IB_PC_EXT_QP1_DROP_F},
    {XMIT_WAIT, 64, SELECT2(12), IB_PC_EXT_XMT_WAIT_F},
    {XMIT_DATA, 64, 0, IB_PC_EXT_XMT_BYTES_F},
    {RCV_DATA, 64, 1, IB_PC_EXT_RCV_BYTES_F},
    {XMIT_PACKETS, 64, 2, IB_PC_EXT_XMT_PKTS_F},
    {RCV_PACKETS, 64, 3, IB_PC_EXT_RCV_PKTS_F},
    {XMIT_UNICAST, 64, 4, IB_PC_EXT_XMT_UPKTS_F},
    {RCV_UNICAST, 64, 5, IB_PC_EXT_RCV_UPKTS_F},
    {XMIT_MULTICAST, 64, 6, IB_PC_EXT_XMT_MPKTS_F},
    {RCV_MULTICAST, 64, 7, IB_PC_EXT_RCV_MPKTS_F},
};

static const struct field_info rcv_details[] = {
    {RCV_PHYSICAL_ERRORS, 16, 0, IB_PC_RCV_LOCAL_PHY_ERR_F},
    {RCV_MALFORMED, 16, 1, IB_PC_RCV_MALFORMED_PKT_ERR_F},
    {RCV_OVERRUNS, 16, 2, IB_PC_RCV_BUF_OVR_ERR_F},
    {RCV_DLID_MAPPING_ERRORS, 16, 3, IB_PC_RCV_DLID_MAP_ERR_F},
    {RCV_VL_MAPPING_ERRORS, 16, 4, IB_PC_RCV_VL_MAP_ERR_F},
    {RCV_LOOPING_ERRORS, 16, 5, IB_PC_RCV_LOOPING_ERR_F},
};

static const struct field_info discard_details[] = {
    {INACTIVE_DISCARDS, 16, 0, IB_PC_XMT_INACT_DISC_F},
    {MTU_DISCARDS, 16, 1, IB_PC_XMT_NEIGH_MTU_DISC_F},
    {LIFETIME_DISCARDS, 16, 2, IB_PC_XMT_SW_LIFE_DISC_F},
    {HEAD_OF_QUEUE_DISCARDS, 16, 3, IB_PC_XMT_SW_HOL_DISC_F},
};

static const struct field_info op_rcv[] = {
    {OP_RCV_PACKETS, 32, 0, IB_PC_PORT_OP_RCV_PKTS_F},
    {OP_RCV_DATA, 32, 1, IB_PC_PORT_OP_RCV_DATA_F},
};

static const struct field_info flow_control[] = {
    {XMIT_FLOW_PACKETS, 32, 0, IB_PC_PORT_XMIT_FLOW_PKTS_F},
    {RCV_FLOW_PACKETS, 32, 1, IB_PC_PORT_RCV_FLOW_PKTS_F},
};

static const struct field_info vl_packets[] = {
    EACH_LANE(LANE_FIELD, VL_PACKETS, 16, IB_PC_PORT_VL_OP_PACKETS0_F)};
static const struct field_info vl_data[] = {
    EACH_LANE(LANE_FIELD, VL_DATA, 32, IB_PC_PORT_VL_OP_DATA0_F)};
static const struct field_info vl_flow_errors[] = {
    EACH_LANE(LANE_FIELD, VL_FLOW_ERRORS, 2, IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0_F)};
static const struct field_info vl_wait[] = {
    EACH_LANE(LANE_FIELD, VL_WAIT, 16, IB_PC_PORT_VL_XMIT_WAIT0_F)};

#define FIELDS(array) COUNT_OF(array), array

const struct attribute_info attributes[ATTRIBUTE_COUNT] = {
    {"PortCounters", IB_GSI_PORT_COUNTERS, FIELDS(port_counters)},
    {"PortCountersExtended", IB_GSI_PORT_COUNTERS_EXT, FIELDS(extended)},
    {"PortRcvErrorDetails", IB_GSI_PORT_RCV_ERROR_DETAILS, FIELDS(rcv_details)},
    {"PortXmitDiscardDetails", IB_GSI_PORT_XMIT_DISCARD_DETAILS, FIELDS(discard_details)},
    {"PortOpRcvCounters", IB_GSI_PORT_PORT_OP_RCV_COUNTERS, FIELDS(op_rcv)},
    {"PortFlowCtlCounters", IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS, FIELDS(flow_control)},
    {"PortVLOpPackets", IB_GSI_PORT_PORT_VL_OP_PACKETS, FIELDS(vl_packets)},
    {"PortVLOpData", IB_GSI_PORT_PORT_VL_OP_DATA, FIELDS(vl_data)},
    {"PortVLXmitFlowCtlUpdateErrors", IB_GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS,
        FIELDS(vl_flow_errors)},
    {"PortVLXmitWaitCounters", IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, FIELDS(vl_wait)},
};
// clang-format on

enum counter counter_named(const char *name)
{
    enum counter counter = 0;
    while (counter < COUNTER_COUNT && strcasecmp(counters[counter].name, name) != 0)
        counter++;
    return counter;
}

enum attribute optional_attribute_of(enum counter counter)
{
    enum attribute attribute = ATTRIBUTE_COUNT - 1;
    while (attribute > CORE_ATTRIBUTES && attributes[attribute].fields[0].counter > counter)
        attribute--;
    return attribute;
}

uint32_t attribute_fields_in(enum attribute attribute, enum counter_group groups)
{
    uint32_t fields = 0;
    for (unsigned field = 0; field < attributes[attribute].field_count; field++)
        if (counters[attributes[attribute].fields[field].counter].group & groups)
            fields |= BIT(field);
    return fields;
}
