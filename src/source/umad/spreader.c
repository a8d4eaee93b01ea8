#include "spreader.h"

#include <dlfcn.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/random.h"
#include "ibtop/source/transport.h"

enum { MOST_TO_ONE_NODE = 2, EXIT_BROKE_OFF = 2 };

struct held_packet {
    int descriptor, agent, timeout_ms, retries;
    uint64_t route; /* a hash of its directed route */
    uint32_t id;
    _Alignas(ib_user_mad_t) uint8_t bytes[sizeof(ib_user_mad_t) + MAD_BYTES];
};

static struct {
    unsigned window; /* 0 until it is started */
    nanoseconds pause_between;
    bool (*on_packet)(void);
    VECTOR(struct held_packet *) waiting;
    struct held_packet *flying[SPREADER_WINDOW];
} spreader;

static pthread_once_t found = PTHREAD_ONCE_INIT;
static __typeof__(umad_send) *library_send;
static __typeof__(umad_recv) *library_recv;

static void find_library(void)
{
    *(void **)&library_send = dlsym(RTLD_NEXT, "umad_send");
    *(void **)&library_recv = dlsym(RTLD_NEXT, "umad_recv");
}

void spreader_start(unsigned window, nanoseconds pause_between, bool (*on_packet)(void))
{
    spreader.window = window;
    spreader.pause_between = pause_between;
    spreader.on_packet = on_packet;
}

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

static bool has_room_for(uint64_t route)
{
    unsigned same = 0;
    for (unsigned slot = 0; slot < spreader.window; slot++)
        same += spreader.flying[slot] && spreader.flying[slot]->route == route;
    return same < MOST_TO_ONE_NODE;
}

/* The oldest packet that may be sent now, or NULL. It then counts as in flight. */
static struct held_packet *release(void)
{
    unsigned slot = 0;
    while (slot < spreader.window && spreader.flying[slot])
        slot++;
    struct held_packet **waiting = spreader.waiting.items;
    for (size_t i = 0; slot < spreader.window && i < spreader.waiting.count; i++) {
        if ((i && waiting[i]->route == waiting[i - 1]->route) || !has_room_for(waiting[i]->route))
            continue;
        spreader.flying[slot] = waiting[i];
        memmove(waiting + i, waiting + i + 1,
                (--spreader.waiting.count - i) * sizeof(struct held_packet *));
        return spreader.flying[slot];
    }
    return NULL;
}

/* Takes an answer, or a request that timed out. */
static void land(void *umad)
{
    const uint32_t id = id_of(umad);
    for (unsigned slot = 0; slot < spreader.window; slot++) {
        if (spreader.flying[slot] && spreader.flying[slot]->id == id) {
            free(spreader.flying[slot]);
            spreader.flying[slot] = NULL;
            return;
        }
    }
}

/* The library has no way out but to crash. The port is closed with nothing in flight. */
static _Noreturn void leave(int portid)
{
    for (unsigned slot = 0; slot < spreader.window; slot++) {
        struct held_packet answer;
        while (spreader.flying[slot] &&
               library_recv(portid, answer.bytes, &(int){MAD_BYTES}, -1) >= 0)
            land(answer.bytes);
    }
    exit(EXIT_BROKE_OFF);
}

static bool send_held(struct held_packet *packet)
{
    if (!spreader.on_packet())
        return false;
    clock_sleep(spreader.pause_between);
    if (library_send(packet->descriptor, packet->agent, packet->bytes, MAD_BYTES,
                     packet->timeout_ms, packet->retries) >= 0)
        return true;
    perror("cannot send a packet");
    return false;
}

__attribute__((weak)) int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms,
                                    int retries)
{
    pthread_once(&found, find_library);
    if (!spreader.window)
        return library_send(portid, agentid, umad, length, timeout_ms, retries);
    struct held_packet *packet = allocate(1, sizeof *packet);
    *packet =
        (struct held_packet){portid, agentid, timeout_ms, retries, route_of(umad), id_of(umad)};
    memcpy(packet->bytes, umad, umad_size() + MAD_BYTES);
    VECTOR_PUSH(&spreader.waiting, packet);
    return 0;
}

__attribute__((weak)) int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    pthread_once(&found, find_library);
    if (!spreader.window)
        return library_recv(portid, umad, length, timeout_ms);
    for (struct held_packet *packet; (packet = release());) {
        if (!send_held(packet)) {
            land(packet->bytes);
            leave(portid);
        }
    }
    const int result = library_recv(portid, umad, length, timeout_ms);
    if (result >= 0) {
        land(umad);
    } else if (timeout_ms < 0) { /* else it is libibmad that waits, and can fail cleanly */
        perror("cannot receive a packet");
        exit(EXIT_BROKE_OFF);
    }
    return result;
}
