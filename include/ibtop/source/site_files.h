/* The site's files that findings rest on. */
#pragma once

#include "ibtop/model/counters.h"
#include "ibtop/model/jobs.h"
#include "ibtop/model/measure.h"
#include "ibtop/model/named_plan.h"

#define DEFAULT_THRESHOLD_FILE "/etc/infiniband-diags/error_thresholds"

/* Lines of COUNTER=LIMIT, as ibqueryerrors takes them. Sets only the counters that are named. */
bool read_thresholds(const char *path, struct count thresholds[XMIT_WAIT + 1], struct error *error);
/*
 * The output of ibnetdiscover or iblinkinfo goes into `listed`, which may have only the GUIDs of
 * adapters' ports: see plan.h. Tables go into `named`. Either is NULL when there is no such file.
 * The paths must outlive `named`.
 */
bool read_plans(const char *const *paths, size_t count, const struct topology **listed,
                struct named_plan **named, struct error *error);
/* Lines of JOB USER HOSTLIST, or a table of squeue's with its header. */
struct job_list *read_jobs(const char *path, struct error *error);
/* The same from text, which it changes. `origin` is for messages. */
struct job_list *parse_jobs(const char *origin, char *text, struct error *error);

enum { JOBS_SIZE_LIMIT = 16 << 20 };
