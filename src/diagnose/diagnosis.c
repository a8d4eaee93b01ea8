/* One interval's diagnosis: runs the detectors, and copies their findings out of their memory. */
#include "ibtop/diagnose/diagnosis.h"

#include "detection.h"
#include "usage.h"

static struct detection *detection_create(const struct diagnosis_rules *rules)
{
    struct detection *detection = allocate(1, sizeof *detection);
    *detection = (struct detection){.topology = topology_create(),
                                    .rules = rules,
                                    .limits = &rules->limits,
                                    .states = allocate(detector_count, sizeof *detection->states)};
    for (size_t i = 0; i < detector_count; i++)
        detection->states[i].state = allocate(1, detectors[i]->state_size);
    return detection;
}

static void detection_free(struct detection *detection)
{
    if (!detection)
        return;
    topology_release(detection->topology);
    bound_plan_release(detection->bound);
    free(detection->findings.items);
    index_map_free(&detection->by_id);
    free(detection->suspects.items);
    free(detection->idle_rules.items);
    for (size_t i = 0; i < detector_count; i++) {
        if (detectors[i]->free_state)
            detectors[i]->free_state(detection->states[i].state);
        free(detection->states[i].state);
        free(detection->states[i].ports);
    }
    free(detection->states);
    free(detection);
}

struct diagnosis *diagnosis_create(const struct diagnosis_rules *rules)
{
    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    diagnosis->rules = rules ? rules : &default_rules;
    diagnosis->model = model_create(false);
    diagnosis->detection = detection_create(diagnosis->rules);
    return diagnosis;
}

const struct diagnosis *diagnosis_hold(const struct diagnosis *diagnosis)
{
    holders_add(&diagnosis->holders);
    return diagnosis;
}

void diagnosis_release(const struct diagnosis *diagnosis)
{
    while (diagnosis && holders_remove(&diagnosis->holders)) {
        struct diagnosis *freed = without_const(diagnosis);
        diagnosis = freed->whole;
        listed_findings_free(freed);
        if (!freed->whole) {
            model_release(freed->model);
            bound_plan_release(freed->plan);
            cluster_free(&freed->cluster);
            event_log_free(&freed->events);
            free(freed->all.items);
            free(freed->idle_rules.items);
            free(freed->ports);
            free(freed->nodes);
            free(freed->suspicions.items);
            detection_free(freed->detection);
        }
        free(freed);
    }
}

/* An adapter that is not on the fabric could not be chosen, but its host could. */
static bool watches_host_of(const struct detection *detection, const struct finding_end *end)
{
    const struct host *host = end->guid ? cluster_host_named(detection->cluster, end->name) : NULL;
    for (size_t i = 0; host && i < host->rails.count; i++)
        if (!model_shows(detection->model, host->rails.items[i]))
            return false;
    return host;
}

static bool watches_end(const struct detection *detection, const struct finding *finding,
                        const struct finding_end *end)
{
    if (end->node == NO_INDEX)
        return watches_host_of(detection, end);
    if (end->port != NO_INDEX && port_at(detection->topology, end->port)->cabled)
        return detection->model->facts[end->port].watched;
    if (end->port != NO_INDEX && detection->model->facts[end->port].far_end)
        return true; /* the plan has a chosen node here */
    const bool on_each_cable = finding->type->covers_cables && end->port == NO_INDEX;
    FOR_EACH_PORT (port, detection->topology, end->node)
        if (detection->model->facts[port].watched ||
            (on_each_cable && model_reads(detection->model, port)))
            return true;
    return false;
}

static bool watches_everything(const struct detection *detection)
{
    for (uint32_t port = 0; port < detection->topology->ports.count; port++)
        if (!detection->model->facts[port].watched && port_at(detection->topology, port)->cabled)
            return false;
    return true;
}

/* With --node, the topology shows faults elsewhere that the user has not asked about. */
static void mark_watched(struct detection *detection)
{
    const bool everything = watches_everything(detection);
    for (size_t i = 0; i < detection->findings.count; i++) {
        struct finding *finding = &detection->findings.items[i];
        finding->watched = everything || finding->type->is_subnet_wide ||
                           watches_end(detection, finding, &finding->end) ||
                           watches_end(detection, finding, &finding->peer);
    }
}

static void adopt_model(struct detection *detection, const struct model *model)
{
    const struct topology *last = detection->topology;
    detection->model = model;
    detection->topology = topology_hold(model->topology);
    detection->relabelled = last != model->topology;
    detection->topologies += detection->relabelled;
    detection->recabled = !topology_has_same_cabling(last, model->topology);
    const struct diagnosis_rules *rules = detection->rules;
    if ((rules->expected || rules->named_plan) && (detection->recabled || !detection->plan)) {
        bound_plan_release(detection->bound);
        detection->bound = bound_plan_create(rules->expected, rules->named_plan, model->topology);
        detection->plan = detection->bound->topology;
    }
    const size_t before = last->ports.count, ports = model->topology->ports.count;
    for (size_t i = 0; i < detector_count; i++)
        if (detectors[i]->port_state_size && ports > before)
            detection->states[i].ports = reallocate(detection->states[i].ports, before, ports,
                                                    detectors[i]->port_state_size);
    topology_release(last);
}

/* Returns how many alarms it raises. */
static uint32_t run_detectors(struct detection *detection, unsigned scope)
{
    survey_fabric(detection);
    open_findings_begin(detection);
    for (size_t i = 0; i < detector_count; i++) {
        detection->own = &detection->states[i];
        if (detectors[i]->runs & scope)
            detectors[i]->detect(detection);
    }
    mark_watched(detection);
    silence_findings(detection);
    return open_findings_settle(detection);
}

static unsigned scope_of(const struct model *model)
{
    if (model->host->sample->scope != HOST_IN_FABRIC)
        return ON_HOST;
    if (*model->fabric_problem)
        return WHILE_BLIND;
    return model->topology->basis == BASIS_GUESS ? ON_GUESS : ON_FABRIC;
}

void diagnosis_advance(struct diagnosis **place, const struct model *model)
{
    struct diagnosis *last = *place, *diagnosis = *place = allocate(1, sizeof *diagnosis);
    struct detection *detection = diagnosis->detection = last->detection;
    last->detection = NULL;
    diagnosis->rules = last->rules;
    diagnosis->model = model_hold(model);
    adopt_model(detection, model);
    diagnosis->plan = bound_plan_hold(detection->bound);

    const bool regroups =
        detection->recabled || !job_list_equal(last->cluster.job_list, model->jobs);
    diagnosis->cluster =
        regroups ? cluster_of(model) : cluster_copy(&last->cluster, model->topology);
    cluster_measure(&diagnosis->cluster, model);
    detection->cluster = &diagnosis->cluster;
    detection->ports = allocate(model->topology->ports.count, sizeof *detection->ports);
    detection->nodes =
        duplicate(last->nodes, last->model->topology->nodes.count, sizeof *last->nodes);
    diagnosis->alarms = run_detectors(detection, scope_of(model));
    VECTOR_COPY(&diagnosis->idle_rules, &detection->idle_rules);
    diagnosis->ports = detection->ports;
    diagnosis->nodes = detection->nodes;
    diagnosis->suspicions = detection->suspicions;
    detection->suspicions = (suspicion_list){0};
    listed_findings_renew(diagnosis);
    finding_events_log(diagnosis, last);
    diagnosis_release(last);
}
