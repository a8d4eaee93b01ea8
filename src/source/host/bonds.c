#include "bonds.h"

#include <string.h>

#include "devices.h"
#include "ibtop/base/text.h"
#include "ibtop/source/kernel_text.h"

enum { LINE_SIZE = 64, LIST_SIZE = MOST_BOND_MEMBERS * IF_NAMESIZE };

static const char *interface_folder(char folder[PATH_MAX], const char *interface)
{
    class_folder(folder, "net");
    return text_append(folder, PATH_MAX, "/%s", interface);
}

/* The GID table names the port's interface. Drivers without GIDs have only the one on their
 * function. */
static bool find_interface(char name[IF_NAMESIZE], const char *device, uint32_t port)
{
    char folder[PATH_MAX], path[PATH_MAX];
    text_format(path, sizeof path, "ports/%u/gid_attrs/ndevs/0", port);
    if (!read_kernel_text(name, IF_NAMESIZE, device_folder(folder, device), path)) {
        const struct listing found = list_folder(text_append(folder, sizeof folder, "/device/net"));
        if (port == 1 && found.count == 1)
            text_format(name, IF_NAMESIZE, "%s", found.entries[0]->d_name);
        listing_free(found);
    }
    return *name && file_exists(class_folder(folder, "net"), name);
}

/* The interface may be the bond itself, or a member. */
static bool find_bonding(char bonding[PATH_MAX], const char *interface)
{
    interface_folder(bonding, interface);
    const bool is_bond = file_exists(bonding, "bonding");
    return file_exists(text_append(bonding, PATH_MAX, is_bond ? "/bonding" : "/master/bonding"),
                       "slaves");
}

/* Where only software bonds the interfaces, each keeps an RDMA device of its own. */
static bool has_another_device(const char *member, const char *device)
{
    char folder[PATH_MAX];
    interface_folder(folder, member);
    const struct listing devices =
        list_folder(text_append(folder, sizeof folder, "/device/infiniband"));
    const bool another = devices.count > 0 && !file_exists(folder, device);
    listing_free(devices);
    return another;
}

struct bond bond_of(const char *device, uint32_t port)
{
    struct bond bond = {0};
    char bonding[PATH_MAX], folder[PATH_MAX], list[LIST_SIZE];
    if (!find_interface(bond.members[0], device, port))
        return bond;
    /* A device with a port for each member, as mlx4's, does not send for both through one. */
    if (!find_bonding(bonding, bond.members[0]) ||
        (file_exists(device_folder(folder, device), "ports/2") && !strstr(device, "bond"))) {
        bond.count = !file_exists(interface_folder(folder, bond.members[0]), "bonding");
        return bond;
    }
    read_kernel_text(list, sizeof list, bonding, "mode");
    bond.one_at_a_time = strstr(list, "active-backup");
    read_kernel_text(list, sizeof list, bonding, "slaves");
    for (char *rest = list; rest && bond.count < MOST_BOND_MEMBERS;) {
        const char *member = strsep(&rest, " ");
        if (*member && !has_another_device(member, device))
            text_format(bond.members[bond.count++], IF_NAMESIZE, "%s", member);
    }
    return bond;
}

static bool is_down(const char *member)
{
    char folder[PATH_MAX], status[LINE_SIZE], state[LINE_SIZE];
    read_kernel_text(status, sizeof status, interface_folder(folder, member),
                     "bonding_slave/mii_status");
    read_kernel_text(state, sizeof state, folder, "operstate");
    return strstr(status, "down") || strstr(state, "down");
}

void bond_read_members(const struct bond *bond, struct local_port *port)
{
    port->members = bond->count;
    for (unsigned i = 0; bond->count > 1 && i < bond->count; i++)
        if (is_down(bond->members[i]) && !port->members_down++)
            text_format(port->down_member, sizeof port->down_member, "%s", bond->members[i]);
}

uint32_t bond_mbps(const struct bond *bond, uint32_t usual)
{
    uint32_t total = 0;
    for (unsigned i = 0; i < bond->count; i++) {
        char folder[PATH_MAX];
        if (bond->count > 1 && is_down(bond->members[i]))
            continue;
        const unsigned long speed =
            read_kernel_number(interface_folder(folder, bond->members[i]), "speed");
        const uint32_t mbps = speed && speed < INT32_MAX ? (uint32_t)speed : usual;
        total = bond->one_at_a_time ? LARGER(total, mbps) : total + mbps;
    }
    return total;
}
