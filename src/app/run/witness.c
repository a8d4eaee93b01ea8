#include "witness.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/base/clock.h"

#define NAME "witness"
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
        shed_name(words[0]);
        answer_questions(ends[1]);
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
