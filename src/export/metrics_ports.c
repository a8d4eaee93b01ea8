/* The fabric's ports. Names that start with infiniband_ follow treydock/infiniband_exporter. */
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "metrics_parts.h"

static const struct counter_metric {
    enum counter counter;
    const char *name;
} counter_metrics[] = {
    {XMIT_DATA, "port_transmit_data_bytes_total"},
    {RCV_DATA, "port_receive_data_bytes_total"},
    {XMIT_PACKETS, "port_transmit_packets_total"},
    {RCV_PACKETS, "port_receive_packets_total"},
    {XMIT_UNICAST, "port_unicast_transmit_packets_total"},
    {RCV_UNICAST, "port_unicast_receive_packets_total"},
    {XMIT_MULTICAST, "port_multicast_transmit_packets_total"},
    {RCV_MULTICAST, "port_multicast_receive_packets_total"},
    {XMIT_WAIT, "port_transmit_wait_total"},
    {SYMBOL_ERRORS, "port_symbol_error_total"},
    {LINK_RECOVERIES, "port_link_error_recovery_total"},
    {LINK_DOWNED, "port_link_downed_total"},
    {RCV_ERRORS, "port_receive_errors_total"},
    {RCV_REMOTE_ERRORS, "port_receive_remote_physical_errors_total"},
    {RCV_RELAY_ERRORS, "port_receive_switch_relay_errors_total"},
    {XMIT_DISCARDS, "port_transmit_discards_total"},
    {XMIT_CONSTRAINT_ERRORS, "port_transmit_constraint_errors_total"},
    {RCV_CONSTRAINT_ERRORS, "port_receive_constraint_errors_total"},
    {LINK_INTEGRITY_ERRORS, "port_local_link_integrity_errors_total"},
    {BUFFER_OVERRUNS, "port_excessive_buffer_overrun_errors_total"},
    {VL15_DROPPED, "port_vl15_dropped_total"},
    {QP1_DROPPED, "port_qp1_dropped_total"},
    {RCV_PHYSICAL_ERRORS, "port_local_physical_errors_total"},
    {RCV_MALFORMED, "port_malformed_packet_errors_total"},
    {RCV_OVERRUNS, "port_buffer_overrun_errors_total"},
    {RCV_DLID_MAPPING_ERRORS, "port_dli_mapping_errors_total"}, /* so spelt there */
    {RCV_VL_MAPPING_ERRORS, "port_vl_mapping_errors_total"},
    {RCV_LOOPING_ERRORS, "port_looping_errors_total"},
};

/* A port, with the labels that nearly all its series have. */
struct listed_port {
    uint32_t index;
    char labels[sizeof "guid=\"0x0123456789abcdef\",port=\"255\""];
};

typedef VECTOR(struct listed_port) port_list;

/* Switches or adapters. */
struct side {
    const char *word; /* in names and labels */
    const char *prefix;
    bool is_switch;
    port_list ports; /* a node's are together */
};

static struct labels labels_of(const struct listed_port *port)
{
    struct labels labels;
    memcpy(labels.text, port->labels, sizeof port->labels);
    return labels;
}

static void list_sides(const struct model *model, struct side *switches, struct side *adapters)
{
    for (uint32_t index = 0; index < model->topology->ports.count; index++) {
        if (!model_shows(model, index))
            continue;
        const struct node *node = node_of_port(model->topology, index);
        struct listed_port port = {index};
        struct labels labels = {""};
        label_guid(&labels, "guid", node->guid);
        label_number(&labels, "port", port_at(model->topology, index)->number);
        memcpy(port.labels, labels.text, sizeof port.labels);
        VECTOR_PUSH(node->kind == NODE_SWITCH ? &switches->ports : &adapters->ports, port);
    }
}

/*
 * A counter that is stuck at its limit would pass for an idle one, so it is unknown. Details are
 * read only after errors have moved, so in between their last total stands, as a paced node's does.
 */
static struct count total_of(const struct model *model, uint32_t port, enum counter counter)
{
    const struct measure measure = model_measure(model, port, counter);
    if (!status_is_unread(measure.status))
        return measure.status == STATUS_FULL ? (struct count){0} : measure.total;
    const bool stands = (counter >= CORE_COUNTERS || measure.status == STATUS_PACED) &&
                        model->stats[port].status < STATUS_STALE && measure.total.known &&
                        measure.total.value < counter_limit(measure.bits);
    return stands ? measure.total : (struct count){0};
}

/* The text goes counter by counter, but the model is far quicker to read port by port. */
static struct count *gather_totals(const struct model *model, const port_list *ports)
{
    struct count *totals = allocate(COUNT_OF(counter_metrics) * ports->count, sizeof *totals);
    for (size_t at = 0; at < ports->count; at++)
        for (size_t i = 0; i < COUNT_OF(counter_metrics); i++)
            totals[i * ports->count + at] =
                total_of(model, ports->items[at].index, counter_metrics[i].counter);
    return totals;
}

static void expose_counters(struct exposition *out, const struct model *model,
                            const struct side *side)
{
    struct count *totals = gather_totals(model, &side->ports);
    for (size_t i = 0; i < COUNT_OF(counter_metrics); i++) {
        const enum counter counter = counter_metrics[i].counter;
        const bool is_data = counter == XMIT_DATA || counter == RCV_DATA;
        char help[96];
        text_format(help, sizeof help, "%s%s, kept rising across clears.", counters[counter].name,
                    is_data ? " in bytes" : "");
        expose_family(out, side->prefix, counter_metrics[i].name, help);
        for (size_t at = 0; at < side->ports.count; at++)
            (is_data ? expose_words : expose_count)(out, side->ports.items[at].labels,
                                                    totals[i * side->ports.count + at]);
    }
    free(totals);
}

static double bytes_a_second(const struct port *port, bool raw)
{
    if (!port_is_up(port) || !port->rate.lanes || port->rate.speed >= SPEED_COUNT)
        return NAN;
    return GIGABIT_BYTES * (raw ? port->rate.lanes * lane_signalling_gbps(port->rate.speed)
                                : link_gbps(port->rate));
}

/* Calls `expose` with each node's first port that is up. */
static void each_node(struct exposition *out, const struct model *model, const struct side *side,
                      void (*expose)(struct exposition *, const struct model *, const struct side *,
                                     uint32_t port, struct labels *))
{
    uint32_t done = NO_INDEX;
    for (size_t at = 0; at < side->ports.count; at++) {
        const uint32_t index = side->ports.items[at].index;
        const struct port *port = port_at(model->topology, index);
        if (port->node == done || !port_is_up(port))
            continue;
        done = port->node;
        struct labels labels = {""};
        label_guid(&labels, "guid", node_at(model->topology, done)->guid);
        expose(out, model, side, index, &labels);
    }
}

static void node_info(struct exposition *out, const struct model *model, const struct side *side,
                      uint32_t port, struct labels *labels)
{
    label_text(labels, side->word, node_of_port(model->topology, port)->name);
    label_number(labels, "lid", port_at(model->topology, port)->lid);
    expose_real(out, labels->text, 1);
}

static void node_timeout(struct exposition *out, const struct model *model, const struct side *side,
                         uint32_t port, struct labels *labels)
{
    label_text(labels, "collector", side->word);
    expose_real(out, labels->text, model->node_gone[port_at(model->topology, port)->node]);
}

static void node_rate(struct exposition *out, const struct model *model, const struct side *side,
                      uint32_t port, struct labels *labels)
{
    (void)side;
    expose_real(out, labels->text, bytes_a_second(port_at(model->topology, port), false));
}

static void node_raw_rate(struct exposition *out, const struct model *model,
                          const struct side *side, uint32_t port, struct labels *labels)
{
    (void)side;
    expose_real(out, labels->text, bytes_a_second(port_at(model->topology, port), true));
}

/* A switch has a rate for each port, and an adapter just one. */
static void expose_rates(struct exposition *out, const struct model *model, const struct side *side,
                         bool raw)
{
    const char *name = raw ? "port_raw_rate_bytes_per_second" : "port_rate_bytes_per_second";
    expose_family(out, side->prefix, side->is_switch ? name : name + strlen("port_"),
                  raw ? "The link's signalling rate." : "The link's data rate in one direction.");
    if (!side->is_switch)
        each_node(out, model, side, raw ? node_raw_rate : node_rate);
    for (size_t at = 0; side->is_switch && at < side->ports.count; at++)
        expose_real(out, side->ports.items[at].labels,
                    bytes_a_second(port_at(model->topology, side->ports.items[at].index), raw));
}

static void expose_uplinks(struct exposition *out, const struct topology *topology,
                           const struct side *side)
{
    static const char *const types[] = {[NODE_ADAPTER] = "CA",
                                        [NODE_SWITCH] = "SW",
                                        [NODE_ROUTER] = "RT",
                                        [NODE_AGGREGATION] = "CA"};
    expose_family(out, side->prefix, "uplink_info", "What is at the far end of a link that is up.");
    for (size_t at = 0; at < side->ports.count; at++) {
        const struct port *port = port_at(topology, side->ports.items[at].index);
        if (!port_is_up(port) || port->peer == NO_INDEX)
            continue;
        const struct node *far = node_of_port(topology, port->peer);
        struct labels labels = labels_of(&side->ports.items[at]);
        label_text(&labels, side->word, node_at(topology, port->node)->name);
        label_text(&labels, "uplink", far->name);
        label_guid(&labels, "uplink_guid", far->guid);
        label_text(&labels, "uplink_type", types[far->kind]);
        label_number(&labels, "uplink_port", port_at(topology, port->peer)->number);
        label_number(&labels, "uplink_lid", port_at(topology, port->peer)->lid);
        expose_real(out, labels.text, 1);
    }
}

static void expose_side(struct exposition *out, const struct model *model, const struct side *side)
{
    expose_family(out, side->prefix, "info", "A node's name and LID.");
    each_node(out, model, side, node_info);
    expose_family(out, side->prefix, "collect_timeout", "1 if the node does not answer.");
    each_node(out, model, side, node_timeout);
    expose_uplinks(out, model->topology, side);
    expose_rates(out, model, side, false);
    expose_rates(out, model, side, true);
    expose_counters(out, model, side);
}

typedef void port_exposer(struct exposition *out, const struct model *model,
                          const struct listed_port *port);

static void port_info(struct exposition *out, const struct model *model,
                      const struct listed_port *listed)
{
    const struct port *port = port_at(model->topology, listed->index);
    struct labels labels = labels_of(listed);
    char text[PORT_LABEL_SIZE];
    label_text(&labels, "label", port_label(text, model->topology, listed->index));
    if (port->peer != NO_INDEX)
        label_text(&labels, "peer_label", port_label(text, model->topology, port->peer));
    label_text(&labels, "state", link_state_name(port->state));
    if (port_is_up(port) && port->rate.lanes) {
        label_text(&labels, "width", text_format(text, sizeof text, "%ux", port->rate.lanes));
        label_text(&labels, "speed", link_speed_name(port->rate.speed));
    }
    expose_real(out, labels.text, 1);
}

static void port_up(struct exposition *out, const struct model *model,
                    const struct listed_port *port)
{
    if (!*model->fabric_problem)
        expose_real(out, port->labels, port_at(model->topology, port->index)->state == LINK_ACTIVE);
}

static void port_tick(struct exposition *out, const struct model *model,
                      const struct listed_port *port)
{
    expose_real(out, port->labels,
                model_tick_bytes(model, port->index) /
                    bytes_a_second(port_at(model->topology, port->index), false));
}

static void port_saturated(struct exposition *out, const struct model *model,
                           const struct listed_port *port)
{
    if (model->stats[port->index].status == STATUS_OK)
        return;
    for (enum counter counter = 0; counter < CORE_COUNTERS; counter++) {
        if (model_measure(model, port->index, counter).status != STATUS_FULL)
            continue;
        struct labels labels = labels_of(port);
        label_text(&labels, "counter", counters[counter].name);
        expose_real(out, labels.text, 1);
    }
}

static void port_discards(struct exposition *out, const struct model *model,
                          const struct listed_port *port)
{
    for (enum counter counter = INACTIVE_DISCARDS; counter <= HEAD_OF_QUEUE_DISCARDS; counter++) {
        const struct count total = total_of(model, port->index, counter);
        if (!total.known)
            continue;
        struct labels labels = labels_of(port);
        label_text(&labels, "counter", counters[counter].name);
        expose_count(out, labels.text, total);
    }
}

static const struct port_family {
    const char *name, *help;
    port_exposer *expose;
} port_families[] = {
    {"info", "Both ends of the cable in short, unique names, and the link's state.", port_info},
    {"up", "1 if the link is active.", port_up},
    {"tick_seconds", "How long one tick of PortXmitWait is.", port_tick},
    {"saturated", "A counter that is stuck at its limit, and so has no series.", port_saturated},
    {"discard_details_total", "Discards by cause, once the port has had some.", port_discards},
};

void expose_ports(struct exposition *out, const struct model *model)
{
    struct side sides[] = {{"switch", "infiniband_switch_", true},
                           {"hca", "infiniband_hca_", false}};
    list_sides(model, &sides[0], &sides[1]);
    for (size_t i = 0; i < COUNT_OF(port_families); i++) {
        expose_family(out, "ibtop_port_", port_families[i].name, port_families[i].help);
        for (const struct side *side = sides; side < sides + COUNT_OF(sides); side++)
            for (size_t at = 0; at < side->ports.count; at++)
                port_families[i].expose(out, model, &side->ports.items[at]);
    }
    for (struct side *side = sides; side < sides + COUNT_OF(sides); side++) {
        expose_side(out, model, side);
        free(side->ports.items);
    }
}
