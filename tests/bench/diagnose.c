/* diagnose FILE: times the diagnosis of an ibnetdiscover topology, when calm and when all goes
 * wrong. */
#include <stdio.h>

#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"
#include "support/staged_fabric.h"

enum { SWEEPS = 21, TARGET_MS = 50, HOSTS_IN_A_JOB = 8 };

static int compare_times(const void *left, const void *right)
{
    const nanoseconds a = *(const nanoseconds *)left, b = *(const nanoseconds *)right;
    return ORDER(a, b);
}

static void time_sweeps(struct staged_fabric *stage, const char *what, bool has_target)
{
    nanoseconds times[SWEEPS];
    for (size_t i = 0; i < SWEEPS; i++) {
        stage_sweep(stage, 1);
        times[i] = stage->diagnosis_time;
    }
    qsort(times, SWEEPS, sizeof *times, compare_times);
    char title[128];
    const double median = to_seconds(times[SWEEPS / 2]) * 1e3;
    printf("%-60s%10.3f ms  ",
           text_format(title, sizeof title, "diagnosis, %s (%zu findings)", what,
                       stage->diagnosis->findings.count),
           median);
    if (has_target)
        printf(" at most %-6d %s", TARGET_MS, median <= TARGET_MS ? "met" : "MISSED");
    putchar('\n');
}

static void hire_jobs(struct staged_fabric *stage)
{
    const struct cluster *cluster = &stage->diagnosis->cluster;
    stage->jobs = job_list_create();
    for (size_t first = 0; first + HOSTS_IN_A_JOB <= cluster->hosts.count;
         first += HOSTS_IN_A_JOB) {
        char id[32], hosts[HOSTS_IN_A_JOB * (NAME_SIZE + 1)] = "";
        for (size_t i = 0; i < HOSTS_IN_A_JOB; i++)
            text_append(hosts, sizeof hosts, "%s,", cluster->hosts.items[first + i].name);
        job_list_add(stage->jobs, text_format(id, sizeof id, "%zu", first), "user", hosts);
    }
}

/* Gives about one port in `rarity` this pace. */
static void scatter(struct staged_fabric *stage, enum counter counter, uint64_t pace,
                    uint32_t rarity)
{
    uint64_t seed = counter;
    for (size_t port = 0; port < stage->ports.count; port++)
        if (random_below(&seed, rarity) == 0)
            stage->ports.items[port].pace[counter] = pace;
}

int main(int argc, char **argv)
{
    struct error error = {"usage: diagnose FILE"};
    const struct topology *plan;
    struct named_plan *named;
    const char *path = argv[argc - 1];
    if (argc != 2 || !read_plans(&path, 1, &plan, &named, &error) || !plan) {
        complain("%s", error.text);
        return EXIT_FAILURE;
    }
    struct topology *topology = topology_copy(plan);
    struct staged_fabric *stage = stage_topology(topology);
    stage->rules.expected = plan;
    stage->rules.thresholds[XMIT_WAIT] = known_count(UINT64_MAX);
    for (size_t port = 0; port < stage->ports.count; port += 10)
        stage->ports.items[port].held[SYMBOL_ERRORS] = 5;
    stage_sweep(stage, 1);
    hire_jobs(stage);
    printf("%u linked ports, with --expect, thresholds and jobs; the median processor time of %d "
           "sweeps\n",
           stage->model->totals.ports, SWEEPS);

    scatter(stage, XMIT_DATA, 3000000000, 1);
    scatter(stage, XMIT_WAIT, 100000, 2);
    time_sweeps(stage, "busy", true);
    scatter(stage, XMIT_WAIT, 100000000, 2);
    scatter(stage, SYMBOL_ERRORS, 10, 20);
    time_sweeps(stage, "half the ports stalled", false);
    stage_free(stage);
    return EXIT_SUCCESS;
}
