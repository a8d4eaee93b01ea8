#include "ethtool.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/model/priorities.h"

/*
 * The kernel writes as many as the driver has at that moment, however many were asked for. So there
 * is always room for far more.
 */
enum { MOST_COUNTERS = 1 << 17 };

static bool ask(int socket, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    text_format(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    return ioctl(socket, SIOCETHTOOL, &request) == 0;
}

static uint32_t count_counters(int socket, const char *interface)
{
    struct ethtool_sset_info *info = allocate(1, sizeof *info + sizeof(uint32_t));
    *info = (struct ethtool_sset_info){ETHTOOL_GSSET_INFO, .sset_mask = BIT(ETH_SS_STATS)};
    const uint32_t count = ask(socket, interface, info) && info->sset_mask ? info->data[0] : 0;
    free(info);
    return count <= MOST_COUNTERS / 2 ? count : 0;
}

static void read_names(struct interface_counters *known, int socket, const char *interface,
                       bool is_member)
{
    struct ethtool_gstrings *names =
        allocate(1, sizeof *names + (size_t)MOST_COUNTERS * ETH_GSTRING_LEN);
    *names = (struct ethtool_gstrings){ETHTOOL_GSTRINGS, ETH_SS_STATS, known->total};
    known->wanted.count = 0;
    known->total = known->total && ask(socket, interface, names) ? names->len : 0;
    for (uint32_t index = 0; index < known->total; index++) {
        struct wanted_counter counter = {index};
        text_clean(counter.name, sizeof counter.name,
                   (const char *)names->data + (size_t)index * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
        if (!counts_for_priority(counter.name) && !named_counter_is_bad_frames(counter.name))
            continue;
        if (is_member)
            text_append(counter.name, sizeof counter.name, "@%s", interface);
        VECTOR_PUSH(&known->wanted, counter);
    }
    free(names);
}

static void read_values(const struct interface_counters *known, int socket, const char *interface,
                        struct local_port *port, struct host_sample *sample)
{
    struct ethtool_stats *stats = allocate(1, sizeof *stats + MOST_COUNTERS * sizeof(uint64_t));
    *stats = (struct ethtool_stats){ETHTOOL_GSTATS, known->total};
    const bool fits = ask(socket, interface, stats) && stats->n_stats == known->total;
    for (size_t i = 0; i < known->wanted.count; i++) {
        const struct wanted_counter *wanted = &known->wanted.items[i];
        struct named_counter counter = {.value = {fits ? stats->data[wanted->index] : 0, fits},
                                        .from_driver = true};
        memcpy(counter.name, wanted->name, sizeof counter.name);
        host_sample_add_counter(sample, &port->counters, &counter);
    }
    free(stats);
}

/* The list changes with the PFC settings and the number of channels. */
void ethtool_read(struct interface_counters members[MOST_BOND_MEMBERS], const struct bond *bond,
                  bool anew, struct local_port *port, struct host_sample *sample)
{
    const int descriptor = bond->count ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (descriptor < 0)
        return;
    for (unsigned i = 0; i < bond->count; i++) {
        struct interface_counters *known = &members[i];
        if (!anew && !known->wanted.count)
            continue;
        const uint32_t total = count_counters(descriptor, bond->members[i]);
        if (anew || total != known->total) {
            known->total = total;
            read_names(known, descriptor, bond->members[i], bond->count > 1);
        }
        if (known->wanted.count)
            read_values(known, descriptor, bond->members[i], port, sample);
    }
    close(descriptor);
}

void ethtool_free(struct interface_counters members[MOST_BOND_MEMBERS])
{
    for (unsigned i = 0; i < MOST_BOND_MEMBERS; i++)
        free(members[i].wanted.items);
}
