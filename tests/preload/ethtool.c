/*
 * Answers ethtool's ioctl for made-up interfaces. $ETHTOOL_FOLDER/NAME has a line for each counter:
 * its name, and its rise in a second.
 */
#include <dlfcn.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

static int answer(struct ifreq *request)
{
    char path[PATH_MAX], name[ETH_GSTRING_LEN] = "", rise[32];
    struct ethtool_sset_info *info = (void *)request->ifr_data;
    struct ethtool_gstrings *names = (void *)request->ifr_data;
    struct ethtool_stats *stats = (void *)request->ifr_data;
    struct timespec now;
    snprintf(path, sizeof path, "%s/%s", getenv("ETHTOOL_FOLDER"), request->ifr_name);
    FILE *file = fopen(path, "r");
    if (!file)
        return -1;
    clock_gettime(CLOCK_MONOTONIC, &now);
    size_t count = 0;
    for (; fscanf(file, "%31s %31s", name, rise) == 2; count++) {
        if (info->cmd == ETHTOOL_GSTRINGS)
            memcpy(names->data + count * ETH_GSTRING_LEN, name, ETH_GSTRING_LEN);
        else if (info->cmd == ETHTOOL_GSTATS)
            stats->data[count] = strtod(rise, NULL) * (now.tv_sec + now.tv_nsec / 1e9);
    }
    fclose(file);
    if (info->cmd == ETHTOOL_GSSET_INFO)
        info->data[0] = count;
    else
        *(info->cmd == ETHTOOL_GSTRINGS ? &names->len : &stats->n_stats) = count;
    return 0;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    __typeof__(ioctl) *next = dlsym(RTLD_NEXT, "ioctl");
    return request == SIOCETHTOOL ? answer(argument) : next(fd, request, argument);
}
