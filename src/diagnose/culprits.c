#include "ibtop/diagnose/culprits.h"

#include <string.h>
#include <strings.h>

#include "detection.h"

struct search {
    const struct diagnosis *diagnosis;
    const struct job_figures *job;
    culprit_list *culprits;
    struct index_map by_name;
};

/* A host chooses its own description, and scontrol takes "gpu[1-99]", "a,b" or "ALL" for many. */
static bool is_one_name(const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return !name[strspn(name, plain)] && *name && *name != '-' && strcasecmp(name, "all") != 0;
}

static void add_culprit(struct search *search, struct culprit culprit, const char *name)
{
    if (index_map_get(&search->by_name, hash_text(name)) != NO_INDEX)
        return;
    index_map_put(&search->by_name, hash_text(name), 0);
    SAY(culprit.host, "%s", name);
    culprit.is_named &= is_one_name(name);
    VECTOR_PUSH(search->culprits, culprit);
}

static void add_host(struct search *search, const struct host *host, struct culprit culprit)
{
    const struct cluster *cluster = &search->diagnosis->cluster;
    bool is_wanted = !search->job;
    for (size_t i = 0; i < host->jobs.count; i++)
        is_wanted |= &cluster->jobs.items[host->jobs.items[i]] == search->job;
    culprit.is_named = node_at(cluster->topology, host->id)->host_source != HOST_UNNAMED;
    if (is_wanted)
        add_culprit(search, culprit, host->name);
}

/* Only the plan has this adapter, and perhaps its whole host. */
static void add_absent(struct search *search, struct culprit culprit)
{
    const struct topology *plan =
        search->diagnosis->plan ? search->diagnosis->plan->topology : NULL;
    const struct host *host = cluster_host_named(&search->diagnosis->cluster, culprit.end->name);
    const uint32_t node = plan ? topology_find_node(plan, culprit.end->guid) : NO_INDEX;
    char name[NAME_SIZE];
    if (host) {
        add_host(search, host, culprit);
    } else if (!search->job && node != NO_INDEX && node_at(plan, node)->kind == NODE_ADAPTER) {
        culprit.is_named = *node_host_name(name, node_at(plan, node));
        add_culprit(search, culprit, culprit.is_named ? name : culprit.end->label);
    }
}

/* Silence is the host's own only while the link is active, and the fabric can be read. */
static bool is_excused(const struct model *model, const struct finding *finding,
                       const struct finding_end *far)
{
    if (far->guid && (far->node == NO_INDEX ||
                      (is_switch(model->topology, far->node) && model->node_gone[far->node])))
        return true;
    return finding->type == &unreachable_finding &&
           (*model->fabric_problem || finding->end.port == NO_INDEX ||
            port_at(model->topology, finding->end.port)->state != LINK_ACTIVE);
}

static void add_end(struct search *search, const struct finding *finding,
                    const struct finding_end *end, const struct finding_end *far)
{
    const struct culprit culprit = {.finding = finding, .end = end};
    const struct host *host = cluster_host(&search->diagnosis->cluster, end->node);
    if (!end->guid || is_excused(search->diagnosis->model, finding, far))
        return;
    if (host)
        add_host(search, host, culprit);
    else if (end->node == NO_INDEX)
        add_absent(search, culprit);
}

/* When a leaf is off, all the hosts that share their other leaves lack the same rail. */
static bool has_fuller_neighbour(const struct cluster *cluster, const struct host *host)
{
    const uint32_t leaf = far_node(cluster->topology, host->rails.items[0]);
    if (leaf == NO_INDEX)
        return false;
    FOR_EACH_PORT (port, cluster->topology, leaf) {
        const struct host *other = cluster_host(cluster, far_node(cluster->topology, port));
        if (other && other->rails.count > host->rails.count)
            return true;
    }
    return false;
}

/* Returns whether the finding is of several hosts. */
static bool add_gathered(struct search *search, const struct finding *finding)
{
    const struct diagnosis *diagnosis = search->diagnosis;
    if (finding->end.node == NO_INDEX || finding->weight < 2 ||
        diagnosis->nodes[finding->end.node].gathered_in != finding->id)
        return false;
    for (size_t i = 0; i < diagnosis->cluster.hosts.count; i++) {
        const struct host *host = &diagnosis->cluster.hosts.items[i];
        if (host->rails.count &&
            diagnosis->nodes[port_at(diagnosis->model->topology, host->rails.items[0])->node]
                    .gathered_in == finding->id &&
            has_fuller_neighbour(&diagnosis->cluster, host))
            add_host(search, host, (struct culprit){.finding = finding});
    }
    return true;
}

void list_culprits(const struct diagnosis *diagnosis, const struct job_figures *job,
                   culprit_list *culprits)
{
    struct search search = {diagnosis, job, culprits};
    for (size_t i = 0; i < diagnosis->findings.count - diagnosis->counts[SEVERITY_NOTE]; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (!finding->type->blames_host || add_gathered(&search, finding))
            continue;
        add_end(&search, finding, &finding->end, &finding->peer);
        add_end(&search, finding, &finding->peer, &finding->end);
    }
    index_map_free(&search.by_name);
}
