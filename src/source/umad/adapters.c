#include "adapters.h"

#include <endian.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/source/port_info.h"

enum { PHYSICAL_DISABLED = 3 };

typedef VECTOR(struct adapter_port) adapter_list;

static void list_device(const char *name, adapter_list *ports)
{
    umad_ca_t device;
    if (umad_get_ca(name, &device) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(device.ports); i++) {
        const umad_port_t *port = device.ports[i];
        if (!port)
            continue;
        struct adapter_port listed = {
            .number = port->portnum,
            .state = port->state,
            .physical_state = port->phys_state,
            .guid = be64toh(port->port_guid),
            .infiniband =
                strcmp(port->link_layer, "InfiniBand") == 0 || strcmp(port->link_layer, "IB") == 0,
            .manages_subnet = !(be32toh(port->capmask) & SUBNET_MANAGEMENT_DISABLED),
        };
        text_format(listed.device, sizeof listed.device, "%s", name);
        VECTOR_PUSH(ports, listed);
    }
    umad_release_ca(&device);
}

static int by_name(const void *left, const void *right)
{
    const struct adapter_port *a = left;
    const struct adapter_port *b = right;
    const int order = text_compare_natural(a->device, b->device);
    return order ? order : a->number - b->number;
}

/* NVLink's switches form an InfiniBand subnet of their own, which is nobody's fabric. */
static bool is_left_out(const struct umad_settings *settings, const char *device)
{
    return device_is_excluded(settings->excluded, device) ||
           (!settings->device && device_manages_nvlink(device));
}

static adapter_list list_ports(const struct umad_settings *settings)
{
    adapter_list ports = {0};
    struct umad_device_node *devices = umad_get_ca_device_list();
    for (const struct umad_device_node *device = devices; device; device = device->next)
        if (!is_left_out(settings, device->ca_name))
            list_device(device->ca_name, &ports);
    umad_free_ca_device_list(devices);
    if (ports.count)
        qsort(ports.items, ports.count, sizeof *ports.items, by_name);
    return ports;
}

bool adapter_has_link(const struct adapter_port *port, struct error *error)
{
    if (!port->infiniband)
        return FAIL(error,
                    "%s/%d is Ethernet (RoCE), which has no fabric counters: use a host with an "
                    "InfiniBand port",
                    port->device, port->number);
    if (port->state < LINK_INIT)
        return FAIL(error, "%s/%d is down: %s, or choose another port with -C and -P", port->device,
                    port->number,
                    port->physical_state == PHYSICAL_DISABLED ? "enable it with ibportstate"
                                                              : "check its cable");
    return true;
}

/* The other half of a split adapter has the same port GUID, on each plane. Some may be down. */
static const struct adapter_port *twin_of(const adapter_list *ports,
                                          const struct adapter_port *port)
{
    const struct adapter_port *twin = port;
    for (size_t i = 0; i < ports->count; i++) {
        const struct adapter_port *other = &ports->items[i];
        if (other->infiniband && other->guid == port->guid &&
            other->manages_subnet != port->manages_subnet &&
            (twin == port || other->state > twin->state))
            twin = other;
    }
    return twin;
}

/* Where no port will do, the best one is the one to explain. */
static unsigned merit(const adapter_list *ports, const struct adapter_port *port)
{
    const bool can_discover = port->manages_subnet || twin_of(ports, port) != port;
    return port->infiniband ? 2 * SMALLER(port->state, LINK_ACTIVE) + can_discover + 1 : 0;
}

static bool explain_absence(const struct umad_settings *settings, const adapter_list *ports,
                            struct error *error)
{
    if (settings->device && device_is_excluded(settings->excluded, settings->device))
        return FAIL(error, "-C names %s, which --exclude-device leaves out", settings->device);
    if (!ports->count && settings->excluded.count)
        return FAIL(error, "--exclude-device leaves this host no InfiniBand device");
    if (!ports->count)
        return FAIL(error,
                    "this host has no InfiniBand device: load its driver, or try 'ibtop --demo'");
    error_set(error, false, "no local port matches -C and -P (%s/",
              settings->device ? settings->device : "any");
    text_append(error->text, sizeof error->text, settings->port ? "%u" : "any", settings->port);
    text_append(error->text, sizeof error->text, "): this host has");
    for (size_t i = 0; i < ports->count; i++)
        text_append(error->text, sizeof error->text, " %s/%d", ports->items[i].device,
                    ports->items[i].number);
    return false;
}

static bool choose_among(const adapter_list *ports, const struct umad_settings *settings,
                         struct adapter_choice *choice, struct error *error)
{
    size_t best = ports->count;
    for (size_t i = 0; i < ports->count; i++) {
        const struct adapter_port *port = &ports->items[i];
        const bool allowed = (!settings->device || strcmp(settings->device, port->device) == 0) &&
                             (!settings->port || (int)settings->port == port->number);
        if (allowed &&
            (best == ports->count || merit(ports, port) > merit(ports, &ports->items[best])))
            best = i;
    }
    if (best == ports->count)
        return explain_absence(settings, ports, error);
    const struct adapter_port *port = &ports->items[best];
    const struct adapter_port *twin = twin_of(ports, port);
    *choice = port->manages_subnet ? (struct adapter_choice){*twin, *port}
                                   : (struct adapter_choice){*port, *twin};
    return adapter_has_link(&choice->general, error);
}

bool adapters_choose(const struct umad_settings *settings, struct adapter_choice *choice,
                     struct error *error)
{
    const adapter_list ports = list_ports(settings);
    const bool good = choose_among(&ports, settings, choice, error);
    free(ports.items);
    return good;
}
