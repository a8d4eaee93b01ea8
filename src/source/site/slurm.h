/* Finds and runs Slurm's client programs. */
#pragma once

#include <limits.h>

#include "ibtop/base/clock.h"
#include "ibtop/base/error.h"
#include "ibtop/model/jobs.h"

struct slurm {
    const char *given_squeue; /* by the site, or NULL */
    nanoseconds timeout;      /* for each program */
    /* Waits for about this long. Returns false to give up. */
    bool (*pause)(void *context, nanoseconds span);
    void *context;
    bool publishes_jobs;

    char squeue[PATH_MAX];
    bool exists; /* this host is known to belong to a Slurm cluster */
    enum { PRIVACY_UNKNOWN, JOBS_ARE_PUBLIC, JOBS_ARE_PRIVATE } privacy;
};

/* All running jobs of this cluster. After a failure, `exists` tells whether there is a cluster. */
struct job_list *slurm_jobs(struct slurm *slurm, struct error *error);
