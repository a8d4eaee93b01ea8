/*
 * score FAULTY HEALTHY [FIRST_SEED]: runs that many of the demo's random and healthy scenarios
 * through the real sweep and the detectors, and prints how many planted faults were found.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "support/demo_controls.h"
#include "support/watched_demo.h"

enum { INTERVALS = 15, HEALTHY_INTERVALS = 60, PERCENT_TO_FIND = 98 };

struct score {
    unsigned planted, found, unplanted;
};

/* Of faults on links between switches. */
struct job_score {
    unsigned faults, crossing, named, others, others_named;
};

static bool is_at(const struct finding_end *end, struct demo_port port)
{
    return end->guid == port.guid && end->number == port.number;
}

static bool reports(const struct finding *finding, const struct demo_fault *fault)
{
    return finding->type == finding_type_named(fault->kind) &&
           (is_at(&finding->end, fault->port) || is_at(&finding->peer, fault->port));
}

static void show(uint64_t seed, const char *what, const struct finding *finding)
{
    fprintf(stderr, "seed %" PRIu64 ": %s %s at %s: %s\n", seed, what, finding->type->name,
            finding->end.label, finding->why);
}

static void count_found(const struct watched_demo *watch, uint64_t seed, struct score *scores)
{
    const struct demo_fault *faults;
    const size_t count = demo_faults(watch->demo, &faults);
    for (size_t i = 0; i < count; i++) {
        bool found = false;
        for (size_t j = 0; j < watch->diagnosis->findings.count; j++)
            found |= reports(watch->diagnosis->findings.items[j], &faults[i]);
        scores[finding_type_named(faults[i].kind)->rank].planted++;
        scores[finding_type_named(faults[i].kind)->rank].found += found;
        if (!found)
            fprintf(stderr, "seed %" PRIu64 ": missed %s at 0x%016" PRIx64 "/%u\n", seed,
                    faults[i].kind, faults[i].port.guid, faults[i].port.number);
    }
}

static void count_unplanted(const struct watched_demo *watch, uint64_t seed, struct score *scores)
{
    const struct demo_fault *faults;
    const size_t count = demo_faults(watch->demo, &faults);
    for (size_t j = 0; j < watch->diagnosis->findings.count; j++) {
        const struct finding *finding = watch->diagnosis->findings.items[j];
        bool planted = finding->severity == SEVERITY_NOTE;
        for (size_t i = 0; i < count; i++)
            planted |= reports(finding, &faults[i]);
        scores[finding->type->rank].unplanted += !planted;
        if (!planted)
            show(seed, "unplanted", finding);
    }
}

static void count_jobs(const struct watched_demo *watch, const struct finding *finding,
                       const struct demo_fault *fault, struct job_score *score)
{
    index_list named = {0};
    diagnosis_jobs_touched(watch->diagnosis, finding, &named);
    score->faults++;
    for (uint32_t job = 0, next = 0; job < watch->diagnosis->cluster.jobs.count; job++) {
        const bool is_named = next < named.count && named.items[next] == job;
        const bool crosses = demo_job_crosses(watch->demo, job, fault->port);
        next += is_named;
        *(crosses ? &score->crossing : &score->others) += 1;
        *(crosses ? &score->named : &score->others_named) += is_named;
    }
    free(named.items);
}

/* Congestion also touches those who only wait, and nobody crosses a link that is down. */
static void count_named(const struct watched_demo *watch, struct job_score *score)
{
    const struct topology *topology = watch->model->topology;
    const struct demo_fault *faults;
    const size_t count = demo_faults(watch->demo, &faults);
    for (size_t j = 0; j < watch->diagnosis->findings.count; j++) {
        const struct finding *finding = watch->diagnosis->findings.items[j];
        if (finding->type->leads_to == LEADS_TO_TREE || finding->end.port == NO_INDEX ||
            finding->peer.port == NO_INDEX || !port_is_up(port_at(topology, finding->end.port)) ||
            node_at(topology, finding->end.node)->kind != NODE_SWITCH ||
            node_at(topology, finding->peer.node)->kind != NODE_SWITCH)
            continue;
        for (size_t i = 0; i < count; i++)
            if (reports(finding, &faults[i]))
                count_jobs(watch, finding, &faults[i], score);
    }
}

/* Only cabling faults need --expect; the others must be found without its help. */
static bool needs_plan(const struct demo *demo)
{
    const struct demo_fault *faults;
    bool needs = false;
    for (size_t i = demo_faults(demo, &faults); i-- > 0;)
        needs |= strcmp(faults[i].kind, "missing") == 0 || strcmp(faults[i].kind, "miscabled") == 0;
    return needs;
}

static void score_faulty(uint64_t seed, struct score *scores, struct job_score *jobs)
{
    struct watched_demo *watch = watch_demo("random", 0, seed);
    if (needs_plan(watch->demo))
        watch->rules.expected = demo_intended_topology(watch->demo);
    watch_for(watch, 1 + INTERVALS);
    count_found(watch, seed, scores);
    count_unplanted(watch, seed, scores);
    count_named(watch, jobs);
    watch_end(watch);
}

static bool stays_quiet(uint64_t seed)
{
    struct watched_demo *watch = watch_demo("healthy", 0, seed);
    bool quiet = true;
    for (unsigned i = 0; quiet && i <= HEALTHY_INTERVALS; i++) {
        watch_for(watch, 1);
        quiet = !watch->diagnosis->alarms;
    }
    if (!quiet)
        show(seed, "false alarm", watch->diagnosis->findings.items[0]);
    watch_end(watch);
    return quiet;
}

static struct score print_table(const struct score *scores)
{
    struct score total = {0};
    printf("| Kind | Planted | Found | Other warnings |\n|---|---:|---:|---:|\n");
    for (const struct finding_type *type = NULL; (type = finding_type_after(type));) {
        const struct score *score = &scores[type->rank];
        if (score->planted || score->unplanted)
            printf("| `%s` | %u | %u | %u |\n", type->name, score->planted, score->found,
                   score->unplanted);
        total.planted += score->planted;
        total.found += score->found;
        total.unplanted += score->unplanted;
    }
    printf("| All | %u | %u | %u |\n", total.planted, total.found, total.unplanted);
    return total;
}

int main(int argc, char **argv)
{
    uint64_t faulty, healthy, first = 1;
    if (argc < 3 || !parse_unsigned(argv[1], &faulty) || !faulty ||
        !parse_unsigned(argv[2], &healthy) || (argc > 3 && !parse_unsigned(argv[3], &first))) {
        complain("usage: score FAULTY HEALTHY [FIRST_SEED]");
        return 2;
    }
    struct score scores[UINT8_MAX + 1] = {0}; /* by rank */
    struct job_score jobs = {0};
    unsigned alarmed = 0;
    for (uint64_t i = 0; i < faulty; i++)
        score_faulty(first + i, scores, &jobs);
    for (uint64_t i = 0; i < healthy; i++)
        alarmed += !stays_quiet(first + i);
    const struct score total = print_table(scores);
    printf("\nIn simulation, %.1f%% of the faults in %" PRIu64
           " scenarios were found, and %u of %" PRIu64 " healthy scenarios raised a warning.\n",
           100.0 * total.found / total.planted, faulty, alarmed, healthy);
    printf("For %u faults between switches, it named %u of the %u jobs that cross them, and %u of "
           "the %u that do not.\n",
           jobs.faults, jobs.named, jobs.crossing, jobs.others_named, jobs.others);
    return total.found * 100 < total.planted * PERCENT_TO_FIND || alarmed ||
           jobs.named * 100 < jobs.crossing * PERCENT_TO_FIND ||
           jobs.others_named * 100 > jobs.others * (100 - PERCENT_TO_FIND);
}
