#include <inttypes.h>

#include "ibtop/base/text.h"
#include "ibtop/table/fabric_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/table/zero.h"

enum span { IN_INTERVAL, SINCE_ZERO, HELD };

/* The optional counters that tell an error counter's kinds apart: from `first`, up to `end`. */
struct details {
    enum counter first, end;
};

static struct details details_of(enum counter counter)
{
    if (counter == RCV_ERRORS)
        return (struct details){RCV_PHYSICAL_ERRORS, INACTIVE_DISCARDS};
    if (counter == XMIT_DISCARDS)
        return (struct details){INACTIVE_DISCARDS, OP_RCV_PACKETS};
    return (struct details){COUNTER_COUNT, COUNTER_COUNT};
}

/* 0 for what is not known. */
static uint64_t amount_in(const struct scene *scene, uint32_t port, enum counter counter,
                          enum span span)
{
    if (span == SINCE_ZERO)
        return counter_since_zero(scene, port, counter).value;
    const struct measure measure = model_measure(scene->model, port, counter);
    return span == IN_INTERVAL ? measure.at_least.value : measure.value.value;
}

static bool has_errors(const struct scene *scene, struct row row)
{
    const struct port_stats *stats = &scene->model->stats[row.subject];
    return stats->errors.value || stats->errors_held.value ||
           errors_since_zero(scene, row.subject).value;
}

/* "SymbolErrorCounter=5 LinkDownedCounter>=2" */
static void fill_kinds(const struct scene *scene, struct row row, int span, struct cell *cell)
{
    if (!has_errors(scene, row))
        return;
    char text[CELL_TEXT_SIZE] = "";
    for (enum counter counter = 0; counter < OP_RCV_PACKETS; counter++) {
        const struct measure measure = model_measure(scene->model, row.subject, counter);
        const uint64_t amount = amount_in(scene, row.subject, counter, (enum span)span);
        if (amount && counters[counter].group == GROUP_ERRORS)
            text_append(text, sizeof text, "%s%s%s%" PRIu64, *text ? " " : "",
                        counters[counter].name,
                        span == IN_INTERVAL && !measure.delta.known ? ">=" : "=", amount);
    }
    cell_text(cell, text);
}

/* Details are not read in every sweep, so their counts would not add up: name the kinds alone. */
static bool append_details(char *text, size_t size, const struct scene *scene, uint32_t port,
                           struct details details, enum span span)
{
    bool any = false;
    for (enum counter counter = details.first; counter < details.end; counter++) {
        if (amount_in(scene, port, counter, span)) {
            text_append(text, size, "%s%s", any ? ", " : " (", counters[counter].brief);
            any = true;
        }
    }
    text_append(text, size, "%s", any ? ")" : "");
    return any;
}

/* "symbol errors +5, receive errors +3 (malformed packets)": the new ones, or else the old. */
static void fill_words(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    if (!has_errors(scene, row))
        return;
    const struct model *model = scene->model;
    const enum span span = errors_since_zero(scene, row.subject).value ? SINCE_ZERO : HELD;
    const char *opening = span == HELD ? "old: " : "";
    char text[CELL_TEXT_SIZE] = "";
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++) {
        const struct measure measure = model_measure(model, row.subject, counter);
        const uint64_t amount = amount_in(scene, row.subject, counter, span);
        if (!amount)
            continue;
        text_append(text, sizeof text, "%s%s %s%" PRIu64 "%s", *text ? ", " : opening,
                    counters[counter].brief, span == HELD ? "" : "+", amount,
                    measure.status == STATUS_FULL ? " or more" : "");
        if (!append_details(text, sizeof text, scene, row.subject, details_of(counter), span))
            append_details(text, sizeof text, scene, row.subject, details_of(counter), HELD);
    }
    cell_text(cell, text);
}

static double errors_badness(const struct scene *scene, struct row row)
{
    const struct own_errors own = own_errors_of(scene, row.subject);
    if (own.in_interval)
        return 3 + graded((double)own.in_interval);
    if (own.since_zero)
        return 2 + graded((double)own.since_zero);
    if (own.held)
        return 1 + graded((double)own.held);
    return graded((double)scene->model->stats[row.subject].errors_held.value);
}

/* clang-format off */
#define COUNTER_COLUMNS(name, title, counter, perfquery_name, priority) \
    {name, "+" title, perfquery_name " in the interval", fill_delta, counter, UNIT_COUNT, \
     false, 0, 8}, \
    {name "_total", title, perfquery_name " as the hardware holds it", fill_value, counter, \
     UNIT_COUNT, false, priority, 7}
/* clang-format on */

static const struct column columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "PORT"),
    PEER_COLUMNS(fill_port, rank_port, "PEER", true, 2),
    {"errors", "ERRORS", "errors in the interval", fill_figure, FIGURE_ERRORS, UNIT_COUNT, true, 0,
     6},
    {"error_rate", "ERR/s", "errors a second", fill_figure, FIGURE_ERROR_RATE, UNIT_COUNT, false, 1,
     5},
    {"errors_new", "NEW", "errors since ibtop started, or the display was zeroed", fill_figure,
     FIGURE_ERRORS_SINCE_ZERO, UNIT_COUNT, false, 1, 6},
    {"errors_total", "HELD", "errors that the hardware holds", fill_figure, FIGURE_ERRORS_HELD,
     UNIT_COUNT, true, 1, 6},
    COUNTER_COLUMNS("symbol", "SYMBOL", SYMBOL_ERRORS, "SymbolErrorCounter", 4),
    COUNTER_COLUMNS("recoveries", "RECOVER", LINK_RECOVERIES, "LinkErrorRecoveryCounter", 0),
    COUNTER_COLUMNS("downed", "DOWNED", LINK_DOWNED, "LinkDownedCounter", 5),
    COUNTER_COLUMNS("rcv", "RECEIVE", RCV_ERRORS, "PortRcvErrors", 4),
    COUNTER_COLUMNS("remote", "REMOTE", RCV_REMOTE_ERRORS, "PortRcvRemotePhysicalErrors", 0),
    COUNTER_COLUMNS("relay", "RELAY", RCV_RELAY_ERRORS, "PortRcvSwitchRelayErrors", 0),
    COUNTER_COLUMNS("discards", "DISCARD", XMIT_DISCARDS, "PortXmitDiscards", 5),
    COUNTER_COLUMNS("xmit_constraint", "TX PKEY", XMIT_CONSTRAINT_ERRORS,
                    "PortXmitConstraintErrors", 0),
    COUNTER_COLUMNS("rcv_constraint", "RX PKEY", RCV_CONSTRAINT_ERRORS, "PortRcvConstraintErrors",
                    0),
    COUNTER_COLUMNS("integrity", "INTEGR", LINK_INTEGRITY_ERRORS, "LocalLinkIntegrityErrors", 0),
    COUNTER_COLUMNS("overruns", "OVERRUN", BUFFER_OVERRUNS, "ExcessiveBufferOverrunErrors", 0),
    COUNTER_COLUMNS("vl15_dropped", "VL15", VL15_DROPPED, "VL15Dropped", 0),
    COUNTER_COLUMNS("qp1_dropped", "QP1", QP1_DROPPED, "QP1Dropped", 0),
    STATUS_COLUMN(fill_figure, FIGURE_STATUS, 3),
    {"kinds", "ROSE", "the counters that rose, details included, as NAME=COUNT", fill_kinds,
     IN_INTERVAL, UNIT_TEXT, true, 0, 24, true},
    {"kinds_total", "HOLDS", "the counters that are not zero, as NAME=COUNT", fill_kinds, HELD,
     UNIT_TEXT, true, 0, 24, true},
    {"what", "WHAT", "the new errors in words, or failing that the old ones", fill_words, 0,
     UNIT_TEXT, false, 1, 22, true},
};

const struct view errors_view = {
    .name = "errors",
    .meaning = "a port, with its errors by kind",
    COLUMNS(columns),
    .list = list_ports,
    .badness = errors_badness,
    .health = port_row_health,
    .is_nonzero = has_errors,
    .port_of = subject_as_port,
    .attributes = BIT(ATTRIBUTE_RCV_DETAILS) | BIT(ATTRIBUTE_DISCARD_DETAILS),
};
