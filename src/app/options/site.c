#include "ibtop/app/site.h"

#include <string.h>

#include "ibtop/base/files.h"
#include "ibtop/demo/demo.h"
#include "ibtop/source/site_files.h"
/* Some of the demo's faults exist only against a plan or a threshold. */
static void adopt_demo_rules(const struct site_settings *site, struct demo *demo,
                             struct diagnosis_rules *rules)
{
    const struct demo_fault *faults;
    for (size_t i = demo_faults(demo, &faults); i-- > 0;) {
        const char *kind = faults[i].kind;
        if (strcmp(kind, "threshold") == 0 && !site->threshold_file)
            rules->thresholds[RCV_RELAY_ERRORS] = known_count(DEMO_RELAY_LIMIT);
        if ((strcmp(kind, "missing") == 0 || strcmp(kind, "miscabled") == 0) && !rules->expected &&
            !rules->named_plan)
            rules->expected = demo_intended_topology(demo);
    }
}

bool site_load_rules(const struct site_settings *site, struct demo *demo,
                     struct diagnosis_rules *rules, struct error *error)
{
    const char *thresholds = site->threshold_file;
    if (!thresholds && !demo && file_may_exist(DEFAULT_THRESHOLD_FILE))
        thresholds = DEFAULT_THRESHOLD_FILE;
    if (thresholds && !read_thresholds(thresholds, rules->thresholds, error))
        return false;
    if (!read_plans(site->expect.items, site->expect.count, &rules->expected, &rules->named_plan,
                    error))
        return false;
    if (demo)
        adopt_demo_rules(site, demo, rules);
    return true;
}

bool site_open_scheduler(const struct site_settings *site, struct scheduler **scheduler,
                         bool may_ask_squeue, struct error *error)
{
    const struct scheduler_settings settings = {site->jobs, site->jobs_period, site->jobs_timeout,
                                                site->squeue, site->publish_jobs};
    const bool wanted = site->jobs || may_ask_squeue;
    *scheduler = wanted ? scheduler_open(&settings, error) : NULL;
    return !wanted || *scheduler;
}
