/* One queue pair: its rates, opcodes, histograms, errors, counter set and latest events. */
#include <inttypes.h>
#include <math.h>

#include "ibtop/base/text.h"
#include "ibtop/model/ranks.h"
#include "ibtop/table/zero.h"
#include "ibtop/ui/charts.h"
#include "ibtop/ui/ui.h"
#include "pages.h"

enum { LABEL_WIDTH = 11, FIGURE_WIDTH = 9, BUCKET_WIDTH = 9 };

static bool name_queue_pair(const struct scene *scene, uint32_t id, char *text, size_t size)
{
    const struct qp_stats *stats = host_queue_pair(scene->model->host, id);
    return stats && text_format(text, size, "QP %u on %s/%u", stats->pair->qpn, stats->pair->device,
                                stats->pair->port);
}

static void put_flow(struct pen *pen, const char *label, const struct flow *flow)
{
    put_field(pen, ROLE_FAINT, label, LABEL_WIDTH, ALIGN_LEFT);
    if (isnan(flow->gbps) && !isnan(flow->gbps_max))
        put_format(pen, ROLE_STRONG, "%s%s", flow->gbps_max > 0 ? "at most " : "",
                   figure_bit_rate(flow->gbps_max).text);
    else
        put_text(pen, ROLE_STRONG, figure_bit_rate(flow->gbps).text);
    put_format(pen, ROLE_FAINT, "  %s packets/s", figure_of(flow->packet_rate, UNIT_COUNT).text);
    end_line(pen);
}

static void put_summary(struct pen *pen, const struct host_sample *sample,
                        const struct qp_stats *stats)
{
    const struct queue_pair *pair = stats->pair;
    char text[PAGE_NAME_SIZE];
    if (stats->condition != QP_FINE) {
        const bool failed = stats->condition == QP_FAILED;
        put_field(pen, failed ? ROLE_CRITICAL : ROLE_WARNING, failed ? "● Failed" : "▲ Stalled",
                  LABEL_WIDTH, ALIGN_LEFT);
        put_paragraph(pen, ROLE_STRONG, stats->reason);
    }
    if (pair->rank || sample->is_merged)
        put_fact(pen, "on", rank_label(text, sample, pair->host, rank_of_pair(sample, pair)));
    put_fact(pen, "process", pair->command);
    if (pair->pid)
        put_fact(pen, "pid", text_format(text, sizeof text, "%u", pair->pid));
    put_fact(pen, "type", qp_type_name(pair->type));
    put_fact(pen, "state", pair->ended ? "destroyed" : qp_state_name(pair->state));
    if (*stats->peer_place)
        put_fact(pen, "peer", stats->peer_place);
    if (pair->remote_qpn.known)
        put_fact(pen, "peer QP",
                 text_format(text, sizeof text, "%" PRIu64, pair->remote_qpn.value));
    put_fact(pen, "source", qp_source_name(stats->source));
    if (stats->status != STATUS_OK)
        put_fact(pen, "status", status_name(stats->status));
    end_line(pen);
    put_flow(pen, "Sends", &stats->tx);
    put_flow(pen, "Receives", &stats->rx);
}

static void put_number(struct pen *pen, double value, enum unit unit)
{
    struct cell cell = {0};
    cell_real(&cell, value);
    if (pen_room(pen) >= FIGURE_WIDTH)
        put_cell(pen, ROLE_TEXT, &cell, unit, FIGURE_WIDTH);
}

static void put_headings(struct pen *pen, const char *first, const char *const *headings)
{
    put_field(pen, ROLE_TITLE, first, LABEL_WIDTH, ALIGN_LEFT);
    for (; *headings && pen_room(pen) >= FIGURE_WIDTH; headings++)
        put_field(pen, ROLE_FAINT, *headings, FIGURE_WIDTH, ALIGN_RIGHT);
    end_line(pen);
}

static void put_timing(struct pen *pen, const char *label, const struct timing *timing)
{
    if (!timing->count)
        return;
    const nanoseconds spans[] = {timing->least,  timing->total / (nanoseconds)timing->count,
                                 timing->p50,    timing->p99,
                                 timing->most,   timing->total,
                                 timing->elapsed};
    put_field(pen, ROLE_FAINT, label, LABEL_WIDTH, ALIGN_LEFT);
    put_number(pen, (double)timing->count, UNIT_COUNT);
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        put_number(pen, to_seconds(spans[i]), UNIT_SECONDS);
    end_line(pen);
}

/* `scale` turns a bucket's least value into the unit. */
static void put_histogram(struct pen *pen, const char *title,
                          const uint64_t buckets[HISTOGRAM_BUCKETS], enum unit unit, double scale)
{
    double total = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        total += (double)buckets[i];
    if (total == 0)
        return;
    put_text(pen, ROLE_FAINT, title);
    end_line(pen);
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++) {
        if (!buckets[i])
            continue;
        put_field(pen, ROLE_TEXT, figure_of((double)histogram_floor(i) * scale, unit).text,
                  BUCKET_WIDTH, ALIGN_RIGHT);
        pen->x++;
        put_bar(pen, unit == UNIT_BYTES ? ROLE_TRANSMIT : ROLE_WAIT, (double)buckets[i] / total,
                SMALLER(pen_room(pen) - 7, 40));
        put_format(pen, ROLE_TEXT, " %s", figure_of((double)buckets[i] / total, UNIT_SHARE).text);
        end_line(pen);
    }
}

static void put_opcode(struct pen *pen, const struct opcode_figures *figures)
{
    put_rule(pen, opcode_name(figures->opcode));
    put_fact(pen, "posted", figure_grouped(figures->requests).text);
    put_fact(pen, "completed", figure_grouped(figures->completed).text);
    put_fact(pen, "signalled",
             figure_of((double)figures->signalled / (double)figures->requests, UNIT_SHARE).text);
    put_fact(pen, "carried", figure_of((double)figures->bytes, UNIT_BYTES).text);
    end_line(pen);
    if (figures->request.count || figures->transfer.count)
        put_headings(pen, "",
                     (const char *const[]){"timed", "least", "mean", "p50", "p99", "most", "total",
                                           "elapsed", NULL});
    put_timing(pen, "A request", &figures->request);
    put_timing(pen, "A transfer", &figures->transfer);
    struct pen left = pen_column(pen, 0, pen->width / 2);
    struct pen right = pen_column(pen, pen->width / 2, pen->width / 2);
    put_histogram(&left, "Size, from", figures->sizes, UNIT_BYTES, 1);
    put_histogram(&right, "Latency, from", figures->latencies, UNIT_SECONDS, 1e-9);
    pen->y = LARGER(left.y, right.y);
}

static void put_queue(struct pen *pen, const struct exact_figures *exact)
{
    put_field(pen, ROLE_FAINT, "Queue", LABEL_WIDTH, ALIGN_LEFT);
    put_format(pen, ROLE_TEXT, "%s outstanding, at most %s",
               figure_grouped(exact->outstanding).text,
               figure_grouped(exact->most_outstanding).text);
    if (exact->polls.value && exact->empty_polls.known)
        put_format(
            pen, ROLE_TEXT, "; %s polls, %s empty",
            figure_of((double)exact->polls.value, UNIT_COUNT).text,
            figure_of((double)exact->empty_polls.value / (double)exact->polls.value, UNIT_SHARE)
                .text);
    end_line(pen);
}

static void put_failures(struct pen *pen, const struct exact_figures *exact)
{
    const int top = pen->y;
    put_text(pen, ROLE_FAINT, "Errors");
    for (unsigned status = 0; status < COMPLETION_STATUSES; status++) {
        const uint64_t count =
            status == COMPLETION_FLUSHED ? exact->flushes : exact->failures[status];
        if (!count)
            continue;
        pen->x = LABEL_WIDTH;
        put_format(pen, status == COMPLETION_FLUSHED ? ROLE_WARNING : ROLE_CRITICAL, "%s × ",
                   figure_grouped(count).text);
        put_paragraph(pen, ROLE_TEXT, completion_status_text(status));
    }
    if (pen->y == top) {
        pen->x = LABEL_WIDTH;
        put_paragraph(pen, ROLE_FAINT, "no completion has failed");
    }
}

static void put_event(struct pen *pen, const struct model *model, const struct qp_event *event)
{
    const bool is_work = event->kind == QP_EVENT_POSTED || event->kind == QP_EVENT_COMPLETED;
    const enum role role = qp_event_is_error(event) ? ROLE_CRITICAL : ROLE_TEXT;
    const nanoseconds wall =
        host_sample_wall(model->host->sample, model->wall - model->at, event->at);
    put_format(pen, ROLE_FAINT, "%s.%06d  ", figure_time(wall).text,
               (int)(wall % SECOND / MICROSECOND));
    put_format(pen, role, "%s ", qp_event_name(event->kind));
    if (is_work)
        put_format(pen, ROLE_TEXT, "%s ", opcode_name(event->opcode));
    if (is_work || event->kind == QP_EVENT_REGISTERED || event->kind == QP_EVENT_RELEASED)
        put_format(pen, ROLE_FAINT, "%s %#" PRIx64 "  %s  ", is_work ? "id" : "key", event->id,
                   figure_of((double)event->length, UNIT_BYTES).text);
    if (event->kind == QP_EVENT_STATE)
        put_text(pen, role, qp_state_name(event->status));
    else if (event->kind == QP_EVENT_COMPLETED && event->status != COMPLETION_SUCCESS)
        put_text(pen, role, completion_status_text(event->status));
    end_line(pen);
}

static void put_events(struct pen *pen, const struct model *model,
                       const struct exact_figures *exact, bool only_errors)
{
    const struct qp_event *events = model->host->sample->events.items;
    put_rule(pen, only_errors ? "Latest errors, newest first" : "Latest events, newest first");
    const int top = pen->y;
    for (uint32_t i = exact->events.count; i-- > 0;)
        if (!only_errors || qp_event_is_error(&events[exact->events.first + i]))
            put_event(pen, model, &events[exact->events.first + i]);
    if (pen->y == top)
        put_paragraph(pen, ROLE_FAINT,
                      exact->events.count ? "None."
                                          : "None. 'ibtop run --trace FILE' records them.");
    if (exact->lost_events) {
        put_format(pen, ROLE_WARNING, "%s were lost.", figure_grouped(exact->lost_events).text);
        end_line(pen);
    }
}

static void put_qp_history(struct pen *pen, const struct host_model *host,
                           const struct qp_stats *stats)
{
    const bool tx_is_bound = stats->tx_was_bound || isnan(stats->tx.gbps);
    const bool rx_is_bound = stats->rx_was_bound || isnan(stats->rx.gbps);
    const char *const titles[] = {
        tx_is_bound ? "TX Gb/s at most" : "TX Gb/s", rx_is_bound ? "RX Gb/s at most" : "RX Gb/s",
        NULL, stats->exact && stats->exact->first_failure ? "Failures/s" : NULL};
    put_rule(pen, "History");
    put_history(pen, (struct trend){.host = host, .queue_pair = stats}, NAN, titles);
}

static void draw_queue_pair(struct pen *pen, const struct ui *ui, const struct page *page)
{
    const struct model *model = ui->scene->model;
    const struct qp_stats *stats = host_queue_pair(model->host, page->subject);
    const struct exact_figures *exact = stats->exact;
    const bool only_errors = page->listing.nonzero;
    put_summary(pen, model->host->sample, stats);
    if (exact) {
        put_queue(pen, exact);
        put_failures(pen, exact);
    } else {
        put_paragraph(pen, ROLE_FAINT,
                      "Start the program with 'ibtop run' for bytes, opcodes, latency and errors.");
    }
    if (!only_errors)
        put_qp_history(pen, model->host, stats);
    if (stats->pair->counter_set.known) {
        char title[PAGE_NAME_SIZE];
        put_rule(pen,
                 text_format(title, sizeof title, "Counter set %" PRIu64 ", of %u queue pair%s",
                             stats->pair->counter_set.value, stats->pair->set_members,
                             plural(stats->pair->set_members)));
        put_named_counters(pen, &stats->counters,
                           &queue_pair_at_zero(ui->scene, stats->id)->counters, only_errors);
    }
    if (exact && (exact->left_out.completed || exact->left_out.sends_posted)) {
        put_paragraph(pen, ROLE_FAINT, "For opcodes and events, replay this rank's own file.");
        return;
    }
    for (uint32_t i = 0; exact && !only_errors && i < exact->opcodes.count; i++)
        put_opcode(pen, &model->host->sample->opcodes.items[exact->opcodes.first + i]);
    if (exact)
        put_events(pen, model, exact, only_errors);
}

static struct place open_local_port(const struct scene *scene, struct row row)
{
    const uint32_t port = host_queue_pair(scene->model->host, row.subject)->local_port;
    return port == NO_INDEX ? NOWHERE : (struct place){&local_page, port};
}

static struct spot locate_queue_pair(const struct scene *scene, struct row row)
{
    const struct place place = open_local_port(scene, row);
    return place.kind ? local_page.locate(scene, (struct row){place.subject, 0}) : NO_SPOT;
}

const struct page_kind queue_pair_page = {
    "Queue pair",
    .name = name_queue_pair,
    .draw = draw_queue_pair,
    .open = open_local_port,
    .locate = locate_queue_pair,
    .filters_errors = true,
};
