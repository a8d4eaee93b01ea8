#include "ibtop/base/process.h"

#include <mntent.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"

int process_start(pid_t *pid, const char *const *arguments, const char *const *environment,
                  const posix_spawn_file_actions_t *actions)
{
    /* The interface is older than const, and changes nothing. */
    char *const *words = without_const(arguments);
    char *const *variables = environment ? without_const(environment) : environ;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    const int failure = posix_spawn(pid, *arguments, actions, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* The kernel lists hidepid only where it is on. Of several mounts at /proc, the last counts. */
bool processes_are_hidden(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return false;
    bool hidden = false;
    char text[4096];
    for (struct mntent entry; getmntent_r(mounts, &entry, text, sizeof text);)
        if (strcmp(entry.mnt_dir, "/proc") == 0)
            hidden = hasmntopt(&entry, "hidepid");
    endmntent(mounts);
    return hidden;
}
