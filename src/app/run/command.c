/* `ibtop run`: runs a program with the tap, and reports what its queue pairs did. */
#include <inttypes.h>
#include <string.h>

#include "ibtop/app/options.h"
#include "ibtop/base/text.h"
#include "output_file.h"
#include "run.h"
#include "run_recording.h"

/* How often segments are looked at. A trace must keep ahead of its ring. */
#define GATHER_PERIOD (250 * MILLISECOND)
#define TRACE_PERIOD (10 * MILLISECOND)

static const char *report_path, *trace_path, *record_path;
static uint64_t trace_events = 1 << 18;

static const struct option_group run_options = {
    "Options",
    (const struct option_spec[]){
        {"report", 0, OPTION_TEXT, &report_path, "FILE",
         "write the profile as CSV; %h, %j, %r and %p are the host, job, rank and process id"},
        {"record", 0, OPTION_TEXT, &record_path, "FILE",
         "record its queue pairs each second, for --replay FOLDER"},
        {"trace", 0, OPTION_TEXT, &trace_path, "FILE",
         "write every event in the Chrome trace format, for Perfetto"},
        {"trace-events", 0, OPTION_NUMBER, &trace_events, "COUNT",
         "events that each process can hold until they are written (262144)", TAP_LEAST_WORK_EVENTS,
         TAP_MOST_WORK_EVENTS},
        {0},
    },
};

struct watch {
    char run[TAP_RUN_LENGTH + 1];
    struct launch launch;
    struct output_file report, trace_file;
    bool has_outputs; /* all that were asked for, whole */
    struct program program;
    struct tap_segments segments;
    struct profile profile;
    struct trace trace;
    struct run_recording *recording; /* or NULL */
};

/* Takes in the processes that have ended, or at last all. Returns whether any had ended. */
static bool gather(struct watch *watch, bool is_last)
{
    struct tap_segments *segments = &watch->segments;
    tap_segments_scan(segments);
    const size_t count = segments->open.count;
    for (size_t i = 0; i < count; i++) {
        struct tap_segment *segment = &segments->open.items[i];
        if (watch->recording && clock_monotonic() - segment->opened_at < RECORDING_LOOKS_WITHIN)
            segment->has_ended = false;
        if (watch->trace.out)
            trace_segment(&watch->trace, segment);
        if (segment->has_ended || is_last)
            profile_add_segment(&watch->profile, segment);
    }
    tap_segments_drop_ended(segments);
    return segments->open.count < count;
}

static void follow(struct watch *watch)
{
    watch->segments = (struct tap_segments){.run = watch->run, .free_notes = free};
    if (record_path)
        watch->recording = run_recording_start(record_path, watch->run, &watch->launch);
    while (!program_await(&watch->program, watch->trace.out ? TRACE_PERIOD : GATHER_PERIOD))
        gather(watch, false);
    run_recording_finish(watch->recording, watch->program.status);
    watch->recording = NULL;
    /* Only so many are open at once. */
    while (gather(watch, false) && watch->segments.unreadable)
        continue;
    gather(watch, true);
    if (watch->segments.unreadable)
        profile_remark(
            &watch->profile,
            "cannot read %u segment%s of this run: damaged, another user's, or too many at once",
            watch->segments.unreadable, plural(watch->segments.unreadable));
    tap_segments_free(&watch->segments);
}

static bool finish_trace(struct watch *watch)
{
    struct trace *trace = &watch->trace;
    if (trace->out) {
        output_file_take(&watch->trace_file, &watch->launch);
        trace->out = watch->trace_file.stream;
    }
    if (trace->out) {
        profile_remark(&watch->profile, "traced %" PRIu64 " event%s and lost %" PRIu64 "%s",
                       trace->events, plural(trace->events), trace->lost,
                       trace->lost ? ": a larger --trace-events holds more" : "");
        trace_end(trace);
    }
    return output_file_close(&watch->trace_file);
}

static bool finish_report(struct watch *watch)
{
    output_file_take(&watch->report, &watch->launch);
    if (watch->report.stream)
        report_write(&watch->profile, &watch->launch, watch->report.stream);
    if (output_file_close(&watch->report))
        return true;
    complain("the report follows here instead");
    report_write(&watch->profile, &watch->launch, stderr);
    return false;
}

/* In one write, so that the profiles of a job's ranks do not mingle. */
static void print_profile(const struct profile *profile)
{
    char *text;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    profile_print(profile, memory ? memory : stderr);
    if (memory && fclose(memory) == 0) {
        fwrite(text, 1, size, stderr);
        free(text);
    }
}

static bool is_recorded_in(const struct watch *watch, const char *pattern)
{
    char recording[PATH_MAX], other[PATH_MAX];
    return record_path && pattern &&
           strcmp(file_pattern_expand(recording, record_path, &watch->launch),
                  file_pattern_expand(other, pattern, &watch->launch)) == 0;
}

static bool check_outputs(struct watch *watch, struct error *error)
{
    if (is_recorded_in(watch, report_path) || is_recorded_in(watch, trace_path))
        return FAIL(error, "--record needs a file of its own");
    return output_file_check(&watch->report, &watch->launch, error) &&
           output_file_check(&watch->trace_file, &watch->launch, error) &&
           (!output_files_coincide(&watch->report, &watch->trace_file) ||
            FAIL(error, "--report and --trace name the same file"));
}

/* Returns 0 if the program ran, and else the status to exit with. */
static int watch_program(struct watch *watch, char **words, struct error *error)
{
    if (!program_prepare(watch->run, trace_path ? trace_events : 0, error) ||
        !check_outputs(watch, error))
        return EXIT_OWN_FAILURE;
    const nanoseconds start = clock_monotonic();
    const int failure = program_start(&watch->program, words, error);
    if (failure)
        return failure;
    watch->launch.pid = watch->program.pid;
    output_file_take(&watch->report, &watch->launch);
    output_file_take(&watch->trace_file, &watch->launch);
    if (watch->trace_file.stream)
        trace_begin(&watch->trace, watch->trace_file.stream, &watch->launch, start);
    follow(watch);
    watch->has_outputs = finish_trace(watch);
    watch->has_outputs &= finish_report(watch);
    print_profile(&watch->profile);
    profile_free(&watch->profile);
    return 0;
}

static int run_program(const struct settings *settings, char **operands)
{
    (void)settings;
    if (!*operands) {
        complain("name the program to run: ibtop run [OPTION]... -- PROGRAM [ARGUMENT]...");
        return EXIT_OWN_FAILURE;
    }
    struct error error;
    struct watch watch = {
        .launch = launch_of_environment(),
        .report = {"report", report_path, report_read_author},
        .trace_file = {"trace", trace_path, trace_read_author},
        .program.witness = witness_start(operands),
    };
    const int run = tap_run_begin(watch.run, &error);
    const int failure = run < 0 ? EXIT_OWN_FAILURE : watch_program(&watch, operands, &error);
    if (run >= 0)
        tap_run_end(watch.run, run);
    witness_stop(&watch.program.witness);
    if (failure) {
        complain("%s", error.text);
        return failure;
    }
    const int status = program_imitate_end(&watch.program);
    return status || watch.has_outputs ? status : EXIT_OWN_FAILURE;
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .summary = "Run a program with exact figures for its queue pairs",
    .groups = (const struct option_group *const[]){&run_options, NULL},
    .run = run_program,
    .usage_status = EXIT_OWN_FAILURE,
    .stops_at_operand = true,
};
