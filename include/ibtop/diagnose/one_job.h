/* One job: the links that it uses, and what the findings mean for it. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"

/* By the scheduler's name for it; NULL unless it is running. */
const struct job_figures *job_named(const struct cluster *cluster, const char *name);
/* Says why no diagnosis up to this one had the job. Returns false. */
bool job_is_unknown(const struct diagnosis *diagnosis, const char *name, struct error *error);

/* The strongest comes last. */
enum bearing {
    BEARS_NOT,
    BEARS_ON_HOSTS, /* it is on the job's hosts, and the fabric holds nothing up by it */
    BEARS_MAYBE,    /* the job may cross it, or waits for a cause that is not known */
    BEARS_ON_PATHS,
};

enum bearing bearing_on_job(const struct diagnosis *diagnosis, const struct finding *finding,
                            const struct job_figures *job);
/* A finding on its paths that is silenced or acknowledged, and slows it all the same; or NULL. */
const struct finding *hidden_cause(const struct diagnosis *diagnosis,
                                   const struct job_figures *job);
/* Such as "On its paths". */
const char *bearing_title(enum bearing bearing);
/* Whether the fabric slows a job, by the strongest bearing: "yes", "maybe" or "no". */
const char *bearing_answer(enum bearing strongest);

/* A job's rails and the links between them, at both ends. All zeros is an empty one. */
struct job_links {
    bool *has_port;
    const struct model *model; /* that they were found in; held */
};

/* Where the routes are adaptive or unread, all shortest ways count. */
void job_links_update(struct job_links *links, const struct diagnosis *diagnosis,
                      const struct job_figures *job);
void job_links_free(struct job_links *links);

/* Whether jobs lie on the same links in both. NULL is like no other. */
bool jobs_lie_alike(const struct model *earlier, const struct model *model);
