#include "ibtop/ui/figures.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "ibtop/base/text.h"
#include "ibtop/model/quality.h"

#define FIGURE(figure, ...) (text_format((figure).text, sizeof(figure).text, __VA_ARGS__), figure)

struct figure figure_grouped(uint64_t value)
{
    struct figure figure;
    uint64_t scale = 1;
    while (value / scale >= 1000)
        scale *= 1000;
    text_format(figure.text, sizeof figure.text, "%" PRIu64, value / scale);
    while (scale /= 1000)
        text_append(figure.text, sizeof figure.text, ",%03" PRIu64, value / scale % 1000);
    return figure;
}

/* Three digits, in steps of a thousand. A whole number below the first step is exact. */
static struct figure scaled(double value, const char *const *suffixes)
{
    struct figure figure;
    const bool whole = value == floor(value) && value < 1000;
    for (; value >= 999.5 && suffixes[1]; suffixes++)
        value /= 1000;
    if (value > 0 && value < 0.005)
        return FIGURE(figure, "<0.01%s", *suffixes);
    const int decimals = whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return FIGURE(figure, "%.*f%s", decimals, value, *suffixes);
}

static struct figure duration(double seconds)
{
    struct figure figure;
    if (seconds < 120 && seconds == floor(seconds))
        return FIGURE(figure, "%.0f s", seconds);
    if (seconds < 120)
        return scaled(round(seconds * 1e9), (const char *const[]){" ns", " µs", " ms", " s", NULL});
    if (seconds < 2 * 3600)
        return FIGURE(figure, "%.0f min", seconds / 60);
    return FIGURE(figure, "%.1f h", seconds / 3600);
}

/* A little is not nothing, so it is never rounded to 0. */
static struct figure rounded(double value, int decimals, const char *suffix)
{
    struct figure figure;
    const double step = pow(10, -decimals);
    if (value > 0 && value < step)
        return FIGURE(figure, "<%.*f%s", decimals, step, suffix);
    return FIGURE(figure, "%.*f%s", value == 0 ? 0 : decimals, value, suffix);
}

static struct figure tenths(double value)
{
    struct figure figure;
    return FIGURE(figure, "%.1f", value);
}

struct figure figure_of(double value, enum unit unit)
{
    if (!isfinite(value))
        return (struct figure){"-"};
    switch (unit) {
    case UNIT_BYTES:
        return scaled(value,
                      (const char *const[]){" B", " kB", " MB", " GB", " TB", " PB", " EB", NULL});
    case UNIT_GBPS:
        return rounded(value, value < 9999.95 ? 1 : 0, "");
    case UNIT_SHARE:
        return rounded(100 * value, 0, "%");
    case UNIT_TENTHS:
        return tenths(value);
    case UNIT_SECONDS:
        return duration(value);
    case UNIT_MICROSECONDS:
        return duration(value / 1e6);
    default:
        return scaled(value, (const char *const[]){"", "k", "M", "G", "T", "P", "E", NULL});
    }
}

struct figure figure_bit_rate(double gbps)
{
    if (!isfinite(gbps))
        return figure_of(gbps, UNIT_GBPS);
    return scaled(round(gbps * 1e9),
                  (const char *const[]){" b/s", " kb/s", " Mb/s", " Gb/s", " Tb/s", " Pb/s", NULL});
}

static struct figure local_moment(nanoseconds wall, bool date)
{
    struct figure figure = {"-"};
    const time_t seconds = wall / SECOND;
    struct tm local;
    if (localtime_r(&seconds, &local))
        strftime(figure.text, sizeof figure.text, date ? "%F" : "%T", &local);
    return figure;
}

struct figure figure_time(nanoseconds wall)
{
    return local_moment(wall, false);
}

struct figure figure_date(nanoseconds wall)
{
    return local_moment(wall, true);
}

static const char *why_empty(enum status status, enum unit unit)
{
    switch (status) {
    case STATUS_OK:
    case STATUS_FIRST:
        return unit == UNIT_TEXT ? "" : "-";
    case STATUS_UNSUPPORTED:
        return "n/a";
    default:
        return status_name(status);
    }
}

static struct figure figure_of_cell(const struct cell *cell, enum unit unit)
{
    struct figure figure;
    if (cell->kind == CELL_REAL)
        return figure_of(cell->real, unit);
    if (unit == UNIT_TIME)
        return figure_time((nanoseconds)cell->integer);
    if (unit == UNIT_ID || unit == UNIT_TEXT)
        return FIGURE(figure, "%" PRIu64, cell->integer);
    return figure_of((double)cell->integer, unit);
}

const char *cell_shown(struct cell *cell, enum unit unit)
{
    if (cell->kind == CELL_EMPTY)
        return why_empty(cell->status, unit);
    if (cell->kind == CELL_TEXT)
        return cell->text;
    if (unit == UNIT_RATIO)
        return ber_text(cell->text, (struct ber){cell->real, cell->at_most});
    const struct figure figure = figure_of_cell(cell, unit);
    if (*figure.text == '<' && cell->at_least)
        return ">0";
    const bool is_bound = cell->at_most && *figure.text != '<' && strcmp(figure.text, "0") != 0;
    const char *mark = cell->at_least ? "≥" : is_bound ? "≤" : "";
    return text_format(cell->text, sizeof cell->text, "%s%s", mark, figure.text);
}

enum role cell_role(const struct cell *cell, enum role usual)
{
    if (cell->kind == CELL_EMPTY)
        return cell->status > STATUS_FIRST && cell->status != STATUS_UNSUPPORTED ? ROLE_UNKNOWN
                                                                                 : ROLE_FAINT;
    const bool zero = (cell->kind == CELL_INTEGER && cell->integer == 0) ||
                      (cell->kind == CELL_REAL && cell->real == 0);
    return zero ? ROLE_FAINT : usual;
}

void put_cell(struct pen *pen, enum role role, struct cell *cell, enum unit unit, int width)
{
    put_field(pen, cell_role(cell, role), cell_shown(cell, unit), width,
              unit == UNIT_TEXT ? ALIGN_LEFT : ALIGN_RIGHT);
}

enum role health_role(enum health health)
{
    return (enum role[]){ROLE_FINE, ROLE_UNKNOWN, ROLE_NOTE, ROLE_WARNING, ROLE_CRITICAL}[health];
}

wchar_t health_mark(enum health health)
{
    return L" ?◆▲●"[health];
}
