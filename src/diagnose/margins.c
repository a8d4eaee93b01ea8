/* Links with little margin left, and modules outside their own limits. */
#include <math.h>

#include "optics.h"

static const struct finding_type marginal_finding = {
    .name = "marginal-link",
    .rank = 44,
    .severity = SEVERITY_WARNING,
    .groups_by_switch = true,
    .has_ticket = true,
    .blames_host = true,
};

static const struct finding_type module_finding = {
    .name = "module-alarm",
    .rank = 46,
    .severity = SEVERITY_WARNING,
    .groups_by_switch = true,
    .has_ticket = true,
    .blames_host = true,
};

/* Fewer raw errors are too much chance to compare. A dim lane needs to be only this much worse. */
enum { LEAST_RAW_ERRORS = 100, DIM_LANE_RATIO = 10 };
/* Counters that were cleared more lately may hold the errors of training. */
enum { LEAST_SECONDS_SINCE_CLEAR = 60 };
/* Counts are whole numbers, so a rate that is just a limit may come out a little either side. */
#define SLACK 1.001

enum sign { SIGN_NONE, SIGN_LOSS, SIGN_RAW, SIGN_BLOCKS, SIGN_LANE, SIGN_WORSE };

/* Where a link retransmits, what FEC cannot correct is not lost. */
static enum ber_kind kind_of_loss(const struct port_quality *quality)
{
    return quality->retransmission == RETRANSMISSION_OFF &&
                   quality->errors[BER_EFFECTIVE] > quality->errors[BER_SYMBOL]
               ? BER_EFFECTIVE
               : BER_SYMBOL;
}

/* Returns how many times the errors of the next worst it has. */
static double worst_lane(const struct port_quality *quality, unsigned *worst)
{
    double next = 1;
    *worst = 0;
    for (unsigned lane = 1; lane < quality->lanes; lane++) {
        next = fmax(next, fminf(quality->lane_errors[lane], quality->lane_errors[*worst]));
        *worst = quality->lane_errors[lane] > quality->lane_errors[*worst] ? lane : *worst;
    }
    return quality->lanes > 1 ? quality->lane_errors[*worst] / next : 1;
}

static enum sign sign_of(const struct port_quality *quality, const struct limits *limits)
{
    if (!(quality->bits > 0) ||
        (quality->since_clear && quality->seconds < LEAST_SECONDS_SINCE_CLEAR))
        return SIGN_NONE;
    const enum ber_kind loss = kind_of_loss(quality);
    const double raw =
        quality->errors[BER_RAW] < LEAST_RAW_ERRORS ? 0 : quality_ber(quality, BER_RAW).value;
    unsigned lane;
    const double ratio = worst_lane(quality, &lane);
    if (quality->errors[loss] >= limits->symbol_errors &&
        quality_ber(quality, loss).value * SLACK >= limits->symbol_ber)
        return SIGN_LOSS;
    if (raw * SLACK >= limits->raw_ber)
        return SIGN_RAW;
    if (quality->correctable && quality->retransmission == RETRANSMISSION_OFF &&
        quality_worst_block(quality) * SLACK >= limits->fec_share * quality->correctable)
        return SIGN_BLOCKS;
    if (!(raw > limits->healthy_ber * SLACK))
        return SIGN_NONE;
    if (ratio >= limits->lane_ratio ||
        (ratio >= DIM_LANE_RATIO && dim_lane(quality->module.rx) == lane))
        return SIGN_LANE;
    return quality->best_raw_ber > 0 && raw * SLACK >= limits->worse_ratio * quality->best_raw_ber
               ? SIGN_WORSE
               : SIGN_NONE;
}

static void say_sign(struct finding *finding, const struct port_quality *quality, enum sign sign,
                     const struct limits *limits)
{
    const enum ber_kind loss = kind_of_loss(quality);
    const char *kind = loss == BER_SYMBOL ? "symbol" : "effective";
    char raw[BER_TEXT_SIZE], other[BER_TEXT_SIZE];
    unsigned lane;
    const double ratio = worst_lane(quality, &lane);
    ber_text(raw, quality_ber(quality, BER_RAW));
    if (sign == SIGN_LOSS) {
        SAY(finding->brief, "%s BER %s", kind, ber_text(other, quality_ber(quality, loss)));
        SAY(finding->why, "%s, from %.0f errors; raw BER %s", finding->brief, quality->errors[loss],
            raw);
    } else if (sign == SIGN_RAW) {
        SAY(finding->brief, "raw BER %s", raw);
        SAY(finding->why, "%s, where the limit is %s", finding->brief,
            ber_text(other, (struct ber){limits->raw_ber}));
    } else if (sign == SIGN_BLOCKS) {
        SAY(finding->brief, "FEC needed %u of its %u corrections", quality_worst_block(quality),
            quality->correctable);
        SAY(finding->why, "%s in one block; raw BER %s", finding->brief, raw);
    } else if (sign == SIGN_LANE) {
        SAY(finding->brief, "lane %u has raw BER %s", lane,
            ber_text(other, quality_lane_ber(quality, lane)));
        SAY(finding->why, "%s, %.0f times that of the next worst", finding->brief, ratio);
    } else {
        SAY(finding->brief, "raw BER %s, and it was %s", raw,
            ber_text(other, (struct ber){quality->best_raw_ber}));
        SAY(finding->why, "%s", finding->brief);
    }
    char span[SPAN_SIZE];
    SAY_MORE(finding->why, ", in %s%s",
             span_text(span, from_seconds(fmin(fmax(quality->seconds, 0), 1e9))),
             quality->since_clear ? " since its counters were cleared" : "");
    if (sign != SIGN_LANE && ratio >= DIM_LANE_RATIO)
        SAY_MORE(finding->why, "; most are on lane %u", lane);
    say_dim_lane(&quality->module, finding->why);
}

/* Those findings carry the same evidence. */
static bool has_failed(const struct detection *detection, uint32_t port)
{
    const struct finding_type *const types[] = {&bad_cable_finding, &flapping_finding,
                                                &link_down_finding};
    const uint32_t cable = cable_of(detection->topology, port);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const struct finding *finding = open_findings_find(detection, types[i], cable);
        if (finding && !finding->absences)
            return true;
    }
    return !port_is_up(port_at(detection->topology, port));
}

static void judge_margin(struct detection *detection, uint32_t port)
{
    const struct port_quality *quality = quality_of(detection->model, port);
    const enum sign sign = sign_of(quality, detection->limits);
    if (!sign || has_failed(detection, port))
        return;
    struct finding *finding = report_port(detection, &marginal_finding, port);
    finding->weight = sign == SIGN_LOSS ? 1 + quality->errors[kind_of_loss(quality)]
                                        : quality_ber(quality, BER_RAW).value;
    say_sign(finding, quality, sign, detection->limits);
    SAY(finding->advice, "Before it fails, clean and reseat both ends. If the rate stays, replace "
                         "the cable or its transceivers.");
    advise_on_optics(detection, finding);
    if (quality->state == QUALITY_STALE)
        uphold_because(detection, &marginal_finding, port, "its registers do not answer");
}

static void judge_module(struct detection *detection, uint32_t port)
{
    const struct port_quality *quality = quality_of(detection->model, port);
    const struct module_alarm alarm =
        module_alarm_of(&quality->module, port_is_up(port_at(detection->topology, port)));
    if (alarm.gauge == GAUGES)
        return;
    struct finding *finding = report_port(detection, &module_finding, port);
    const bool is_light = alarm.gauge >= GAUGE_RX;
    const char *unit = is_light ? "dBm" : alarm.gauge == GAUGE_VOLTS ? "V" : "C";
    const int decimals = alarm.gauge == GAUGE_VOLTS ? 2 : 1;
    if (is_light)
        SAY(finding->brief, "lane %u %s %.1f dBm", alarm.lane,
            alarm.gauge == GAUGE_RX ? "receives" : "sends", to_dbm(alarm.value));
    else
        SAY(finding->brief, "the module is at %.*f %s", decimals, alarm.value, unit);
    SAY(finding->why, "%s, %s its own limit of %.*f %s", finding->brief,
        alarm.value > alarm.limit ? "above" : "below", decimals,
        is_light ? to_dbm(alarm.limit) : alarm.limit, unit);
    advise_on_optics(detection, finding);
    if (quality->state == QUALITY_STALE)
        uphold_because(detection, &module_finding, port, "its registers do not answer");
}

/* A finding stays while nothing newer is known, and while a trickle of errors goes on. */
static void uphold_margins(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++) {
        const struct finding *finding = &detection->findings.items[i];
        const uint32_t port = finding_subject(finding);
        if (finding->type != &marginal_finding || !finding->absences || has_failed(detection, port))
            continue;
        const struct port_quality *quality = quality_of(detection->model, port);
        if (!(quality->bits > 0) && quality->best_raw_ber > 0)
            uphold_because(detection, &marginal_finding, port, "there is no new rate yet");
        else if (finding->weight > 1 && quality->errors[kind_of_loss(quality)] > 0)
            uphold_because(detection, &marginal_finding, port, "errors go on, though fewer");
    }
}

static void uphold_modules(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++) {
        const struct finding *finding = &detection->findings.items[i];
        if (finding->type != &module_finding || !finding->absences)
            continue;
        const struct module *module =
            &quality_of(detection->model, finding_subject(finding))->module;
        if (module->celsius == 0 && module->volts == 0 && module->type != MODULE_UNPLUGGED &&
            module->type != MODULE_COPPER)
            uphold_because(detection, &module_finding, finding_subject(finding),
                           "the module does not answer");
    }
}

/* The state is the table as last judged, and for each port whether that showed anything. */
static void detect_margins(struct detection *detection)
{
    const struct fact_table **judged = detection->own->state;
    const struct fact_table *table = detection->model->tables[FACTS_QUALITY];
    bool *notable = detection->own->ports;
    const uint32_t ports = (uint32_t)detection->topology->ports.count;
    FOR_EACH_CHANGED_FACT (port, table, *judged) {
        const struct port_quality *quality = fact_at(table, port);
        if (port < ports)
            notable[port] = sign_of(quality, detection->limits) ||
                            module_alarm_of(&quality->module, true).gauge != GAUGES;
    }
    fact_table_assign(judged, table);
    for (uint32_t port = 0; port < ports; port++) {
        if (!notable[port] || !model_reads(detection->model, port))
            continue;
        judge_margin(detection, port);
        judge_module(detection, port);
    }
    uphold_margins(detection);
    uphold_modules(detection);
}

static void release_judged(void *state)
{
    fact_table_assign(state, NULL);
}

const struct detector margin_detector = {
    .detect = detect_margins,
    .runs = ON_FABRIC | ON_GUESS,
    .reports = FINDING_TYPES(&marginal_finding, &module_finding),
    .state_size = sizeof(struct fact_table *),
    .port_state_size = sizeof(bool),
    .free_state = release_judged,
};
