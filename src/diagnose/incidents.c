#include "ibtop/diagnose/incidents.h"

#include <string.h>

#include "detection.h"
#include "ibtop/base/random.h"

enum { MOST_JOBS = 50, FEWEST_CABLES_OF_A_RESTART = 4 };

/* A switch's links fall a little before it is missed, and train and get routes after it is back. */
#define BEFORE_OUTAGE (60 * SECOND)
#define AFTER_OUTAGE (300 * SECOND)

/* It joins its incident when it ends: only then is it known whether an outage explains it. */
struct opening_of_incident {
    struct incident incident;
    uint64_t key;
    bool is_listed; /* by the diagnosis that is being added */
    bool is_outage;
};

struct switch_outage {
    uint64_t guid;
    nanoseconds start, end;
};

/* Ids hold only within one run, and the evidence may move to the other end. */
static uint64_t key_of(const struct finding *finding, const struct finding_type *type)
{
    return scramble(scramble(finding->end.guid) + finding->end.number) +
           scramble(scramble(finding->peer.guid) + finding->peer.number) + type->rank;
}

static void add_name(struct job_names *names, const char *id)
{
    for (size_t i = 0; i < names->ids.count; i++)
        if (strcmp(names->ids.items[i], id) == 0)
            return;
    if (names->ids.count < MOST_JOBS)
        VECTOR_PUSH(&names->ids, duplicate_text(id));
    else
        names->has_more = true;
}

static void add_names(struct job_names *names, const struct job_names *more)
{
    names->has_more |= more->has_more;
    for (size_t i = 0; i < more->ids.count; i++)
        add_name(names, more->ids.items[i]);
}

static void free_names(struct incident *incident)
{
    struct job_names *const lists[] = {&incident->jobs, &incident->maybe_jobs};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = 0; i < lists[list]->ids.count; i++)
            free(lists[list]->ids.items[i]);
        free((void *)lists[list]->ids.items);
    }
}

static void note_bearing(const struct incidents *incidents, struct incident *incident,
                         const struct diagnosis *diagnosis, const struct finding *finding)
{
    const struct job_figures *own =
        incidents->job ? job_named(&diagnosis->cluster, incidents->job) : NULL;
    const enum bearing bearing = own ? bearing_on_job(diagnosis, finding, own) : BEARS_NOT;
    incident->bearing = LARGER(incident->bearing, bearing);
}

static void note_jobs(struct incident *incident, const struct diagnosis *diagnosis,
                      const struct finding *finding)
{
    const struct job_figures *all = diagnosis->cluster.jobs.items;
    index_list jobs = {0};
    diagnosis_jobs_touched(diagnosis, finding, &jobs);
    for (size_t i = 0; i < jobs.count; i++)
        add_name(&incident->jobs, all[jobs.items[i]].job->id);
    diagnosis_jobs_maybe(diagnosis, &finding, 1, &jobs);
    for (size_t i = 0; i < jobs.count; i++)
        add_name(&incident->maybe_jobs, all[jobs.items[i]].job->id);
    free(jobs.items);
}

static bool is_worse(const struct finding *finding, const struct finding *other)
{
    return finding->severity == other->severity ? finding->weight > other->weight
                                                : finding->severity > other->severity;
}

/* The GUID of the switch that the finding says is gone, or 0. */
static uint64_t lost_switch(const struct model *model, const struct finding *finding)
{
    const struct finding_end *end =
        finding->type == &link_down_finding && finding->peer.guid ? &finding->peer : &finding->end;
    const bool is_loss =
        finding->type == &link_down_finding || finding->type == &unreachable_finding;
    return is_loss && is_switch(model->topology, end->node) &&
                   (model->node_gone[end->node] || !end->number) &&
                   finding->severity == SEVERITY_CRITICAL
               ? end->guid
               : 0;
}

static void note_outage(struct incidents *incidents, struct switch_outage outage)
{
    for (size_t i = 0; i < incidents->outages.count; i++) {
        if (incidents->outages.items[i].guid == outage.guid) {
            incidents->outages.items[i] = outage;
            return;
        }
    }
    VECTOR_PUSH(&incidents->outages, outage);
}

static void note_finding(struct incidents *incidents, const struct diagnosis *diagnosis,
                         const struct finding *finding)
{
    const struct model *model = diagnosis->model;
    const uint64_t key = key_of(finding, finding->type);
    const bool is_new = index_map_get(&incidents->open_by_key, key) == NO_INDEX;
    if (is_new) {
        index_map_put(&incidents->open_by_key, key, (uint32_t)incidents->open.count);
        VECTOR_PUSH(&incidents->open,
                    (struct opening_of_incident){{*finding, finding->since, .count = 1}, key});
    }
    struct opening_of_incident *opening =
        &incidents->open.items[index_map_get(&incidents->open_by_key, key)];
    struct incident *incident = &opening->incident;
    opening->is_listed = true;
    /* A finding that lingers has ended, unless its evidence comes back. */
    incident->end = !finding->absences ? 0 : incident->end ? incident->end : model->wall;
    if (finding->absences && !is_new)
        return;
    if (is_worse(finding, &incident->peak))
        incident->peak = *finding;
    const bool jobs_may_differ = is_new || finding->type->leads_to != LEADS_TO_PLACE ||
                                 !jobs_lie_alike(incidents->last->model, model);
    if (jobs_may_differ)
        note_jobs(incident, diagnosis, finding);
    if (jobs_may_differ || finding->type->only_narrows)
        note_bearing(incidents, incident, diagnosis, finding);
    const uint64_t guid = lost_switch(model, finding);
    opening->is_outage |= guid != 0;
    if (guid)
        note_outage(incidents, (struct switch_outage){guid, incident->start, model->wall});
}

/* Damage to a cable is its own. What has no cable, such as a route, may follow from any outage. */
static bool is_part_of_outage(const struct incidents *incidents, const struct incident *incident)
{
    const struct finding *peak = &incident->peak;
    const bool is_anywhere = peak->type == &bad_route_finding ||
                             peak->type == &uplinks_short_finding ||
                             peak->type == &rail_missing_finding;
    for (size_t i = 0; i < incidents->outages.count && peak->type != &bad_cable_finding; i++) {
        const struct switch_outage *outage = &incidents->outages.items[i];
        if ((is_anywhere || peak->end.guid == outage->guid || peak->peer.guid == outage->guid) &&
            incident->start >= outage->start - BEFORE_OUTAGE && incident->end &&
            incident->end <= outage->end + AFTER_OUTAGE)
            return true;
    }
    return false;
}

static void file_opening(struct incidents *incidents, struct opening_of_incident *opening)
{
    struct incident *part = &opening->incident;
    const uint32_t place = index_map_get(&incidents->by_key, opening->key);
    const bool counts = (!incidents->job || part->bearing) &&
                        (opening->is_outage || !is_part_of_outage(incidents, part));
    if (counts && place == NO_INDEX) {
        index_map_put(&incidents->by_key, opening->key, (uint32_t)incidents->all.count);
        VECTOR_PUSH(&incidents->all, *part);
        return;
    }
    if (counts) {
        struct incident *whole = &incidents->all.items[place];
        whole->count++;
        whole->end = part->end;
        whole->bearing = LARGER(whole->bearing, part->bearing);
        if (is_worse(&part->peak, &whole->peak))
            whole->peak = part->peak;
        add_names(&whole->jobs, &part->jobs);
        add_names(&whole->maybe_jobs, &part->maybe_jobs);
    }
    free_names(part);
}

static void close_unlisted(struct incidents *incidents, nanoseconds end)
{
    size_t kept = 0;
    index_map_free(&incidents->open_by_key);
    for (size_t i = 0; i < incidents->open.count; i++) {
        struct opening_of_incident *opening = &incidents->open.items[i];
        if (opening->is_listed) {
            opening->is_listed = false;
            index_map_put(&incidents->open_by_key, opening->key, (uint32_t)kept);
            incidents->open.items[kept++] = *opening;
        } else {
            opening->incident.end = opening->incident.end ? opening->incident.end : end;
            file_opening(incidents, opening);
        }
    }
    incidents->open.count = kept;
}

/* A drop between two sweeps opens no finding. `cables` is 0 unless it is the whole switch's. */
static void note_drop(struct incidents *incidents, const struct diagnosis *diagnosis, uint32_t port,
                      uint32_t cables)
{
    const struct model *model = diagnosis->model;
    const struct topology *topology = model->topology;
    const struct detection place = {model, topology, .rules = diagnosis->rules};
    const uint32_t peer = cables ? NO_INDEX : far_end(topology, port);
    struct finding drop = {finding_id(&link_down_finding, port), &link_down_finding,
                           SEVERITY_WARNING, model->wall};
    drop.peer = (struct finding_end){NO_INDEX, NO_INDEX};
    describe_end(&place, &drop.end, topology, port_at(topology, port)->node,
                 cables ? NO_INDEX : port);
    if (peer != NO_INDEX)
        describe_end(&place, &drop.peer, topology, port_at(topology, peer)->node, peer);
    if (cables) {
        SAY(drop.brief, "%u links dropped at once", cables);
        SAY(drop.why, "%s and were back by the next sweep, as when a switch restarts", drop.brief);
        SAY(drop.advice, "Check the switch's power and its log.");
    } else {
        SAY(drop.brief, "dropped briefly");
        SAY(drop.why, "the link dropped, and was back by the next sweep");
        SAY(drop.advice, "If it drops again, reseat the cable.");
    }
    if (!rules_silence(diagnosis->rules, model, &drop))
        note_finding(incidents, diagnosis, &drop);
}

static bool dropped_unseen(const struct diagnosis *last, const struct diagnosis *diagnosis,
                           uint32_t port)
{
    const struct model *model = diagnosis->model;
    return model->signs[port] & SIGN_EVENTS && model->stats[port].errors.value &&
           model_measure(model, port, LINK_DOWNED).delta.value &&
           port < last->model->topology->ports.count && last->model->signs[port] & SIGN_ANSWERED &&
           port_is_up(port_at(last->model->topology, port)) &&
           port_is_up(port_at(model->topology, port)) && !diagnosis->ports[port].flaps &&
           !diagnosis->ports[cable_of(model->topology, port)].flaps;
}

static void note_drops(struct incidents *incidents, const struct diagnosis *diagnosis)
{
    const struct topology *topology = diagnosis->model->topology;
    bool *dropped = allocate(topology->ports.count, sizeof *dropped), any = false;
    for (uint32_t port = 0; port < topology->ports.count; port++)
        if (dropped_unseen(incidents->last, diagnosis, port))
            any = dropped[cable_of(topology, port)] = true;
    for (uint32_t node = 0; any && node < topology->nodes.count; node++) {
        uint32_t cables = 0, drops = 0;
        FOR_EACH_PORT (port, topology, node) {
            cables += port_is_up(port_at(topology, port));
            drops += dropped[cable_of(topology, port)];
        }
        if (drops < FEWEST_CABLES_OF_A_RESTART || drops * 4 < cables * 3)
            continue;
        if (!diagnosis->nodes[node].restarts)
            note_drop(incidents, diagnosis, node_at(topology, node)->first_port, drops);
        FOR_EACH_PORT (port, topology, node)
            dropped[cable_of(topology, port)] = false;
    }
    for (uint32_t port = 0; any && port < topology->ports.count; port++)
        if (dropped[port])
            note_drop(incidents, diagnosis, port, 0);
    free(dropped);
}

void incidents_add(struct incidents *incidents, const struct diagnosis *diagnosis, bool continues)
{
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        if (finding->severity > SEVERITY_NOTE ||
            (incidents->job && finding->type->leads_to == LEADS_TO_TREE))
            note_finding(incidents, diagnosis, finding);
    }
    if (continues)
        note_drops(incidents, diagnosis);
    close_unlisted(incidents,
                   (continues || !incidents->last ? diagnosis : incidents->last)->model->wall);
    diagnosis_release(incidents->last);
    incidents->last = diagnosis_hold(diagnosis);
}

static int compare_incidents(const void *left, const void *right)
{
    const struct incident *a = left, *b = right;
    if (a->bearing != b->bearing)
        return a->bearing > b->bearing ? -1 : 1;
    if (a->peak.severity == b->peak.severity && a->peak.type != b->peak.type)
        return a->peak.type->rank - b->peak.type->rank;
    if (is_worse(&a->peak, &b->peak) || is_worse(&b->peak, &a->peak))
        return is_worse(&a->peak, &b->peak) ? -1 : 1;
    return a->start != b->start ? ORDER(a->start, b->start)
                                : text_compare_natural(a->peak.end.label, b->peak.end.label);
}

/* The drops that come before a link counts as flapping belong to that incident. */
static bool leads_to_flapping(const struct incidents *incidents, const struct incident *incident)
{
    const uint32_t place =
        index_map_get(&incidents->by_key, key_of(&incident->peak, finding_type_named("flapping")));
    return incident->peak.type == &link_down_finding && place != NO_INDEX && incident->end &&
           incident->start >= incidents->all.items[place].start - BEFORE_OUTAGE;
}

void incidents_finish(struct incidents *incidents)
{
    close_unlisted(incidents, 0);
    for (size_t i = 0; i < incidents->all.count; i++)
        if (leads_to_flapping(incidents, &incidents->all.items[i]))
            incidents->all.items[i].count = 0;
    size_t kept = 0;
    for (size_t i = 0; i < incidents->all.count; i++) {
        if (incidents->all.items[i].count)
            incidents->all.items[kept++] = incidents->all.items[i];
        else
            free_names(&incidents->all.items[i]);
    }
    incidents->all.count = kept;
    if (kept)
        qsort(incidents->all.items, kept, sizeof(struct incident), compare_incidents);
}

void incidents_free(struct incidents *incidents)
{
    close_unlisted(incidents, 0);
    for (size_t i = 0; i < incidents->all.count; i++)
        free_names(&incidents->all.items[i]);
    free(incidents->all.items);
    free(incidents->open.items);
    free(incidents->outages.items);
    index_map_free(&incidents->by_key);
    diagnosis_release(incidents->last);
}
