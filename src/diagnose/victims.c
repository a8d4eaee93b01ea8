/* Who suffers from a finding. */
#include <math.h>
#include <string.h>

#include "detection.h"

struct search {
    const struct diagnosis *diagnosis;
    /* For each job: the first `mark` that surely touched it, and that may have; or NO_INDEX. */
    uint32_t *marks, *maybe;
    uint32_t mark;
    bool routes_are_exact;
    bool *node_is_queued;
    index_list queue;
};

static void mark_host(const struct search *search, uint32_t *marks, uint32_t node)
{
    const struct host *host = cluster_host(&search->diagnosis->cluster, node);
    for (size_t i = 0; host && i < host->jobs.count; i++)
        marks[host->jobs.items[i]] = SMALLER(marks[host->jobs.items[i]], search->mark);
}

static void touch_host(struct search *search, uint32_t node)
{
    mark_host(search, search->marks, node);
}

static void enqueue(struct search *search, uint32_t node)
{
    if (node == NO_INDEX || search->node_is_queued[node])
        return;
    search->node_is_queued[node] = true;
    VECTOR_PUSH(&search->queue, node);
}

static uint32_t tier_of(const struct diagnosis *diagnosis, uint32_t node)
{
    return place_of(diagnosis->model->topology, node)->tier;
}

static void touch_gathered_hosts(struct search *search, const struct finding *finding)
{
    const struct diagnosis *diagnosis = search->diagnosis;
    if (finding->end.node == NO_INDEX ||
        diagnosis->nodes[finding->end.node].gathered_in != finding->id)
        return;
    for (uint32_t node = 0; node < diagnosis->model->topology->nodes.count; node++)
        if (diagnosis->nodes[node].gathered_in == finding->id)
            touch_host(search, node);
}

static uint32_t lower_end(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const uint32_t near = finding->end.node, far = finding->peer.node;
    if (!finding->peer.guid)
        return near;
    if (near == NO_INDEX || far == NO_INDEX)
        return NO_INDEX;
    return tier_of(diagnosis, far) < tier_of(diagnosis, near) ? far : near;
}

static void enqueue_gathered(struct search *search)
{
    const struct diagnosis *diagnosis = search->diagnosis;
    for (uint32_t port = 0; port < diagnosis->model->topology->ports.count; port++)
        if (diagnosis->ports[port].gathered)
            enqueue(search, port_at(diagnosis->model->topology, port)->node);
}

/* Where the routes do not tell, any host beneath a switch may be using its links. */
static void touch_beneath(struct search *search, const struct finding *finding)
{
    const struct diagnosis *diagnosis = search->diagnosis;
    search->queue.count = 0;
    enqueue(search, lower_end(diagnosis, finding));
    if (gathers_unknown_ends(diagnosis->ports, finding))
        enqueue_gathered(search);
    for (size_t next = 0; next < search->queue.count; next++) {
        const uint32_t node = search->queue.items[next];
        mark_host(search, search->maybe, node);
        FOR_EACH_PORT (port, diagnosis->model->topology, node) {
            const uint32_t far = far_node(diagnosis->model->topology, port);
            if (far != NO_INDEX && tier_of(diagnosis, far) < tier_of(diagnosis, node))
                enqueue(search, far);
        }
    }
}

/* An adapter whose wait counter is full is in no tree, yet may wait on any port of its leaf. */
static void touch_unmeasured(struct search *search, uint32_t leaf)
{
    const struct diagnosis *diagnosis = search->diagnosis;
    FOR_EACH_PORT (port, diagnosis->model->topology, leaf) {
        const uint32_t peer = far_end(diagnosis->model->topology, port);
        if (peer != NO_INDEX && port_is_up(port_at(diagnosis->model->topology, peer)) &&
            isnan(diagnosis->model->stats[peer].wait_rate))
            touch_host(search, port_at(diagnosis->model->topology, peer)->node);
    }
}

/* Returns whether the tree reaches any host. */
static bool touch_tree(struct search *search, const struct diagnosis *diagnosis,
                       const struct finding *finding)
{
    bool reaches_hosts = false;
    branch_list tree = {0};
    diagnosis_tree(diagnosis, finding, &tree);
    for (size_t i = 0; i < tree.count; i++) {
        const uint32_t node = port_at(search->diagnosis->model->topology, tree.items[i].port)->node;
        reaches_hosts |= cluster_host(&diagnosis->cluster, node) != NULL;
        touch_host(search, node);
        if (tier_of(search->diagnosis, node) == 1)
            touch_unmeasured(search, node);
    }
    free(tree.items);
    return reaches_hosts;
}

/* A host that lacks a rail is still on the fabric by its others. */
static void touch_absent_host(struct search *search, const struct finding_end *end)
{
    const struct host *host =
        end->node == NO_INDEX ? cluster_host_named(&search->diagnosis->cluster, end->name) : NULL;
    if (host)
        touch_host(search, host->id);
}

static void touch_cut_off_hosts(struct search *search, uint32_t node)
{
    const struct model *model = search->diagnosis->model;
    for (size_t i = 0; model->routes && i < model->routes->faults.count; i++) {
        const struct route_fault *fault = &model->routes->faults.items[i];
        const uint32_t port = host_port_with_lid(model->order, fault->lid);
        if (fault->node == node && port != NO_INDEX)
            touch_host(search, port_at(model->topology, port)->node);
    }
}

/* Whether the job has a host with no rail on this switch. */
static bool reaches_beyond(const struct cluster *cluster, const struct job_figures *job,
                           uint32_t node)
{
    for (size_t i = 0; i < job->hosts.count; i++) {
        const index_list *rails = &cluster->hosts.items[job->hosts.items[i]].rails;
        bool is_here = false;
        for (size_t rail = 0; rail < rails->count; rail++) {
            FOR_EACH_PLANE (port, cluster->topology, rails->items[rail])
                is_here |= far_node(cluster->topology, port) == node;
        }
        if (!is_here)
            return true;
    }
    return false;
}

/* A job whose hosts share the switch may never use its uplinks. */
static void touch_uplink_users(struct search *search, uint32_t node)
{
    const struct cluster *cluster = &search->diagnosis->cluster;
    FOR_EACH_PORT (port, cluster->topology, node) {
        const struct host *host = cluster_host(cluster, far_node(cluster->topology, port));
        for (size_t i = 0; host && i < host->jobs.count; i++) {
            const uint32_t job = host->jobs.items[i];
            if (search->marks[job] == NO_INDEX &&
                reaches_beyond(cluster, &cluster->jobs.items[job], node))
                search->marks[job] = search->mark;
        }
    }
}

/* Returns whether no other job can be using the finding's link or switch. */
static bool touch_by_routes(struct search *search, const struct finding *finding)
{
    const struct topology *topology = search->diagnosis->model->topology;
    const uint32_t node = finding->end.node, port = finding->end.port;
    if (!is_switch(topology, node))
        return false;
    if (finding->type == &bad_route_finding) {
        touch_cut_off_hosts(search, node);
        return true;
    }
    if (finding->type == &uplinks_short_finding) {
        touch_uplink_users(search, node);
        return false;
    }
    if (port == NO_INDEX) {
        FOR_EACH_PORT (own, topology, node)
            touch_host(search, far_node(topology, own));
        return false;
    }
    const uint32_t peer = far_end(topology, port);
    if (peer == NO_INDEX || peer != finding->peer.port ||
        !is_switch(topology, finding->peer.node) || port_at(topology, port)->state != LINK_ACTIVE)
        return false;
    mark_crossing_jobs(search->diagnosis, port, search->marks, search->mark);
    /* Congestion is in one direction. */
    if (finding->type->leads_to != LEADS_TO_TREE)
        mark_crossing_jobs(search->diagnosis, peer, search->marks, search->mark);
    return search->routes_are_exact;
}

enum certainty { SURELY, ONLY_MAYBE, EITHER };

/* Returns, for each job, the place of the first of these findings that touches it. Free it. */
static uint32_t *touch_jobs(const struct diagnosis *diagnosis,
                            const struct finding *const *findings, size_t count,
                            enum certainty certainty)
{
    const size_t jobs = diagnosis->cluster.jobs.count;
    struct search search = {diagnosis, allocate(jobs, sizeof(uint32_t))};
    memset(search.marks, UINT8_MAX, jobs * sizeof(uint32_t));
    search.maybe = duplicate(search.marks, jobs, sizeof(uint32_t));
    search.routes_are_exact = jobs && count && routes_are_exact(diagnosis->model);
    search.node_is_queued = allocate(diagnosis->model->topology->nodes.count, sizeof(bool));
    for (; jobs && search.mark < count; search.mark++) {
        const struct finding *finding = findings[search.mark];
        touch_host(&search, finding->end.node);
        touch_host(&search, finding->peer.node);
        touch_absent_host(&search, &finding->peer);
        touch_gathered_hosts(&search, finding);
        const bool reaches_hosts = touch_tree(&search, diagnosis, finding);
        if (!touch_by_routes(&search, finding) && !reaches_hosts)
            touch_beneath(&search, finding);
    }
    for (size_t job = 0; job < jobs && certainty != SURELY; job++)
        search.marks[job] = certainty == ONLY_MAYBE && search.marks[job] != NO_INDEX
                                ? NO_INDEX
                                : SMALLER(search.marks[job], search.maybe[job]);
    free(search.maybe);
    free(search.node_is_queued);
    free(search.queue.items);
    return search.marks;
}

/* Frees the marks. */
static void list_marked(const struct diagnosis *diagnosis, uint32_t *marks, index_list *jobs)
{
    jobs->count = 0;
    for (uint32_t job = 0; job < diagnosis->cluster.jobs.count; job++)
        if (marks[job] != NO_INDEX)
            VECTOR_PUSH(jobs, job);
    free(marks);
}

void diagnosis_jobs_touched_by_any(const struct diagnosis *diagnosis,
                                   const struct finding *const *findings, size_t count,
                                   index_list *jobs)
{
    list_marked(diagnosis, touch_jobs(diagnosis, findings, count, SURELY), jobs);
}

void diagnosis_jobs_maybe(const struct diagnosis *diagnosis, const struct finding *const *findings,
                          size_t count, index_list *jobs)
{
    list_marked(diagnosis, touch_jobs(diagnosis, findings, count, ONLY_MAYBE), jobs);
}

static void list_jobs_of_group(const struct diagnosis *diagnosis, const struct finding_group *group,
                               enum certainty certainty, index_list *jobs)
{
    VECTOR(const struct finding *) members = {0};
    for (size_t i = group->first; members.count < group->count; i++)
        if (diagnosis_group_of(diagnosis, diagnosis->findings.items[i]) == group)
            VECTOR_PUSH(&members, diagnosis->findings.items[i]);
    list_marked(diagnosis, touch_jobs(diagnosis, members.items, members.count, certainty), jobs);
    free((void *)members.items);
}

void diagnosis_jobs_of_group(const struct diagnosis *diagnosis, const struct finding_group *group,
                             index_list *jobs)
{
    list_jobs_of_group(diagnosis, group, SURELY, jobs);
}

void diagnosis_jobs_maybe_of_group(const struct diagnosis *diagnosis,
                                   const struct finding_group *group, index_list *jobs)
{
    list_jobs_of_group(diagnosis, group, ONLY_MAYBE, jobs);
}

void diagnosis_jobs_touched(const struct diagnosis *diagnosis, const struct finding *finding,
                            index_list *jobs)
{
    diagnosis_jobs_touched_by_any(diagnosis, &finding, 1, jobs);
}

void mark_jobs(struct diagnosis *diagnosis)
{
    const size_t faults = diagnosis->findings.count - diagnosis->counts[SEVERITY_NOTE];
    diagnosis->worst_of_job = touch_jobs(diagnosis, diagnosis->findings.items, faults, EITHER);
}
