/* What the counters hold, as against how they move: old errors, full counters and thresholds. */
#include <inttypes.h>

#include "detection.h"
#include "ibtop/base/archive.h"
#include "ibtop/base/text.h"

static const struct finding_type threshold_finding = {
    .name = "threshold",
    .follows_cable = true,
    .rank = 130,
    .severity = SEVERITY_WARNING,
    .spares_traffic = true,
};

static const struct finding_type counter_full_finding = {
    .name = "counter-full",
    .follows_cable = true,
    .rank = 140,
    .severity = SEVERITY_WARNING,
    .spares_traffic = true,
};

static const struct finding_type old_errors_finding = {
    .name = "old-errors",
    .follows_cable = true,
    .rank = 150,
    .severity = SEVERITY_NOTE,
};

struct port_state {
    bool was_read;
};

static struct port_state *state_of(const struct detection *detection, uint32_t port)
{
    return (struct port_state *)detection->own->ports + port;
}

struct holding {
    uint64_t value; /* 0 when unknown */
    uint64_t risen; /* since the start, which rotation may have cut from a recording */
    bool full;
};

/* Multicast, the subnet manager's sweeps and bad cables upstream raise these at a sound port. */
static bool is_routine(enum counter counter)
{
    return counter == RCV_RELAY_ERRORS || counter == RCV_REMOTE_ERRORS || counter == VL15_DROPPED ||
           counter == QP1_DROPPED;
}

static uint64_t old_count(const struct holding *held, enum counter counter)
{
    const uint64_t value = held[counter].value - SMALLER(held[counter].risen, held[counter].value);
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

static void report_old_errors(struct detection *detection, uint32_t port,
                              const struct holding *held)
{
    struct finding *finding = report_port(detection, &old_errors_finding, port);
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
static void judge_old_errors(struct detection *detection, uint32_t port, const struct holding *held)
{
    if (!state_of(detection, port)->was_read) {
        if (old_total(held) >= detection->limits->old_errors)
            report_old_errors(detection, port, held);
        return;
    }
    const struct finding *earlier = open_findings_find(detection, &old_errors_finding, port);
    if (earlier && old_total(held) >= earlier->weight &&
        !open_findings_find(detection, &bad_cable_finding, cable_of(detection->topology, port)))
        report_port(detection, &old_errors_finding, port);
}

static void judge_full(struct detection *detection, uint32_t port, const struct holding *held)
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
    struct finding *finding = report_port_as(detection, &counter_full_finding, port, severity);
    finding->weight = count;
    SAY(finding->brief, "%u error counter%s full", count, count == 1 ? " is" : "s are");
    SAY(finding->why, "full, so new errors cannot be seen: %s", names);
    if (held[RCV_REMOTE_ERRORS].full && count == 1)
        SAY_MORE(finding->why, ", which counts packets that another cable damaged");
    SAY(finding->advice, "Clear the port's counters with 'ibtop reset', or run with --clear-full.");
}

static void judge_thresholds(struct detection *detection, uint32_t port, const struct holding *held)
{
    struct finding *finding = NULL;
    for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
        const struct count limit = detection->rules->thresholds[counter];
        const uint64_t value = held[counter].value;
        if (!limit.known || value <= limit.value)
            continue;
        if (finding) {
            SAY_MORE(finding->why, "; ");
        } else {
            finding = report_port(detection, &threshold_finding, port);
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

static void judge(struct detection *detection, uint32_t port)
{
    const struct port_stats *stats = &detection->model->stats[port];
    if (!stats->errors_held.known) {
        uphold(detection, &old_errors_finding, port);
        uphold(detection, &counter_full_finding, port);
        uphold(detection, &threshold_finding, port);
        return;
    }
    const struct count wait_limit = detection->rules->thresholds[XMIT_WAIT];
    if (stats->errors_held.value ||
        (wait_limit.known &&
         model_measure(detection->model, port, XMIT_WAIT).value.value > wait_limit.value)) {
        struct holding held[XMIT_WAIT + 1];
        for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
            const struct measure measure = model_measure(detection->model, port, counter);
            held[counter] = (struct holding){measure.value.value, measure.since_start.value,
                                             measure.status == STATUS_FULL};
        }
        judge_old_errors(detection, port, held);
        judge_full(detection, port, held);
        judge_thresholds(detection, port, held);
    }
    state_of(detection, port)->was_read = true;
}

static void detect_held_errors(struct detection *detection)
{
    const bool limits_wait = detection->rules->thresholds[XMIT_WAIT].known;
    for (uint32_t port = 0; port < detection->topology->ports.count; port++) {
        if (!limits_wait && !(detection->model->signs[port] & (SIGN_MAY_ERR | SIGN_HOLDS_ERRORS)))
            state_of(detection, port)->was_read = true;
        else if (model_reads(detection->model, port))
            judge(detection, port);
    }
}

static void archive_totals(struct detection *detection, struct archive *archive)
{
    struct port_state *ports = detection->own->ports;
    archive_fixed_table(archive, "totals", detection->topology->ports.count);
    ARCHIVE_FLAG(archive, "was_read", ports, was_read);
}

const struct detector held_error_detector = {
    .detect = detect_held_errors,
    .runs = ON_FABRIC | ON_GUESS | ON_HOST,
    .reports = FINDING_TYPES(&threshold_finding, &counter_full_finding, &old_errors_finding),
    .port_state_size = sizeof(struct port_state),
    .archive = archive_totals,
};
