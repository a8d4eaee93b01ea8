/* Queue pairs added up for each rank. */
#include "ibtop/model/ranks.h"

#include <inttypes.h>

#include "ibtop/base/text.h"
#include "parts.h"

const struct rank_stats *host_rank(const struct host_model *host, uint32_t id)
{
    const uint32_t index = index_map_get(&host->rank_by_id, id);
    return index == NO_INDEX ? NULL : &host->ranks[index];
}

const struct rank_stats *rank_stats_of(const struct host_model *host, const struct qp_stats *stats)
{
    return stats->pair->rank ? &host->ranks[stats->pair->rank - 1] : NULL;
}

const struct qp_stats *qp_peer_of(const struct host_model *host, const struct qp_stats *stats)
{
    return stats->peer == NO_INDEX ? NULL : &host->queue_pairs.items[stats->peer];
}

uint32_t qp_fabric_port(const struct host_model *host, const struct qp_stats *stats)
{
    return stats->local_port == NO_INDEX ? NO_INDEX
                                         : host->ports.items[stats->local_port].fabric_port;
}

const char *rank_label(char label[RANK_LABEL_SIZE], const struct host_sample *sample, uint32_t host,
                       const struct rank *rank)
{
    text_format(label, RANK_LABEL_SIZE, "%s", host_sample_name(sample, host));
    if (rank && rank->number.known)
        text_append(label, RANK_LABEL_SIZE, "%srank %" PRIu64, *label ? " " : "",
                    rank->number.value);
    return label;
}

const char *activity_name(enum activity activity)
{
    static const char *const names[] = {"exited", "",       "working", "waiting",
                                        "idle",   "failed", "silent",  "stopped"};
    return names[activity];
}

static bool is_blocked(const struct qp_stats *stats)
{
    const nanoseconds since = stats->exact->blocked_since;
    return since && (stats->exact->first_failure || stats->pair->at - since >= HANG_TIME);
}

static void add_queue_pair(struct host_model *host, struct rank_stats *rank, uint32_t index)
{
    const struct qp_stats *all = host->queue_pairs.items, *stats = &all[index];
    qp_group_add(&rank->sums, stats);
    /* A stopped rank still receives writes, so only what it sends shows that it works. */
    const bool sent = stats->tx.least_packet_rate > 0;
    if (sent && !(stats->exact && stats->exact->outstanding))
        rank->worked_at = LARGER(rank->worked_at, stats->pair->at);
    if (!stats->exact)
        return;
    rank->worked_at = LARGER(rank->worked_at, stats->exact->worked_at);
    rank->is_tapped |= stats->exact->polls.known;
    rank->polled_at = LARGER(rank->polled_at, stats->exact->polled_at);
    if (is_blocked(stats) &&
        (rank->blocked == NO_INDEX ||
         stats->exact->blocked_since < all[rank->blocked].exact->blocked_since))
        rank->blocked = index;
}

static enum activity activity_of(const struct rank_stats *stats)
{
    static const enum activity of_state[] = {[RANK_STOPPED] = ACTIVITY_STOPPED,
                                             [RANK_EXITED] = ACTIVITY_EXITED,
                                             [RANK_FAILED] = ACTIVITY_FAILED,
                                             [RANK_SILENT] = ACTIVITY_SILENT};
    const struct rank *rank = stats->rank;
    if (rank->state != RANK_ALIVE)
        return of_state[rank->state];
    if (stats->blocked != NO_INDEX)
        return ACTIVITY_WAITING;
    if (stats->worked_at && rank->at - stats->worked_at < STALL_TIME)
        return ACTIVITY_WORKING;
    if (!stats->polled_at)
        return stats->is_tapped && rank->at - stats->seen_at >= STALL_TIME ? ACTIVITY_IDLE
                                                                           : ACTIVITY_UNKNOWN;
    return rank->at - stats->polled_at < STALL_TIME ? ACTIVITY_WAITING : ACTIVITY_IDLE;
}

static void list_ranks(struct host_model *host, const struct host_model *last)
{
    struct index_map old = {0};
    for (uint32_t i = 0; i < last->sample->ranks.count; i++)
        index_map_put(&old, rank_key(last->ranks[i].rank), i);
    host->last_rank_id = last->last_rank_id;
    host->ranks = allocate(host->sample->ranks.count, sizeof *host->ranks);
    for (uint32_t i = 0; i < host->sample->ranks.count; i++) {
        const struct rank *rank = &host->sample->ranks.items[i];
        const uint32_t index = index_map_get(&old, rank_key(rank));
        const struct rank_stats before =
            index == NO_INDEX || index_map_get(&host->rank_by_id, last->ranks[index].id) != NO_INDEX
                ? (struct rank_stats){++host->last_rank_id, .seen_at = rank->at}
                : last->ranks[index];
        host->ranks[i] = (struct rank_stats){before.id,
                                             rank,
                                             EMPTY_GROUP,
                                             .seen_at = before.seen_at,
                                             .worked_at = before.worked_at,
                                             .blocked = NO_INDEX,
                                             .hang = NO_INDEX};
        index_map_put(&host->rank_by_id, before.id, i);
    }
    index_map_free(&old);
}

void ranks_measure(struct host_model *host, const struct host_model *last)
{
    list_ranks(host, last);
    for (uint32_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        const struct qp_stats *peer = qp_peer_of(host, stats);
        if (stats->pair->rank)
            add_queue_pair(host, &host->ranks[stats->pair->rank - 1], i);
        if (peer && peer->pair->rank)
            stats->peer_rank = rank_stats_of(host, peer)->id;
    }
    for (size_t i = 0; i < host->sample->ranks.count; i++) {
        struct rank_stats *rank = &host->ranks[i];
        rank->activity = activity_of(rank);
        if (!rank->sums.members)
            rank->sums.tx = rank->sums.rx = UNKNOWN_FLOW;
    }
}
