/* A check of a fabric or a recording: what it covered, and what it leaves in doubt. */
#include <inttypes.h>

#include "answer.h"
#include "ibtop/app/signals.h"
#include "ibtop/base/text.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/managers.h"
#include "ibtop/model/planes.h"
#include "ibtop/model/quality.h"
#include "watch.h"

/* Some ports, by their number and the first of them. */
struct some_ports {
    uint32_t count, first;
};

static void count_port(struct some_ports *ports, uint32_t port)
{
    if (!ports->count++)
        ports->first = port;
}

static void doubt_ports(struct coverage *coverage, const struct model *model,
                        struct some_ports ports, const char *what)
{
    char label[PORT_LABEL_SIZE];
    if (ports.count)
        coverage_doubt(coverage, "%u port%s, %s%s, %s", ports.count, plural(ports.count),
                       ports.count == 1 ? "" : "such as ",
                       port_label(label, model->topology, ports.first), what);
}

static bool is_chosen(const struct model *model, uint32_t node)
{
    FOR_EACH_PORT (port, model->topology, node)
        if (model_shows(model, port))
            return true;
    return false;
}

/* An aggregation node hangs on no cable, so its silence leaves none in doubt. */
static void cover_ports(struct coverage *coverage, const struct watch *watch,
                        const struct model *model)
{
    struct some_ports unread = {0}, unmeasured = {0}, unexplored = {0};
    const bool is_cached = model->topology->basis != BASIS_DISCOVERY;
    for (uint32_t port = 0; port < model->topology->ports.count; port++) {
        const struct port *at = port_at(model->topology, port);
        if ((!at->cabled || is_cached) && port_may_hide_link(at) && is_chosen(model, at->node) &&
            watch_has_port(watch, port))
            count_port(&unexplored, port);
        if (!watch_judges_port(watch, model, port))
            continue;
        const unsigned seen = watch->seen.items[port];
        coverage->ports++;
        coverage->ports_read += seen & SAW_ERRORS;
        if (seen != (SAW_ERRORS | SAW_WAIT) &&
            node_at(model->topology, at->node)->kind != NODE_AGGREGATION)
            count_port(seen & SAW_ERRORS ? &unmeasured : &unread, port);
    }
    if (!watch->intervals || !coverage->ports) {
        coverage_doubt(coverage, "no linked port was watched for an interval");
        return;
    }
    doubt_ports(coverage, model, unread, "could not be read");
    doubt_ports(coverage, model, unexplored,
                is_cached ? "may have a link that is not in the cache"
                          : "may have a link that discovery got no answer about");
    doubt_ports(coverage, model, unmeasured,
                "could hide congestion behind a full wait counter: clear it with 'ibtop reset "
                "--counters wait'");
}

/* A recording that was made with --node holds no others. */
static void cover_names(struct coverage *coverage, const struct model *model,
                        const word_list *names)
{
    index_list ports = {0};
    struct some_ports absent = {0};
    topology_select_ports(model->topology, names->items, names->count, &ports, &(struct error){0});
    for (size_t i = 0; i < ports.count; i++)
        if (port_is_up(port_at(model->topology, ports.items[i])) &&
            !model_shows(model, ports.items[i]))
            count_port(&absent, ports.items[i]);
    free(ports.items);
    doubt_ports(coverage, model, absent, "had no place in the recording");
}

/* One stray error or drop is no doubt. */
static void cover_suspicions(struct coverage *coverage, const struct watch *watch,
                             const struct diagnosis *diagnosis)
{
    struct some_ports rising = {0};
    const struct suspicion *first = NULL;
    for (size_t i = 0; i < diagnosis->suspicions.count; i++) {
        const struct suspicion *suspicion = &diagnosis->suspicions.items[i];
        if (suspicion->goes_on && suspicion->count > 1 && watch_has_port(watch, suspicion->port)) {
            first = first ? first : suspicion;
            count_port(&rising, suspicion->port);
        }
    }
    char what[128];
    if (first)
        doubt_ports(coverage, diagnosis->model, rising,
                    text_format(what, sizeof what,
                                "had %" PRIu64
                                " %ss, and may reach the limit of %s in a longer watch",
                                first->count, first->noun, first->type->name));
    if (diagnosis->suspected && (double)watch->intervals < diagnosis->rules->limits.confirm)
        coverage_doubt(coverage, "too few intervals to confirm a suspicion");
}

/* Without its traffic, a port that waits may be saturated as well as held up. */
static void cover_roots(struct coverage *coverage, const struct diagnosis *diagnosis)
{
    const struct model *model = diagnosis->model;
    struct some_ports roots = {0};
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (diagnosis_tree_root(diagnosis, port) == port &&
            model_measure(model, port, XMIT_DATA).status == STATUS_FULL)
            count_port(&roots, port);
    doubt_ports(coverage, model, roots,
                "had to wait, and a full data counter hides why: give --clear-full");
}

/* With --node, a cable may be planned at its far end alone. */
static void cover_plan(struct coverage *coverage, const struct model *model,
                       const struct bound_plan *bound)
{
    const struct topology *plan = bound->topology;
    const size_t problems = bound->problems.count;
    if (problems)
        coverage_doubt(coverage, "%zu row%s of the plan could not be compared (%s%s)", problems,
                       plural(problems), bound->problems.texts[0],
                       problems > 1 ? ", and more" : "");
    if (model->topology->basis != BASIS_DISCOVERY) {
        coverage_doubt(coverage, "the cabling comes from a cache, so the plan was not compared");
        return;
    }
    for (uint32_t port = 0; port < model->topology->ports.count; port++) {
        const uint32_t meant = same_port_in(plan, model->topology, port);
        if (meant != NO_INDEX && port_at(plan, meant)->cabled &&
            (model_reads(model, port) || is_chosen(model, port_at(model->topology, port)->node)))
            return;
    }
    coverage_doubt(coverage, "the plan has no cable of these nodes, so nothing was compared");
}

static void say_matches(struct coverage *coverage, const struct topology *plan,
                        const struct topology *fabric)
{
    uint32_t cables = 0, matches = 0;
    for (uint32_t meant = 0; meant < plan->ports.count; meant++) {
        const uint32_t far = mutual_peer(plan, meant);
        if (far == NO_INDEX || far < meant || cable_lead(plan, meant) != meant ||
            link_is_in_box(plan, meant) || node_of_port(plan, meant)->kind == NODE_AGGREGATION ||
            node_of_port(plan, far)->kind == NODE_AGGREGATION)
            continue;
        const uint32_t port = same_port_in(fabric, plan, meant),
                       peer = same_port_in(fabric, plan, far);
        cables++;
        matches += port != NO_INDEX && peer != NO_INDEX && mutual_peer(fabric, port) == peer &&
                   cable_is_up(fabric, port);
    }
    text_append(coverage->extent, sizeof coverage->extent, "; %u of %u planned cable%s matched",
                matches, cables, plural(cables));
}

static bool lacks_routes(const struct watch *watch, const struct model *model, uint32_t node)
{
    bool is_judged = false;
    FOR_EACH_PORT (port, model->topology, node)
        is_judged |= model_shows(model, port) && watch_judges_port(watch, model, port);
    return is_judged && !routes_were_judged(model->routes, node);
}

static void cover_routes(struct coverage *coverage, const struct watch *watch,
                         const struct model *model)
{
    uint32_t count = 0, first = NO_INDEX;
    for (size_t i = 0; i < model->routes->tables.count; i++)
        if (lacks_routes(watch, model, model->routes->tables.items[i].node) && !count++)
            first = model->routes->tables.items[i].node;
    if (count)
        coverage_doubt(
            coverage,
            "the routes of %u switch%s%s, were not all read (--route-period 0 leaves routes out)",
            count, count == 1 ? ", " : "es, such as ", node_at(model->topology, first)->label);
}

static void say_extent(struct coverage *coverage, const struct watch *watch,
                       const struct model *model)
{
    char *text = coverage->extent, span[SPAN_SIZE], time[UTC_TEXT_SIZE];
    const size_t size = sizeof coverage->extent;
    if (watch->intervals && watch->span < SECOND)
        text_append(text, size, " for %.2f s", to_seconds(watch->span));
    else if (watch->intervals)
        text_append(text, size, " for %s", span_text(span, watch->span));
    if (session_playback(watch->session)) {
        text_append(text, size, ", as recorded from %s", format_utc(time, watch->first_wall));
        text_append(text, size, " to %s", format_utc(time, model->wall));
    }
    uint32_t chosen = 0, nodes = 0, first = NO_INDEX;
    for (uint32_t node = (uint32_t)model->topology->nodes.count; node-- > 0;) {
        bool is_cabled = false;
        FOR_EACH_PORT (port, model->topology, node)
            is_cabled |= port_at(model->topology, port)->cabled;
        nodes += is_cabled;
        chosen += is_chosen(model, node);
        first = is_chosen(model, node) ? node : first;
    }
    char share[48]; /* a cache may count the other nodes wrongly */
    if (model->topology->basis == BASIS_DISCOVERY)
        text_format(share, sizeof share, "%u of %u nodes", chosen, nodes);
    else
        text_format(share, sizeof share, "%u node%s", chosen, plural(chosen));
    if (chosen && chosen < nodes)
        text_append(text, size, ", only on the cables of %s (%s%s)", share,
                    node_at(model->topology, first)->label, chosen > 1 ? ", ..." : "");
    if (model->topology->basis != BASIS_DISCOVERY)
        text_append(text, size, ", with the cabling from a cache");
}

/* A link counts when both its ends gave a rate. One to an aggregation node is no cable. */
static void say_quality(struct coverage *coverage, const struct watch *watch,
                        const struct model *model)
{
    uint32_t links = 0, known = 0;
    for (uint32_t port = 0; port < model->topology->ports.count; port++) {
        const uint32_t peer = mutual_peer(model->topology, port);
        if (peer == NO_INDEX || peer < port || !watch_judges_port(watch, model, port) ||
            node_of_port(model->topology, port)->kind == NODE_AGGREGATION ||
            node_of_port(model->topology, peer)->kind == NODE_AGGREGATION)
            continue;
        links++;
        known +=
            quality_has_rate(quality_of(model, port)) && quality_has_rate(quality_of(model, peer));
    }
    if (links)
        text_append(coverage->extent, sizeof coverage->extent, "; link quality of %u of %u link%s",
                    known, links, plural(links));
}

static void cover_job(struct coverage *coverage, const struct watch *watch,
                      const struct diagnosis *diagnosis)
{
    const struct job_figures *job = job_named(&diagnosis->cluster, watch->causes.job);
    struct some_ports unwatched = {0};
    for (uint32_t port = 0; port < diagnosis->model->topology->ports.count; port++)
        if (watch_has_port(watch, port) && !model_reads(diagnosis->model, port))
            count_port(&unwatched, port);
    doubt_ports(coverage, diagnosis->model, unwatched, "lay outside the watch");
    if (job->hosts.count < job->host_count)
        coverage_doubt(coverage, "only %zu of the job's %" PRIu64 " hosts are on this fabric",
                       job->hosts.count, job->host_count);
    if (watch->past.breaks)
        coverage_doubt(coverage, "a part of the job's time was not recorded");
}

static void name_idle_rules(const struct diagnosis *diagnosis)
{
    for (uint32_t rule = 0; rule < diagnosis->rules->silences.count; rule++)
        if (diagnosis_rule_is_idle(diagnosis, rule))
            complain("[silence]: '%s' matches no node of this fabric",
                     diagnosis->rules->silences.items[rule].pattern);
}

static enum verdict conclude(struct watch *watch, const word_list *nodes, enum answer_form form)
{
    const struct scene *scene = session_scene(watch->session);
    const struct playback_status *replay = session_playback(watch->session);
    /* A recording may end with a run's first sample, which no handler gets. */
    if (!watch->past.scenes || scene->model->at != watch->last_at ||
        scene->model->wall != watch->last_wall)
        watch_add_scene(watch, scene);
    const char *job = watch->causes.job;
    const struct diagnosis *diagnosis = job ? watch->causes.last : scene->diagnosis;
    if (!diagnosis) {
        struct error error;
        job_is_unknown(scene->diagnosis, job, &error);
        return answer_unknown(form, &error);
    }
    const struct model *model = diagnosis->model;
    struct coverage coverage = {0};
    if (job)
        cover_job(&coverage, watch, diagnosis);
    if (signals_stop_request())
        coverage_doubt(&coverage, "stopped before the end");
    if (replay && *replay->skipped)
        coverage_doubt(&coverage, "%s", replay->skipped);
    if (*model->fabric_problem)
        coverage_doubt(&coverage, "%s", model->fabric_problem);
    cover_ports(&coverage, watch, model);
    if (replay)
        cover_names(&coverage, model, nodes);
    cover_suspicions(&coverage, watch, diagnosis);
    cover_roots(&coverage, diagnosis);
    if (diagnosis->plan && coverage.ports)
        cover_plan(&coverage, model, diagnosis->plan);
    if (model->routes && watch->judges_routes)
        cover_routes(&coverage, watch, model);
    if (model->routes && model->routes->suspects)
        coverage_doubt(&coverage, "a route looks broken, and no second reading has confirmed it");
    if (manager_at(model, 0) && survey_managers(model).verdict < MANAGEMENT_SOUND)
        coverage_doubt(&coverage, "it is not known whether one subnet manager is master");
    if (jobs_are_unknown(model->jobs))
        coverage_doubt(&coverage, "the jobs are not known: %s", model->jobs->problem);
    name_idle_rules(diagnosis);
    say_extent(&coverage, watch, model);
    say_quality(&coverage, watch, model);
    if (diagnosis->plan && model->topology->basis == BASIS_DISCOVERY)
        say_matches(&coverage, diagnosis->plan->topology, model->topology);
    add_notes(&coverage, &watch->past, diagnosis, watch->links.has_port);
    incidents_finish(&watch->causes);
    return answer_print(form, diagnosis, &coverage, job ? &watch->causes : NULL);
}

enum verdict watch_fabric(const struct session_plan *plan, enum answer_form form)
{
    struct error error;
    struct watch watch = {.session = session_open(plan, &error),
                          .has_fixed_length = plan->samples,
                          .judges_routes = plan->settings->route_period,
                          .causes.job = plan->settings->job};
    const bool ran = watch.session && session_run(watch.session, watch_next_step, &watch, &error);
    const enum verdict verdict =
        ran ? conclude(&watch, &plan->settings->nodes, form) : answer_unknown(form, &error);
    incidents_free(&watch.causes);
    job_links_free(&watch.links);
    session_close(watch.session, NULL);
    past_free(&watch.past);
    free(watch.seen.items);
    return verdict;
}
