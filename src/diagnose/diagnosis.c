#include "ibtop/diagnose/diagnosis.h"

#include "inquiry.h"
#include "usage.h"

typedef void detector(struct inquiry *inquiry);

#define AS_ITEM(name) name,
static detector *const fabric_detectors[] = {EACH_FABRIC_DETECTOR(AS_ITEM) NULL};
static detector *const local_detectors[] = {detect_local_faults, detect_bad_cables, detect_discards,
                                            detect_held_errors, NULL};
static detector *const blind_detectors[] = {report_blindness, NULL};

struct diagnosis *diagnosis_create(const struct diagnosis_rules *rules)
{
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    diagnosis->rules = rules ? rules : &default_rules;
    diagnosis->inquiry = allocate(1, sizeof *diagnosis->inquiry);
    *diagnosis->inquiry = (struct inquiry){.topology = topology_create(),
                                           .rules = diagnosis->rules,
                                           .limits = &diagnosis->rules->limits,
                                           .cluster = &diagnosis->cluster};
    return diagnosis;
}

/* All that a draft does not take over. */
static void free_shown(struct inquiry *inquiry)
{
    topology_release(inquiry->topology);
    free(inquiry->ledger.items);
    index_map_free(&inquiry->by_id);
    free(inquiry->ports);
    free(inquiry->nodes);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    struct inquiry *inquiry = diagnosis->inquiry;
    free_shown(inquiry);
    free(inquiry->memory.items);
    free(inquiry->scars.items);
    index_map_free(&inquiry->scars_by_port);
    free(inquiry->suspects.items);
    free(inquiry->degraded.items);
    free(inquiry);
    cluster_free(&diagnosis->cluster);
    free(diagnosis->findings.items);
    free(diagnosis);
}

static bool watches_end(const struct inquiry *inquiry, const struct finding_end *end)
{
    return end->node != NO_INDEX && node_at(inquiry->topology, end->node)->port_count &&
           inquiry->model->facts[node_at(inquiry->topology, end->node)->first_port].watched;
}

static bool watches_everything(const struct inquiry *inquiry)
{
    for (uint32_t port = 0; port < inquiry->topology->ports.count; port++)
        if (!inquiry->model->facts[port].watched && port_at(inquiry->topology, port)->cabled)
            return false;
    return true;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left;
    const struct finding *b = *(const struct finding *const *)right;
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->weight > b->weight || a->weight < b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->id < b->id ? -1 : a->id > b->id;
}

static void mark_end(struct inquiry *inquiry, uint32_t node, uint32_t port, uint32_t index)
{
    if (node != NO_INDEX)
        inquiry->nodes[node].worst = index;
    if (port != NO_INDEX)
        inquiry->ports[port].worst = index;
}

/* A switch that is gone, or keeps going, is the reason on each of its cables. */
static void mark_cables(struct inquiry *inquiry, uint32_t node, uint32_t index)
{
    FOR_EACH_PORT (port, inquiry->topology, node) {
        const uint32_t peer = far_end(inquiry->topology, port);
        if (peer != NO_INDEX)
            inquiry->ports[port].worst = inquiry->ports[peer].worst = index;
    }
}

static void mark_gathered(struct inquiry *inquiry, uint32_t index)
{
    for (uint32_t port = 0; port < inquiry->topology->ports.count; port++)
        if (inquiry->ports[port].gathered)
            mark_end(inquiry, port_at(inquiry->topology, port)->node, port, index);
}

/* The mildest first, so that the worst is what stays. */
static void mark_places(struct diagnosis *diagnosis)
{
    struct inquiry *inquiry = diagnosis->inquiry;
    for (size_t i = diagnosis->findings.count; i-- > 0;) {
        const struct finding *finding = diagnosis->findings.items[i];
        const uint32_t index = (uint32_t)(finding - inquiry->ledger.items);
        mark_end(inquiry, finding->end.node, finding->end.port, index);
        mark_end(inquiry, finding->peer.node, finding->peer.port, index);
        if ((finding->kind == FINDING_UNREACHABLE || finding->kind == FINDING_FLAPPING) &&
            finding->end.port == NO_INDEX && is_switch(inquiry->topology, finding->end.node))
            mark_cables(inquiry, finding->end.node, index);
        if (gathers_unknown_ends(inquiry, finding))
            mark_gathered(inquiry, index);
    }
}

static bool is_listed(const struct finding *finding)
{
    return finding->open && finding->watched && !finding->silenced && !finding->acknowledged;
}

/* No port or node may be marked yet. */
static void publish(struct diagnosis *diagnosis)
{
    const struct inquiry *inquiry = diagnosis->inquiry;
    diagnosis->findings.count = diagnosis->hidden = diagnosis->suspected = 0;
    for (enum severity severity = 0; severity < SEVERITIES; severity++)
        diagnosis->counts[severity] = 0;
    for (size_t i = 0; i < inquiry->ledger.count; i++) {
        const struct finding *finding = &inquiry->ledger.items[i];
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
    struct inquiry *inquiry = diagnosis->inquiry;
    for (size_t port = 0; port < inquiry->topology->ports.count; port++)
        inquiry->ports[port].worst = NO_INDEX;
    for (size_t node = 0; node < inquiry->topology->nodes.count; node++)
        inquiry->nodes[node].worst = NO_INDEX;
    publish(diagnosis);
}

/* With --node, the topology shows faults elsewhere that the user has not asked about. */
static void mark_watched(struct inquiry *inquiry)
{
    const bool everything = watches_everything(inquiry);
    for (size_t i = 0; i < inquiry->ledger.count; i++) {
        struct finding *finding = &inquiry->ledger.items[i];
        finding->watched = everything || watches_end(inquiry, &finding->end) ||
                           watches_end(inquiry, &finding->peer);
    }
}

static struct inquiry draft_after(const struct inquiry *last, const struct model *model)
{
    struct inquiry draft = *last;
    draft.model = model;
    draft.topology = topology_hold(model->topology);
    draft.relabelled = last->topology != model->topology;
    draft.recabled = !topology_has_same_cabling(last->topology, model->topology);
    breathe();
    draft.ledger.items = duplicate(last->ledger.items, last->ledger.count, sizeof(struct finding));
    draft.ledger.capacity = last->ledger.count;
    draft.by_id = index_map_copy(&last->by_id);
    draft.ports = allocate(model->topology->ports.count, sizeof *draft.ports);
    draft.nodes = duplicate(last->nodes, last->topology->nodes.count, sizeof *draft.nodes);
    return draft;
}

/* Returns how many alarms it raises. */
static uint32_t run_detectors(struct inquiry *draft, detector *const *detectors)
{
    survey_fabric(draft);
    ledger_begin(draft);
    for (; *detectors; detectors++) {
        breathe();
        (*detectors)(draft);
    }
    mark_watched(draft);
    const uint32_t alarms = ledger_settle(draft);
    breathe();
    return alarms;
}

/* Until the last breath, nothing changes on the screen but the figures of hosts and jobs. */
static void examine(struct diagnosis *diagnosis, const struct model *model,
                    detector *const *detectors)
{
    struct inquiry draft = draft_after(diagnosis->inquiry, model);
    const bool regroups =
        draft.recabled || !job_list_equal(diagnosis->cluster.job_list, model->jobs);
    struct cluster cluster = regroups ? cluster_of(model) : diagnosis->cluster;
    cluster_measure(&cluster, model);
    draft.cluster = &cluster;
    diagnosis->alarms = run_detectors(&draft, detectors);

    if (regroups)
        cluster_free(&diagnosis->cluster);
    topology_release(cluster.topology);
    cluster.topology = topology_hold(model->topology);
    diagnosis->cluster = cluster;
    draft.cluster = &diagnosis->cluster;
    free_shown(diagnosis->inquiry);
    *diagnosis->inquiry = draft;
    publish(diagnosis);
}

void diagnosis_update(struct diagnosis *diagnosis, const struct model *model)
{
    examine(diagnosis, model, *model->fabric_problem ? blind_detectors : fabric_detectors);
}

void diagnosis_update_local(struct diagnosis *diagnosis, const struct model *model)
{
    examine(diagnosis, model, local_detectors);
}

static const struct finding *listed_at(const struct diagnosis *diagnosis, uint32_t index)
{
    const struct finding *findings = diagnosis->inquiry->ledger.items;
    return index != NO_INDEX && is_listed(&findings[index]) ? &findings[index] : NULL;
}

const struct finding *diagnosis_finding(const struct diagnosis *diagnosis, uint32_t id)
{
    return listed_at(diagnosis, index_map_get(&diagnosis->inquiry->by_id, id));
}

const struct finding *diagnosis_of_port(const struct diagnosis *diagnosis, uint32_t port)
{
    const struct inquiry *inquiry = diagnosis->inquiry;
    return port < inquiry->topology->ports.count ? listed_at(diagnosis, inquiry->ports[port].worst)
                                                 : NULL;
}

const struct finding *diagnosis_of_node(const struct diagnosis *diagnosis, uint32_t node)
{
    const struct inquiry *inquiry = diagnosis->inquiry;
    return node < inquiry->topology->nodes.count ? listed_at(diagnosis, inquiry->nodes[node].worst)
                                                 : NULL;
}

const struct finding *diagnosis_cause_of_wait(const struct diagnosis *diagnosis, uint32_t port)
{
    const struct inquiry *inquiry = diagnosis->inquiry;
    if (port >= inquiry->topology->ports.count || inquiry->ports[port].root == NO_INDEX)
        return NULL;
    const uint32_t root = inquiry->ports[port].root;
    const struct finding *slow =
        diagnosis_finding(diagnosis, finding_id(FINDING_SLOW_RECEIVER, root));
    return slow ? slow : diagnosis_finding(diagnosis, finding_id(FINDING_CONGESTION_ROOT, root));
}

void diagnosis_tree(const struct diagnosis *diagnosis, const struct finding *finding,
                    branch_list *tree)
{
    tree->count = 0;
    if ((finding->kind == FINDING_SLOW_RECEIVER || finding->kind == FINDING_CONGESTION_ROOT) &&
        finding->end.port != NO_INDEX)
        list_tree(diagnosis->inquiry, finding->end.port, tree);
}

void diagnosis_acknowledge(struct diagnosis *diagnosis, uint32_t id)
{
    const uint32_t index = index_map_get(&diagnosis->inquiry->by_id, id);
    if (index == NO_INDEX)
        return;
    diagnosis->inquiry->ledger.items[index].acknowledged = true;
    publish_again(diagnosis);
}
