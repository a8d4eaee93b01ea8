#include "ibtop/table/tiers.h"

#include <math.h>

#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/structure.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/table/zero.h"

static bool is_box(const struct topology *topology, uint32_t node)
{
    return is_switch(topology, node) && box_of(topology, node) == node;
}

static void list_switches(const struct scene *scene, row_list *rows)
{
    const struct topology *topology = scene->model->topology;
    uint32_t top = 0;
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        top = LARGER(top, place_of(topology, node)->tier);
    for (uint32_t tier = top + 1; tier-- > 0;)
        for (size_t i = 0; i < topology->nodes.count; i++) {
            const uint32_t node = scene->model->order->nodes[BY_LABEL][i];
            if (place_of(topology, node)->tier == tier && is_box(topology, node))
                VECTOR_PUSH(rows, (struct row){node, tier});
        }
}

static void list_tiers(const struct scene *scene, row_list *rows)
{
    row_list switches = {0};
    list_switches(scene, &switches);
    for (size_t i = 0; i < switches.count; i++)
        if (!i || switches.items[i].part != switches.items[i - 1].part)
            VECTOR_PUSH(rows, (struct row){switches.items[i].part, 0});
    free(switches.items);
}

/* A switch's links to its own chips and engines carry nothing between tiers. */
static bool is_outer_link(const struct topology *topology, uint32_t port)
{
    const struct port *at = port_at(topology, port);
    return port_is_up(at) && at->peer != NO_INDEX &&
           node_of_port(topology, at->peer)->kind != NODE_AGGREGATION &&
           !link_is_in_box(topology, port);
}

struct tier tier_figures(const struct model *model, uint32_t number)
{
    const struct topology *topology = model->topology;
    const struct place *places = topology_structure(topology)->places;
    struct tier tier = {.highest_load = NAN};
    double carried = 0, offered = 0;
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        if (places[node].tier != number || !is_switch(topology, node))
            continue;
        tier.switches += is_box(topology, node);
        FOR_EACH_PORT (port, topology, node) {
            if (!is_outer_link(topology, port))
                continue;
            const struct port *at = port_at(topology, port);
            const struct port_stats *stats = &model->stats[port];
            const uint32_t far_tier = places[port_at(topology, at->peer)->node].tier;
            const double gbps = link_gbps(at->rate);
            tier.up_gbps += far_tier > number ? gbps : 0;
            tier.down_gbps += far_tier < number ? gbps : 0;
            if (isnan(stats->tx_share + stats->rx_share))
                continue;
            carried += stats->tx_gbps + stats->rx_gbps;
            offered += 2 * gbps;
            tier.highest_load = fmax(tier.highest_load, fmax(stats->tx_share, stats->rx_share));
        }
    }
    if (!number)
        tier.up_gbps = tier.down_gbps = NAN;
    tier.oversubscription = tier.up_gbps > 0 ? tier.down_gbps / tier.up_gbps : NAN;
    tier.mean_load = offered > 0 ? carried / offered : NAN;
    return tier;
}

enum tier_fact { NUMBER, SWITCHES, UP, DOWN, OVERSUBSCRIPTION, MEAN_LOAD, HIGHEST_LOAD };

static void fill_tier(const struct scene *scene, struct row row, int fact, struct cell *cell)
{
    const struct tier tier = tier_figures(scene->model, row.subject);
    const double reals[] = {[UP] = tier.up_gbps,
                            tier.down_gbps,
                            tier.oversubscription,
                            tier.mean_load,
                            tier.highest_load};
    if (fact == SWITCHES)
        cell_integer(cell, tier.switches);
    else if (fact != NUMBER)
        cell_real(cell, reals[fact]);
    else if (row.subject)
        cell_integer(cell, row.subject);
}

static const struct column tier_columns[] = {
    {"tier", "TIER", "1 for leaves, 2 above them, and so on; empty where no host shows it",
     fill_tier, NUMBER, UNIT_ID, true, 1, 4},
    {"switches", "SWITCHES", "its switches; an XDR box is one", fill_tier, SWITCHES, UNIT_COUNT,
     true, 1, 8},
    {"up_gbps", "UP Gb/s", "the capacity of its working links to higher tiers", fill_tier, UP,
     UNIT_GBPS, true, 1, 8},
    {"down_gbps", "DOWN Gb/s", "the same to lower tiers and hosts", fill_tier, DOWN, UNIT_GBPS,
     true, 1, 9},
    {"oversubscription", "DOWN:UP", "the one over the other; empty at the top", fill_tier,
     OVERSUBSCRIPTION, UNIT_TENTHS, true, 1, 7},
    {"mean_load", "MEAN", "traffic both ways over capacity, on the ports that answered", fill_tier,
     MEAN_LOAD, UNIT_SHARE, true, 1, 4},
    {"highest_load", "HIGHEST", "the same for the busiest direction of any of them", fill_tier,
     HIGHEST_LOAD, UNIT_SHARE, true, 1, 7},
};

const struct view tiers_view = {
    .name = "tiers",
    .meaning = "a tier of switches",
    COLUMNS(tier_columns),
    .list = list_tiers,
};

static double port_figure(const struct scene *scene, uint32_t port, enum switch_figure figure)
{
    const struct port_stats *stats = &scene->model->stats[port];
    if (figure == SWITCH_LOAD)
        return fmax(stats->tx_share, stats->rx_share);
    if (figure == SWITCH_WAIT)
        return stats->wait_share;
    const struct count errors = errors_since_zero(scene, port);
    return errors.known && (errors.value || stats->status != STATUS_STALE) ? (double)errors.value
                                                                           : NAN;
}

void cell_switch_figure(struct cell *cell, const struct scene *scene, uint32_t box,
                        enum switch_figure figure)
{
    const struct topology *topology = scene->model->topology;
    double all = NAN;
    bool lacks_some = false;
    FOR_EACH_CHIP (chip, topology, box)
        FOR_EACH_PORT (port, topology, chip) {
            const bool is_up = port_is_up(port_at(topology, port));
            const double value =
                model_reads(scene->model, port) ? port_figure(scene, port, figure) : NAN;
            if (isnan(value))
                lacks_some |= is_up && is_outer_link(topology, port);
            else
                all = figure == SWITCH_ERRORS ? fmax(all, 0) + value : fmax(all, value);
        }
    cell_real(cell, lacks_some && all == 0 ? NAN : all);
    cell->at_least = lacks_some && all > 0;
}

const struct finding *finding_of_switch(const struct scene *scene, uint32_t box)
{
    const struct finding *worst = NULL;
    FOR_EACH_CHIP (chip, scene->model->topology, box) {
        const struct finding *finding = diagnosis_of_node(scene->diagnosis, chip);
        if (finding_health(finding) > finding_health(worst))
            worst = finding;
    }
    return worst;
}

static enum health switch_health(const struct scene *scene, struct row row)
{
    const struct model *model = scene->model;
    const struct finding *finding = finding_of_switch(scene, row.subject);
    if (finding)
        return finding_health(finding);
    FOR_EACH_CHIP (chip, model->topology, row.subject)
        FOR_EACH_PORT (port, model->topology, chip)
            if (!(model->signs[port] & SIGN_ANSWERED) && is_outer_link(model->topology, port))
                return HEALTH_UNKNOWN;
    return HEALTH_FINE;
}

static bool switch_is_nonzero(const struct scene *scene, struct row row)
{
    return switch_health(scene, row) != HEALTH_FINE;
}

static void fill_label(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)unused;
    char label[NAME_SIZE];
    cell_text(cell, box_label(label, scene->model->topology, row.subject));
}

static void fill_own_tier(const struct scene *scene, struct row row, int unused, struct cell *cell)
{
    (void)scene, (void)unused;
    cell_count(cell, (struct count){.known = row.part > 0, .value = row.part});
}

static void fill_switch(const struct scene *scene, struct row row, int figure, struct cell *cell)
{
    cell_switch_figure(cell, scene, row.subject, (enum switch_figure)figure);
}

static const struct column switch_columns[] = {
    {"label", "SWITCH", "its name in short", fill_label, 0, UNIT_TEXT, true, 1},
    {"tier", "TIER", "1 for a leaf, 2 above it, and so on", fill_own_tier, 0, UNIT_ID, true, 1},
    {"load", "LOAD", "the share of its rate that the busiest port sent or received", fill_switch,
     SWITCH_LOAD, UNIT_SHARE, true, 1},
    {"wait_share", "WAIT", "the share of time that its worst port waited", fill_switch, SWITCH_WAIT,
     UNIT_SHARE, true, 1},
    {"errors_new", "NEW", "errors since ibtop started, or the display was zeroed", fill_switch,
     SWITCH_ERRORS, UNIT_COUNT, true, 1},
};

const struct view switches_view = {
    .name = "switches",
    .meaning = "a switch",
    COLUMNS(switch_columns),
    .list = list_switches,
    .health = switch_health,
    .is_nonzero = switch_is_nonzero,
};
