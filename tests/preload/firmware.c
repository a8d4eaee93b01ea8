/*
 * Adds to ibsim what NVIDIA's firmware does and ibsim lacks. Preload it after wire.so, if both.
 *
 * Every node answers class 0x0A: GeneralInfo, and register Gets through attribute 0x51. A request
 * that would change anything ends the program.
 *
 *   FIRMWARE_LINKS=FILE     lines of LID PORT RAW_BER SYMBOL_BER CELSIUS RX_MICROWATTS for the
 *                           ports that are not healthy. Port 0 is the node. A line may go on with:
 *                             serial=TEXT  in place of SN<lid>P<port>
 *                             lane=N       only this lane has those errors and that light
 *                             limit=N      the module's highest temperature, in place of 80
 *                             reason=N     why the link last went down
 *                             effective=N  the rate after FEC, where it is not the symbol rate
 *                             plr          the link retransmits
 *                             status=N     the status of every answer; -1 for no answer
 *                             release=N    of the node's firmware, in place of 1010
 *                             fan=N        its first fan's speed, in place of 9000
 *   FIRMWARE_STANDARD=1     no node knows class 0x0A, and all have PortExtendedSpeedsCounters
 *   FIRMWARE_ADAPTIVE=1     every switch says that adaptive routing is on, and not off
 *   FIRMWARE_MLX5_AGENT=1   every performance agent has the capabilities of the mlx5 driver's own
 *   FIRMWARE_NO_LID_SMPS=1  LID-routed subnet management packets time out, as they may on XDR
 *
 * ibsim hands back a packet that it cannot route, marked as timed out. So a request goes to a LID
 * that nobody has, with its real one in the header's reserved bytes, and becomes the answer on its
 * way back. That keeps no state, and so a node that ibsim has silenced still answers these.
 */
#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NOBODY = 0xbfff, GET = 1, ANSWER = 0x81, BLOCK = 220, LANES = 4 };
enum { SUBNET_CLASS = 0x01, PERFORMANCE_CLASS = 0x04, VENDOR_CLASS = 0x0a };
enum { PLIB = 0x500a, PPCNT = 0x5008, PDDR = 0x5031, PPHCR = 0x503e };
enum { MFCR = 0x9001, MFSM = 0x9003, MTMP = 0x900a };
enum { SILENT = -1, UNSUPPORTED = 0x0c, UNKNOWN_REGISTER = 0x14 };

static const double LANE_BITS_A_SECOND = 53.125e9, HEALTHY_BER = 2e-9, HEALTHY_MICROWATTS = 1000;

struct link {
    unsigned lid, port;
    double raw_ber, symbol_ber, celsius, rx_microwatts;
    char more[160];
};

static uint64_t get(const uint8_t *at, int bytes)
{
    uint64_t value = 0;
    while (bytes--)
        value = value << 8 | *at++;
    return value;
}

static void put(uint8_t *at, int bytes, uint64_t value)
{
    for (; bytes--; value >>= 8)
        at[bytes] = value;
}

/* Local port numbers are not InfiniBand's. This mapping is invented, so that confusion shows. */
static unsigned ib_port(unsigned local)
{
    return local % 2 ? (local + 1) / 2 : 0;
}

static struct link planted(unsigned lid, unsigned port)
{
    struct link link = {lid, port, HEALTHY_BER, 0, port ? 45 : 57, HEALTHY_MICROWATTS, ""};
    const char *path = getenv("FIRMWARE_LINKS");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return link;
    for (char text[256]; fgets(text, sizeof text, file);) {
        struct link line = {0};
        if (sscanf(text, "%u %u %lf %lf %lf %lf %159[^\n]", &line.lid, &line.port, &line.raw_ber,
                   &line.symbol_ber, &line.celsius, &line.rx_microwatts, line.more) >= 6 &&
            line.lid == lid && line.port == port)
            link = line;
    }
    fclose(file);
    return link;
}

static struct link link_at(unsigned lid, const uint8_t *reg)
{
    return planted(lid, reg[2] >> 6 == 1 ? reg[1] : ib_port(reg[1]));
}

static double setting(const struct link *link, const char *name, double otherwise)
{
    const char *found = strstr(link->more, name);
    return found ? strtod(found + strlen(name), NULL) : otherwise;
}

static bool is_planted_lane(const struct link *link, int lane)
{
    return setting(link, "lane=", lane) == lane;
}

static double lane_ber(const struct link *link, int lane)
{
    return is_planted_lane(link, lane) ? link->raw_ber : HEALTHY_BER;
}

static double mean_ber(const struct link *link)
{
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += lane_ber(link, lane);
    return sum / LANES;
}

/* Since the counters were cleared: an hour before the library first needed it. */
static double seconds_counted(void)
{
    static double start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const double seconds = now.tv_sec + now.tv_nsec / 1e9;
    start = start ? start : seconds;
    return 3600 + seconds - start;
}

/* An exponent and a coefficient; 15e-255 stands for no errors. */
static void put_ber(uint8_t *at, double ber)
{
    const int exponent = ber ? -floor(log10(ber) + 1e-9) : 255;
    at[0] = exponent;
    at[1] = ber ? lround(ber * pow(10, exponent)) : 15;
}

static void physical_counters(uint8_t *reg, struct link link)
{
    const double seconds = seconds_counted(), bits = seconds * LANES * LANE_BITS_A_SECOND;
    const double ber = mean_ber(&link), raw = bits * ber, symbol = bits * link.symbol_ber;
    const double effective_ber = setting(&link, "effective=", link.symbol_ber);
    double blocks = bits / 5440;
    switch (reg[3] & 0x3f) {
    case 0x12:
        put(reg + 0x08, 8, seconds * 1000), put(reg + 0x80, 8, raw), put(reg + 0x88, 8, symbol);
        put(reg + 0x90, 8, blocks - raw), put(reg + 0xa0, 8, raw);
        break;
    case 0x16:
        put(reg + 0x08, 8, seconds * 1000), put(reg + 0x10, 8, bits), put(reg + 0x18, 8, symbol);
        put(reg + 0x20, 8, raw), put(reg + 0x84, 8, bits * effective_ber);
        for (int lane = 0; lane < LANES; lane++)
            put(reg + 0x28 + 8 * lane, 8, bits / LANES * lane_ber(&link, lane));
        put_ber(reg + 0x6a, ber), put_ber(reg + 0x6e, effective_ber);
        put_ber(reg + 0x72, link.symbol_ber);
        break;
    case 0x22:
        put(reg + 0x08, 8, blocks), put(reg + 0x20, 8, blocks);
        break;
    case 0x23: /* a Poisson tail */
        for (int bin = 0; bin < 16; bin++, blocks *= 5440 * ber / bin)
            put(reg + 0x08 + 8 * bin, 8, blocks);
    }
}

static void put_power(uint8_t *reg, int at, double microwatts)
{
    put(reg + at, 2, lround((reg[4] >> 5 & 3) == 1 ? microwatts : 10 * log10(microwatts / 1000)));
}

static void module(uint8_t *reg, struct link link)
{
    reg[0x0c] = 0x20, reg[0x0d] = 30;
    memcpy(reg + 0x1c, "Example Optics  EX-200G-030     ", 33); /* vendor and part */
    const char *serial = strstr(link.more, "serial=");
    if (serial)
        sscanf(serial, "serial=%16[^ ]", (char *)reg + 0x44);
    else
        sprintf((char *)reg + 0x44, "SN%uP%u", link.lid, link.port);
    put(reg + 0x54, 2, lround(link.celsius * 256)), put(reg + 0x56, 2, 32750);
    for (int lane = 0; lane < LANES; lane++) {
        put_power(reg, 0x58 + 2 * lane,
                  is_planted_lane(&link, lane) ? link.rx_microwatts : HEALTHY_MICROWATTS);
        put_power(reg, 0x68 + 2 * lane, 1100);
        put(reg + 0x78 + 2 * lane, 2, 3500);
    }
    put(reg + 0x88, 2, setting(&link, "limit=", 80) * 256), put(reg + 0x8a, 2, -10 * 256);
    put(reg + 0x8c, 2, 35000), put(reg + 0x8e, 2, 31000);
    put_power(reg, 0x90, 3162), put_power(reg, 0x92, 50);
    put_power(reg, 0x94, 3981), put_power(reg, 0x96, 63);
    put(reg + 0x98, 2, 4250), put(reg + 0x9a, 2, 2750), put(reg + 0x9e, 2, 850);
}

static void port_diagnostics(uint8_t *reg, struct link link)
{
    if (reg[7] == 0)
        reg[0x0c] = 3, put(reg + 0x1c, 2, 4), put(reg + 0x1e, 2, 0x40),
        put(reg + 0x24, 2, strstr(link.more, "plr") ? 12 : 7);
    else if (reg[7] == 3)
        module(reg, link);
    else if (reg[7] == 6 && setting(&link, "reason=", 0))
        reg[0x0b] = 1, reg[0x0f] = reg[0x17] = setting(&link, "reason=", 0);
}

static int read_register(unsigned id, const struct link *node, uint8_t *reg)
{
    switch (id) {
    case PPCNT:
    case PDDR: {
        const struct link link = link_at(node->lid, reg);
        (id == PPCNT ? physical_counters : port_diagnostics)(reg, link);
        return setting(&link, "status=", 0);
    }
    case PLIB:
        reg[3] = ib_port(reg[1]);
        return 0;
    case PPHCR:
        reg[0] = 0x10, reg[5] = 16, reg[9] = 15;
        for (int bin = 0; bin < 16; bin++)
            reg[0x11 + 4 * bin] = reg[0x13 + 4 * bin] = bin;
        return 0;
    case MTMP:
        put(reg + 0x06, 2, node->celsius * 8), put(reg + 0x0a, 2, (node->celsius + 6) * 8);
        put(reg + 0x0e, 2, 105 * 8);
        return 0;
    case MFCR:
        put(reg + 0x04, 2, 0x06);
        return 0;
    case MFSM:
        put(reg + 0x06, 2, reg[0] == 1 ? setting(node, "fan=", 9000) : 9000);
        return 0;
    default:
        return UNKNOWN_REGISTER;
    }
}

static int answer_vendor(uint8_t *mad)
{
    const struct link node = planted(get(mad + 18, 2), 0);
    uint8_t reg[16 * BLOCK] = {0};
    int status = getenv("FIRMWARE_STANDARD") ? UNSUPPORTED : setting(&node, "status=", 0);
    if (status)
        return status;
    switch (get(mad + 16, 2)) {
    case 0x01: /* ClassPortInfo */
        return 0;
    case 0x17:
        put(mad + 34, 2, 0xd2f0), memcpy(mad + 80, "MT_0000000063", sizeof "MT_0000000063");
        put(mad + 100, 4, 27), put(mad + 104, 4, 2012);
        put(mad + 108, 4, setting(&node, "release=", 1010)), put(mad + 160, 4, 1 << 20);
        return 0;
    case 0x51:
        memcpy(reg, mad + 36, BLOCK);
        status = read_register(get(mad + 22, 2), &node, reg);
        memcpy(mad + 36, reg + (mad[33] & 15) * BLOCK, BLOCK);
        return status;
    default:
        return UNSUPPORTED;
    }
}

/* PortExtendedSpeedsCounters in its RS-FEC form. Its counters stick at their limit. */
static int answer_standard(uint8_t *mad)
{
    uint8_t *data = mad + 64;
    const struct link link = planted(get(mad + 18, 2), data[1]);
    const double lane_bits = seconds_counted() * LANE_BITS_A_SECOND;
    for (int lane = 0; lane < LANES; lane++)
        put(data + 44 + 4 * lane, 4, fmin(lane_bits * lane_ber(&link, lane), UINT32_MAX));
    put(data + 144, 4, fmin(lane_bits * LANES * link.symbol_ber, UINT32_MAX));
    put(data + 148, 4, fmin(lane_bits * LANES * mean_ber(&link), UINT32_MAX));
    return 0;
}

static bool would_change(const uint8_t *mad)
{
    const unsigned id = get(mad + 16, 2) == 0x51 ? get(mad + 22, 2) : 0;
    return mad[3] != GET || (id == PPCNT && mad[36 + 4] & 0x80) ||
           (id == MTMP && mad[36 + 8] & 0x40);
}

static bool is_smp_for(const uint8_t *mad, unsigned attribute)
{
    return (mad[1] & 0x7f) == SUBNET_CLASS && get(mad + 16, 2) == attribute;
}

static bool is_answered_here(const uint8_t *mad)
{
    return mad[1] == VENDOR_CLASS || (mad[1] == PERFORMANCE_CLASS && get(mad + 16, 2) == 0x1f);
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
    static __typeof__(umad_send) *_Atomic real;
    if (!real)
        real = dlsym(RTLD_NEXT, "umad_send");
    _Alignas(8) uint8_t copy[sizeof(ib_user_mad_t) + 256] = {0};
    ib_user_mad_t *header = memcpy(copy, umad, umad_size() + (length < 256 ? length : 256));
    uint8_t *mad = umad_get_mad(copy);
    if (is_answered_here(mad) && would_change(mad)) {
        fputs("firmware.c: a request would change the device\n", stderr);
        abort();
    }
    if (is_answered_here(mad))
        put(mad + 18, 2, be16toh(header->addr.lid));
    else if (mad[1] != SUBNET_CLASS || !(getenv("FIRMWARE_NO_LID_SMPS") || is_smp_for(mad, 0x33)))
        return real(portid, agentid, umad, length, timeout_ms, retries);
    header->addr.lid = htobe16(NOBODY);
    return real(portid, agentid, copy, length, timeout_ms, retries);
}

/* The capabilities that lead to the RS-FEC counters. */
static void claim_standard(uint8_t *mad)
{
    if (mad[1] == PERFORMANCE_CLASS && get(mad + 16, 2) == 0x01)
        mad[64 + 2] |= 0x40;
    else if (is_smp_for(mad, 0x15))
        mad[64 + 22] |= 0x80, mad[64 + 61] |= 2;
}

/* False for what stays unanswered. */
static bool answer_subnet(uint8_t *mad)
{
    if (is_smp_for(mad, 0xff20))
        mad[64 + 3] = getenv("FIRMWARE_ADAPTIVE") != NULL;
    else if (is_smp_for(mad, 0xff17))
        mad[64 + 3] = get(mad + 20, 4) == 4 ? 6 : 0;
    else if (is_smp_for(mad, 0x33) && getenv("FIRMWARE_STANDARD"))
        mad[64 + 3] = 1, mad[64 + 5] = 4;
    else
        return false;
    mad[4] = mad[1] & 0x80;
    return true;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    static __typeof__(umad_recv) *_Atomic real;
    if (!real)
        real = dlsym(RTLD_NEXT, "umad_recv");
    const int agent = real(portid, umad, length, timeout_ms);
    ib_user_mad_t *header = umad;
    uint8_t *mad = umad_get_mad(umad);
    if (agent >= 0 && !header->status && getenv("FIRMWARE_STANDARD"))
        claim_standard(mad);
    if (agent >= 0 && !header->status && getenv("FIRMWARE_MLX5_AGENT") &&
        mad[1] == PERFORMANCE_CLASS && get(mad + 16, 2) == 0x01) {
        put(mad + 64 + 2, 2, 0x0200);
        put(mad + 64 + 4, 4, 0);
    }
    if (agent < 0 || !header->status)
        return agent;
    if (is_answered_here(mad)) {
        const int status = mad[1] == VENDOR_CLASS ? answer_vendor(mad) : answer_standard(mad);
        if (status == SILENT)
            return agent;
        put(mad + 4, 2, status);
        header->addr.lid = htobe16(get(mad + 18, 2));
        put(mad + 18, 2, 0);
    } else if (!answer_subnet(mad)) {
        return agent;
    }
    mad[3] = ANSWER;
    header->status = 0;
    *length = 256;
    return agent;
}
