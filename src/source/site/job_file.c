#include <string.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"
#include "ibtop/source/site_files.h"

static bool take_job(void *context, char *line, struct error *error)
{
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *id = strtok_r(line, " \t", &rest);
    const char *user = strtok_r(NULL, " \t", &rest);
    const char *hosts = user ? text_trim(rest) : "";
    if (!*hosts)
        return FAIL(error, "expected JOB USER HOSTLIST, as in 4711 ada gpu-[001-004]");
    if (strlen(id) >= JOB_WORD_SIZE || strlen(user) >= JOB_WORD_SIZE)
        return FAIL(error, "a job or user has more than %d bytes", JOB_WORD_SIZE - 1);
    if (!hostlist_each(hosts, NULL, NULL, error))
        return false;
    job_list_add(context, id, user, hosts);
    return true;
}

struct job_list *parse_jobs(const char *origin, char *text, struct error *error)
{
    struct job_list *jobs = job_list_create();
    if (split_lines(origin, text, take_job, jobs, error))
        return jobs;
    job_list_release(jobs);
    return NULL;
}

struct job_list *read_jobs(const char *path, struct error *error)
{
    char *text = read_text_file(path, JOBS_SIZE_LIMIT, error);
    struct job_list *jobs = text ? parse_jobs(path, text, error) : NULL;
    free(text);
    return jobs;
}
