#include "ibtop/source/launch.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"

enum { MOST_VARIABLES = 1 << 14, POD_UID_SIZE = 37, CGROUP_TEXT_SIZE = 8192 };

/* The innermost launcher first: under mpirun or torchrun, Slurm's number is that of a host. */
static const struct launcher {
    const char *sign, *rank, *ranks;
} launchers[] = {
    /* Without torchrun's LOCAL_RANK, RANK may be a batch script's, and the same for all. */
    {"LOCAL_RANK", "RANK", "WORLD_SIZE"},
    {NULL, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {NULL, "PMI_RANK", "PMI_SIZE"},
    {NULL, "PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {NULL, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {NULL, "RANK", "WORLD_SIZE"},
};

static const char *const job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID",
                                            "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"};

static void copy_safely(char out[LAUNCH_TEXT_SIZE], const char *text, size_t length)
{
    length = SMALLER(length, LAUNCH_TEXT_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        out[i] = isalnum((unsigned char)text[i]) || (i && strchr(".-", text[i])) ? text[i] : '_';
    out[length] = '\0';
}

/* "" if it is not set. */
static const char *value_in(char *const *variables, const char *name)
{
    const size_t length = strlen(name);
    for (; *variables; variables++)
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return *variables + length + 1;
    return "";
}

static void take_variables(struct launch *launch, char *const *variables)
{
    const char *job = "";
    for (size_t i = 0; i < COUNT_OF(job_variables) && !*job; i++)
        job = value_in(variables, job_variables[i]);
    /* Every torchrun without --rdzv-id has this one. */
    char master[LAUNCH_TEXT_SIZE];
    if (strcmp(job, "none") == 0)
        job = text_format(master, sizeof master, "%.*s-%s", LAUNCH_TEXT_SIZE - 7,
                          value_in(variables, "MASTER_ADDR"), value_in(variables, "MASTER_PORT"));
    if (*job)
        copy_safely(launch->job, job, strlen(job));
    for (const struct launcher *it = launchers; it < launchers + COUNT_OF(launchers); it++) {
        const char *rank = value_in(variables, it->rank);
        if (!*rank || (it->sign && !*value_in(variables, it->sign)))
            continue;
        copy_safely(launch->rank, rank, strlen(rank));
        launch->ranks.known = parse_unsigned(value_in(variables, it->ranks), &launch->ranks.value);
        launch->is_task = false;
        return;
    }
}

struct launch launch_of_environment(void)
{
    struct launch launch = {.pid = getpid()};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    copy_safely(launch.host, host, strcspn(host, "."));
    take_variables(&launch, environ);
    return launch;
}

static void take_digits_after(char out[LAUNCH_TEXT_SIZE], const char *path, const char *prefix)
{
    const char *found = strstr(path, prefix);
    if (found)
        copy_safely(out, found + strlen(prefix), strspn(found + strlen(prefix), "0123456789"));
}

/* From Slurm 26.05 on, the path may hold no job number. The batch script's task is no rank. */
static void take_slurm(struct launch *launch, const char *path)
{
    char step[LAUNCH_TEXT_SIZE] = "";
    take_digits_after(launch->job, path, "/job_");
    take_digits_after(step, path, "/step_");
    if (*step)
        take_digits_after(launch->rank, path, "/task_");
    launch->is_task = *launch->rank;
}

/* The cgroup has only a pod's UID. The kubelet's logs are in folders named NAMESPACE_NAME_UID. */
static void take_pod(struct launch *launch, const char *path)
{
    char uid[POD_UID_SIZE], text[PATH_MAX];
    const char *pod = strstr(path, "-pod") ? strstr(path, "-pod") : strstr(path, "/pod");
    if (!pod || sscanf(pod + strlen("/pod"), "%36[0-9a-f_-]", uid) != 1)
        return;
    for (char *dash; (dash = strchr(uid, '_'));)
        *dash = '-';
    text_format(launch->job, sizeof launch->job, "pod-%s", uid);
    glob_t logs;
    if (glob(text_format(text, sizeof text, "/var/log/pods/*_%s", uid), 0, NULL, &logs) != 0)
        return;
    const char *name = strrchr(logs.gl_pathv[0], '/') + 1;
    const size_t length = strlen(name) - strlen(uid) - 1;
    if (length < LAUNCH_TEXT_SIZE)
        copy_safely(launch->job, name, length);
    globfree(&logs);
}

bool launch_of_cgroup(struct launch *launch, const char *lines)
{
    const char *slurm = strstr(lines, "/slurm/uid_"), *pods = strstr(lines, "kubepods");
    slurm = slurm ? slurm : strstr(lines, "slurmstepd.scope/");
    slurm = slurm ? slurm : strstr(lines, ":/slurm_");
    if (slurm)
        take_slurm(launch, slurm);
    else if (pods)
        take_pod(launch, pods);
    return slurm || pods;
}

static void take_environment(struct launch *launch, uint32_t pid)
{
    char path[32];
    FILE *file = fopen(text_format(path, sizeof path, "/proc/%u/environ", pid), "re");
    if (!file)
        return;
    VECTOR(char *) variables = {0};
    char *variable = NULL;
    for (size_t size = 0;
         variables.count < MOST_VARIABLES && getdelim(&variable, &size, '\0', file) > 0;)
        VECTOR_PUSH(&variables, duplicate_text(variable));
    VECTOR_PUSH(&variables, NULL);
    take_variables(launch, variables.items);
    for (size_t i = 0; i < variables.count; i++)
        free(variables.items[i]);
    free((void *)variables.items);
    free(variable);
    fclose(file);
}

struct launch launch_of_process(uint32_t pid, bool is_tapped)
{
    struct launch launch = {.pid = (pid_t)pid};
    char path[32], lines[CGROUP_TEXT_SIZE] = "";
    FILE *file = fopen(text_format(path, sizeof path, "/proc/%u/cgroup", pid), "re");
    if (file) {
        lines[fread(lines, 1, sizeof lines - 1, file)] = '\0';
        fclose(file);
    }
    if (launch_of_cgroup(&launch, lines) || is_tapped)
        take_environment(&launch, pid);
    return launch;
}
