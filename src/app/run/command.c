/* `ibtop run`: runs a program with the tap, and reports what its queue pairs did. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "ibtop/app/options.h"
#include "ibtop/base/text.h"
#include "run.h"

/* How often segments are looked at. A trace must keep ahead of its ring. */
#define GATHER_PERIOD (250 * MILLISECOND)
#define TRACE_PERIOD (10 * MILLISECOND)

static const char *report_path, *trace_path;
static uint64_t trace_events = 1 << 18;

static const struct option_group run_options = {
    "Options",
    (const struct option_spec[]){
        {"report", 0, OPTION_TEXT, &report_path, "FILE", "write the profile as CSV"},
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
    FILE *report, *trace_file;
    struct program program;
    struct tap_segments segments;
    struct profile profile;
    struct trace trace;
};

static bool open_output(const char *path, FILE **file, struct error *error)
{
    *file = path ? fopen(path, "we") : NULL;
    return *file || !path || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

static bool check_distinct(FILE *report, FILE *trace, struct error *error)
{
    struct stat one, other;
    if (!report || !trace || fstat(fileno(report), &one) != 0 || fstat(fileno(trace), &other) != 0)
        return true;
    return !S_ISREG(one.st_mode) || one.st_dev != other.st_dev || one.st_ino != other.st_ino ||
           FAIL(error, "--report and --trace name the same file");
}

static bool close_output(const char *path, FILE *file)
{
    if (!file)
        return true;
    const bool failed_before = ferror(file);
    errno = EIO;
    if (fclose(file) == 0 && !failed_before)
        return true;
    complain("cannot write %s: %s", path, strerror(errno));
    return false;
}

/* Takes in the processes that have ended, or at last all. Returns whether any had ended. */
static bool gather(struct watch *watch, bool is_last)
{
    struct tap_segments *segments = &watch->segments;
    tap_segments_scan(segments);
    const size_t count = segments->open.count;
    for (size_t i = 0; i < count; i++) {
        struct tap_segment *segment = &segments->open.items[i];
        if (watch->trace_file)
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
    while (!program_await(&watch->program, watch->trace_file ? TRACE_PERIOD : GATHER_PERIOD))
        gather(watch, false);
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

static void finish_trace(struct watch *watch)
{
    const struct trace *trace = &watch->trace;
    profile_remark(&watch->profile, "traced %" PRIu64 " event%s and lost %" PRIu64 "%s",
                   trace->events, plural(trace->events), trace->lost,
                   trace->lost ? ": a larger --trace-events holds more" : "");
    trace_end(&watch->trace);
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

/* Returns 0 if the program ran, and else the status to exit with. */
static int watch_program(struct watch *watch, char **words, struct error *error)
{
    if (!program_prepare(watch->run, trace_path ? trace_events : 0, error) ||
        !open_output(report_path, &watch->report, error) ||
        !open_output(trace_path, &watch->trace_file, error) ||
        !check_distinct(watch->report, watch->trace_file, error))
        return EXIT_OWN_FAILURE;
    if (watch->trace_file)
        trace_begin(&watch->trace, watch->trace_file);
    const int failure = program_start(&watch->program, words, error);
    if (!failure)
        follow(watch);
    if (watch->trace_file)
        finish_trace(watch);
    if (watch->report)
        report_write(&watch->profile, watch->report);
    if (!failure)
        print_profile(&watch->profile);
    profile_free(&watch->profile);
    return failure;
}

static int run_program(char **operands)
{
    struct watch watch = {0};
    struct error error;
    if (!*operands) {
        complain("name the program to run: ibtop run [OPTION]... -- PROGRAM [ARGUMENT]...");
        return EXIT_OWN_FAILURE;
    }
    const int run = tap_run_begin(watch.run, &error);
    const int failure = run < 0 ? EXIT_OWN_FAILURE : watch_program(&watch, operands, &error);
    if (run >= 0)
        tap_run_end(watch.run, run);
    const bool has_report = close_output(report_path, watch.report);
    const bool has_trace = close_output(trace_path, watch.trace_file);
    if (failure) {
        complain("%s", error.text);
        return failure;
    }
    const int status = program_imitate_end(&watch.program);
    return status || (has_report && has_trace) ? status : EXIT_OWN_FAILURE;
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
