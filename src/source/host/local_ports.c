#include "ibtop/source/local_ports.h"

#include <fnmatch.h>
#include <infiniband/verbs.h>
#include <math.h>
#include <string.h>

#include "bonds.h"
#include "devices.h"
#include "ethtool.h"
#include "health.h"
#include "ibtop/base/text.h"
#include "ibtop/model/host_model.h"
#include "ibtop/source/kernel_text.h"
#include "port_files.h"

/* A device that verbs cannot open still has its ports shown, without their MTU. */
#define REOPEN_PERIOD (30 * SECOND)
/* For a change that leaves no other sign. */
#define LINK_PERIOD (30 * SECOND)

/*
 * Each of `state`, `phys_state`, `rate` and `lid` is a whole port query: five firmware commands on
 * mlx5. So a sample makes one query, and reads the other files only when these signs change.
 */
struct link_signs {
    uint32_t state, width, speed, lid, members_down, times_downed;
};

struct known_port {
    struct port_files files;
    struct local_port link; /* without counters */
    struct bond bond;
    struct interface_counters interfaces[MOST_BOND_MEMBERS];
    struct link_signs signs;
    nanoseconds next_link_reading;
};

struct known_device {
    char name[NAME_MAX + 1];
    uint64_t guid;
    bool left_out, is_virtual;
    struct ibv_context *context; /* or NULL */
    nanoseconds next_try;
    VECTOR(struct known_port) ports;
};

typedef VECTOR(struct known_device) device_list;

struct local_ports {
    struct local_scope scope;
    device_list devices;
};

bool device_is_excluded(struct device_patterns excluded, const char *device)
{
    for (size_t i = 0; i < excluded.count; i++)
        if (fnmatch(excluded.items[i], device, 0) == 0)
            return true;
    return false;
}

struct local_ports *local_ports_open(const struct local_scope *scope)
{
    struct local_ports *ports = allocate(1, sizeof *ports);
    ports->scope = *scope;
    return ports;
}

static void free_devices(device_list *devices)
{
    for (size_t i = 0; i < devices->count; i++) {
        struct known_device *device = &devices->items[i];
        if (device->context)
            ibv_close_device(device->context);
        for (size_t port = 0; port < device->ports.count; port++) {
            free(device->ports.items[port].files.failed.items);
            ethtool_free(device->ports.items[port].interfaces);
        }
        free(device->ports.items);
    }
    free(devices->items);
}

void local_ports_close(struct local_ports *ports)
{
    free_devices(&ports->devices);
    free(ports);
}

static struct ibv_context *open_context(const char *name)
{
    struct ibv_context *context = NULL;
    struct ibv_device **list = ibv_get_device_list(NULL);
    for (size_t i = 0; list && list[i] && !context; i++)
        if (strcmp(ibv_get_device_name(list[i]), name) == 0)
            context = ibv_open_device(list[i]);
    if (list)
        ibv_free_device_list(list);
    return context;
}

static bool ask_verbs(struct known_device *device, struct local_port *port,
                      struct link_signs *signs)
{
    if (!device->context && clock_monotonic() >= device->next_try) {
        device->context = open_context(device->name);
        device->next_try = clock_monotonic() + REOPEN_PERIOD;
    }
    if (!device->context || port->number > UINT8_MAX)
        return false;
    struct ibv_port_attr answer;
    if (ibv_query_port(device->context, (uint8_t)port->number, &answer) != 0) {
        ibv_close_device(device->context);
        device->context = NULL;
        return false;
    }
    if (answer.active_mtu >= IBV_MTU_256 && answer.active_mtu <= IBV_MTU_4096)
        port->mtu = (uint16_t)(128U << answer.active_mtu);
    *signs =
        (struct link_signs){answer.state, answer.active_width, answer.active_speed, answer.lid};
    return true;
}

/*
 * Of "200 Gb/sec (4X HDR)"; older kernels give SDR no name. InfiniBand's figure is nominal, and
 * the width and speed of any other link are made up.
 */
static void parse_rate(char *text, struct local_port *link)
{
    char *end;
    link->mbps = (uint32_t)strtoul(text, &end, 10) * 1000;
    if (end[0] == '.' && end[1] == '5')
        link->mbps += 500;
    const char *detail = strchr(end, '(');
    if (!detail || link->layer != LAYER_INFINIBAND)
        return;
    link->rate.lanes = (uint8_t)strtoul(detail + 1, &end, 10);
    end[strcspn(end, ")")] = '\0';
    const char *speed = *end ? text_trim(end + 1) : end;
    link->rate.speed = (uint8_t)(*speed ? link_speed_named(speed) : SPEED_SDR);
    if (link_gbps(link->rate) > 0)
        link->mbps = (uint32_t)lround(link_gbps(link->rate) * 1000);
}

static void read_link(struct known_port *known, bool wants_lid)
{
    struct local_port *link = &known->link;
    char text[PORT_LINE_SIZE];
    link->rate = (struct link_rate){0};
    link->mbps = link->lid = link->physical_state = 0;
    if (known->signs.state == LINK_DOWN)
        link->physical_state = (uint8_t)port_file_number(&known->files, "phys_state");
    if (known->signs.state <= LINK_DOWN)
        return;
    port_file_read(&known->files, "rate", text);
    parse_rate(text, link);
    if (known->bond.count)
        link->mbps = bond_mbps(&known->bond, link->mbps);
    else if (link->layer == LAYER_ETHERNET && strstr(link->device, "_bond"))
        link->mbps = 0; /* of one member, among an unknown number */
    if (wants_lid)
        link->lid = (uint16_t)(known->signs.lid ? known->signs.lid
                                                : port_file_number(&known->files, "lid"));
}

static void read_port(struct known_device *device, struct known_port *known, bool only_for_faults,
                      struct host_sample *sample)
{
    struct local_port port = known->link;
    struct link_signs signs = {0};
    if (only_for_faults || !ask_verbs(device, &port, &signs))
        signs.state = (uint32_t)port_file_number(&known->files, "state");
    port.state = (uint8_t)SMALLER(signs.state, LINK_ACTIVE); /* past it: "active, deferred" */
    const bool is_due = clock_monotonic() >= known->next_link_reading;
    if (is_due && port.layer == LAYER_ETHERNET)
        known->bond = bond_of(device->name, port.number);
    /* It may wait long for the kernel's lock, so it goes before the clock is read. */
    ethtool_read(known->interfaces, &known->bond, is_due, &port, sample);
    port_counters_read(&known->files, only_for_faults, &port, sample);
    if (only_for_faults)
        health_count_errors(device->name, &port, sample);

    bond_read_members(&known->bond, &port);
    const struct named_counter *downed =
        counter_in(sample, port.counters, sysfs_name_of(LINK_DOWNED));
    signs.times_downed = downed ? (uint32_t)downed->value.value : 0;
    signs.members_down = port.members_down;
    if (is_due || memcmp(&signs, &known->signs, sizeof signs) != 0) {
        known->signs = signs;
        known->next_link_reading = port.at + LINK_PERIOD;
        read_link(known, !only_for_faults);
    }
    port.physical_state = known->link.physical_state;
    port.rate = known->link.rate;
    port.mbps = known->link.mbps;
    port.lid = known->link.lid;
    VECTOR_PUSH(&sample->ports, port);
}

static uint8_t read_layer(const char *folder)
{
    char text[PORT_LINE_SIZE];
    read_kernel_text(text, sizeof text, folder, "link_layer");
    for (enum link_layer layer = LAYER_INFINIBAND; layer <= LAYER_ETHERNET; layer++)
        if (strcmp(text, link_layer_name(layer)) == 0)
            return (uint8_t)layer;
    return LAYER_UNKNOWN;
}

static void list_ports(struct known_device *device, const struct local_scope *scope)
{
    char folder[PATH_MAX];
    device_folder(folder, device->name);
    const struct listing listing = list_folder(text_append(folder, sizeof folder, "/ports"));
    struct known_port port = {.link = device_describe(device->name)};
    if (scope->only_for_faults)
        port.link.health = health_read(device->name);
    for (int i = 0; i < listing.count; i++) {
        uint64_t number;
        if (!parse_unsigned(listing.entries[i]->d_name, &number) ||
            (scope->port && number != scope->port))
            continue;
        port.link.number = (uint32_t)number;
        text_format(port.files.folder, PATH_MAX, "%s/%u", folder, port.link.number);
        port.link.layer = read_layer(port.files.folder);
        VECTOR_PUSH(&device->ports, port);
    }
    listing_free(listing);
}

/* Moves it out of `before`. A name can pass to another adapter when a driver is loaded again. */
static struct known_device take_device(device_list *before, const char *name,
                                       const struct local_scope *scope, struct listing all)
{
    struct known_device device = {.guid = device_guid(name)};
    for (size_t i = 0; i < before->count; i++) {
        const struct known_device old = before->items[i];
        if (old.guid == device.guid && strcmp(old.name, name) == 0) {
            before->items[i] = before->items[--before->count];
            return old;
        }
    }
    text_format(device.name, sizeof device.name, "%s", name);
    device.left_out = !scope->device && device_is_for_management(name, all);
    device.is_virtual = device_is_virtual(name);
    return device;
}

/* Returns how many devices the host has. */
static int update_devices(struct local_ports *ports)
{
    char folder[PATH_MAX];
    const struct local_scope *scope = &ports->scope;
    const struct listing all = list_folder(class_folder(folder, "infiniband"));
    device_list devices = {0};
    for (int i = 0; i < all.count; i++) {
        const char *name = all.entries[i]->d_name;
        if ((!scope->device || strcmp(scope->device, name) == 0) &&
            !device_is_excluded(scope->excluded, name))
            VECTOR_PUSH(&devices, take_device(&ports->devices, name, scope, all));
    }
    free_devices(&ports->devices);
    ports->devices = devices;
    listing_free(all);
    return all.count;
}

/* In a container that was given only virtual functions, those are the rails. */
static bool has_physical_function(const device_list *devices)
{
    for (size_t i = 0; i < devices->count; i++)
        if (!devices->items[i].left_out && !devices->items[i].is_virtual)
            return true;
    return false;
}

void local_ports_read(struct local_ports *ports, struct host_sample *sample)
{
    const struct local_scope *scope = &ports->scope;
    const bool has_devices = update_devices(ports) > 0;
    const bool skips_virtual = scope->only_for_faults && has_physical_function(&ports->devices);
    for (size_t i = 0; i < ports->devices.count; i++) {
        struct known_device *device = &ports->devices.items[i];
        if (device->left_out || (device->is_virtual && skips_virtual))
            continue;
        if (!device->ports.count)
            list_ports(device, scope);
        for (size_t port = 0; port < device->ports.count; port++)
            read_port(device, &device->ports.items[port], scope->only_for_faults, sample);
    }
    char folder[PATH_MAX];
    if (!sample->ports.count)
        text_format(sample->problem, sizeof sample->problem,
                    has_devices ? "no RDMA port is left to read in %s: see -C, -P and "
                                  "--exclude-device; a device that only manages NVLink is left out"
                                : "this host has no RDMA device (%s lists none): load the "
                                  "adapter's driver, or try --demo",
                    class_folder(folder, "infiniband"));
}
