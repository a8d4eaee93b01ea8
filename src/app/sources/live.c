/* The fabric or the demo as it is now, with this host and the scheduler's jobs. */
#include "ibtop/app/fabric_access.h"
#include "ibtop/app/site.h"
#include "ibtop/app/warm_start.h"
#include "ibtop/record/folder.h"
#include "ibtop/source/collector.h"
#include "ibtop/source/host.h"
#include "sources.h"

/* Without a screen, the first sample waits this long for squeue: there may be few others. */
#define JOBS_PATIENCE (2 * SECOND)
/* A command that never ends must leave a cache too. */
#define CACHE_PERIOD (300 * SECOND)

struct live {
    struct session_plan plan;
    struct fabric_access access;
    struct host_reader *host;
    struct reader *folder;       /* that stands in for it, or NULL */
    struct scheduler *scheduler; /* or NULL */
    nanoseconds cache_due;       /* 0 before the first sample */
};

static void leave_cache(const struct live *live, const struct topology *topology)
{
    if (!live->access.demo && topology->basis == BASIS_DISCOVERY)
        warm_start_save(live->plan.settings, topology);
}

/* The first sample does not wait for it. */
static void renew_cache(struct live *live, const struct sample *sample)
{
    if (!live->cache_due) {
        live->cache_due = sample->at + 5 * SECOND;
    } else if (sample->at >= live->cache_due && sample->topology->basis == BASIS_DISCOVERY) {
        leave_cache(live, sample->topology);
        live->cache_due = sample->at + CACHE_PERIOD;
    }
}

/*
 * Only what --node or a path needs is verified, and a path that is watched may take other ways. The
 * screen can show a guess while it waits for discovery. With --load-cache so can a run that goes on
 * or shows no findings.
 */
static bool takes_guess(const struct live *live)
{
    const struct settings *settings = live->plan.settings;
    if (live->access.demo || !live->plan.reads_fabric)
        return false;
    const bool is_one_path = live->plan.path_from && live->plan.samples == samples_for(1);
    if (settings->nodes.count || is_one_path)
        return !settings->site.expect.count;
    const bool can_wait =
        live->plan.ignores_jobs || (!live->plan.samples && live->plan.route_need != ROUTES_JUDGED);
    return live->plan.interactive || (live->access.cached && !live->plan.path_from && can_wait);
}

/* No cache is trusted with a finding. A clear makes none, and each node proves its LID to it. */
static const struct topology *choose_cache(struct live *live)
{
    struct fabric_access *access = &live->access;
    if (live->plan.ignores_cache)
        return NULL;
    if (access->cached && live->plan.only_clears)
        return access->cached;
    if (!takes_guess(live))
        return NULL;
    access->fabric.cache_is_a_guess = true;
    if (!access->cached)
        access->cached = warm_start_load(live->plan.settings);
    return access->cached;
}

/* The screen has the sample's own summary of the notices. */
static const struct host_sample *read_folder(const struct live *live)
{
    const struct host_sample *hosts = folder_hosts_now(live->folder);
    for (const char *notice; (notice = reader_take_notice(live->folder));)
        if (!live->plan.interactive)
            complain("%s", notice);
    return hosts;
}

static void complete_sample(void *context, struct sample *sample)
{
    struct live *live = context;
    struct demo *demo = live->access.demo;
    renew_cache(live, sample);
    if (live->folder)
        sample->host = read_folder(live);
    else if (live->plan.reads_host)
        sample->host = demo ? demo_read_host(demo) : host_read(live->host);
    /* Jobs are placed on the fabric's hosts, so without a fabric the scheduler is left alone. */
    if (live->scheduler && sample->topology->nodes.count)
        sample->jobs = scheduler_jobs(live->scheduler, live->plan.interactive ? 0 : JOBS_PATIENCE);
    else if (demo)
        sample->jobs = demo_jobs(demo);
}

static void finish(void *context, const struct topology *last)
{
    struct live *live = context;
    if (last)
        leave_cache(live, last);
    scheduler_close(live->scheduler);
    host_reader_close(live->host);
    reader_close(live->folder);
    fabric_access_free(&live->access);
    free(live);
}

static bool open_host(struct live *live, struct error *error)
{
    if (live->plan.settings->merged_folder) {
        live->folder = folder_open(live->plan.settings->merged_folder, true, error);
        return live->folder;
    }
    if (!live->plan.reads_host || live->access.demo)
        return true;
    live->host = host_reader_open(excluded_devices(live->plan.settings),
                                  live->plan.settings->kernel_trace, error);
    return live->host;
}

static bool open_site(struct live *live, struct diagnosis_rules *rules, struct error *error)
{
    const struct site_settings *site = &live->plan.settings->site;
    const bool asks_squeue = !live->plan.ignores_jobs && !live->access.demo;
    return live->plan.only_clears ||
           (site_load_rules(site, live->access.demo, rules, error) &&
            site_open_scheduler(site, &live->scheduler, asks_squeue, error));
}

static struct source *open_live(const struct session_plan *plan, struct diagnosis_rules *rules,
                                int news, struct error *error)
{
    struct live *live = allocate(1, sizeof *live);
    live->plan = *plan;
    struct fabric_access *access = &live->access;
    if (!fabric_access_load(access, plan->settings, plan->reads_fabric, error) ||
        !open_site(live, rules, error) || !open_host(live, error)) {
        finish(live, NULL);
        return NULL;
    }
    access->fabric.route_period = plan->only_clears ? 0 : plan->settings->route_period;
    access->fabric.route_need = plan->route_need;
    access->fabric.path_from = plan->path_from;
    access->fabric.path_to = plan->path_to;
    access->fabric.plan = rules->expected;
    access->fabric.named_plan = rules->named_plan;
    access->fabric.sweeps = plan->samples;
    const struct topology *cached = choose_cache(live);
    return collector_open(&(struct collector_plan){
        .reads_fabric = plan->reads_fabric,
        .needs_fabric = plan->needs_fabric,
        .transport = access->demo ? demo_transport(access->demo) : NULL,
        .umad = access->umad,
        .fabric = access->fabric,
        .cached = cached,
        .interest = plan->interest,
        .delay = plan->settings->delay,
        .has_screen = plan->interactive,
        .only_clears = plan->only_clears,
        .samples = plan->samples,
        .news = news,
        .complete = complete_sample,
        .finish = finish,
        .context = live,
    });
}

const struct source_kind live_source = {.open = open_live};
