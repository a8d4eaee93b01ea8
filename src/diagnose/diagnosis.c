#include "ibtop/diagnose/diagnosis.h"

#include "detection.h"
#include "usage.h"

struct diagnosis *diagnosis_create(const struct diagnosis_rules *rules)
{
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    diagnosis->rules = rules ? rules : &default_rules;
    diagnosis->detection = allocate(1, sizeof *diagnosis->detection);
    *diagnosis->detection = (struct detection){.topology = topology_create(),
                                               .rules = diagnosis->rules,
                                               .limits = &diagnosis->rules->limits,
                                               .cluster = &diagnosis->cluster};
    struct detector_state *states = allocate(detector_count, sizeof *states);
    for (size_t i = 0; i < detector_count; i++)
        states[i].state = allocate(1, detectors[i]->state_size);
    diagnosis->detection->states = states;
    return diagnosis;
}

/* All that a draft does not take over. */
static void free_shown(struct detection *detection)
{
    topology_release(detection->topology);
    free(detection->findings.items);
    index_map_free(&detection->by_id);
    free(detection->ports);
    free(detection->nodes);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    struct detection *detection = diagnosis->detection;
    free_shown(detection);
    free(detection->memory.items);
    free(detection->histories.items);
    index_map_free(&detection->histories_by_port);
    free(detection->suspects.items);
    for (size_t i = 0; i < detector_count; i++) {
        if (detectors[i]->free_state)
            detectors[i]->free_state(detection->states[i].state);
        free(detection->states[i].state);
        free(detection->states[i].ports);
    }
    free(detection->states);
    free(detection);
    cluster_free(&diagnosis->cluster);
    free(diagnosis->findings.items);
    free(diagnosis);
}

static bool watches_end(const struct detection *detection, const struct finding_end *end)
{
    return end->node != NO_INDEX && node_at(detection->topology, end->node)->port_count &&
           detection->model->facts[node_at(detection->topology, end->node)->first_port].watched;
}

static bool watches_everything(const struct detection *detection)
{
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (!detection->model->facts[port].watched && port_at(detection->topology, port)->cabled)
            return false;
    return true;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->type != b->type)
        return a->type->rank < b->type->rank ? -1 : 1;
    if (a->weight > b->weight || a->weight < b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->id < b->id ? -1 : a->id > b->id;
}

static void mark_end(struct detection *detection, uint32_t node, uint32_t port, uint32_t index)
{
    if (node != NO_INDEX)
        detection->nodes[node].worst = index;
    if (port != NO_INDEX)
        detection->ports[port].worst = index;
}

/* A switch that is gone, or keeps going, is the reason on each of its cables. */
static void mark_cables(struct detection *detection, uint32_t node, uint32_t index)
{
    FOR_EACH_PORT (port, detection->topology, node) {
        const uint32_t peer = far_end(detection->topology, port);
        if (peer != NO_INDEX)
            detection->ports[port].worst = detection->ports[peer].worst = index;
    }
}

static void mark_gathered(struct detection *detection, uint32_t index)
{
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (detection->ports[port].gathered)
            mark_end(detection, port_at(detection->topology, port)->node, port, index);
}

/* The mildest first, so that the worst is what stays. */
static void mark_places(struct diagnosis *diagnosis)
{
    struct detection *detection = diagnosis->detection;
    for (size_t i = diagnosis->findings.count; i-- > 0;) {
        const struct finding *finding = diagnosis->findings.items[i];
        const uint32_t index = (uint32_t)(finding - detection->findings.items);
        mark_end(detection, finding->end.node, finding->end.port, index);
        mark_end(detection, finding->peer.node, finding->peer.port, index);
        if (finding->type->covers_cables && finding->end.port == NO_INDEX &&
            is_switch(detection->topology, finding->end.node))
            mark_cables(detection, finding->end.node, index);
        if (finding->type->leads_to == LEADS_TO_TREE && finding->end.port != NO_INDEX)
            detection->ports[finding->end.port].tree = index;
        if (gathers_unknown_ends(detection, finding))
            mark_gathered(detection, index);
    }
}

static bool is_listed(const struct finding *finding)
{
    return finding->open && finding->watched && !finding->silenced && !finding->acknowledged;
}

/* No port or node may be marked yet. */
static void publish(struct diagnosis *diagnosis)
{
    const struct detection *detection = diagnosis->detection;
    diagnosis->findings.count = diagnosis->hidden = diagnosis->suspected = 0;
    for (enum severity severity = 0; severity < SEVERITIES; severity++)
        diagnosis->counts[severity] = 0;
    for (size_t i = 0; i < detection->findings.count; i++) {
        const struct finding *finding = &detection->findings.items[i];
        if (is_listed(finding)) {
            VECTOR_PUSH(&diagnosis->findings, finding);
            diagnosis->counts[finding->severity]++;
        } else if (finding->watched) {
            diagnosis->hidden += finding->open;
            diagnosis->suspected += !finding->open;
        }
    }
    if (diagnosis->findings.count)
        qsort(diagnosis->findings.items, diagnosis->findings.count, sizeof(const struct finding *),
              compare_findings);
    mark_places(diagnosis);
}

void publish_again(struct diagnosis *diagnosis)
{
    struct detection *detection = diagnosis->detection;
    for (size_t port = 0; port < detection->topology->ports.count; port++)
        detection->ports[port].worst = detection->ports[port].tree = NO_INDEX;
    for (size_t node = 0; node < detection->topology->nodes.count; node++)
        detection->nodes[node].worst = NO_INDEX;
    publish(diagnosis);
}

/* With --node, the topology shows faults elsewhere that the user has not asked about. */
static void mark_watched(struct detection *detection)
{
    const bool everything = watches_everything(detection);
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        finding->watched = everything || watches_end(detection, &finding->end) ||
                           watches_end(detection, &finding->peer);
    }
}

static struct detection draft_after(const struct detection *last, const struct model *model)
{
    struct detection draft = *last;
    draft.model = model;
    draft.topology = topology_hold(model->topology);
    draft.relabelled = last->topology != model->topology;
    draft.topologies += draft.relabelled;
    draft.recabled = !topology_has_same_cabling(last->topology, model->topology);
    breathe();
    draft.findings.items =
        duplicate(last->findings.items, last->findings.count, sizeof(struct finding));
    draft.findings.capacity = last->findings.count;
    draft.by_id = index_map_copy(&last->by_id);
    draft.ports = allocate(model->topology->ports.count, sizeof *draft.ports);
    draft.nodes = duplicate(last->nodes, last->topology->nodes.count, sizeof *draft.nodes);
    const size_t before = last->topology->ports.count, ports = model->topology->ports.count;
    for (size_t i = 0; i < detector_count; i++)
        if (detectors[i]->port_state_size && ports > before)
            draft.states[i].ports =
                reallocate(draft.states[i].ports, before, ports, detectors[i]->port_state_size);
    return draft;
}

/* Returns how many alarms it raises. */
static uint32_t run_detectors(struct detection *draft, unsigned scope)
{
    survey_fabric(draft);
    open_findings_begin(draft);
    for (size_t i = 0; i < detector_count; i++) {
        breathe();
        draft->own = &draft->states[i];
        if (detectors[i]->runs & scope)
            detectors[i]->detect(draft);
    }
    mark_watched(draft);
    const uint32_t alarms = open_findings_settle(draft);
    breathe();
    return alarms;
}

/* Until the last breath, nothing changes on the screen but the figures of hosts and jobs. */
static void examine(struct diagnosis *diagnosis, const struct model *model, unsigned scope)
{
    struct detection draft = draft_after(diagnosis->detection, model);
    const bool regroups =
        draft.recabled || !job_list_equal(diagnosis->cluster.job_list, model->jobs);
    struct cluster cluster = regroups ? cluster_of(model) : diagnosis->cluster;
    cluster_measure(&cluster, model);
    draft.cluster = &cluster;
    diagnosis->alarms = run_detectors(&draft, scope);

    if (regroups)
        cluster_free(&diagnosis->cluster);
    topology_release(cluster.topology);
    cluster.topology = topology_hold(model->topology);
    diagnosis->cluster = cluster;
    draft.cluster = &diagnosis->cluster;
    free_shown(diagnosis->detection);
    *diagnosis->detection = draft;
    publish(diagnosis);
}

void diagnosis_update(struct diagnosis *diagnosis, const struct model *model)
{
    examine(diagnosis, model, *model->fabric_problem ? WHILE_BLIND : ON_FABRIC);
}

void diagnosis_update_local(struct diagnosis *diagnosis, const struct model *model)
{
    examine(diagnosis, model, ON_HOST);
}

static const struct finding *listed_at(const struct diagnosis *diagnosis, uint32_t index)
{
    const struct finding *findings = diagnosis->detection->findings.items;
    return index != NO_INDEX && is_listed(&findings[index]) ? &findings[index] : NULL;
}

const struct finding *diagnosis_finding(const struct diagnosis *diagnosis, uint32_t id)
{
    return listed_at(diagnosis, index_map_get(&diagnosis->detection->by_id, id));
}

const struct finding *diagnosis_of_port(const struct diagnosis *diagnosis, uint32_t port)
{
    const struct detection *detection = diagnosis->detection;
    return port < detection->topology->ports.count
               ? listed_at(diagnosis, detection->ports[port].worst)
               : NULL;
}

const struct finding *diagnosis_of_node(const struct diagnosis *diagnosis, uint32_t node)
{
    const struct detection *detection = diagnosis->detection;
    return node < detection->topology->nodes.count
               ? listed_at(diagnosis, detection->nodes[node].worst)
               : NULL;
}

const struct finding *diagnosis_cause_of_wait(const struct diagnosis *diagnosis, uint32_t port)
{
    const struct detection *detection = diagnosis->detection;
    if (port >= detection->topology->ports.count || detection->ports[port].root == NO_INDEX)
        return NULL;
    return listed_at(diagnosis, detection->ports[detection->ports[port].root].tree);
}

void diagnosis_tree(const struct diagnosis *diagnosis, const struct finding *finding,
                    branch_list *tree)
{
    tree->count = 0;
    if (finding->type->leads_to == LEADS_TO_TREE && finding->end.port != NO_INDEX)
        list_tree(diagnosis->detection, finding->end.port, tree);
}

void diagnosis_acknowledge(struct diagnosis *diagnosis, uint32_t id)
{
    const uint32_t index = index_map_get(&diagnosis->detection->by_id, id);
    if (index == NO_INDEX)
        return;
    diagnosis->detection->findings.items[index].acknowledged = true;
    publish_again(diagnosis);
}
