/* The profile as CSV: a row for each queue pair and opcode. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/export/numbers.h"
#include "ibtop/export/quoting.h"
#include "run.h"

/* The code that writes a row also writes the header, so the two cannot differ. */
struct line {
    FILE *out;
    bool is_header;
    bool has_figures; /* without, every number stays empty */
    const char *separator;
};

static bool begin_cell(struct line *line, const char *prefix, const char *name)
{
    fputs(line->separator, line->out);
    line->separator = ",";
    if (line->is_header)
        fprintf(line->out, "%s%s", prefix, name);
    return !line->is_header;
}

static void text_cell(struct line *line, const char *name, const char *text)
{
    if (begin_cell(line, "", name))
        put_csv_text(line->out, text);
}

static void count_cell(struct line *line, const char *name, struct count count)
{
    if (begin_cell(line, "", name) && count.known && line->has_figures)
        fprintf(line->out, "%" PRIu64, count.value);
}

static void integer_cell(struct line *line, const char *name, uint64_t value)
{
    count_cell(line, name, known_count(value));
}

static void real_cell(struct line *line, const char *prefix, const char *name, double value)
{
    char text[NUMBER_TEXT_SIZE];
    if (begin_cell(line, prefix, name) && isfinite(value) && line->has_figures) {
        put_real(text, value);
        fputs(text, line->out);
    }
}

/* "10:1 12:3": each count that is not 0, after its label. */
static void counts_cell(struct line *line, const char *name, const uint64_t *counts, unsigned size,
                        bool is_histogram)
{
    const char *space = "";
    for (unsigned i = begin_cell(line, "", name) ? 0 : size; i < size; i++) {
        if (!counts[i])
            continue;
        fprintf(line->out, "%s%" PRIu64 ":%" PRIu64, space, is_histogram ? histogram_floor(i) : i,
                counts[i]);
        space = " ";
    }
}

static void timing_cells(struct line *line, const char *prefix, const struct timing *timing)
{
    const double scale = timing->count ? 1 : NAN;
    real_cell(line, prefix, "count", (double)timing->count);
    real_cell(line, prefix, "min_us", scale * to_microseconds(timing->least));
    real_cell(line, prefix, "avg_us",
              scale * to_microseconds(timing->total) / (double)timing->count);
    real_cell(line, prefix, "p50_us", scale * to_microseconds(timing->p50));
    real_cell(line, prefix, "p99_us", scale * to_microseconds(timing->p99));
    real_cell(line, prefix, "max_us", scale * to_microseconds(timing->most));
    real_cell(line, prefix, "total_us", scale * to_microseconds(timing->total));
    real_cell(line, prefix, "elapsed_us", scale * to_microseconds(timing->elapsed));
}

static void work_cells(struct line *line, const struct profile_pair *pair,
                       const struct tap_opcode_reading *opcode)
{
    const struct opcode_figures *figures = &opcode->figures;
    const enum tap_side side = side_of(opcode);
    const bool is_shared = side == TAP_RECEIVING && pair->shared_posts.known;
    const double total = opcode->span ? to_microseconds(opcode->span) : NAN;
    uint64_t failures[COMPLETION_STATUSES];
    for (size_t status = 0; status < COMPLETION_STATUSES; status++)
        failures[status] = opcode->failures[status];
    integer_cell(line, "requests", figures->requests);
    integer_cell(line, "signalled", figures->signalled);
    integer_cell(line, "completed", figures->completed);
    count_cell(line, "bytes", (struct count){figures->bytes, !hides_bytes(pair, opcode)});
    integer_cell(line, "failed", opcode->failed);
    integer_cell(line, "flushed", opcode->flushed);
    counts_cell(line, "failures", failures, COMPLETION_STATUSES, false);
    integer_cell(line, "outstanding", opcode->outstanding);
    count_cell(line, "depth_max", (struct count){pair->summary.most_outstanding[side], !is_shared});
    count_cell(line, "srq_requests", (struct count){pair->shared_posts.value, is_shared});
    count_cell(line, "polls", pair->polls[side]);
    count_cell(line, "empty_polls", pair->empty_polls[side]);
    integer_cell(line, "unmatched", pair->summary.unmatched[side]);
    real_cell(line, "", "total_us", total);
    real_cell(line, "", "us_per_request", total / (double)figures->completed);
    real_cell(line, "", "mb_per_s",
              hides_bytes(pair, opcode) ? NAN : (double)figures->bytes / total);
    timing_cells(line, "request_", &figures->request);
    timing_cells(line, "transfer_", &figures->transfer);
    counts_cell(line, "sizes", figures->sizes, HISTOGRAM_BUCKETS, true);
}

/* `opcode` is NULL for a queue pair that the tap has stepped aside from. */
static void write_line(FILE *out, bool is_header, const struct launch *launch,
                       const struct profile_pair *pair, const struct tap_opcode_reading *opcode)
{
    static const struct tap_opcode_reading nothing;
    const struct tap_pair_summary *summary = &pair->summary;
    struct line line = {out, is_header, .has_figures = true, .separator = ""};
    integer_cell(&line, "pid", pair->pid);
    text_cell(&line, "command", pair->command);
    text_cell(&line, "device", summary->device);
    count_cell(&line, "port", (struct count){summary->port, summary->port});
    integer_cell(&line, "qpn", summary->qpn);
    text_cell(&line, "type", qp_type_name(summary->type));
    text_cell(&line, "opcode", opcode ? opcode_name(opcode->figures.opcode) : "");
    line.has_figures = opcode;
    work_cells(&line, pair, opcode ? opcode : &nothing);
    text_cell(&line, "destroyed", summary->destroyed ? "yes" : "no");
    text_cell(&line, "stepped_aside", tap_trouble_text(summary->trouble));
    text_cell(&line, "host", launch->host);
    text_cell(&line, "job", launch->job);
    text_cell(&line, "rank", launch->rank);
    fputc('\n', out);
}

void report_write(const struct profile *profile, const struct launch *launch, FILE *out)
{
    write_line(out, true, launch, &(struct profile_pair){0}, NULL);
    for (size_t i = 0; i < profile->pairs.count; i++) {
        const struct profile_pair *pair = &profile->pairs.items[i];
        if (pair->summary.trouble)
            write_line(out, false, launch, pair, NULL);
        for (uint32_t k = 0; k < pair->opcodes.count; k++)
            write_line(out, false, launch, pair, &profile->opcodes.items[pair->opcodes.first + k]);
    }
}

/* They end the first row. A report without rows has nothing to lose, and names no author. */
bool report_read_author(const char *text, struct launch *author)
{
    static const char first[] = "pid,command,", last[] = ",job,rank\n";
    const char *row = strstr(text, last);
    if (row) {
        row += strlen(last);
        const char *rank = memrchr(row, ',', strcspn(row, "\n"));
        const char *job = rank ? memrchr(row, ',', (size_t)(rank - row)) : NULL;
        if (job) {
            sscanf(job, ",%64[^,]", author->job);
            sscanf(rank, ",%64[^\n]", author->rank);
        }
    }
    return strncmp(text, first, strlen(first)) == 0;
}
