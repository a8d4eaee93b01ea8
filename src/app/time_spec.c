#include "ibtop/app/time_spec.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "ibtop/app/options.h"
#include "ibtop/base/text.h"

enum { LAST_YEAR = 2100, PASSES_AROUND = 6 };
#define HALF_A_DAY (12 * 3600 * SECOND)

struct typed_time {
    struct tm parts;
    nanoseconds fraction;
    bool has_date, has_zone;
    long zone; /* seconds east of UTC */
};

static bool parse_relative(const char *text, const struct time_frame *frame, nanoseconds *wall)
{
    nanoseconds span;
    struct error ignored;
    if (!option_set(&(struct option_spec){"", 0, OPTION_SECONDS, &span}, text + 1, &ignored))
        return false;
    if (*text == '-')
        *wall = (frame->here ? frame->here : frame->last) - span;
    else
        *wall = (frame->here ? frame->here : frame->first) + span;
    return true;
}

/* Advances the text if it starts with this form. */
static bool take(const char **text, const char *form, struct tm *parts)
{
    struct tm attempt = *parts;
    const char *rest = strptime(*text, form, &attempt);
    if (rest) {
        *text = rest;
        *parts = attempt;
    }
    return rest;
}

static bool parse_parts(const char *text, struct typed_time *time)
{
    time->has_date = take(&text, "%Y-%m-%d", &time->parts);
    if (time->has_date && !*text)
        return true;
    text += time->has_date && toupper((unsigned char)*text) == 'T';
    if (!take(&text, " %H:%M", &time->parts))
        return false;
    if (take(&text, ":%S", &time->parts) && *text == '.')
        for (nanoseconds place = SECOND / 10; isdigit((unsigned char)*++text); place /= 10)
            time->fraction += (*text - '0') * place;
    time->has_zone = take(&text, " %z", &time->parts) || take(&text, " z", &time->parts) ||
                     take(&text, " UTC", &time->parts);
    time->zone = time->parts.tm_gmtoff;
    return !*text;
}

/* A local time comes twice when summer time ends. Otherwise both passes are the same. */
static void passes_of(const struct typed_time *time, struct tm parts, nanoseconds passes[2])
{
    time_t seconds[2];
    bool exists[2];
    for (int i = 0; i < 2; i++) {
        struct tm read = parts;
        read.tm_isdst = !i;
        seconds[i] = time->has_zone ? timegm(&read) - time->zone : mktime(&read);
        exists[i] = read.tm_hour == parts.tm_hour && read.tm_min == parts.tm_min;
    }
    const time_t one = seconds[!exists[0]], other = seconds[exists[1] || !exists[0]];
    passes[0] = SMALLER(one, other) * SECOND + time->fraction;
    passes[1] = LARGER(one, other) * SECOND + time->fraction;
}

/* That time of day on the day before `wall`, on its day, and on the next. */
static void passes_around(const struct typed_time *time, nanoseconds wall,
                          nanoseconds passes[PASSES_AROUND])
{
    const time_t seconds = wall / SECOND + time->zone;
    struct tm parts;
    (time->has_zone ? gmtime_r : localtime_r)(&seconds, &parts);
    parts.tm_mday--;
    parts.tm_hour = time->parts.tm_hour;
    parts.tm_min = time->parts.tm_min;
    parts.tm_sec = time->parts.tm_sec;
    for (size_t i = 0; i < PASSES_AROUND; i += 2, parts.tm_mday++)
        passes_of(time, parts, &passes[i]);
}

/* The last in the recording, else the nearest to it. */
static nanoseconds likeliest(const nanoseconds *passes, size_t count,
                             const struct time_frame *frame)
{
    size_t i = 0;
    while (i + 1 < count && passes[i + 1] <= frame->last)
        i++;
    return i + 1 < count && frame->first - passes[i] > passes[i + 1] - frame->last ? passes[i + 1]
                                                                                   : passes[i];
}

/* The first within half a day after `from`, else `otherwise`. */
static nanoseconds soon_after(nanoseconds from, const nanoseconds *passes, size_t count,
                              nanoseconds otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (passes[i] >= from && passes[i] - from < HALF_A_DAY)
            return passes[i];
    return otherwise;
}

static bool is_a_date(struct tm parts)
{
    const int day = parts.tm_mday, year = parts.tm_year + 1900;
    parts.tm_sec = 0;
    timegm(&parts);
    return year >= 1970 && year <= LAST_YEAR && parts.tm_mday == day; /* not the 31st of February */
}

static bool parse_absolute(const char *text, const struct time_frame *frame, nanoseconds *wall)
{
    struct typed_time time = {0};
    if (!parse_parts(text, &time) || (time.has_date && !is_a_date(time.parts)))
        return false;
    nanoseconds passes[PASSES_AROUND];
    const size_t count = time.has_date ? 2 : PASSES_AROUND;
    if (time.has_date)
        passes_of(&time, time.parts, passes);
    else
        passes_around(&time, frame->last, passes);
    *wall = likeliest(passes, count, frame);
    if (frame->from && !time.has_date)
        passes_around(&time, frame->from, passes);
    if (frame->from)
        *wall = soon_after(frame->from, passes, count, *wall);
    return true;
}

bool time_spec_parse(const char *text, const struct time_frame *frame, nanoseconds *wall,
                     struct error *error)
{
    char copy[64];
    text_format(copy, sizeof copy, "%s", text);
    const char *word = text_trim(copy);
    if (strcasecmp(word, "start") == 0) {
        *wall = frame->first;
        return true;
    }
    if (strcasecmp(word, "end") == 0 || strcasecmp(word, "now") == 0) {
        *wall = frame->last;
        return true;
    }
    return (*word == '-' || *word == '+' ? parse_relative : parse_absolute)(word, frame, wall) ||
           FAIL_USAGE(error,
                      "'%s' is not a time such as 03:00, 2026-01-31 03:00:10, -10m, +1h or end",
                      text);
}
