/* `ibtop check --local`: this host's ports, dressed as a tiny fabric for the usual detectors. */
#include <math.h>
#include <string.h>

#include "ibtop/app/configuration.h"
#include "ibtop/app/site.h"
#include "ibtop/base/text.h"
#include "ibtop/source/local_ports.h"
#include "verdict.h"

#define WATCH (300 * MILLISECOND)

static const struct local_port *same_port(const struct host_sample *host, const struct node *node)
{
    for (size_t i = 0; i < host->ports.count; i++)
        if (host->ports.items[i].number == node->port_count &&
            strcmp(host->ports.items[i].device, node->name) == 0)
            return &host->ports.items[i];
    return NULL;
}

/* An Ethernet port without a link, beside a port that has one, is taken to be spare. */
static bool is_spare(const struct host_sample *host, const struct local_port *port)
{
    bool any_active = false;
    for (size_t i = 0; i < host->ports.count; i++)
        any_active |= host->ports.items[i].state == LINK_ACTIVE;
    const struct named_counter *received = counter_in(host, port->counters, "port_rcv_packets");
    return any_active && port->layer == LAYER_ETHERNET && port->state == LINK_DOWN &&
           !(received && received->value.value);
}

/* Each port becomes the last port of a node of its own. */
static void add_port(struct topology *topology, const struct local_port *local)
{
    struct node node = {.guid = local->node_guid ? local->node_guid : hash_text(local->device),
                        .port_count = (uint8_t)local->number};
    text_clean(node.name, sizeof node.name, local->device, sizeof local->device);
    memcpy(node.label, node.name, sizeof node.label);
    topology_add_node(topology, &node);
    struct port *port = &topology->ports.items[topology->ports.count - 1];
    port->cabled = local->state != 0;
    port->state = local->state ? local->state : LINK_DOWN;
    port->rate = local->rate;
}

static struct topology *topology_of(const struct host_sample *host, uint32_t only_port)
{
    struct topology *topology = topology_create();
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *port = &host->ports.items[i];
        if (port->number >= 1 && port->number <= UINT8_MAX &&
            (only_port ? port->number == only_port : !is_spare(host, port)))
            add_port(topology, port);
    }
    return topology;
}

/* sysfs does not say how wide a counter is: one that has outgrown PortCounters has 64 bits. */
static void add_readings(struct sample *sample, uint32_t port, const struct host_sample *host,
                         const struct local_port *local)
{
    uint64_t values[MOST_FIELDS] = {0};
    uint32_t fields[CORE_ATTRIBUTES] = {0};
    for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
        const char *name = sysfs_name_of(counter);
        const struct named_counter *found = name ? counter_in(host, local->counters, name) : NULL;
        if (!found || !found->value.known)
            continue;
        values[counter] = found->value.value;
        const uint64_t narrow = counter_limit(attributes[ATTRIBUTE_COUNTERS].fields[counter].bits);
        fields[values[counter] > narrow ? ATTRIBUTE_EXTENDED : ATTRIBUTE_COUNTERS] |= BIT(counter);
    }
    for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
        sample_add_reading(
            sample,
            (struct reading){local->at, port, fields[attribute], .attribute = (uint8_t)attribute},
            values);
}

static void examine(struct diagnosis **diagnosis, struct model **model,
                    const struct topology *topology, const struct host_sample *host)
{
    struct sample *sample = sample_create(topology);
    sample->at = clock_monotonic();
    sample->wall = clock_wall();
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        const struct local_port *local = same_port(host, node);
        const uint32_t port = topology_port_of(topology, index, node->port_count);
        sample->facts[port].watched = true;
        if (local)
            add_readings(sample, port, host, local);
    }
    model_advance(model, sample);
    diagnosis_advance_local(diagnosis, *model);
    sample_free(sample);
}

/* Ethernet has no counters of link errors here, so its state is all there is to read. */
static struct coverage coverage_of(const struct model *model, const struct host_sample *host)
{
    const struct topology *topology = model->topology;
    struct coverage coverage = {.ports = (uint32_t)topology->nodes.count};
    for (uint32_t index = 0; index < topology->nodes.count; index++) {
        const struct node *node = node_at(topology, index);
        const struct local_port *local = same_port(host, node);
        const uint32_t port = topology_port_of(topology, index, node->port_count);
        if (local && local->state &&
            (local->layer == LAYER_ETHERNET || local->state == LINK_DOWN ||
             (model_measure(model, port, SYMBOL_ERRORS).value.known &&
              model_measure(model, port, RCV_ERRORS).value.known)))
            coverage.ports_read++;
        else if (!*coverage.doubt)
            text_format(coverage.doubt, sizeof coverage.doubt, "cannot read the %s of %s port %u",
                        local && local->state ? "error counters" : "state", node->name,
                        node->port_count);
    }
    return coverage;
}

static enum verdict judge(const struct topology *topology, struct host_sample *const looks[2])
{
    struct model *model = model_create(false);
    struct diagnosis *diagnosis = diagnosis_create(&site_rules);
    examine(&diagnosis, &model, topology, looks[0]);
    examine(&diagnosis, &model, topology, looks[1]);
    const struct coverage coverage = coverage_of(model, looks[1]);
    const enum verdict verdict = verdict_print(diagnosis, &coverage);
    diagnosis_release(diagnosis);
    model_release(model);
    return verdict;
}

/* The limits are for a whole window, of which this sees a moment. */
static void scale_limits(struct limits *limits)
{
    const double share = to_seconds(WATCH) / limits->window;
    limits->cable_errors = ceil(limits->cable_errors * share);
    limits->discards = ceil(limits->discards * share);
}

enum verdict check_local_ports(const char *device, uint32_t port)
{
    struct error error;
    if (!site_load_rules(NULL, &error))
        return verdict_unknown(&error);
    scale_limits(&site_rules.limits);

    struct host_sample *const looks[] = {host_sample_create(), host_sample_create()};
    struct local_ports *ports = local_ports_open();
    const nanoseconds start = clock_monotonic();
    local_ports_read(ports, device, looks[0]);
    const nanoseconds left = start + WATCH - clock_monotonic();
    clock_sleep(looks[0]->ports.count ? left : 0);
    local_ports_read(ports, device, looks[1]);
    local_ports_close(ports);

    struct topology *topology = topology_of(looks[1], port);
    error_set(&error, false, "%s",
              *looks[1]->problem ? looks[1]->problem : "this host has no such RDMA port");
    const enum verdict verdict =
        topology->nodes.count ? judge(topology, looks) : verdict_unknown(&error);
    topology_release(topology);
    host_sample_release(looks[0]);
    host_sample_release(looks[1]);
    return verdict;
}
