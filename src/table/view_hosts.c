/* A row for each host, with its rails side by side. */
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/model/cable_figures.h"
#include "ibtop/table/diagnosis_views.h"
#include "usage_cells.h"

enum field { NAME, RAILS, RAILS_DOWN, RAIL_TX, RAIL_RX, JOBS, SHARED, WHY };

static const struct host *host_of(const struct scene *scene, struct row row)
{
    return cluster_host(&scene->diagnosis->cluster, row.subject);
}

static int compare_hosts(const void *left, const void *right, void *scene)
{
    const struct row *a = left, *b = right;
    const int order = text_compare_natural(host_of(scene, *a)->name, host_of(scene, *b)->name);
    return order ? order : ORDER(a->subject, b->subject);
}

static bool is_shown(const struct model *model, const struct host *host)
{
    for (size_t i = 0; i < host->rails.count; i++)
        if (model_shows(model, host->rails.items[i]))
            return true;
    return false;
}

static void list_hosts(const struct scene *scene, row_list *rows)
{
    const struct cluster *cluster = &scene->diagnosis->cluster;
    const size_t first = rows->count;
    for (size_t i = 0; i < cluster->hosts.count; i++)
        if (is_shown(scene->model, &cluster->hosts.items[i]))
            VECTOR_PUSH(rows, (struct row){.subject = cluster->hosts.items[i].id});
    struct scene context = *scene;
    if (rows->count > first)
        qsort_r(rows->items + first, rows->count - first, sizeof *rows->items, compare_hosts,
                &context);
}

static void cell_rails(struct cell *cell, const struct model *model, const struct host *host,
                       bool sent)
{
    char text[CELL_TEXT_SIZE] = "";
    for (size_t i = 0; i < host->rails.count; i++) {
        const uint32_t port = host->rails.items[i];
        const double gbps = cable_gbps(model, port, sent);
        const bool up = cable_is_up(model->topology, port);
        if (up && !isnan(gbps))
            text_append(text, sizeof text, "%s%lld", i ? " " : "", llrint(gbps));
        else
            text_append(text, sizeof text, "%s%s", i ? " " : "", up ? "?" : "down");
    }
    cell_text(cell, text);
}

static bool rails_may_contain(const struct scene *scene, const char *text)
{
    (void)scene;
    return !text[strspn(text, "0123456789 ?downDOWN")];
}

static void fill_host(const struct scene *scene, struct row row, int field, struct cell *cell)
{
    const struct host *host = host_of(scene, row);
    if (field == NAME)
        cell_text(cell, host->name);
    else if (field == RAILS || field == RAILS_DOWN)
        cell_integer(cell,
                     field == RAILS ? host->usage.rails : host->rails.count - host->usage.rails);
    else if (field == RAIL_TX || field == RAIL_RX)
        cell_rails(cell, scene->model, host, field == RAIL_TX);
    else if (field == JOBS)
        cell_jobs(cell, &scene->diagnosis->cluster, &host->jobs);
    else if (field == SHARED)
        cell_text(cell, host->jobs.count > 1 ? "shared" : "");
    else
        cell_reason(cell, host_finding(scene, host));
}

static void fill_host_usage(const struct scene *scene, struct row row, int figure,
                            struct cell *cell)
{
    cell_usage(cell, &host_of(scene, row)->usage, (enum port_figure)figure);
}

static double host_badness(const struct scene *scene, struct row row)
{
    return usage_badness(&host_of(scene, row)->usage, host_finding(scene, host_of(scene, row)));
}

static enum health host_health(const struct scene *scene, struct row row)
{
    return usage_health(&host_of(scene, row)->usage, host_finding(scene, host_of(scene, row)));
}

static bool host_is_nonzero(const struct scene *scene, struct row row)
{
    return usage_is_nonzero(&host_of(scene, row)->usage);
}

static const struct column host_columns[] = {
    {"host", "HOST", "the first word of its adapters' names", fill_host, NAME, UNIT_TEXT, true, 1,
     16, true, .is_name = true},
    {"rails", "RAILS", "its adapter ports that are up; the figures are sums over these", fill_host,
     RAILS, UNIT_COUNT, true, 2, 5},
    {"rails_down", "DOWN", "those that lost their link", fill_host, RAILS_DOWN, UNIT_COUNT, true, 5,
     4},
    USAGE_COLUMNS(fill_host_usage),
    {"rail_tx_gbps", "TX Gb/s BY RAIL", "what each rail sends, side by side; ? where unknown",
     fill_host, RAIL_TX, UNIT_TEXT, true, 4, 31, .may_contain = rails_may_contain},
    {"rail_rx_gbps", "RX Gb/s BY RAIL", "what each rail receives", fill_host, RAIL_RX, UNIT_TEXT,
     true, 8, 31, .may_contain = rails_may_contain},
    {"jobs", "JOBS", "the jobs that run on it", fill_host, JOBS, UNIT_TEXT, true, 3, 6},
    {"shared", "SHARED", "'shared' when more than one does", fill_host, SHARED, UNIT_TEXT, true, 5,
     6},
    {"why", "WHY", "the worst finding that touches its rails", fill_host, WHY, UNIT_TEXT, true, 2,
     14, true},
};

const struct view hosts_view = {
    .name = "hosts",
    .meaning = "a host, with its rails side by side",
    COLUMNS(host_columns),
    .list = list_hosts,
    .badness = host_badness,
    .health = host_health,
    .is_nonzero = host_is_nonzero,
    .shows_jobs = true,
};
