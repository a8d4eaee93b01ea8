/* Which open findings the site's rules hide: those that they name, and what follows from those. */
#include "detection.h"

static void ask_rules(const struct detection *detection, struct finding *finding)
{
    const bool has_ended = finding->named_by &&
                           !silence_holds(&detection->rules->silences.items[finding->named_by - 1],
                                          detection->model->wall);
    if (!finding->open || detection->relabelled || has_ended)
        finding->named_by = rules_silence(detection->rules, detection->model, finding);
}

/* A rule is idle when its pattern fits nothing on the fabric, as after a typing mistake. */
static void find_idle_rules(struct detection *detection)
{
    const struct diagnosis_rules *rules = detection->rules;
    detection->idle_rules.count = 0;
    for (uint32_t i = 0; detection->topology->nodes.count && i < rules->silences.count; i++)
        if (!silence_fits(&rules->silences.items[i], detection->topology) &&
            !(rules->expected && silence_fits(&rules->silences.items[i], rules->expected)))
            VECTOR_PUSH(&detection->idle_rules, i);
}

void silence_findings(struct detection *detection)
{
    if (!detection->rules->silences.count)
        return;
    if (detection->recabled)
        find_idle_rules(detection);
    struct index_map by_cable = {0};
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        ask_rules(detection, finding);
        if (finding->named_by && finding->type->blames_cable && !finding->type->follows_cable &&
            finding->end.port != NO_INDEX)
            index_map_put(&by_cable, cable_of(detection->topology, finding->end.port),
                          finding->named_by);
    }
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        if (finding->type->follows_cable && finding->end.port != NO_INDEX) {
            const uint32_t rule =
                index_map_get(&by_cable, cable_of(detection->topology, finding->end.port));
            finding->covered_by = rule == NO_INDEX ? 0 : rule;
        }
        finding->silenced = finding->named_by || finding->covered_by;
    }
    index_map_free(&by_cable);
}
