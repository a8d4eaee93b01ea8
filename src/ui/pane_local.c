/* This host's own ports. */
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/table/host_views.h"
#include "ibtop/table/zero.h"
#include "ibtop/ui/charts.h"
#include "ibtop/ui/ui.h"
#include "pages.h"
#include "priority_table.h"

enum { NAME_WIDTH = 34 };

void put_named_counters(struct pen *pen, const counter_stats_list *list,
                        const counter_stats_list *at_zero, bool only_errors)
{
    put_counter_headings(pen, NAME_WIDTH);
    for (const struct counter_stats *stats = list->items; stats < list->items + list->count;
         stats++) {
        const char *name = stats->counter->name;
        const bool is_symptom = symptom_of(name) != SYMPTOM_COUNT;
        const struct measure measure = {.status = stats->status,
                                        .value = stats->counter->value,
                                        .delta = stats->delta,
                                        .at_least = stats->delta};
        if (only_errors && !(is_symptom && measure.value.value))
            continue;
        put_field(pen, ROLE_TEXT, name, NAME_WIDTH, ALIGN_LEFT);
        put_counter_figures(pen, is_symptom ? ROLE_WARNING : ROLE_TEXT, &measure,
                            named_since_zero(stats, at_zero));
        put_counter_meaning(pen, named_counter_meaning(name));
    }
}

static const struct local_stats *local_of(const struct scene *scene, uint32_t index)
{
    const struct host_model *host = scene->model->host;
    return index < host->ports.count ? &host->ports.items[index] : NULL;
}

static bool name_local(const struct scene *scene, uint32_t index, char *text, size_t size)
{
    const struct local_stats *stats = local_of(scene, index);
    return stats && text_format(text, size, "%s/%u", stats->port.device, stats->port.number);
}

static void put_local_history(struct pen *pen, const struct scene *scene, uint32_t index,
                              double gbps)
{
    const struct local_stats *stats = local_of(scene, index);
    const char *titles[SERIES_COUNT];
    memcpy(titles, port_series_titles, sizeof titles);
    if (!isnan(stats->tx.gbps_max) && isnan(stats->tx.gbps))
        titles[SERIES_TX_GBPS] = "TX Gb/s at most";
    if (!isnan(stats->rx.gbps_max) && isnan(stats->rx.gbps))
        titles[SERIES_RX_GBPS] = "RX Gb/s at most";
    put_rule(pen, "History");
    put_history(pen, (struct trend){&scene->model->host->port_history, index}, gbps, titles);
}

static void draw_local(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct local_stats *stats = local_of(ui->scene, page->subject);
    const struct local_port *port = &stats->port;
    const double gbps = port->mbps ? port->mbps / 1e3 : NAN;
    put_fact(pen, "link", link_layer_name(port->layer));
    put_fact(pen, "state",
             !stats->present ? "gone"
             : port->state   ? link_state_name(port->state)
                             : "-");
    put_fact(pen, "rate", figure_bit_rate(gbps).text);
    put_fact(pen, "queue pairs",
             *ui->scene->model->host->sample->qp_problem ? "-"
                                                         : figure_grouped(stats->queue_pairs).text);

    end_line(pen);
    put_priorities(pen, ui->scene, page->subject);
    if (!page->listing.nonzero)
        put_local_history(pen, ui->scene, page->subject, gbps);
    put_rule(pen, "Counters");
    put_named_counters(pen, &stats->counters, &local_at_zero(ui->scene, page->subject)->counters,
                       page->listing.nonzero);
}

static struct spot locate_local(const struct scene *scene, struct row row)
{
    return spot_of_port(scene, local_of(scene, row.subject)->fabric_port);
}

const struct page_kind local_page = {
    "Local port",           .name = name_local,     .draw = draw_local,
    .locate = locate_local, .filters_errors = true,
};

static struct place open_local(const struct scene *scene, struct row row)
{
    (void)scene;
    return (struct place){&local_page, row.subject};
}

static void put_local_detail(struct pen *pen, const struct scene *scene, struct row row)
{
    (void)row;
    put_priorities(pen, scene, NO_INDEX);
}

const struct page_kind local_pane = {"Local", &local_view, .open = open_local,
                                     .detail = put_local_detail,
                                     .if_empty = "This host has no RDMA port."};
