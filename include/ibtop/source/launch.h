/* Where a process stands in its job, by what its launcher or its cgroup says. */
#pragma once

#include <sys/types.h>

#include "ibtop/model/host_sample.h"

enum { LAUNCH_TEXT_SIZE = JOB_WORD_SIZE };

/* Each text is "" if unknown, and safe in a file name. */
struct launch {
    char host[LAUNCH_TEXT_SIZE], job[LAUNCH_TEXT_SIZE], rank[LAUNCH_TEXT_SIZE];
    pid_t pid;
    struct count ranks; /* in the job */
    bool is_task;       /* the rank is the number of a Slurm task, which may hold several ranks */
};

/* This process's, from what Slurm, Open MPI, PMI or torchrun put in its environment. */
struct launch launch_of_environment(void);
/* From the lines of /proc/PID/cgroup. Returns whether they are those of a job or a pod. */
bool launch_of_cgroup(struct launch *launch, const char *lines);
/* Reads the environment of a process that is tapped, in a job or in a pod, and of no other. */
struct launch launch_of_process(uint32_t pid, bool is_tapped);
