#include "health.h"

#include <fnmatch.h>
#include <string.h>

#include "devices.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"

/* No real port has more lanes. QEMU's root ports claim 32, whatever slot the card is in. */
enum { MOST_LANES = 16, LINE_SIZE = 64 };

static bool find_function(char function[PATH_MAX], const char *device)
{
    char link[PATH_MAX];
    device_folder(link, device);
    return realpath(text_append(link, sizeof link, "/device"), function);
}

/* From a PCIe device to the bridge above it. False at the root. */
static bool go_up(char folder[PATH_MAX])
{
    *strrchr(folder, '/') = '\0';
    return *folder && file_exists(folder, "max_link_width");
}

/* `which` is "current" or "max". Of "32.0 GT/s PCIe" and "16"; all zeros if either is unknown. */
static struct pcie_rate read_rate(const char *folder, const char *which)
{
    char name[LINE_SIZE], text[LINE_SIZE];
    read_kernel_text(text, sizeof text, folder,
                     text_format(name, sizeof name, "%s_link_speed", which));
    char *end;
    const unsigned long speed = 10 * strtoul(text, &end, 10) + (strncmp(end, ".5", 2) == 0 ? 5 : 0);
    const unsigned long lanes =
        read_kernel_number(folder, text_format(name, sizeof name, "%s_link_width", which));
    return speed && lanes && lanes <= MOST_LANES
               ? (struct pcie_rate){(uint16_t)speed, (uint8_t)lanes}
               : (struct pcie_rate){0};
}

static void keep_slower(struct pcie_link *kept, const struct pcie_link *link)
{
    if (!kept->rate.lanes || pcie_gbps(link->rate) < pcie_gbps(kept->rate))
        *kept = *link;
}

/* The folders alternate between a link's lower and upper end: within a switch there is no link. */
static void read_links(struct adapter_health *health, char folder[PATH_MAX])
{
    for (bool is_above = false, goes_on = true; goes_on; is_above = true) {
        const char *name = strrchr(folder, '/') + 1;
        struct pcie_link link = {"", is_above, read_rate(folder, "current"),
                                 read_rate(folder, "max")};
        text_clean(link.address, sizeof link.address, name, strcspn(name, "."));
        goes_on = go_up(folder);
        const struct pcie_rate upper = goes_on ? read_rate(folder, "max") : (struct pcie_rate){0};
        if (upper.lanes)
            link.ceiling = (struct pcie_rate){SMALLER(link.ceiling.speed, upper.speed),
                                              SMALLER(link.ceiling.lanes, upper.lanes)};
        if (upper.lanes && link.rate.lanes && pcie_gbps(link.rate) < pcie_gbps(link.ceiling))
            keep_slower(&health->degraded, &link);
        /* A virtual machine's bridges claim the first generation, whatever lies beneath them. */
        if (link.rate.lanes && link.ceiling.speed > 25)
            keep_slower(&health->slowest, &link);
        goes_on = goes_on && go_up(folder);
    }
}

static long read_celsius(const char *folder, const char *sensor, const char *figure)
{
    char name[LINE_SIZE];
    return (long)read_kernel_number(folder,
                                    text_format(name, sizeof name, "%s_%s", sensor, figure)) /
           1000;
}

static void read_sensors(struct adapter_health *health, const char *folder)
{
    const struct listing files = list_folder(folder);
    for (int i = 0; i < files.count; i++) {
        const char *file = files.entries[i]->d_name;
        char sensor[sizeof health->sensor], name[LINE_SIZE];
        if (fnmatch("temp*_input", file, 0) != 0)
            continue;
        text_clean(sensor, sizeof sensor, file, strcspn(file, "_"));
        const long limit = read_celsius(folder, sensor, "crit");
        const long celsius = limit > 0 ? read_celsius(folder, sensor, "input") : 0;
        if (celsius <= 0 ||
            (health->celsius_limit && limit - celsius >= health->celsius_limit - health->celsius))
            continue;
        health->celsius = (int16_t)celsius;
        health->celsius_limit = (int16_t)limit;
        if (!read_kernel_text(health->sensor, sizeof health->sensor, folder,
                              text_format(name, sizeof name, "%s_label", sensor)))
            memcpy(health->sensor, sensor, sizeof sensor);
    }
    listing_free(files);
}

struct adapter_health health_read(const char *device)
{
    struct adapter_health health = {0};
    char function[PATH_MAX], folder[PATH_MAX];
    read_kernel_text(health.firmware, sizeof health.firmware, device_folder(folder, device),
                     "fw_ver");
    if (!find_function(function, device) || device_is_virtual(device))
        return health;
    const struct listing chips =
        list_folder(text_format(folder, sizeof folder, "%s/hwmon", function));
    for (int i = 0; i < chips.count; i++)
        read_sensors(&health, text_format(folder, sizeof folder, "%s/hwmon/%s", function,
                                          chips.entries[i]->d_name));
    listing_free(chips);
    read_links(&health, function);
    return health;
}

/* A file lists each kind of error, and ends in a line such as "TOTAL_ERR_COR 3". */
static void add_total(struct count *sum, const char *folder, const char *name)
{
    char path[PATH_MAX];
    char *text = read_text_file(text_format(path, sizeof path, "%s/%s", folder, name), MEBIBYTE,
                                &(struct error){0});
    const char *total = text ? strstr(text, "TOTAL_") : NULL;
    if (total)
        count_accumulate(sum, known_count(strtoull(total + strcspn(total, " "), NULL, 10)));
    free(text);
}

void health_count_errors(const char *device, struct local_port *port, struct host_sample *sample)
{
    struct named_counter mild = {AER_CORRECTABLE, .from_driver = true};
    struct named_counter grave = {AER_UNCORRECTABLE, .from_driver = true};
    char folder[PATH_MAX];
    for (bool goes_on = find_function(folder, device); goes_on; goes_on = go_up(folder)) {
        add_total(&mild.value, folder, "aer_dev_correctable");
        add_total(&grave.value, folder, "aer_dev_nonfatal");
        add_total(&grave.value, folder, "aer_dev_fatal");
    }
    if (mild.value.known)
        host_sample_add_counter(sample, &port->counters, &mild);
    if (grave.value.known)
        host_sample_add_counter(sample, &port->counters, &grave);
}
