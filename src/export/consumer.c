#include "consumer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ibtop/base/memory.h"
#include "ibtop/base/process.h"

enum { ROOM_CHECK_MS = 100 };
#define EXIT_CHECK (5 * MILLISECOND)
#define TIME_TO_TERMINATE (500 * MILLISECOND)

struct consumer {
    pid_t pid; /* also its process group */
    int write_end;
    int read_end; /* kept, to count in the end what was never read */
    atomic_bool impatient;
};

static int spawn_on_pipe(struct consumer *consumer, const char *command, bool silenced)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    consumer->read_end = ends[0];
    consumer->write_end = ends[1];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    if (silenced)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* In a group of its own, so that Ctrl-C leaves it time to read the last lines. */
    const int failure = process_start(
        &consumer->pid, (const char *[]){"/bin/sh", "-c", command, NULL}, NULL, &actions);
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        close(ends[0]);
        close(ends[1]);
    }
    return failure;
}

struct consumer *consumer_start(const char *command, bool silenced, struct error *error)
{
    struct consumer *consumer = allocate(1, sizeof *consumer);
    const int failure = spawn_on_pipe(consumer, command, silenced);
    if (!failure)
        return consumer;
    error_set(error, false, "cannot start /bin/sh for --on-event: %s", strerror(failure));
    free(consumer);
    return NULL;
}

/* It is not reaped, so its number cannot pass to another process. */
static bool is_running(const struct consumer *consumer)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)consumer->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid == 0;
}

/* A pipe with any room takes PIPE_BUF bytes whole and at once, and a line is shorter. */
int consumer_deliver(void *context, const struct letter *letter)
{
    struct consumer *consumer = context;
    while (is_running(consumer)) {
        if (poll(&(struct pollfd){consumer->write_end, POLLOUT}, 1, ROOM_CHECK_MS) > 0)
            return write(consumer->write_end, letter->text, letter->length) < 0 ? errno : 0;
        if (consumer->impatient)
            return ENOBUFS;
    }
    return EPIPE;
}

void consumer_stop_waiting(struct consumer *consumer)
{
    consumer->impatient = true;
}

static bool ends_by(const struct consumer *consumer, nanoseconds deadline)
{
    while (is_running(consumer) && clock_monotonic() < deadline)
        clock_sleep(EXIT_CHECK);
    return !is_running(consumer);
}

static uint64_t count_lines(int descriptor)
{
    uint64_t lines = 0;
    char bytes[PIPE_BUF];
    for (ssize_t size; (size = read(descriptor, bytes, sizeof bytes)) > 0;)
        for (ssize_t i = 0; i < size; i++)
            lines += bytes[i] == '\n';
    return lines;
}

uint64_t consumer_finish(struct consumer *consumer, nanoseconds deadline)
{
    close(consumer->write_end);
    if (!ends_by(consumer, deadline)) {
        kill(-consumer->pid, SIGTERM);
        ends_by(consumer, clock_monotonic() + TIME_TO_TERMINATE);
        kill(-consumer->pid, SIGKILL);
    }
    waitpid(consumer->pid, NULL, WNOHANG);
    const uint64_t unread = count_lines(consumer->read_end);
    close(consumer->read_end);
    free(consumer);
    return unread;
}
