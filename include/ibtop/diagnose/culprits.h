/* The hosts that are at fault themselves, and so should be drained. */
#pragma once

#include "ibtop/diagnose/diagnosis.h"

struct culprit {
    char host[NAME_SIZE];
    bool is_named;                 /* in a way that a scheduler can take for this host alone */
    const struct finding *finding; /* its worst */
    const struct finding_end *end; /* the host's own, or NULL if the finding is of many hosts */
};

typedef VECTOR(struct culprit) culprit_list;

/* Appends each once, in the order of the findings. With a job, only that job's hosts. */
void list_culprits(const struct diagnosis *diagnosis, const struct job_figures *job,
                   culprit_list *culprits);
