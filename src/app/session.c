#include "ibtop/app/session.h"

#include <poll.h>

#include "ibtop/app/configuration.h"
#include "ibtop/app/event_options.h"
#include "ibtop/app/fabric_access.h"
#include "ibtop/app/recording.h"
#include "ibtop/app/replay.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/app/site.h"
#include "ibtop/app/travel.h"
#include "ibtop/app/warm_start.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/source/counter_sets.h"
#include "ibtop/source/host.h"

/* Without a screen, the first sample waits this long for squeue: there may be few others. */
#define JOBS_PATIENCE (2 * SECOND)

struct session {
    struct session_plan plan;
    struct fabric_access access;
    struct host_reader *host;
    binding_list bindings;
    struct scheduler *scheduler; /* or NULL */
    struct collector *collector; /* NULL in a replay */
    nanoseconds delay;

    struct model *model;
    struct diagnosis *diagnosis;
    struct scene scene;
    acknowledgement_list acknowledged;
    struct event_sinks *event_sinks;
    struct recording *recording;
    struct travel *travel; /* in a replay, and on a screen */
};

/* On the collector's thread. */
static void complete_sample(void *context, struct sample *sample)
{
    const struct session *session = context;
    struct demo *demo = session->access.demo;
    if (session->plan.reads_host)
        sample->host = demo ? demo_read_host(demo) : host_read(session->host);
    /* Jobs are placed on the fabric's hosts, so without a fabric the scheduler is left alone. */
    if (session->scheduler && sample->topology->nodes.count)
        sample->jobs =
            scheduler_jobs(session->scheduler, session->plan.interactive ? 0 : JOBS_PATIENCE);
    else if (demo)
        sample->jobs = demo_jobs(demo);
}

static bool open_host(struct session *session, struct error *error)
{
    if (!session->plan.reads_host || session->access.demo)
        return true;
    session->host = host_reader_open(settings.kernel_trace, error);
    return session->host;
}

static bool open_site(struct session *session, struct error *error)
{
    const bool asks_squeue = !session->plan.ignores_jobs && !session->access.demo;
    return site_load_rules(session->access.demo, error) &&
           site_open_scheduler(&session->scheduler, asks_squeue, error);
}

static bool open_recording(struct session *session, struct error *error)
{
    const struct session_plan *plan = &session->plan;
    session->recording = recording_open(plan->interactive, session->access.demo, error);
    return session->recording &&
           recording_allows_output(session->recording, "/dev/stderr", "standard error", error) &&
           (!plan->prints_intervals ||
            recording_allows_output(session->recording, "/dev/stdout", "standard output", error));
}

static bool open_event_sinks(struct session *session, struct error *error)
{
    session->event_sinks = event_options_open(session->plan.interactive, error);
    return session->event_sinks;
}

static bool start_collector(struct session *session, struct error *error)
{
    struct fabric_access *access = &session->access;
    access->fabric.cache_is_a_guess = session->plan.interactive && !access->demo && !access->cached;
    if (access->fabric.cache_is_a_guess)
        access->cached = warm_start_load();
    const struct collector_plan plan = {
        .reads_fabric = session->plan.reads_fabric,
        .needs_fabric = session->plan.needs_fabric,
        .transport = access->demo ? demo_transport(access->demo) : NULL,
        .umad = access->umad,
        .fabric = access->fabric,
        .cached = access->cached,
        .interest = session->plan.interest,
        .delay = session->delay,
        .samples = session->plan.samples,
        .has_screen = session->plan.interactive,
        .complete = complete_sample,
        .context = session,
    };
    session->collector = collector_start(&plan, error);
    return session->collector;
}

static bool open_live(struct session *session, struct error *error)
{
    const bool interactive = session->plan.interactive;
    if (!fabric_access_load(&session->access, error) || !open_site(session, error) ||
        !open_host(session, error) || !open_recording(session, error) ||
        !open_event_sinks(session, error) || !start_collector(session, error))
        return false;
    if (interactive)
        session->travel = travel_open_live(&session->scene, recording_memory(session->recording),
                                           session_descriptor(session), &site_rules, error);
    return !interactive || session->travel;
}

static bool open_replay(struct session *session, struct error *error)
{
    if (!site_load_rules(NULL, error))
        return false;
    session->travel = travel_open_replay(&session->plan, &site_rules, error);
    return session->travel;
}

struct session *session_open(const struct session_plan *plan, struct error *error)
{
    struct session *session = allocate(1, sizeof *session);
    session->plan = *plan;
    session->delay = settings.delay;
    session->model = model_create(plan->interactive);
    session->diagnosis = diagnosis_create(&site_rules);
    session->scene = (struct scene){session->model, diagnosis_hold(session->diagnosis)};
    signals_open(plan->interactive);
    if ((replay_is_wanted() ? open_replay : open_live)(session, error))
        return session;
    session_close(session, NULL);
    return NULL;
}

bool session_close(struct session *session, struct error *error)
{
    if (!session)
        return true;
    collector_stop(session->collector);
    if (session->access.fabric.cache_is_a_guess)
        warm_start_save(session->model->topology);
    scheduler_close(session->scheduler);
    travel_close(session->travel);
    struct error printed;
    const bool closed = recording_close(session->recording, error ? error : &printed);
    if (!closed && !error)
        complain("%s", printed.text);
    event_sinks_close(session->event_sinks);
    counter_sets_release(&session->bindings);
    host_reader_close(session->host);
    fabric_access_free(&session->access);
    diagnosis_release(session->scene.diagnosis);
    model_release(session->scene.zero);
    free(session->acknowledged.items);
    diagnosis_release(session->diagnosis);
    model_release(session->model);
    free(session);
    return closed;
}

const struct scene *session_scene(const struct session *session)
{
    return session->travel ? travel_scene(session->travel) : &session->scene;
}

struct travel *session_travel(const struct session *session)
{
    return session->travel;
}

int session_descriptor(const struct session *session)
{
    return session->travel ? travel_descriptor(session->travel)
                           : collector_descriptor(session->collector);
}

static void show_latest(struct session *session)
{
    diagnosis_release(session->scene.diagnosis);
    session->scene.model = session->model;
    session->scene.diagnosis = diagnosis_without(session->diagnosis, &session->acknowledged);
}

static bool absorb(struct session *session, struct sample *sample, struct error *error)
{
    model_advance(&session->model, sample);
    diagnosis_advance(&session->diagnosis, session->model);
    show_latest(session);
    event_sinks_publish(session->event_sinks, &session->scene);
    const bool kept =
        recording_store(session->recording, sample, session->model, session->diagnosis, error);
    collector_give_back(session->collector, sample);
    return kept;
}

static enum session_news take_sample(struct session *session, struct error *error)
{
    struct sample *sample;
    switch (collector_take(session->collector, &sample, error)) {
    case COLLECTED_NOTHING:
        return NEWS_NONE;
    case COLLECTED_ALL:
        return NEWS_ENDED;
    case COLLECTED_FAILURE:
        return NEWS_FAILED;
    default:
        return absorb(session, sample, error) ? NEWS_SAMPLE : NEWS_FAILED;
    }
}

enum session_news session_advance(struct session *session, struct error *error)
{
    const enum session_news live = session->collector ? take_sample(session, error) : NEWS_NONE;
    return session->travel ? travel_advance(session->travel, live, error) : live;
}

struct session_activity session_activity(const struct session *session)
{
    if (!session->collector)
        return (struct session_activity){.demo = travel_shows_demo(session->travel)};
    const struct collector_activity activity = collector_activity(session->collector);
    return (struct session_activity){
        .discovering = activity.discovering,
        .discovery_packets = activity.discovery_packets,
        .late = session->delay && session->model->samples > 1 &&
                session->model->sweep_time > session->delay,
        .events_dropped = event_sinks_dropped(session->event_sinks),
        .demo = session->access.demo,
    };
}

static bool tell_if_late(const struct session *session)
{
    const bool late = session_activity(session).late;
    if (late)
        complain("a sweep took %.3g s, which is more than -d %g: intervals are longer, and rates "
                 "are still right",
                 to_seconds(session->model->sweep_time), to_seconds(session->delay));
    return late;
}

bool session_run(struct session *session, scene_handler *handle, void *context, struct error *error)
{
    for (bool told = false;; told = told || tell_if_late(session)) {
        struct pollfd sources[] = {{session_descriptor(session), POLLIN},
                                   {signals_open(false), POLLIN}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[1].revents && signals_take() && signals_stop_request())
            return true;
        const enum session_news news = session_advance(session, error);
        if (news == NEWS_ENDED || news == NEWS_FAILED)
            return news == NEWS_ENDED;
        const enum next_step next =
            news == NEWS_SAMPLE ? handle(context, session_scene(session), error) : GO_ON;
        if (next != GO_ON)
            return next == FINISH;
    }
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

void session_zero(struct session *session)
{
    model_release(session->scene.zero);
    session->scene.zero = model_hold(session->model);
    if (session->travel)
        travel_zero(session->travel);
}

void session_recheck(struct session *session)
{
    if (session->collector)
        collector_recheck(session->collector);
}

bool session_acknowledge(struct session *session, uint32_t finding, struct error *error)
{
    if (session_scene(session) != &session->scene)
        return FAIL(error, "only a finding of the live, present view can be acknowledged");
    VECTOR_PUSH(&session->acknowledged,
                acknowledgement_of(diagnosis_finding(session->diagnosis, finding)));
    show_latest(session);
    return true;
}

static bool shows_the_present(const struct session *session, struct error *error)
{
    return session_scene(session) == &session->scene ||
           FAIL(error, "this is %s: only the live view can change hardware",
                session->collector ? "the past" : "a recording");
}

bool session_clear(struct session *session, const struct clear_order *order, struct error *error)
{
    return shows_the_present(session, error) && collector_clear(session->collector, order, error);
}

bool session_take_clear_results(struct session *session, clear_results *results)
{
    return session->collector && collector_take_clear_results(session->collector, results);
}

bool session_bind_counter_set(struct session *session, uint32_t queue_pair, struct error *error)
{
    const struct qp_stats *stats = host_queue_pair(session->model->host, queue_pair);
    if (!shows_the_present(session, error))
        return false;
    if (settings.readonly)
        return FAIL(error, "--readonly forbids binding a counter set");
    if (!session->host)
        return FAIL(error, "only this host's real queue pairs can be bound to a counter set");
    return stats ? counter_set_bind(&session->bindings, stats->pair, error)
                 : FAIL(error, "the queue pair is gone");
}
