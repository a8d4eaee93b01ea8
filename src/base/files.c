#include "ibtop/base/files.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/text.h"

bool file_may_exist(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

/* In a user namespace, the real root has another number: that of the owner of /. */
static bool each_step_is_trusted(char *path, uid_t other_owner)
{
    struct stat top, step;
    if (*path != '/' || stat("/", &top) != 0)
        return false;
    for (; *path; *strrchr(path, '/') = '\0') {
        if (lstat(path, &step) != 0)
            return false;
        const bool open_to_all =
            step.st_mode & S_IWOTH &&
            (S_ISREG(step.st_mode) || (S_ISDIR(step.st_mode) && !(step.st_mode & S_ISVTX)));
        if (open_to_all || (step.st_uid && step.st_uid != other_owner && step.st_uid != top.st_uid))
            return false;
    }
    return true;
}

bool file_is_trusted(const char *path, uid_t other_owner)
{
    char steps[PATH_MAX];
    text_format(steps, sizeof steps, "%s", path);
    /* A link that leads nowhere is left for the reader to report. */
    return geteuid() != 0 || (each_step_is_trusted(steps, other_owner) &&
                              (!realpath(path, steps) || each_step_is_trusted(steps, other_owner)));
}

bool file_is_open_as(const char *path, int descriptor)
{
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}
