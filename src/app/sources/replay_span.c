#include "replay_span.h"

#include <string.h>

#include "ibtop/app/time_spec.h"

/* Times are printed to the millisecond, and a printed time should find its own interval. */
static nanoseconds end_of_millisecond(nanoseconds wall)
{
    return wall - wall % MILLISECOND + MILLISECOND - 1;
}

static uint64_t sample_before(struct reader *reader, nanoseconds from, uint64_t first)
{
    struct moment moment = {first};
    bool found = reader_find_time(reader, end_of_millisecond(from), &moment);
    while (found && moment.sequence > first && moment.wall >= from &&
           moment.wall <= end_of_millisecond(from))
        found = reader_find_sequence(reader, moment.sequence - 1, &moment);
    return moment.sequence;
}

bool replay_span_find(struct replay_span *span, struct reader *reader,
                      const struct playback_plan *plan, const char *from, struct error *error)
{
    struct moment first = {0}, last = {0};
    reader_extent(reader, &first, &last);
    struct time_frame frame = {first.wall, last.wall};
    nanoseconds start = 0, end = 0;
    if (from && !time_spec_parse(from, &frame, &start, error))
        return false;
    frame.from = from && strchr(from, ':') ? start : 0;
    if (plan->to && !time_spec_parse(plan->to, &frame, &end, error))
        return false;
    end = end_of_millisecond(end);

    *span = WHOLE_RECORDING;
    span->baseline = from ? sample_before(reader, start, first.sequence) : first.sequence;
    if (plan->to && !reader_find_time(reader, end, &span->last))
        span->last = first;
    if (plan->follows && span->baseline == last.sequence)
        span->from = start;
    if (plan->follows && span->last.sequence == last.sequence && end > last.wall)
        span->until = end;
    const bool has_intervals =
        span->until ? start <= end
                    : span->baseline <
                          SMALLER(span->last.sequence, plan->follows ? UINT64_MAX : last.sequence);
    if (has_intervals || (!from && !plan->to))
        return true;
    if (plan->to && start > end)
        return FAIL_USAGE(error, "--from %s is later than --to %s", from, plan->to);
    char first_text[UTC_TEXT_SIZE], last_text[UTC_TEXT_SIZE];
    return FAIL(error, "%s has no interval in that time: it runs from %s to %s", plan->path,
                format_utc(first_text, first.wall), format_utc(last_text, last.wall));
}

bool replay_span_ends_before(const struct replay_span *span, struct moment moment)
{
    return moment.sequence > span->last.sequence && moment.wall > span->until;
}

struct moment replay_span_last(const struct replay_span *span, struct reader *reader)
{
    struct moment last = span->last;
    if (span->until)
        reader_find_time(reader, span->until, &last);
    return last;
}
