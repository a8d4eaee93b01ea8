#include <strings.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "state.h"

enum { MOST_RANDOM_FAULTS = 3 };

struct scenario {
    const char *name;
    demo_planter *plant; /* NULL for nothing */
    enum { ALONE, IN_RANDOM, ABOUT_QUALITY, WITHOUT_JOBS } use;
};

static demo_planter plant_mixed, plant_pause, plant_random, plant_hang;

static const struct scenario scenarios[] = {
    {"mixed", plant_mixed},
    {"healthy", NULL},
    {"random", plant_random},
    {"bad-cable", plant_bad_cable, IN_RANDOM},
    {"flapping", plant_flapping, IN_RANDOM},
    {"degraded", plant_degraded, IN_RANDOM},
    {"link-down", plant_link_down, IN_RANDOM},
    {"miscabled", plant_miscabled, IN_RANDOM},
    {"missing", plant_missing, IN_RANDOM},
    {"uplinks-short", plant_uplinks_short, IN_RANDOM},
    {"congestion-root", plant_congestion_root, IN_RANDOM},
    {"slow-receiver", plant_slow_receiver, IN_RANDOM},
    {"discards", plant_discards, IN_RANDOM},
    {"rail-imbalance", plant_rail_imbalance, IN_RANDOM},
    {"rail-missing", plant_rail_missing},
    {"unreachable", plant_unreachable, IN_RANDOM},
    {"counter-full", plant_counter_full, IN_RANDOM},
    {"old-errors", plant_old_errors, IN_RANDOM},
    {"qp-stalled", plant_hang},
    {"paused", plant_pause},
    {"threshold", plant_threshold},
    {"no-manager", plant_no_manager},
    {"two-masters", plant_two_masters},
    {"failover", plant_failover},
    {"duplicate-lid", plant_duplicate_lid},
    {"duplicate-guid", plant_duplicate_guid},
    {"marginal-link", plant_marginal_link, ABOUT_QUALITY},
    {"declining", plant_declining, ABOUT_QUALITY},
    {"module-alarm", plant_module_alarm, ABOUT_QUALITY},
    {"module-change", plant_module_change, ABOUT_QUALITY},
    {"overheating", plant_overheating, ABOUT_QUALITY},
    {"firmware", plant_firmware, ABOUT_QUALITY},
    {"changing", plant_changes},
    {"slow-agent", plant_slow_agent},
    {"keyed", plant_keys},
    {"xdr", plant_on_planes},
    {"hostile-names", plant_hostile_names},
    {"quiet", NULL, WITHOUT_JOBS},
};

static void plant_mixed(struct demo *demo, double strength)
{
    plant_bad_cable(demo, strength);
    plant_flapping(demo, 0.3);
    plant_congestion_root(demo, strength);
    plant_slow_receiver(demo, strength);
    plant_degraded(demo, 0);
    plant_old_errors(demo, strength);
    demo->stalls = demo->hangs = true;
}

static void plant_hang(struct demo *demo, double strength)
{
    (void)strength;
    demo->hangs = true;
}

static void plant_pause(struct demo *demo, double strength)
{
    (void)strength;
    demo->pauses = true;
}

static void plant_random(struct demo *demo, double strength)
{
    (void)strength;
    for (uint32_t left = 1 + random_below(&demo->random, MOST_RANDOM_FAULTS); left;) {
        const struct scenario *choice =
            &scenarios[random_below(&demo->random, COUNT_OF(scenarios))];
        if (choice->use != IN_RANDOM)
            continue;
        choice->plant(demo, random_unit(&demo->random));
        left--;
    }
}

const char *demo_scenario_name(size_t index)
{
    return index < COUNT_OF(scenarios) ? scenarios[index].name : NULL;
}

static const struct scenario *find_scenario(const char *name, struct error *error)
{
    char choices[640] = "";
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        if (!name || !*name || strcasecmp(name, scenarios[i].name) == 0)
            return &scenarios[i];
        text_append(choices, sizeof choices, "%s%s", i ? ", " : "", scenarios[i].name);
    }
    error_set(error, true, "unknown demo scenario '%.64s': choose from %s", name, choices);
    return NULL;
}

bool demo_scenario_has_planes(const char *name)
{
    const struct scenario *scenario = find_scenario(name, &(struct error){0});
    return scenario && scenario->plant == plant_on_planes;
}

bool demo_stage(struct demo *demo, const char *name, struct error *error)
{
    const struct scenario *scenario = find_scenario(name, error);
    if (!scenario)
        return false;
    if (scenario->use != WITHOUT_JOBS)
        demo_start_jobs(demo);
    demo->is_about_quality = scenario->use == ABOUT_QUALITY;
    if (scenario->plant)
        scenario->plant(demo, 0.8);
    return true;
}
