#include "ibtop/model/quality.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"

static struct ber ber_of(double errors, double bits)
{
    return (struct ber){bits > 0 ? fmax(errors, 1) / bits : NAN, bits > 0 && errors < 1};
}

struct ber quality_ber(const struct port_quality *quality, enum ber_kind kind)
{
    return ber_of(quality->errors[kind], quality->counted & BIT(kind) ? quality->bits : 0);
}

struct ber quality_lane_ber(const struct port_quality *quality, unsigned lane)
{
    return lane < quality->lanes
               ? ber_of(quality->lane_errors[lane], (double)quality->bits / quality->lanes)
               : ber_of(0, 0);
}

unsigned quality_worst_block(const struct port_quality *quality)
{
    unsigned bin = FEC_BINS - 1;
    while (bin && !(quality->blocks[bin] > 0))
        bin--;
    return bin;
}

enum status quality_status(const struct port_quality *quality)
{
    switch (quality->state) {
    case QUALITY_READ:
        return STATUS_OK;
    case QUALITY_FULL:
        return STATUS_FULL;
    case QUALITY_STALE:
        return STATUS_STALE;
    case QUALITY_UNSUPPORTED:
        return STATUS_UNSUPPORTED;
    default:
        return STATUS_FIRST;
    }
}

bool module_was_changed(const struct module *before, const struct module *now)
{
    return *before->serial && *now->serial && strcmp(before->serial, now->serial) != 0;
}

unsigned dimmest_lane(const float microwatts[QUALITY_LANES])
{
    unsigned dimmest = QUALITY_LANES;
    for (unsigned lane = 0; lane < QUALITY_LANES; lane++)
        if (microwatts[lane] > 0 &&
            (dimmest == QUALITY_LANES || microwatts[lane] < microwatts[dimmest]))
            dimmest = lane;
    return dimmest;
}

double to_dbm(double microwatts)
{
    return microwatts > 0 ? 10 * log10(microwatts / 1000) : NAN;
}

const char *ber_text(char text[BER_TEXT_SIZE], struct ber ber)
{
    *text = '\0';
    if (!isfinite(ber.value))
        return text;
    snprintf(text, BER_TEXT_SIZE, ber.is_bound ? "<%.0e" : "%.1e", ber.value);
    char *padding = strstr(text, "e-0");
    if (padding)
        memmove(padding + 2, padding + 3, strlen(padding + 2));
    return text;
}

const char *firmware_text(char text[FIRMWARE_TEXT_SIZE], const struct device *device)
{
    const uint32_t *parts = device->firmware;
    *text = '\0';
    return parts[0]
               ? text_format(text, FIRMWARE_TEXT_SIZE, "%u.%u.%04u", parts[0], parts[1], parts[2])
               : text;
}

const char *module_type_name(enum module_type type)
{
    static const char *const names[] = {"", "active cable", "transceiver", "copper", "unplugged"};
    return type < COUNT_OF(names) ? names[type] : "";
}

struct down_reason down_reason_of(const struct port_quality *quality)
{
    static const struct down_reason reasons[] = {
        [2] = {"too many bit errors", DOWN_SIGNAL},
        [3] = {"block lock was lost", DOWN_SIGNAL},
        [4] = {"the lanes lost alignment", DOWN_SIGNAL},
        [5] = {"FEC lost its lock", DOWN_SIGNAL},
        [6] = {"the PLL lost its lock"},
        [7] = {"a FIFO overflowed"},
        [9] = {"too many minor errors", DOWN_SIGNAL},
        [10] = {"retransmission timed out", DOWN_SIGNAL},
        [11] = {"heartbeats failed"},
        [12] = {"the credit watchdog ran out"},
        [13] = {"too many integrity errors", DOWN_SIGNAL},
        [14] = {"a buffer overran"},
        [15] = {"a command", DOWN_ORDERED},
        [16] = {"a command, amid bit errors", DOWN_SIGNAL},
        [17] = {"a command", DOWN_ORDERED},
        [18] = {"a command, amid bit errors", DOWN_SIGNAL},
        [20] = {"a fault at the far end"},
        [21] = {"the far end retrained"},
        [22] = {"a command", DOWN_ORDERED},
        [23] = {"the cable was unplugged", DOWN_UNPLUGGED},
        [24] = {"the module did not answer", DOWN_MODULE},
        [25] = {"the module overheated", DOWN_HEAT},
        [26] = {"the module drew too much current", DOWN_MODULE},
        [27] = {"the power budget was exceeded"},
        [28] = {"too many raw errors", DOWN_SIGNAL},
        [29] = {"too many effective errors", DOWN_SIGNAL},
        [30] = {"too many symbol errors", DOWN_SIGNAL},
        [31] = {"the credit watchdog ran out"},
        [32] = {"the far end went to sleep"},
        [33] = {"the far end was disabled", DOWN_ORDERED},
        [34] = {"the far end was disabled", DOWN_ORDERED},
        [35] = {"the far end overheated"},
        [36] = {"the far end was forced down"},
        [37] = {"the far end was reset"},
        [38] = {"a reset"},
        [43] = {"too many recoveries", DOWN_SIGNAL},
        [45] = {"retransmission cost too much bandwidth", DOWN_SIGNAL},
        [47] = {"too many symbol errors", DOWN_SIGNAL},
        [60] = {"the module was reset", DOWN_MODULE},
    };
    const uint8_t code = quality->down_reason;
    return code < COUNT_OF(reasons) && reasons[code].text ? reasons[code]
                                                          : (struct down_reason){""};
}
