#include <string.h>

#include "ibtop/base/random.h"
#include "state.h"

static const nanoseconds virtual_boot = 1000 * SECOND;

static void add_past_traffic(struct demo *demo)
{
    for (size_t port = 0; port < demo->counters.count; port++) {
        struct demo_counters *counts = &demo->counters.items[port];
        counts->received.total = counts->received.per_second * DEMO_PAST_SECONDS;
        for (unsigned lane = 0; lane < DEMO_LANES; lane++)
            counts->sent[lane].total = counts->sent[lane].per_second * DEMO_PAST_SECONDS;
    }
}

static void close_transport(void *context)
{
    demo_free(context);
}

struct demo *demo_create(const struct demo_settings *settings, struct error *error)
{
    uint32_t adapters = settings->adapters ? settings->adapters : DEMO_DEFAULT_ADAPTERS;
    const bool has_planes = demo_scenario_has_planes(settings->scenario);
    const uint32_t most = has_planes ? DEMO_MOST_XDR_ADAPTERS : DEMO_MOST_ADAPTERS;
    if (adapters < DEMO_FEWEST_ADAPTERS || adapters > most) {
        error_set(error, true, "the demo takes from %d to %u adapters", DEMO_FEWEST_ADAPTERS, most);
        return NULL;
    }
    struct demo *demo = allocate(1, sizeof *demo);
    pthread_mutex_init(&demo->lock, NULL);
    demo->seed = demo->random = scramble(settings->seed);
    demo->forgotten = NO_INDEX;
    demo->virtual_clock = settings->virtual_clock;
    demo->transport = demo_make_transport(demo);
    demo->transport.close = close_transport;
    demo->present = demo->virtual_clock ? virtual_boot : clock_monotonic();
    demo->born = demo->time = demo->settled_at = demo->next_step = demo->present;

    demo->planes = has_planes ? DEMO_PLANES : 1;
    demo_build(demo, adapters);
    demo->transport.origin_guid = demo_wire(demo, DEMO_ORIGIN)->guid;
    memcpy(demo->transport.origin_name, demo->wiring->origin_name, ORIGIN_NAME_SIZE);
    demo_start_managers(demo);
    demo->intended = demo_survey(demo, NULL);
    if (!demo_stage(demo, settings->scenario, error)) {
        demo_free(demo);
        return NULL;
    }
    demo_enter(demo);
    demo_leave(demo);
    add_past_traffic(demo);
    demo_spread_damage(demo);
    return demo;
}

void demo_free(struct demo *demo)
{
    if (!demo)
        return;
    for (size_t port = 0; port < demo->counters.count; port++)
        free(demo->counters.items[port].adjustments.items);
    for (size_t i = 0; i < demo->requests.count; i++)
        free(demo->requests.items[i].mad);
    demo_forget_routes(demo);
    topology_release(demo->wiring);
    topology_release(demo->intended);
    free(demo->cues.items);
    free(demo->nodes.items);
    free(demo->counters.items);
    free(demo->node_by_lid);
    free(demo->jobs.items);
    free(demo->flows.items);
    free(demo->loads.items);
    free(demo->faults.items);
    free(demo->optics.items);
    free(demo->requests.items);
    pthread_mutex_destroy(&demo->lock);
    free(demo);
}

const struct transport *demo_transport(struct demo *demo)
{
    return &demo->transport;
}

struct topology *demo_intended_topology(struct demo *demo)
{
    struct topology *copy = topology_copy(demo->intended);
    topology_finish(copy);
    return copy;
}

uint64_t demo_known_m_key(const struct demo *demo, uint32_t node)
{
    return node == demo->forgotten ? 0 : demo->nodes.items[node].agent.m_key;
}

bool demo_is_about_quality(const struct demo *demo)
{
    return demo->is_about_quality;
}

size_t demo_faults(const struct demo *demo, const struct demo_fault **faults)
{
    *faults = demo->faults.items;
    return demo->faults.count;
}
