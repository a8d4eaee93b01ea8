#include "stats.h"

#include <math.h>

#include "ibtop/model/planes.h"
#include "port_counters.h"

/* Two answers are timed here and not in the agent, so a full link can seem a little more. */
#define CREDIBLE_SHARE 1.25

/* From NVIDIA's ibdiagnet manual. The specification's tick is of one lane; Quantum's is not. */
static const struct tick_model {
    uint16_t device_id;
    uint8_t tick;
    bool any_width;
} tick_models[] = {
    {0xc738, 31, false}, /* SwitchX */
    {0xcb20, 31, false}, /* Switch-IB */
    {0xcf08, 31, false}, /* Switch-IB 2 */
    {0xd2f0, 7, true},   /* Quantum */
    {0xd2f2, 7, true},   /* Quantum-2 */
    {0xd2f4, 7, true},   /* Quantum-3 */
};

static const struct tick_model *tick_model_of(const struct node *node)
{
    for (size_t i = 0; node->vendor_id == NVIDIA_VENDOR && i < COUNT_OF(tick_models); i++)
        if (tick_models[i].device_id == node->device_id)
            return &tick_models[i];
    return NULL;
}

/*
 * An adapter may count the whole cable's traffic on each plane. A switch's chip can only count its
 * own, so that end speaks for both.
 */
static bool is_counted_at_far_end(const struct topology *topology, uint32_t port)
{
    return port_at(topology, port)->plane && !is_switch_port(topology, port) &&
           mutual_peer(topology, port) != NO_INDEX;
}

/* Counters of traffic stand in pairs, of sent and received. */
static void find_counter(const struct model *model, uint32_t *port, enum counter *counter)
{
    if (*counter < XMIT_DATA || *counter >= CORE_COUNTERS ||
        !is_counted_at_far_end(model->topology, *port))
        return;
    *port = port_at(model->topology, *port)->peer;
    *counter = XMIT_DATA + ((*counter - XMIT_DATA) ^ 1);
}

/* Had it been asked in vain, it would no longer be paced. */
static enum status excuse(const struct model *model, uint32_t port, enum status status)
{
    return status == STATUS_STALE && model->facts[port].pacing &&
                   !model_has_read(model, port, ATTRIBUTE_EXTENDED) &&
                   !model_has_read(model, port, ATTRIBUTE_COUNTERS)
               ? STATUS_PACED
               : status;
}

struct measure model_measure(const struct model *model, uint32_t port, enum counter counter)
{
    find_counter(model, &port, &counter);
    struct measure measure =
        port_counters_measure(model->counters, port, counter, model->facts[port].unsupported);
    measure.status = excuse(model, port, measure.status);
    return measure;
}

bool model_has_read(const struct model *model, uint32_t port, enum attribute attribute)
{
    return port_counters_has_read(model->counters, port, attribute);
}

double model_tick_bytes(const struct model *model, uint32_t port)
{
    const struct port_facts *facts = &model->facts[port];
    const struct tick_model *device = tick_model_of(node_of_port(model->topology, port));
    const unsigned lanes =
        device && device->any_width ? 1 : port_at(model->topology, port)->rate.lanes;
    if (!lanes || (!facts->has_tick && !device))
        return NAN;
    return ((facts->has_tick ? facts->tick : device->tick) + 1.0) * lanes;
}

static struct pace pace_of(const struct model *model, uint32_t port, enum counter counter)
{
    find_counter(model, &port, &counter);
    struct pace pace =
        port_counters_pace(model->counters, port, counter, model->facts[port].unsupported);
    pace.status = excuse(model, port, pace.status);
    return pace;
}

/* Returns whether they are calm. */
static bool sum_errors(const struct model *model, uint32_t port, struct port_stats *stats)
{
    uint64_t held, since_start;
    if (port_counters_are_calm(model->counters, port, model->facts[port].unsupported, &held,
                               &since_start)) {
        stats->status = worse_status(stats->status, STATUS_OK);
        stats->errors = known_count(0);
        stats->errors_held = known_count(held);
        stats->errors_since_start = known_count(since_start);
        stats->error_rate = 0;
        return true;
    }
    double rate = 0;
    bool any_full = false;
    for (enum counter counter = 0; counter < ERROR_COUNTERS; counter++) {
        const struct measure measure = model_measure(model, port, counter);
        stats->status = worse_status(stats->status, measure.status);
        count_accumulate(&stats->errors, measure.delta);
        count_accumulate(&stats->errors_held, measure.value);
        count_accumulate(&stats->errors_since_start, measure.since_start);
        any_full |= measure.status == STATUS_FULL;
        if (measure.delta.value)
            rate += (double)measure.delta.value / measure.seconds;
    }
    stats->errors_hidden = any_full && !stats->errors.value;
    stats->errors.known &= !stats->errors_hidden;
    stats->errors_since_start.known &= !any_full || stats->errors_since_start.value;
    stats->error_rate = stats->errors.known ? rate : NAN;
    return false;
}

static void rate_traffic(const struct model *model, uint32_t port, struct port_stats *stats)
{
    const struct pace sent = pace_of(model, port, XMIT_DATA);
    const struct pace received = pace_of(model, port, RCV_DATA);
    const double capacity = link_gbps(port_at(model->topology, port)->rate);
    stats->status = worse_status(stats->status, worse_status(sent.status, received.status));
    stats->seconds = sent.seconds;
    stats->tx_gbps = sent.per_second * BYTES_PER_WORD * 8 / 1e9;
    stats->rx_gbps = received.per_second * BYTES_PER_WORD * 8 / 1e9;
    stats->tx_share = stats->tx_gbps / capacity;
    stats->rx_share = stats->rx_gbps / capacity;
}

static void rate_wait(const struct model *model, uint32_t port, struct port_stats *stats)
{
    const struct pace wait = pace_of(model, port, XMIT_WAIT);
    const double capacity = link_gbps(port_at(model->topology, port)->rate);
    stats->status = worse_status(stats->status, wait.status);
    stats->wait_rate = wait.per_second;
    /* No wait is no loss, whatever a tick is worth. */
    stats->lost_gbps =
        stats->wait_rate == 0 ? 0 : stats->wait_rate * model_tick_bytes(model, port) * 8 / 1e9;
    stats->wait_share = stats->lost_gbps / capacity;
    if (stats->wait_share > CREDIBLE_SHARE) {
        stats->lost_gbps = stats->wait_share = NAN; /* the tick cannot be what it was taken for */
    } else if (stats->wait_share > 1) {
        stats->wait_share = 1;
        stats->lost_gbps = capacity;
    }
}

static bool has_answered(const struct model *model, uint32_t port)
{
    return model_has_read(model, port, ATTRIBUTE_EXTENDED) ||
           model_has_read(model, port, ATTRIBUTE_COUNTERS) ||
           (model_reads(model, port) && model->stats[port].status == STATUS_UNSUPPORTED);
}

static bool is_quiet(const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    return stats->status == STATUS_OK && !(stats->wait_rate > 0) && !stats->errors.value &&
           !stats->errors_since_start.value && port_is_up(port_at(model->topology, port));
}

void stats_update(struct model *model, uint32_t port)
{
    static const struct port_stats unknown = {
        STATUS_UNSUPPORTED, .seconds = NAN, NAN, NAN, NAN, NAN, .error_rate = NAN, NAN, NAN, NAN};
    struct port_stats *stats = &model->stats[port];
    bool calm = false;
    *stats = unknown;
    if (model_reads(model, port)) {
        calm = sum_errors(model, port, stats);
        rate_traffic(model, port, stats);
        rate_wait(model, port, stats);
    }
    model->signs[port] =
        (uint8_t)((has_answered(model, port) ? SIGN_ANSWERED : 0) |
                  (port_counters_moved(model->counters, port) ? SIGN_EVENTS : 0) |
                  (calm ? 0 : SIGN_MAY_ERR) | (stats->errors_held.value ? SIGN_HOLDS_ERRORS : 0) |
                  (stats->wait_rate == 0 ? 0 : SIGN_MAY_WAIT) |
                  (is_quiet(model, port) ? SIGN_QUIET : 0));
}

/* Among the chips that the totals count. */
static bool is_first_of_box(const struct model *model, uint32_t node)
{
    FOR_EACH_CHIP (chip, model->topology, node) {
        if (chip == node)
            break;
        FOR_EACH_PORT (port, model->topology, chip)
            if (model_shows(model, port) && port_is_up(port_at(model->topology, port)))
                return false;
    }
    return true;
}

static void add_traffic(struct fabric_totals *totals, double gbps)
{
    if (!isnan(gbps))
        totals->traffic_gbps = (isnan(totals->traffic_gbps) ? 0 : totals->traffic_gbps) + gbps;
}

void stats_add(struct running_totals *running, const struct model *model, uint32_t port)
{
    const struct port *at = port_at(model->topology, port);
    struct fabric_totals *totals = &running->totals;
    if (model->facts[port].pacing && (!totals->paced_nodes || running->last_paced != at->node)) {
        running->last_paced = at->node;
        if (!totals->paced_nodes++)
            totals->first_paced_port = port;
    }
    if (!model_shows(model, port) || !port_is_up(at))
        return;
    const struct port_stats *stats = &model->stats[port];
    const enum node_kind kind = node_at(model->topology, at->node)->kind;
    if (!totals->ports || running->last_node != at->node) {
        running->last_node = at->node;
        const bool is_new = is_first_of_box(model, at->node);
        totals->nodes += is_new;
        totals->switches += is_new && kind == NODE_SWITCH;
        totals->adapters += kind == NODE_ADAPTER;
    }
    totals->ports++;
    totals->ports_read += stats->status < STATUS_STALE;
    totals->ports_waiting += stats->wait_rate > 0;
    totals->ports_with_errors += stats->errors.value > 0;
    if (kind == NODE_ADAPTER)
        add_traffic(totals, stats->tx_gbps);
    if (kind == NODE_ADAPTER && stats->status == STATUS_PACED && isnan(stats->tx_gbps))
        VECTOR_PUSH(&running->paced, port);
}

struct fabric_totals stats_finish(struct running_totals *running, const struct model *model)
{
    for (size_t i = 0; i < running->paced.count; i++) {
        const uint32_t peer = mutual_peer(model->topology, running->paced.items[i]);
        if (peer != NO_INDEX)
            add_traffic(&running->totals, model->stats[peer].rx_gbps);
    }
    free(running->paced.items);
    return running->totals;
}
