/* What sysfs tells of an RDMA device that never changes. */
#pragma once

#include <dirent.h>
#include <limits.h>

#include "ibtop/model/host_sample.h"

struct listing {
    struct dirent **entries;
    int count; /* negative for a folder that cannot be read */
};

/* In natural order, without "." and "..". */
struct listing list_folder(const char *folder);
void listing_free(struct listing listing);

/* "/sys/class/NAME". As for libibverbs, SYSFS_PATH may name another place than /sys. */
const char *class_folder(char folder[PATH_MAX], const char *name);
const char *device_folder(char folder[PATH_MAX], const char *device);
bool file_exists(const char *folder, const char *name);

/* 0 if it cannot be read. It costs the firmware nothing. */
uint64_t device_guid(const char *device);
/* A port of the device, with only the fields that all of its ports share. */
struct local_port device_describe(const char *device);
/* A virtual function or a subfunction. */
bool device_is_virtual(const char *device);
/* Whether it exists only to manage something, and carries no program's traffic. */
bool device_is_for_management(const char *device, struct listing devices);
