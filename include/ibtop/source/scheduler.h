/* Keeps the list of jobs fresh on a thread of its own, so that a slow scheduler stalls nothing. */
#pragma once

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"
#include "ibtop/model/jobs.h"

struct scheduler_settings {
    const char *file; /* read this, instead of asking squeue; it must outlive the scheduler */
    nanoseconds period;
    nanoseconds timeout; /* for squeue */
    const char *squeue;  /* NULL to search for it */
    bool publishes_jobs; /* even if Slurm keeps them private */
};

/* Fails only when the file is at fault. */
struct scheduler *scheduler_open(const struct scheduler_settings *settings, struct error *error);
/* Ends a squeue that is still running. NULL is allowed. */
void scheduler_close(struct scheduler *scheduler);

/*
 * Release it. It is NULL where there is no Slurm, and the same list until the jobs change. Nothing
 * is asked before the first call, and until `patience` after that it waits for the first answer.
 */
const struct job_list *scheduler_jobs(struct scheduler *scheduler, nanoseconds patience);
