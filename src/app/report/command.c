/* `ibtop report`: what happened over a span, on one page. */
#include <string.h>
#include <time.h>

#include "ibtop/app/output.h"
#include "ibtop/app/session.h"
#include "ibtop/app/signals.h"
#include "ibtop/app/time_spec.h"
#include "ibtop/base/text.h"
#include "ibtop/export/incident_rows.h"
#include "link_totals.h"

enum { LIVE_INTERVALS = 10, MOST_INCIDENTS = 20, MOST_GAPS = 10, MOST_JOBS_NAMED = 8 };

/* An interval is a gap when it is three times the one before, and this much more. */
#define SLACK (5 * SECOND)

static const char *format_name = "text";

/* In CSV and JSON a gap is a row too, or the night would seem quiet. */
static const struct finding_type gap_type = {.name = "not-recorded"};

struct report {
    const struct settings *settings;
    struct session *session;
    struct incidents incidents;
    struct link_totals links;
    struct job_links job_links;
    VECTOR(struct incident) gaps;
    nanoseconds first_wall, last_wall, last_at, last_interval; /* of the scenes that count */
    nanoseconds watched;
    uint32_t ports, ports_read; /* the most in any interval */
    bool lacks_job;             /* in the last scene */
};

static void add_gap(struct report *report, nanoseconds start, nanoseconds end, const char *why)
{
    struct incident *last = report->gaps.count ? &report->gaps.items[report->gaps.count - 1] : NULL;
    if (last && last->end == start && strcmp(last->peak.why, why) == 0) {
        last->end = end;
        return;
    }
    struct incident gap = {{.type = &gap_type}, start, end, 1};
    text_format(gap.peak.why, sizeof gap.peak.why, "%s", why);
    VECTOR_PUSH(&report->gaps, gap);
}

/* The monotonic clock stands still while a host is suspended, and runs while a recorder is. */
static void look_for_gap(struct report *report, const struct model *model, bool continues)
{
    const nanoseconds usual = report->last_interval ? report->last_interval : model->interval;
    if (!continues)
        add_gap(report, report->last_wall, model->wall - model->interval, "nothing was recorded");
    else if (model->wall - report->last_wall > 3 * usual + SLACK)
        add_gap(report, report->last_wall, model->wall, "no sample was taken");
    else if (*model->fabric_problem || !model->totals.ports_read)
        add_gap(report, report->last_wall, model->wall, "the fabric could not be read");
    else
        report->watched += model->interval;
}

static enum next_step note_scene(void *context, const struct scene *scene, struct error *error)
{
    (void)error;
    struct report *report = context;
    const struct model *model = scene->model;
    const char *name = report->incidents.job;
    const struct job_figures *job = name ? job_named(&scene->diagnosis->cluster, name) : NULL;
    const bool goes_on = report->first_wall && !report->lacks_job;
    report->lacks_job = name && !job;
    if (report->lacks_job)
        return model->is_replayed || jobs_are_unknown(model->jobs) ? GO_ON : FINISH;
    if (job)
        job_links_update(&report->job_links, scene->diagnosis, job);
    const bool continues = goes_on && model->at - model->interval == report->last_at;
    if (goes_on)
        look_for_gap(report, model, continues);
    if (goes_on && !continues)
        report->watched += model->interval;
    if (goes_on && model->interval)
        link_totals_add(&report->links, model, report->job_links.has_port);
    incidents_add(&report->incidents, scene->diagnosis, continues);
    report->first_wall = report->first_wall ? report->first_wall : model->wall;
    report->last_wall = model->wall;
    report->last_at = model->at;
    report->last_interval = model->interval;
    report->ports = LARGER(report->ports, model->totals.ports);
    report->ports_read = LARGER(report->ports_read, model->totals.ports_read);
    return GO_ON;
}

/* What was asked for may begin before the recording, or end after it. */
static void add_outer_gaps(struct report *report, const struct playback_status *replay)
{
    const struct replay_settings *asked = &report->settings->replay;
    struct time_frame frame = {replay->first.wall, replay->last.wall};
    const nanoseconds slack = 3 * report->last_interval + SLACK, now = clock_wall();
    nanoseconds from = 0, to = 0;
    if (asked->from && time_spec_parse(asked->from, &frame, &from, &(struct error){0}) &&
        from < report->first_wall - slack)
        add_gap(report, from, report->first_wall, "the recording had not begun");
    frame.from = asked->from && strchr(asked->from, ':') ? from : 0;
    if (!asked->to || !time_spec_parse(asked->to, &frame, &to, &(struct error){0}))
        return;
    to = now > report->last_wall ? SMALLER(to, now) : to;
    if (to > report->last_wall + slack)
        add_gap(report, report->last_wall, to, "nothing was recorded");
}

static int compare_starts(const void *left, const void *right)
{
    const struct incident *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return text_compare_natural(a->peak.end.label, b->peak.end.label);
}

static int compare_lengths(const void *left, const void *right)
{
    const struct incident *a = left, *b = right;
    return (a->end - a->start < b->end - b->start) - (a->end - a->start > b->end - b->start);
}

static void sort(struct incident *incidents, size_t count,
                 int (*compare)(const void *, const void *))
{
    if (count)
        qsort(incidents, count, sizeof *incidents, compare);
}

static void print_time(const char *before, nanoseconds wall, bool in_full)
{
    const time_t seconds = wall / SECOND;
    struct tm local = {0};
    char text[64];
    localtime_r(&seconds, &local);
    strftime(text, sizeof text, in_full ? "%F %T %Z" : "%b %d %T", &local);
    printf("%s%s", before, text);
}

static void print_span(const struct incident *incident)
{
    char span[SPAN_SIZE];
    print_time("  ", incident->start, false);
    if (incident->end) {
        print_time(" to ", incident->end, false);
        printf(" (%s)", span_text(span, incident->end - incident->start));
    } else {
        printf(", still open");
    }
    if (incident->count > 1)
        printf(", %u times", incident->count);
}

static void print_incident(const struct incident *incident)
{
    const struct finding *peak = &incident->peak;
    char jobs[CELL_TEXT_SIZE];
    print_span(incident);
    printf(": %s %s: %s%s%s\n      Peak: %s\n", severity_name(peak->severity), peak->type->name,
           peak->end.label, peak->peer.guid ? " <-> " : "", peak->peer.label, peak->why);
    if (incident->jobs.ids.count)
        printf("      Jobs: %s\n", job_names_text(jobs, &incident->jobs, MOST_JOBS_NAMED));
    if (incident->maybe_jobs.ids.count)
        printf("      Maybe: %s\n", job_names_text(jobs, &incident->maybe_jobs, MOST_JOBS_NAMED));
}

static void print_heading(const struct report *report)
{
    char span[SPAN_SIZE];
    if (report->incidents.job)
        printf("Job %s, from", report->incidents.job);
    print_time(report->incidents.job ? " " : "From ", report->first_wall, true);
    print_time(" to ", report->last_wall, true);
    printf(": read %u of %u ports for %s\n", report->ports_read, report->ports,
           span_text(span, report->watched));
}

static void print_standing(const struct incident *incident)
{
    const struct finding *peak = &incident->peak;
    char jobs[CELL_TEXT_SIZE];
    printf("  %s %s: %s: %s%s%s\n", severity_name(peak->severity), peak->type->name,
           peak->end.label, peak->brief, incident->jobs.ids.count ? "; jobs " : "",
           job_names_text(jobs, &incident->jobs, MOST_JOBS_NAMED));
}

/* What was wrong all along stands apart, or it would hide what is new. */
static void print_incidents(const struct report *report, bool standing)
{
    VECTOR(struct incident) list = {0};
    for (size_t i = 0; i < report->incidents.all.count; i++) {
        const struct incident *incident = &report->incidents.all.items[i];
        if (standing ==
            (incident->start <= report->first_wall && !incident->end && incident->count == 1))
            VECTOR_PUSH(&list, *incident);
    }
    const size_t shown = SMALLER(list.count, MOST_INCIDENTS);
    if (!standing) {
        printf("\nIncidents%s\n", shown                         ? ""
                                  : report->incidents.all.count ? ": none new"
                                                                : ": none seen");
        sort(list.items, shown, compare_starts);
    } else if (shown) {
        printf("\nOpen from start to end\n");
    }
    for (size_t i = 0; i < shown; i++)
        (standing ? print_standing : print_incident)(&list.items[i]);
    if (list.count > shown)
        printf("  and %zu lesser ones, which --format csv lists\n", list.count - shown);
    free(list.items);
}

/* The longest gaps and the worst incidents, each in the order of time. */
static void print_page(struct report *report, const char *caveats)
{
    struct incident *gaps = report->gaps.items;
    const size_t gap_count = report->gaps.count;
    print_heading(report);
    printf("%s", caveats);
    if (gap_count)
        printf("\nGaps, in which nothing is known\n");
    sort(gaps, gap_count, compare_lengths);
    sort(gaps, SMALLER(gap_count, MOST_GAPS), compare_starts);
    for (size_t i = 0; i < SMALLER(gap_count, MOST_GAPS); i++) {
        print_span(&gaps[i]);
        printf(": %s\n", gaps[i].peak.why);
    }
    if (gap_count > MOST_GAPS)
        printf("  and %zu shorter ones, which --format csv lists\n", gap_count - MOST_GAPS);
    print_incidents(report, false);
    print_incidents(report, true);
    link_totals_print(&report->links);
}

/* Whole lines. Times such as -12h count from the recording's end, however long ago that is. */
static void list_caveats(const struct report *report, char *text, size_t size)
{
    const struct playback_status *replay = session_playback(report->session);
    const nanoseconds age = clock_wall() - report->last_wall;
    char span[SPAN_SIZE];
    if (replay && report->last_wall == replay->last.wall && !report->settings->replay.to &&
        age > 3 * report->last_interval + 60 * SECOND)
        text_append(text, size, "The recording ended %s ago: nothing since is known.\n",
                    span_text(span, age));
    if (replay && *replay->skipped)
        text_append(text, size, "%s\n", replay->skipped);
    if (replay && !replay->follows && signals_stop_request())
        text_append(text, size, "Stopped before the end.\n");
}

static bool conclude(struct report *report, enum export_format format, struct error *error)
{
    const struct scene *scene = session_scene(report->session);
    const struct playback_status *replay = session_playback(report->session);
    /* A recording may end with a run's first sample, which no handler gets. */
    if (scene->model->wall != report->last_wall)
        note_scene(report, scene, error);
    if (report->incidents.job && !report->first_wall)
        return job_is_unknown(scene->diagnosis, report->incidents.job, error);
    if (!report->watched)
        return FAIL(error, "no port was read for an interval%s%s",
                    *scene->model->fabric_problem ? ": " : "", scene->model->fabric_problem);
    if (replay && !report->incidents.job)
        add_outer_gaps(report, replay);
    incidents_finish(&report->incidents);
    char caveats[1024] = "";
    list_caveats(report, caveats, sizeof caveats);
    if (format == FORMAT_TEXT) {
        print_page(report, caveats);
        return output_flush(error);
    }
    fputs(caveats, stderr);
    for (size_t i = 0; i < report->gaps.count; i++)
        VECTOR_PUSH(&report->incidents.all, report->gaps.items[i]);
    sort(report->incidents.all.items, report->incidents.all.count, compare_starts);
    export_incidents(format, scene, &report->incidents);
    return output_flush(error);
}

static int run_report(const struct settings *settings, char **operands)
{
    (void)operands;
    struct error error;
    enum export_format format;
    if (!export_format_named(format_name, &format)) {
        error_set(&error, true, "unknown format '%s': the formats are text, csv and json",
                  format_name);
        return report_failure(&error);
    }
    const struct session_plan plan = {.interest = NO_INTEREST,
                                      .settings = settings,
                                      .reads_fabric = true,
                                      .needs_fabric = true,
                                      .route_need = ROUTES_JUDGED,
                                      .samples = samples_for(option_was_given(&settings->iterations)
                                                                 ? settings->iterations
                                                                 : LIVE_INTERVALS)};
    output_survive_failures();
    struct report report = {settings, session_open(&plan, &error), {settings->job}};
    const bool ok = report.session && session_run(report.session, note_scene, &report, &error) &&
                    conclude(&report, format, &error);
    incidents_free(&report.incidents);
    link_totals_free(&report.links);
    job_links_free(&report.job_links);
    free(report.gaps.items);
    session_close(report.session, NULL);
    return ok ? EXIT_SUCCESS : report_failure(&error);
}

static const struct option_group report_options = {
    "The report",
    (const struct option_spec[]){
        {"format", 0, OPTION_TEXT, &format_name, "FORMAT",
         .help = "text (the default), or csv or json with a row for each incident"},
        {0},
    },
};

const struct command report_command = {
    .name = "report",
    .operands = "",
    .summary = "Tell what happened over a span, live or in a recording",
    .groups = (const struct option_group *const[]){&report_options, &job_options, &sampling_options,
                                                   &fabric_options, &findings_options,
                                                   &replay_options, &demo_options, NULL},
    .run = run_report,
    .reads_configuration = true,
};
