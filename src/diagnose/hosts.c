#include "ibtop/diagnose/hosts.h"

#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"
#include "ibtop/model/planes.h"

/* Of two spellings, the one without a domain is the scheduler's. */
static uint32_t host_for(struct cluster *cluster, uint32_t index)
{
    const uint32_t first = topology_host_of(cluster->topology, index);
    const struct node *node = node_at(cluster->topology, index);
    if (first == NO_INDEX)
        return NO_INDEX;
    char name[NAME_SIZE];
    const char *spelling = *node_host_name(name, node) ? name : node->label;
    VECTOR_RESERVE(&cluster->hosts, 1);
    const uint32_t place =
        first == index ? (uint32_t)cluster->hosts.count : cluster->host_of_node[first];
    if (first == index)
        VECTOR_PUSH(&cluster->hosts, (struct host){.id = index});
    struct host *host = &cluster->hosts.items[place];
    if (first == index || strlen(spelling) < strlen(host->name))
        text_format(host->name, sizeof host->name, "%s", spelling);
    return place;
}

static int compare_rails(const void *left, const void *right, void *context)
{
    const struct cluster *cluster = context;
    char labels[2][PORT_LABEL_SIZE];
    return text_compare_natural(port_label(labels[0], cluster->topology, *(const uint32_t *)left),
                                port_label(labels[1], cluster->topology, *(const uint32_t *)right));
}

static void finish_host(struct cluster *cluster, uint32_t index)
{
    struct host *host = &cluster->hosts.items[index];
    if (host->rails.count)
        qsort_r(host->rails.items, host->rails.count, sizeof(uint32_t), compare_rails, cluster);
}

static void group_hosts(struct cluster *cluster)
{
    const struct topology *topology = cluster->topology;
    cluster->host_of_node = allocate(topology->nodes.count, sizeof(uint32_t));
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        cluster->host_of_node[node] = host_for(cluster, node);
    }
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const uint32_t host = cluster->host_of_node[port_at(topology, port)->node];
        if (host < cluster->hosts.count && port_at(topology, port)->cabled &&
            cable_lead(topology, port) == port)
            VECTOR_PUSH(&cluster->hosts.items[host].rails, port);
    }
    for (uint32_t host = 0; host < cluster->hosts.count; host++) {
        finish_host(cluster, host);
    }
}

/* Adds the host to the last job. */
static void employ(struct cluster *cluster, uint32_t index)
{
    const uint32_t job = (uint32_t)cluster->jobs.count - 1;
    index_list *jobs = &cluster->hosts.items[index].jobs;
    if (jobs->count && jobs->items[jobs->count - 1] == job)
        return;
    VECTOR_PUSH(jobs, job);
    VECTOR_PUSH(&cluster->jobs.items[job].hosts, index);
}

static bool pattern_names(const struct host_pattern *pattern, const char *text)
{
    char name[NAME_SIZE];
    text_clean(name, sizeof name, text, strcspn(text, " "));
    if (host_pattern_matches(pattern, name))
        return true;
    name[length_without_domain(name)] = '\0';
    return host_pattern_matches(pattern, name);
}

static bool pattern_holds(const struct cluster *cluster, const struct host_pattern *pattern,
                          const struct host *host)
{
    return pattern_names(pattern, host->name) ||
           pattern_names(pattern, node_at(cluster->topology, host->id)->name);
}

/* Goes through the pattern's names or the fabric's hosts, whichever are fewer. */
static void employ_pattern(void *context, const struct host_pattern *pattern)
{
    struct cluster *cluster = context;
    cluster->jobs.items[cluster->jobs.count - 1].host_count += pattern->count;
    if (pattern->count > LARGER(cluster->hosts.count, 256)) {
        for (uint32_t host = 0; host < cluster->hosts.count; host++)
            if (pattern_holds(cluster, pattern, &cluster->hosts.items[host]))
                employ(cluster, host);
        return;
    }
    for (uint64_t place = 0; place < pattern->count; place++) {
        char name[HOST_NAME_SIZE];
        const struct host *host =
            cluster_host_named(cluster, host_pattern_name(name, pattern, place));
        if (host)
            employ(cluster, (uint32_t)(host - cluster->hosts.items));
    }
}

static void place_job(struct cluster *cluster, const struct job *job)
{
    uint32_t id = (uint32_t)hash_text(job->id);
    while (id == NO_INDEX || cluster_job(cluster, id))
        id++;
    index_map_put(&cluster->jobs_by_id, id, (uint32_t)cluster->jobs.count);
    VECTOR_PUSH(&cluster->jobs, (struct job_figures){.job = job, .id = id});
    /* The readers of jobs have already refused bad lists. */
    hostlist_each(job->hosts, employ_pattern, cluster, &(struct error){0});
}

static void count_shared_hosts(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        const index_list *jobs = &cluster->hosts.items[i].jobs;
        for (size_t j = 0; jobs->count > 1 && j < jobs->count; j++)
            cluster->jobs.items[jobs->items[j]].shared_hosts++;
    }
}

static void explain_mismatch(struct cluster *cluster)
{
    const char *scheduled = NULL, *own = NULL;
    for (size_t i = 0; i < cluster->jobs.count; i++) {
        if (cluster->jobs.items[i].hosts.count)
            return;
        if (!scheduled && cluster->jobs.items[i].host_count)
            scheduled = cluster->jobs.items[i].job->hosts;
    }
    for (size_t i = 0; !own && i < cluster->hosts.count; i++)
        if (node_at(cluster->topology, cluster->hosts.items[i].id)->host_source != HOST_UNNAMED)
            own = cluster->hosts.items[i].name;
    if (scheduled && own)
        text_format(
            cluster->problem, sizeof cluster->problem,
            "no host of any job matched an adapter's: jobs say '%.40s', and adapters '%.40s'. "
            "Read the fabric with a --host-map such as '*-ib=*'",
            scheduled, own);
    else if (scheduled && cluster->hosts.count)
        text_format(cluster->problem, sizeof cluster->problem,
                    "no host of any job matched, since no adapter names its host: run rdma-ndd "
                    "there, or give --node-name-map");
}

struct cluster cluster_of(const struct model *model)
{
    struct cluster cluster = {.topology = topology_hold(model->topology),
                              .job_list = job_list_hold(model->jobs),
                              .copies = allocate(1, sizeof(struct holders))};
    group_hosts(&cluster);
    for (size_t i = 0; model->jobs && i < model->jobs->jobs.count; i++) {
        place_job(&cluster, &model->jobs->jobs.items[i]);
    }
    count_shared_hosts(&cluster);
    explain_mismatch(&cluster);
    return cluster;
}

struct cluster cluster_copy(const struct cluster *cluster, const struct topology *topology)
{
    struct cluster copy = *cluster;
    if (copy.copies)
        holders_add(copy.copies);
    copy.topology = topology_hold(topology);
    VECTOR_COPY(&copy.hosts, &cluster->hosts);
    VECTOR_COPY(&copy.jobs, &cluster->jobs);
    return copy;
}

static void free_shared(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        free(cluster->hosts.items[i].rails.items);
        free(cluster->hosts.items[i].jobs.items);
    }
    for (size_t i = 0; i < cluster->jobs.count; i++)
        free(cluster->jobs.items[i].hosts.items);
    free(cluster->host_of_node);
    index_map_free(&cluster->jobs_by_id);
    job_list_release(cluster->job_list);
    free(cluster->copies);
}

void cluster_free(struct cluster *cluster)
{
    if (cluster->copies && holders_remove(cluster->copies))
        free_shared(cluster);
    free(cluster->hosts.items);
    free(cluster->jobs.items);
    topology_release(cluster->topology);
    *cluster = (struct cluster){0};
}

const struct host *cluster_host(const struct cluster *cluster, uint32_t node)
{
    if (!cluster->topology || node >= cluster->topology->nodes.count ||
        cluster->host_of_node[node] == NO_INDEX)
        return NULL;
    return &cluster->hosts.items[cluster->host_of_node[node]];
}

const struct host *cluster_host_named(const struct cluster *cluster, const char *name)
{
    char word[HOST_NAME_SIZE];
    text_clean(word, sizeof word, name, strcspn(name, " "));
    return cluster->topology ? cluster_host(cluster, topology_find_host(cluster->topology, word))
                             : NULL;
}

const struct job_figures *cluster_job(const struct cluster *cluster, uint32_t id)
{
    const uint32_t job = index_map_get(&cluster->jobs_by_id, id);
    return job == NO_INDEX ? NULL : &cluster->jobs.items[job];
}
