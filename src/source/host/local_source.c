#include "ibtop/source/local_source.h"

#include <string.h>

#include "devices.h"
#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "ibtop/model/like_ports.h"

struct local_source {
    struct local_ports *ports;
    bool is_whole;
    const struct topology *topology;
};

static uint32_t add_device(struct topology *topology, const char *name, uint64_t guid,
                           uint32_t ports)
{
    struct node node = {.guid = guid ? guid : hash_text(name),
                        .port_count = (uint8_t)SMALLER(ports, UINT8_MAX)};
    text_clean(node.name, sizeof node.name, name, strlen(name));
    memcpy(node.label, node.name, sizeof node.label);
    return topology_add_node(topology, &node);
}

static void add_excluded_devices(struct topology *topology, struct device_patterns excluded)
{
    char folder[PATH_MAX];
    const struct listing all = list_folder(class_folder(folder, "infiniband"));
    for (int i = 0; i < all.count; i++) {
        const char *name = all.entries[i]->d_name;
        if (device_is_excluded(excluded, name))
            add_device(topology, name, device_guid(name), 0);
    }
    listing_free(all);
}

struct local_source *local_source_open(const struct local_scope *scope, bool names_excluded)
{
    struct topology *topology = topology_create();
    if (names_excluded)
        add_excluded_devices(topology, scope->excluded);
    struct local_source *source = allocate(1, sizeof *source);
    *source =
        (struct local_source){local_ports_open(scope), !scope->device && !scope->port, topology};
    return source;
}

void local_source_close(struct local_source *source)
{
    local_ports_close(source->ports);
    topology_release(source->topology);
    free(source);
}

/* By name: devices may share a GUID, or have none. */
static bool has_device(const struct topology *topology, const char *name)
{
    for (uint32_t node = 0; node < topology->nodes.count; node++)
        if (strcmp(node_at(topology, node)->name, name) == 0)
            return true;
    return false;
}

static const struct local_port *local_of(const struct topology *topology, uint32_t port,
                                         const struct host_sample *host)
{
    return local_port_named(host, node_of_port(topology, port)->name,
                            port_at(topology, port)->number);
}

static struct topology *next_topology(const struct topology *last, const struct host_sample *host)
{
    struct topology *topology = topology_copy(last);
    for (size_t i = 0; i < host->ports.count; i++) {
        const struct local_port *local = &host->ports.items[i];
        const bool is_last =
            i + 1 == host->ports.count || strcmp(local->device, local[1].device) != 0;
        if (is_last && !has_device(topology, local->device))
            add_device(topology, local->device, local->node_guid, local->number);
    }
    for (uint32_t index = 0; index < topology->ports.count; index++) {
        const struct local_port *local = local_of(topology, index, host);
        struct port *port = &topology->ports.items[index];
        port->state = local && local->state ? local->state : LINK_DOWN;
        port->rate = local ? local->rate : port->rate;
        port->cabled |=
            local && !(local->layer == LAYER_ETHERNET && local_port_is_spare(host, local));
    }
    return topology;
}

/* An Ethernet port's receive errors are the damaged frames of all its members, if it counts them.
 */
static struct count value_of(const struct host_sample *host, const struct local_port *local,
                             enum counter counter)
{
    struct count frames = known_count(0);
    bool counts_frames = false;
    for (uint32_t i = 0; counter == RCV_ERRORS && i < local->counters.count; i++) {
        const struct named_counter *named = &host->counters.items[local->counters.first + i];
        if (named_counter_is_bad_frames(named->name)) {
            frames.value += named->value.value;
            frames.known &= named->value.known;
            counts_frames = true;
        }
    }
    if (counts_frames)
        return frames;
    const char *name = sysfs_name_of(counter);
    const struct named_counter *found = name ? counter_in(host, local->counters, name) : NULL;
    return found ? found->value : (struct count){0};
}

/* sysfs does not say how wide a counter is: one that has outgrown PortCounters has 64 bits. */
static void add_readings(struct sample *sample, uint32_t port, const struct local_port *local)
{
    uint64_t values[MOST_FIELDS] = {0};
    uint32_t fields[CORE_ATTRIBUTES] = {0};
    for (enum counter counter = 0; counter <= XMIT_WAIT; counter++) {
        const struct count held = value_of(sample->host, local, counter);
        if (!held.known)
            continue;
        values[counter] = held.value;
        const uint64_t narrow = counter_limit(attributes[ATTRIBUTE_COUNTERS].fields[counter].bits);
        fields[values[counter] > narrow ? ATTRIBUTE_EXTENDED : ATTRIBUTE_COUNTERS] |= BIT(counter);
    }
    for (enum attribute attribute = 0; attribute < CORE_ATTRIBUTES; attribute++)
        sample_add_reading(
            sample,
            (struct reading){local->at, port, fields[attribute], .attribute = (uint8_t)attribute},
            values);
}

struct sample *local_source_next(struct local_source *source)
{
    struct host_sample *host = host_sample_create();
    host->scope = source->is_whole ? HOST_ALONE : HOST_IN_PART;
    local_ports_read(source->ports, host);
    const struct topology *topology = next_topology(source->topology, host);
    topology_release(source->topology);
    source->topology = topology;

    struct sample *sample = sample_create(topology);
    sample->at = host->at = clock_monotonic();
    sample->wall = clock_wall();
    sample->host = host;
    for (uint32_t port = 0; port < topology->ports.count; port++) {
        const struct local_port *local = local_of(topology, port, host);
        sample->facts[port].watched = true;
        if (local && port_at(topology, port)->cabled)
            add_readings(sample, port, local);
    }
    return sample;
}
