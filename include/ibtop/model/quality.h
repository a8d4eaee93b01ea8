/* What lies beneath error correction: a port's bit errors and module, and its device's state. */
#pragma once

#include "ibtop/model/model.h"

enum { QUALITY_LANES = 4, FEC_BINS = 16, MODULE_TEXT_SIZE = 17, FIRMWARE_TEXT_SIZE = 36 };

/* Recordings hold the numbers of these enums. In the structs, 0 stands for what is not known. */

enum quality_state {
    QUALITY_UNREAD,
    QUALITY_READ,
    QUALITY_STALE, /* the last try got no answer, so the figures are those of the one before */
    QUALITY_UNSUPPORTED,
    QUALITY_FULL, /* its counter of raw errors is stuck at its limit */
};

enum ber_kind {
    BER_RAW,       /* before FEC */
    BER_EFFECTIVE, /* after it */
    BER_SYMBOL,    /* after retransmission too: these reach the packets */
    BER_KINDS,
};

enum module_type {
    MODULE_UNKNOWN,
    MODULE_ACTIVE_CABLE,
    MODULE_TRANSCEIVER,
    MODULE_COPPER,
    MODULE_UNPLUGGED
};
enum retransmission { RETRANSMISSION_UNKNOWN, RETRANSMISSION_OFF, RETRANSMISSION_ON };
enum gauge { GAUGE_CELSIUS, GAUGE_VOLTS, GAUGE_RX, GAUGE_TX, GAUGES };

/* What a lane without light reads, in microwatts: -40 dBm. */
#define DARK 0.1F

struct module {
    /* Those of the last one, while it is unplugged. */
    char vendor[MODULE_TEXT_SIZE], part[MODULE_TEXT_SIZE], serial[MODULE_TEXT_SIZE];
    uint8_t type; /* enum module_type */
    float metres, celsius, volts;
    float rx[QUALITY_LANES], tx[QUALITY_LANES]; /* microwatts */
    float high[GAUGES], low[GAUGES];            /* its own alarm limits */
};

/* The errors are those that the port received. */
struct port_quality {
    nanoseconds at;
    float seconds, bits; /* in which they were counted */
    float errors[BER_KINDS];
    float lane_errors[QUALITY_LANES]; /* raw */
    float blocks[FEC_BINS];           /* by the number of symbols that FEC corrected in them */
    float best_raw_ber;               /* of this cable's earlier spans */
    struct module module;
    uint8_t state;          /* enum quality_state */
    uint8_t counted;        /* a set of enum ber_kind */
    uint8_t lanes;          /* that have lane_errors */
    uint8_t correctable;    /* symbols in a block; 0 without a histogram */
    uint8_t retransmission; /* enum retransmission */
    uint8_t down_reason;    /* of the link's last drop, as NVIDIA numbers them */
    bool since_clear;       /* the span is all that the hardware holds, and so not a recent one */
};

struct device {
    nanoseconds at;
    uint32_t firmware[3];
    char psid[MODULE_TEXT_SIZE];
    uint8_t fans;
    uint16_t slowest_fan; /* rpm, if it has fans */
    float celsius, celsius_limit;
};

static inline const struct port_quality *quality_of(const struct model *model, uint32_t port)
{
    return fact_at(model->tables[FACTS_QUALITY], port);
}

static inline const struct device *device_of(const struct model *model, uint32_t node)
{
    return fact_at(model->tables[FACTS_DEVICE], node);
}

static inline bool quality_has_rate(const struct port_quality *quality)
{
    return quality->state == QUALITY_READ && quality->bits > 0;
}

/* No errors prove no rate of 0. Then `value` is the rate that one error would have given. */
struct ber {
    double value; /* NAN if unknown */
    bool is_bound;
};

struct ber quality_ber(const struct port_quality *quality, enum ber_kind kind);
struct ber quality_lane_ber(const struct port_quality *quality, unsigned lane);
/* The most symbols that FEC corrected in one block. */
unsigned quality_worst_block(const struct port_quality *quality);
enum status quality_status(const struct port_quality *quality);

bool module_was_changed(const struct module *before, const struct module *now);
/* The lane with the least light, of those that are known; else QUALITY_LANES. */
unsigned dimmest_lane(const float microwatts[QUALITY_LANES]);
/* NAN for 0. */
double to_dbm(double microwatts);

enum { BER_TEXT_SIZE = 16 };

/* "2.0e-9", "<1e-14" or "". These two return `text`. */
const char *ber_text(char text[BER_TEXT_SIZE], struct ber ber);
/* "27.2012.1010" or "". */
const char *firmware_text(char text[FIRMWARE_TEXT_SIZE], const struct device *device);
/* "" if unknown. */
const char *module_type_name(enum module_type type);

enum down_cause { DOWN_OTHER, DOWN_SIGNAL, DOWN_MODULE, DOWN_HEAT, DOWN_UNPLUGGED, DOWN_ORDERED };

struct down_reason {
    const char *text; /* "" if unknown */
    enum down_cause cause;
};

struct down_reason down_reason_of(const struct port_quality *quality);
