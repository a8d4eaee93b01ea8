#include "slurm.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/process.h"
#include "ibtop/base/text.h"
#include "ibtop/source/site_files.h"

#define EXIT_CHECK (10 * MILLISECOND)

/* Services and cron jobs lack the PATH that a login has. */
#define USUAL_FOLDERS                                                                     \
    "/usr/local/bin:/usr/bin:/opt/slurm/bin:/usr/local/slurm/bin:/opt/slurm/current/bin:" \
    "/cm/shared/apps/slurm/current/bin:/cm/local/apps/slurm/current/bin"

static bool is_configured(void)
{
    const char *const files[] = {getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                                 "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf",
                                 "/usr/local/etc/slurm.conf"};
    /* As for Slurm itself, the variable takes the place of the others. */
    for (size_t i = !files[0]; i < (files[0] ? 1 : COUNT_OF(files)); i++) {
        struct stat facts;
        if (stat(files[i], &facts) == 0 && facts.st_size)
            return true;
    }
    return getenv("SLURM_CONF_SERVER");
}

/* Slurm's own account can already run anything as root on every node. */
static bool may_run(const char *program)
{
    if (file_is_trusted(program, 0))
        return true;
    struct passwd entry, *account = NULL;
    char texts[4096];
    getpwnam_r("slurm", &entry, texts, sizeof texts, &account);
    return account && file_is_trusted(program, account->pw_uid);
}

static bool find_squeue(struct slurm *slurm, struct error *error)
{
    if (slurm->given_squeue) {
        text_format(slurm->squeue, sizeof slurm->squeue, "%s", slurm->given_squeue);
        return slurm->exists = true;
    }
    error_set(error, false, "Slurm is configured, but squeue is not on the PATH: give --squeue");
    const char *const lists[] = {getenv("PATH"), USUAL_FOLDERS};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *at = lists[i]; at && *at; at += strcspn(at, ":"), at += *at == ':') {
            text_format(slurm->squeue, sizeof slurm->squeue, "%.*s/squeue", (int)strcspn(at, ":"),
                        at);
            if (*at != '/' || eaccess(slurm->squeue, X_OK) != 0)
                continue;
            if (may_run(slurm->squeue))
                return true;
            slurm->exists = true;
            error_set(error, false,
                      "root does not run %s, which another user can change, unless --squeue "
                      "names it",
                      slurm->squeue);
        }
    }
    return false;
}

static bool is_within_limit(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 && facts.st_size <= JOBS_SIZE_LIMIT;
}

static bool await_exit(const struct slurm *slurm, pid_t pid, const int files[2], int *status,
                       struct error *error)
{
    const nanoseconds deadline = clock_monotonic() + slurm->timeout;
    while (waitpid(pid, status, WNOHANG) == 0) {
        const bool floods = !is_within_limit(files[0]) || !is_within_limit(files[1]);
        if (!floods && clock_monotonic() < deadline && slurm->pause(slurm->context, EXIT_CHECK))
            continue;
        kill(-pid, SIGKILL);
        waitpid(pid, status, 0);
        if (floods)
            return FAIL(error, "squeue printed more than %d MiB", JOBS_SIZE_LIMIT >> 20);
        return FAIL(error, "squeue did not answer within %g s", to_seconds(slurm->timeout));
    }
    return true;
}

static char *read_back(int file, struct error *error)
{
    char path[32];
    return read_text_file(text_format(path, sizeof path, "/proc/self/fd/%d", file), JOBS_SIZE_LIMIT,
                          error);
}

/* The cause is on the last line, after any warnings. */
static bool explain_failure(int messages, struct error *error)
{
    char *text = read_back(messages, error);
    const char *all = text ? text_trim(text) : "";
    const char *last = strrchr(all, '\n');
    error_set(error, false, "squeue failed%s%s", *all ? ": " : "", last ? last + 1 : all);
    free(text);
    return false;
}

/* These variables would hide jobs, or show another cluster's. Free the list. */
static const char **neutral_environment(void)
{
    VECTOR(const char *) kept = {0};
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "SQUEUE_", 7) != 0 && strncmp(*entry, "SLURM_CLUSTERS=", 15) != 0)
            VECTOR_PUSH(&kept, *entry);
    VECTOR_PUSH(&kept, NULL);
    return kept.items;
}

/* Its output goes to the first file, and its messages to the second. */
static bool run_into(const struct slurm *slurm, const char *const *arguments, const int files[2],
                     struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, files[0], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, files[1], STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const char **environment = neutral_environment();
    pid_t pid;
    const int failure = process_start(&pid, arguments, environment, &actions);
    free(environment);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return FAIL(error, "cannot run %s: %s", *arguments, strerror(failure));
    int status = 0;
    return await_exit(slurm, pid, files, &status, error) &&
           (status == 0 || explain_failure(files[1], error));
}

static char *output_of(const struct slurm *slurm, const char *const *arguments, struct error *error)
{
    const int files[] = {memfd_create("slurm", MFD_CLOEXEC), memfd_create("slurm", MFD_CLOEXEC)};
    char *text = NULL;
    if (files[0] < 0 || files[1] < 0)
        error_set(error, false, "cannot run %s: %s", *arguments, strerror(errno));
    else if (run_into(slurm, arguments, files, error))
        text = read_back(files[0], error);
    close(files[0]);
    close(files[1]);
    return text;
}

/* A squeue without scontrol beside it is a site's stand-in, and tells what it wants known. */
static void learn_privacy(struct slurm *slurm)
{
    const char *slash = strrchr(slurm->squeue, '/');
    char scontrol[PATH_MAX];
    text_format(scontrol, sizeof scontrol, "%.*sscontrol",
                slash ? (int)(slash + 1 - slurm->squeue) : 0, slurm->squeue);
    if (!file_may_exist(scontrol)) {
        slurm->privacy = JOBS_ARE_PUBLIC;
        return;
    }
    if (!slurm->given_squeue && !may_run(scontrol))
        return;
    char *text =
        output_of(slurm, (const char *[]){scontrol, "show", "config", NULL}, &(struct error){0});
    char *line = text ? strstr(text, "\nPrivateData") : NULL;
    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        slurm->privacy = strstr(line, "jobs") ? JOBS_ARE_PRIVATE : JOBS_ARE_PUBLIC;
    }
    free(text);
}

/* Root, Slurm's account and operators do. Only seeing another user's job proves an operator. */
static bool sees_private_jobs(const struct job_list *jobs)
{
    struct passwd entry, *account = NULL;
    char texts[4096];
    getpwuid_r(geteuid(), &entry, texts, sizeof texts, &account);
    for (size_t i = 0; account && i < jobs->jobs.count; i++)
        if (strcmp(jobs->jobs.items[i].user, account->pw_name) != 0)
            return true;
    return geteuid() == 0 || (account && strcmp(account->pw_name, "slurm") == 0);
}

struct job_list *slurm_jobs(struct slurm *slurm, struct error *error)
{
    slurm->exists |= is_configured();
    if (!find_squeue(slurm, error))
        return NULL;
    const char *const arguments[] = {slurm->squeue, "-h", "-t",      "R", "-o",
                                     "%i %u %N",    "-a", "--local", NULL};
    char *text = output_of(slurm, arguments, error);
    /* Slurm's programs are often installed where no cluster is. */
    slurm->exists |= text || !(strstr(error->text, "Could not establish a configuration source") ||
                               strstr(error->text, "Unable to process configuration file"));
    struct job_list *jobs = text ? parse_jobs("squeue's output", text, error) : NULL;
    free(text);
    if (!jobs)
        return NULL;
    if (slurm->privacy == PRIVACY_UNKNOWN)
        learn_privacy(slurm);
    jobs->is_private = slurm->privacy != JOBS_ARE_PUBLIC && !slurm->publishes_jobs;
    if (slurm->privacy == JOBS_ARE_PRIVATE && !sees_private_jobs(jobs))
        text_format(jobs->problem, sizeof jobs->problem,
                    "Slurm has PrivateData=jobs, so other users' jobs may be missing");
    return jobs;
}
