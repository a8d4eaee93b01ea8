/* The findings of a span of time, each once. Its size does not depend on the span's length. */
#pragma once

#include "ibtop/diagnose/one_job.h"

struct job_names {
    VECTOR(char *) ids;
    bool has_more; /* than are kept */
};

/* One kind of finding at one place. */
struct incident {
    struct finding peak;    /* as it was at its worst; its indices are of no use */
    nanoseconds start, end; /* the end is 0 while it is open */
    uint32_t count;         /* of the times that it opened */
    enum bearing bearing;   /* on the one job */
    struct job_names jobs, maybe_jobs;
};

/* All zeros, but for the job, is an empty one. */
struct incidents {
    const char *job;             /* only what bears on this one; or NULL */
    VECTOR(struct incident) all; /* worst first, after incidents_finish */

    struct index_map by_key, open_by_key;
    VECTOR(struct opening_of_incident) open;
    VECTOR(struct switch_outage) outages; /* the last of each switch */
    const struct diagnosis *last;         /* held */
};

/* `continues` says that the diagnosis is the next after the last, with nothing between. */
void incidents_add(struct incidents *incidents, const struct diagnosis *diagnosis, bool continues);
void incidents_finish(struct incidents *incidents);
void incidents_free(struct incidents *incidents);
