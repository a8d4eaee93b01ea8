/* The groups that queue pairs form, by process and by peer. */
#include "ibtop/base/random.h"
#include "parts.h"

uint64_t qp_group_key(const struct qp_stats *stats, enum qp_grouping grouping)
{
    if (grouping == BY_PEER)
        return hash_text(stats->peer_place);
    const struct queue_pair *pair = stats->pair;
    return (pair->pid ? scramble(pair->pid) : hash_text(pair->command)) + pair->host;
}

/* A queue pair that moved no packet moved no byte, whatever its source. */
static void add_member_flow(struct flow *sum, const struct flow *flow)
{
    bool idle = flow->packets.known && !flow->packets.value && !flow->bytes.known;
    flow_add(sum, idle ? &IDLE_FLOW : flow);
}

void qp_group_add(struct qp_group *group, const struct qp_stats *stats)
{
    group->members++;
    group->stalled += stats->condition == QP_STALLED;
    group->failed += stats->condition == QP_FAILED;
    group->status = worse_status(group->status, stats->status);
    add_member_flow(&group->tx, &stats->tx);
    add_member_flow(&group->rx, &stats->rx);
    count_accumulate(&group->failures, stats->failures);
}

static void regroup(struct host_model *host, const qp_group_list *old, enum qp_grouping grouping)
{
    qp_group_list *groups = &host->groups[grouping];
    struct index_map old_ids = {0};
    struct index_map places = {0};
    for (size_t i = 0; i < old->count; i++)
        index_map_put(&old_ids, old->items[i].key, old->items[i].id);
    groups->count = 0;

    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        const struct qp_stats *stats = &host->queue_pairs.items[i];
        const uint64_t key = qp_group_key(stats, grouping);
        if (index_map_get(&places, key) == NO_INDEX) {
            uint32_t id = index_map_get(&old_ids, key);
            id = id == NO_INDEX ? ++host->last_id : id;
            index_map_put(&places, key, (uint32_t)groups->count);
            index_map_put(&host->group_by_id, id,
                          (uint32_t)groups->count * QP_GROUPINGS + grouping);
            struct qp_group group = EMPTY_GROUP;
            group.id = id;
            group.key = key;
            group.first = stats;
            VECTOR_PUSH(groups, group);
        }
        qp_group_add(&groups->items[index_map_get(&places, key)], stats);
    }
    index_map_free(&old_ids);
    index_map_free(&places);
}

void qp_regroup(struct host_model *host, const struct host_model *last)
{
    index_map_free(&host->group_by_id);
    for (enum qp_grouping grouping = 0; grouping < QP_GROUPINGS; grouping++)
        regroup(host, &last->groups[grouping], grouping);
}

const struct qp_group *host_group(const struct host_model *host, uint32_t id)
{
    uint32_t place = index_map_get(&host->group_by_id, id);
    return place == NO_INDEX ? NULL
                             : &host->groups[place % QP_GROUPINGS].items[place / QP_GROUPINGS];
}
