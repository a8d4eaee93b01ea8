/* Slurm host lists, such as "gpu-[001-004,009],r[1-2]n[1-8]-ib,login1". Nothing is expanded. */
#pragma once

#include <stdint.h>

#include "ibtop/base/error.h"
#include "ibtop/base/memory.h"

enum { HOST_NAME_SIZE = 256, MOST_BRACKETS = 8 };

struct host_range {
    uint64_t low, high;
    int digits; /* numbers are padded with zeros to this many */
};

/* One item of a list: text and brackets in turn. */
struct host_pattern {
    struct pattern_part {
        const char *text; /* before the bracket */
        size_t length;
        size_t first_range, end_range; /* equal in the last part, which has no bracket */
        uint64_t count;
    } parts[MOST_BRACKETS + 1];
    size_t part_count;
    VECTOR(struct host_range) ranges;
    uint64_t count; /* of names */
};

typedef void pattern_handler(void *context, const struct host_pattern *pattern);

/* Calls the handler, unless it is NULL, for each item before the first fault. */
bool hostlist_each(const char *list, pattern_handler *handle, void *context, struct error *error);
/* The name at this place, from 0, in the expansion. Returns `name`. */
const char *host_pattern_name(char name[HOST_NAME_SIZE], const struct host_pattern *pattern,
                              uint64_t place);
/* In either letter case. */
bool host_pattern_matches(const struct host_pattern *pattern, const char *name);
