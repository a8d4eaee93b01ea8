#include "ibtop/app/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ibtop/base/memory.h"

static int descriptor = -1;
static int stop_request;

/* One that the parent ignores, as nohup does, stays ignored. */
static void add_signals(sigset_t *set, const int *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(set, numbers[i]);
    }
}

int signals_open(bool terminal)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    static const int from_terminal[] = {SIGWINCH, SIGTSTP, SIGCONT, SIGQUIT};
    if (descriptor >= 0)
        return descriptor;
    sigset_t set;
    sigemptyset(&set);
    add_signals(&set, stops, COUNT_OF(stops));
    add_signals(&set, from_terminal, terminal ? COUNT_OF(from_terminal) : 0);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    descriptor = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    return descriptor;
}

int signals_take(void)
{
    struct signalfd_siginfo info;
    if (read(descriptor, &info, sizeof info) != sizeof info)
        return 0;
    const int number = (int)info.ssi_signo;
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT)
        stop_request = number;
    return number;
}

int signals_stop_request(void)
{
    return stop_request;
}
