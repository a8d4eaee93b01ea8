/* Who is at the other end of each queue pair, and the groups that queue pairs form. */
#include <arpa/inet.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "parts.h"

/* For each LID its last port that is up, from 1. Free it. */
static uint32_t *index_lids(const struct topology *topology)
{
    uint32_t *by_lid = allocate(UINT16_MAX + 1, sizeof *by_lid);
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (port_is_up(port_at(topology, port)))
            by_lid[port_at(topology, port)->lid] = port + 1;
    return by_lid;
}

/* A LID means something only on the subnet that the topology describes. */
static uint32_t find_peer_port(const struct host_model *host, const struct qp_stats *stats,
                               const struct topology *topology, uint32_t **by_lid)
{
    if (stats->local_port == NO_INDEX ||
        host->ports.items[stats->local_port].fabric_port == NO_INDEX)
        return NO_INDEX;
    if (!*by_lid)
        *by_lid = index_lids(topology);
    const uint32_t found = (*by_lid)[stats->exact->peer_lid];
    return found ? found - 1 : NO_INDEX;
}

static bool name_address(char place[PEER_SIZE], const uint8_t bytes[GID_BYTES])
{
    struct in6_addr address;
    memcpy(&address, bytes, sizeof address);
    if (IN6_IS_ADDR_UNSPECIFIED(&address))
        return false;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return inet_ntop(AF_INET, bytes + GID_BYTES - sizeof(struct in_addr), place, PEER_SIZE);
    return inet_ntop(AF_INET6, bytes, place, PEER_SIZE);
}

void qp_name_peers(struct host_model *host, const struct topology *topology)
{
    uint32_t *by_lid = NULL;
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        const uint16_t lid = stats->exact ? stats->exact->peer_lid : 0;
        stats->peer_port = lid ? find_peer_port(host, stats, topology, &by_lid) : NO_INDEX;
        stats->peer_place[0] = '\0';
        if (stats->peer_port != NO_INDEX)
            port_label(stats->peer_place, topology, stats->peer_port);
        else if (name_address(stats->peer_place, stats->pair->peer_address))
            continue;
        else if (lid)
            text_format(stats->peer_place, PEER_SIZE, "LID %u", lid);
        else if (stats->exact)
            name_address(stats->peer_place, stats->exact->peer_gid);
    }
    free(by_lid);
}

uint64_t qp_group_key(const struct qp_stats *stats, enum qp_grouping grouping)
{
    if (grouping == BY_PEER)
        return hash_text(stats->peer_place);
    return stats->pair->pid ? scramble(stats->pair->pid) : hash_text(stats->pair->command);
}

/* A queue pair that moved no packet moved no byte, whatever its source. */
static void add_member_flow(struct flow *sum, const struct flow *flow)
{
    bool idle = flow->packets.known && !flow->packets.value && !flow->bytes.known;
    flow_add(sum, idle ? &IDLE_FLOW : flow);
}

static void add_member(struct qp_group *group, const struct qp_stats *stats)
{
    group->members++;
    group->stalled += stats->condition == QP_STALLED;
    group->failed += stats->condition == QP_FAILED;
    group->status = worse_status(group->status, stats->status);
    add_member_flow(&group->tx, &stats->tx);
    add_member_flow(&group->rx, &stats->rx);
    count_accumulate(&group->failures, stats->failures);
}

static void regroup(struct host_model *host, enum qp_grouping grouping)
{
    qp_group_list *groups = &host->groups[grouping];
    struct index_map old_ids = {0};
    struct index_map places = {0};
    for (size_t i = 0; i < groups->count; i++)
        index_map_put(&old_ids, groups->items[i].key, groups->items[i].id);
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
            VECTOR_PUSH(groups, (struct qp_group){id, key, stats, .status = STATUS_UNSUPPORTED,
                                                  .tx = IDLE_FLOW, .rx = IDLE_FLOW});
        }
        add_member(&groups->items[index_map_get(&places, key)], stats);
    }
    index_map_free(&old_ids);
    index_map_free(&places);
}

void qp_regroup(struct host_model *host)
{
    index_map_free(&host->group_by_id);
    regroup(host, BY_PROCESS);
    regroup(host, BY_PEER);
}

const struct qp_group *host_group(const struct host_model *host, uint32_t id)
{
    uint32_t place = index_map_get(&host->group_by_id, id);
    return place == NO_INDEX ? NULL
                             : &host->groups[place % QP_GROUPINGS].items[place / QP_GROUPINGS];
}
