#include "ibtop/diagnose/one_job.h"

#include <string.h>

#include "detection.h"
#include "ibtop/model/path.h"

const struct job_figures *job_named(const struct cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->jobs.count; i++)
        if (strcmp(cluster->jobs.items[i].job->id, name) == 0)
            return &cluster->jobs.items[i];
    return NULL;
}

bool job_is_unknown(const struct diagnosis *diagnosis, const char *name, struct error *error)
{
    const struct model *model = diagnosis->model;
    char id[JOB_WORD_SIZE];
    text_clean(id, sizeof id, name, strlen(name));
    if (model->is_replayed)
        return FAIL(error, "the recording has no job %s in that time: '-b --view jobs' lists them",
                    id);
    if (!model->jobs || *model->jobs->problem)
        return FAIL(error, "cannot find job %s: %s", id,
                    model->jobs ? model->jobs->problem : "install squeue, or give --jobs FILE");
    return FAIL(error, "job %s is not running: for one that has ended, add --replay FILE", id);
}

static bool has_index(const index_list *list, uint32_t index)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == index)
            return true;
    return false;
}

/* In either direction. */
static bool trunks_wait(const struct model *model, uint32_t node)
{
    FOR_EACH_PORT (port, model->topology, node)
        if (is_trunk_port(model->topology, port) &&
            (model->stats[port].wait_rate > 0 ||
             model->stats[port_at(model->topology, port)->peer].wait_rate > 0))
            return true;
    return false;
}

enum bearing bearing_on_job(const struct diagnosis *diagnosis, const struct finding *finding,
                            const struct job_figures *job)
{
    const bool is_note = finding->severity == SEVERITY_NOTE;
    if (is_note && finding->type->leads_to != LEADS_TO_TREE)
        return BEARS_NOT;
    if (finding->type->is_subnet_wide)
        return BEARS_MAYBE;
    const uint32_t index = (uint32_t)(job - diagnosis->cluster.jobs.items);
    const bool slows = !finding->type->spares_traffic;
    enum bearing bearing = BEARS_NOT;
    index_list jobs = {0};
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    if (has_index(&jobs, index)) {
        const bool is_unproven = is_note || (finding->type->only_narrows &&
                                             !trunks_wait(diagnosis->model, finding->end.node));
        bearing = !slows ? BEARS_ON_HOSTS : is_unproven ? BEARS_MAYBE : BEARS_ON_PATHS;
    } else if (slows && !is_note) {
        diagnosis_jobs_maybe(diagnosis, &finding, 1, &jobs);
        bearing = has_index(&jobs, index) ? BEARS_MAYBE : BEARS_NOT;
    }
    free(jobs.items);
    return bearing;
}

const struct finding *hidden_cause(const struct diagnosis *diagnosis, const struct job_figures *job)
{
    for (size_t i = 0; diagnosis->hidden && i < diagnosis->all.count; i++) {
        const struct finding *finding = &diagnosis->all.items[i];
        if (finding->open && finding->watched && !diagnosis_finding(diagnosis, finding->id) &&
            bearing_on_job(diagnosis, finding, job) == BEARS_ON_PATHS)
            return finding;
    }
    return NULL;
}

const char *bearing_title(enum bearing bearing)
{
    static const char *const titles[] = {"", "No cause in the fabric", "It may cross",
                                         "On its paths"};
    return titles[bearing];
}

const char *bearing_answer(enum bearing strongest)
{
    return strongest == BEARS_ON_PATHS ? "yes" : strongest == BEARS_MAYBE ? "maybe" : "no";
}

/* From the job's leaves to the rails on one of them. */
struct walk {
    const struct model *model;
    bool *has_port;
    uint8_t *distances; /* of each node from that leaf */
    uint32_t *seen;     /* for each node: the last LID that went through it, or EVERY_WAY */
};

#define EVERY_WAY UINT32_MAX

static void add_cable(const struct walk *walk, uint32_t port)
{
    const uint32_t peer = far_end(walk->model->topology, port);
    walk->has_port[port] = true;
    if (peer != NO_INDEX)
        walk->has_port[peer] = true;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is one link nearer
static void add_shortest_ways(const struct walk *walk, uint32_t node)
{
    const struct topology *topology = walk->model->topology;
    if (walk->seen[node] == EVERY_WAY)
        return;
    walk->seen[node] = EVERY_WAY;
    FOR_EACH_PORT (port, topology, node) {
        const uint32_t far = far_node(topology, port);
        if (is_switch(topology, far) && port_is_up(port_at(topology, port)) &&
            walk->distances[far] < walk->distances[node]) {
            add_cable(walk, port);
            add_shortest_ways(walk, far);
        }
    }
}

static void add_route(const struct walk *walk, uint32_t node, uint16_t lid)
{
    const struct model *model = walk->model;
    while (walk->seen[node] != lid && walk->seen[node] != EVERY_WAY) {
        const struct route_step step = routes_step(model->routes, model->topology, node, lid);
        if (step.fate == HOP_UNREAD || routes_mode(model->routes, node) == ROUTE_ADAPTIVE) {
            add_shortest_ways(walk, node);
            return;
        }
        walk->seen[node] = lid;
        if (step.fate != HOP_FORWARDED)
            return;
        add_cable(walk, step.port);
        node = step.next;
    }
}

static void add_routes_to(struct walk *walk, uint32_t leaf, const index_list *leaves)
{
    const struct topology *topology = walk->model->topology;
    walk->distances = distances_to(topology, node_at(topology, leaf)->first_port);
    walk->seen = allocate(topology->nodes.count, sizeof *walk->seen);
    FOR_EACH_PORT (port, topology, leaf) {
        if (!walk->has_port[port] || is_switch(topology, far_node(topology, port)))
            continue;
        const struct port *rail = port_at(topology, far_end(topology, port));
        for (unsigned lid = rail->lid; port_holds_lid(rail, lid); lid++)
            for (size_t i = 0; i < leaves->count; i++)
                add_route(walk, leaves->items[i], (uint16_t)lid);
    }
    free(walk->seen);
    free(walk->distances);
}

bool jobs_lie_alike(const struct model *earlier, const struct model *model)
{
    return earlier && earlier->topology == model->topology && earlier->routes == model->routes &&
           earlier->jobs == model->jobs;
}

void job_links_update(struct job_links *links, const struct diagnosis *diagnosis,
                      const struct job_figures *job)
{
    const struct topology *topology = diagnosis->model->topology;
    if (jobs_lie_alike(links->model, diagnosis->model))
        return;
    job_links_free(links);
    links->model = model_hold(diagnosis->model);
    links->has_port = allocate(topology->ports.count, sizeof(bool));
    struct walk walk = {links->model, links->has_port};
    index_list leaves = {0};
    for (size_t i = 0; i < job->hosts.count; i++) {
        const index_list *rails = &diagnosis->cluster.hosts.items[job->hosts.items[i]].rails;
        for (size_t rail = 0; rail < rails->count; rail++) {
            FOR_EACH_PLANE (port, topology, rails->items[rail]) {
                const uint32_t leaf = far_node(topology, port);
                add_cable(&walk, port);
                if (is_switch(topology, leaf) && !has_index(&leaves, leaf))
                    VECTOR_PUSH(&leaves, leaf);
            }
        }
    }
    for (size_t i = 0; job->hosts.count > 1 && i < leaves.count; i++)
        add_routes_to(&walk, leaves.items[i], &leaves);
    free(leaves.items);
}

void job_links_free(struct job_links *links)
{
    free(links->has_port);
    model_release(links->model);
    *links = (struct job_links){0};
}
