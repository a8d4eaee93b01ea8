#include <endian.h>
#include <infiniband/mad.h>
#include <pthread.h>
#include <string.h>

#include "ibtop/source/mad_attributes.h"

enum {
    HAS_EXTENDED = 1 << 9,
    HAS_EXTENDED_DATA_ONLY = 1 << 10,
    HAS_WAIT = 1 << 12,
    HAS_FEC_COUNTERS = 1 << 14,
    HAS_QP1_DROPPED = 1 << 15,
    HAS_EXTENDED_ERRORS = 1 << 1, /* in the second mask */
};

enum { FIRST_OPTION_BIT = 6, ALL_OPCODES = 0xff };
enum { ADAPTIVE_BYTE = 3, ADAPTIVE_IS_ON = 0x01 };
enum { OPCODE_BYTE, PORT_SELECT_BYTE };

#define COUNTERS_FROM(first, last) (BIT((last) + 1) - BIT(first))

static void select_port(const struct mad_request *request, uint8_t mad[MAD_BYTES])
{
    mad_data(mad)[PORT_SELECT_BYTE] = request->port_number;
}

const struct mad_attribute mad_node_info = {MAD_CLASS_SUBNET, IB_ATTR_NODE_INFO};
const struct mad_attribute mad_port_info = {MAD_CLASS_SUBNET, IB_ATTR_PORT_INFO};
const struct mad_attribute mad_vendor_port_info = {MAD_CLASS_SUBNET, IB_ATTR_MLNX_EXT_PORT_INFO};
const struct mad_attribute mad_node_description = {MAD_CLASS_SUBNET, IB_ATTR_NODE_DESC};
const struct mad_attribute mad_sm_info = {MAD_CLASS_SUBNET, IB_ATTR_SMINFO};
const struct mad_attribute mad_switch_info = {MAD_CLASS_SUBNET, IB_ATTR_SWITCH_INFO};
const struct mad_attribute mad_forwarding_block = {MAD_CLASS_SUBNET, IB_ATTR_LINEARFORWTBL};
const struct mad_attribute mad_adaptive_routing_info = {MAD_CLASS_SUBNET, 0xff20};
const struct mad_attribute mad_class_port_info = {MAD_CLASS_PERFORMANCE, CLASS_PORT_INFO};
const struct mad_attribute mad_samples_control = {MAD_CLASS_PERFORMANCE,
                                                  IB_GSI_PORT_SAMPLES_CONTROL, select_port};

/* The attributes that hold counters come from the model's table. */
static struct counter_attribute {
    struct mad_attribute attribute;
    /*
     * A counter is the bits of `mask` in the big-endian word at `offset`, once that is shifted
     * down. libibmad would look that up at every call.
     */
    struct place {
        uint64_t mask;
        uint8_t offset, shift;
    } places[MOST_FIELDS];
} counter_attributes[ATTRIBUTE_COUNT];

static void select_counters(const struct mad_request *request, uint8_t mad[MAD_BYTES])
{
    const enum attribute attribute = counters_asked(request);
    uint8_t *data = mad_data(mad);
    select_port(request, mad);
    /* These count one opcode. 0 would be a reliable Send's first packet. */
    if (attribute == ATTRIBUTE_OP_RCV || attribute == ATTRIBUTE_VL_PACKETS ||
        attribute == ATTRIBUTE_VL_DATA)
        data[OPCODE_BYTE] = ALL_OPCODES;
    if (!request->clears)
        return;
    uint32_t select = 0;
    FOR_EACH_BIT (field, request->clears)
        select |= BIT(attributes[attribute].fields[field].select);
    mad_set_field(data, 0, IB_PC_COUNTER_SELECT_F, select & UINT16_MAX);
    if (attribute == ATTRIBUTE_COUNTERS)
        mad_set_field(data, 0, IB_PC_COUNTER_SELECT2_F, select >> 16);
    else if (attribute == ATTRIBUTE_EXTENDED)
        mad_set_field(data, 0, IB_PC_EXT_COUNTER_SELECT2_F, select >> 16);
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return be64toh(word);
}

/* Has libibmad write a 1, which marks the field's end. */
static struct place find_place(const struct field_info *field)
{
    uint8_t mad[MAD_BYTES] = {0};
    if (field->bits == 64)
        mad_set_field64(mad_data(mad), 0, field->mad_field, 1);
    else
        mad_set_field(mad_data(mad), 0, field->mad_field, 1);
    uint8_t offset = 0;
    while (!word_at(mad + offset))
        offset++;
    return (struct place){counter_limit(field->bits), offset,
                          (uint8_t)__builtin_ctzll(word_at(mad + offset))};
}

static void describe_counter_attributes(void)
{
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        const struct attribute_info *info = &attributes[attribute];
        counter_attributes[attribute].attribute =
            (struct mad_attribute){MAD_CLASS_PERFORMANCE, info->id, select_counters, info};
        for (unsigned field = 0; field < info->field_count; field++)
            counter_attributes[attribute].places[field] = find_place(&info->fields[field]);
    }
}

static const struct counter_attribute *counter_attribute(enum attribute attribute)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_counter_attributes);
    return &counter_attributes[attribute];
}

const struct mad_attribute *mad_counters(enum attribute attribute)
{
    return &counter_attribute(attribute)->attribute;
}

void decode_counters(uint8_t mad[MAD_BYTES], enum attribute attribute, uint32_t fields,
                     uint64_t values[MOST_FIELDS])
{
    const struct place *places = counter_attribute(attribute)->places;
    FOR_EACH_BIT (field, fields)
        values[field] =
            word_at(mad + places[field].offset) >> places[field].shift & places[field].mask;
}

struct capabilities basic_capabilities(void)
{
    return (struct capabilities){
        {COUNTERS_FROM(SYMBOL_ERRORS, VL15_DROPPED) | COUNTERS_FROM(XMIT_DATA, RCV_PACKETS)}};
}

struct capabilities decode_capabilities(uint8_t mad[MAD_BYTES])
{
    const uint32_t mask = mad_get_field(mad_data(mad), 0, IB_CPI_CAPMASK_F);
    const uint32_t mask2 = mad_get_field(mad_data(mad), 0, IB_CPI_CAPMASK2_F);
    struct capabilities agent = basic_capabilities();
    uint32_t *narrow = &agent.fields[ATTRIBUTE_COUNTERS];
    uint32_t *wide = &agent.fields[ATTRIBUTE_EXTENDED];
    *narrow |=
        (mask & HAS_WAIT ? BIT(XMIT_WAIT) : 0) | (mask & HAS_QP1_DROPPED ? BIT(QP1_DROPPED) : 0);
    if (mask & (HAS_EXTENDED | HAS_EXTENDED_DATA_ONLY))
        *wide = COUNTERS_FROM(XMIT_DATA, mask & HAS_EXTENDED ? RCV_MULTICAST : RCV_PACKETS);
    if (*wide && mask2 & HAS_EXTENDED_ERRORS)
        *wide |= *narrow;
    agent.has_fec_counters = mask & HAS_FEC_COUNTERS;
    /* Exactly this mask is the mlx5 driver's own agent. */
    agent.only_core = mask == HAS_EXTENDED && !mask2;
    return agent;
}

/* The mask has a bit for each optional counter, in the table's order, and for each set of lanes. */
struct samples_control decode_samples_control(uint8_t mad[MAD_BYTES])
{
    uint8_t *data = mad_data(mad);
    uint64_t options = mad_get_field64(data, 0, IB_PSC_OPTION_MASK_F) &
                       ~mad_get_field64(data, 0, IB_PSC_SAMPLES_ONLY_OPT_MASK_F);
    struct samples_control control = {.tick = (uint8_t)mad_get_field(data, 0, IB_PSC_TICK_F)};
    options >>= FIRST_OPTION_BIT;
    FOR_EACH_BIT (attribute, OPTIONAL_ATTRIBUTES) {
        const unsigned count = attributes[attribute].field_count;
        const bool by_lane = count == VL_COUNT;
        control.fields[attribute] =
            (uint32_t)(by_lane ? -(options & 1) : options) & (BIT(count) - 1);
        options >>= by_lane ? 1 : count;
    }
    return control;
}

bool adaptive_routing_is_on(uint8_t mad[MAD_BYTES])
{
    return mad_data(mad)[ADAPTIVE_BYTE] & ADAPTIVE_IS_ON;
}

bool node_info_is_from(uint8_t mad[MAD_BYTES], const struct node *node, uint8_t port)
{
    uint8_t *data = mad_data(mad);
    const bool one_lid = node->kind == NODE_SWITCH || node->port_count == 1;
    return mad_get_field64(data, 0, IB_NODE_GUID_F) == node->guid &&
           (one_lid || mad_get_field(data, 0, IB_NODE_LOCAL_PORT_F) == port);
}
