#include "ibtop/app/time_spec.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "ibtop/app/options.h"
#include "ibtop/base/text.h"

enum { LAST_YEAR = 2100 };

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

static nanoseconds wall_of(const struct typed_time *time, struct tm *parts)
{
    parts->tm_isdst = -1;
    return (time->has_zone ? timegm(parts) - time->zone : mktime(parts)) * SECOND + time->fraction;
}

/* That time of day, so many days after the day of `wall`. */
static nanoseconds on_day(const struct typed_time *time, nanoseconds wall, int days)
{
    const time_t seconds = wall / SECOND + time->zone;
    struct tm parts;
    (time->has_zone ? gmtime_r : localtime_r)(&seconds, &parts);
    parts.tm_mday += days;
    parts.tm_hour = time->parts.tm_hour;
    parts.tm_min = time->parts.tm_min;
    parts.tm_sec = time->parts.tm_sec;
    return wall_of(time, &parts);
}

static nanoseconds time_of_day(const struct typed_time *time, const struct time_frame *frame)
{
    const int days = on_day(time, frame->last, 0) > frame->last ? -1 : 0;
    const nanoseconds before = on_day(time, frame->last, days);
    const nanoseconds after = on_day(time, frame->last, days + 1);
    return frame->first - before <= after - frame->last ? before : after;
}

static bool parse_absolute(const char *text, const struct time_frame *frame, nanoseconds *wall)
{
    struct typed_time time = {0};
    if (!parse_parts(text, &time))
        return false;
    if (!time.has_date) {
        *wall = time_of_day(&time, frame);
        return true;
    }
    const int day = time.parts.tm_mday, year = time.parts.tm_year + 1900;
    if (year < 1970 || year > LAST_YEAR)
        return false;
    *wall = wall_of(&time, &time.parts);
    return time.parts.tm_mday == day; /* not so for the 31st of February */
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
