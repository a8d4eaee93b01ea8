#include "ibtop/app/demo_source.h"

static const char *scenario;
static uint64_t adapters, seed;
static bool virtual_clock;

static const struct option_spec options[] = {
    {"demo", 0, OPTION_MAYBE, &scenario, "SCENARIO",
     "watch a simulated fabric: mixed (the default), healthy, random, changing, or a kind of "
     "finding"},
    {"demo-adapters", 0, OPTION_NUMBER, &adapters, "N", "the size of the demo (default 400)",
     DEMO_FEWEST_ADAPTERS, DEMO_MOST_ADAPTERS},
    {"demo-seed", 0, OPTION_NUMBER, &seed, "N", "choose other jobs and faults for the demo", 0,
     UINT64_MAX},
    {"demo-virtual-clock", 0, OPTION_FLAG, &virtual_clock, NULL,
     "run the demo without waiting, the same way every time"},
    {0},
};

const struct option_group demo_options = {"Demo", options};

bool demo_is_wanted(void)
{
    return scenario;
}

bool demo_source_open(struct demo **demo, struct error *error)
{
    *demo = NULL;
    if (scenario) {
        struct demo_settings settings = {scenario, (uint32_t)adapters, seed, virtual_clock};
        *demo = demo_create(&settings, error);
        return *demo != NULL;
    }
    const struct option_spec *option = option_first_given(&demo_options);
    return !option || FAIL_USAGE(error, "--%s needs --demo", option->name);
}
