/* `ibtop serve`: Prometheus metrics from the latest sweep. */
#include <poll.h>

#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/settings.h"
#include "ibtop/app/signals.h"
#include "ibtop/export/http.h"
#include "ibtop/export/listener.h"
#include "ibtop/export/metrics.h"
#include "ibtop/model/host_model.h"

static const char *listen_address = "127.0.0.1:9315";
static bool only_local;

static const struct option_group serve_options = {
    "Serving",
    (const struct option_spec[]){
        {"listen", 0, OPTION_TEXT, &listen_address, "ADDRESS:PORT",
         "where to listen (127.0.0.1:9315); :PORT for everywhere", .configurable = true},
        {"local", 0, OPTION_FLAG, &only_local,
         .help = "only this host's ports and queue pairs; needs no privilege"},
        {0},
    },
};

struct service {
    struct session *session;
    struct metrics *metrics;
    struct http_server *server;
    char address[ADDRESS_TEXT_SIZE];
    bool has_sample;
};

static byte_list make_page(void *context)
{
    const struct service *service = context;
    const struct session_activity activity = session_activity(service->session);
    return metrics_render(service->metrics, session_scene(service->session),
                          (struct collector_health){activity.late, activity.events_dropped});
}

static bool take_sample(struct service *service, struct error *error)
{
    const struct scene *scene = session_scene(service->session);
    const char *problem = scene->model->host->sample->problem;
    if (!service->has_sample && only_local && *problem)
        return FAIL(error, "%s", problem);
    if (!service->has_sample)
        complain("serving http://%s/metrics", service->address);
    service->has_sample = true;
    metrics_observe(service->metrics, scene);
    http_renew(service->server);
    return true;
}

static bool serve_until_stopped(struct service *service, struct error *error)
{
    struct pollfd watched[] = {{signals_open(false), POLLIN},
                               {session_descriptor(service->session), POLLIN},
                               {http_descriptor(service->server), POLLIN}};
    for (;;) {
        poll(watched, COUNT_OF(watched), http_timeout_ms(service->server));
        if (watched[0].revents && signals_take() && signals_stop_request())
            return true;
        const enum news news =
            watched[1].revents ? session_advance(service->session, error) : NEWS_NONE;
        if (news == NEWS_ENDED || news == NEWS_FAILED)
            return news == NEWS_ENDED;
        if (news == NEWS_SAMPLE && !take_sample(service, error))
            return false;
        http_serve(service->server);
    }
}

static bool collect_and_serve(const struct settings *settings, struct service *service,
                              struct error *error)
{
    const struct session_plan plan = {
        .interest = NO_INTEREST,
        .settings = settings,
        .reads_fabric = !only_local,
        .needs_fabric = !only_local,
        .reads_host = true,
        .samples = samples_for(settings->iterations),
    };
    service->session = session_open(&plan, error);
    if (!service->session)
        return false;
    service->metrics = metrics_create(!only_local);
    const bool served = serve_until_stopped(service, error);
    metrics_free(service->metrics);
    session_close(service->session, NULL);
    return served;
}

static int run_serve(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    struct service service = {0};
    output_survive_failures();
    /* First, so that an address that is taken costs the fabric no discovery. */
    const int listener = listener_open(listen_address, service.address, &error);
    service.server = listener < 0 ? NULL : http_start(listener, make_page, &service, &error);
    if (!service.server)
        return report_failure(&error);
    const bool served = collect_and_serve(settings, &service, &error);
    http_stop(service.server);
    return served ? EXIT_SUCCESS : report_failure(&error);
}

const struct command serve_command = {
    .name = "serve",
    .operands = "",
    .summary = "Serve Prometheus metrics at /metrics",
    .groups =
        (const struct option_group *const[]){&serve_options, &sampling_options, &fabric_options,
                                             &findings_options, &event_options, &replay_options,
                                             &demo_options, NULL},
    .run = run_serve,
    .reads_configuration = true,
};
