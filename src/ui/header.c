/* The lines above the page: the fabric in figures, notices, the tabs and the trail. */
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/diagnosis.h"
#include "ibtop/model/managers.h"
#include "ibtop/model/pacing.h"
#include "ibtop/ui/charts.h"
#include "ibtop/ui/fit.h"
#include "pages.h"
#include "screen.h"
#include "tabs.h"

enum { SEGMENT_GAP = 2, MOST_SEGMENTS = 12, ENDLESS = 10000, MOST_NOTICE_LINES = 3 };

/* A part of a line. One that draws nothing takes no room. */
struct segment {
    void (*put)(struct pen *pen, const struct ui *ui);
    int priority;
    bool on_right; /* it and those after it */
};

static bool has_fabric(const struct ui *ui)
{
    return ui->scene->model->topology->nodes.count > 0;
}

static void put_badge(struct pen *pen, bool shown, enum role role, const char *text)
{
    if (shown) {
        pen->x++;
        put_format(pen, role, " %s ", text);
    }
}

static void put_name(struct pen *pen, const struct ui *ui)
{
    const struct circumstances *now = &ui->circumstances;
    put_text(pen, ROLE_TITLE, "ibtop");
    put_badge(pen, now->demo, ROLE_BADGE, "DEMO");
    put_badge(pen, now->replaying, ROLE_BADGE, "REPLAY");
    put_badge(pen, now->paused, ROLE_NOTICE, "PAUSED");
    put_badge(pen, now->in_past && !now->paused && !now->replaying, ROLE_NOTICE, "PAST");
    put_badge(pen, now->searching, ROLE_NOTICE, "SEARCHING");
    put_badge(pen, now->readonly && !now->replaying, ROLE_HEADING, "read-only");
}

static void put_origin(struct pen *pen, const struct ui *ui)
{
    put_text(pen, ROLE_TEXT, ui->scene->model->topology->origin_name);
}

static void put_amount(struct pen *pen, uint32_t count, const char *one, const char *many)
{
    put_text(pen, ROLE_STRONG, figure_grouped(count).text);
    put_format(pen, ROLE_FAINT, " %s", count == 1 ? one : many);
}

static void put_nodes(struct pen *pen, const struct ui *ui)
{
    if (!has_fabric(ui))
        return;
    put_amount(pen, ui->scene->model->totals.switches, "switch", "switches");
    pen->x += SEGMENT_GAP;
    put_amount(pen, ui->scene->model->totals.adapters, "adapter", "adapters");
}

static void put_ports(struct pen *pen, const struct ui *ui)
{
    if (has_fabric(ui))
        put_amount(pen, ui->scene->model->totals.ports, "linked port", "linked ports");
}

/* A manager that is missing is a finding. */
static void put_manager(struct pen *pen, const struct ui *ui)
{
    const struct manager_survey survey = survey_managers(ui->scene->model);
    char label[PORT_LABEL_SIZE];
    if (!survey.master || survey.masters > 1)
        return;
    put_text(pen, ROLE_FAINT, "SM ");
    put_text(pen, ROLE_TEXT, manager_label(label, ui->scene->model->topology, survey.master));
}

static void put_discovery(struct pen *pen, const struct ui *ui)
{
    if (ui->circumstances.discovering && has_fabric(ui))
        put_text(pen, ROLE_NOTE, "rechecking");
    else if (ui->circumstances.discovering && !ui->circumstances.discovery_packets)
        put_text(pen, ROLE_NOTE, "reading the fabric");
    else if (ui->circumstances.discovering)
        put_format(pen, ROLE_NOTE, "discovering the fabric: %s packets",
                   figure_grouped(ui->circumstances.discovery_packets).text);
}

static void put_dropped(struct pen *pen, const struct ui *ui)
{
    const uint64_t count = ui->circumstances.events_dropped;
    if (count)
        put_format(pen, ROLE_WARNING, "%s event%s dropped",
                   figure_of((double)count, UNIT_COUNT).text, plural(count));
}

static void put_sweep(struct pen *pen, const struct ui *ui)
{
    if (!has_fabric(ui))
        return;
    put_text(pen, ROLE_FAINT, "sweep ");
    const double seconds = to_seconds(ui->scene->model->sweep_time);
    put_format(pen, ui->circumstances.late ? ROLE_WARNING : ROLE_TEXT, "%.2f s",
               ceil(seconds * 100) / 100);
}

static void put_delay(struct pen *pen, const struct ui *ui)
{
    const struct circumstances *now = &ui->circumstances;
    const bool playing = now->replaying || now->in_past;
    put_text(pen, ROLE_FAINT, playing ? "speed " : "every ");
    put_format(pen, ROLE_TEXT, playing ? "%g×" : "%g s",
               playing ? now->speed : to_seconds(now->delay));
}

static void put_clock(struct pen *pen, const struct ui *ui)
{
    const struct model *model = ui->scene->model;
    if (model->samples == 0)
        return;
    if (ui->circumstances.replaying)
        put_format(pen, ROLE_TEXT, "%s ", figure_date(model->wall).text);
    put_text(pen, ROLE_STRONG, figure_time(model->wall).text);
    const nanoseconds behind = ui->circumstances.last_wall - model->wall;
    if (!ui->circumstances.replaying && ui->circumstances.in_past && behind >= SECOND)
        put_format(pen, ROLE_WARNING, " -%s",
                   figure_of(round(to_seconds(behind)), UNIT_SECONDS).text);
}

static void put_trend(struct pen *pen, const struct ui *ui, const char *title, enum series series,
                      enum role role)
{
    if (!has_fabric(ui))
        return;
    const struct model *model = ui->scene->model;
    const struct trend trend = {&model->fabric_history, 0, series, role};
    const double now = history_value(trend.history, 0, series, 0);
    const uint32_t ports =
        series == SERIES_WAIT_RATE ? model->totals.ports_waiting : model->totals.ports_with_errors;
    char text[48] = "-";
    if (series == SERIES_TX_GBPS)
        text_format(text, sizeof text, "%s", figure_bit_rate(model->totals.traffic_gbps).text);
    else if (!isnan(now))
        text_format(text, sizeof text, "%s port%s", figure_grouped(ports).text, plural(ports));
    put_format(pen, ROLE_FAINT, "%s ", title);
    put_sparkline(pen, trend, LARGER(SMALLER((pen->grid->width - 60) / 5, 24), 8));
    pen->x++;
    put_field(pen, ROLE_STRONG, text, LARGER(text_width(text), 9), ALIGN_LEFT);
}

static void put_traffic(struct pen *pen, const struct ui *ui)
{
    put_trend(pen, ui, "Traffic", SERIES_TX_GBPS, ROLE_TRANSMIT);
}

static void put_waiting(struct pen *pen, const struct ui *ui)
{
    put_trend(pen, ui, "Waiting", SERIES_WAIT_RATE, ROLE_WAIT);
}

static void put_erring(struct pen *pen, const struct ui *ui)
{
    put_trend(pen, ui, "Errors", SERIES_ERROR_RATE, ROLE_CRITICAL);
}

static void put_health_count(struct pen *pen, enum health health, uint32_t count, const char *words)
{
    if (!count)
        return;
    pen->x += pen->x > 0 ? SEGMENT_GAP : 0;
    put_character(pen, health_role(health), health_mark(health));
    put_format(pen, health_role(health), " %s", figure_grouped(count).text);
    if (pen->grid->width >= 110)
        put_format(pen, health_role(health), " %s", words);
}

static void put_health_counts(struct pen *pen, const struct ui *ui)
{
    const struct fabric_totals *totals = &ui->scene->model->totals;
    const uint32_t *counts = ui->scene->diagnosis->counts;
    put_health_count(pen, HEALTH_CRITICAL, counts[SEVERITY_CRITICAL], "critical");
    put_health_count(pen, HEALTH_WARNING, counts[SEVERITY_WARNING],
                     counts[SEVERITY_WARNING] == 1 ? "warning" : "warnings");
    put_health_count(pen, HEALTH_UNKNOWN,
                     totals->ports - SMALLER(totals->ports_read, totals->ports), "silent");
    if (ui->scene->diagnosis->hidden) {
        pen->x += pen->x > 0 ? SEGMENT_GAP : 0;
        put_format(pen, ROLE_FAINT, "%s hidden", figure_grouped(ui->scene->diagnosis->hidden).text);
    }
}

static void put_segments(struct pen *pen, const struct ui *ui, const struct segment *segments,
                         size_t count)
{
    struct claim claims[MOST_SEGMENTS];
    for (size_t i = 0; i < count; i++) {
        struct pen ruler = {.grid = pen->grid, .width = ENDLESS};
        segments[i].put(&ruler, ui);
        claims[i] = (struct claim){ruler.x ? ruler.x + SEGMENT_GAP : 0, segments[i].priority};
    }
    const int spare = fit_claims(claims, count, pen->width - 2 + SEGMENT_GAP);
    int x = 1;
    for (size_t i = 0; i < count; i++) {
        x += segments[i].on_right ? LARGER(spare, 0) : 0;
        struct pen part = pen_column(pen, x, claims[i].width);
        segments[i].put(&part, ui);
        x += claims[i].width;
    }
    end_line(pen);
}

static void put_notice(struct pen *pen, const char *text)
{
    struct pen ruler = {.grid = pen->grid, .width = pen->width - 2};
    put_paragraph(&ruler, ROLE_NOTICE, text);
    const int lines = SMALLER(ruler.y, MOST_NOTICE_LINES);
    struct pen inside = pen_within(pen, 1, pen->y, pen->width - 2, lines);
    for (int line = 0; line < lines; line++) {
        put_repeated(pen, ROLE_NOTICE, ' ', pen->width);
        end_line(pen);
    }
    put_paragraph(&inside, ROLE_NOTICE, text);
}

static void put_notices(struct pen *pen, const struct ui *ui)
{
    const struct model *model = ui->scene->model;
    char text[sizeof model->fabric_problem + 16];
    if (*model->fabric_problem)
        put_notice(pen, text_format(text, sizeof text, "No %s: %s",
                                    has_fabric(ui) ? "counters" : "fabric", model->fabric_problem));
    else if (ui->circumstances.late)
        put_notice(pen,
                   "A sweep takes longer than the interval. Rates stay right; + lengthens it.");
    char pacing[PACING_TEXT_SIZE];
    if (pacing_describe(pacing, model))
        put_notice(pen, text_format(text, sizeof text, "%s.", pacing));
}

static const char *page_name(const struct page *page, const struct scene *scene,
                             char text[PAGE_NAME_SIZE])
{
    const bool named =
        page->kind->name && page->kind->name(scene, page->subject, text, PAGE_NAME_SIZE);
    return named ? text : page->kind->title;
}

/* The way here, or as much of its end as fits. */
static void put_trail(struct pen *pen, const struct ui *ui)
{
    char name[PAGE_NAME_SIZE];
    const char *root = ui->panes[ui->pane].kind->title;
    size_t first = ui->depth;
    for (int room = pen->width - text_width(root) - 6; first > 0; first--) {
        room -= text_width(page_name(&ui->trail[first - 1], ui->scene, name)) + 3;
        if (room < 0 && first < ui->depth)
            break;
    }
    put_format(pen, ROLE_FAINT, " %s%s", root, first ? " › …" : "");
    for (size_t i = first; i < ui->depth; i++) {
        put_text(pen, ROLE_FAINT, " › ");
        put_text(pen, i + 1 == ui->depth ? ROLE_TITLE : ROLE_FAINT,
                 page_name(&ui->trail[i], ui->scene, name));
    }
    end_line(pen);
}

void draw_header(struct pen *pen, const struct ui *ui)
{
    static const struct segment facts[] = {
        {put_name, 1},    {put_origin, 6},    {put_nodes, 4},   {put_ports, 7},
        {put_manager, 6}, {put_discovery, 4}, {put_dropped, 3}, {put_sweep, 5, true},
        {put_delay, 3},   {put_clock, 1},
    };
    static const struct segment trends[] = {
        {put_traffic, 2}, {put_waiting, 3}, {put_erring, 4}, {put_health_counts, 1, true}};
    put_segments(pen, ui, facts, COUNT_OF(facts));
    if (pen->height >= 12 && has_fabric(ui))
        put_segments(pen, ui, trends, COUNT_OF(trends));
    put_notices(pen, ui);
    pen->y += pen->height >= 36;
    draw_tabs(pen, ui);
    if (ui->depth)
        put_trail(pen, ui);
}
