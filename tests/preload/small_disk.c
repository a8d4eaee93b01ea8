/* Preloaded, it lets the files in $DISK_FOLDER hold only $DISK_BYTES together. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Without a limit for a file that is elsewhere. */
static size_t room_for(int descriptor)
{
    struct stat opened, named;
    const char *path = getenv("DISK_FOLDER"), *bytes = getenv("DISK_BYTES");
    DIR *folder = path && bytes && fstat(descriptor, &opened) == 0 ? opendir(path) : NULL;
    if (!folder)
        return SIZE_MAX;
    long room = strtol(bytes, NULL, 10);
    bool is_there = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (fstatat(dirfd(folder), entry->d_name, &named, 0) != 0 || !S_ISREG(named.st_mode))
            continue;
        room -= named.st_size;
        is_there |= named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
    }
    closedir(folder);
    return !is_there ? SIZE_MAX : room > 0 ? (size_t)room : 0;
}

ssize_t write(int fd, const void *buf, size_t n)
{
    __typeof__(write) *next = dlsym(RTLD_NEXT, "write");
    const size_t room = room_for(fd);
    if (room)
        return next(fd, buf, n < room ? n : room);
    errno = ENOSPC;
    return -1;
}
