#include "spreader.h"

#include <infiniband/mad.h>
#include <string.h>

#include "ibtop/base/random.h"

enum { MOST_TO_ONE_NODE = 2 };

static uint32_t id_of(void *umad)
{
    return (uint32_t)mad_get_field64(umad_get_mad(umad), 0, IB_MAD_TRID_F);
}

static uint64_t route_of(void *umad)
{
    uint8_t path[IB_SUBNET_PATH_HOPS_MAX];
    const uint32_t hops = mad_get_field(umad_get_mad(umad), 0, IB_DRSMP_HOPCNT_F);
    mad_get_array(umad_get_mad(umad), 0, IB_DRSMP_PATH_F, path);
    uint64_t hash = hops;
    for (uint32_t hop = 1; hop <= hops && hop < sizeof path; hop++)
        hash = scramble(hash << 8 | path[hop]);
    return hash;
}

void spreader_hold(struct spreader *spreader, int descriptor, int agent, const void *umad,
                   int timeout_ms, int retries)
{
    struct held_packet *packet = allocate(1, sizeof *packet);
    *packet = (struct held_packet){descriptor, agent, timeout_ms, retries};
    memcpy(packet->bytes, umad, umad_size() + MAD_BYTES);
    packet->route = route_of(packet->bytes);
    packet->id = id_of(packet->bytes);
    VECTOR_PUSH(&spreader->waiting, packet);
}

static bool has_room_for(const struct spreader *spreader, uint64_t route)
{
    unsigned same = 0;
    for (unsigned slot = 0; slot < spreader->window; slot++)
        same += spreader->flying[slot] && spreader->flying[slot]->route == route;
    return same < MOST_TO_ONE_NODE;
}

struct held_packet *spreader_release(struct spreader *spreader)
{
    unsigned slot = 0;
    while (slot < spreader->window && spreader->flying[slot])
        slot++;
    struct held_packet **waiting = spreader->waiting.items;
    for (size_t i = 0; slot < spreader->window && i < spreader->waiting.count; i++) {
        if ((i && waiting[i]->route == waiting[i - 1]->route) ||
            !has_room_for(spreader, waiting[i]->route))
            continue;
        spreader->flying[slot] = waiting[i];
        memmove(waiting + i, waiting + i + 1,
                (--spreader->waiting.count - i) * sizeof(struct held_packet *));
        return spreader->flying[slot];
    }
    return NULL;
}

void spreader_land(struct spreader *spreader, void *umad)
{
    const uint32_t id = id_of(umad);
    for (unsigned slot = 0; slot < spreader->window; slot++) {
        if (spreader->flying[slot] && spreader->flying[slot]->id == id) {
            free(spreader->flying[slot]);
            spreader->flying[slot] = NULL;
            return;
        }
    }
}

void spreader_free(struct spreader *spreader)
{
    for (size_t i = 0; i < spreader->waiting.count; i++)
        free(spreader->waiting.items[i]);
    for (unsigned slot = 0; slot < spreader->window; slot++)
        free(spreader->flying[slot]);
    free(spreader->waiting.items);
}
