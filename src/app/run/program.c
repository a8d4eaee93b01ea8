/* Starts the program with the tap, and stands in for it towards whoever started ibtop. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/app/own_files.h"
#include "ibtop/base/text.h"
#include "run.h"

#define TAP_NAME "libibtop-tap.so"

static bool has_tap(const char *folder, char tap[PATH_MAX])
{
    char path[PATH_MAX];
    return realpath(text_format(path, sizeof path, "%s/" TAP_NAME, folder), tap) &&
           access(tap, R_OK) == 0;
}

static bool find_tap(char tap[PATH_MAX], struct error *error)
{
    const struct own_folders folders = own_folders("", "lib/ibtop");
    if (!has_tap(folders.built, tap) && !has_tap(folders.installed, tap))
        return FAIL(error, "cannot find " TAP_NAME " in %s or in %s", folders.built,
                    folders.installed);
    return !strpbrk(tap, " :") ||
           FAIL(error, "cannot preload %s: LD_PRELOAD allows no space or colon in a path", tap);
}

static void join_to_variable(const char *name, const char *addition, bool in_front)
{
    const char *old = getenv(name);
    if (!old || !*old) {
        setenv(name, addition, true);
        return;
    }
    const size_t size = strlen(old) + strlen(addition) + 2;
    char *joined = allocate(size, 1);
    snprintf(joined, size, "%s:%s", in_front ? addition : old, in_front ? old : addition);
    setenv(name, joined, true);
    free(joined);
}

bool program_prepare(const char *run, uint64_t work_events, struct error *error)
{
    char text[PATH_MAX];
    if (!find_tap(text, error))
        return false;
    join_to_variable("LD_PRELOAD", text, false);
    /* A program built with AddressSanitizer would refuse to start behind a preloaded library. */
    join_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    /* The program may change its working folder. */
    if (getenv(TAP_FOLDER_VARIABLE) && realpath(tap_folder(), text))
        setenv(TAP_FOLDER_VARIABLE, text, true);
    setenv(TAP_RUN_VARIABLE, run, true);
    setenv(TAP_TRACE_VARIABLE, text_format(text, sizeof text, "%" PRIu64, work_events), true);
    return true;
}

/* All but those that stop and continue it. A fault of its own ends it even so. */
static void choose_signals(sigset_t *set)
{
    static const int others[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigfillset(set);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigdelset(set, others[i]);
}

/* Returns the errno of a failed exec, or 0. The program gets the signal settings that ibtop got. */
static int fork_and_exec(struct program *program, char **words, const int ends[2])
{
    sigset_t inherited_mask;
    struct sigaction inherited_action;
    sigprocmask(SIG_BLOCK, &program->awaited, &inherited_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited_action);
    program->pid = fork();
    int failure = program->pid < 0 ? errno : 0;
    if (program->pid == 0) {
        sigaction(SIGCHLD, &inherited_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
        execvp(words[0], words);
        failure = errno;
        _exit(write(ends[1], &failure, sizeof failure) < 0 ? EXIT_OWN_FAILURE : EXIT_CANNOT_RUN);
    }
    close(ends[1]);
    if (program->pid > 0 && read(ends[0], &failure, sizeof failure) > 0)
        waitpid(program->pid, NULL, 0);
    close(ends[0]);
    return failure;
}

int program_start(struct program *program, char **words, struct error *error)
{
    int ends[2];
    program->pid = -1;
    choose_signals(&program->awaited);
    const int failure = pipe2(ends, O_CLOEXEC) == 0 ? fork_and_exec(program, words, ends) : errno;
    if (!failure)
        return 0;
    error_set(error, false, "cannot run '%s': %s", words[0], strerror(failure));
    if (program->pid < 0)
        return EXIT_OWN_FAILURE;
    return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Signals that ibtop's own writes and limits raise are not passed on. */
static bool is_for_program(const struct program *program, const siginfo_t *info)
{
    if (info->si_signo == SIGCHLD || (info->si_signo == SIGXCPU && info->si_code == SI_KERNEL) ||
        info->si_pid == getpid())
        return false;
    const bool has_it = witness_saw(&program->witness, info) && getpgid(program->pid) == getpgrp();
    return !has_it && info->si_pid != program->pid;
}

bool program_await(struct program *program, nanoseconds patience)
{
    siginfo_t info;
    const struct timespec span = to_timespec(patience);
    if (sigtimedwait(&program->awaited, &info, &span) > 0 && is_for_program(program, &info))
        kill(program->pid, info.si_signo);
    return waitpid(program->pid, &program->status, WNOHANG) != 0;
}

int program_imitate_end(const struct program *program)
{
    if (!WIFSIGNALED(program->status))
        return WEXITSTATUS(program->status);
    const int number = WTERMSIG(program->status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    /* A core of ibtop would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
