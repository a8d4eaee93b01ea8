/* Bit errors, modules and chips. What does not answer has no series. */
#include <math.h>

#include "ibtop/model/quality.h"
#include "metrics_parts.h"

enum {
    RAW = BER_RAW,
    EFFECTIVE = BER_EFFECTIVE,
    SYMBOL = BER_SYMBOL,
    BOUND,
    FEC,
    CELSIUS,
    LIGHT,
    READ_AT,
    MODULE
};

static const struct {
    const char *name, *help;
} port_families[] = {
    [RAW] = {"raw_bit_error_ratio", "Recent bit errors before FEC. Absent when there were none."},
    [EFFECTIVE] = {"effective_bit_error_ratio", "The same after FEC."},
    [SYMBOL] = {"symbol_bit_error_ratio", "The same after retransmission too."},
    [BOUND] = {"bit_error_bound_ratio", "The ratio that one error would have given."},
    [FEC] = {"fec_used_ratio", "The most symbols corrected in a block, of those that can be."},
    [CELSIUS] = {"module_temperature_celsius", "The module's temperature."},
    [LIGHT] = {"module_receive_power_dbm", "The light that the dimmest lane receives."},
    [READ_AT] = {"quality_timestamp_seconds", "When these figures were read."},
    [MODULE] = {"module_info", "The module's identity."},
};

static double port_value(const struct model *model, const struct port_quality *quality,
                         unsigned family)
{
    const unsigned lane = dimmest_lane(quality->module.rx);
    switch (family) {
    case BOUND:
        return quality->bits > 0 ? 1 / (double)quality->bits : NAN;
    case FEC:
        return quality->correctable && quality->bits > 0
                   ? (double)quality_worst_block(quality) / quality->correctable
                   : NAN;
    case CELSIUS:
        return quality->module.celsius != 0 ? quality->module.celsius : NAN;
    case LIGHT:
        return lane < QUALITY_LANES ? round(100 * to_dbm(quality->module.rx[lane])) / 100 : NAN;
    case READ_AT:
        return round(to_seconds(model->wall) - to_seconds(model->at - quality->at));
    case MODULE:
        return *quality->module.serial && quality->module.type != MODULE_UNPLUGGED ? 1 : NAN;
    default:
        return quality_ber(quality, family).is_bound ? NAN : quality_ber(quality, family).value;
    }
}

static void expose_port(struct exposition *out, const struct model *model, uint32_t port,
                        unsigned family)
{
    const struct port_quality *quality = quality_of(model, port);
    const double value =
        quality->at && quality->state != QUALITY_STALE ? port_value(model, quality, family) : NAN;
    if (!isfinite(value) || !model_shows(model, port))
        return;
    struct labels labels;
    *labels.text = '\0';
    label_guid(&labels, "guid", node_of_port(model->topology, port)->guid);
    label_number(&labels, "port", port_at(model->topology, port)->number);
    if (family == MODULE) {
        label_text(&labels, "vendor", quality->module.vendor);
        label_text(&labels, "part", quality->module.part);
        label_text(&labels, "serial", quality->module.serial);
    }
    (family <= BOUND ? expose_ratio : expose_real)(out, labels.text, value);
}

enum { CHIP, FAN, FIRMWARE };

static void expose_device(struct exposition *out, const struct model *model, uint32_t node,
                          unsigned family)
{
    const struct device *device = device_of(model, node);
    const struct node *known = node_at(model->topology, node);
    char text[FIRMWARE_TEXT_SIZE];
    if (!device->at || model->node_gone[node] || !model->facts[known->first_port].watched ||
        topology_find_node(model->topology, known->guid) != node)
        return;
    struct labels labels = {""};
    label_guid(&labels, "guid", known->guid);
    if (family == FIRMWARE) {
        label_text(&labels, "version", firmware_text(text, device));
        label_text(&labels, "psid", device->psid);
        expose_real(out, labels.text, 1);
    } else if (family == CHIP ? device->celsius != 0 : device->fans > 0) {
        expose_real(out, labels.text,
                    family == CHIP ? device->celsius : (double)device->slowest_fan);
    }
}

void expose_quality(struct exposition *out, const struct model *model)
{
    static const char *const node_families[][2] = {
        [CHIP] = {"temperature_celsius", "The chip's temperature."},
        [FAN] = {"slowest_fan_rpm", "The speed of its slowest fan."},
        [FIRMWARE] = {"firmware_info", "Its firmware."},
    };
    for (unsigned family = 0; family < COUNT_OF(port_families); family++) {
        expose_family(out, "ibtop_port_", port_families[family].name, port_families[family].help);
        for (uint32_t port = 0; port < model->topology->ports.count; port++)
            expose_port(out, model, port, family);
    }
    for (unsigned family = 0; family < COUNT_OF(node_families); family++) {
        expose_family(out, "ibtop_node_", node_families[family][0], node_families[family][1]);
        for (uint32_t node = 0; node < model->topology->nodes.count; node++)
            expose_device(out, model, node, family);
    }
}
