#include "ibtop/app/site.h"

#include "ibtop/app/configuration.h"
#include "ibtop/app/replay.h"
#include "ibtop/base/files.h"
#include "ibtop/demo/demo.h"
#include "ibtop/source/site_files.h"
#include <string.h>

static struct {
    const char *threshold_file, *expect, *jobs, *squeue;
    bool publish_jobs;
    nanoseconds jobs_period, jobs_timeout;
} asked = {.jobs_period = 30 * SECOND, .jobs_timeout = 10 * SECOND};

const struct option_group findings_options = {
    "Findings and jobs",
    (const struct option_spec[]){
        {"threshold-file", 0, OPTION_TEXT, &asked.threshold_file, "FILE",
         "limits for counters' totals, as in ibqueryerrors", .configurable = true},
        {"expect", 0, OPTION_TEXT, &asked.expect, "FILE",
         "the intended cabling, as ibnetdiscover prints it", .configurable = true},
        {"jobs", 0, OPTION_TEXT, &asked.jobs, "FILE",
         "lines of JOB USER HOSTLIST, instead of asking squeue", .configurable = true},
        {"squeue", 0, OPTION_TEXT, &asked.squeue, "PATH", "Slurm's squeue, if it is not found",
         .configurable = true},
        {"publish-jobs", 0, OPTION_FLAG, &asked.publish_jobs, NULL,
         "metrics name jobs even under PrivateData=jobs", .configurable = true},
        {"jobs-period", 0, OPTION_SECONDS, &asked.jobs_period, "SECONDS",
         "time between readings of the jobs (30)", .configurable = true},
        {"jobs-timeout", 0, OPTION_SECONDS, &asked.jobs_timeout, "SECONDS",
         "how long to wait for squeue (10)", .configurable = true},
        {0},
    },
};

/* Some of the demo's faults exist only against a plan or a threshold. */
static void adopt_demo_rules(struct demo *demo)
{
    const struct demo_fault *faults;
    for (size_t i = demo_faults(demo, &faults); i-- > 0;) {
        const char *kind = faults[i].kind;
        if (strcmp(kind, "threshold") == 0 && !asked.threshold_file)
            site_rules.thresholds[RCV_RELAY_ERRORS] = known_count(DEMO_RELAY_LIMIT);
        if ((strcmp(kind, "missing") == 0 || strcmp(kind, "miscabled") == 0) &&
            !site_rules.expected)
            site_rules.expected = demo_intended_topology(demo);
    }
}

bool site_expects_cabling(void)
{
    return asked.expect;
}

bool site_load_rules(struct demo *demo, struct error *error)
{
    if (replay_is_wanted() && option_was_given(&asked.jobs))
        return FAIL_USAGE(error,
                          "a replay shows the jobs that were recorded, so it cannot take --jobs");
    const char *thresholds = asked.threshold_file;
    if (!thresholds && !demo && file_may_exist(DEFAULT_THRESHOLD_FILE))
        thresholds = DEFAULT_THRESHOLD_FILE;
    if (thresholds && !read_thresholds(thresholds, site_rules.thresholds, error))
        return false;
    if (asked.expect && !site_rules.expected)
        site_rules.expected = read_cabling(asked.expect, error);
    if (asked.expect && !site_rules.expected)
        return false;
    if (demo)
        adopt_demo_rules(demo);
    return true;
}

bool site_open_scheduler(struct scheduler **scheduler, bool may_ask_squeue, struct error *error)
{
    const struct scheduler_settings settings = {asked.jobs, asked.jobs_period, asked.jobs_timeout,
                                                asked.squeue, asked.publish_jobs};
    const bool wanted = asked.jobs || may_ask_squeue;
    *scheduler = wanted ? scheduler_open(&settings, error) : NULL;
    return !wanted || *scheduler;
}
