#include "witness.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/app/witness_entry.h"
#include "ibtop/base/clock.h"
#include "ibtop/base/memory.h"

#define NAME "witness"
#define ARGUMENT "--as-witness"
/* Slurm and systemd signal the processes of a job one after another. */
#define PATIENCE (100 * MILLISECOND)

struct question {
    int number;
    pid_t sender;
    nanoseconds patience;
};

static bool take_signal(int number, nanoseconds patience, siginfo_t *info)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    const struct timespec span = to_timespec(patience);
    return sigtimedwait(&only, info, &span) == number;
}

/* Whoever picks processes by name must pick it with the program, and not with ibtop. */
static void shed_name(const char *program)
{
    char *arguments = program_invocation_name;
    prctl(PR_SET_NAME, NAME);
    prctl(PR_SET_DUMPABLE, 0);
    if (program < arguments + sizeof NAME)
        return;
    memset(arguments, 0, (size_t)(program - arguments));
    memcpy(arguments, NAME, sizeof NAME);
}

static _Noreturn void answer_questions(int socket)
{
    for (struct question question; recv(socket, &question, sizeof question, 0) > 0;) {
        siginfo_t info;
        const bool saw = take_signal(question.number, question.patience, &info) &&
                         info.si_pid == question.sender;
        send(socket, &saw, sizeof saw, MSG_NOSIGNAL);
    }
    _exit(0);
}

bool witness_is_asked_for(int argc, char *const *argv)
{
    return argc > 2 && strcmp(argv[1], ARGUMENT) == 0;
}

int witness_main(char *const *argv)
{
    shed_name(argv[2]);
    answer_questions(STDIN_FILENO);
}

/* The first object is the program. */
static int find_loader(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    for (unsigned i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_INTERP)
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the interface gives addresses so
            *(char **)context = (char *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return 1;
}

/*
 * pidof and killall also pick processes by their executable. Started through the dynamic loader,
 * the witness has that for one. Returns if it cannot be.
 */
static void shed_executable(char **words)
{
    char *loader = NULL, own[PATH_MAX], argument[] = ARGUMENT;
    dl_iterate_phdr(find_loader, (void *)&loader);
    if (!loader || !realpath("/proc/self/exe", own))
        return;
    size_t count = 0;
    while (words[count])
        count++;
    char **all = (char **)allocate(count + 4, sizeof *all);
    all[0] = loader;
    all[1] = own;
    all[2] = argument;
    memcpy((void *)(all + 3), (const void *)words, count * sizeof *all);
    execv(loader, all);
    free((void *)all);
}

struct witness witness_start(char **words)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    sigset_t all, inherited;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inherited);
    const pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        dup2(ends[1], STDIN_FILENO);
        shed_executable(words);
        shed_name(words[0]);
        answer_questions(STDIN_FILENO);
    }
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool ask(const struct witness *witness, const siginfo_t *info, nanoseconds patience)
{
    const struct question question = {info->si_signo, info->si_pid, patience};
    bool saw = false;
    /* It may have been stopped with the group, and not continued with ibtop. */
    return witness->pid > 0 && kill(witness->pid, SIGCONT) == 0 &&
           send(witness->socket, &question, sizeof question, MSG_NOSIGNAL) > 0 &&
           recv(witness->socket, &saw, sizeof saw, 0) > 0 && saw;
}

bool witness_saw(const struct witness *witness, const siginfo_t *info)
{
    if (!ask(witness, info, PATIENCE))
        return false;
    /* Standard signals are not queued, so its one may stand for several of ibtop's. */
    for (siginfo_t again; info->si_signo < SIGRTMIN && take_signal(info->si_signo, 0, &again);)
        ask(witness, &again, 0);
    return true;
}

void witness_stop(const struct witness *witness)
{
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
    if (witness->socket >= 0)
        close(witness->socket);
}
