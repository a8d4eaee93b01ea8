#include "ibtop/app/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ibtop/app/recording.h"
#include "ibtop/app/signals.h"
#include "ibtop/app/time_spec.h"
#include "ibtop/model/pacing.h"
#include "ibtop/source/collector.h"
#include "ibtop/source/counter_sets.h"
#include "ibtop/source/read_ahead.h"
#include "sources/sources.h"

struct session {
    struct session_plan plan;
    struct diagnosis_rules rules; /* the settings', and what the source adds */
    int news;

    /* A replay has only `played`. The live view has both: its past is played from memory. */
    struct worker *live, *played;
    struct publication present;
    struct collector *collector;      /* or NULL */
    struct playback_control *control; /* likewise */
    struct playback_status playback;
    nanoseconds delay;
    binding_list bindings;

    /* For the live worker's thread. */
    struct event_sinks *event_sinks;
    struct recording *recording;

    struct publication shown;
    struct publication zero;
    acknowledgement_list acknowledged;
    struct scene scene;
};

static void hold_instead(struct publication *place, const struct publication *publication)
{
    diagnosis_hold(publication->diagnosis);
    diagnosis_release(place->diagnosis);
    *place = *publication;
}

/* The live view's past has the totals that it had at the time, so its zero holds there too. */
static bool counts_from_zero(const struct session *session)
{
    return session->zero.diagnosis && session->zero.sequence <= session->shown.sequence &&
           (session->live || session->zero.starts == session->shown.starts);
}

static void compose_scene(struct session *session)
{
    const struct diagnosis *last = session->scene.diagnosis;
    session->scene = (struct scene){
        session->shown.diagnosis->model,
        diagnosis_without(session->shown.diagnosis, &session->acknowledged),
        counts_from_zero(session) ? session->zero.diagnosis->model : NULL,
    };
    diagnosis_release(last);
}

static bool store_live(void *context, const struct delivery *delivery, struct model *model,
                       struct diagnosis *diagnosis, struct error *error)
{
    const struct session *session = context;
    event_sinks_publish(session->event_sinks, &(struct scene){model, diagnosis});
    return recording_store(session->recording, delivery->sample, model, diagnosis, error);
}

/* A jump on a large fabric plays too few samples to fill the graphs. */
static bool borrow_graphs(void *context, const struct delivery *delivery, struct model *model,
                          struct diagnosis *diagnosis, struct error *error)
{
    (void)diagnosis;
    (void)error;
    const struct session *session = context;
    uint64_t sequence;
    const struct model *live = worker_latest(session->live, &sequence);
    history_borrow(&model->history, &live->history, sequence - delivery->sequence);
    history_borrow(&model->fabric_history, &live->fabric_history, sequence - delivery->sequence);
    model_release(live);
    return true;
}

static struct worker_plan worker_plan_for(struct session *session, struct source *source)
{
    return (struct worker_plan){source, &session->rules, session->plan.interactive, session->news,
                                .context = session};
}

static bool start_playback(struct session *session, struct source *source, struct error *error)
{
    struct worker_plan plan = worker_plan_for(session, source);
    plan.store = session->live ? borrow_graphs : NULL;
    session->control = playback_control_of(source);
    session->playback = playback_status(session->control);
    session->played = worker_start(&plan, error);
    return session->played;
}

static bool open_outputs(struct session *session, struct error *error)
{
    const struct session_plan *plan = &session->plan;
    session->recording =
        recording_open(plan->settings, plan->recording_path, plan->interactive, error);
    if (!session->recording ||
        !recording_check_outputs(session->recording, plan->settings->events.log_path,
                                 plan->prints_intervals, error))
        return false;
    struct event_destinations destinations = plan->settings->events;
    destinations.has_screen = plan->interactive;
    session->event_sinks = event_sinks_open(&destinations, error);
    return session->event_sinks;
}

static bool start_live(struct session *session, struct source *source, struct error *error)
{
    struct worker_plan plan = worker_plan_for(session, source);
    plan.is_live = true;
    session->collector = collector_of(source);
    if (!session->plan.only_clears && !session->plan.own_ports) {
        plan.store = store_live;
        if (!open_outputs(session, error)) {
            source->close(source);
            return false;
        }
    }
    if (session->collector && !(plan.source = read_ahead(source, error)))
        return false;
    session->live = worker_start(&plan, error);
    if (!session->live || !session->plan.interactive)
        return session->live;
    const struct playback_plan past = {.has_screen = true, .news = session->news};
    return start_playback(
        session, playback_open(reader_open_memory(recording_memory(session->recording)), &past),
        error);
}

static bool start(struct session *session, struct error *error)
{
#define AS_ITEM(name) &(name),
    static const struct source_kind *const kinds[] = {EACH_SOURCE_KIND(AS_ITEM)};
    const struct source_kind *const *kind = kinds;
    while (kind < &kinds[COUNT_OF(kinds) - 1] && !(*kind)->is_wanted(&session->plan))
        kind++;
    session->news = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (session->news < 0)
        return FAIL(error, "cannot make an event descriptor: %s", strerror(errno));
    struct source *source = (*kind)->open(&session->plan, &session->rules, session->news, error);
    return source &&
           (playback_control_of(source) ? start_playback : start_live)(session, source, error);
}

struct session *session_open(const struct session_plan *plan, struct error *error)
{
    struct session *session = allocate(1, sizeof *session);
    session->plan = *plan;
    session->delay = plan->settings->delay;
    session->rules = plan->settings->rules;
    session->present.diagnosis = diagnosis_create(&session->rules);
    hold_instead(&session->shown, &session->present);
    compose_scene(session);
    signals_open(plan->interactive);
    if (start(session, error))
        return session;
    session_close(session, NULL);
    return NULL;
}

bool session_close(struct session *session, struct error *error)
{
    if (!session)
        return true;
    worker_stop(session->played);
    worker_stop(session->live);
    struct error printed;
    const bool closed = recording_close(session->recording, error ? error : &printed);
    if (!closed && !error)
        complain("%s", printed.text);
    event_sinks_close(session->event_sinks);
    counter_sets_release(&session->bindings);
    diagnosis_release(session->scene.diagnosis);
    diagnosis_release(session->present.diagnosis);
    diagnosis_release(session->shown.diagnosis);
    diagnosis_release(session->zero.diagnosis);
    topology_release(session->rules.expected);
    named_plan_free(session->rules.named_plan);
    free(session->acknowledged.items);
    if (session->news >= 0)
        close(session->news);
    free(session);
    return closed;
}

const struct scene *session_scene(const struct session *session)
{
    return &session->scene;
}

int session_descriptor(const struct session *session)
{
    return session->news;
}

static bool shows_the_present(const struct session *session)
{
    return session->live && session->shown.sequence == session->present.sequence;
}

/* The status comes first, so that the scene which it speaks of is there to be taken. */
enum news session_advance(struct session *session, struct error *error)
{
    eventfd_read(session->news, &(eventfd_t){0});
    if (session->control)
        session->playback = playback_status(session->control);
    enum news news =
        session->live ? worker_take(session->live, &session->present, error) : NEWS_NONE;
    if (news == NEWS_ENDED || news == NEWS_FAILED)
        return news;
    if (session->live)
        session->playback.last =
            (struct moment){session->present.sequence, session->present.diagnosis->model->wall};
    news = NEWS_NONE;
    if (session->playback.showing == SHOW_PLAYED) {
        news = worker_take(session->played, &session->shown, error);
        /* A command learns of the damage that lies before its scene, or before the end. */
        if (!session->plan.interactive)
            session->playback = playback_status(session->control);
    } else if (session->playback.showing == SHOW_LIVE &&
               session->shown.diagnosis != session->present.diagnosis) {
        hold_instead(&session->shown, &session->present);
        news = NEWS_SAMPLE;
    }
    if (news == NEWS_SAMPLE)
        compose_scene(session);
    return news;
}

const struct playback_status *session_playback(const struct session *session)
{
    return session->control ? &session->playback : NULL;
}

struct session_activity session_activity(const struct session *session)
{
    struct session_activity activity = {
        .demo = session->plan.settings->demo.scenario || session->shown.is_demo,
        .replay = !session->live,
        .readonly = session->plan.settings->readonly,
        .delay = session->delay,
        .in_past = session->shown.sequence < session->playback.last.sequence,
    };
    if (!session->collector)
        return activity;
    const struct model *model = session->present.diagnosis->model;
    const struct collector_activity collector = collector_activity(session->collector);
    activity.discovering = collector.discovering;
    activity.discovery_packets = collector.discovery_packets;
    activity.late = session->delay && model->samples > 1 && model->sweep_time > session->delay;
    activity.events_dropped = session->event_sinks ? event_sinks_dropped(session->event_sinks) : 0;
    return activity;
}

static bool tell_if_late(const struct session *session)
{
    const bool late = !session->plan.only_clears && session_activity(session).late;
    if (late)
        complain("a sweep took %.3g s, which is more than -d %g: intervals are longer, and rates "
                 "are still right",
                 to_seconds(session->scene.model->sweep_time), to_seconds(session->delay));
    return late;
}

static bool tell_if_paced(const struct session *session)
{
    char text[PACING_TEXT_SIZE];
    const bool paced = pacing_describe(text, session->scene.model);
    if (paced)
        complain("%s", text);
    return paced;
}

static bool tell_if_unmatched(const struct session *session)
{
    const char *problem = session->scene.diagnosis->cluster.problem;
    if (*problem)
        complain("%s", problem);
    return *problem;
}

bool session_run(struct session *session, scene_handler *handle, void *context, struct error *error)
{
    bool told_of_hosts = false, told_of_pacing = false;
    for (bool told = false;; told = told || tell_if_late(session)) {
        struct pollfd sources[] = {{session->news, POLLIN}, {signals_open(false), POLLIN}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[1].revents && signals_take() && signals_stop_request())
            return true;
        const enum news news = session_advance(session, error);
        if (news == NEWS_ENDED || news == NEWS_FAILED)
            return news == NEWS_ENDED;
        told_of_hosts = told_of_hosts || tell_if_unmatched(session);
        told_of_pacing = told_of_pacing || tell_if_paced(session);
        const enum next_step next =
            news == NEWS_SAMPLE && handle ? handle(context, &session->scene, error) : GO_ON;
        if (next != GO_ON)
            return next == FINISH;
    }
}

bool session_move(struct session *session, struct move move, struct error *error)
{
    if (move.kind == MOVE_TO &&
        !time_spec_parse(move.time, &(struct time_frame){0}, &(nanoseconds){0}, error))
        return false;
    const struct moment last = session->playback.last;
    move.shown = (struct moment){session->shown.sequence, session->scene.model->wall};
    session->playback = playback_move(session->control, &move);
    session->playback.last = last;
    eventfd_write(session->news, 1);
    return true;
}

void session_zero(struct session *session)
{
    hold_instead(&session->zero, &session->shown);
    compose_scene(session);
}

void session_acknowledge(struct session *session, uint32_t finding)
{
    const struct diagnosis *diagnosis = session->scene.diagnosis;
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        const struct finding *listed = diagnosis->findings.items[i];
        const struct finding_group *group = diagnosis_group_of(diagnosis, listed);
        if (listed->id == finding || (group && group->id == finding))
            VECTOR_PUSH(&session->acknowledged, acknowledgement_of(listed));
    }
    compose_scene(session);
}

void session_set_interest(struct session *session, struct interest interest)
{
    if (session->collector)
        collector_set_interest(session->collector, interest);
}

void session_set_delay(struct session *session, nanoseconds delay)
{
    session->delay = delay;
    if (session->collector)
        collector_set_delay(session->collector, delay);
}

void session_recheck(struct session *session)
{
    if (session->collector)
        collector_recheck(session->collector);
}

static bool may_change_hardware(const struct session *session, struct error *error)
{
    return (session->collector && shows_the_present(session)) ||
           FAIL(error, "this is %s: only the live view can change hardware",
                session->collector ? "the past" : "a recording");
}

bool session_clear(struct session *session, const struct clear_order *order, struct error *error)
{
    return may_change_hardware(session, error) && collector_clear(session->collector, order, error);
}

bool session_take_clear_results(struct session *session, clear_results *results)
{
    return session->collector && collector_take_clear_results(session->collector, results);
}

bool session_bind_counter_set(struct session *session, uint32_t queue_pair, struct error *error)
{
    const struct qp_stats *stats = host_queue_pair(session->scene.model->host, queue_pair);
    if (!may_change_hardware(session, error))
        return false;
    if (session->plan.settings->readonly)
        return FAIL(error, "--readonly forbids binding a counter set");
    if (session->plan.settings->demo.scenario || session->plan.settings->merged_folder)
        return FAIL(error, "only this host's real queue pairs can be bound to a counter set");
    return stats ? counter_set_bind(&session->bindings, stats->pair, error)
                 : FAIL(error, "the queue pair is gone");
}
