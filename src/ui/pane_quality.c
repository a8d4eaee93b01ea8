/* The Quality pane, and both ends of a cable beneath error correction: lanes, light and FEC. */
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/quality.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/ui/charts.h"
#include "ibtop/ui/names.h"
#include "pages.h"

enum { MOST_END_WIDTH = 56, LANE_TEXT_WIDTH = 19, QUALITY_LINES = 11 };

/* The bars of bit errors run over these powers of ten. FEC gives up near the last. */
#define BEST_BER_POWER (-12.0)
#define WORST_BER_POWER (-3.5)

struct end {
    const struct scene *scene;
    uint32_t port;
    const struct port_quality *quality;
    unsigned lane;
};

static double clamped(double share)
{
    return isnan(share) ? NAN : fmin(fmax(share, 0.01), 1);
}

static void put_reading(struct pen *pen, const struct end *end)
{
    static const char *const states[] = {"no rate yet", "", "no answer", "unsupported",
                                         "counter full"};
    char label[PORT_LABEL_SIZE];
    const struct port_quality *quality = end->quality;
    const double age = round(to_seconds(end->scene->model->at - quality->at));
    port_label(label, end->scene->model->topology, end->port);
    put_format(pen, ROLE_TITLE, "%s ", name_shortened(label, pen_room(pen) - 14, NULL).text);
    if (quality->state != QUALITY_READ && quality->state < COUNT_OF(states))
        put_format(pen, ROLE_UNKNOWN, "%s ", states[quality->state]);
    if (quality->at)
        put_format(pen, ROLE_FAINT, "%s ago", figure_of(age, UNIT_SECONDS).text);
}

static void put_module(struct pen *pen, const struct end *end)
{
    const struct module *module = &end->quality->module;
    if (module->type == MODULE_UNPLUGGED)
        put_text(pen, ROLE_CRITICAL, "unplugged ");
    put_format(pen, ROLE_TEXT, "%s %s", module->vendor, module->part);
    if (module->metres > 0)
        put_format(pen, ROLE_FAINT, " %g m", module->metres);
}

static void put_serial(struct pen *pen, const struct end *end)
{
    const struct module *module = &end->quality->module;
    const double limit = module->high[GAUGE_CELSIUS];
    put_text(pen, ROLE_TEXT, module->serial);
    if (module->celsius != 0)
        put_format(pen, limit != 0 && module->celsius > limit ? ROLE_WARNING : ROLE_TEXT,
                   "  %.0f C", module->celsius);
    if (module->celsius != 0 && limit != 0)
        put_format(pen, ROLE_FAINT, " of %.0f", limit);
}

static void put_rates(struct pen *pen, const struct end *end)
{
    char text[BER_TEXT_SIZE];
    const struct ber symbol = quality_ber(end->quality, BER_SYMBOL);
    if (*ber_text(text, quality_ber(end->quality, BER_RAW))) {
        put_text(pen, ROLE_FAINT, "raw ");
        put_text(pen, ROLE_STRONG, text);
    }
    if (*ber_text(text, symbol)) {
        put_text(pen, ROLE_FAINT, ", symbol ");
        put_text(pen, symbol.is_bound ? ROLE_TEXT : ROLE_WARNING, text);
    }
}

/* Its raw errors, then its light between the module's limits. */
static void put_lane(struct pen *pen, const struct end *end)
{
    const struct limits *limits = &end->scene->diagnosis->rules->limits;
    const struct module *module = &end->quality->module;
    const struct ber ber = quality_lane_ber(end->quality, end->lane);
    const double dbm = to_dbm(module->rx[end->lane]);
    const double low = module->low[GAUGE_RX] > 0 ? to_dbm(module->low[GAUGE_RX]) : -15;
    const double high = module->high[GAUGE_RX] > 0 ? to_dbm(module->high[GAUGE_RX]) : 6;
    const int width = (pen->width - LANE_TEXT_WIDTH - 1) / 2;
    char text[BER_TEXT_SIZE];
    if (*ber_text(text, ber)) {
        const double power = ber.is_bound ? BEST_BER_POWER : log10(ber.value);
        put_bar(pen, ber.value > limits->healthy_ber ? ROLE_WARNING : ROLE_FINE,
                clamped((power - BEST_BER_POWER) / (WORST_BER_POWER - BEST_BER_POWER)), width);
        put_format(pen, ROLE_TEXT, " %s", text);
    }
    if (isnan(dbm))
        return;
    pen->x = width + 9;
    put_bar(pen, dbm < low || dbm > high ? ROLE_WARNING : ROLE_RECEIVE,
            clamped((dbm - low) / (high - low)), width);
    put_format(pen, ROLE_TEXT, " %5.1f dBm", dbm);
}

/* A column for each number of corrected symbols, as high as the logarithm of its blocks. */
static void put_histogram(struct pen *pen, const struct end *end)
{
    const struct port_quality *quality = end->quality;
    const double share = end->scene->diagnosis->rules->limits.fec_share;
    double most = 10;
    if (!quality->correctable || !(quality->bits > 0))
        return;
    for (unsigned bin = 0; bin < FEC_BINS; bin++)
        most = fmax(most, quality->blocks[bin]);
    for (unsigned bin = 0; bin <= quality->correctable; bin++) {
        const double height = fmin(fmax(7 * log10f(quality->blocks[bin]) / log10(most), 0), 7);
        if (quality->blocks[bin] > 0)
            put_character(pen, bin >= share * quality->correctable ? ROLE_WARNING : ROLE_FINE,
                          L"▁▂▃▄▅▆▇█"[(int)height]);
        else
            put_character(pen, ROLE_FAINT, L'·');
    }
    put_format(pen, ROLE_TEXT, " up to %u of %u", quality_worst_block(quality),
               quality->correctable);
}

static void put_last_drop(struct pen *pen, const struct end *end)
{
    put_text(pen, ROLE_TEXT, down_reason_of(end->quality).text);
}

static void put_device(struct pen *pen, const struct end *end)
{
    const struct model *model = end->scene->model;
    const struct device *device = device_of(model, port_at(model->topology, end->port)->node);
    char text[FIRMWARE_TEXT_SIZE];
    put_text(pen, ROLE_TEXT, firmware_text(text, device));
    if (device->celsius != 0)
        put_format(pen, ROLE_TEXT, "  %.0f C", device->celsius);
    if (device->fans)
        put_format(pen, ROLE_FAINT, "  fans ≥%u", device->slowest_fan);
}

static void put_both(struct pen *pen, const char *label,
                     void (*put)(struct pen *, const struct end *), struct end ends[2])
{
    const int width = SMALLER((pen->width - MARGIN_WIDTH) / 2, MOST_END_WIDTH);
    put_text(pen, ROLE_FAINT, label);
    for (int i = 0; i < 2 && ends[i].port != NO_INDEX; i++) {
        struct pen half = pen_column(pen, MARGIN_WIDTH + i * width, width - 1);
        put(&half, &ends[i]);
    }
    end_line(pen);
}

void put_quality(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const uint32_t peer = shown_peer(scene, port);
    struct end ends[] = {{scene, port, quality_of(scene->model, port)},
                         {scene, peer, quality_of(scene->model, peer)}};
    if (!ends[0].quality->at && !ends[1].quality->at)
        return;
    put_rule(pen, "Beneath error correction: each lane's raw errors and light, as received");
    put_both(pen, "Read", put_reading, ends);
    put_both(pen, "BER", put_rates, ends);
    const unsigned lanes =
        SMALLER(port_at(scene->model->topology, port)->rate.lanes, QUALITY_LANES);
    for (unsigned lane = 0; lane < lanes; lane++) {
        char label[MARGIN_WIDTH];
        ends[0].lane = ends[1].lane = lane;
        put_both(pen, text_format(label, sizeof label, "Lane %u", lane), put_lane, ends);
    }
    put_both(pen, "FEC", put_histogram, ends);
    put_both(pen, "Module", put_module, ends);
    put_both(pen, "Serial", put_serial, ends);
    put_both(pen, "Device", put_device, ends);
    if (*down_reason_of(ends[0].quality).text || *down_reason_of(ends[1].quality).text)
        put_both(pen, "Last drop", put_last_drop, ends);
}

static void put_quality_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    put_quality(pen, scene, row.subject);
}

const struct page_kind quality_pane = {
    "Quality",
    &quality_view,
    .detail = put_quality_detail,
    .detail_lines = QUALITY_LINES - 3,
    .reads_port = true,
    .hurries_quality = true,
};
