#include "ibtop/ui/charts.h"

#include <math.h>

enum { EIGHTHS = 8, GRAPH_GAP = 3, AXIS_WIDTH = 6 };

static double value_at(struct trend trend, int age)
{
    if (trend.queue_pair)
        return qp_history_value(trend.host, trend.queue_pair, trend.series, (size_t)age);
    return history_value(trend.history, trend.subject, trend.series, (size_t)age);
}

/* NAN if nothing is known. */
static double peak_of(struct trend trend, int width)
{
    double peak = NAN;
    for (int age = 0; age < width; age++)
        peak = fmax(peak, value_at(trend, age));
    return peak;
}

/* One line of a graph that is `height` lines tall. Line 0 is the lowest, and shows zero faintly. */
static void put_slice(struct pen *pen, struct trend trend, int width, double top, int line,
                      int height)
{
    for (int age = width - 1; age >= 0; age--) {
        const double value = value_at(trend, age);
        if (!(value > 0)) {
            put_character(pen, ROLE_BORDER, line ? ' ' : isnan(value) ? L'·' : L'▁');
            continue;
        }
        const int filled = (int)ceil(fmin(value / top, 1) * height * EIGHTHS) - line * EIGHTHS;
        put_character(pen, trend.role, L" ▁▂▃▄▅▆▇█"[LARGER(SMALLER(filled, EIGHTHS), 0)]);
    }
}

void put_sparkline(struct pen *pen, struct trend trend, int width)
{
    /* The peak stays clear of the line above. */
    put_slice(pen, trend, width, peak_of(trend, width) * EIGHTHS / (EIGHTHS - 2.1), 0, 1);
}

static void put_graph(struct pen *pen, struct trend trend, const char *title, double least_top,
                      int height)
{
    const int width = SMALLER(pen->width - AXIS_WIDTH - 1, HISTORY_LENGTH);
    const double peak = peak_of(trend, width), top = fmax(peak, least_top);
    pen->x = AXIS_WIDTH + 1;
    put_text(pen, trend.role, title);
    put_format(pen, ROLE_FAINT, "  peak %s", figure_of(peak, UNIT_COUNT).text);
    end_line(pen);
    for (int line = height - 1; line >= 0; line--) {
        const bool labelled = line == height - 1 && top > 0;
        put_field(pen, ROLE_FAINT, labelled ? figure_of(top, UNIT_COUNT).text : "", AXIS_WIDTH,
                  ALIGN_RIGHT);
        put_character(pen, ROLE_BORDER, L'│');
        put_slice(pen, trend, width, top, line, height);
        end_line(pen);
    }
}

const char *const port_series_titles[SERIES_COUNT] = {"TX Gb/s", "RX Gb/s", "Wait ticks/s",
                                                      "Errors/s"};

int history_lines(const struct pen *pen)
{
    return pen->grid->height < 40 ? 6 : 10;
}

void put_history(struct pen *pen, struct trend trend, double full_gbps,
                 const char *const titles[SERIES_COUNT])
{
    static const enum role roles[] = {ROLE_TRANSMIT, ROLE_RECEIVE, ROLE_WAIT, ROLE_CRITICAL};
    const int width = (pen->width - GRAPH_GAP) / 2, height = history_lines(pen) / 2 - 1;
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        const bool on_right = series % 2;
        struct pen half = pen_column(pen, on_right ? width + GRAPH_GAP : 0, width);
        trend.series = series;
        trend.role = roles[series];
        if (titles[series])
            put_graph(&half, trend, titles[series], series <= SERIES_RX_GBPS ? full_gbps : NAN,
                      height);
        if (on_right && (titles[series] || titles[series - 1]))
            pen->y += height + 1;
    }
}

void put_bar(struct pen *pen, enum role role, double share, int width)
{
    const int filled = share > 0 ? (int)fmax(round(fmin(share, 1) * width), 1) : 0;
    put_repeated(pen, role, L'━', SMALLER(filled, width));
    put_repeated(pen, ROLE_BORDER, isnan(share) ? L'·' : L'─', width - filled);
}
