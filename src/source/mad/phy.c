/* The layouts are those of mstflint's register_access_table.adb, and of libibmad. */
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/source/mad_phy.h"

enum { VENDOR_CLASS = 0x0a, REGISTER_START = 36, DATA_START = 64, BY_IB_PORT = 0x40 };
enum { PPCNT = 0x5008, PDDR = 0x5031, PPHCR = 0x503e, MFCR = 0x9001, MFSM = 0x9003, MTMP = 0x900a };
enum { MODULE_LANES = 8, IN_MICROWATTS = 0x20, MOST_DBM = 50, FORM_OSFP = 8 };

struct answer {
    const uint8_t *bytes; /* of the register; else of the packet */
    const struct node *node;
    const struct port *port;
};

static uint64_t number_at(const struct answer *answer, unsigned offset, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value = value << 8 | answer->bytes[offset + i];
    return value;
}

static float signed_at(const struct answer *answer, unsigned offset)
{
    return (int16_t)number_at(answer, offset, 2);
}

static void text_at(const struct answer *answer, unsigned offset, char text[MODULE_TEXT_SIZE])
{
    char padded[MODULE_TEXT_SIZE];
    text_clean(padded, sizeof padded, (const char *)answer->bytes + offset, sizeof padded - 1);
    memset(text, 0, MODULE_TEXT_SIZE);
    text_format(text, MODULE_TEXT_SIZE, "%s", text_trim(padded));
}

static void set_count(struct phy_reading *reading, unsigned count, uint64_t value)
{
    reading->counts.values[count] = value;
    reading->counts.known |= BIT(count);
}

static bool decode_general_info(const struct answer *answer, struct phy_reading *reading)
{
    for (unsigned i = 0; i < 3; i++)
        reading->device.firmware[i] = (uint32_t)number_at(answer, 100 + 4 * i, 4);
    text_at(answer, 80, reading->device.psid);
    reading->has_registers = number_at(answer, 160, 4) & BIT(20);
    return true;
}

static bool decode_chip(const struct answer *answer, struct phy_reading *reading)
{
    reading->device.celsius = signed_at(answer, 0x06) / 8;
    reading->device.celsius_limit = signed_at(answer, 0x0e) / 8;
    return true;
}

static bool decode_fans(const struct answer *answer, struct phy_reading *reading)
{
    reading->fans_left = (uint16_t)number_at(answer, 0x04, 2);
    return true;
}

static bool decode_fan(const struct answer *answer, struct phy_reading *reading)
{
    const uint16_t rpm = (uint16_t)number_at(answer, 0x06, 2);
    if (!reading->device.fans++ || rpm < reading->device.slowest_fan)
        reading->device.slowest_fan = rpm;
    return true;
}

/*
 * The page has the module's lanes, which the ports of a cage share in the order of their numbers.
 * A switch that is ready for split cables has two numbers for each four lanes.
 */
static unsigned first_module_lane(const struct answer *answer, unsigned form)
{
    const unsigned numbers = answer->node->port_count & ~1U;
    const unsigned lanes = numbers == 80 || numbers == 128 ? 2 : 4;
    const unsigned in_cage = form == FORM_OSFP ? MODULE_LANES : QUALITY_LANES;
    return answer->node->kind == NODE_SWITCH ? (answer->port->number - 1U) * lanes % in_cage : 0;
}

/*
 * Older firmware ignores the request for microwatts, and gives whole dBm. A module may lack limits
 * or a gauge, so any one figure that is too high for dBm decides.
 */
static bool is_in_dbm(const struct answer *answer)
{
    float most = fmaxf(signed_at(answer, 0x90), signed_at(answer, 0x94));
    for (unsigned offset = 0x58; offset < 0x78; offset += 2)
        most = fmaxf(most, signed_at(answer, offset));
    return most <= MOST_DBM;
}

static float power_at(const struct answer *answer, unsigned offset)
{
    const float value = signed_at(answer, offset);
    if (!is_in_dbm(answer))
        return (float)number_at(answer, offset, 2);
    return fabsf(value) <= MOST_DBM ? 1000 * powf(10, value / 10) : 0;
}

static float power_limit_at(const struct answer *answer, unsigned offset)
{
    return number_at(answer, offset, 2) ? power_at(answer, offset) : 0;
}

static void decode_light(const struct answer *answer, unsigned form, struct module *module)
{
    bool measures = false;
    for (unsigned offset = 0x58; offset < 0x78; offset++)
        measures |= answer->bytes[offset] != 0;
    /* Which of a cable's lanes a plane has is not known. */
    if (!measures || module->type == MODULE_COPPER || answer->port->plane)
        return;
    const unsigned first = first_module_lane(answer, form);
    const bool up = port_is_up(answer->port);
    for (unsigned lane = 0;
         lane < SMALLER(answer->port->rate.lanes, QUALITY_LANES) && first + lane < MODULE_LANES;
         lane++) {
        /* A lane that carries a link is not dark, so there 0 is a reading that the module lacks. */
        module->rx[lane] = fmaxf(power_at(answer, 0x58 + 2 * (first + lane)), up ? 0 : DARK);
        module->tx[lane] = power_at(answer, 0x68 + 2 * (first + lane));
    }
    for (unsigned gauge = GAUGE_RX; gauge <= GAUGE_TX; gauge++) {
        module->high[gauge] = power_limit_at(answer, 0x88 + 4 * gauge);
        module->low[gauge] = power_limit_at(answer, 0x8a + 4 * gauge);
    }
}

static bool decode_module(const struct answer *answer, struct phy_reading *reading)
{
    static const float cmis_metres[] = {0.1F, 1, 10, 100};
    struct module *module = &reading->quality.module;
    const unsigned type = answer->bytes[0x0c] >> 4, length = answer->bytes[0x0d];
    const unsigned form = answer->bytes[0x0e];
    const bool is_cmis = (form >= 5 && form <= FORM_OSFP) || form == 10;
    module->type = (uint8_t)(type <= MODULE_UNPLUGGED ? type : MODULE_UNKNOWN);
    if (type == MODULE_UNPLUGGED || !answer->bytes[0x44])
        return true;
    text_at(answer, 0x1c, module->vendor);
    text_at(answer, 0x2c, module->part);
    text_at(answer, 0x44, module->serial);
    module->metres = is_cmis ? (float)(length & 63) * cmis_metres[length >> 6] : (float)length;
    module->celsius = signed_at(answer, 0x54) / 256;
    module->high[GAUGE_CELSIUS] = signed_at(answer, 0x88) / 256;
    module->low[GAUGE_CELSIUS] = signed_at(answer, 0x8a) / 256;
    module->volts = (float)number_at(answer, 0x56, 2) / 1e4F;
    module->high[GAUGE_VOLTS] = (float)number_at(answer, 0x8c, 2) / 1e4F;
    module->low[GAUGE_VOLTS] = (float)number_at(answer, 0x8e, 2) / 1e4F;
    decode_light(answer, form, module);
    /* No value lies between such limits: the module has none, and its memory is blank there. */
    for (unsigned gauge = 0; gauge < GAUGES; gauge++)
        if (module->high[gauge] != 0 && module->low[gauge] >= module->high[gauge])
            module->high[gauge] = module->low[gauge] = 0;
    return true;
}

static bool decode_down_reason(const struct answer *answer, struct phy_reading *reading)
{
    reading->quality.down_reason = answer->bytes[0x0f];
    return true;
}

static bool decode_counters(const struct answer *answer, struct phy_reading *reading)
{
    const uint64_t bits = number_at(answer, 0x10, 8), symbol = number_at(answer, 0x18, 8);
    const uint64_t corrected = number_at(answer, 0x20, 8), effective = number_at(answer, 0x84, 8);
    uint64_t raw = 0;
    for (unsigned lane = 0; lane < MODULE_LANES; lane++)
        raw += number_at(answer, 0x28 + 8 * lane, 8);
    if (!bits || LARGER(LARGER(raw, corrected), LARGER(symbol, effective)) > bits / 2)
        return false;
    set_count(reading, COUNT_MILLISECONDS, number_at(answer, 0x08, 8));
    set_count(reading, COUNT_BITS, bits);
    set_count(reading, COUNT_ERRORS + BER_RAW, raw ? raw : corrected);
    /* Older chips have one count of what FEC could not correct, in the symbol errors' place. */
    set_count(reading, COUNT_ERRORS + BER_EFFECTIVE, effective ? effective : symbol);
    set_count(reading, COUNT_ERRORS + BER_SYMBOL, symbol);
    for (unsigned lane = 0; (raw || !corrected) && lane < QUALITY_LANES; lane++)
        set_count(reading, COUNT_LANES + lane, number_at(answer, 0x28 + 8 * lane, 8));
    return true;
}

static bool decode_bins(const struct answer *answer, struct phy_reading *reading)
{
    const unsigned code = answer->bytes[0] >> 4;
    const uint8_t correctable = code == 1 ? 15 : code == 2 || code == 3 ? 7 : 0;
    unsigned bins = 0;
    for (; bins < SMALLER(answer->bytes[5], FEC_BINS); bins++) {
        const uint8_t start = answer->bytes[0x13 + 4 * bins] & 63;
        if (start > correctable || (bins && start <= reading->bin_starts[bins - 1]))
            break;
        reading->bin_starts[bins] = start;
    }
    reading->bins = (uint8_t)(bins > 1 ? bins : 0);
    reading->quality.correctable = correctable;
    return true;
}

/* A bin that spans several numbers of symbols counts for the least. */
static bool decode_histogram(const struct answer *answer, struct phy_reading *reading)
{
    for (unsigned bin = 0; bin < reading->bins; bin++)
        set_count(reading, COUNT_BLOCKS + reading->bin_starts[bin],
                  number_at(answer, 0x08 + 8 * bin, 8));
    return true;
}

static bool decode_fec(const struct answer *answer, struct phy_reading *reading)
{
    const uint64_t mode = number_at(answer, 0x24, 2);
    const bool is_plain = mode <= 10 && mode != 5 && mode != 8;
    reading->quality.retransmission = is_plain ? RETRANSMISSION_OFF : RETRANSMISSION_ON;
    return true;
}

static bool decode_standard_fec(const struct answer *answer, struct phy_reading *reading)
{
    const bool tells = number_at(answer, DATA_START, 4) & 1;
    const uint64_t mode = tells ? number_at(answer, DATA_START + 4, 2) : 0;
    reading->fec = mode == 1                ? FEC_FIRE_CODE
                   : mode == 2 || mode == 4 ? FEC_REED_SOLOMON
                                            : FEC_UNCOUNTED;
    return true;
}

/* The sum of 32-bit counters, unless one is stuck at its limit. */
static void set_sum(const struct answer *answer, struct phy_reading *reading, unsigned count,
                    unsigned offset, unsigned terms)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < terms; i++) {
        const uint64_t value = number_at(answer, DATA_START + offset + 4 * i, 4);
        if (value == UINT32_MAX)
            return;
        sum += value;
    }
    set_count(reading, count, sum);
}

static bool decode_standard_counters(const struct answer *answer, struct phy_reading *reading)
{
    enum { STANDARD_LANES = 12 };
    const bool by_lane = reading->fec == FEC_FIRE_CODE;
    const unsigned terms = by_lane ? SMALLER(answer->port->rate.lanes, STANDARD_LANES) : 1;
    if (answer->bytes[DATA_START + 1] != answer->port->number)
        return false;
    set_sum(answer, reading, COUNT_ERRORS + BER_RAW, by_lane ? 44 : 148, terms);
    set_sum(answer, reading, COUNT_ERRORS + BER_EFFECTIVE, by_lane ? 92 : 144, terms);
    for (unsigned lane = 0; lane < QUALITY_LANES; lane++)
        set_sum(answer, reading, COUNT_LANES + lane, 44 + 4 * lane, 1);
    return true;
}

static void select_register(const struct mad_request *request, uint8_t mad[MAD_BYTES]);

static void select_port(const struct mad_request *request, uint8_t mad[MAD_BYTES])
{
    mad_data(mad)[1] = request->port_number;
}

static const struct mad_attribute general_info = {VENDOR_CLASS, 0x17};
static const struct mad_attribute access_register = {VENDOR_CLASS, 0x51, select_register};
static const struct mad_attribute port_info_extended = {MAD_CLASS_SUBNET, 0x33};
static const struct mad_attribute speeds_counters = {MAD_CLASS_PERFORMANCE, 0x1f, select_port};

static const struct query {
    const struct mad_attribute *attribute;
    bool (*decode)(const struct answer *answer, struct phy_reading *reading);
    uint16_t id;         /* of the register */
    uint8_t group, page; /* of PPCNT, and of PDDR */
} queries[PHY_QUERIES] = {
    [PHY_GENERAL_INFO] = {&general_info, decode_general_info},
    [PHY_CHIP] = {&access_register, decode_chip, MTMP},
    [PHY_FANS] = {&access_register, decode_fans, MFCR},
    [PHY_FAN] = {&access_register, decode_fan, MFSM},
    [PHY_MODULE] = {&access_register, decode_module, PDDR, .page = 3},
    [PHY_DOWN_REASON] = {&access_register, decode_down_reason, PDDR, .page = 6},
    [PHY_COUNTERS] = {&access_register, decode_counters, PPCNT, .group = 0x16},
    [PHY_BINS] = {&access_register, decode_bins, PPHCR},
    [PHY_HISTOGRAM] = {&access_register, decode_histogram, PPCNT, .group = 0x23},
    [PHY_FEC] = {&access_register, decode_fec, PDDR, .page = 0},
    [PHY_STANDARD_FEC] = {&port_info_extended, decode_standard_fec},
    [PHY_STANDARD_COUNTERS] = {&speeds_counters, decode_standard_counters},
};

/* A tag is the query, and above it a tachometer. */
static enum phy_query query_of(const struct mad_request *request)
{
    return request->tag & UINT8_MAX;
}

/* Even a Get clears PPCNT's counters, or MTMP's peak, if a bit says so. All such bits stay 0. */
static void select_register(const struct mad_request *request, uint8_t mad[MAD_BYTES])
{
    const enum phy_query query = query_of(request);
    uint8_t *bytes = mad + REGISTER_START;
    bytes[0] = (uint8_t)(request->tag >> 8);
    if (query < PHY_MODULE)
        return;
    bytes[1] = request->port_number;
    bytes[2] = BY_IB_PORT;
    bytes[3] = queries[query].group;
    bytes[4] = query == PHY_MODULE ? IN_MICROWATTS : 0;
    bytes[7] = queries[query].page;
}

struct mad_request phy_request(enum phy_query query, const struct phy_reading *reading,
                               uint8_t port_number)
{
    const unsigned fan = query == PHY_FAN ? (unsigned)__builtin_ctz(reading->fans_left) : 0;
    return (struct mad_request){
        queries[query].attribute,
        .modifier = query == PHY_STANDARD_FEC ? port_number : queries[query].id,
        .tag = query | fan << 8,
        .port_number = port_number,
    };
}

static bool echoes(const struct mad_request *request, const uint8_t mad[MAD_BYTES])
{
    const struct query *query = &queries[query_of(request)];
    const uint8_t *bytes = mad + REGISTER_START;
    if ((mad[22] << 8 | mad[23]) != query->id)
        return false;
    return query_of(request) < PHY_MODULE ||
           (bytes[1] == request->port_number && (bytes[3] & 63) == query->group &&
            (query->id != PDDR || bytes[7] == query->page));
}

bool phy_decode(const struct mad_request *request, const uint8_t mad[MAD_BYTES],
                const struct node *node, const struct port *port, struct phy_reading *reading)
{
    const struct query *query = &queries[query_of(request)];
    const struct answer answer = {mad + (query->id ? REGISTER_START : 0), node, port};
    return (!query->id || echoes(request, mad)) && query->decode(&answer, reading);
}
