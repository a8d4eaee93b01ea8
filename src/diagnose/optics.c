/* Adds the modules' evidence to findings about cables, and turns it into advice. */
#include "optics.h"

#include <math.h>
#include <string.h>

/* NVIDIA's Cable Validation Tool takes a lane this much dimmer for dirt. */
#define DIM_DB 2.0

static bool is_outside(const struct module *module, struct module_alarm *alarm)
{
    const double high = module->high[alarm->gauge], low = module->low[alarm->gauge];
    alarm->limit = high != 0 && alarm->value > high ? high
                   : low != 0 && alarm->value < low ? low
                                                    : 0;
    return alarm->value != 0 && alarm->limit != 0;
}

struct module_alarm module_alarm_of(const struct module *module, bool is_up)
{
    struct module_alarm alarm = {GAUGE_CELSIUS, 0, module->celsius};
    if (is_outside(module, &alarm))
        return alarm;
    alarm = (struct module_alarm){GAUGE_VOLTS, 0, module->volts};
    if (is_outside(module, &alarm))
        return alarm;
    for (enum gauge gauge = GAUGE_TX; is_up && gauge >= GAUGE_RX; gauge--) {
        for (unsigned lane = 0; lane < QUALITY_LANES; lane++) {
            alarm = (struct module_alarm){gauge, lane,
                                          (gauge == GAUGE_TX ? module->tx : module->rx)[lane]};
            if (is_outside(module, &alarm))
                return alarm;
        }
    }
    return (struct module_alarm){GAUGES};
}

static double brightest(const float microwatts[QUALITY_LANES])
{
    double most = 0;
    for (unsigned lane = 0; lane < QUALITY_LANES; lane++)
        most = fmax(most, microwatts[lane]);
    return most;
}

unsigned dim_lane(const float microwatts[QUALITY_LANES])
{
    const unsigned lane = dimmest_lane(microwatts);
    return lane < QUALITY_LANES &&
                   to_dbm(brightest(microwatts)) - to_dbm(microwatts[lane]) >= DIM_DB
               ? lane
               : QUALITY_LANES;
}

void say_dim_lane(const struct module *module, char why[WHY_SIZE])
{
    const unsigned lane = dim_lane(module->rx);
    if (lane < QUALITY_LANES)
        text_append(why, WHY_SIZE, "; lane %u receives %.1f dBm, %.1f dB below the brightest", lane,
                    to_dbm(module->rx[lane]),
                    to_dbm(brightest(module->rx)) - to_dbm(module->rx[lane]));
}

/* A reason that was read before the finding began is that of an earlier drop. */
static struct down_reason reason_at(const struct model *model, const struct finding *finding,
                                    const struct finding_end *end)
{
    const struct port_quality *quality = quality_of(model, end->port);
    const bool is_drop = finding->type == &link_down_finding || finding->type == &flapping_finding;
    return is_drop && model->at - quality->at - model->sweep_time <= model->wall - finding->since
               ? down_reason_of(quality)
               : (struct down_reason){""};
}

static bool advise_on_module(const struct model *model, struct finding *finding,
                             const struct finding_end *end, bool is_up)
{
    const struct port_quality *quality = quality_of(model, end->port);
    const struct module_alarm alarm = module_alarm_of(&quality->module, is_up);
    const enum down_cause cause = reason_at(model, finding, end).cause;
    if (quality->module.type == MODULE_UNPLUGGED && !is_up)
        SAY(finding->advice, "Plug the cable back in at %s.", end->label);
    else if (alarm.gauge == GAUGE_CELSIUS || cause == DOWN_HEAT)
        SAY(finding->advice,
            "Check the airflow at %s. If its neighbours are cool, replace that module.",
            end->label);
    else if (alarm.gauge == GAUGE_VOLTS || alarm.gauge == GAUGE_TX || cause == DOWN_MODULE)
        SAY(finding->advice, "Replace the module at %s.", end->label);
    else if (cause == DOWN_ORDERED && !is_up)
        SAY(finding->advice,
            "A command took the link down: find out whose, then enable it with ibportstate.");
    else
        return false;
    return true;
}

static bool advise_on_light(struct finding *finding, const struct finding_end *end,
                            const struct module *near, const struct finding_end *peer,
                            const struct module *far, bool is_up)
{
    const struct module_alarm alarm = module_alarm_of(near, is_up);
    const unsigned lane = dim_lane(near->rx);
    if (lane == QUALITY_LANES && alarm.gauge != GAUGE_RX)
        return false;
    if (near->type == MODULE_ACTIVE_CABLE)
        SAY(finding->advice, "Replace the cable: its fibres are sealed, and cannot be cleaned.");
    else if ((lane < QUALITY_LANES && dim_lane(far->tx) == lane) ||
             (alarm.gauge == GAUGE_RX && alarm.value > alarm.limit))
        SAY(finding->advice, "Replace the module at %s: the light is wrong where it leaves.",
            peer->label);
    else
        SAY(finding->advice,
            "Clean the fibre's end at %s, then the far one. If the light stays low, replace the "
            "fibre.",
            end->label);
    return true;
}

void advise_on_optics(const struct detection *detection, struct finding *finding)
{
    const struct finding_end *end = &finding->end, *peer = &finding->peer;
    const struct port_quality *near = quality_of(detection->model, end->port);
    const struct port_quality *far = quality_of(detection->model, peer->port);
    const bool is_up = port_is_up(port_at(detection->topology, end->port));
    if (advise_on_module(detection->model, finding, end, is_up) ||
        advise_on_module(detection->model, finding, peer, is_up) ||
        advise_on_light(finding, end, &near->module, peer, &far->module, is_up) ||
        advise_on_light(finding, peer, &far->module, end, &near->module, is_up))
        return;
    if (is_up && (near->module.type == MODULE_COPPER || near->module.type == MODULE_ACTIVE_CABLE))
        SAY(finding->advice,
            "Reseat both ends, and undo any tight bend. If that does not help, replace the cable.");
}

index_list ends_of_new_cables(const struct detection *detection)
{
    const struct event_log *log = &detection->model->events;
    index_list ends = {0};
    for (size_t i = 0; i < log->latest.count; i++) {
        const struct event *event = &log->folded.items[log->latest.items[i]];
        if (event->kind != EVENT_MODULE_CHANGE)
            continue;
        VECTOR_PUSH(&ends, event->port);
        if (far_end(detection->topology, event->port) != NO_INDEX)
            VECTOR_PUSH(&ends, far_end(detection->topology, event->port));
    }
    return ends;
}

static void say_last_drop(const struct detection *detection, const struct finding *finding,
                          char text[WHY_SIZE])
{
    const struct finding_end *ends[] = {&finding->end, &finding->peer};
    struct down_reason reasons[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        reasons[i] = reason_at(detection->model, finding, ends[i]);
    const bool far = !*reasons[0].text || (!reasons[0].cause && reasons[1].cause);
    if (*reasons[far].text)
        text_append(text, WHY_SIZE, "; %s went down: %s", ends[far]->label, reasons[far].text);
}

static void add_evidence(const struct detection *detection, struct finding *finding)
{
    static const char lead[] = "; by its registers, ";
    const struct port_quality *quality = quality_of(detection->model, finding->end.port);
    const unsigned dimmest = dimmest_lane(quality->module.rx);
    char text[WHY_SIZE] = "", ber[BER_TEXT_SIZE];
    if (strstr(finding->why, lead))
        return; /* it was upheld, and not worded again */
    if (quality->module.type == MODULE_UNPLUGGED)
        SAY_MORE(text, "; no module is plugged in");
    else
        say_last_drop(detection, finding, text);
    if (*ber_text(ber, quality_ber(quality, BER_RAW)))
        SAY_MORE(text, "; the raw BER is %s", ber);
    if (dimmest < QUALITY_LANES && brightest(quality->module.rx) <= DARK)
        SAY_MORE(text, "; no light arrives");
    say_dim_lane(&quality->module, text);
    if (*text)
        SAY_MORE(finding->why, "%s%s", lead, text + 2);
    advise_on_optics(detection, finding);
}

static void add_cable_evidence(struct detection *detection)
{
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        if (!finding->absences && finding->end.port != NO_INDEX &&
            (finding->type == &bad_cable_finding || finding->type == &flapping_finding ||
             finding->type == &link_down_finding))
            add_evidence(detection, finding);
    }
}

const struct detector cable_evidence_detector = {
    .detect = add_cable_evidence,
    .runs = ON_FABRIC,
    .reports = FINDING_TYPES(&bad_cable_finding),
};
