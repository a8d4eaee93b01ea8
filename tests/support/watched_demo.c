#include "support/watched_demo.h"

#include "ibtop/app/fabric_access.h"
#include "support/fabric_defaults.h"

static void *required(void *thing, const struct error *error)
{
    if (!thing) {
        complain("%s", error->text);
        exit(EXIT_FAILURE);
    }
    return thing;
}

struct watched_demo *watch_demo(const char *scenario, uint32_t adapters, uint64_t seed)
{
    struct error error;
    struct watched_demo *watch = allocate(1, sizeof *watch);
    const struct demo_settings settings = {scenario, adapters, seed, .virtual_clock = true};
    watch->demo = required(demo_create(&settings, &error), &error);
    watch->rules = default_rules;
    watch->settings = FABRIC_DEFAULTS;
    watch->settings.keys = fabric_access_demo_keys(watch->demo);
    watch->settings.route_period = DEFAULT_ROUTE_SECONDS * SECOND;
    watch->model = model_create(false);
    watch->diagnosis = diagnosis_create(&watch->rules);
    return watch;
}

static void sweep_once(struct watched_demo *watch)
{
    const struct transport *transport = demo_transport(watch->demo);
    if (watch->next_at > transport->now(transport->context))
        transport->skip_to(transport->context, watch->next_at);
    watch->next_at = transport->now(transport->context) + SECOND;
    struct sample *sample = fabric_sweep(watch->fabric, &NO_INTEREST);
    sample->jobs = demo_jobs(watch->demo);
    model_advance(&watch->model, sample);
    sample_free(sample);
    diagnosis_advance(&watch->diagnosis, watch->model);
}

void watch_for(struct watched_demo *watch, unsigned sweeps)
{
    struct error error;
    if (!watch->fabric)
        watch->fabric = required(fabric_open(demo_transport(watch->demo), &watch->settings, NULL,
                                             &watch->progress, &error),
                                 &error);
    while (sweeps--)
        sweep_once(watch);
}

void watch_end(struct watched_demo *watch)
{
    diagnosis_release(watch->diagnosis);
    model_release(watch->model);
    if (watch->fabric)
        fabric_close(watch->fabric);
    keys_free(watch->settings.keys);
    demo_free(watch->demo);
    rules_free(&watch->rules);
    free(watch);
}
