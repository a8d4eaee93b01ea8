/* Finds the other end of each connection. Numbers repeat from one adapter to the next. */
#include <string.h>

#include "ibtop/base/random.h"
#include "parts.h"

#define AMBIGUOUS (NO_INDEX - 1)

/* What two ends must agree on, beside their numbers. */
enum { BY_ADDRESS = 1, BY_JOB = 2 };

/* An address is 0 if it is not known. */
struct end {
    uint64_t job, address, peer_address;
    uint32_t index, qpn, peer_qpn;
};

typedef VECTOR(struct end) end_list;

static uint64_t address_of(uint16_t lid, const uint8_t gid[GID_BYTES])
{
    uint64_t halves[2];
    memcpy(halves, gid, sizeof halves);
    return lid || !(halves[0] | halves[1]) ? lid : scramble(halves[0]) + halves[1];
}

static struct end end_of(const struct host_model *host, uint32_t index)
{
    static const struct exact_figures untapped;
    const struct qp_stats *stats = &host->queue_pairs.items[index];
    const struct exact_figures *exact = stats->exact ? stats->exact : &untapped;
    const struct rank *rank = rank_of_pair(host->sample, stats->pair);
    const uint16_t lid =
        stats->local_port == NO_INDEX ? 0 : host->ports.items[stats->local_port].port.lid;
    return (struct end){rank && *rank->job ? hash_text(rank->job) : 0,
                        address_of(lid, exact->own_gid),
                        address_of(exact->peer_lid, exact->peer_gid),
                        index,
                        stats->pair->qpn,
                        (uint32_t)stats->pair->remote_qpn.value};
}

static uint64_t key_of(const struct end *end, unsigned rule, bool of_peer)
{
    const uint64_t numbers = of_peer ? (uint64_t)end->peer_qpn << 32 | end->qpn
                                     : (uint64_t)end->qpn << 32 | end->peer_qpn;
    const uint64_t address = of_peer ? end->peer_address : end->address;
    return scramble(scramble(numbers) + (rule & BY_ADDRESS ? address : 0)) +
           (rule & BY_JOB ? end->job : 0);
}

/* Another job's recording may hold the same addresses and numbers, but only as ended. */
static bool takes_part(const struct host_model *host, const struct end *end, unsigned rule)
{
    if (!(rule & BY_ADDRESS))
        return end->job;
    return end->address && end->peer_address &&
           (rule & BY_JOB || !host->queue_pairs.items[end->index].pair->ended);
}

static bool may_lead_to(const struct end *from, const struct end *to)
{
    return !from->peer_address || !to->address || from->peer_address == to->address;
}

/* Two queue pairs of one host often mirror each other's numbers, and yet lead to other hosts. */
static bool are_ends(const struct host_model *host, const struct end *a, const struct end *b,
                     unsigned rule)
{
    const struct qp_stats *all = host->queue_pairs.items;
    return a != b && may_lead_to(a, b) && may_lead_to(b, a) &&
           (rule & BY_ADDRESS || all[a->index].pair->host != all[b->index].pair->host);
}

/* Takes those that it pairs off the list. */
static void pair_by(struct host_model *host, end_list *ends, unsigned rule)
{
    struct index_map by_key = {0};
    for (uint32_t i = 0; i < ends->count; i++) {
        const uint64_t key = key_of(&ends->items[i], rule, false);
        if (takes_part(host, &ends->items[i], rule))
            index_map_put(&by_key, key, index_map_get(&by_key, key) == NO_INDEX ? i : AMBIGUOUS);
    }
    for (uint32_t i = 0; i < ends->count; i++) {
        const struct end *end = &ends->items[i];
        const uint32_t other = index_map_get(&by_key, key_of(end, rule, true));
        if (other < AMBIGUOUS && index_map_get(&by_key, key_of(end, rule, false)) == i &&
            are_ends(host, end, &ends->items[other], rule))
            host->queue_pairs.items[end->index].peer = ends->items[other].index;
    }
    index_map_free(&by_key);
    size_t kept = 0;
    for (size_t i = 0; i < ends->count; i++)
        if (host->queue_pairs.items[ends->items[i].index].peer == NO_INDEX)
            ends->items[kept++] = ends->items[i];
    ends->count = kept;
}

void qp_pair_ends(struct host_model *host)
{
    end_list ends = {0};
    for (uint32_t i = 0; i < host->queue_pairs.count; i++) {
        const struct queue_pair *pair = host->queue_pairs.items[i].pair;
        host->queue_pairs.items[i].peer = NO_INDEX;
        if (pair->remote_qpn.value && (pair->type == QP_RC || pair->type == QP_UC))
            VECTOR_PUSH(&ends, end_of(host, i));
    }
    pair_by(host, &ends, BY_ADDRESS | BY_JOB);
    pair_by(host, &ends, BY_ADDRESS);
    pair_by(host, &ends, BY_JOB);
    free(ends.items);
}
