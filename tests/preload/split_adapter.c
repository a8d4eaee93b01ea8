/*
 * Preloaded before umad2sim, it splits the simulated adapter as a multi-plane one is split: ibsim0
 * (umad0) may not send subnet management packets, and smi0 (umad1), with the same GUID, only those.
 * A packet that is sent through the wrong half ends the program.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum {
    FIRST_SIMULATED = 1024,
    MOST_SIMULATED = 1024,
    CLASS_AT = 1,
    SUBNET_CLASS = 1,
    DIRECT = 0x80
};
enum half { NEITHER, GENERAL, SUBNET };

/* These take the place of libc's. */
int open_half(const char *path, int flags, ...) __asm__("open");
ssize_t write_to_half(int descriptor, const void *bytes, size_t size) __asm__("write");
int poll_halves(struct pollfd *watched, nfds_t count, int wait_ms) __asm__("poll");

static enum half halves[FIRST_SIMULATED + MOST_SIMULATED];

static const char *in_sysfs(char path[128], const char *name)
{
    snprintf(path, 128, "sys-%d/sys/class/%s", getpid(), name);
    return path;
}

static void put(const char *name, const char *text)
{
    FILE *file = fopen(in_sysfs((char[128]){0}, name), "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

__attribute__((constructor)) static void split(void)
{
    /* This makes umad2sim write its sysfs. */
    close(NEXT(open)("/sys/class/infiniband_mad/abi_version", O_RDONLY));
    if (symlink("ibsim0", in_sysfs((char[128]){0}, "infiniband/smi0")) != 0 ||
        mkdir(in_sysfs((char[128]){0}, "infiniband_mad/umad1"), 0700) != 0)
        abort();
    put("infiniband_mad/umad1/ibdev", "smi0\n");
    put("infiniband_mad/umad1/port", "1\n");
    put("infiniband_mad/general_mask", "0x00000400\n");
}

int open_half(const char *path, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(more, mode_t) : 0;
    va_end(more);
    if (strstr(path, "/ibsim0/") && strstr(path, "/cap_mask"))
        path = "/sys/class/infiniband_mad/general_mask";
    if (!strstr(path, "/dev/infiniband/umad"))
        return NEXT(open)(path, flags, mode);
    const int descriptor = NEXT(open)("/dev/infiniband/umad0", flags);
    if (descriptor >= 0)
        halves[descriptor] = strstr(path, "umad1") ? SUBNET : GENERAL;
    return descriptor;
}

static enum half half_of(int descriptor)
{
    return descriptor >= 0 && descriptor < FIRST_SIMULATED + MOST_SIMULATED ? halves[descriptor]
                                                                            : NEITHER;
}

ssize_t write_to_half(int descriptor, const void *bytes, size_t size)
{
    if (half_of(descriptor) != NEITHER) {
        const int class = ((const uint8_t *)umad_get_mad((void *)bytes))[CLASS_AT];
        if (((class & ~DIRECT) == SUBNET_CLASS) != (half_of(descriptor) == SUBNET)) {
            fprintf(stderr, "class %#x was sent through the wrong half\n", class);
            abort();
        }
    }
    return NEXT(write)(descriptor, bytes, size);
}

/* umad2sim's poll looks at only one of its descriptors. */
int poll_halves(struct pollfd *watched, nfds_t count, int wait_ms)
{
    if (count != 2 || half_of(watched[0].fd) == NEITHER)
        return NEXT(poll)(watched, count, wait_ms);
    for (;; usleep(1000)) {
        const int ready = NEXT(poll)(watched, 1, 0) + NEXT(poll)(watched + 1, 1, 0);
        if (ready || wait_ms-- == 0)
            return ready;
    }
}
