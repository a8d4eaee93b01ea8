/* What sysfs tells of an adapter's slot, heat and firmware. All zeros is nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pcie_rate {
    uint16_t speed; /* of a lane, in tenths of GT/s */
    uint8_t lanes;
};

struct pcie_link {
    char address[16]; /* of its lower end, without the function: "0000:18:00" */
    bool is_above;    /* it is not the adapter's own, but that of a bridge on the way */
    struct pcie_rate rate, ceiling;
};

struct adapter_health {
    /* On the way to the CPU: the slowest link that is below its ceiling, and the slowest of all. */
    struct pcie_link degraded, slowest;
    int16_t celsius, celsius_limit; /* of the sensor that is nearest to its limit */
    char sensor[16];
    char firmware[32];
};

/* The named counters that sum the AER errors of the adapter and the bridges above it. */
#define AER_CORRECTABLE "aer_correctable"
#define AER_UNCORRECTABLE "aer_uncorrectable"

/* Up to 5 GT/s a byte takes 10 bits, and from there on 130 carry 128. */
static inline double pcie_gbps(struct pcie_rate rate)
{
    return rate.lanes * (rate.speed / 10.0) * (rate.speed <= 50 ? 0.8 : 128.0 / 130);
}
