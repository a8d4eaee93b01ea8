/* This host's ports, and its queue pairs summed by process. */
#include <string.h>

#include "ibtop/base/process.h"
#include "ibtop/model/host_model.h"
#include "metrics_parts.h"

enum { MOST_PROCESSES = 100 };

static const struct local_family {
    const char *counter; /* in sysfs; NULL for all that have no family of their own */
    const char *name, *help;
    bool in_words;
} local_families[] = {
    {"port_xmit_data", "transmit_bytes_total", "Bytes that a local port sent.", true},
    {"port_rcv_data", "receive_bytes_total", "Bytes that a local port received.", true},
    {"port_xmit_packets", "transmit_packets_total", "Packets that a local port sent."},
    {"port_rcv_packets", "receive_packets_total", "Packets that a local port received."},
    {NULL, "events_total", "Any other counter of a local port or its driver, by its sysfs name."},
};

static const struct local_family *family_of(const struct named_counter *counter)
{
    const struct local_family *family = local_families;
    while (family->counter && strcmp(family->counter, counter->name) != 0)
        family++;
    return family;
}

static uint64_t counter_key(const struct local_stats *port, const struct named_counter *counter)
{
    return carried_count_key(device_key(port->port.device, port->port.number),
                             hash_text(counter->name) + counter->from_driver);
}

static struct labels labels_of_port(const struct local_port *port)
{
    struct labels labels = {""};
    label_text(&labels, "device", port->device);
    label_number(&labels, "port", port->number);
    return labels;
}

static void expose_port_counters(struct exposition *out, const struct carried_counts *carried,
                                 const struct local_stats *port, const struct local_family *family)
{
    struct index_map seen = {0};
    for (size_t i = 0; port->present && i < port->counters.count; i++) {
        const struct counter_stats *stats = &port->counters.items[i];
        const struct count start = carried_count_of(carried, counter_key(port, stats->counter));
        if (family_of(stats->counter) != family || !start.known || !stats->counter->value.known ||
            stats->status == STATUS_FULL)
            continue;
        struct labels labels = labels_of_port(&port->port);
        if (!family->counter)
            label_text(&labels, "counter", stats->counter->name);
        if (labels_are_new(&seen, &labels))
            (family->in_words ? expose_words : expose_count)(
                out, labels.text, known_count(start.value + stats->since_start.value));
    }
    index_map_free(&seen);
}

enum port_gauge { PORT_INFO, PORT_UP, PORT_RATE, PORT_QUEUE_PAIRS, PORT_GAUGES };

static void expose_port_gauge(struct exposition *out, const struct host_model *host,
                              const struct local_stats *stats, enum port_gauge gauge)
{
    const struct local_port *port = &stats->port;
    struct labels labels = labels_of_port(port);
    if (gauge == PORT_INFO) {
        label_guid(&labels, "guid", port->node_guid);
        label_text(&labels, "link_layer", link_layer_name(port->layer));
        expose_real(out, labels.text, 1);
    } else if (gauge == PORT_UP && port->state) {
        expose_real(out, labels.text, port->state == LINK_ACTIVE);
    } else if (gauge == PORT_RATE && port->mbps && port->state > LINK_DOWN) {
        expose_real(out, labels.text, port->mbps * GIGABIT_BYTES / 1000);
    } else if (gauge == PORT_QUEUE_PAIRS && !*host->sample->qp_problem) {
        expose_real(out, labels.text, stats->queue_pairs);
    }
}

static void expose_local_ports(struct exposition *out, const struct carried_counts *carried,
                               const struct host_model *host)
{
    static const char *const gauges[PORT_GAUGES][2] = {
        {"info", "A local port's node GUID and link layer."},
        {"up", "1 if a local port is active."},
        {"rate_bytes_per_second", "A local port's data rate in one direction."},
        {"queue_pairs", "Queue pairs on a local port."},
    };
    for (enum port_gauge gauge = 0; gauge < PORT_GAUGES; gauge++) {
        expose_family(out, "ibtop_local_port_", gauges[gauge][0], gauges[gauge][1]);
        for (size_t i = 0; i < host->ports.count; i++)
            if (host->ports.items[i].present)
                expose_port_gauge(out, host, &host->ports.items[i], gauge);
    }
    for (size_t family = 0; family < COUNT_OF(local_families); family++) {
        expose_family(out, "ibtop_local_port_", local_families[family].name,
                      local_families[family].help);
        for (size_t i = 0; i < host->ports.count; i++)
            expose_port_counters(out, carried, &host->ports.items[i], &local_families[family]);
    }
}

enum process_figure {
    TX_PACKETS,
    RX_PACKETS,
    TX_BYTES,
    RX_BYTES,
    FAILURES,
    SUMMED_FIGURES, /* those before are counters */
    MEMBERS = SUMMED_FIGURES,
    STALLED,
    FAILED,
    PROCESS_FIGURES,
};

static const char *const process_families[PROCESS_FIGURES][2] = {
    {"transmit_packets_total", "Packets that a process's queue pairs sent."},
    {"receive_packets_total", "Packets that a process's queue pairs received."},
    {"transmit_bytes_total", "Bytes that they sent, where bytes are counted."},
    {"receive_bytes_total", "Bytes that they received, where bytes are counted."},
    {"failed_requests_total", "Requests that completed with an error, where that is seen."},
    {"queue_pairs", "A process's queue pairs."},
    {"queue_pairs_stalled", "Those whose work does not complete."},
    {"queue_pairs_failed", "Those that have failed."},
};

static struct count figure_of(const struct qp_group *group, enum process_figure figure)
{
    const struct count figures[PROCESS_FIGURES] = {
        group->tx.packets,
        group->rx.packets,
        group->tx.bytes,
        group->rx.bytes,
        group->failures,
        known_count(group->members),
        known_count(group->stalled),
        known_count(group->failed),
    };
    return figures[figure];
}

/* A process, and all the packets that it has moved. */
struct ranked_process {
    const struct qp_group *group;
    uint64_t packets;
};

static int compare_busiest_first(const void *left_item, const void *right_item)
{
    const struct ranked_process *left = left_item, *right = right_item;
    if (left->packets != right->packets)
        return left->packets > right->packets ? -1 : 1;
    return ORDER(left->group->id, right->group->id);
}

static struct ranked_process *rank_processes(const struct carried_counts *carried,
                                             const qp_group_list *groups)
{
    struct ranked_process *ranked = allocate(groups->count, sizeof *ranked);
    for (size_t i = 0; i < groups->count; i++) {
        const struct qp_group *group = ranked[i].group = &groups->items[i];
        ranked[i].packets =
            carried_count_of(carried, carried_count_key(group->id, TX_PACKETS)).value +
            carried_count_of(carried, carried_count_key(group->id, RX_PACKETS)).value;
    }
    qsort(ranked, groups->count, sizeof *ranked, compare_busiest_first);
    return ranked;
}

static void expose_process(struct exposition *out, const struct carried_counts *carried,
                           const struct qp_group *group, enum process_figure figure,
                           bool hides_names, struct index_map *seen)
{
    struct count count = figure_of(group, figure);
    if (figure < SUMMED_FIGURES)
        count.value = carried_count_of(carried, carried_count_key(group->id, figure)).value;
    /* An idle interval has 0 bytes even where no bytes are ever counted. */
    if ((figure == TX_BYTES || figure == RX_BYTES) && !count.value)
        return;
    struct labels labels = {""};
    if (group->first->pair->pid)
        label_number(&labels, "pid", group->first->pair->pid);
    if (!hides_names || !group->first->pair->pid)
        label_text(&labels, "command", group->first->pair->command);
    if (labels_are_new(seen, &labels))
        expose_count(out, labels.text, count);
}

static void expose_processes(struct exposition *out, const struct carried_counts *carried,
                             const qp_group_list *groups)
{
    const size_t shown = SMALLER(groups->count, MOST_PROCESSES);
    struct ranked_process *ranked = rank_processes(carried, groups);
    const bool hides_names = processes_are_hidden(); /* any user can read the metrics */
    for (enum process_figure figure = 0; figure < PROCESS_FIGURES; figure++) {
        struct index_map seen = {0};
        expose_family(out, "ibtop_process_", process_families[figure][0],
                      process_families[figure][1]);
        for (size_t i = 0; i < shown; i++)
            expose_process(out, carried, ranked[i].group, figure, hides_names, &seen);
        index_map_free(&seen);
    }
    free(ranked);
    expose_family(out, "ibtop_", "processes_omitted", "Quieter processes that have no series.");
    expose_count(out, "", known_count(groups->count - shown));
}

/* A local counter's total is what it held at first, plus what the model has seen since. */
static void observe_port(struct carried_counts *carried, const struct local_stats *port)
{
    for (size_t i = 0; port->present && i < port->counters.count; i++) {
        const struct counter_stats *stats = &port->counters.items[i];
        if (stats->counter->value.known)
            carried_count_keep(carried, counter_key(port, stats->counter),
                               stats->counter->value.value - stats->since_start.value, 0);
    }
}

void observe_host(struct carried_counts *carried, const struct model *model)
{
    const struct host_model *host = model->host;
    carried_counts_next_sample(carried);
    for (size_t i = 0; i < host->ports.count; i++)
        observe_port(carried, &host->ports.items[i]);
    for (size_t i = 0; i < host->groups[BY_PROCESS].count; i++) {
        const struct qp_group *group = &host->groups[BY_PROCESS].items[i];
        for (enum process_figure figure = 0; figure < SUMMED_FIGURES; figure++) {
            const struct count rise = figure_of(group, figure);
            carried_count_keep(carried, carried_count_key(group->id, figure), 0,
                               rise.known && !host->sample->repeats_queue_pairs ? rise.value : 0);
        }
    }
}

void expose_host(struct exposition *out, const struct carried_counts *carried,
                 const struct model *model)
{
    /* These series name no host: that is the scraper's label. */
    if (!model->host->ports.count || model->host->sample->is_merged)
        return;
    expose_local_ports(out, carried, model->host);
    expose_processes(out, carried, &model->host->groups[BY_PROCESS]);
}
