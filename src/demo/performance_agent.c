/*
 * The performance management agent. Its layouts are written apart from the model's counter table,
 * so that a mistake in either shows as a disagreement.
 */
#include <infiniband/mad.h>
#include <string.h>

#include "state.h"

enum { SELECT2 = 16, QP1_DROPPED_OFFSET = 20 };

/* Counters whose fields and select bits follow one another. */
struct run {
    enum counter counter;
    unsigned count, bits;
    enum MAD_FIELDS field;
    unsigned select;
};

struct layout {
    unsigned id;
    uint32_t option_bits; /* in PortSamplesControl's OptionMask */
    const struct run *runs;
};

#define RUNS(...) ((const struct run[]){__VA_ARGS__, {.count = 0}})

static const struct layout layouts[ATTRIBUTE_COUNT] = {
    {IB_GSI_PORT_COUNTERS, 0,
     RUNS({SYMBOL_ERRORS, 1, 16, IB_PC_ERR_SYM_F, 0},
          {LINK_RECOVERIES, 2, 8, IB_PC_LINK_RECOVERS_F, 1},
          {RCV_ERRORS, 4, 16, IB_PC_ERR_RCV_F, 3},
          {XMIT_CONSTRAINT_ERRORS, 2, 8, IB_PC_ERR_XMTCONSTR_F, 7},
          {LINK_INTEGRITY_ERRORS, 2, 4, IB_PC_ERR_LOCALINTEG_F, 9},
          {VL15_DROPPED, 1, 16, IB_PC_VL15_DROPPED_F, 11},
          {XMIT_DATA, 4, 32, IB_PC_XMT_BYTES_F, 12}, {XMIT_WAIT, 1, 32, IB_PC_XMT_WAIT_F, SELECT2},
          {QP1_DROPPED, 1, 16, IB_PC_QP1_DROP_F, SELECT2 + 1})},
    {IB_GSI_PORT_COUNTERS_EXT, 0,
     RUNS({XMIT_DATA, 4, 64, IB_PC_EXT_XMT_BYTES_F, 0},
          {XMIT_UNICAST, 4, 64, IB_PC_EXT_XMT_UPKTS_F, 4},
          {SYMBOL_ERRORS, 12, 64, IB_PC_EXT_ERR_SYM_F, SELECT2},
          {XMIT_WAIT, 1, 64, IB_PC_EXT_XMT_WAIT_F, SELECT2 + 12},
          {QP1_DROPPED, 1, 64, IB_PC_EXT_QP1_DROP_F, SELECT2 + 13})},
    {IB_GSI_PORT_RCV_ERROR_DETAILS, 0x3f << 6,
     RUNS({RCV_PHYSICAL_ERRORS, 6, 16, IB_PC_RCV_LOCAL_PHY_ERR_F, 0})},
    {IB_GSI_PORT_XMIT_DISCARD_DETAILS, 0xf << 12,
     RUNS({INACTIVE_DISCARDS, 4, 16, IB_PC_XMT_INACT_DISC_F, 0})},
    {IB_GSI_PORT_PORT_OP_RCV_COUNTERS, 3 << 16,
     RUNS({OP_RCV_PACKETS, 2, 32, IB_PC_PORT_OP_RCV_PKTS_F, 0})},
    {IB_GSI_PORT_PORT_FLOW_CTL_COUNTERS, 3 << 18,
     RUNS({XMIT_FLOW_PACKETS, 2, 32, IB_PC_PORT_XMIT_FLOW_PKTS_F, 0})},
    {IB_GSI_PORT_PORT_VL_OP_PACKETS, 1 << 20,
     RUNS({VL_PACKETS, VL_COUNT, 16, IB_PC_PORT_VL_OP_PACKETS0_F, 0})},
    {IB_GSI_PORT_PORT_VL_OP_DATA, 1 << 21,
     RUNS({VL_DATA, VL_COUNT, 32, IB_PC_PORT_VL_OP_DATA0_F, 0})},
    {IB_GSI_PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS, 1 << 22,
     RUNS({VL_FLOW_ERRORS, VL_COUNT, 2, IB_PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0_F, 0})},
    {IB_GSI_PORT_PORT_VL_XMIT_WAIT_COUNTERS, 1 << 23,
     RUNS({VL_WAIT, VL_COUNT, 16, IB_PC_PORT_VL_XMIT_WAIT0_F, 0})},
};

uint32_t demo_attribute_bit(unsigned id)
{
    for (unsigned attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        if (layouts[attribute].id == id)
            return BIT(attribute);
    if (id == CLASS_PORT_INFO)
        return DEMO_CLASS_PORT_INFO;
    return id == IB_GSI_PORT_SAMPLES_CONTROL ? DEMO_SAMPLES_CONTROL : 0;
}

static uint32_t unsupported_by(const struct demo_agent *agent)
{
    bool extended = agent->capabilities & (DEMO_HAS_EXTENDED | DEMO_HAS_EXTENDED_DATA_ONLY);
    return agent->unsupported | (extended ? 0 : BIT(ATTRIBUTE_EXTENDED));
}

/* What an agent does not advertise stays 0. */
static bool fills(const struct demo_agent *agent, enum attribute attribute, const struct run *run)
{
    if (attribute == ATTRIBUTE_EXTENDED && run->select >= SELECT2)
        return agent->capabilities2 & DEMO_HAS_EXTENDED_ERRORS;
    if (run->counter == XMIT_UNICAST)
        return agent->capabilities & DEMO_HAS_EXTENDED;
    if (run->counter == XMIT_WAIT)
        return agent->capabilities & DEMO_HAS_WAIT || agent->echoes_counters;
    return run->counter != QP1_DROPPED || agent->capabilities & DEMO_HAS_QP1_DROPPED;
}

static const struct demo_agent *agent_of(const struct demo *demo, uint32_t port)
{
    return &demo->nodes.items[port_at(demo->wiring, port)->node].agent;
}

static uint64_t run_value(const struct demo *demo, uint32_t port, const struct run *run, unsigned i)
{
    uint64_t value = demo_holding(demo, port, run->counter + i, run->bits == 64);
    return SMALLER(value, counter_limit(run->bits));
}

uint64_t demo_field_value(const struct demo *demo, uint32_t port, enum attribute attribute,
                          enum counter counter)
{
    for (const struct run *run = layouts[attribute].runs; run->count; run++)
        if (counter - run->counter < run->count && fills(agent_of(demo, port), attribute, run))
            return run_value(demo, port, run, counter - run->counter);
    return 0;
}

static void put_field(uint8_t *data, enum MAD_FIELDS field, unsigned bits, uint64_t value)
{
    if (field == IB_PC_QP1_DROP_F) { /* libibmad has it in the wrong place */
        data[QP1_DROPPED_OFFSET] = (uint8_t)(value >> 8);
        data[QP1_DROPPED_OFFSET + 1] = (uint8_t)value;
    } else if (bits == 64) {
        mad_set_field64(data, 0, field, value);
    } else {
        mad_set_field(data, 0, field, (uint32_t)value);
    }
}

static void put_counters(const struct demo *demo, uint32_t port, enum attribute attribute,
                         uint8_t *data)
{
    bool has_errors = demo->counters.items[port].adjustments.count; /* traffic makes none */
    for (const struct run *run = layouts[attribute].runs; run->count; run++) {
        if ((run->counter < ERROR_COUNTERS && !has_errors) ||
            !fills(agent_of(demo, port), attribute, run))
            continue;
        for (unsigned i = 0; i < run->count; i++) {
            uint64_t value = run_value(demo, port, run, i);
            if (value)
                put_field(data, run->field + i, run->bits, value);
        }
    }
}

static uint32_t selection(enum attribute attribute, uint8_t *data)
{
    uint32_t selected = mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F);
    if (attribute == ATTRIBUTE_COUNTERS)
        selected |= mad_get_field(data, 0, IB_PC_COUNTER_SELECT2_F) << SELECT2;
    if (attribute == ATTRIBUTE_EXTENDED)
        selected |= mad_get_field(data, 0, IB_PC_EXT_COUNTER_SELECT2_F) << SELECT2;
    return selected;
}

static void clear_counters(struct demo *demo, uint32_t port, enum attribute attribute,
                           uint32_t selected)
{
    for (const struct run *run = layouts[attribute].runs; run->count; run++)
        for (unsigned i = 0; i < run->count; i++)
            if (selected & BIT(run->select + i))
                demo_hold(demo, port, run->counter + i, run->bits == 64, 0);
}

static void put_class_port_info(const struct demo_agent *agent, uint8_t *data)
{
    memset(data, 0, IB_PC_DATA_SZ);
    mad_set_field(data, 0, IB_CPI_BASEVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
    mad_set_field(data, 0, IB_CPI_CAPMASK_F, agent->capabilities);
    mad_set_field(data, 0, IB_CPI_CAPMASK2_F, agent->capabilities2);
    mad_set_field(data, 0, IB_CPI_RESP_TIME_VALUE_F, 14);
}

static void put_samples_control(const struct demo_agent *agent, uint8_t *data)
{
    uint64_t options = 0;
    for (unsigned attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        if (!(agent->unsupported & BIT(attribute)))
            options |= layouts[attribute].option_bits;
    mad_set_field(data, 0, IB_PSC_TICK_F, agent->tick);
    mad_set_field(data, 0, IB_PSC_COUNTER_WIDTH_F, 4); /* 32 bits */
    mad_set_field64(data, 0, IB_PSC_OPTION_MASK_F, options);
}

/* The answer keeps the request's first word, which selects the port and the counters. */
static unsigned answer_for_port(struct demo *demo, uint32_t node, uint32_t asked, bool clears,
                                uint8_t *data)
{
    const struct demo_agent *agent = &demo_node(demo, node)->agent;
    unsigned number = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
    uint32_t port = topology_port_of(demo->wiring, node, number);
    if (port == NO_INDEX)
        return IB_MAD_STS_INV_ATTR_VALUE;
    enum attribute attribute = (enum attribute)__builtin_ctz(asked);
    if (clears)
        clear_counters(demo, port, attribute, selection(attribute, data));
    memset(data + sizeof(uint32_t), 0, IB_PC_DATA_SZ - sizeof(uint32_t));
    if (asked == DEMO_SAMPLES_CONTROL)
        put_samples_control(agent, data);
    else
        put_counters(demo, port, attribute, data);
    return IB_MAD_STS_OK;
}

unsigned demo_answer_performance(struct demo *demo, uint32_t node, uint8_t mad[MAD_BYTES])
{
    const struct demo_agent *agent = &demo_node(demo, node)->agent;
    uint32_t asked = demo_attribute_bit(mad_get_field(mad, 0, IB_MAD_ATTRID_F));
    bool sets = mad_get_field(mad, 0, IB_MAD_METHOD_F) == IB_MAD_METHOD_SET;
    uint8_t *data = mad + IB_PC_DATA_OFFS;
    if (!(asked & ~unsupported_by(agent)))
        return agent->echoes_counters
                   ? answer_for_port(demo, node, BIT(ATTRIBUTE_COUNTERS), false, data)
                   : IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    if (sets && asked >= BIT(ATTRIBUTE_COUNT))
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    if (asked != DEMO_CLASS_PORT_INFO)
        return answer_for_port(demo, node, asked, sets, data);
    put_class_port_info(agent, data);
    return IB_MAD_STS_OK;
}

unsigned demo_answer_redirect(struct demo *demo, uint32_t node, uint8_t mad[MAD_BYTES])
{
    const struct demo_agent *agent = &demo_node(demo, node)->agent;
    struct mad_address to = agent->redirect;
    uint8_t *data = mad + IB_PC_DATA_OFFS;
    put_class_port_info(agent, data);
    mad_set_field(data, 0, IB_CPI_REDIRECT_LID_F,
                  to.lid ? to.lid : demo_wire(demo, demo_first_port(demo, node))->lid);
    mad_set_field(data, 0, IB_CPI_REDIRECT_QP_F, to.queue_pair);
    mad_set_field(data, 0, IB_CPI_REDIRECT_QKEY_F, to.qkey);
    mad_set_field(data, 0, IB_CPI_REDIRECT_PKEY_F, to.pkey ? to.pkey : 0xffff);
    mad_set_field(data, 0, IB_CPI_REDIRECT_SL_F, to.service_level);
    return IB_MAD_STS_REDIRECT;
}
