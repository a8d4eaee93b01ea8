/* Gets about the physical layer: NVIDIA's registers, and the standard's counters of FEC. */
#pragma once

#include "ibtop/model/quality.h"
#include "ibtop/source/mad.h"

/* In the order in which they are asked. */
enum phy_query {
    PHY_GENERAL_INFO,
    PHY_CHIP,
    PHY_FANS,
    PHY_FAN,
    /* From here on they are about a port. */
    PHY_MODULE,
    PHY_DOWN_REASON,
    PHY_COUNTERS,
    PHY_BINS,
    PHY_HISTOGRAM,
    PHY_FEC,
    /* Those of the standard. */
    PHY_STANDARD_FEC,
    PHY_STANDARD_COUNTERS,
    PHY_QUERIES,
};

enum phy_count {
    COUNT_ERRORS,                               /* one for each enum ber_kind */
    COUNT_LANES = COUNT_ERRORS + BER_KINDS,     /* raw errors */
    COUNT_BLOCKS = COUNT_LANES + QUALITY_LANES, /* as in struct port_quality */
    COUNT_BITS = COUNT_BLOCKS + FEC_BINS,
    COUNT_MILLISECONDS, /* since they were cleared */
    PHY_COUNTS,
};

struct phy_counts {
    nanoseconds at;
    uint32_t known; /* a set of enum phy_count */
    uint64_t values[PHY_COUNTS];
};

enum standard_fec { FEC_UNKNOWN, FEC_UNCOUNTED, FEC_FIRE_CODE, FEC_REED_SOLOMON };

/* What the answers about one port add up to. A later one may need an earlier one. */
struct phy_reading {
    struct device device;
    struct port_quality quality; /* but for what `counts` give */
    struct phy_counts counts;
    uint16_t fans_left; /* a set of tachometers; PHY_FAN asks for the lowest */
    uint8_t bins, bin_starts[FEC_BINS];
    uint8_t fec; /* enum standard_fec */
    bool has_registers;
};

/* Its attribute, modifier and tag. No other code makes a request for a register. */
struct mad_request phy_request(enum phy_query query, const struct phy_reading *reading,
                               uint8_t port_number);
/* Adds a MAD_GOOD answer to the reading. False if it is not about what was asked, or absurd. */
bool phy_decode(const struct mad_request *request, const uint8_t mad[MAD_BYTES],
                const struct node *node, const struct port *port, struct phy_reading *reading);
