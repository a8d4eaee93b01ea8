#include "ibtop/model/jobs.h"

#include <stdint.h>
#include <string.h>

#include "ibtop/base/text.h"

struct job_list *job_list_create(void)
{
    return allocate(1, sizeof(struct job_list));
}

void job_list_add(struct job_list *list, const char *id, const char *user, const char *hosts)
{
    size_t length = strlen(hosts);
    struct job job = {.hosts = allocate(length + 1, 1)};
    text_clean(job.id, sizeof job.id, id, strlen(id));
    text_clean(job.user, sizeof job.user, user, strlen(user));
    text_clean(job.hosts, length + 1, hosts, length);
    VECTOR_PUSH(&list->jobs, job);
}

const struct job_list *job_list_hold(const struct job_list *list)
{
    if (list)
        holders_add(&list->holders);
    return list;
}

void job_list_release(const struct job_list *list)
{
    struct job_list *owned = without_const(list);
    if (!owned || !holders_remove(&owned->holders))
        return;
    for (size_t i = 0; i < list->jobs.count; i++)
        free(list->jobs.items[i].hosts);
    free(list->jobs.items);
    free(owned);
}

void job_list_assign(const struct job_list **slot, const struct job_list *list)
{
    const struct job_list *before = *slot;
    *slot = job_list_hold(list);
    job_list_release(before);
}

static bool job_equal(const struct job *left, const struct job *right)
{
    return strcmp(left->id, right->id) == 0 && strcmp(left->user, right->user) == 0 &&
           strcmp(left->hosts, right->hosts) == 0;
}

bool job_list_equal(const struct job_list *left, const struct job_list *right)
{
    if (!left || !right || left == right)
        return left == right;
    if (left->jobs.count != right->jobs.count || left->is_private != right->is_private ||
        strcmp(left->problem, right->problem) != 0)
        return false;
    for (size_t i = 0; i < left->jobs.count; i++)
        if (!job_equal(&left->jobs.items[i], &right->jobs.items[i]))
            return false;
    return true;
}
