/*
 * libibmad looks up a field's place at every call, which would be a fifth of a sweep's own work.
 * So what every request and answer needs is read and written directly.
 */
#include "packets.h"

#include <endian.h>
#include <infiniband/mad.h>
#include <infiniband/umad_types.h>
#include <pthread.h>
#include <string.h>

enum {
    HAS_EXTENDED = 1 << 9,
    HAS_EXTENDED_DATA_ONLY = 1 << 10,
    HAS_WAIT = 1 << 12,
    HAS_QP1_DROPPED = 1 << 15,
    HAS_EXTENDED_ERRORS = 1 << 1, /* in the second mask */
};

enum { STATUS_CODE_MASK = 0x1c, FIRST_OPTION_BIT = 6, ALL_OPCODES = 0xff };
enum { OPCODE_BYTE, PORT_SELECT_BYTE };

#define COUNTERS_FROM(first, last) (BIT((last) + 1) - BIT(first))

/* A counter is the bits of `mask` in the big-endian word at `offset`, once that is shifted down. */
struct place {
    uint64_t mask;
    uint8_t offset, shift;
};

static struct place places[ATTRIBUTE_COUNT][MOST_FIELDS];

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return be64toh(word);
}

static struct umad_hdr header_of(const uint8_t mad[MAD_BYTES])
{
    struct umad_hdr header;
    memcpy(&header, mad, sizeof header);
    return header;
}

static uint16_t attribute_id(unsigned topic)
{
    static const uint16_t others[] = {CLASS_PORT_INFO, IB_GSI_PORT_SAMPLES_CONTROL,
                                      IB_ATTR_NODE_INFO, IB_ATTR_PORT_INFO,
                                      IB_ATTR_MLNX_EXT_PORT_INFO};
    return topic < ATTRIBUTE_COUNT ? attributes[topic].id : others[topic - ATTRIBUTE_COUNT];
}

uint8_t *packet_data(uint8_t mad[MAD_BYTES])
{
    _Static_assert(IB_PC_DATA_OFFS == IB_SMP_DATA_OFFS,
                   "both classes keep their data at one offset");
    return mad + IB_PC_DATA_OFFS;
}

void packet_get(uint8_t mad[MAD_BYTES], unsigned topic, uint8_t port, uint64_t m_key)
{
    const bool subnet = is_subnet_topic(topic);
    const struct umad_hdr header = {
        .base_version = UMAD_BASE_VERSION,
        .mgmt_class = subnet ? IB_SMI_CLASS : IB_PERFORMANCE_CLASS,
        .class_version = 1,
        .method = IB_MAD_METHOD_GET,
        .attr_id = htobe16(attribute_id(topic)),
        .attr_mod = htobe32(topic >= TOPIC_PORT_INFO ? port : 0),
    };
    memset(mad, 0, MAD_BYTES);
    memcpy(mad, &header, sizeof header);
    if (subnet)
        mad_set_field64(mad, 0, IB_MAD_MKEY_F, m_key);
    else if (topic != TOPIC_CAPABILITIES)
        packet_data(mad)[PORT_SELECT_BYTE] = port;
    /* These count one opcode. 0 would be a reliable Send's first packet. */
    if (topic == ATTRIBUTE_OP_RCV || topic == ATTRIBUTE_VL_PACKETS || topic == ATTRIBUTE_VL_DATA)
        packet_data(mad)[OPCODE_BYTE] = ALL_OPCODES;
}

void packet_clear(uint8_t mad[MAD_BYTES], enum attribute attribute, uint8_t port, uint32_t fields)
{
    uint32_t select = 0;
    FOR_EACH_BIT (field, fields)
        select |= BIT(attributes[attribute].fields[field].select);
    packet_get(mad, attribute, port, 0);
    mad_set_field(mad, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_SET);
    mad_set_field(packet_data(mad), 0, IB_PC_COUNTER_SELECT_F, select & UINT16_MAX);
    if (attribute == ATTRIBUTE_COUNTERS)
        mad_set_field(packet_data(mad), 0, IB_PC_COUNTER_SELECT2_F, select >> 16);
    else if (attribute == ATTRIBUTE_EXTENDED)
        mad_set_field(packet_data(mad), 0, IB_PC_EXT_COUNTER_SELECT2_F, select >> 16);
}

/* The kernel keeps the upper half of a transaction ID for itself. */
void packet_set_id(uint8_t mad[MAD_BYTES], uint32_t id)
{
    const uint64_t word = htobe64(id);
    memcpy(mad + offsetof(struct umad_hdr, tid), &word, sizeof word);
}

uint32_t packet_id(uint8_t mad[MAD_BYTES])
{
    return (uint32_t)be64toh(header_of(mad).tid);
}

enum verdict packet_verdict(uint8_t mad[MAD_BYTES], unsigned topic)
{
    const struct umad_hdr header = header_of(mad);
    const uint32_t status = be16toh(header.status);
    const uint32_t code = status & STATUS_CODE_MASK;
    if (status & IB_MAD_STS_BUSY)
        return VERDICT_BUSY;
    if (status & IB_MAD_STS_REDIRECT && !is_subnet_topic(topic))
        return VERDICT_REDIRECT;
    if (code == IB_MAD_STS_METHOD_NOT_SUPPORTED || code == IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED)
        return VERDICT_UNSUPPORTED;
    return status || be16toh(header.attr_id) != attribute_id(topic) ? VERDICT_REFUSED
                                                                    : VERDICT_GOOD;
}

/* Has libibmad write a 1, which marks the field's end. */
static struct place find_place(const struct field_info *field)
{
    uint8_t mad[MAD_BYTES] = {0};
    if (field->bits == 64)
        mad_set_field64(packet_data(mad), 0, field->mad_field, 1);
    else
        mad_set_field(packet_data(mad), 0, field->mad_field, 1);
    uint8_t offset = 0;
    while (!word_at(mad + offset))
        offset++;
    return (struct place){counter_limit(field->bits), offset,
                          (uint8_t)__builtin_ctzll(word_at(mad + offset))};
}

static void find_places(void)
{
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        for (unsigned field = 0; field < attributes[attribute].field_count; field++)
            places[attribute][field] = find_place(&attributes[attribute].fields[field]);
}

void packet_values(uint8_t mad[MAD_BYTES], enum attribute attribute, uint32_t fields,
                   uint64_t values[MOST_FIELDS])
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_places);
    FOR_EACH_BIT (field, fields) {
        const struct place *place = &places[attribute][field];
        values[field] = word_at(mad + place->offset) >> place->shift & place->mask;
    }
}

struct capabilities basic_capabilities(void)
{
    return (struct capabilities){
        {COUNTERS_FROM(SYMBOL_ERRORS, VL15_DROPPED) | COUNTERS_FROM(XMIT_DATA, RCV_PACKETS)}};
}

struct capabilities packet_capabilities(uint8_t mad[MAD_BYTES])
{
    const uint32_t mask = mad_get_field(packet_data(mad), 0, IB_CPI_CAPMASK_F);
    const uint32_t mask2 = mad_get_field(packet_data(mad), 0, IB_CPI_CAPMASK2_F);
    struct capabilities agent = basic_capabilities();
    uint32_t *narrow = &agent.fields[ATTRIBUTE_COUNTERS];
    uint32_t *wide = &agent.fields[ATTRIBUTE_EXTENDED];
    *narrow |=
        (mask & HAS_WAIT ? BIT(XMIT_WAIT) : 0) | (mask & HAS_QP1_DROPPED ? BIT(QP1_DROPPED) : 0);
    if (mask & (HAS_EXTENDED | HAS_EXTENDED_DATA_ONLY))
        *wide = COUNTERS_FROM(XMIT_DATA, mask & HAS_EXTENDED ? RCV_MULTICAST : RCV_PACKETS);
    if (*wide && mask2 & HAS_EXTENDED_ERRORS)
        *wide |= *narrow;
    /* Exactly this mask is the mlx5 driver's own agent. */
    agent.only_core = mask == HAS_EXTENDED && !mask2;
    return agent;
}

/* The mask has a bit for each optional counter in the table's order, and one for each set of lanes.
 */
struct samples_control packet_samples_control(uint8_t mad[MAD_BYTES])
{
    uint8_t *data = packet_data(mad);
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

struct mad_address packet_redirect(uint8_t mad[MAD_BYTES])
{
    uint8_t *data = packet_data(mad);
    return (struct mad_address){
        .lid = (uint16_t)mad_get_field(data, 0, IB_CPI_REDIRECT_LID_F),
        .pkey = (uint16_t)mad_get_field(data, 0, IB_CPI_REDIRECT_PKEY_F),
        .queue_pair = mad_get_field(data, 0, IB_CPI_REDIRECT_QP_F),
        .qkey = mad_get_field(data, 0, IB_CPI_REDIRECT_QKEY_F),
        .service_level = (uint8_t)mad_get_field(data, 0, IB_CPI_REDIRECT_SL_F),
    };
}

bool packet_is_from(uint8_t node_info[MAD_BYTES], const struct node *node, uint8_t port)
{
    uint8_t *data = packet_data(node_info);
    const bool one_lid = node->kind == NODE_SWITCH || node->port_count == 1;
    return mad_get_field64(data, 0, IB_NODE_GUID_F) == node->guid &&
           (one_lid || mad_get_field(data, 0, IB_NODE_LOCAL_PORT_F) == port);
}
