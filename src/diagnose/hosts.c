#include "ibtop/diagnose/hosts.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"

/* What an adapter is called until its host names it, and what unnamed hosts call themselves. */
static const char *const nameless[] = {
    "",
    "MT[0-9][0-9][0-9][0-9]* *",
    "*Mellanox*",
    "*ConnectX*",
    "*BlueField*",
    "NVIDIA *",
    "QLogic *",
    "localhost",
    "localhost *",
    "localhost.*",
    "ubuntu *",
    "debian *",
    "(none) *",
    "HCA-[0-9]*",
    "mlx[45]_[0-9]*",
};

static bool names_a_host(const char *description)
{
    for (size_t i = 0; i < COUNT_OF(nameless); i++)
        if (fnmatch(nameless[i], description, FNM_CASEFOLD) == 0)
            return false;
    return true;
}

/* An address has no domain to leave out. */
static size_t length_without_domain(const char *name)
{
    return name[strspn(name, "0123456789.")] ? strcspn(name, ".") : strlen(name);
}

static uint64_t key_of(const char *name, size_t length)
{
    char lower[HOST_NAME_SIZE] = "";
    for (size_t i = 0; i < SMALLER(length, sizeof lower - 1); i++)
        lower[i] = (char)tolower((unsigned char)name[i]);
    return hash_text(lower);
}

static uint32_t add_host(struct cluster *cluster, uint32_t node, const char *name, size_t length)
{
    struct host host = {.id = node};
    text_clean(host.name, sizeof host.name, name, length);
    VECTOR_PUSH(&cluster->hosts, host);
    return (uint32_t)cluster->hosts.count - 1;
}

/* The host's name is the first word of the adapter's. */
static uint32_t host_for(struct cluster *cluster, uint32_t index)
{
    const struct node *node = node_at(cluster->topology, index);
    if (!names_a_host(node->name))
        return add_host(cluster, index, node->label, sizeof node->label);
    const size_t length = strcspn(node->name, " ");
    const uint64_t key = key_of(node->name, length);
    uint32_t host = index_map_get(&cluster->hosts_by_name, key);
    if (host == NO_INDEX) {
        host = add_host(cluster, index, node->name, length);
        index_map_put(&cluster->hosts_by_name, key, host);
    }
    return host;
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
    const size_t length = length_without_domain(host->name);
    const uint64_t key = key_of(host->name, length);
    if (host->name[length] && names_a_host(node_at(cluster->topology, host->id)->name) &&
        index_map_get(&cluster->hosts_by_name, key) == NO_INDEX)
        index_map_put(&cluster->hosts_by_name, key, index);
}

static void group_hosts(struct cluster *cluster)
{
    const struct topology *topology = cluster->topology;
    cluster->host_of_node = allocate(topology->nodes.count, sizeof(uint32_t));
    for (uint32_t node = 0; node < topology->nodes.count; node++) {
        cluster->host_of_node[node] =
            node_at(topology, node)->kind == NODE_ADAPTER ? host_for(cluster, node) : NO_INDEX;
    }
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const uint32_t host = cluster->host_of_node[port_at(topology, port)->node];
        if (host < cluster->hosts.count && port_at(topology, port)->cabled)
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

static bool pattern_holds(const struct host_pattern *pattern, const struct host *host)
{
    char name[NAME_SIZE];
    text_clean(name, sizeof name, host->name, length_without_domain(host->name));
    return host_pattern_matches(pattern, name) || host_pattern_matches(pattern, host->name);
}

/* Goes through the pattern's names or the fabric's hosts, whichever are fewer. */
static void employ_pattern(void *context, const struct host_pattern *pattern)
{
    struct cluster *cluster = context;
    cluster->jobs.items[cluster->jobs.count - 1].host_count += pattern->count;
    if (pattern->count > LARGER(cluster->hosts.count, 256)) {
        for (uint32_t host = 0; host < cluster->hosts.count; host++)
            if (pattern_holds(pattern, &cluster->hosts.items[host]))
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
    index_map_free(&cluster->hosts_by_name);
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
    const size_t length = strcspn(name, " ");
    uint32_t host = index_map_get(&cluster->hosts_by_name, key_of(name, length));
    if (host == NO_INDEX)
        host = index_map_get(&cluster->hosts_by_name,
                             key_of(name, SMALLER(length, length_without_domain(name))));
    return host == NO_INDEX ? NULL : &cluster->hosts.items[host];
}

const struct job_figures *cluster_job(const struct cluster *cluster, uint32_t id)
{
    const uint32_t job = index_map_get(&cluster->jobs_by_id, id);
    return job == NO_INDEX ? NULL : &cluster->jobs.items[job];
}
