/* Jobs, and the flows that they and the file system want to send. */
#include <math.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/model/jobs.h"
#include "state.h"

enum { CHANNELS = 4, CLIENTS_PER_STORE = 8, HOSTS_PER_IDLE_HOST = 16, FIRST_JOB_ID = 81204 };

struct demo_flow *demo_add_flow(struct demo *demo, uint32_t from, uint32_t to, double gbps)
{
    struct demo_flow flow = {
        .from = from, .to = to, .job = NO_INDEX, .via = NO_INDEX, .peak_gbps = (float)gbps};
    VECTOR_PUSH(&demo->flows, flow);
    return &demo->flows.items[demo->flows.count - 1];
}

/*
 * Each channel is a ring over the job's hosts, so every adapter receives as much as it sends.
 * The first keeps to its rail, as an all-reduce does; the others cross rails, as an all-to-all
 * does.
 */
static void add_channel(struct demo *demo, uint32_t job, uint32_t channel)
{
    struct demo_workload work = demo->jobs.items[job];
    uint32_t step = channel ? 1 + random_below(&demo->random, work.host_count - 1) : 1;
    uint32_t first = work.first_host * demo->rails;
    for (uint32_t i = 0; i < work.host_count * demo->rails; i++) {
        uint32_t host = (i / demo->rails + step) % work.host_count;
        uint32_t to = first + host * demo->rails + (i + channel) % demo->rails;
        double gbps = work.peak_gbps / CHANNELS * (0.94 + 0.06 * random_unit(&demo->random));
        demo_add_flow(demo, first + i, to, gbps)->job = job;
    }
}

static void add_job(struct demo *demo, uint32_t first_host, uint32_t host_count)
{
    struct demo_workload work = {.first_host = first_host, .host_count = host_count};
    work.peak_gbps = (float)(160 + 150 * random_unit(&demo->random));
    work.period = (float)(12 + 30 * random_unit(&demo->random));
    VECTOR_PUSH(&demo->jobs, work);
    for (uint32_t channel = 0; channel < CHANNELS; channel++)
        add_channel(demo, (uint32_t)demo->jobs.count - 1, channel);
}

static void add_storage_traffic(struct demo *demo, uint32_t busy_hosts)
{
    uint32_t clients = busy_hosts * demo->rails, first_store = demo->hosts * demo->rails;
    uint32_t count = SMALLER((demo->adapters - first_store) * CLIENTS_PER_STORE, clients);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t store = first_store + i % (demo->adapters - first_store);
        uint32_t client = (uint32_t)((uint64_t)i * clients / count);
        demo_add_flow(demo, client, store, 1 + 5 * random_unit(&demo->random))->lane = LANE_STORAGE;
        demo_add_flow(demo, store, client, 2 + 8 * random_unit(&demo->random))->lane = LANE_STORAGE;
    }
}

void demo_start_jobs(struct demo *demo)
{
    uint32_t busy_hosts = demo->hosts - demo->hosts / HOSTS_PER_IDLE_HOST;
    for (uint32_t host = 0, count; host < busy_hosts; host += count) {
        count = 2 + random_below(&demo->random, 1 + busy_hosts / 3);
        if (host + count + 2 > busy_hosts)
            count = busy_hosts - host;
        add_job(demo, host, count);
    }
    add_storage_traffic(demo, busy_hosts);
}

/* A job alternates between computing and talking, and no two steps are quite alike. */
static float activity(const struct demo *demo, size_t job)
{
    double seconds = to_seconds(demo->time - demo->born);
    double wave = sin(2 * M_PI * seconds / demo->jobs.items[job].period + (double)job);
    uint64_t noise = demo->seed ^ scramble(job << 32 | (uint32_t)seconds);
    return (float)(0.78 + 0.16 * wave + 0.06 * random_unit(&noise));
}

void demo_set_demand(struct demo *demo)
{
    for (size_t job = 0; job < demo->jobs.count; job++)
        demo->jobs.items[job].activity = activity(demo, job);
    for (size_t i = 0; i < demo->flows.count; i++) {
        struct demo_flow *flow = &demo->flows.items[i];
        float share = flow->job == NO_INDEX ? 1 : demo->jobs.items[flow->job].activity;
        flow->gbps = flow->wanted_gbps = flow->peak_gbps * share;
    }
}

struct job_list *demo_jobs(const struct demo *demo)
{
    static const char *const users[] = {"amara", "bo", "chen", "dmitri", "elif", "farid", "grace"};
    struct job_list *list = job_list_create();
    for (uint32_t i = 0; i < demo->jobs.count; i++) {
        const struct demo_workload *work = &demo->jobs.items[i];
        char id[JOB_WORD_SIZE], hosts[JOB_WORD_SIZE];
        text_format(id, sizeof id, "%u", FIRST_JOB_ID + 17 * i);
        text_format(hosts, sizeof hosts, "gpu-[%04u-%04u]", work->first_host + 1,
                    work->first_host + work->host_count);
        job_list_add(list, id, users[i % COUNT_OF(users)], hosts);
    }
    return list;
}
