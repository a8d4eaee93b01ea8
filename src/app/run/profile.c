/* Gathers the final figures of a run, and prints them for a person. */
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "run.h"

/* A terminal cannot hold more. The report has them all. */
enum { MOST_PAIRS_PRINTED = 64 };

void profile_remark(struct profile *profile, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(&profile->remarks, duplicate_text(text));
}

static void add_pair(struct profile *profile, const struct tap_header *header,
                     const struct tap_pair_reading *reading)
{
    struct profile_pair pair = {
        .pid = header->pid,
        .summary = reading->summary,
        .shared_posts = reading->shared_posts,
        .opcodes = {(uint32_t)profile->opcodes.count,
                    reading->summary.trouble ? 0 : (uint32_t)reading->opcode_count},
    };
    text_format(pair.command, sizeof pair.command, "%s", header->command);
    memcpy(pair.polls, reading->polls, sizeof pair.polls);
    memcpy(pair.empty_polls, reading->empty_polls, sizeof pair.empty_polls);
    for (size_t i = 0; i < pair.opcodes.count; i++)
        VECTOR_PUSH(&profile->opcodes, reading->opcodes[i]);
    VECTOR_PUSH(&profile->pairs, pair);
}

void profile_add_segment(struct profile *profile, const struct tap_segment *segment)
{
    const struct tap_header *header = &segment->header;
    struct tap_pair_reading reading;
    uint32_t index = 0;
    for (; tap_segment_read_pair(segment, index, &reading); index++)
        add_pair(profile, header, &reading);
    if (index < header->pairs || header->version != TAP_VERSION)
        profile_remark(profile, "figures are missing: %s/%s is damaged", tap_folder(),
                       segment->name);
    if (header->trouble)
        profile_remark(profile, "the tap stepped aside from queue pairs of %s (pid %u): %s",
                       header->command, header->pid, tap_trouble_text(header->trouble));
    if (!segment->has_ended)
        profile_remark(profile, "%s (pid %u), or a child of it, is still running", header->command,
                       header->pid);
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->remarks.count; i++)
        free(profile->remarks.items[i]);
    free(profile->remarks.items);
    free(profile->pairs.items);
    free(profile->opcodes.items);
}

static void print_timing(FILE *out, const char *name, const struct timing *timing)
{
    const nanoseconds average = (nanoseconds)((uint64_t)timing->total / LARGER(timing->count, 1));
    const nanoseconds each[] = {timing->least, average, timing->p50, timing->p99, timing->most};
    fprintf(out, "    %-9s %9" PRIu64, name, timing->count);
    for (size_t i = 0; i < COUNT_OF(each); i++)
        fprintf(out, " %9.2f", to_microseconds(each[i]));
    fprintf(out, " %12.2f %12.2f\n", to_microseconds(timing->total),
            to_microseconds(timing->elapsed));
}

static void print_timings(FILE *out, const struct opcode_figures *figures)
{
    if (!figures->request.count)
        return;
    fprintf(out, "    %-9s %9s %9s %9s %9s %9s %9s %12s %12s\n", "time, us", "count", "min", "avg",
            "p50", "p99", "max", "total", "elapsed");
    print_timing(out, "request", &figures->request);
    print_timing(out, "transfer", &figures->transfer);
}

/* Where all are in one bucket, the first line has said as much. */
static void print_sizes(FILE *out, const struct opcode_figures *figures)
{
    unsigned printed = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        if (figures->sizes[bucket] && figures->sizes[bucket] != figures->completed)
            fprintf(out, "%s%" PRIu64 " from %" PRIu64 " B",
                    printed++ ? ", " : "    sizes: ", figures->sizes[bucket],
                    histogram_floor(bucket));
    if (printed)
        fputc('\n', out);
}

static bool seem_of_one_size(const struct opcode_figures *figures)
{
    return figures->bytes % figures->completed == 0 &&
           figures->sizes[histogram_bucket(figures->bytes / figures->completed)] ==
               figures->completed;
}

static void print_volume(FILE *out, const struct profile_pair *pair,
                         const struct tap_opcode_reading *opcode)
{
    const struct opcode_figures *figures = &opcode->figures;
    fprintf(out, "  %s: %" PRIu64 " message%s", opcode_name(figures->opcode), figures->completed,
            plural(figures->completed));
    if (hides_bytes(pair, opcode)) {
        fprintf(out, ", %" PRIu64 " of them empty: the bytes that the peer wrote are unknown\n",
                figures->sizes[0]);
        return;
    }
    if (figures->completed && !seem_of_one_size(figures))
        fprintf(out, " x %.1f B on average", (double)figures->bytes / (double)figures->completed);
    else if (figures->completed)
        fprintf(out, " x %" PRIu64 " B", figures->bytes / figures->completed);
    fprintf(out, " = %" PRIu64 " bytes\n", figures->bytes);
    const double total = to_microseconds(opcode->span);
    if (figures->completed && opcode->span)
        fprintf(out, "    total time %.2f us, %.3f us for each request, %.2f MB/s\n", total,
                total / (double)figures->completed, (double)figures->bytes / total);
}

static void print_requests(FILE *out, const struct profile_pair *pair,
                           const struct tap_opcode_reading *opcode)
{
    const struct opcode_figures *figures = &opcode->figures;
    const enum tap_side side = side_of(opcode);
    fprintf(out, "    %" PRIu64 " request%s", figures->requests, plural(figures->requests));
    if (side == TAP_SENDING && figures->requests)
        fprintf(out, ", %" PRIu64 " signalled (%.3g%%)", figures->signalled,
                100 * (double)figures->signalled / (double)figures->requests);
    if (side == TAP_RECEIVING && pair->shared_posts.known)
        fprintf(out, " of %" PRIu64 " posted to its shared queue", pair->shared_posts.value);
    else
        fprintf(out, ", queue depth up to %" PRIu64, pair->summary.most_outstanding[side]);
    if (pair->polls[side].known)
        fprintf(out, "; %" PRIu64 " poll%s, %" PRIu64 " empty", pair->polls[side].value,
                plural(pair->polls[side].value), pair->empty_polls[side].value);
    fputc('\n', out);
}

static void print_mishaps(FILE *out, const struct tap_opcode_reading *opcode)
{
    const uint64_t ended = opcode->figures.completed + opcode->failed + opcode->flushed;
    for (unsigned status = 0; status < COMPLETION_STATUSES; status++)
        if (opcode->failures[status])
            fprintf(out, "    %u failed with status %u, %s\n", opcode->failures[status], status,
                    completion_status_text(status));
    if (opcode->flushed)
        fprintf(out, "    %" PRIu64 " flushed\n", opcode->flushed);
    if (opcode->figures.requests > ended)
        fprintf(out, "    %" PRIu64 " not seen to complete\n", opcode->figures.requests - ended);
}

static void print_pair(FILE *out, const struct profile *profile, const struct profile_pair *pair)
{
    const struct tap_pair_summary *summary = &pair->summary;
    const uint64_t unmatched = summary->unmatched[TAP_SENDING] + summary->unmatched[TAP_RECEIVING];
    fprintf(out, "%s (pid %u), %s queue pair %u on %s\n", pair->command, pair->pid,
            qp_type_name(summary->type), summary->qpn, summary->device);
    if (summary->trouble)
        fprintf(out, "  the tap stepped aside: %s\n", tap_trouble_text(summary->trouble));
    else if (unmatched)
        fprintf(out, "  not counted: %" PRIu64 " completion%s whose post the tap did not see\n",
                unmatched, plural(unmatched));
    for (uint32_t i = 0; i < pair->opcodes.count; i++) {
        const struct tap_opcode_reading *opcode = &profile->opcodes.items[pair->opcodes.first + i];
        print_volume(out, pair, opcode);
        print_requests(out, pair, opcode);
        print_mishaps(out, opcode);
        print_sizes(out, &opcode->figures);
        print_timings(out, &opcode->figures);
    }
}

static bool has_news(const struct profile_pair *pair)
{
    return pair->opcodes.count || pair->summary.trouble || pair->summary.unmatched[TAP_SENDING] ||
           pair->summary.unmatched[TAP_RECEIVING];
}

void profile_print(const struct profile *profile, FILE *out)
{
    const size_t count = profile->pairs.count;
    size_t active = 0;
    if (count)
        fprintf(out, "ibtop: profile of %zu queue pair%s\n", count, plural(count));
    else
        fputs("ibtop: the tap saw no queue pair\n", out);
    for (size_t i = 0; i < count; i++)
        if (has_news(&profile->pairs.items[i]) && active++ < MOST_PAIRS_PRINTED)
            print_pair(out, profile, &profile->pairs.items[i]);
    if (active > MOST_PAIRS_PRINTED)
        fprintf(out, "ibtop: %zu more are not shown: --report FILE lists them all\n",
                active - MOST_PAIRS_PRINTED);
    if (active < count)
        fprintf(out, "ibtop: %zu queue pair%s posted nothing through libibverbs\n", count - active,
                plural(count - active));
    for (size_t i = 0; i < profile->remarks.count; i++)
        fprintf(out, "ibtop: %s\n", profile->remarks.items[i]);
}
