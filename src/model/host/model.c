#include <string.h>

#include "ibtop/base/random.h"
#include "parts.h"

struct host_model *host_model_create(bool keeps_history)
{
    struct host_model *host = allocate(1, sizeof *host);
    host->sample = host_sample_create();
    host->keeps_history = keeps_history;
    return host;
}

void host_model_free(struct host_model *host)
{
    if (!host)
        return;
    for (size_t i = 0; i < host->ports.count; i++)
        free(host->ports.items[i].counters.items);
    for (size_t i = 0; i < host->queue_pairs.count; i++)
        free(host->queue_pairs.items[i].counters.items);
    for (size_t i = 0; i < QP_GROUPINGS; i++)
        free(host->groups[i].items);
    free(host->ports.items);
    free(host->queue_pairs.items);
    free(host->free_slots.items);
    history_free(&host->port_history);
    history_free(&host->qp_history);
    index_map_free(&host->qp_by_id);
    index_map_free(&host->group_by_id);
    host_sample_release(host->sample);
    free(host);
}

static uint32_t find_port(const struct host_model *host, const char *device, uint32_t number)
{
    for (uint32_t i = 0; i < host->ports.count; i++) {
        const struct local_port *port = &host->ports.items[i].port;
        if (port->number == number && strcmp(port->device, device) == 0)
            return i;
    }
    return NO_INDEX;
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
                         const struct local_port *port)
{
    stats->seconds = port && stats->present ? to_seconds(port->at - stats->port.at) : NAN;
    stats->present = port != NULL;
    stats->port.state = 0;
    if (port)
        stats->port = *port;
    counter_stats_advance(&stats->counters, sample, port ? port->counters : (struct run){0});
    counter_stats_symptoms(&stats->counters, stats->symptoms);

    const struct counter_traffic traffic = counter_stats_traffic(&stats->counters);
    const double link = stats->port.mbps ? stats->port.mbps / 1e3 : NAN;
    const unsigned mtu = largest_payload(&stats->port);
    stats->status = port ? traffic.status : STATUS_STALE;
    stats->tx = flow_over(stats->seconds, traffic.tx_packets, traffic.tx_bytes, mtu);
    stats->rx = flow_over(stats->seconds, traffic.rx_packets, traffic.rx_bytes, mtu);
    stats->tx_share = stats->tx.gbps / link;
    stats->rx_share = stats->rx.gbps / link;
}

static void apply_ports(struct host_model *host, const struct host_sample *sample,
                        const struct topology *topology)
{
    const struct local_port **readings =
        allocate(host->ports.count + sample->ports.count, sizeof(const struct local_port *));
    for (size_t i = 0; i < sample->ports.count; i++) {
        const struct local_port *port = &sample->ports.items[i];
        if (find_port(host, port->device, port->number) == NO_INDEX)
            VECTOR_PUSH(&host->ports, (struct local_stats){.port = *port});
        readings[find_port(host, port->device, port->number)] = port;
    }
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *stats = &host->ports.items[i];
        advance_port(stats, sample, readings[i]);
        stats->fabric_port = find_fabric_port(&stats->port, topology);
    }
    free((void *)readings);
}

/* The last sample's queue pairs, while their successors are being found. */
struct predecessors {
    struct qp_stats *items; /* an id of 0 marks one that has been taken */
    size_t count;
    struct index_map by_place;
};

/* Every port has its own queue pairs 0 and 1. */
static uint64_t place_of(const struct queue_pair *pair)
{
    return device_key(pair->device, pair->qpn) + (pair->type <= QP_GSI ? scramble(pair->port) : 0);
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

static struct qp_stats *find_predecessor(const struct predecessors *old, const struct qp_stats *now)
{
    uint32_t index = now->exact ? index_map_get(&old->by_place, exact_place(now)) : NO_INDEX;
    if (index == NO_INDEX)
        index = index_map_get(&old->by_place, place_of(now->pair));
    return index == NO_INDEX || !old->items[index].id ? NULL : &old->items[index];
}

static uint32_t take_slot(struct host_model *host)
{
    return host->free_slots.count ? host->free_slots.items[--host->free_slots.count]
                                  : host->slots++;
}

static struct qp_stats advance_queue_pair(struct host_model *host, const struct host_sample *sample,
                                          const struct queue_pair *pair, struct predecessors *old)
{
    struct qp_stats now = {.pair = pair, .exact = exact_figures_of(sample, pair)};
    struct qp_step step = {host->sample, sample, .now = &now};
    struct qp_stats *before = find_predecessor(old, &now);
    if (before && is_same_queue_pair(before, &now)) {
        step.before = before;
        now = *before;
        now.pair = pair;
        now.exact = exact_figures_of(sample, pair);
        before->id = 0;
    } else {
        now.id = ++host->last_id;
        now.slot = take_slot(host);
        now.first_sample = host->samples;
        step.born_since = host->samples && !host->sample->qp_problem[0];
    }
    now.local_port = find_port(host, pair->device, pair->port);
    step.port = now.local_port == NO_INDEX ? NULL : &host->ports.items[now.local_port];
    qp_measure(&step);
    qp_judge(&step);
    now.tx_was_bound |= !now.tx.bytes.known && now.tx.gbps_max > 0;
    now.rx_was_bound |= !now.rx.bytes.known && now.rx.gbps_max > 0;
    return now;
}

static void apply_queue_pairs(struct host_model *host, const struct host_sample *sample)
{
    struct predecessors old = {host->queue_pairs.items, host->queue_pairs.count};
    for (uint32_t i = 0; i < old.count; i++) {
        const struct qp_stats *stats = &old.items[i];
        index_map_put(&old.by_place, place_of(stats->pair), i);
        if (stats->exact)
            index_map_put(&old.by_place, exact_place(stats), i);
    }
    memset(&host->queue_pairs, 0, sizeof host->queue_pairs);
    index_map_free(&host->qp_by_id);
    VECTOR_RESERVE(&host->queue_pairs, sample->queue_pairs.count);
    for (uint32_t i = 0; i < sample->queue_pairs.count; i++) {
        VECTOR_PUSH(&host->queue_pairs,
                    advance_queue_pair(host, sample, &sample->queue_pairs.items[i], &old));
        index_map_put(&host->qp_by_id, host->queue_pairs.items[i].id, i);
    }
    for (size_t i = 0; i < old.count; i++) {
        if (old.items[i].id) {
            free(old.items[i].counters.items);
            VECTOR_PUSH(&host->free_slots, old.items[i].slot);
        }
    }
    free(old.items);
    index_map_free(&old.by_place);
}

/* The port and its queue pairs are read at different moments, so a part may exceed the whole. */
static struct count rest_of(struct count whole, uint64_t part)
{
    return (struct count){whole.value - SMALLER(whole.value, part), whole.known};
}

/* What a queue pair is known to have moved is attributed. If only packets are known, bytes are not.
 */
static void attribute(struct flow *rest, const struct flow *flow)
{
    rest->packets = rest_of(rest->packets, flow->packets.value);
    rest->bytes = rest_of(rest->bytes, flow->bytes.value);
    if (!flow->bytes.known && flow->least_packet_rate > 0)
        rest->bytes = (struct count){0};
    if (!flow->packets.known && (flow->least_packet_rate > 0 || flow->bytes.value))
        rest->packets = (struct count){0};
}

static void finish_rest(struct flow *rest, const struct flow *whole, const struct local_stats *port)
{
    *rest = flow_over(port->seconds, rest->packets, rest->bytes, largest_payload(&port->port));
    if (rest->gbps_max > whole->gbps)
        rest->gbps_max = whole->gbps;
}

static void share_out_ports(struct host_model *host)
{
    uint64_t *accounted = allocate(host->ports.count, sizeof *accounted);
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *port = &host->ports.items[i];
        port->queue_pairs = 0;
        port->unattributed_tx = port->tx;
        port->unattributed_rx = port->rx;
    }
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        const struct qp_stats *stats = &host->queue_pairs.items[i];
        if (stats->local_port != NO_INDEX)
            accounted[stats->local_port] += stats->tx.packets.value + stats->rx.packets.value;
    }
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        if (stats->local_port == NO_INDEX) {
            qp_doubt_wraps(stats, NULL, 0);
        } else {
            struct local_stats *port = &host->ports.items[stats->local_port];
            qp_doubt_wraps(stats, port, accounted[stats->local_port]);
            port->queue_pairs += !stats->pair->ended;
            attribute(&port->unattributed_tx, &stats->tx);
            attribute(&port->unattributed_rx, &stats->rx);
        }
        count_accumulate(&stats->tx_packets_since_zero, stats->tx.packets);
        count_accumulate(&stats->rx_packets_since_zero, stats->rx.packets);
    }
    for (size_t i = 0; i < host->ports.count; i++) {
        struct local_stats *port = &host->ports.items[i];
        finish_rest(&port->unattributed_tx, &port->tx, port);
        finish_rest(&port->unattributed_rx, &port->rx, port);
    }
    free(accounted);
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

static void extend_history(struct host_model *host)
{
    history_begin(&host->port_history, host->ports.count);
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_stats *port = &host->ports.items[i];
        store_point(&host->port_history, i, &port->tx, &port->rx,
                    count_rate(port->symptoms[SYMPTOM_WAIT].delta, port->seconds),
                    count_rate(port->symptoms[SYMPTOM_ERRORS].delta, port->seconds));
    }
    history_begin(&host->qp_history, host->slots);
    for (size_t i = 0; i < host->free_slots.count; i++)
        store_point(&host->qp_history, host->free_slots.items[i], &UNKNOWN_FLOW, &UNKNOWN_FLOW, NAN,
                    NAN);
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        const struct qp_stats *stats = &host->queue_pairs.items[i];
        store_point(&host->qp_history, stats->slot, &stats->tx, &stats->rx, NAN,
                    count_rate(stats->failures, stats->seconds));
    }
}

void host_model_apply(struct host_model *host, const struct host_sample *sample,
                      const struct topology *topology)
{
    apply_ports(host, sample, topology);
    apply_queue_pairs(host, sample);
    share_out_ports(host);
    qp_name_peers(host, topology);
    qp_regroup(host);
    if (host->keeps_history && host->samples)
        extend_history(host);
    host_sample_hold(sample);
    host_sample_release(host->sample);
    host->sample = sample;
    host->samples++;
}

static void zero_counters(counter_stats_list *list, struct symptom_stats symptoms[SYMPTOM_COUNT])
{
    for (size_t i = 0; i < list->count; i++)
        list->items[i].since_zero.value = 0;
    for (size_t i = 0; i < SYMPTOM_COUNT; i++)
        symptoms[i].since_zero.value = 0;
}

void host_model_zero(struct host_model *host)
{
    for (size_t i = 0; i < host->ports.count; i++)
        zero_counters(&host->ports.items[i].counters, host->ports.items[i].symptoms);
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        zero_counters(&stats->counters, stats->symptoms);
        stats->tx_packets_since_zero.value = stats->rx_packets_since_zero.value = 0;
    }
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
