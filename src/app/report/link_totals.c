#include "link_totals.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/quality.h"

enum { MOST_ROWS = 5, LINE_SIZE = 256 };

/* A cable has declined at ten times the raw bit errors, or with 2 dB less light. */
#define BER_FACTOR 10.0
#define LIGHT_FACTOR 1.58

/* Indices hold only within one run of a recording. */
static void adopt(struct link_totals *totals, const struct topology *topology)
{
    topology_release(totals->topology);
    totals->topology = topology_hold(topology);
    totals->place_of_port.count = 0;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const struct port *at = port_at(topology, port);
        const uint64_t key = scramble(node_at(topology, at->node)->guid) + at->number;
        if (at->cabled && index_map_get(&totals->by_place, key) == NO_INDEX) {
            index_map_put(&totals->by_place, key, (uint32_t)totals->ports.count);
            VECTOR_PUSH(&totals->ports, (struct link_total){0});
        }
        VECTOR_PUSH(&totals->place_of_port, index_map_get(&totals->by_place, key));
        if (!at->cabled)
            continue;
        struct link_total *total = &totals->ports.items[totals->place_of_port.items[port]];
        port_label(total->label, topology, port);
        total->leads_cable = at->peer > port;
        if (at->peer != NO_INDEX)
            port_label(total->peer, topology, at->peer);
    }
}

static void follow(struct drift *drift, double value)
{
    if (value > 0)
        *drift = (struct drift){drift->first > 0 ? drift->first : value, value};
}

/* A link that drops counts errors at both ends, whatever its cable is like. */
static uint64_t cable_errors(const struct model *model, uint32_t port)
{
    if (!model->stats[port].errors.value || model_measure(model, port, LINK_DOWNED).delta.value)
        return 0;
    return model_measure(model, port, SYMBOL_ERRORS).delta.value +
           model_measure(model, port, RCV_ERRORS).delta.value +
           model_measure(model, port, LINK_RECOVERIES).delta.value +
           model_measure(model, port, LINK_INTEGRITY_ERRORS).delta.value;
}

static void add_port(struct link_total *total, const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    if (!isnan(stats->tx_gbps)) {
        total->seconds += stats->seconds;
        total->gigabits += stats->tx_gbps * stats->seconds;
        total->peak_gbps = LARGER(total->peak_gbps, stats->tx_gbps);
    }
    if (!isnan(stats->wait_rate)) {
        const double seconds = to_seconds(model->interval);
        total->wait_seconds += seconds;
        total->ticks += stats->wait_rate * seconds;
        total->waited += isnan(stats->wait_share) ? 0 : stats->wait_share * seconds;
        total->peak_wait = fmax(total->peak_wait, stats->wait_share);
    }
    total->errors += cable_errors(model, port);
    follow(&total->gbps, link_gbps(port_at(model->topology, port)->rate));
    const struct port_quality *quality = quality_of(model, port);
    if (quality->state != QUALITY_READ)
        return;
    const struct ber ber = quality_ber(quality, BER_RAW);
    const unsigned lane = dimmest_lane(quality->module.rx);
    follow(&total->raw_ber, ber.is_bound && total->raw_ber.first > 0
                                ? fmin(ber.value, total->raw_ber.first)
                                : ber.value);
    follow(&total->light, lane < QUALITY_LANES ? quality->module.rx[lane] : 0);
}

void link_totals_add(struct link_totals *totals, const struct model *model, const bool *chosen)
{
    if (totals->topology != model->topology)
        adopt(totals, model->topology);
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (model_reads(model, port) && port_is_up(port_at(model->topology, port)) &&
            (!chosen || chosen[port]))
            add_port(&totals->ports.items[totals->place_of_port.items[port]], model, port);
}

/* Returns a weight, which is 0 for a port that does not belong in the list, and words its line. */
typedef double link_judge(const struct link_total *total, char line[LINE_SIZE]);

static double judge_traffic(const struct link_total *total, char line[LINE_SIZE])
{
    const double mean = total->gigabits / total->seconds;
    text_format(line, LINE_SIZE, "%.1f Gb/s on average, %.0f%% of its rate; peak %.1f", mean,
                100 * mean / total->gbps.last, total->peak_gbps);
    return mean >= 0.05 ? total->gigabits : 0;
}

/* Ticks differ in length, so ports whose share is not known come after the others. */
static double judge_wait(const struct link_total *total, char line[LINE_SIZE])
{
    if (total->waited > 0) {
        text_format(line, LINE_SIZE, "waited %.3g%% of the time; peak %.3g%%",
                    100 * total->waited / total->wait_seconds, 100 * total->peak_wait);
        return 1 + total->waited;
    }
    text_format(line, LINE_SIZE, "waited %.0f ticks, of a length that is not known", total->ticks);
    return total->ticks / (total->ticks + 1e9);
}

static double judge_decline(const struct link_total *total, char line[LINE_SIZE])
{
    const struct drift gbps = total->gbps, ber = total->raw_ber, light = total->light;
    double weight = 0;
    *line = '\0';
    if (total->leads_cable && gbps.last < gbps.first) {
        text_append(line, LINE_SIZE, "from %.0f to %.0f Gb/s", gbps.first, gbps.last);
        weight += 100;
    }
    if (total->errors) {
        text_append(line, LINE_SIZE, "%s%" PRIu64 " error%s", *line ? "; " : "", total->errors,
                    plural(total->errors));
        weight += log10(10 * (double)total->errors);
    }
    if (ber.last > BER_FACTOR * ber.first) {
        text_append(line, LINE_SIZE, "%sraw BER from %.1e to %.1e", *line ? "; " : "", ber.first,
                    ber.last);
        weight += log10(ber.last / ber.first);
    }
    if (light.first > LIGHT_FACTOR * light.last) {
        text_append(line, LINE_SIZE, "%slight from %.1f to %.1f dBm", *line ? "; " : "",
                    to_dbm(light.first), to_dbm(light.last));
        weight += light.first / light.last;
    }
    return weight;
}

struct ranked {
    double weight;
    const struct link_total *total;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->weight > b->weight || a->weight < b->weight)
        return a->weight > b->weight ? -1 : 1;
    return text_compare_natural(a->total->label, b->total->label);
}

/* Returns how many it left out. */
static size_t print_list(const struct link_totals *totals, const char *title, const char *arrow,
                         link_judge *judge)
{
    VECTOR(struct ranked) list = {0};
    char line[LINE_SIZE], ends[MOST_ROWS][2 * PORT_LABEL_SIZE + 8];
    for (size_t i = 0; i < totals->ports.count; i++) {
        const struct ranked entry = {judge(&totals->ports.items[i], line), &totals->ports.items[i]};
        if (entry.weight > 0)
            VECTOR_PUSH(&list, entry);
    }
    printf("\n%s%s\n", title, list.count ? "" : ": none seen");
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, compare_ranked);
    const size_t shown = SMALLER(list.count, MOST_ROWS);
    int width = 0;
    for (size_t i = 0; i < shown; i++) {
        const struct link_total *total = list.items[i].total;
        text_format(ends[i], sizeof ends[i], "%s %s %s", total->label, arrow,
                    *total->peer ? total->peer : "?");
        width = LARGER(width, text_width(ends[i]));
    }
    for (size_t i = 0; i < shown; i++) {
        judge(list.items[i].total, line);
        printf("  %s%*s  %s\n", ends[i], width - text_width(ends[i]), "", line);
    }
    free(list.items);
    return list.count - shown;
}

void link_totals_print(const struct link_totals *totals)
{
    print_list(totals, "Busiest links", "->", judge_traffic);
    print_list(totals, "Most congested links", "->", judge_wait);
    const size_t more = print_list(totals, "Cables that declined", "<-", judge_decline);
    if (more)
        printf("  and %zu more\n", more);
}

void link_totals_free(struct link_totals *totals)
{
    free(totals->ports.items);
    free(totals->place_of_port.items);
    index_map_free(&totals->by_place);
    topology_release(totals->topology);
}
