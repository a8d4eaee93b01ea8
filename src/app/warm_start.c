#include "ibtop/app/warm_start.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "ibtop/app/configuration.h"
#include "ibtop/base/text.h"
#include "ibtop/record/topology_file.h"

enum { MOST_AGE_SECONDS = 7 * 24 * 3600 };

/* Clusters share home folders between hosts, and a host may reach several subnets. */
static bool cache_path(const struct settings *settings, char path[PATH_MAX])
{
    char host[HOST_NAME_MAX + 1] = "";
    char key[2 * PATH_MAX];
    char name[64];
    gethostname(host, sizeof host - 1);
    text_format(key, sizeof key, "%s %s %ju %s %s", host, settings->device ? settings->device : "",
                (uintmax_t)settings->device_port, settings->name_map ? settings->name_map : "",
                settings->host_map ? settings->host_map : "");
    text_format(name, sizeof name, "topology-%016jx", (uintmax_t)hash_text(key));
    return user_path(path, PATH_MAX, "XDG_CACHE_HOME", ".cache", name);
}

struct topology *warm_start_load(const struct settings *settings)
{
    char path[PATH_MAX];
    struct stat status;
    if (!cache_path(settings, path) || stat(path, &status) != 0 || status.st_uid != geteuid() ||
        time(NULL) - status.st_mtime > MOST_AGE_SECONDS)
        return NULL;
    struct error ignored;
    struct topology *topology = topology_load(path, &ignored);
    if (topology)
        topology_forget_down_links(topology);
    return topology;
}

/* Under sudo the home may be another user's, where root must leave nothing. */
// NOLINTNEXTLINE(misc-no-recursion): three levels at most
static bool make_own_folder(char *path, int levels)
{
    char *slash = strrchr(path, '/');
    if (!slash || !levels)
        return false;
    struct stat status;
    *slash = '\0';
    const bool good = stat(path, &status) == 0
                          ? status.st_uid == geteuid()
                          : make_own_folder(path, levels - 1) && mkdir(path, 0700) == 0;
    *slash = '/';
    return good;
}

void warm_start_save(const struct settings *settings, const struct topology *topology)
{
    char path[PATH_MAX];
    struct error ignored;
    if (topology->nodes.count && cache_path(settings, path) && make_own_folder(path, 3))
        topology_save(topology, path, &ignored);
}
