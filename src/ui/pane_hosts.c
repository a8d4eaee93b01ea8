/* The walk from a job to its hosts, and from a host to its rails. */
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/diagnose/one_job.h"
#include "ibtop/diagnose/rules.h"
#include "ibtop/model/cable_figures.h"
#include "ibtop/table/diagnosis_views.h"
#include "ibtop/table/port_columns.h"
#include "ibtop/table/port_figures.h"
#include "ibtop/ui/actions.h"
#include "ibtop/ui/charts.h"
#include "pages.h"

enum { BAR_WIDTH = 12, RAIL_WIDTH = 8, MOST_CAUSES = 4 };

static const struct page_kind host_page;

static const struct host *host_of(const struct scene *scene, uint32_t node)
{
    return node < scene->model->topology->nodes.count
               ? cluster_host(&scene->diagnosis->cluster, node)
               : NULL;
}

struct place place_of_host(const struct scene *scene, uint32_t node)
{
    const struct host *host = host_of(scene, node);
    return host ? (struct place){&host_page, host->id} : NOWHERE;
}

/* The host at either end of the selected cable. */
static struct place host_here(struct ui *ui)
{
    const struct spot spot = page_spot(ui_page(ui), ui->scene);
    const struct place near = place_of_host(ui->scene, spot.node);
    if (near.kind || spot.port == NO_INDEX)
        return near;
    const uint32_t peer = port_at(ui->scene->model->topology, spot.port)->peer;
    return place_of_host(ui->scene, spot_of_port(ui->scene, peer).node);
}

bool has_host(struct ui *ui)
{
    return ui_page(ui)->kind != &host_page && host_here(ui).kind;
}

static struct place own_host(const struct scene *scene)
{
    return place_of_host(scene, spot_of_port(scene, scene->model->topology->origin).node);
}

bool has_own_host(struct ui *ui)
{
    const struct place own = own_host(ui->scene);
    const struct place here = host_here(ui);
    const struct view *view = ui_page(ui)->kind->view;
    return !ui->scene->model->host->sample->is_merged && own.kind && here.kind &&
           own.subject == here.subject && !(view && view->is_local);
}

void go_to_host(struct ui *ui, int unused)
{
    (void)unused;
    ui_open(ui, host_here(ui));
}

void go_to_queue_pairs(struct ui *ui, int unused)
{
    (void)unused;
    ui_open(ui, (struct place){&queue_pairs_pane, 0});
}

static void put_usage(struct pen *pen, const struct usage *usage)
{
    put_fact(pen, "sends", figure_bit_rate(usage->tx_gbps).text);
    put_fact(pen, "receives", figure_bit_rate(usage->rx_gbps).text);
    end_line(pen);
}

static bool name_host(const struct scene *scene, uint32_t node, char *text, size_t size)
{
    const struct host *host = host_of(scene, node);
    return host && text_format(text, size, "%s", host->name);
}

static void list_rails(const struct ui *ui, uint32_t node, row_list *rows)
{
    const index_list *rails = &host_of(ui->scene, node)->rails;
    for (size_t i = 0; i < rails->count; i++)
        VECTOR_PUSH(rows, cable_row(ui->scene, rails->items[i]));
}

static void draw_host(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct host *host = host_of(ui->scene, page->subject);
    for (size_t i = 0; i < host->jobs.count; i++) {
        const struct job *job = ui->scene->diagnosis->cluster.jobs.items[host->jobs.items[i]].job;
        char text[sizeof job->id + sizeof job->user + 4];
        put_fact(pen, i ? "shared with" : "job",
                 text_format(text, sizeof text, "%s (%s)", job->id, job->user));
    }
    if (page->subject == own_host(ui->scene).subject && own_host(ui->scene).kind)
        put_key(pen, "Q", "this host's queue pairs ");
    put_usage(pen, &host->usage);
}

static bool paint_rail(struct pen *pen, const struct scene *scene, const struct column *column,
                       struct row row)
{
    const bool sent = column->argument == FIGURE_TX_SHARE;
    if (column->fill != fill_figure || (!sent && column->argument != FIGURE_RX_SHARE))
        return false;
    put_bar(pen, sent ? ROLE_TRANSMIT : ROLE_RECEIVE,
            cable_gbps(scene->model, row.subject, sent) /
                cable_capacity_gbps(scene->model->topology, row.subject),
            pen->width);
    return true;
}

static const struct column rail_columns[] = {
    PORT_COLUMNS(fill_port, rank_port, "RAIL"),
    PEER_COLUMNS(fill_port, rank_port, "SWITCH", true, 2),
    LINK_COLUMNS(4),
    {"tx_gbps", "TX Gb/s", "gigabits a second sent", fill_figure, FIGURE_TX_GBPS, UNIT_GBPS, true,
     1, 7},
    {"tx_share", "TX USE", "sent, as a share of the link's rate", fill_figure, FIGURE_TX_SHARE,
     UNIT_SHARE, true, 2, BAR_WIDTH},
    {"rx_gbps", "RX Gb/s", "gigabits a second received", fill_figure, FIGURE_RX_GBPS, UNIT_GBPS,
     true, 1, 7},
    {"rx_share", "RX USE", "received, as a share of the link's rate", fill_figure, FIGURE_RX_SHARE,
     UNIT_SHARE, true, 5, BAR_WIDTH},
    {"wait_share", "WAIT", "the share of time spent waiting", fill_figure, FIGURE_WAIT_SHARE,
     UNIT_SHARE, true, 3, 4},
    {"error_rate", "ERR/s", "errors a second at the adapter", fill_figure, FIGURE_ERROR_RATE,
     UNIT_COUNT, true, 3, 5},
};

static const struct view rails_view = {
    .name = "rails",
    .meaning = "one of the host's ports",
    COLUMNS(rail_columns),
    .health = port_row_health,
    .port_of = worst_plane,
};

static const struct page_kind host_page = {
    "Host",
    &rails_view,
    .name = name_host,
    .list = list_rails,
    .draw = draw_host,
    .paint = paint_rail,
    .detail = put_port_detail,
};

static struct place open_host(const struct scene *scene, struct row row)
{
    return place_of_host(scene, row.subject);
}

static void put_rail_figures(struct pen *pen, const struct scene *scene, uint32_t port)
{
    const enum health health = port_row_health(scene, cable_row(scene, port));
    const char *label = node_of_port(scene->model->topology, port)->label;
    const char *device = strrchr(label, ' ') ? strrchr(label, ' ') + 1 : label;
    struct cell sent = {0}, received = {0};
    cell_cable_figure(&sent, scene, port, FIGURE_TX_GBPS);
    cell_cable_figure(&received, scene, port, FIGURE_RX_GBPS);
    put_field(pen, ROLE_FAINT, device, RAIL_WIDTH - 1, ALIGN_RIGHT);
    put_character(pen, health_role(health), health_mark(health));
    end_line(pen);
    put_cell(pen, ROLE_TRANSMIT, &sent, UNIT_GBPS, RAIL_WIDTH - 1);
    end_line(pen);
    put_cell(pen, ROLE_RECEIVE, &received, UNIT_GBPS, RAIL_WIDTH - 1);
}

static void put_rails(struct pen *pen, const struct scene *scene, struct row row)
{
    const struct host *host = host_of(scene, row.subject);
    put_rule(pen, host->name);
    for (size_t i = 0; i < host->rails.count && (int)(i + 2) * RAIL_WIDTH <= pen->width; i++) {
        struct pen column = pen_column(pen, (int)(i + 1) * RAIL_WIDTH, RAIL_WIDTH);
        put_rail_figures(&column, scene, host->rails.items[i]);
    }
    put_paragraph(pen, ROLE_FAINT, "Rail");
    put_paragraph(pen, ROLE_FAINT, "TX Gb/s");
    put_paragraph(pen, ROLE_FAINT, "RX Gb/s");
}

#define HOST_ROWS .open = open_host, .detail = put_rails, .detail_lines = 4

const struct page_kind hosts_pane = {"Hosts", &hosts_view, HOST_ROWS};

static const struct job_figures *job_of(const struct scene *scene, uint32_t id)
{
    return cluster_job(&scene->diagnosis->cluster, id);
}

static bool name_job(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    return job_of(scene, id) && text_format(text, size, "Job %s", job_of(scene, id)->job->id);
}

static void list_job_hosts(const struct ui *ui, uint32_t id, row_list *rows)
{
    const struct host *hosts = ui->scene->diagnosis->cluster.hosts.items;
    const index_list *members = &job_of(ui->scene, id)->hosts;
    for (size_t i = 0; i < members->count; i++)
        VECTOR_PUSH(rows, (struct row){hosts[members->items[i]].id, 0});
}

/* As `ibtop check --job` ranks them. */
static void put_causes(struct pen *pen, const struct diagnosis *diagnosis,
                       const struct job_figures *job)
{
    const size_t count = diagnosis->findings.count;
    const struct finding *hidden = hidden_cause(diagnosis, job);
    enum bearing *bearings = allocate(count, sizeof *bearings);
    enum bearing strongest = hidden ? BEARS_ON_PATHS : BEARS_NOT;
    for (size_t i = 0; i < count; i++) {
        bearings[i] = bearing_on_job(diagnosis, diagnosis->findings.items[i], job);
        strongest = LARGER(strongest, bearings[i]);
    }
    const bool is_unsure = job->hosts.count < job->host_count ||
                           job->usage.status == STATUS_STALE || job->usage.status == STATUS_FIRST ||
                           (diagnosis->suspected && (double)diagnosis->model->samples <=
                                                        diagnosis->rules->limits.confirm + 1);
    put_text(pen, ROLE_FAINT, "Slow because of the fabric? ");
    put_text(pen, ROLE_STRONG,
             strongest < BEARS_MAYBE && is_unsure ? "unknown" : bearing_answer(strongest));
    if (hidden)
        put_format(pen, ROLE_FAINT, "  hidden: %s %s", hidden->type->name, hidden->end.label);
    end_line(pen);
    unsigned causes = 0;
    for (enum bearing bearing = strongest; bearing > BEARS_NOT; bearing--) {
        for (size_t i = 0; i < count; i++) {
            const struct finding *finding = diagnosis->findings.items[i];
            if (bearings[i] != bearing || causes++ >= MOST_CAUSES)
                continue;
            const enum health health = finding_health(finding);
            put_character(pen, health_role(health), health_mark(health));
            put_format(pen, ROLE_FAINT, " %s: ", bearing_title(bearing));
            put_format(pen, health_role(health), "%s ", finding->type->name);
            put_format(pen, ROLE_TEXT, "%s: %s", finding->end.label, finding->brief);
            end_line(pen);
        }
    }
    if (causes > MOST_CAUSES) {
        put_format(pen, ROLE_FAINT, "  and %u more: ibtop check --job %s", causes - MOST_CAUSES,
                   job->job->id);
        end_line(pen);
    }
    free(bearings);
}

static void draw_job(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct job_figures *figures = job_of(ui->scene, page->subject);
    put_fact(pen, "user", figures->job->user);
    put_fact(pen, "hosts", figures->job->hosts);
    put_usage(pen, &figures->usage);
    put_causes(pen, ui->scene->diagnosis, figures);
}

const struct page_kind job_page = {
    "Job",
    &hosts_view,
    .name = name_job,
    .list = list_job_hosts,
    .draw = draw_job,
    HOST_ROWS,
    .if_empty = "None of its hosts has an adapter of that name on this fabric.",
};

static struct place open_job(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){&job_page, row.subject};
}

const struct page_kind jobs_pane = {
    "Jobs",
    &jobs_view,
    .open = open_job,

    .if_empty = "No job is running.",
};
