/* Who is at the other end of each queue pair. */
#include <arpa/inet.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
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

/* Between two plain processes of one host, the address says more. */
static bool name_rank(const struct host_model *host, struct qp_stats *stats)
{
    const struct qp_stats *peer = qp_peer_of(host, stats);
    const struct rank_stats *known = host_rank(host, stats->peer_rank);
    const struct rank *rank = known ? known->rank : NULL;
    const uint32_t place = rank ? rank->host : peer ? peer->pair->host : stats->pair->host;
    _Static_assert((int)PEER_SIZE >= (int)RANK_LABEL_SIZE, "a rank's label must fit");
    return (place != stats->pair->host || (rank && rank->number.known)) &&
           *rank_label(stats->peer_place, host->sample, place, rank);
}

void qp_name_peers(struct host_model *host, const struct topology *topology)
{
    uint32_t *by_lid = NULL;
    for (size_t i = 0; i < host->queue_pairs.count; i++) {
        struct qp_stats *stats = &host->queue_pairs.items[i];
        const uint16_t lid = stats->exact ? stats->exact->peer_lid : 0;
        stats->peer_port = lid ? find_peer_port(host, stats, topology, &by_lid) : NO_INDEX;
        stats->peer_place[0] = '\0';
        const struct qp_stats *peer = qp_peer_of(host, stats);
        if (stats->peer_port == NO_INDEX && peer && peer->local_port != NO_INDEX)
            stats->peer_port = host->ports.items[peer->local_port].fabric_port;
        if (name_rank(host, stats))
            continue;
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
