/* Answers NVIDIA's class: what a device is, and the registers of its ports, modules and chip. */
#include <infiniband/mad.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "state.h"

enum { REGISTER_START = 36, LANES = 4, BLOCK_BITS = 5440, UNKNOWN_REGISTER = 0x14 };
enum { PPCNT = 0x5008, PDDR = 0x5031, PPHCR = 0x503e, MFCR = 0x9001, MFSM = 0x9003, MTMP = 0x900a };

static void put(uint8_t *at, unsigned size, double number)
{
    for (uint64_t value = (uint64_t)(int64_t)number; size--; value >>= 8)
        at[size] = (uint8_t)value;
}

/* The same for a subject at every call. */
static double spread(const struct demo *demo, uint32_t subject, unsigned part)
{
    uint64_t state = scramble(demo->seed + subject * 64ULL + part);
    return random_unit(&state);
}

static const struct demo_optics *optics_of(const struct demo *demo, uint32_t port)
{
    static const struct demo_optics healthy;
    for (size_t i = 0; i < demo->optics.count; i++)
        if (demo->optics.items[i].port == port)
            return &demo->optics.items[i];
    return &healthy;
}

/* Each stretch has the rates of its end, so that errors never fall. */
static void count_lanes(const struct demo *demo, uint32_t port, double lane_rate,
                        double errors[LANES], double blocks[16])
{
    const struct demo_optics *optics = optics_of(demo, port);
    const double age = to_seconds(demo->time - demo->born);
    const int steps = optics->tenfold_seconds > 0 ? (int)fmin(age, DEMO_DECLINE_SECONDS) + 1 : 0;
    for (int step = 0; step <= steps; step++) {
        const double seconds = step < steps ? step ? 1 : DEMO_PAST_SECONDS
                               : steps      ? age - steps + 1
                                            : DEMO_PAST_SECONDS + age;
        const double worse = steps ? pow(10, step / optics->tenfold_seconds) : 1;
        double in_block = 0;
        for (unsigned lane = 0; lane < LANES; lane++) {
            const double ber =
                lane == optics->lane && optics->raw_ber > 0
                    ? optics->raw_ber * worse
                    : pow(10, -10 + 1.5 * spread(demo, port, 8) + 0.5 * spread(demo, port, lane));
            errors[lane] += ber * lane_rate * seconds;
            in_block += ber * BLOCK_BITS / LANES;
        }
        double count = lane_rate * LANES * seconds / BLOCK_BITS * exp(-in_block);
        for (unsigned bin = 0; bin < 16; bin++, count *= in_block / bin)
            blocks[bin] += count;
    }
}

static void answer_counters(const struct demo *demo, uint32_t port, uint8_t *reg)
{
    const struct link_rate rate = port_at(demo->wiring, port)->rate;
    const double bits_a_second = link_gbps(rate) * 1.0625e9;
    const double seconds = DEMO_PAST_SECONDS + to_seconds(demo->time - demo->born);
    double errors[LANES] = {0}, blocks[16] = {0}, raw = 0;
    count_lanes(demo, port, bits_a_second / rate.lanes, errors, blocks);
    if (reg[3] == 0x23) {
        for (unsigned bin = 0; bin < 16; bin++)
            put(reg + 0x08 + 8 * bin, 8, blocks[bin]);
        return;
    }
    for (unsigned lane = 0; lane < SMALLER(rate.lanes, LANES); lane++) {
        put(reg + 0x28 + 8 * lane, 8, errors[lane]);
        raw += errors[lane];
    }
    const double symbols =
        optics_of(demo, port)->damages ? (double)demo_count(demo, port, SYMBOL_ERRORS) : 0;
    put(reg + 0x08, 8, 1000 * seconds);
    put(reg + 0x10, 8, bits_a_second * seconds);
    put(reg + 0x18, 8, symbols);
    put(reg + 0x20, 8, raw);
    put(reg + 0x84, 8, symbols);
}

static void answer_module(const struct demo *demo, uint32_t port, uint8_t *reg)
{
    const struct demo_optics *optics = optics_of(demo, port);
    const struct port *wire = port_at(demo->wiring, port);
    const uint32_t cage =
        is_switch_port(demo->wiring, port) ? port - (wire->number - 1U) % 2 : port;
    reg[0x0c] = 0x20; /* a transceiver, for 30 m, in an OSFP cage */
    reg[0x0d] = 0x40 | 30;
    reg[0x0e] = 8;
    snprintf((char *)reg + 0x1c, 16, "Demo Optics");
    snprintf((char *)reg + 0x2c, 16, "DO-NDR-SR4");
    snprintf((char *)reg + 0x44, 16, "DM%02u%07u", optics->replacements, cage);
    put(reg + 0x54, 2,
        256 * (optics->celsius != 0 ? optics->celsius : 48 + 12 * spread(demo, cage, 9)));
    put(reg + 0x56, 2, 32750);
    for (unsigned lane = 0; lane < 2 * LANES; lane++) {
        const double dimming = lane % LANES == optics->lane ? pow(10, -optics->loss_db / 10) : 1;
        put(reg + 0x58 + 2 * lane, 2, (1100 + 250 * spread(demo, port, 16 + lane)) * dimming);
        put(reg + 0x68 + 2 * lane, 2, 1400 + 200 * spread(demo, port, 32 + lane));
    }
    static const double limits[] = {80 * 256, -10 * 256, 35000, 31000, 3981, 72, 3981, 166};
    for (unsigned i = 0; i < COUNT_OF(limits); i++)
        put(reg + 0x88 + 2 * i, 2, limits[i]);
}

static unsigned answer_port(const struct demo *demo, uint32_t port, unsigned id, uint8_t *reg)
{
    if (port == NO_INDEX || !port_at(demo->wiring, port)->rate.lanes)
        return IB_MAD_STS_INV_ATTR_VALUE;
    if (id == PPCNT) {
        answer_counters(demo, port, reg);
    } else if (id == PPHCR) {
        reg[0] = 0x10;
        reg[5] = 16;
        for (uint8_t bin = 0; bin < 16; bin++)
            reg[0x11 + 4 * bin] = reg[0x13 + 4 * bin] = bin;
    } else if (id != PDDR) {
        return UNKNOWN_REGISTER;
    } else if (reg[7] == 3) {
        answer_module(demo, port, reg);
    } else if (reg[7] == 6) {
        reg[0x0f] = demo_count(demo, port, LINK_DOWNED) ? optics_of(demo, port)->down_reason : 0;
    } else {
        reg[0x25] = 7; /* RS(544,514) */
    }
    return 0;
}

unsigned demo_answer_vendor(struct demo *demo, uint32_t index, uint8_t mad[MAD_BYTES])
{
    const struct demo_node *node = demo_node(demo, index);
    const unsigned attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);
    const unsigned id = mad_get_field(mad, 0, IB_MAD_ATTRMOD_F);
    const bool is_switch = node->tier != TIER_ADAPTER;
    uint8_t *reg = mad + REGISTER_START;
    if (attribute == 0x17) {
        snprintf((char *)mad + 80, 16, "DM_%010u", node_at(demo->wiring, index)->device_id);
        put(mad + 100, 4, is_switch ? 31 : 28);
        put(mad + 104, 4, (is_switch ? 2014 : 43) - 4 * node->has_old_firmware);
        put(mad + 108, 4, 1014);
        put(mad + 160, 4, 1 << 20);
    } else if (attribute != 0x51) {
        return IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED;
    } else if (id == MTMP) {
        put(reg + 0x06, 2, 8 * (node->overheats ? 108 : 55 + 15 * spread(demo, index, 10)));
        put(reg + 0x0e, 2, 8 * 105);
    } else if (id == MFCR) {
        put(reg + 0x04, 2, 0x7e);
    } else if (id == MFSM) {
        put(reg + 0x06, 2, node->overheats && reg[0] == 2 ? 0 : 9000 + 50 * reg[0]);
    } else {
        return answer_port(demo, topology_port_of(demo->wiring, index, reg[1]), id, reg);
    }
    return 0;
}
