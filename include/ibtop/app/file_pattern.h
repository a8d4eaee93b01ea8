/* File names that differ from one process of a job to the next. */
#pragma once

#include <limits.h>
#include <sys/types.h>

enum { LAUNCH_TEXT_SIZE = 65 };

/* Where a process stands in its job. Each text is "" if unknown, and safe in a file name. */
struct launch {
    char host[LAUNCH_TEXT_SIZE], job[LAUNCH_TEXT_SIZE], rank[LAUNCH_TEXT_SIZE];
    pid_t pid;
};

/* This process's, from what Slurm, Open MPI, PMI or torchrun put in its environment. */
struct launch launch_of_environment(void);
/* Replaces %h, %j, %r, %p and %%. Returns `path`. */
const char *file_pattern_expand(char path[PATH_MAX], const char *pattern,
                                const struct launch *launch);
