/* The running jobs. A list is immutable once it is shared, and shared by reference. */
#pragma once

#include <stdbool.h>

#include "ibtop/base/memory.h"

enum { JOB_WORD_SIZE = 64 };

struct job {
    char id[JOB_WORD_SIZE];
    char user[JOB_WORD_SIZE];
    char *hosts; /* a Slurm host list, not expanded */
};

struct job_list {
    struct holders holders;
    VECTOR(struct job) jobs;
    char problem[256]; /* why the jobs are not known, or "" */
    bool is_awaited;   /* the problem is only that the first answer has yet to come */
    bool is_private;   /* the scheduler shows users only their own, so metrics leave them out */
};

/* There is a scheduler, and it did not answer. NULL, for a site without one, leaves no doubt. */
static inline bool jobs_are_unknown(const struct job_list *list)
{
    return list && *list->problem;
}

struct job_list *job_list_create(void);
/* Copies the texts, and makes them printable. */
void job_list_add(struct job_list *list, const char *id, const char *user, const char *hosts);

/* NULL is allowed in these. */
const struct job_list *job_list_hold(const struct job_list *list);
void job_list_release(const struct job_list *list);
/* Releases the list in the slot, and holds this one there. */
void job_list_assign(const struct job_list **slot, const struct job_list *list);
bool job_list_equal(const struct job_list *left, const struct job_list *right);
