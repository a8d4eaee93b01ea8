#include "ibtop/app/file_pattern.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/text.h"

static void copy_safely(char out[LAUNCH_TEXT_SIZE], const char *text, size_t length)
{
    length = SMALLER(length, LAUNCH_TEXT_SIZE - 1);
    for (size_t i = 0; i < length; i++)
        out[i] = isalnum((unsigned char)text[i]) || (i && strchr(".-", text[i])) ? text[i] : '_';
    out[length] = '\0';
}

static void copy_first_set(char out[LAUNCH_TEXT_SIZE], const char *const *variables)
{
    for (; *variables && !*out; variables++) {
        const char *value = getenv(*variables);
        if (value)
            copy_safely(out, value, strlen(value));
    }
}

struct launch launch_of_environment(void)
{
    /* The innermost launcher first: under mpirun or torchrun, Slurm's number is that of a host. */
    static const char *const ranks[] = {
        "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID", "RANK", NULL};
    static const char *const jobs[] = {"SLURM_JOB_ID",        "PBS_JOBID",      "LSB_JOBID",
                                       "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", NULL};
    struct launch launch = {.pid = getpid()};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    copy_safely(launch.host, host, strcspn(host, "."));
    copy_first_set(launch.job, jobs);
    /* Without torchrun's LOCAL_RANK, RANK may be a batch script's, and the same for all. */
    copy_first_set(launch.rank, getenv("LOCAL_RANK") ? ranks : ranks + 1);
    return launch;
}

const char *file_pattern_expand(char path[PATH_MAX], const char *pattern,
                                const struct launch *launch)
{
    static const char letters[] = "hjrp%";
    char pid[16];
    const char *const values[] = {launch->host, *launch->job ? launch->job : "none",
                                  *launch->rank ? launch->rank : "0",
                                  text_format(pid, sizeof pid, "%d", launch->pid), "%"};
    size_t length = 0;
    for (const char *at = pattern; *at; at++) {
        const char *letter = at[0] == '%' && at[1] ? strchr(letters, at[1]) : NULL;
        const char *part = letter ? values[letter - letters] : at;
        const size_t size = SMALLER(letter ? strlen(part) : 1, PATH_MAX - 1 - length);
        memcpy(path + length, part, size);
        length += size;
        at += letter != NULL;
    }
    path[length] = '\0';
    return path;
}
