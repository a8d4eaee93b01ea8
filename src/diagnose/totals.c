/* What the counters hold, as against how they move: old errors, full counters and thresholds. */
#include <inttypes.h>

#include "ibtop/base/text.h"
#include "inquiry.h"

struct holding {
    uint64_t value; /* 0 when unknown */
    bool full;
};

/* Multicast and the subnet manager's own sweeps raise these on a healthy fabric. */
static bool is_routine(enum counter counter)
{
    return counter == RCV_RELAY_ERRORS || counter == VL15_DROPPED || counter == QP1_DROPPED;
}

static uint64_t old_count(const struct holding *held, enum counter counter)
{
    const uint64_t value = held[counter].value;
    const bool one_reboot = counter == LINK_DOWNED && value == 1;
    return is_routine(counter) || one_reboot || held[counter].full ? 0 : value;
}

static double old_total(const struct holding *held)
{
    double total = 0;
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++)
        total += (double)old_count(held, counter);
    return total;
}

static void report_old_errors(struct inquiry *inquiry, uint32_t port, const struct holding *held)
{
    struct finding *finding = report_port(inquiry, FINDING_OLD_ERRORS, port, SEVERITY_NOTE);
    const char *separator = "held before ibtop started: ";
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++) {
        if (!old_count(held, counter))
            continue;
        SAY_MORE(finding->why, "%s%s %" PRIu64, separator, counters[counter].name,
                 old_count(held, counter));
        separator = ", ";
    }
    finding->weight = old_total(held);
    SAY(finding->brief, "%.0f old error%s", finding->weight, finding->weight > 1 ? "s" : "");
    SAY(finding->advice, "Their age is unknown. Watch whether they rise, or clear them with "
                         "'ibtop reset'.");
}

/* The note lasts until the counters are cleared, or the cable has a fault to show for them. */
static void judge_old_errors(struct inquiry *inquiry, uint32_t port, const struct holding *held)
{
    if (!inquiry->memory.items[port].was_read) {
        if (old_total(held) >= inquiry->limits->old_errors)
            report_old_errors(inquiry, port, held);
        return;
    }
    const struct finding *earlier = ledger_find(inquiry, FINDING_OLD_ERRORS, port);
    if (earlier && old_total(held) >= earlier->weight &&
        !ledger_find(inquiry, FINDING_BAD_CABLE, cable_of(inquiry->topology, port)))
        report_port(inquiry, FINDING_OLD_ERRORS, port, SEVERITY_NOTE);
}

static void judge_full(struct inquiry *inquiry, uint32_t port, const struct holding *held)
{
    char names[WHY_SIZE] = "";
    unsigned count = 0;
    enum severity severity = SEVERITY_NOTE;
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++) {
        if (!held[counter].full)
            continue;
        SAY_MORE(names, "%s%s at %" PRIu64, count++ ? ", " : "", counters[counter].name,
                 held[counter].value);
        severity = is_routine(counter) ? severity : SEVERITY_WARNING;
    }
    if (!count)
        return;
    struct finding *finding = report_port(inquiry, FINDING_COUNTER_FULL, port, severity);
    finding->weight = count;
    SAY(finding->brief, "%u error counter%s full", count, count == 1 ? " is" : "s are");
    SAY(finding->why, "full, so new errors cannot be seen: %s", names);
    SAY(finding->advice, "Clear the port's counters with 'ibtop reset', or run with --clear-full.");
}

static void judge_thresholds(struct inquiry *inquiry, uint32_t port, const struct holding *held)
{
    struct finding *finding = NULL;
    for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
        const struct count limit = inquiry->rules->thresholds[counter];
        const uint64_t value = held[counter].value;
        if (!limit.known || value <= limit.value)
            continue;
        if (finding) {
            SAY_MORE(finding->why, "; ");
        } else {
            finding = report_port(inquiry, FINDING_THRESHOLD, port, SEVERITY_WARNING);
            finding->weight = (double)(value - limit.value);
            *finding->why = '\0';
            SAY(finding->brief, "%s over the threshold", counters[counter].brief);
            SAY(finding->advice, "This is a total since the last clear. Watch whether it rises, "
                                 "and clear it with 'ibtop reset'.");
        }
        SAY_MORE(finding->why, "%s is %" PRIu64 ", over the threshold of %" PRIu64,
                 counters[counter].name, value, limit.value);
    }
}

static void judge(struct inquiry *inquiry, uint32_t port)
{
    const struct port_stats *stats = &inquiry->model->stats[port];
    if (!stats->errors_held.known) {
        uphold(inquiry, FINDING_OLD_ERRORS, port);
        uphold(inquiry, FINDING_COUNTER_FULL, port);
        uphold(inquiry, FINDING_THRESHOLD, port);
        return;
    }
    const struct count wait_limit = inquiry->rules->thresholds[XMIT_WAIT];
    if (stats->errors_held.value ||
        (wait_limit.known &&
         model_measure(inquiry->model, port, XMIT_WAIT).value.value > wait_limit.value)) {
        struct holding held[XMIT_WAIT + 1];
        for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
            const struct measure measure = model_measure(inquiry->model, port, counter);
            held[counter] = (struct holding){measure.value.value, measure.status == STATUS_FULL};
        }
        judge_old_errors(inquiry, port, held);
        judge_full(inquiry, port, held);
        judge_thresholds(inquiry, port, held);
    }
    inquiry->memory.items[port].was_read = true;
}

void detect_held_errors(struct inquiry *inquiry)
{
    const bool limits_wait = inquiry->rules->thresholds[XMIT_WAIT].known;
    for (uint32_t port = 0; port < inquiry->topology->ports.count; port++) {
        breathe_at(port);
        if (!limits_wait && !(inquiry->model->signs[port] & (SIGN_MAY_ERR | SIGN_HOLDS_ERRORS)))
            inquiry->memory.items[port].was_read = true;
        else if (model_shows(inquiry->model, port))
            judge(inquiry, port);
    }
}
