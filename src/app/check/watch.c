#include "watch.h"

#include "ibtop/diagnose/rules.h"
#include "ibtop/model/managers.h"

/* Beyond those that confirm congestion, so that a lull or a lost answer does not hide it. */
enum { SPARE_INTERVALS = 2 };
/* An open question does not extend a watch beyond this, so that it ends within 30 s. */
#define LONGEST_WATCH (29500 * MILLISECOND)

bool watch_has_port(const struct watch *watch, uint32_t port)
{
    return !watch->causes.job || watch->links.has_port[port];
}

bool watch_judges_port(const struct watch *watch, const struct model *model, uint32_t port)
{
    return watch_has_port(watch, port) && model_reads(model, port) &&
           port_is_up(port_at(model->topology, port));
}

/* Congestion starts at switches, so an adapter's wait counter, often full, is not needed. */
static unsigned measured(const struct model *model, uint32_t port)
{
    const struct port_stats *stats = &model->stats[port];
    unsigned seen = stats->errors.known || stats->errors_hidden ? SAW_ERRORS : 0;
    if (!(model->signs[port] & SIGN_MAY_WAIT) || !is_switch_port(model->topology, port))
        return seen | SAW_WAIT;
    const enum status wait = model_measure(model, port, XMIT_WAIT).status;
    return seen | (wait == STATUS_OK || wait == STATUS_UNSUPPORTED ? SAW_WAIT : 0);
}

/* Returns whether the scene has the job. */
static bool follow_job(struct watch *watch, const struct scene *scene)
{
    const struct job_figures *job = job_named(&scene->diagnosis->cluster, watch->causes.job);
    if (!job)
        return false;
    job_links_update(&watch->links, scene->diagnosis, job);
    incidents_add(&watch->causes, scene->diagnosis,
                  watch->past.scenes &&
                      scene->model->at - scene->model->interval == watch->last_at);
    return true;
}

bool watch_add_scene(struct watch *watch, const struct scene *scene)
{
    const struct model *model = scene->model;
    if (watch->causes.job && !follow_job(watch, scene))
        return false;
    const struct playback_status *replay = session_playback(watch->session);
    if (!watch->past.scenes) {
        watch->first_wall = model->wall;
    } else if (model->interval) {
        const bool is_new = !replay || model->wall > replay->opened_at_wall || watch->new_intervals;
        watch->intervals++;
        watch->span += model->interval;
        watch->new_intervals += is_new;
        watch->new_span += is_new ? model->interval : 0;
    }
    /* A recording's next run may have other ports. */
    if (watch->past.scenes && model->at - model->interval != watch->last_at) {
        watch->seen.count = 0;
        past_add_break(&watch->past, watch->last_wall, model->wall - model->interval);
    }
    watch->last_at = model->at;
    watch->last_wall = model->wall;
    if (watch->causes.job)
        watch->past.scenes++;
    else
        past_add_scene(&watch->past, scene->diagnosis);
    while (watch->seen.count < model->topology->ports.count)
        VECTOR_PUSH(&watch->seen, 0);
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (watch->seen.items[port] != (SAW_ERRORS | SAW_WAIT) && model_reads(model, port))
            watch->seen.items[port] |= (uint8_t)measured(model, port);
    return true;
}

/* Errors or drops go on, or an answer may still come, as from a paced node about a suspicion. */
static bool has_open_question(const struct watch *watch, const struct scene *scene)
{
    for (size_t i = 0; i < scene->diagnosis->suspicions.count; i++)
        if (scene->diagnosis->suspicions.items[i].goes_on &&
            watch_has_port(watch, scene->diagnosis->suspicions.items[i].port))
            return true;
    const struct model *model = scene->model;
    for (uint32_t port = 0; port < model->topology->ports.count; port++)
        if (watch_judges_port(watch, model, port) &&
            ((model->facts[port].slow && !(watch->seen.items[port] & SAW_ERRORS)) ||
             (model->facts[port].pacing && scene->diagnosis->suspected)))
            return true;
    return survey_managers(model).verdict == MANAGEMENT_UNSURE ||
           (model->jobs && model->jobs->is_awaited) || (model->routes && model->routes->suspects);
}

enum next_step watch_next_step(void *context, const struct scene *scene, struct error *error)
{
    (void)error;
    struct watch *watch = context;
    const struct playback_status *replay = session_playback(watch->session);
    const struct job_list *jobs = scene->model->jobs;
    if (!watch_add_scene(watch, scene))
        return (replay && (!replay->follows || scene->model->wall < replay->opened_at_wall)) ||
                       (jobs && jobs->is_awaited)
                   ? GO_ON
                   : FINISH;
    if (watch->has_fixed_length || (replay && !replay->follows) ||
        (double)watch->new_intervals < scene->diagnosis->rules->limits.confirm + SPARE_INTERVALS)
        return GO_ON;
    const bool has_time = watch->new_span + scene->model->interval <= LONGEST_WATCH;
    return has_time && has_open_question(watch, scene) ? GO_ON : FINISH;
}
