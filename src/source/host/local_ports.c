#include "ibtop/source/local_ports.h"

#include <dirent.h>
#include <infiniband/verbs.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"
#include "ibtop/source/port_info.h"

enum { LINE_SIZE = 64, WORDS_PER_FLIT = 2 };

/* A device that verbs cannot open still has its ports shown, without their MTU. */
#define REOPEN_PERIOD (30 * SECOND)

struct verbs_device {
    char name[DEVICE_NAME_SIZE];
    struct ibv_context *context; /* or NULL */
    nanoseconds next_try;
};

struct local_ports {
    VECTOR(struct verbs_device) devices;
};

struct local_ports *local_ports_open(void)
{
    return allocate(1, sizeof(struct local_ports));
}

void local_ports_close(struct local_ports *ports)
{
    for (size_t i = 0; i < ports->devices.count; i++)
        if (ports->devices.items[i].context)
            ibv_close_device(ports->devices.items[i].context);
    free(ports->devices.items);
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

static struct verbs_device *verbs_device_named(struct local_ports *ports, const char *name)
{
    for (size_t i = 0; i < ports->devices.count; i++)
        if (strcmp(ports->devices.items[i].name, name) == 0)
            return &ports->devices.items[i];
    struct verbs_device device = {0};
    text_format(device.name, sizeof device.name, "%s", name);
    VECTOR_PUSH(&ports->devices, device);
    return &ports->devices.items[ports->devices.count - 1];
}

static void ask_verbs(struct local_ports *ports, struct local_port *port)
{
    struct verbs_device *device = verbs_device_named(ports, port->device);
    if (!device->context && clock_monotonic() >= device->next_try) {
        device->context = open_context(device->name);
        device->next_try = clock_monotonic() + REOPEN_PERIOD;
    }
    if (!device->context || port->number > UINT8_MAX)
        return;
    struct ibv_port_attr attributes;
    if (ibv_query_port(device->context, (uint8_t)port->number, &attributes) != 0) {
        ibv_close_device(device->context);
        device->context = NULL;
        return;
    }
    if (attributes.active_mtu >= IBV_MTU_256 && attributes.active_mtu <= IBV_MTU_4096)
        port->mtu = (uint16_t)(128U << attributes.active_mtu);
    if (attributes.link_layer == IBV_LINK_LAYER_ETHERNET)
        port->layer = LAYER_ETHERNET;
    else if (attributes.link_layer == IBV_LINK_LAYER_INFINIBAND)
        port->layer = LAYER_INFINIBAND;
}

/* Of "0002:c903:00a1:b2c3". */
static uint64_t read_guid(const char *folder)
{
    char text[LINE_SIZE];
    read_kernel_text(text, sizeof text, folder, "node_guid");
    uint64_t guid = 0;
    char *rest = text;
    while (rest)
        guid = guid << 16 | strtoul(strsep(&rest, ":"), NULL, 16);
    return guid;
}

/* Of "200 Gb/sec (4X HDR)". InfiniBand's figure is nominal; Ethernet's width and speed are made up.
 */
static void read_rate(const char *folder, struct local_port *port)
{
    char text[LINE_SIZE];
    read_kernel_text(text, sizeof text, folder, "rate");
    char *end;
    unsigned long mbps = strtoul(text, &end, 10) * 1000;
    if (end[0] == '.' && end[1] == '5')
        mbps += 500;
    char *detail = strchr(end, '(');
    if (detail && port->layer != LAYER_ETHERNET) {
        port->rate.lanes = (uint8_t)strtoul(detail + 1, &end, 10);
        end[strcspn(end, ")")] = '\0';
        port->rate.speed = (uint8_t)(*end ? link_speed_named(text_trim(end + 1)) : SPEED_UNKNOWN);
        if (link_gbps(port->rate) > 0)
            mbps = (unsigned long)lround(link_gbps(port->rate) * 1000);
    }
    port->mbps = (uint32_t)mbps;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool counts_traffic(const char *name)
{
    return strncmp(name, "port_", 5) == 0 && (strstr(name, "_data") || strstr(name, "_packets"));
}

/* Each file may cost a firmware command, so those that make a rate are read next to the clock. */
static int traffic_first(const struct dirent **left, const struct dirent **right)
{
    int order = counts_traffic((*right)->d_name) - counts_traffic((*left)->d_name);
    return order ? order : text_compare_natural((*left)->d_name, (*right)->d_name);
}

struct listing {
    struct dirent **entries;
    int count; /* negative for a folder that cannot be read */
};

static struct listing list_folder(const char *folder)
{
    struct listing listing = {0};
    listing.count = scandir(folder, &listing.entries, is_visible, traffic_first);
    return listing;
}

static void listing_free(struct listing listing)
{
    for (int i = 0; i < listing.count; i++)
        free(listing.entries[i]);
    free((void *)listing.entries);
}

/* hfi1 fills InfiniBand's files with 8-byte flits, and with 0 for what it does not count. */
static void translate_from_omni_path(struct named_counter *counter)
{
    static const char *const uncounted[] = {"port_xmit_wait", "symbol_error", "VL15_dropped"};
    if (counts_traffic(counter->name) && strstr(counter->name, "_data"))
        counter->value.value *= WORDS_PER_FLIT;
    for (size_t i = 0; i < COUNT_OF(uncounted); i++)
        if (strcmp(counter->name, uncounted[i]) == 0)
            counter->value = (struct count){0};
}

static void read_counters(const char *port_folder, bool from_driver, struct local_port *port,
                          struct host_sample *sample)
{
    char folder[PATH_MAX];
    text_format(folder, sizeof folder, "%s/%s", port_folder,
                from_driver ? "hw_counters" : "counters");
    struct listing listing = list_folder(folder);
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        if (strcmp(name, "lifespan") == 0)
            continue; /* a setting: how long the kernel caches the others */
        struct named_counter counter = {.from_driver = from_driver};
        char text[LINE_SIZE];
        uint64_t value;
        text_clean(counter.name, sizeof counter.name, name, strlen(name));
        if (read_kernel_text(text, sizeof text, folder, name) && parse_unsigned(text, &value))
            counter.value = known_count(value);
        if (port->psn_bits == HFI1_PSN_BITS && !from_driver)
            translate_from_omni_path(&counter);
        host_sample_add_counter(sample, &port->counters, &counter);
    }
    listing_free(listing);
}

static void read_port(struct local_ports *ports, const char *folder, struct local_port port,
                      struct host_sample *sample)
{
    char layer[LINE_SIZE];
    read_kernel_text(layer, sizeof layer, folder, "link_layer");
    for (enum link_layer known = LAYER_INFINIBAND; known <= LAYER_ETHERNET; known++)
        if (strcmp(layer, link_layer_name(known)) == 0)
            port.layer = (uint8_t)known;
    ask_verbs(ports, &port);

    unsigned long state = read_kernel_number(folder, "state");
    port.state = (uint8_t)SMALLER(state, LINK_ACTIVE); /* past it is only "active, deferred" */
    if (port.state > LINK_DOWN) {
        read_rate(folder, &port);
        port.lid = (uint16_t)read_kernel_number(folder, "lid");
    }
    port.at = clock_monotonic();
    read_counters(folder, false, &port, sample);
    read_counters(folder, true, &port, sample);
    VECTOR_PUSH(&sample->ports, port);
}

/* Only hfi1 and qib have the first file, and only qib the second. */
static bool is_hfi1(const char *folder)
{
    char text[LINE_SIZE];
    return read_kernel_text(text, sizeof text, folder, "nctxts") &&
           !read_kernel_text(text, sizeof text, folder, "localbus_info");
}

static void read_device(struct local_ports *ports, const char *class_folder, const char *name,
                        uint64_t guid, struct host_sample *sample)
{
    char folder[PATH_MAX];
    text_format(folder, sizeof folder, "%s/%s", class_folder, name);
    struct local_port port = {.node_guid = guid, .psn_bits = is_hfi1(folder) ? HFI1_PSN_BITS : 0};
    text_clean(port.device, sizeof port.device, name, strlen(name));

    text_append(folder, sizeof folder, "/ports");
    struct listing listing = list_folder(folder);
    for (int i = 0; i < listing.count; i++) {
        char port_folder[PATH_MAX];
        uint64_t number;
        if (!parse_unsigned(listing.entries[i]->d_name, &number))
            continue;
        port.number = (uint32_t)number;
        text_format(port_folder, sizeof port_folder, "%s/%u", folder, port.number);
        read_port(ports, port_folder, port, sample);
    }
    listing_free(listing);
}

static uint64_t *read_guids(const char *class_folder, struct listing devices)
{
    uint64_t *guids = allocate((size_t)LARGER(devices.count, 0), sizeof *guids);
    for (int i = 0; i < devices.count; i++) {
        char folder[PATH_MAX];
        guids[i] = read_guid(
            text_format(folder, sizeof folder, "%s/%s", class_folder, devices.entries[i]->d_name));
    }
    return guids;
}

static bool manages_subnet(const char *class_folder, const struct dirent *device)
{
    char folder[PATH_MAX];
    text_format(folder, sizeof folder, "%s/%s/ports/1", class_folder, device->d_name);
    return !(read_kernel_number(folder, "cap_mask") & SUBNET_MANAGEMENT_DISABLED);
}

/* Its ports are the planes of its twin's port: they would look narrow, and count traffic twice. */
static bool is_management_half(const char *class_folder, struct listing devices,
                               const uint64_t *guids, int device)
{
    for (int twin = 0; guids[device] && twin < devices.count; twin++)
        if (twin != device && guids[twin] == guids[device] &&
            !manages_subnet(class_folder, devices.entries[twin]))
            return manages_subnet(class_folder, devices.entries[device]);
    return false;
}

void local_ports_read(struct local_ports *ports, const char *device, struct host_sample *sample)
{
    const char *root = secure_getenv("SYSFS_PATH");
    char folder[PATH_MAX];
    text_format(folder, sizeof folder, "%s/class/infiniband", root ? root : "/sys");
    struct listing listing = list_folder(folder);
    uint64_t *guids = read_guids(folder, listing);
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.entries[i]->d_name;
        if (device ? strcmp(device, name) == 0 : !is_management_half(folder, listing, guids, i))
            read_device(ports, folder, name, guids[i], sample);
    }
    free(guids);
    listing_free(listing);
    if (!sample->ports.count)
        text_format(sample->problem, sizeof sample->problem,
                    "this host has no RDMA device (%s lists none): load the adapter's driver, or "
                    "try --demo",
                    folder);
}
