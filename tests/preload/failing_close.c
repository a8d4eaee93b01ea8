/* Preloaded, it fails the close of $FAILING_FILE, as NFS does when a late write is refused. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_failing(int descriptor)
{
    const char *path = getenv("FAILING_FILE");
    struct stat named, opened;
    return path && stat(path, &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

int close(int fd)
{
    __typeof__(close) *next = dlsym(RTLD_NEXT, "close");
    const bool fails = is_failing(fd);
    const int result = next(fd);
    if (!fails)
        return result;
    errno = EDQUOT;
    return -1;
}
