/*
 * Linked into ibtop, this tells the demo's processor time from ibtop's own within one run. At each
 * tick of the sweeping thread's processor clock, the time since the last goes to the simulation if
 * the thread is in the demo's `send` or `receive`. The file $SIMULATION_TIME holds the sum, in
 * nanoseconds. All else counts as ibtop's, the demo's discoveries and this meter included.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "ibtop/demo/demo.h"

static const struct transport *simulation;
static volatile sig_atomic_t simulating;
static int report = -1;

static void tick(int number)
{
    static nanoseconds last, simulated;
    struct timespec time;
    (void)number;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const nanoseconds now = time.tv_sec * SECOND + time.tv_nsec;
    simulated += simulating && last ? now - last : 0;
    last = now;
    if (pwrite(report, &simulated, sizeof simulated, 0) < 0)
        _exit(EXIT_FAILURE);
}

static void start_ticking(void)
{
    const char *path = getenv("SIMULATION_TIME");
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    const struct itimerspec pace = {{0, MILLISECOND}, {0, MILLISECOND}};
    timer_t timer;
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &ticks, NULL);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    report = path ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (report < 0 || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) ||
        timer_settime(timer, 0, &pace, NULL)) {
        perror("cannot meter into $SIMULATION_TIME");
        _exit(EXIT_FAILURE);
    }
}

static bool send_metered(void *context, const struct mad_address *to, const uint8_t mad[MAD_BYTES],
                         nanoseconds timeout)
{
    if (report < 0)
        start_ticking();
    simulating = true;
    const bool sent = simulation->send(context, to, mad, timeout);
    simulating = false;
    return sent;
}

static enum receipt receive_metered(void *context, uint8_t mad[MAD_BYTES], nanoseconds wait)
{
    simulating = true;
    const enum receipt receipt = simulation->receive(context, mad, wait);
    simulating = false;
    return receipt;
}

/* The linker's --wrap gives these names. */
const struct transport *plain_transport(struct demo *demo) __asm__("__real_demo_transport");
const struct transport *metered_transport(struct demo *demo) __asm__("__wrap_demo_transport");

const struct transport *metered_transport(struct demo *demo)
{
    static struct transport metered;
    simulation = plain_transport(demo);
    metered = *simulation;
    metered.send = send_metered;
    metered.receive = receive_metered;
    return &metered;
}
