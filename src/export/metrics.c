#include "ibtop/export/metrics.h"

#include "ibtop/table/fabric_views.h"
#include "metrics_parts.h"

struct metrics {
    bool with_fabric;
    uint64_t sweeps, requests, events[EVENT_KINDS];
    struct carried_counts jobs, host;
};

struct metrics *metrics_create(bool with_fabric)
{
    struct metrics *metrics = allocate(1, sizeof *metrics);
    metrics->with_fabric = with_fabric;
    return metrics;
}

void metrics_observe(struct metrics *metrics, const struct scene *scene)
{
    metrics->sweeps++;
    metrics->requests += scene->model->mads;
    row_list events = {0};
    events_view.list(scene, &events);
    for (size_t i = 0; i < events.count; i++)
        metrics->events[event_of_row(scene, events.items[i])->kind]++;
    free(events.items);
    observe_jobs(&metrics->jobs, scene);
    observe_host(&metrics->host, scene->model);
}

static void expose_one(struct exposition *out, const char *name, const char *help, double value)
{
    expose_family(out, "ibtop_", name, help);
    expose_real(out, "", value);
}

static void expose_collector(struct exposition *out, const struct metrics *metrics,
                             const struct model *model, struct collector_health health)
{
    expose_family(out, "ibtop_", "build_info", "The version of ibtop.");
    expose_real(out, "version=\"" IBTOP_VERSION "\"", 1);
    expose_one(out, "sweeps_total", "Samples taken.", (double)metrics->sweeps);
    expose_one(out, "sweep_timestamp_seconds", "When the latest sample was taken.",
               to_seconds(model->wall));
    expose_one(out, "sweep_late", "1 if the latest sweep did not fit the interval.", health.late);
    expose_one(out, "events_dropped_total", "Events that a log or a command did not get.",
               (double)health.events_dropped);
}

static void expose_sweep(struct exposition *out, const struct metrics *metrics,
                         const struct model *model)
{
    expose_one(out, "fabric_up", "1 if the fabric can be read.",
               !*model->fabric_problem && model->totals.ports_read);
    expose_one(out, "sweep_duration_seconds", "How long the latest sweep took.",
               to_seconds(model->sweep_time));
    expose_one(out, "requests_total", "Management requests sent.", (double)metrics->requests);
    expose_one(out, "nodes", "Nodes with a link.", model->totals.nodes);
    expose_one(out, "ports_linked", "Ports with a link.", model->totals.ports);
    expose_one(out, "ports_read", "Linked ports that answered in the latest sweep.",
               model->totals.ports_read);
    expose_family(out, "ibtop_", "events_total", "Events, by kind.");
    for (enum event_kind kind = 0; kind < EVENT_KINDS; kind++) {
        struct labels labels = {""};
        label_text(&labels, "kind", event_kind_name(kind));
        expose_count(out, labels.text, known_count(metrics->events[kind]));
    }
}

byte_list metrics_render(const struct metrics *metrics, const struct scene *scene,
                         struct collector_health health)
{
    struct exposition out = {0};
    expose_collector(&out, metrics, scene->model, health);
    if (metrics->with_fabric) {
        expose_sweep(&out, metrics, scene->model);
        expose_managers(&out, scene->model);
        expose_findings(&out, scene);
        expose_jobs(&out, &metrics->jobs, scene);
        expose_ports(&out, scene->model);
        expose_quality(&out, scene->model);
    }
    expose_host(&out, &metrics->host, scene->model);
    return out.text;
}

void metrics_free(struct metrics *metrics)
{
    if (!metrics)
        return;
    carried_counts_free(&metrics->jobs);
    carried_counts_free(&metrics->host);
    free(metrics);
}
