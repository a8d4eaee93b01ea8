#include "ibtop/base/random.h"
#include "parts.h"

const struct host_model *host_model_create(bool keeps_history)
{
    struct host_model *host = allocate(1, sizeof *host);
    host->sample = host_sample_create();
    host->keeps_history = keeps_history;
    return host;
}

const struct host_model *host_model_hold(const struct host_model *host)
{
    holders_add(&host->holders);
    return host;
}

void host_model_release(const struct host_model *shared)
{
    if (!shared || !holders_remove(&shared->holders))
        return;
    struct host_model *host = without_const(shared);
    for (size_t i = 0; i < host->ports.count; i++)
        free(host->ports.items[i].counters.items);
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        free(host->queue_pairs.items[i].counters.items);
    for (size_t i = 0; i < QP_GROUPINGS; i++)
        free(host->groups[i].items);
    free(host->ranks);
    free(host->hangs);
    index_map_free(&host->rank_by_id);
    free(host->ports.items);
    free(host->queue_pairs.items);
    free(host->free_slots.items);
    history_free(&host->port_history);
    history_free(&host->qp_history);
    index_map_free(&host->port_by_place);
    index_map_free(&host->qp_by_id);
    index_map_free(&host->group_by_id);
    host_sample_release(host->sample);
    free(host);
}

static uint64_t port_key(const struct local_port *port)
{
    return place_key(port->host, port->device, port->number);
}

static uint32_t find_fabric_port(const struct local_port *port, const struct topology *topology)
{
    uint32_t node = topology_find_node(topology, port->node_guid);
    if (node == NO_INDEX || port->layer == LAYER_ETHERNET)
        return NO_INDEX;
    uint32_t found = topology_port_of(topology, node, port->number);
    return found != NO_INDEX && port_at(topology, found)->cabled ? found : NO_INDEX;
}

/* `port` is NULL for one that is no longer there. */
static void advance_port(struct local_stats *stats, const struct host_sample *sample,
                         const struct local_port *port, bool starts_span)
{
    const bool is_old = port && sample->is_merged && stats->present && port->at == stats->port.at;
    stats->seconds =
        port && stats->present && !is_old ? to_seconds(port->at - stats->port.at) : NAN;
    stats->present = port != NULL;
    stats->port.state = 0;
    if (port)
        stats->port = *port;
    stats->counters =
        counter_stats_next(&stats->counters, sample, port ? port->counters : (struct run){0});
    if (is_old)
        counter_stats_mark_stale(&stats->counters);
    counter_stats_time(&stats->counters, stats->seconds);
    counter_stats_symptoms(&stats->counters, stats->symptoms);

    const struct counter_traffic traffic = counter_stats_traffic(&stats->counters);
    const double link = stats->port.mbps ? stats->port.mbps / 1e3 : NAN;
    const unsigned mtu = largest_payload(&stats->port);
    stats->status = port && !is_old ? traffic.status : STATUS_STALE;
    stats->tx = flow_over(traffic.tx_seconds, traffic.tx_packets, traffic.tx_bytes, mtu);
    stats->rx = flow_over(traffic.rx_seconds, traffic.rx_packets, traffic.rx_bytes, mtu);
    stats->tx_share = stats->tx.gbps / link;
    stats->rx_share = stats->rx.gbps / link;
    port_extend_span(stats, &traffic, starts_span);
}

static void apply_ports(struct host_model *host, const struct host_model *last,
                        const struct topology *topology)
{
    const struct host_sample *sample = host->sample;
    VECTOR_COPY(&host->ports, &last->ports);
    const struct local_port **readings =
        allocate(host->ports.count + sample->ports.count, sizeof(const struct local_port *));
    struct index_map *places = &host->port_by_place;
    for (uint32_t i = 0; i < host->ports.count; i++)
        index_map_put(places, port_key(&host->ports.items[i].port), i);
    for (size_t i = 0; i < sample->ports.count; i++) {
        const struct local_port *port = &sample->ports.items[i];
        if (index_map_get(places, port_key(port)) == NO_INDEX) {
            index_map_put(places, port_key(port), (uint32_t)host->ports.count);
            VECTOR_PUSH(&host->ports, (struct local_stats){.port = *port});
        }
        readings[index_map_get(places, port_key(port))] = port;
    }
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *stats = &host->ports.items[i];
        advance_port(stats, sample, readings[i], !last->sample->repeats_queue_pairs);
        stats->fabric_port = find_fabric_port(&stats->port, topology);
    }
    free((void *)readings);
}

/* The last sample's queue pairs, while their successors are being found. */
struct predecessors {
    const struct host_model *last;
    bool *taken;
    struct index_map by_place;
};

/* Every port has its own queue pairs 0 and 1. */
static uint64_t place_of(const struct queue_pair *pair)
{
    return place_key(pair->host, pair->device, pair->qpn) +
           (pair->type <= QP_GSI ? scramble(pair->port) : 0);
}

/* A destroyed queue pair and the heir to its number may both be in one sample. */
static uint64_t exact_place(const struct qp_stats *stats)
{
    return place_of(stats->pair) + scramble(~stats->exact->serial);
}

static bool may_be_equal(struct count left, struct count right)
{
    return !left.known || !right.known || left.value == right.value;
}

static bool is_same_queue_pair(const struct qp_stats *old, const struct qp_stats *now)
{
    if (old->exact && now->exact && old->exact->source == SOURCE_TAP)
        return old->exact->serial == now->exact->serial;
    return !old->pair->ended && old->pair->type == now->pair->type &&
           (old->pair->pid == now->pair->pid || !now->pair->pid) &&
           may_be_equal(old->pair->domain, now->pair->domain);
}

/* NO_INDEX for a new queue pair. */
static uint32_t find_predecessor(const struct predecessors *old, const struct qp_stats *now)
{
    uint32_t index = now->exact ? index_map_get(&old->by_place, exact_place(now)) : NO_INDEX;
    if (index == NO_INDEX)
        index = index_map_get(&old->by_place, place_of(now->pair));
    const bool continues = index != NO_INDEX && !old->taken[index] &&
                           is_same_queue_pair(&old->last->queue_pairs.items[index], now);
    return continues ? index : NO_INDEX;
}

static uint32_t take_slot(struct host_model *host)
{
    return host->free_slots.count ? host->free_slots.items[--host->free_slots.count]
                                  : host->slots++;
}

static void measure_queue_pair(const struct qp_step *given)
{
    struct qp_step step = *given;
    const nanoseconds span = step.before ? step.now->pair->at - step.before->pair->at : 0;
    if (step.sample->is_merged && step.before && span <= 0) {
        qp_mark_stale(&step);
        return;
    }
    struct local_stats without_span;
    if (step.port && !port_spans(step.sample, step.port, to_seconds(span))) {
        without_span = *step.port;
        without_span.span = (struct port_span){0};
        step.port = &without_span;
    }
    qp_measure(&step);
    qp_judge(&step);
}

static struct qp_stats advance_queue_pair(struct host_model *host, const struct queue_pair *pair,
                                          struct predecessors *old)
{
    const struct host_model *last = old->last;
    struct qp_stats now = {.pair = pair, .exact = exact_figures_of(host->sample, pair)};
    struct qp_step step = {last->sample, host->sample, .now = &now};
    const uint32_t before = find_predecessor(old, &now);
    if (before != NO_INDEX) {
        step.before = &last->queue_pairs.items[before];
        now = *step.before;
        now.pair = pair;
        now.exact = exact_figures_of(host->sample, pair);
        old->taken[before] = true;
    } else {
        now.id = ++host->last_id;
        now.slot = take_slot(host);
        now.first_sample = last->samples;
        step.born_since = last->samples && (host->sample->is_merged ? pair->listed_before != 0
                                                                    : !last->sample->qp_problem[0]);
    }
    now.local_port =
        index_map_get(&host->port_by_place, place_key(pair->host, pair->device, pair->port));
    step.port = now.local_port == NO_INDEX ? NULL : &host->ports.items[now.local_port];
    measure_queue_pair(&step);
    now.tx_was_bound |= !now.tx.bytes.known && now.tx.gbps_max > 0;
    now.rx_was_bound |= !now.rx.bytes.known && now.rx.gbps_max > 0;
    return now;
}

static void apply_queue_pairs(struct host_model *host, const struct host_model *last)
{
    const struct host_sample *sample = host->sample;
    struct predecessors old = {last, allocate(last->queue_pairs.count, sizeof *old.taken)};
    for (uint32_t i = 0; i < last->queue_pairs.count; i++) {
        const struct qp_stats *stats = &last->queue_pairs.items[i];
        index_map_put(&old.by_place, place_of(stats->pair), i);
        if (stats->exact)
            index_map_put(&old.by_place, exact_place(stats), i);
    }
    VECTOR_COPY(&host->free_slots, &last->free_slots);
    VECTOR_RESERVE(&host->queue_pairs, sample->queue_pairs.count);
    for (uint32_t i = 0; i < sample->queue_pairs.count; i++) {
        VECTOR_PUSH(&host->queue_pairs,
                    advance_queue_pair(host, &sample->queue_pairs.items[i], &old));
        index_map_put(&host->qp_by_id, host->queue_pairs.items[i].id, i);
    }
    for (size_t i = 0; i < last->queue_pairs.count; i++)
        if (!old.taken[i])
            VECTOR_PUSH(&host->free_slots, last->queue_pairs.items[i].slot);
    free(old.taken);
    index_map_free(&old.by_place);
}

/* A replay may start at a sample that repeats, and a damaged one may only claim to. */
static bool repeats_last(const struct host_sample *sample, const struct host_sample *last)
{
    bool same = sample->repeats_queue_pairs && sample->queue_pairs.count == last->queue_pairs.count;
    for (size_t i = 0; same && i < sample->queue_pairs.count; i++) {
        const struct queue_pair *pair = &sample->queue_pairs.items[i],
                                *old = &last->queue_pairs.items[i];
        same = pair->exact.count == old->exact.count && pair->counters.count == old->counters.count;
    }
    return same;
}

static void keep_queue_pairs(struct host_model *host, const struct host_model *last)
{
    const struct host_sample *sample = host->sample;
    VECTOR_COPY(&host->free_slots, &last->free_slots);
    VECTOR_COPY(&host->queue_pairs, &last->queue_pairs);
    for (uint32_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        stats->pair = &sample->queue_pairs.items[i];
        stats->exact = exact_figures_of(sample, stats->pair);
        VECTOR_COPY(&stats->counters, &last->queue_pairs.items[i].counters);
        for (size_t k = 0; k < stats->counters.count; k++)
            stats->counters.items[k].counter =
                &sample->counters.items[stats->pair->counters.first + k];
        index_map_put(&host->qp_by_id, stats->id, i);
    }
}

static void store_point(struct history *history, size_t subject, const struct flow *tx,
                        const struct flow *rx, double wait_rate, double error_rate)
{
    const double values[SERIES_COUNT] = {
        [SERIES_TX_GBPS] = tx->bytes.known ? tx->gbps : tx->gbps_max,
        [SERIES_RX_GBPS] = rx->bytes.known ? rx->gbps : rx->gbps_max,
        [SERIES_WAIT_RATE] = wait_rate,
        [SERIES_ERROR_RATE] = error_rate,
    };
    history_store(history, subject, values);
}

static void extend_history(struct host_model *host, const struct host_model *last)
{
    history_extend(&host->port_history, &last->port_history, host->ports.count);
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_stats *port = &host->ports.items[i];
        store_point(&host->port_history, i, &port->tx, &port->rx,
                    count_rate(port->symptoms[SYMPTOM_WAIT].delta, port->seconds),
                    count_rate(port->symptoms[SYMPTOM_ERRORS].delta, port->seconds));
    }
    history_extend(&host->qp_history, &last->qp_history, host->slots);
    for (size_t i = 0; i < host->free_slots.count; i++)
        store_point(&host->qp_history, host->free_slots.items[i], &UNKNOWN_FLOW, &UNKNOWN_FLOW, NAN,
                    NAN);
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        const struct qp_stats *stats = &host->queue_pairs.items[i];
        store_point(&host->qp_history, stats->slot, &stats->tx, &stats->rx, NAN,
                    count_rate(stats->failures, stats->seconds));
    }
}

const struct host_model *host_model_next(const struct host_model *last,
                                         const struct host_sample *sample,
                                         const struct topology *topology)
{
    struct host_model *host = allocate(1, sizeof *host);
    host_sample_hold(sample);
    *host = (struct host_model){.sample = sample,
                                .samples = last->samples + 1,
                                .keeps_history = last->keeps_history,
                                .slots = last->slots,
                                .last_id = last->last_id};
    apply_ports(host, last, topology);
    if (repeats_last(sample, last->sample)) {
        keep_queue_pairs(host, last);
    } else {
        apply_queue_pairs(host, last);
        ports_share_out(host);
    }
    qp_pair_ends(host);
    ranks_measure(host, last);
    qp_name_peers(host, topology);
    hangs_find(host);
    qp_regroup(host, last);
    if (host->keeps_history && last->samples)
        extend_history(host, last);
    return host;
}

void host_model_advance(const struct host_model **host, const struct host_sample *sample,
                        const struct topology *topology)
{
    const struct host_model *last = *host;
    *host = host_model_next(last, sample, topology);
    host_model_release(last);
}

const struct qp_stats *host_queue_pair(const struct host_model *host, uint32_t id)
{
    uint32_t index = index_map_get(&host->qp_by_id, id);
    return index == NO_INDEX ? NULL : &host->queue_pairs.items[index];
}

double qp_history_value(const struct host_model *host, const struct qp_stats *stats,
                        enum series series, size_t age)
{
    /* Before that, the slot was another queue pair's. */
    if (age >= host->samples - stats->first_sample)
        return NAN;
    return history_value(&host->qp_history, stats->slot, series, age);
}
