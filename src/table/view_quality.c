/* A row for each linked port: its bit errors beneath error correction, its module and its chip. */
#include <math.h>

#include "ibtop/diagnose/ticket.h"
#include "ibtop/model/quality.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"

enum field {
    BOUND,
    WORST_BLOCK,
    CORRECTABLE,
    SPAN,
    CELSIUS,
    RX,
    TX,
    VENDOR,
    PART,
    SERIAL,
    TYPE,
    METRES,
    DOWN_REASON,
    AGE,
    STATUS,
    CHIP_CELSIUS,
    FAN,
    FIRMWARE,
    PSID,
};

static void fill_ber(const struct scene *scene, struct row row, int kind, struct cell *cell)
{
    const struct ber ber = quality_ber(quality_of(scene->model, row.subject), (enum ber_kind)kind);
    cell_real(cell, ber.value);
    cell->at_most = ber.is_bound;
}

static void cell_unless_zero(struct cell *cell, double value)
{
    cell_real(cell, value != 0 ? round(value * 100) / 100 : NAN);
}

static void cell_dimmest(struct cell *cell, const float microwatts[QUALITY_LANES])
{
    const unsigned lane = dimmest_lane(microwatts);
    if (lane < QUALITY_LANES)
        cell_real(cell, round(to_dbm(microwatts[lane]) * 100) / 100);
}

static void fill_quality(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct port_quality *quality = quality_of(scene->model, row.subject);
    const bool has_histogram = quality->correctable && quality->bits > 0;
    if (field == BOUND && quality->bits > 0)
        cell_real(cell, 1 / (double)quality->bits);
    else if (field == WORST_BLOCK && has_histogram)
        cell_integer(cell, quality_worst_block(quality));
    else if (field == CORRECTABLE && has_histogram)
        cell_integer(cell, quality->correctable);
    else if (field == SPAN)
        cell_unless_zero(cell, quality->seconds);
    else if (field == DOWN_REASON)
        cell_text(cell, down_reason_of(quality).text);
    else if (field == AGE && quality->at)
        cell_real(cell, round(to_seconds(scene->model->at - quality->at)));
    else if (field == STATUS)
        cell_text(cell, status_name(quality_status(quality)));
}

static void fill_module(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct module *module = &quality_of(scene->model, row.subject)->module;
    if (field == CELSIUS || field == METRES)
        cell_unless_zero(cell, field == CELSIUS ? module->celsius : module->metres);
    else if (field == RX || field == TX)
        cell_dimmest(cell, field == RX ? module->rx : module->tx);
    else if (field == TYPE)
        cell_text(cell, module_type_name(module->type));
    else
        cell_text(cell, field == VENDOR ? module->vendor
                        : field == PART ? module->part
                                        : module->serial);
}

static void fill_device(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct device *device =
        device_of(scene->model, port_at(scene->model->topology, row.subject)->node);
    char text[FIRMWARE_TEXT_SIZE];
    if (field == CHIP_CELSIUS)
        cell_unless_zero(cell, device->celsius);
    else if (field == FAN)
        cell_count(cell, (struct count){device->slowest_fan, device->fans > 0});
    else
        cell_text(cell, field == PSID ? device->psid : firmware_text(text, device));
}

/* Of the findings about its cable, those whose evidence is at this end. */
static enum health quality_health(const struct scene *scene, struct row row)
{
    const struct finding *finding =
        scene->diagnosis ? diagnosis_of_port(scene->diagnosis, row.subject) : NULL;
    return finding && finding_has_ticket(finding) && finding->end.port == row.subject
               ? finding_health(finding)
               : HEALTH_FINE;
}

static bool has_losses(const struct scene *scene, struct row row)
{
    return quality_of(scene->model, row.subject)->errors[BER_SYMBOL] > 0 ||
           quality_health(scene, row) != HEALTH_FINE;
}

/* Findings, then errors that reach the packets, then the raw rate. */
static double quality_badness(const struct scene *scene, struct row row)
{
    const struct port_quality *quality = quality_of(scene->model, row.subject);
    const struct ber symbol = quality_ber(quality, BER_SYMBOL), raw = quality_ber(quality, BER_RAW);
    const bool loses = symbol.value > 0 && !symbol.is_bound;
    const double rate = loses ? symbol.value : raw.is_bound ? 0 : raw.value;
    return 100.0 * (int)quality_health(scene, row) + 30 * loses +
           (rate > 0 ? fmax(25 + log10(rate), 1) : 0);
}

static const struct column columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    PEER_COLUMNS(fill_port, rank_port, "FROM", false, 4),
    {"raw_ber", "RAW BER", "bit errors received, over bits, before FEC", fill_ber, BER_RAW,
     UNIT_RATIO, true, 1, 7},
    {"effective_ber", "EFFECTIVE", "the same after FEC", fill_ber, BER_EFFECTIVE, UNIT_RATIO, true,
     5, 9},
    {"symbol_ber", "SYMBOL", "the same after retransmission too", fill_ber, BER_SYMBOL, UNIT_RATIO,
     true, 1, 7},
    {"ber_bound", "BOUND", "one error in the span; a rate without errors is empty, and below this",
     fill_quality, BOUND, UNIT_RATIO, true, 0, 7},
    {"span_s", "SPAN", "seconds in which the errors were counted", fill_quality, SPAN, UNIT_SECONDS,
     true, 0, 7},
    {"fec_used", "FEC", "the most symbols that FEC corrected in one block", fill_quality,
     WORST_BLOCK, UNIT_COUNT, true, 2, 3},
    {"fec_limit", "OF", "the most that it can correct", fill_quality, CORRECTABLE, UNIT_COUNT,
     false, 0, 2},
    {"temperature_c", "TEMP", "of the module, in degrees Celsius", fill_module, CELSIUS,
     UNIT_TENTHS, true, 2, 5},
    {"rx_power_dbm", "RX dBm", "the light that the dimmest lane receives", fill_module, RX,
     UNIT_TENTHS, true, 1, 6},
    {"tx_power_dbm", "TX dBm", "the light that the dimmest lane sends", fill_module, TX,
     UNIT_TENTHS, false, 6, 6},
    {"vendor", "VENDOR", "of the module", fill_module, VENDOR, UNIT_TEXT, true, 0, 16},
    {"part", "PART", "the module's part number", fill_module, PART, UNIT_TEXT, true, 7, 16},
    {"serial", "SERIAL", "the module's serial number", fill_module, SERIAL, UNIT_TEXT, true, 5, 16},
    {"type", "TYPE", "transceiver, active cable, copper or unplugged", fill_module, TYPE, UNIT_TEXT,
     false, 0, 12},
    {"length_m", "METRES", "the cable's length, or a transceiver's reach", fill_module, METRES,
     UNIT_TENTHS, false, 0, 6},
    {"down_reason", "LAST DROP", "why the link last went down", fill_quality, DOWN_REASON,
     UNIT_TEXT, false, 0, 24},
    {"chip_temperature_c", "CHIP", "of the node's chip, in degrees Celsius", fill_device,
     CHIP_CELSIUS, UNIT_TENTHS, false, 0, 5},
    {"fan_rpm", "FAN", "the speed of the node's slowest fan", fill_device, FAN, UNIT_COUNT, false,
     0, 5},
    {"firmware", "FIRMWARE", "the node's firmware version", fill_device, FIRMWARE, UNIT_TEXT, false,
     0, 12},
    {"psid", "PSID", "which firmware the node takes", fill_device, PSID, UNIT_TEXT, false, 0, 16},
    {"age_s", "AGE", "seconds since the port was read", fill_quality, AGE, UNIT_SECONDS, true, 3,
     6},
    STATUS_COLUMN(fill_quality, STATUS, 3),
};

const struct view quality_view = {
    .name = "quality",
    .meaning = "a linked port, beneath error correction",
    COLUMNS(columns),
    .list = list_ports,
    .badness = quality_badness,
    .health = quality_health,
    .is_nonzero = has_losses,
    .port_of = subject_as_port,
    .shows_quality = true,
};
