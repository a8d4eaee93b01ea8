/* Which findings are listed, in which order, and which is the worst at each port and node. */
#include <string.h>

#include "detection.h"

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

static void mark_end(struct diagnosis *diagnosis, uint32_t node, uint32_t port, uint32_t place)
{
    if (node != NO_INDEX)
        diagnosis->worst_of_node[node] = place;
    if (port != NO_INDEX)
        diagnosis->worst_of_port[port] = place;
}

/* A switch that is gone, or keeps going, is the reason on each of its cables. */
static void mark_cables(struct diagnosis *diagnosis, uint32_t node, uint32_t place)
{
    FOR_EACH_PORT (port, diagnosis->model->topology, node) {
        const uint32_t peer = far_end(diagnosis->model->topology, port);
        if (peer != NO_INDEX)
            diagnosis->worst_of_port[port] = diagnosis->worst_of_port[peer] = place;
    }
}

/* On each plane that the finding is about. */
static void mark_planes(struct diagnosis *diagnosis, const struct finding *finding,
                        const struct finding_end *end, uint32_t place)
{
    const struct topology *topology = diagnosis->model->topology;
    const unsigned planes = finding->planes ? finding->planes : UINT8_MAX;
    const bool is_root = finding->type->leads_to == LEADS_TO_TREE && end == &finding->end;
    mark_end(diagnosis, end->node, end->port, place);
    FOR_EACH_PLANE (port, topology, end->port) {
        if (!(planes & BIT(port_at(topology, port)->plane)))
            continue;
        mark_end(diagnosis, port_at(topology, port)->node, port, place);
        if (is_root)
            index_map_put(&diagnosis->by_root, port, place);
    }
    if (end->port != NO_INDEX)
        return;
    FOR_EACH_CHIP (chip, topology, end->node) {
        if (!(planes & BIT(chip_plane(topology, chip))))
            continue;
        mark_end(diagnosis, chip, NO_INDEX, place);
        if (finding->type->covers_cables && end == &finding->end && is_switch(topology, chip))
            mark_cables(diagnosis, chip, place);
    }
}

static void mark_gathered(struct diagnosis *diagnosis, uint32_t place)
{
    const struct topology *topology = diagnosis->model->topology;
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (diagnosis->ports[port].gathered)
            mark_end(diagnosis, port_at(topology, port)->node, port, place);
}

static uint32_t *unmarked(size_t count)
{
    return memset(allocate(count, sizeof(uint32_t)), UINT8_MAX, count * sizeof(uint32_t));
}

/* The mildest first, so that the worst is what stays. */
static void mark_places(struct diagnosis *diagnosis)
{
    const struct topology *topology = diagnosis->model->topology;
    diagnosis->worst_of_port = unmarked(topology->ports.count);
    diagnosis->worst_of_node = unmarked(topology->nodes.count);
    for (uint32_t place = (uint32_t)diagnosis->findings.count; place-- > 0;) {
        const struct finding *finding = diagnosis->findings.items[place];
        index_map_put(&diagnosis->by_id, finding->id, place);
        mark_planes(diagnosis, finding, &finding->end, place);
        mark_planes(diagnosis, finding, &finding->peer, place);
        if (gathers_unknown_ends(diagnosis->ports, finding))
            mark_gathered(diagnosis, place);
    }
    for (uint32_t node = 0; node < topology->nodes.count && diagnosis->findings.count; node++) {
        const uint32_t id = diagnosis->nodes[node].gathered_in;
        const uint32_t place = id == NO_INDEX ? id : index_map_get(&diagnosis->by_id, id);
        diagnosis->worst_of_node[node] = SMALLER(diagnosis->worst_of_node[node], place);
    }
}

static bool is_acknowledged(const struct finding *finding, const acknowledgement_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == finding->id && list->items[i].since == finding->since &&
            list->items[i].setbacks >= finding->setbacks)
            return true;
    return false;
}

static void list_findings(struct diagnosis *diagnosis, const acknowledgement_list *acknowledged)
{
    diagnosis->hidden = diagnosis->suspected = 0;
    memset(diagnosis->counts, 0, sizeof diagnosis->counts);
    for (size_t i = 0; i < diagnosis->all.count; i++) {
        const struct finding *finding = &diagnosis->all.items[i];
        if (!finding->watched)
            continue;
        if (finding->open && !finding->silenced && !is_acknowledged(finding, acknowledged)) {
            VECTOR_PUSH(&diagnosis->findings, finding);
            diagnosis->counts[finding->severity]++;
        } else if (finding->open) {
            VECTOR_PUSH(&diagnosis->hidden_findings, finding);
            diagnosis->hidden++;
        } else {
            diagnosis->suspected++;
        }
    }
    if (diagnosis->findings.count)
        qsort(diagnosis->findings.items, diagnosis->findings.count, sizeof(const struct finding *),
              compare_findings);
    mark_places(diagnosis);
    mark_jobs(diagnosis);
    group_findings(diagnosis);
}

void listed_findings_free(struct diagnosis *diagnosis)
{
    free(diagnosis->findings.items);
    memset(&diagnosis->findings, 0, sizeof diagnosis->findings);
    free(diagnosis->hidden_findings.items);
    memset(&diagnosis->hidden_findings, 0, sizeof diagnosis->hidden_findings);
    free(diagnosis->worst_of_port);
    free(diagnosis->worst_of_node);
    free(diagnosis->worst_of_job);
    free(diagnosis->group_of);
    free(diagnosis->groups.items);
    memset(&diagnosis->groups, 0, sizeof diagnosis->groups);
    index_map_free(&diagnosis->by_id);
    index_map_free(&diagnosis->by_root);
}

void listed_findings_renew(struct diagnosis *diagnosis)
{
    listed_findings_free(diagnosis);
    free(diagnosis->all.items);
    VECTOR_COPY(&diagnosis->all, &diagnosis->detection->findings);
    fold_planes(diagnosis);
    list_findings(diagnosis, &(acknowledgement_list){0});
}

const struct diagnosis *diagnosis_without(const struct diagnosis *whole,
                                          const acknowledgement_list *acknowledged)
{
    holders_add(&whole->holders);
    if (!acknowledged->count)
        return whole;
    struct diagnosis *rest = allocate(1, sizeof *rest);
    *rest = (struct diagnosis){.alarms = whole->alarms,
                               .suspicions = whole->suspicions,
                               .cluster = whole->cluster,
                               .rules = whole->rules,
                               .model = whole->model,
                               .plan = whole->plan,
                               .events = whole->events,
                               .all = whole->all,
                               .idle_rules = whole->idle_rules,
                               .ports = whole->ports,
                               .nodes = whole->nodes,
                               .whole = whole};
    list_findings(rest, acknowledged);
    return rest;
}

bool diagnosis_rule_is_idle(const struct diagnosis *diagnosis, uint32_t rule)
{
    bool is_idle = false;
    for (size_t i = 0; i < diagnosis->idle_rules.count; i++)
        is_idle |= diagnosis->idle_rules.items[i] == rule;
    for (size_t i = 0; is_idle && i < diagnosis->hidden_findings.count; i++)
        is_idle = finding_rule(diagnosis->hidden_findings.items[i]) != rule + 1;
    return is_idle;
}

static const struct finding *listed_at(const struct diagnosis *diagnosis, uint32_t place)
{
    return place == NO_INDEX ? NULL : diagnosis->findings.items[place];
}

const struct finding *diagnosis_finding(const struct diagnosis *diagnosis, uint32_t id)
{
    return listed_at(diagnosis, index_map_get(&diagnosis->by_id, id));
}

const struct finding *diagnosis_of_port(const struct diagnosis *diagnosis, uint32_t port)
{
    const bool exists = port < diagnosis->model->topology->ports.count;
    return exists ? listed_at(diagnosis, diagnosis->worst_of_port[port]) : NULL;
}

const struct finding *diagnosis_of_cable(const struct diagnosis *diagnosis, uint32_t port)
{
    uint32_t place = NO_INDEX;
    if (port < diagnosis->model->topology->ports.count)
        FOR_EACH_PLANE (each, diagnosis->model->topology, port)
            place = SMALLER(place, diagnosis->worst_of_port[each]);
    return listed_at(diagnosis, place);
}

const struct finding *diagnosis_of_node(const struct diagnosis *diagnosis, uint32_t node)
{
    const bool exists = node < diagnosis->model->topology->nodes.count;
    return exists ? listed_at(diagnosis, diagnosis->worst_of_node[node]) : NULL;
}

const struct finding *diagnosis_of_job(const struct diagnosis *diagnosis, uint32_t job)
{
    return listed_at(diagnosis, diagnosis->worst_of_job[job]);
}

const struct finding *diagnosis_cause_of_wait(const struct diagnosis *diagnosis, uint32_t port)
{
    if (port >= diagnosis->model->topology->ports.count || diagnosis->ports[port].root == NO_INDEX)
        return NULL;
    return listed_at(diagnosis, index_map_get(&diagnosis->by_root, diagnosis->ports[port].root));
}
