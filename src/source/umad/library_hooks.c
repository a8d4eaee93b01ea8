#include "library_hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>

#include "spreader.h"

enum { UNUSED_AGENT = UMAD_CA_MAX_AGENTS - 1 };

static _Thread_local struct discovery_progress *discovery;
static _Thread_local nanoseconds pause_between;
static _Thread_local struct spreader spreader;
static _Thread_local jmp_buf way_out;

static pthread_once_t found = PTHREAD_ONCE_INIT;
static __typeof__(umad_send) *library_send;
static __typeof__(umad_recv) *library_recv;
static __typeof__(umad_register) *library_register;

static void find_library(void)
{
    *(void **)&library_send = dlsym(RTLD_NEXT, "umad_send");
    *(void **)&library_recv = dlsym(RTLD_NEXT, "umad_recv");
    *(void **)&library_register = dlsym(RTLD_NEXT, "umad_register");
}

/* When a send or a receive fails, libibnetdisc frees its result twice. Leaving by a jump only leaks
 * it. */
static ibnd_fabric_t *discover_unless_stopped(struct adapter_port *from, ibnd_config_t *config)
{
    if (setjmp(way_out))
        return NULL;
    return ibnd_discover_fabric(from->device, from->number, NULL, config);
}

ibnd_fabric_t *discover_with_hooks(struct adapter_port *from, ibnd_config_t *config,
                                   struct discovery_progress *progress, unsigned max_rate)
{
    discovery = progress;
    spreader =
        (struct spreader){.window = progress->gently ? SPREADER_WINDOW / 2 : SPREADER_WINDOW};
    config->max_smps = SPREADER_CAPACITY;
    pause_between = max_rate ? SECOND / max_rate : 0;
    ibnd_fabric_t *fabric = discover_unless_stopped(from, config);
    spreader_free(&spreader);
    discovery = NULL;
    return fabric;
}

static void send_what_may_fly(void)
{
    for (struct held_packet *packet; (packet = spreader_release(&spreader));) {
        atomic_fetch_add(&discovery->packets, 1);
        clock_sleep(pause_between);
        if (atomic_load(&discovery->cancelled) ||
            library_send(packet->descriptor, packet->agent, packet->bytes, MAD_BYTES,
                         packet->timeout_ms, packet->retries) < 0)
            longjmp(way_out, 1);
    }
}

__attribute__((weak)) int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms,
                                    int retries)
{
    pthread_once(&found, find_library);
    if (!discovery)
        return library_send(portid, agentid, umad, length, timeout_ms, retries);
    spreader_hold(&spreader, portid, agentid, umad, timeout_ms, retries);
    return 0;
}

__attribute__((weak)) int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    pthread_once(&found, find_library);
    if (!discovery)
        return library_recv(portid, umad, length, timeout_ms);
    send_what_may_fly();
    const int result = library_recv(portid, umad, length, timeout_ms);
    if (result >= 0)
        spreader_land(&spreader, umad);
    else if (timeout_ms < 0) /* else it is libibmad that waits, and can fail cleanly */
        longjmp(way_out, 1);
    return result;
}

/*
 * Discovery from the local port sends only directed-route packets, but registers the LID-routed
 * class too. ibsim would then give it the answers of the sweep that runs beside it.
 */
__attribute__((weak)) int umad_register(int portid, int mgmt_class, int mgmt_version,
                                        uint8_t rmpp_version, long method_mask[16 / sizeof(long)])
{
    pthread_once(&found, find_library);
    if (discovery && mgmt_class == IB_SMI_CLASS)
        return UNUSED_AGENT;
    return library_register(portid, mgmt_class, mgmt_version, rmpp_version, method_mask);
}
