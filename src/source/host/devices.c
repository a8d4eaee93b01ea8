#include "devices.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"
#include "ibtop/source/local_ports.h"
#include "ibtop/source/port_info.h"

enum { LINE_SIZE = 64, VPD_SIZE = 1024, RAIL_PCIE_LANES = 8 };

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **left, const struct dirent **right)
{
    return text_compare_natural((*left)->d_name, (*right)->d_name);
}

struct listing list_folder(const char *folder)
{
    struct listing listing = {0};
    listing.count = scandir(folder, &listing.entries, is_visible, compare_names);
    return listing;
}

void listing_free(struct listing listing)
{
    for (int i = 0; i < listing.count; i++)
        free(listing.entries[i]);
    free((void *)listing.entries);
}

const char *class_folder(char folder[PATH_MAX], const char *name)
{
    const char *root = secure_getenv("SYSFS_PATH");
    return text_format(folder, PATH_MAX, "%s/class/%s", root ? root : "/sys", name);
}

const char *device_folder(char folder[PATH_MAX], const char *device)
{
    class_folder(folder, "infiniband");
    return text_append(folder, PATH_MAX, "/%s", device);
}

bool file_exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/%s", folder, name);
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Of "0002:c903:00a1:b2c3". */
static uint64_t read_guid(const char *device, const char *name)
{
    char folder[PATH_MAX], text[LINE_SIZE];
    read_kernel_text(text, sizeof text, device_folder(folder, device), name);
    uint64_t guid = 0;
    for (char *rest = text; rest;)
        guid = guid << 16 | strtoul(strsep(&rest, ":"), NULL, 16);
    return guid;
}

uint64_t device_guid(const char *device)
{
    return read_guid(device, "node_guid");
}

/* hca_type comes late: bnxt_re and ionic put the node's description there, which names the host. */
static uint64_t read_model(const char *folder, const char *device)
{
    char board[LINE_SIZE], chip[LINE_SIZE], variant[LINE_SIZE], model[3 * LINE_SIZE];
    read_kernel_text(board, sizeof board, folder, "board_id");
    if (!read_kernel_text(chip, sizeof chip, folder, "device/device") &&
        !read_kernel_text(chip, sizeof chip, folder, "hca_type"))
        text_clean(chip, sizeof chip, device, strcspn(device, "_0123456789"));
    read_kernel_text(variant, sizeof variant, folder, "device/subsystem_device");
    return hash_text(text_format(model, sizeof model, "%s/%s/%s", board, chip, variant));
}

struct local_port device_describe(const char *device)
{
    char folder[PATH_MAX];
    device_folder(folder, device);
    /* Only hfi1 and qib have the first file, and only qib the second. */
    const bool is_hfi1 = file_exists(folder, "nctxts") && !file_exists(folder, "localbus_info");
    struct local_port port = {.node_guid = device_guid(device),
                              .system_guid = read_guid(device, "sys_image_guid"),
                              .model = read_model(folder, device),
                              .psn_bits = is_hfi1 ? HFI1_PSN_BITS : 0};
    text_clean(port.device, sizeof port.device, device, strlen(device));
    return port;
}

bool device_is_virtual(const char *device)
{
    char folder[PATH_MAX];
    device_folder(folder, device);
    return file_exists(folder, "device/physfn") || file_exists(folder, "device/sfnum");
}

/* Only root may read a PCI function's product data. */
static bool is_marked_for_nvlink(const char *function)
{
    static const char mark[] = "SMDL=SW_MNG";
    char path[PATH_MAX], bytes[VPD_SIZE];
    const int descriptor =
        open(text_format(path, sizeof path, "%s/vpd", function), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const ssize_t length = read(descriptor, bytes, sizeof bytes);
    close(descriptor);
    return length > 0 && memmem(bytes, (size_t)length, mark, strlen(mark));
}

/* Not all of the chip's functions carry the mark. Their addresses differ in the last digit. */
static bool chip_is_marked_for_nvlink(const char *folder)
{
    char link[PATH_MAX], function[PATH_MAX];
    if (!realpath(text_format(link, sizeof link, "%s/device", folder), function))
        return false;
    char *dot = strrchr(function, '.');
    if (!dot || strlen(dot) != 2)
        return is_marked_for_nvlink(function);
    for (dot[1] = '0'; dot[1] <= '7'; dot[1]++)
        if (is_marked_for_nvlink(function))
            return true;
    return false;
}

/* They have two PCIe lanes. That is checked first, since reading product data is slow. */
bool device_manages_nvlink(const char *device)
{
    static const char *const boards[] = {"MT_0000001121" /* B200 */, "NVD0000000079" /* B300 */};
    char folder[PATH_MAX], board[LINE_SIZE];
    read_kernel_text(board, sizeof board, device_folder(folder, device), "board_id");
    for (size_t i = 0; i < COUNT_OF(boards); i++)
        if (strcmp(board, boards[i]) == 0)
            return true;
    return read_kernel_number(folder, "device/current_link_width") < RAIL_PCIE_LANES &&
           !device_is_virtual(device) && chip_is_marked_for_nvlink(folder);
}

static bool manages_subnet(const char *device)
{
    char folder[PATH_MAX];
    return !(read_kernel_number(device_folder(folder, device), "ports/1/cap_mask") &
             SUBNET_MANAGEMENT_DISABLED);
}

/* Its ports are the planes of its twin's port: they would look narrow, and count traffic twice. */
static bool is_management_half(const char *device, struct listing devices)
{
    char folder[PATH_MAX];
    const uint64_t guid =
        file_exists(device_folder(folder, device), "ports/2") ? device_guid(device) : 0;
    for (int i = 0; guid && i < devices.count; i++) {
        const char *twin = devices.entries[i]->d_name;
        if (strcmp(twin, device) != 0 && device_guid(twin) == guid && !manages_subnet(twin))
            return manages_subnet(device);
    }
    return false;
}

bool device_is_for_management(const char *device, struct listing devices)
{
    return device_manages_nvlink(device) || is_management_half(device, devices);
}
