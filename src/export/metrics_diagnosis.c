/* Findings and jobs. */
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/cable_figures.h"
#include "metrics_parts.h"

enum { MOST_FINDINGS = 1000, MOST_JOBS = 5000 };

static void label_end(struct labels *labels, const struct finding_end *end, bool is_peer)
{
    if (guid_is_real(end->guid))
        label_guid(labels, is_peer ? "peer_guid" : "guid", end->guid);
    if (end->number)
        label_number(labels, is_peer ? "peer_port" : "port", end->number);
    if (*end->label)
        label_text(labels, is_peer ? "peer_label" : "label", end->label);
}

void expose_findings(struct exposition *out, const struct scene *scene)
{
    const struct diagnosis *diagnosis = scene->diagnosis;
    if (!diagnosis)
        return;
    expose_family(out, "ibtop_", "findings", "Open findings, by severity.");
    for (enum severity severity = 0; severity < SEVERITIES; severity++) {
        struct labels labels = {""};
        label_text(&labels, "severity", severity_name(severity));
        expose_count(out, labels.text, known_count(diagnosis->counts[severity]));
    }
    struct index_map seen = {0};
    expose_family(out, "ibtop_", "finding_start_time_seconds", "When an open finding began.");
    for (size_t i = 0; i < SMALLER(diagnosis->findings.count, MOST_FINDINGS); i++) {
        const struct finding *finding = diagnosis->findings.items[i];
        struct labels labels = {""};
        label_text(&labels, "kind", finding->type->name);
        label_text(&labels, "severity", severity_name(finding->severity));
        label_end(&labels, &finding->end, false);
        label_end(&labels, &finding->peer, true);
        if (labels_are_new(&seen, &labels))
            expose_real(out, labels.text, to_seconds(finding->since));
    }
    index_map_free(&seen);
}

static const struct job_counter {
    const char *name, *help;
    enum counter first, last;
    bool at_both_ends;
} job_counters[] = {
    {"transmit_bytes_total", "Bytes that the job's hosts sent.", XMIT_DATA, XMIT_DATA, false},
    {"receive_bytes_total", "Bytes that the job's hosts received.", RCV_DATA, RCV_DATA, false},
    {"wait_total", "Ticks of wait at both ends of its hosts' cables.", XMIT_WAIT, XMIT_WAIT, true},
    {"errors_total", "Errors at both ends of its hosts' cables.", SYMBOL_ERRORS, QP1_DROPPED, true},
};

/* The running totals of a job's ports, which lose nothing while one of them is silent. */
struct job_sum {
    uint64_t value;
    uint64_t key; /* changes with the set of counters in the sum, which then starts again */
    bool has_parts, has_gaps;
};

static void add_port(struct job_sum *sum, const struct model *model, uint32_t port,
                     const struct job_counter *what)
{
    if (port == NO_INDEX)
        return;
    for (enum counter counter = what->first; counter <= what->last; counter++) {
        const struct measure measure = model_measure(model, port, counter);
        const bool is_stuck = measure.status == STATUS_FULL && what->first == what->last;
        if (port_is_up(port_at(model->topology, port)))
            sum->has_gaps |= measure.status == STATUS_STALE || is_stuck;
        if (!measure.total.known)
            continue;
        sum->value += measure.total.value;
        sum->key += carried_count_key(port, counter);
        sum->has_parts = true;
    }
}

/* Both ends count a drop. */
static uint64_t drops_counted_twice(const struct model *model, uint32_t port)
{
    const uint32_t peer = port_at(model->topology, port)->peer;
    return peer == NO_INDEX ? 0
                            : SMALLER(model_measure(model, port, LINK_DOWNED).since_start.value,
                                      model_measure(model, peer, LINK_DOWNED).since_start.value);
}

static struct job_sum sum_job(const struct scene *scene, const struct job_figures *job,
                              const struct job_counter *what)
{
    struct job_sum sum = {.key = carried_count_key(hash_text(job->job->id), what->first)};
    for (size_t i = 0; i < job->hosts.count; i++) {
        const index_list *rails = &scene->diagnosis->cluster.hosts.items[job->hosts.items[i]].rails;
        for (size_t rail = 0; rail < rails->count; rail++) {
            FOR_EACH_PLANE (port, scene->model->topology, rails->items[rail]) {
                const bool of_errors = what->first == SYMBOL_ERRORS;
                if (!of_errors || !plane_repeats_errors(scene->model, port)) {
                    add_port(&sum, scene->model, port, what);
                    sum.value -= of_errors ? drops_counted_twice(scene->model, port) : 0;
                }
                if (what->at_both_ends)
                    add_port(&sum, scene->model, port_at(scene->model->topology, port)->peer, what);
            }
        }
    }
    return sum;
}

static size_t job_count(const struct scene *scene)
{
    const struct job_list *jobs = scene->model->jobs;
    if (!scene->diagnosis || (jobs && jobs->is_private))
        return 0;
    return SMALLER(scene->diagnosis->cluster.jobs.count, MOST_JOBS);
}

/* Remembers each sum as it was when the job was first seen. */
void observe_jobs(struct carried_counts *carried, const struct scene *scene)
{
    carried_counts_next_sample(carried);
    for (size_t job = 0; job < job_count(scene); job++) {
        for (size_t i = 0; i < COUNT_OF(job_counters); i++) {
            const struct job_sum sum =
                sum_job(scene, &scene->diagnosis->cluster.jobs.items[job], &job_counters[i]);
            carried_count_keep(carried, sum.key, sum.value, 0);
        }
    }
}

/* `what` is NULL for the number of hosts. */
static void expose_job_family(struct exposition *out, const struct carried_counts *carried,
                              const struct scene *scene, const struct job_counter *what)
{
    struct index_map seen = {0};
    for (size_t i = 0; i < job_count(scene); i++) {
        const struct job_figures *job = &scene->diagnosis->cluster.jobs.items[i];
        struct labels labels = {""};
        /* Prometheus keeps `job` for itself. */
        label_text(&labels, "job_id", job->job->id);
        label_text(&labels, "user", job->job->user);
        if (!labels_are_new(&seen, &labels))
            continue;
        if (!what) {
            expose_count(out, labels.text, known_count(job->host_count));
            continue;
        }
        const struct job_sum sum = sum_job(scene, job, what);
        const struct count start = carried_count_of(carried, sum.key);
        const bool known =
            start.known && sum.has_parts && !sum.has_gaps && sum.value >= start.value;
        (what->at_both_ends ? expose_count : expose_words)(
            out, labels.text, (struct count){sum.value - start.value, known});
    }
    index_map_free(&seen);
}

void expose_jobs(struct exposition *out, const struct carried_counts *carried,
                 const struct scene *scene)
{
    expose_family(out, "ibtop_", "scheduler_up", "1 if the running jobs are known.");
    if (scene->model->jobs)
        expose_real(out, "", !jobs_are_unknown(scene->model->jobs));
    expose_family(out, "ibtop_job_", "hosts", "Hosts in a running job.");
    expose_job_family(out, carried, scene, NULL);
    for (size_t i = 0; i < COUNT_OF(job_counters); i++) {
        expose_family(out, "ibtop_job_", job_counters[i].name, job_counters[i].help);
        expose_job_family(out, carried, scene, &job_counters[i]);
    }
}
